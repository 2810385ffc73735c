//! Making a call, and following it.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::{Admin, Agent, Anyone};
use super::body::JsonBody;
use super::extract::{ContextHeader, Query, Segment, request_meta, scope};
use super::problem::{Problem, ProblemCode};
use super::seconds::{Wait, WithdrawAfter};
use super::views::{CallView, call_response};
use crate::config::{MAX_NAME_BYTES, Role, strict};
use crate::model::{
    CallError, Context, ContextError, ErrorCode, Json, Outcome, OwnTool, printable_name,
};
use crate::pipeline::{Followed, ToolCall};
use crate::schema;

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
#[expect(
    dead_code,
    reason = "it documents the request that `schema::read_call` reads in one scan"
)]
pub struct CallRequest {
    /// The tool, as the model named it.
    name: String,
    /// An object, or a string of JSON text. Absent, null or blank means `{}`.
    arguments: Option<Json>,
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
#[expect(
    dead_code,
    reason = "it documents the request that `create_call` reads in one scan"
)]
struct NewCall {
    /// The tool, as the model named it.
    name: String,
    /// An object, or a string of JSON text. Absent, null or blank means `{}`.
    arguments: Option<Json>,
    /// In place of the header `Toolgate-Context`.
    context: Option<Context>,
    /// For a key with `own_tools`: the definition of a tool that is not registered.
    tool: Option<OwnTool>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CallQuery {
    /// Seconds to wait for the end, a person included. Without it: for the executor, not for a person.
    #[param(value_type = Option<f64>, minimum = 0, maximum = 300)]
    wait: Option<Wait>,
    /// Cancels a held call once its agent has neither read it nor waited for it for this many seconds.
    #[param(value_type = Option<f64>, minimum = 0.5, maximum = 86400)]
    withdraw_after: Option<WithdrawAfter>,
    /// A named filter that narrows the key's tools further.
    filter: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Seconds to wait for the end. The answer comes the moment that it is reached.
    #[param(value_type = Option<f64>, minimum = 0, maximum = 300)]
    pub wait: Option<Wait>,
}

/// Make a call
///
/// Resolves, parses, approves, validates and dispatches it. Whatever the model should read is 200,
/// failures included.
#[utoipa::path(post, path = "/v1/calls", tag = "Calls",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    request_body = NewCall,
    params(CallQuery, ContextHeader, ("Idempotency-Key" = Option<String>, Header, description = "A repeat under this key joins the same call.")),
    responses(
        (status = 200, description = "The call has ended", body = CallView),
        (status = 202, description = "The call is held or running; `Location` is where to ask", body = CallView)))]
pub async fn create_call(
    State(app): State<App>,
    Agent(caller): Agent,
    Query(query): Query<CallQuery>,
    headers: HeaderMap,
    JsonBody { bytes: body, room }: JsonBody,
) -> Result<Response, Problem> {
    let scope = scope(&app, caller, query.filter.as_deref())?;
    let mut meta = request_meta(scope, &headers, query.withdraw_after, room)?;
    let read = || {
        schema::read_call_with(
            &body,
            ["context", "tool"],
            |name, arguments, [context, tool]| {
                let request = ToolCall {
                    name: name.to_owned(),
                    namespace: None,
                    arguments: Json::from_text(arguments.as_sent()),
                    own_tool: None,
                };
                (
                    request,
                    tool.map(str::to_owned),
                    context.map(Context::from_json),
                )
            },
        )
    };
    let (mut request, tool, context) = app.cpu.run(body.len(), false, read).await?;
    if let Some(text) = tool {
        let _room = app
            .budget
            .take_for_tree(meta.scope.caller.name(), text.as_bytes())
            .await?;
        let read = || read_own_tool(&request.name, &text);
        request.own_tool = Some(app.cpu.run(text.len(), false, read).await?);
    }
    if let Some(context) = context {
        let context = meta
            .context
            .map_or(context, |_| Err(ContextError::GivenTwice));
        meta.context = context.map_err(|error| Problem::from(error).at("/context"))?;
    }
    // A long poll must not hold on to the request.
    drop((body, headers));
    let call = app
        .pipeline
        .submit(meta, request, Wait::or_for_executor(query.wait))
        .await?;
    Ok(call_response(&app, &call, false).await)
}

