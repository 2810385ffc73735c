//! Calls and verdicts as they are answered.

use std::borrow::Cow;

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::location::accepted;
use super::response::{in_room, json};
use super::review::{ApprovalsView, RulesView};
use crate::model::{
    Call, CallError, Choice, Context, Decision, Json, Names, OwnTool, Resolution, State, Status,
    Timestamp, Wording,
};
use crate::schema::{self, Repair};
use crate::validation::ValidationResult;

/// With its history for whoever oversees calls; without it for the agent that made it.
pub async fn call_response(app: &App, call: &Call, with_history: bool) -> Response {
    let wording = app.wording;
    let render = || {
        json(&if with_history {
            CallView::with_history(call, wording)
        } else {
            CallView::new(call, wording)
        })
    };
    let response = in_room(app.cpu.run(call.bytes(), false, render).await, &call.room);
    if call.state.has_ended() {
        response
    } else {
        accepted(app, response, "calls", &call.id)
    }
}

/// Whether arguments pass, and if not, what to tell the model.
#[derive(Serialize, ToSchema)]
#[schema(as = Verdict)]
pub struct VerdictView<'a> {
    /// The tool. Absent when a bare schema judged.
    #[serde(skip_serializing_if = "str::is_empty")]
    #[schema(required = false)]
    name: &'a str,
    /// Whether the arguments pass.
    ok: bool,
    /// Ready to hand to the model.
    #[schema(value_type = String)]
    content: Cow<'a, str>,
    /// Why they do not. Absent if they pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a CallError>,
    /// What the gate changed to make them pass. Absent if nothing.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    #[schema(required = false)]
    repairs: &'a [Repair],
    /// The repaired arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a Json>,
}

impl<'a> VerdictView<'a> {
    pub fn new(result: &'a ValidationResult, wording: Wording) -> Self {
        Self {
            name: &result.name,
            ok: result.error.is_none(),
            content: result
                .error
                .as_ref()
                .map_or(wording.valid().into(), |error| {
                    wording.error(&result.name, error).into()
                }),
            error: result.error.as_ref(),
            repairs: &result.repairs,
            arguments: result
                .arguments
                .as_ref()
                .filter(|_| !result.repairs.is_empty()),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Decision)]
struct DecisionView<'a> {
    /// `approve` only once every need was met.
    decision: Choice,
    /// Who denied it, or gave the last approval that it needed.
    by: &'a str,
    /// When `by` decided.
    at: Timestamp,
    /// Null if none was given. The model reads that of a denial.
    reason: Option<&'a str>,
    /// Whether it approves arguments that an approver changed.
    edited: bool,
}

impl<'a> From<&'a Decision> for DecisionView<'a> {
    fn from(made: &'a Decision) -> Self {
        Self {
            decision: made.decision,
            by: &made.by.name,
            at: made.at,
            reason: made.reason.as_deref(),
            edited: made.edited,
        }
    }
}

/// A call. The fields from `agent` on are given to approvers and admins.
#[derive(Serialize, ToSchema)]
#[schema(as = Call)]
pub struct CallView<'a> {
    /// Starts with `call_`. An executor gets it as `webhook-id` and `Idempotency-Key`.
    id: &'a str,
    /// The tool.
    name: &'a str,
    /// `pending_approval` and `running` have not ended. `cleared` is for the agent to run, `rejected` was never sent, and `unknown` may have run.
    status: Status,
    /// Whether it is `succeeded` or `cleared`.
    ok: bool,
    /// Ready to hand to the model.
    content: String,
    /// What the tool returned, whole. Only a success has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a Json>,
    /// Why it is `rejected`, `failed` or `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a CallError>,
    /// What the gate changed in the arguments. Absent if nothing.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    #[schema(required = false)]
    repairs: &'a [Repair],
    /// The final arguments. Its agent gets them if the call is cleared, repaired or edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a Json>,
    /// If an approver changed the arguments: a line that tells the model so. `content` ends with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    edit_note: Option<String>,
    /// Who the call is for, if its agent said so.
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<&'a Context>,
    /// When a held call is rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
    /// Absent unless a person approved or denied it.
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<DecisionView<'a>>,
    /// What to show for each `ISSUER#SUBJECT` in this call.
    #[serde(skip_serializing_if = "Names::is_empty")]
    #[schema(required = false)]
    names: Names,
    #[serde(flatten)]
    history: History<'a>,
}

