//! The MCP servers behind the gate, and accepting changes to their tools.

use std::collections::BTreeSet;

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
use super::auth::Admin;
use super::body::JsonBody;
use super::extract::Segment;
use super::problem::{Problem, ProblemCode};
use super::response::json;
use crate::config::strict;
use crate::dispatch::ConnectionState;
use crate::registry::Catalog;
use crate::upstream::{PendingChange, Upstream};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum UpstreamState {
    Connecting,
    Connected,
    Down,
}

/// An MCP server, as this replica sees it.
#[derive(Serialize, ToSchema)]
#[schema(as = Upstream)]
pub struct UpstreamView<'a> {
    /// As in the config file's `[upstreams.NAME]`.
    name: &'a str,
    /// Of this replica's connection to it.
    state: UpstreamState,
    /// Why it is down or, while it is connecting, why it last was.
    error: Option<String>,
    /// The names of its tools that are in force.
    tools: Vec<&'a str>,
    /// What it last listed differently.
    changes: Vec<PendingChange>,
    /// Listed tools that are left out, and entries of its `tools` table that match no tool, or two.
    warnings: Vec<String>,
}

impl<'a> UpstreamView<'a> {
    fn new(upstream: &'a Upstream, catalog: &'a Catalog) -> Self {
        let (state, error) = match &*upstream.server.state.borrow() {
            ConnectionState::Connecting(why) => (UpstreamState::Connecting, why.clone()),
            ConnectionState::Connected(_) => (UpstreamState::Connected, None),
            ConnectionState::Down(why) => (UpstreamState::Down, Some(why.clone())),
        };
        Self {
            name: &upstream.name,
            state,
            error,
            tools: upstream.pinned(catalog).map(|(name, _)| name).collect(),
            changes: upstream.changes(catalog),
            warnings: upstream.warnings(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct UpstreamList<'a> {
    /// One for each `[upstreams.NAME]` in the config file.
    upstreams: Vec<UpstreamView<'a>>,
}

/// List the MCP servers behind the gate
#[utoipa::path(get, path = "/v1/upstreams", tag = "MCP",
    security(("key" = ["admin"])),
    responses((status = 200, description = "Each server, with the changes that wait to be accepted", body = UpstreamList)))]
pub async fn list_upstreams(State(app): State<App>, _: Admin) -> Response {
    let render = || {
        let (catalog, upstreams) = (app.tools.catalog(), app.upstreams.all());
        let views = upstreams
            .iter()
            .map(|upstream| UpstreamView::new(upstream, &catalog));
        json(&UpstreamList {
            upstreams: views.collect(),
        })
    };
    app.cpu.run(0, true, render).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// The `id` of each change.
    #[schema(value_type = Vec<String>)]
    changes: BTreeSet<String>,
}

/// Accept changes to an MCP server's tools
///
/// All of them, or none. They are in force when this answers.
#[utoipa::path(post, path = "/v1/upstreams/{name}/accept", tag = "MCP",
    security(("key" = ["admin"])),
    params(("name" = String, Path)), request_body = Acceptance,
    responses((status = 200, description = "The server, with the changes that are left", body = UpstreamView)))]
pub async fn accept_changes(
    State(app): State<App>,
    Admin(caller): Admin,
    Segment(name): Segment,
    body: JsonBody,
) -> Result<Response, Problem> {
    let upstream = app.upstreams.get(&name);
    let upstream =
        upstream.ok_or_else(|| ProblemCode::NotFound.because("there is no such upstream"))?;
    let Acceptance { changes } = strict::read(&body.value(&app).await?)?;
    app.upstreams.accept(&caller, &upstream, &changes).await?;
    Ok(json(&UpstreamView::new(&upstream, &app.tools.catalog())))
}