fn read_own_tool(name: &str, text: &str) -> Result<Arc<OwnTool>, Problem> {
    let invalid = |detail: &str, pointer| ProblemCode::InvalidRequest.because(detail).at(pointer);
    // Rules must judge the name that the agent knows, and not a shortened one.
    if !(1..=MAX_NAME_BYTES).contains(&name.chars().count()) || printable_name(name) != name {
        return Err(invalid(
            &format!("a tool's name is 1 to {MAX_NAME_BYTES} printable characters"),
            "/name",
        ));
    }
    let tool =
        schema::read_value(text).map_err(|error| invalid(&format!("tool: {error}"), "/tool"))?;
    if !tool.is_object() {
        return Err(invalid("`tool` must be an object", "/tool"));
    }
    strict::read(&tool).map_err(|mut error| {
        error.path.insert(0, "tool".into());
        error.into()
    })
}

/// Read a call
///
/// An agent sees its own calls. Admins see all, and approvers those of their filter and groups, with their history.
#[utoipa::path(get, path = "/v1/calls/{id}", tag = "Calls",
    security(("key" = ["agent"]), ("key" = ["approver"]), ("key" = ["admin"])),
    params(("id" = String, Path), WaitQuery),
    responses(
        (status = 200, description = "The call has ended", body = CallView),
        (status = 202, description = "The call is held or running", body = CallView)))]
pub async fn get_call(
    State(app): State<App>,
    Anyone(caller): Anyone,
    Segment(id): Segment,
    Query(query): Query<WaitQuery>,
) -> Result<Response, Problem> {
    let Followed { call, is_whole } = app
        .pipeline
        .follow(&caller, &id, Wait::or_none(query.wait))
        .await?;
    Ok(call_response(&app, &call, is_whole && caller.acts_as(Role::Approver)).await)
}

/// Cancel a held call
#[utoipa::path(post, path = "/v1/calls/{id}/cancel", tag = "Calls",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    params(("id" = String, Path)),
    responses((status = 200, description = "The cancelled call", body = CallView)))]
pub async fn cancel_call(
    State(app): State<App>,
    Agent(caller): Agent,
    Segment(id): Segment,
) -> Result<Response, Problem> {
    Ok(call_response(&app, &app.pipeline.cancel(caller, id).await?, false).await)
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = Finding)]
enum ResolvedStatus {
    Succeeded,
    Failed,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveRequest {
    /// Whether the call took effect.
    status: ResolvedStatus,
    /// The output of a call that succeeded.
    output: Option<Json>,
    /// How that was found out. The model reads it if the call failed.
    reason: Option<String>,
}

/// Settle an unknown call
///
/// For an admin who has found out from the executor whether the call ran. Nothing is sent.
#[utoipa::path(post, path = "/v1/calls/{id}/resolve", tag = "Calls",
    security(("key" = ["admin"])),
    params(("id" = String, Path)), request_body = ResolveRequest,
    responses((status = 200, description = "The settled call", body = CallView)))]
pub async fn resolve_call(
    State(app): State<App>,
    Admin(caller): Admin,
    Segment(id): Segment,
    body: JsonBody,
) -> Result<Response, Problem> {
    let ResolveRequest {
        status,
        output,
        reason,
    } = strict::read(&body.value(&app).await?)?;
    let outcome = match (status, output) {
        (ResolvedStatus::Succeeded, output) => {
            Outcome::success(output.unwrap_or_else(|| Json::string("")))
        }
        (ResolvedStatus::Failed, None) => CallError {
            message: reason.clone(),
            ..CallError::new(ErrorCode::ExecutionFailure)
        }
        .retryable(true)
        .into(),
        (ResolvedStatus::Failed, Some(_)) => {
            return Err(ProblemCode::InvalidRequest
                .because("a call that failed has no `output`")
                .at("/output"));
        }
    };
    Ok(call_response(
        &app,
        &app.pipeline.resolve(caller, id, outcome, reason).await?,
        true,
    )
    .await)
}