#[derive(Default, Serialize, ToSchema)]
struct History<'a> {
    /// Who asked: the name of a key, or `ISSUER#SUBJECT`.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<&'a str>,
    /// `arguments` as it arrived; as a string, if it is not sound JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_arguments: Option<Json>,
    /// Their size, if a limit refused the call and `sent_arguments` is only their first 4 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_arguments_bytes: Option<i64>,
    /// The definition that its agent sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a OwnTool>,
    /// Of the registered tool that judged it.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_version: Option<i64>,
    /// Absent for a call that was made alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    batch_id: Option<&'a str>,
    /// How often it was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<i64>,
    /// When the gate received it.
    #[serde(skip_serializing_if = "Option::is_none")]
    created_at: Option<Timestamp>,
    /// For a held call: when its agent last read it or waited for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_seen_at: Option<Timestamp>,
    /// When it was first sent, or its agent started it. Absent if neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    started_at: Option<Timestamp>,
    /// Absent until it has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_at: Option<Timestamp>,
    /// Present if an admin settled it while it was `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    resolution: Option<&'a Resolution>,
    /// Who cancelled it: its agent or an admin.
    #[serde(skip_serializing_if = "Option::is_none")]
    cancelled_by: Option<&'a str>,
    /// It was open in a backup that the database was restored from, so it may have run without a record.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    restored: bool,
    #[serde(flatten)]
    rules: RulesView<'a>,
    #[serde(flatten)]
    approvals: ApprovalsView<'a>,
}

impl<'a> CallView<'a> {
    pub fn new(call: &'a Call, wording: Wording) -> Self {
        let needs_arguments = call.state == State::Cleared
            || call.was_started_by_agent()
            || call.is_edited()
            || !call.repairs.is_empty();
        Self {
            id: &call.id,
            name: &call.name,
            status: call.state.status(),
            ok: call.state.is_ok(),
            content: wording.call(call),
            output: call.outcome.output.as_ref(),
            error: call.outcome.error.as_ref(),
            repairs: &call.repairs,
            arguments: call.arguments.as_ref().filter(|_| needs_arguments),
            edit_note: wording.edit(call),
            context: call.context.as_ref(),
            expires_at: call.expires_at.filter(|_| call.state == State::Held),
            decision: call.decision.as_ref().map(DecisionView::from),
            names: Names::of(call.decision.iter().map(|made| &*made.by)),
            history: History::default(),
        }
    }

    pub fn with_history(call: &'a Call, wording: Wording) -> Self {
        // A model's broken JSON must not break the reader of a whole page.
        let is_sound = call.arguments.as_ref() == Some(&call.raw_arguments)
            || (call.raw_arguments_bytes.is_none()
                && schema::check_text(call.raw_arguments.as_str()).is_ok());
        let history = History {
            agent: Some(&call.agent.name),
            sent_arguments: Some(if is_sound {
                call.raw_arguments.clone()
            } else {
                Json::string(call.raw_arguments.as_str())
            }),
            sent_arguments_bytes: call.raw_arguments_bytes,
            tool: call.own_tool.as_deref(),
            tool_version: (call.tool_version).filter(|_| call.own_tool_in_force().is_none()),
            batch_id: call.batch.as_ref().map(|at| at.batch_id.as_str()),
            attempts: Some(call.attempts),
            created_at: Some(call.created_at),
            last_seen_at: (call.state == State::Held)
                .then(|| call.last_seen_at.unwrap_or(call.created_at)),
            started_at: call.started_at,
            ended_at: call.ended_at,
            resolution: call.resolution.as_ref(),
            cancelled_by: (call.review.cancelled_by.as_ref()).map(|by| by.name.as_str()),
            restored: call.is_restored(),
            rules: (&call.review).into(),
            approvals: (&call.review).into(),
        };
        Self {
            arguments: call.arguments.as_ref(),
            names: Names::in_call(call),
            history,
            ..Self::new(call, wording)
        }
    }
}
