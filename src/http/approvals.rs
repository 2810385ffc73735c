//! What an approver sees and decides.

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Approver;
use super::body::JsonBody;
use super::calls::WaitQuery;
use super::extract::{Query, Segment, flag};
use super::paging::{PageText, read_cursor, read_limit};
use super::problem::{Problem, ProblemCode};
use super::response::{in_room, json};
use super::seconds::Wait;
use super::views::{CallView, VerdictView, call_response};
use crate::audit::PastTool;
use crate::model::{self, Call, Choice, Json, Wording};
use crate::pipeline::{DecisionRequest, Followed};
use crate::registry::Catalog;
use crate::validation::ValidationResult;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ApprovalsQuery {
    /// Lists the decided calls, latest first, rather than the held ones, oldest first.
    #[serde(default, deserialize_with = "flag")]
    #[param(required = false)]
    decided: bool,
    /// The previous page's `next_cursor`.
    cursor: Option<String>,
    /// 100 unless given. A page of large calls ends earlier.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct ApprovalItem<'a> {
    #[serde(flatten)]
    call: CallView<'a>,
    /// The tool's description, if it still exists. For an agent's own tool, the agent wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'a str>,
    /// The version that judged the call, if the tool has changed since. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    past_tool: Option<PastTool>,
    /// For a held call: the verdict that it would get if it were approved now.
    #[serde(skip_serializing_if = "Option::is_none")]
    validation: Option<VerdictView<'a>>,
}

impl<'a> ApprovalItem<'a> {
    fn new(
        call: &'a Call,
        verdict: Option<&'a ValidationResult>,
        catalog: &'a Catalog,
        wording: Wording,
    ) -> Self {
        Self {
            call: CallView::with_history(call, wording),
            description: match call.own_tool_in_force() {
                Some(own) => Some(own.description.as_deref().unwrap_or_default()),
                None => (catalog.get(&call.name)).map(|tool| tool.definition.description.as_str()),
            },
            past_tool: None,
            validation: verdict.map(|result| VerdictView::new(result, wording)),
        }
    }
}

async fn verdict_if_held(app: &App, call: &Call) -> Result<Option<ValidationResult>, Problem> {
    match (&call.arguments, call.state) {
        (Some(arguments), model::State::Held) => {
            Ok(Some(app.pipeline.preview(call, arguments).await?))
        }
        _ => Ok(None),
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it documents what `PageText` writes")]
pub struct ApprovalPage<'a> {
    /// Held calls, oldest first; or decided ones, latest first.
    calls: Vec<ApprovalItem<'a>>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// List held or decided calls
///
/// An approver sees a call only if its key's filter passes the tool, and it is in one of the groups that the call's needs name, if they name any.
#[utoipa::path(get, path = "/v1/approvals", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(ApprovalsQuery),
    responses((status = 200, description = "One page", body = ApprovalPage)))]
pub async fn list_approvals(
    State(app): State<App>,
    Approver(caller): Approver,
    Query(query): Query<ApprovalsQuery>,
) -> Result<Response, Problem> {
    let (limit, cursor) = (
        read_limit(query.limit)?,
        read_cursor(query.cursor.as_deref())?,
    );
    let catalog = app.tools.catalog();
    let page = (app
        .audit
        .approvals(&caller, query.decided, cursor.as_ref(), limit, &catalog))
    .await?;
    let mut text = PageText::default();
    for call in &page.items {
        let verdict = verdict_if_held(&app, call).await?;
        let item = || {
            text.add(
                call,
                &ApprovalItem::new(call, verdict.as_ref(), &catalog, app.wording),
            )
        };
        if !app.cpu.run(call.bytes(), false, item).await? {
            break;
        }
    }
    Ok(text.finish(&page))
}

/// Read a call as an approver sees it
#[utoipa::path(get, path = "/v1/approvals/{id}", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(("id" = String, Path)),
    responses((status = 200, description = "The call, held or not", body = ApprovalItem)))]
