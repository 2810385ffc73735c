//! The tools as an MCP server, over Streamable HTTP. There are no sessions: each request gets a
//! handler of its own, so any replica can answer it.

mod answer;
mod cancellation;
mod direct;
mod handler;
mod lift;
pub mod metadata;
mod stream;

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Request};
use axum::response::Response;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::time::Instant;
use utoipa::IntoParams;

use super::App;
use super::auth::Agent;
use super::body::JsonBody;
use super::extract::{ContextHeader, Query, request_meta, scope};
use super::problem::Problem;
use super::seconds::{LongWait, WithdrawAfter};
use crate::runtime::Stage;
use direct::DirectCall;
use handler::Handler;

/// A message up to this size, without its arguments, costs less than its connection does.
const UNCOUNTED_BYTES: usize = 4 * 1024;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct McpQuery {
    /// Seconds that a call waits for its end, in place of `mcp.wait_ms`. A client that accepts an event stream is then answered with one.
    #[param(value_type = Option<f64>, minimum = 0, maximum = 86400)]
    wait: Option<LongWait>,
    /// Cancels a held call once its agent has neither read it nor waited for it for this many seconds.
    #[param(value_type = Option<f64>, minimum = 0.5, maximum = 86400)]
    withdraw_after: Option<WithdrawAfter>,
    /// A named filter that narrows the key's tools further.
    filter: Option<String>,
}

/// The same tools as an MCP server
///
/// Streamable HTTP, with or without the handshake. Tools that the agent runs itself are left out.
#[utoipa::path(post, path = "/mcp", tag = "MCP",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    request_body = Object, params(McpQuery, ContextHeader),
    responses(
        (status = 200, description = "A JSON-RPC response; with `wait`, a stream that ends with one",
            content((Object = "application/json"), (String = "text/event-stream"))),
        (status = 202, description = "A notification was taken"),
        (status = 400, description = "A JSON-RPC error, or a problem outside the message",
            content((Object = "application/json"), (Problem = "application/problem+json"))),
        (status = 404, description = "A JSON-RPC error for a method that the stateless version lacks, or an unknown filter",
            content((Object = "application/json"), (Problem = "application/problem+json")))))]
pub async fn serve_mcp(
    State(app): State<App>,
    agent: Result<Agent, Problem>,
    query: Result<Query<McpQuery>, Problem>,
    parts: Parts,
    request: Request<Body>,
) -> Result<Response, Problem> {
    let (Agent(caller), Query(query)) = match agent {
        Ok(agent) => (agent, query?),
        Err(problem) => return Ok(metadata::refuse(&app, problem)),
    };
    // Before the body is read: a cancellation may overtake a slow one.
    let began = Instant::now();
    let JsonBody { bytes: body, room } =
        JsonBody::of(request, &app, caller.account(Stage::Request)).await?;
    let mut scope = scope(&app, caller, query.filter.as_deref())?;
    scope.executors_only = true;
    let read = || {
        let (message, call) = lift::lift(&body, &app.tools.catalog(), &scope);
        let cancelled = call.is_none().then(|| cancellation::request_id(&body));
        (message, call, cancelled.flatten())
    };
    let (message, call, cancelled) = app.cpu.run(body.len(), false, read).await;
    drop(body);
    if let Some(id) = cancelled {
        let caller = Arc::clone(&scope.caller);
        app.joiner.cancel_request(caller, &id.to_string()).await?;
    }
    let is_streamed = query.wait.is_some() && stream::is_accepted(&parts.headers);
    let (on_call, call_began) = is_streamed.then(|| mpsc::channel(1)).unzip();
    // rmcp holds its message until the answer, so a long one counts for that long.
    let message_room = (message.len() > UNCOUNTED_BYTES).then(|| room.clone());
    let tree_room = app
        .budget
        .take_for_tree(scope.caller.name(), &message)
        .await?;
    let meta = request_meta(scope.clone(), &parts.headers, query.withdraw_after, room)?;
    let (arguments, mirroring_schema) = call.map(|it| (it.arguments, it.mirroring_schema)).unzip();
    let mirroring_schema = mirroring_schema.flatten();
    let may_be_direct = arguments.is_some() && mirroring_schema.is_none();
    let direct = (may_be_direct && message.len() <= UNCOUNTED_BYTES)
        .then(|| DirectCall::read(&message, &parts.headers));
    let attachment = Arc::default();
    let handler = Handler {
        app,
        scope,
        call: arguments.map(|arguments| (meta, arguments)).into(),
        mirroring_schema,
        attachment: Arc::clone(&attachment),
        began,
        wait: query.wait.map(|wait| wait.0),
        on_call,
    };
    let answer = Box::pin(async move {
        let _rooms = (message_room, tree_room);
        match direct.flatten() {
            Some(call) => call.answer(&handler).await,
            None => Box::pin(through_rmcp(handler, parts, message)).await,
        }
    });
    let response = match call_began {
        Some(call_began) => stream::respond(answer, call_began).await,
        None => answer.await,
    };
    Ok(answer::attach(response, attachment))
}

async fn through_rmcp(handler: Handler, mut parts: Parts, message: Bytes) -> Response {
    let handler = Arc::new(handler);
    // `Host`, `Origin`, the body's type and its size have been checked, and rmcp answers in JSON.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(usize::MAX)
        .with_legacy_session_mode(false)
        .with_json_response(true);
    parts.headers.extend([
        (
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        ),
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
    ]);
    let service = StreamableHttpService::new(
        move || Ok(Arc::clone(&handler)),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let request = Request::from_parts(parts, Body::from(message));
    service.handle(request).await.map(Body::new)
}
