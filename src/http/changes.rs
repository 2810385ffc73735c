//! The audit trail of tools and of the configuration.

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Admin;
use super::extract::Query;
use super::paging::{read_id_cursor, read_limit};
use super::problem::Problem;
use super::response::{in_room, json};
use super::search::read_name;
use crate::model::{Change, ChangeAction, IdKind, Json, Names, SourceKind, Timestamp};
use crate::store::Page;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ChangesQuery {
    /// The tool.
    name: Option<String>,
    /// The previous page's `next_cursor`.
    #[param(pattern = "^(change_[0-9a-f]{32})?$")]
    cursor: Option<String>,
    /// 100 unless given. A page of large definitions ends earlier.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ToolChange)]
pub struct ChangeView<'a> {
    /// Starts with `change_`.
    id: &'a str,
    /// When it was recorded.
    at: Timestamp,
    /// The name of the key. Null for files that were read at start, on a signal or by `watch`, and for an MCP server's first listing.
    by: Option<&'a str>,
    /// What was done to `name`.
    action: ChangeAction,
    /// The tool; or `rules/NAME`, `upstreams/NAME` or `config/reload`.
    name: &'a str,
    /// The tool's version after the change; for a deletion, its last.
    version: i64,
    /// Where the tool is defined.
    source: SourceKind,
    /// The new definition, without its secrets. For an MCP server's tool, as the server listed it. For a reload, its
    /// `trigger`, and what has `changed` and `needs_restart`, or its `faults`.
    definition: Option<&'a Json>,
    /// What to show for `by`, unless that is a key.
    #[serde(skip_serializing_if = "Names::is_empty")]
    #[schema(required = false)]
    names: Names,
}

impl<'a> From<&'a Change> for ChangeView<'a> {
    fn from(change: &'a Change) -> Self {
        Self {
            id: &change.id,
            at: change.at,
            by: change.by.as_ref().map(|by| by.name.as_str()),
            action: change.action,
            name: &change.tool,
            version: change.version,
            source: change.source,
            definition: change.definition.as_ref(),
            names: Names::of(change.by.as_deref()),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ChangePage<'a> {
    /// Newest first.
    changes: Vec<ChangeView<'a>>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// Read the changes to tools
///
/// Newest first: every registration, replacement, deletion, accepted change of an MCP server, reset of a breaker, and reload.
#[utoipa::path(get, path = "/v1/changes", tag = "Tools", security(("key" = ["admin"])), params(ChangesQuery),
    responses((status = 200, description = "One page", body = ChangePage)))]
pub async fn list_changes(
    State(app): State<App>,
    Admin(caller): Admin,
    Query(query): Query<ChangesQuery>,
) -> Result<Response, Problem> {
    let limit = read_limit(query.limit)?;
    let cursor = read_id_cursor(IdKind::Change, query.cursor.as_deref())?;
    let name = read_name(query.name);
    let Page {
        items, next, room, ..
    } = app
        .audit
        .changes(&caller, name.as_deref(), cursor, limit)
        .await?;
    let render = || {
        json(&ChangePage {
            changes: items.iter().map(ChangeView::from).collect(),
            next_cursor: next,
        })
    };
    Ok(in_room(
        app.cpu.run(room.bytes(), false, render).await,
        &room,
    ))
}