pub async fn get_approval(
    State(app): State<App>,
    Approver(caller): Approver,
    Segment(id): Segment,
) -> Result<Response, Problem> {
    let call = app.pipeline.call(&caller, &id).await?;
    let verdict = verdict_if_held(&app, &call).await?;
    let catalog = app.tools.catalog();
    let past_tool = app.audit.past_tool(&call, &catalog).await?;
    let render = || {
        json(&ApprovalItem {
            past_tool,
            ..ApprovalItem::new(&call, verdict.as_ref(), &catalog, app.wording)
        })
    };
    Ok(in_room(
        app.cpu.run(call.bytes(), false, render).await,
        &call.room,
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EditRequest {
    /// An object, or a string of JSON text. Without it, the call's own arguments are judged.
    arguments: Option<Json>,
}

/// Try an edit
///
/// The verdict of the schema and the rules on other arguments for a call, without deciding it.
#[utoipa::path(post, path = "/v1/approvals/{id}/validate", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(("id" = String, Path)), request_body = EditRequest,
    responses((status = 200, description = "The verdict, valid or not", body = VerdictView)))]
pub async fn validate_edit(
    State(app): State<App>,
    Approver(caller): Approver,
    Segment(id): Segment,
    body: JsonBody,
) -> Result<Response, Problem> {
    let EditRequest { arguments } = body.fields(&app).await?;
    let call = app.pipeline.call(&caller, &id).await?;
    let result = app
        .pipeline
        .preview(
            &call,
            arguments
                .as_ref()
                .or(call.arguments.as_ref())
                .unwrap_or(&call.raw_arguments),
        )
        .await?;
    let verdict = in_room(json(&VerdictView::new(&result, app.wording)), &body.room);
    Ok(in_room(verdict, &call.room))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DecisionRequest)]
pub struct DecisionBody {
    /// One denial ends the call. It runs once it has every approval that it needs.
    decision: Choice,
    /// The model reads the reason for a denial.
    reason: Option<String>,
    /// Replaces the call's arguments, and discards its earlier approvals. If they are not valid, or a rule denies them, nothing changes.
    arguments: Option<Json>,
    /// The call's `revision`, as its approver saw it. An approval needs it once that is more than 0.
    revision: Option<u32>,
    /// Makes a grant for later calls of the same session, once this one is released.
    remember: Option<bool>,
}

/// Approve or deny a held call
///
/// An approval counts toward every need that its key qualifies for. One denial ends the call. A call that is no longer held answers 409.
#[utoipa::path(post, path = "/v1/approvals/{id}", tag = "Approvals",
    security(("key" = ["approver"]), ("key" = ["admin"])),
    params(("id" = String, Path), WaitQuery), request_body = DecisionBody,
    responses(
        (status = 200, description = "The call has ended", body = CallView),
        (status = 202, description = "The call is running, or is still held for other approvals", body = CallView)))]
pub async fn decide_call(
    State(app): State<App>,
    Approver(caller): Approver,
    Segment(id): Segment,
    Query(query): Query<WaitQuery>,
    body: JsonBody,
) -> Result<Response, Problem> {
    let DecisionBody {
        decision,
        reason,
        arguments,
        revision,
        remember,
    } = body.fields(&app).await?;
    let remember = remember.unwrap_or_default();
    for (field, is_given) in [("arguments", arguments.is_some()), ("remember", remember)] {
        if decision == Choice::Deny && is_given {
            return Err(ProblemCode::InvalidRequest
                .because(format!("`{field}` goes with `approve` only"))
                .at(&format!("/{field}")));
        }
    }
    let request = DecisionRequest {
        choice: decision,
        reason: reason.filter(|reason| !reason.trim().is_empty()),
        arguments,
        revision: revision.unwrap_or_default(),
        remember,
    };
    let call = app.pipeline.decide(caller.clone(), id, request).await?;
    // A long poll must not hold on to the request.
    drop(body);
    let Followed { call, is_whole } = app
        .pipeline
        .wait_as(&caller, call, Wait::or_none(query.wait))
        .await;
    Ok(call_response(&app, &call, is_whole).await)
}
