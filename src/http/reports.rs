//! Starting a cleared call, and reporting the result of one that runs elsewhere.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method};
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;

use super::App;
use super::auth::{Agent, authorize, bearer_token};
use super::body::JsonBody;
use super::extract::{Segment, idempotency_key};
use super::problem::Problem;
use super::response::in_room;
use super::views::{CallView, call_response};
use crate::config::Role;
use crate::identity::TokenDigest;
use crate::model::{Json, Report};
use crate::pipeline::{Credential, PipelineError};
use crate::runtime::Stage;
use crate::sso::is_jwt;

const DEFAULT_TIMEOUT_MS: u32 = 15 * 60 * 1000;

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRequest {
    /// How long the result may take before the call is `unknown`. 15 minutes unless given.
    #[schema(value_type = Option<u32>, minimum = 1)]
    timeout_ms: Option<NonZeroU32>,
}

/// Start a cleared call
///
/// For the agent that made it, just before it runs the tool. Only one start succeeds.
#[utoipa::path(post, path = "/v1/calls/{id}/start", tag = "Calls",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    params(("id" = String, Path),
        ("Idempotency-Key" = Option<String>, Header, description = "A repeat under this key succeeds too, while the call is running.")),
    request_body(content = Option<StartRequest>),
    responses((status = 202, description = "The running call, with its final arguments", body = CallView)))]
pub async fn start_call(
    State(app): State<App>,
    Agent(caller): Agent,
    Segment(id): Segment,
    request: Request,
) -> Result<Response, Problem> {
    let key = idempotency_key(request.headers())?;
    let StartRequest { timeout_ms } = match JsonBody::optional(request, &app, &caller).await? {
        Some(body) => body.fields(&app).await?,
        None => StartRequest::default(),
    };
    let timeout = Duration::from_millis(timeout_ms.map_or(DEFAULT_TIMEOUT_MS, u32::from).into());
    let call = app.pipeline.start_call(caller, id, key, timeout).await?;
    Ok(call_response(&app, &call, false).await)
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ReportedStatus {
    Succeeded,
    Failed,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResultRequest {
    /// `failed` ends the call as `EXECUTION_FAILURE`, with `output` as its cause.
    status: ReportedStatus,
    /// What the tool returned, or why it failed. The model reads it.
    output: Option<Json>,
}

/// Report a call's result
///
/// For the agent that started the call, or for an executor, with the envelope's `callback.token` as its key.
/// The same result again is 200, and another is 409.
#[utoipa::path(post, path = "/v1/calls/{id}/result", tag = "Calls",
    security(("key" = ["agent"]), ("key" = ["admin"]), ("key" = ["callback"])),
    params(("id" = String, Path)), request_body = ResultRequest,
    responses((status = 200, description = "The ended call", body = CallView)))]
pub async fn report_result(
    State(app): State<App>,
    Segment(id): Segment,
    request: Request,
) -> Result<Response, Problem> {
    let credential = credential(&app, request.headers(), &id).await?;
    let body = JsonBody::of(request, &app, credential.account(Stage::Request)).await?;
    let ResultRequest { status, output } = body.sound_fields(&app).await?;
    let JsonBody { bytes, room } = body;
    drop(bytes);
    let report = Report {
        has_succeeded: matches!(status, ReportedStatus::Succeeded),
        output,
    };
    let call = app.pipeline.report(credential, id, report).await?;
    Ok(in_room(call_response(&app, &call, false).await, &room))
}

/// Found before the body is read, so that a stranger cannot have the gate read one.
async fn credential(app: &App, headers: &HeaderMap, id: &str) -> Result<Credential, Problem> {
    let no_key = bearer_token(headers).filter(|token| {
        app.in_force()
            .access
            .authenticate(&TokenDigest::of(token))
            .is_none()
    });
    let no_key = no_key.filter(|token| app.sso.is_none() || !is_jwt(token));
    if let Some(token) = no_key.map(|token| Credential::Token(token.into())) {
        match app.pipeline.reportable(&token, id).await {
            // A gate without keys ignores whatever key an agent sends.
            Err(PipelineError::UnknownToken) if app.in_force().access.anonymous().is_some() => {}
            found => return Ok(found.map(|_| token)?),
        }
    }
    let caller = authorize(app, &Method::POST, headers, Some(Role::Agent)).await?;
    Ok(Credential::Key(caller))
}
