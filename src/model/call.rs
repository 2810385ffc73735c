//! A call and the states that it passes through.
//!
//! ```text
//! new ──> held ──> queued ──> running ──> succeeded | failed | unknown
//!           └────────┴──> rejected | cleared ──> running         └──> succeeded | failed
//! ```
//!
//! A new call enters at the first state that applies. Two steps lead back: a queued call is held if
//! it has come to need an approval, and an idempotent one is queued again after a crash. A cleared
//! call runs only if its agent says that it has started it. A restore holds queued and cleared calls again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    CallError, Context, IdKind, Json, OwnTool, Principal, Reporting, Review, SpanRef, Timestamp,
    TraceContext, printable_name,
};
use crate::runtime::Room;
use crate::schema::Repair;

/// What is kept of the arguments of a call that a limit refuses.
const REFUSED_BYTES: usize = 4 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    Held,
    /// Free to be sent, and not claimed by any process.
    #[default]
    Queued,
    /// Claimed, so it may have been sent; or waiting for its result to be reported.
    Running,
    Succeeded,
    Cleared,
    Rejected,
    Failed,
    Unknown,
}

impl State {
    pub const ALL: [Self; 8] = [
        Self::Held,
        Self::Queued,
        Self::Running,
        Self::Succeeded,
        Self::Cleared,
        Self::Rejected,
        Self::Failed,
        Self::Unknown,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "pending_approval",
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Cleared => "cleared",
            Self::Rejected => "rejected",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Held | Self::Queued | Self::Running)
    }

    pub fn is_ok(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cleared)
    }

    pub fn status(self) -> Status {
        match self {
            Self::Held => Status::PendingApproval,
            Self::Queued | Self::Running => Status::Running,
            Self::Succeeded => Status::Succeeded,
            Self::Cleared => Status::Cleared,
            Self::Rejected => Status::Rejected,
            Self::Failed => Status::Failed,
            Self::Unknown => Status::Unknown,
        }
    }
}

/// Where a call stands.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    PendingApproval,
    Running,
    Succeeded,
    Cleared,
    Rejected,
    Failed,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Approve,
    Deny,
}

/// A denial, or the approval that met a call's last need.
///
/// The order of the fields is a storage format: a summary reads the JSON only up to `reason`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Decision {
    pub decision: Choice,
    #[serde(deserialize_with = "Principal::deserialize_or_name")]
    pub by: Arc<Principal>,
    pub at: Timestamp,
    pub reason: Option<String>,
    /// Whether it approves arguments that an approver changed.
    pub edited: bool,
}

/// Who settled an `unknown` call.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Resolution {
    /// The admin: the name of a key, or `ISSUER#SUBJECT`.
    pub by: String,
    /// What to show for `by`, unless that is a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_name: Option<String>,
    /// When they settled it.
    pub at: Timestamp,
    /// How they found out. Null if they did not say.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub output: Option<Json>,
    pub error: Option<CallError>,
    /// An MCP server's own result, kept so that its content blocks can pass through.
    pub mcp_result: Option<Json>,
}

impl Outcome {
    pub fn success(output: Json) -> Self {
        Self {
            output: Some(output),
            ..Self::default()
        }
    }

    pub fn bytes(&self) -> usize {
        let parts = [&self.output, &self.mcp_result].into_iter().flatten();
        parts.map(|json| json.as_str().len()).sum()
    }

    /// The state in which it ends a call.
    pub fn state(&self) -> State {
        (self.error.as_ref()).map_or(State::Succeeded, |error| error.code.state())
    }
}

impl From<CallError> for Outcome {
    fn from(error: CallError) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}

/// A call's position in its batch.
#[derive(Clone, Debug)]
pub struct BatchPosition {
    pub batch_id: String,
    pub position: i64,
    /// Whether it waits for every call before it.
    pub sequential: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub id: String,
    pub agent: Arc<Principal>,
    pub name: String,
    /// The filter that the request added to its agent's.
    pub filter: Option<String>,
    /// Whether its client sees only tools that have an executor.
    pub executors_only: bool,
    pub batch: Option<BatchPosition>,
    /// Its caller's place in a trace.
    pub trace: TraceContext,
    /// Its own span, if traces were on when it arrived.
    pub span: Option<SpanRef>,
    pub context: Option<Context>,
    pub own_tool: Option<Arc<OwnTool>>,
    /// How long it stays held once its agent is no longer seen.
    pub withdraw_after_ms: Option<i64>,
    /// The `arguments` member as it arrived.
    pub raw_arguments: Json,
    /// Their size, if only their start is kept.
    pub raw_arguments_bytes: Option<i64>,
    pub created_at: Timestamp,

    pub state: State,
    /// Counts the stored changes, so that one made from an outdated copy can be refused.
    pub row_version: i64,
    /// The object that is shown, validated and sent; none if it could not be read.
    pub arguments: Option<Json>,
    pub repairs: Vec<Repair>,
    pub tool_version: Option<i64>,
    /// When its latest hold began.
    pub held_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    pub review: Review,
    /// The groups whose approvers may see it; empty for all.
    pub audience: Vec<String>,
    pub decision: Option<Decision>,
    /// Tells the latest claim from all others, so that only its owner records a result.
    pub claim: Option<i64>,
    pub attempts: i64,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub outcome: Outcome,
    pub resolution: Option<Resolution>,
    pub reporting: Option<Reporting>,
    /// When its agent last asked for it, if it was read while held, or its batch has had a hold. No
    /// transition writes it.
    pub last_seen_at: Option<Timestamp>,
    /// Its part of the budget, for as long as any copy of it is in memory.
    pub room: Room,
}

impl Call {
    pub fn new(agent: Arc<Principal>, name: &str, raw_arguments: Json) -> Self {
        let (id, created_at) = IdKind::Call.generate();
        Self {
            id,
            agent,
            name: printable_name(name),
            filter: None,
            executors_only: false,
            batch: None,
            trace: TraceContext::default(),
            span: None,
            context: None,
            own_tool: None,
            withdraw_after_ms: None,
            raw_arguments,
            raw_arguments_bytes: None,
            created_at,
            state: State::Queued,
            row_version: 0,
            arguments: None,
            repairs: Vec::new(),
            tool_version: None,
            held_at: None,
            expires_at: None,
            review: Review::default(),
            audience: Vec::new(),
            decision: None,
            claim: None,
            attempts: 0,
            started_at: None,
            ended_at: None,
            outcome: Outcome::default(),
            resolution: None,
            reporting: None,
            last_seen_at: None,
            room: Room::default(),
        }
    }

    /// Its tool's name. None if no tool was found, since `name` is then a model's own text.
    pub fn tool(&self) -> Option<&str> {
        self.tool_version.map(|_| self.name.as_str())
    }

    /// The size of the text that it holds, or of the row or request that it came from if that is more.
    pub fn bytes(&self) -> usize {
        let reasons = (self.review.approvals.iter().map(|vote| &vote.reason))
            .chain(self.decision.as_ref().map(|made| &made.reason));
        let edited = (self.arguments.as_ref()).filter(|it| !it.is_same(&self.raw_arguments));
        ([&self.raw_arguments].into_iter().chain(edited))
            .map(|json| json.as_str().len())
            .chain([self.outcome.bytes()])
            .chain(self.own_tool.as_ref().map(|tool| tool.bytes()))
            .chain(reasons.flatten().map(String::len))
            .sum::<usize>()
            .max(self.room.bytes())
    }

    /// Keeps only the start of its arguments, so that a key past its limit cannot fill the disk.
    /// True if anything was left out.
    pub(super) fn abridge(&mut self) -> bool {
        let own_tool = self.own_tool.take_if(|tool| tool.bytes() > REFUSED_BYTES);
        let text = self.raw_arguments.as_str();
        let is_long = text.len() > REFUSED_BYTES;
        if is_long {
            self.raw_arguments_bytes = text.len().try_into().ok();
            self.raw_arguments = Json::from_text(&text[..text.floor_char_boundary(REFUSED_BYTES)]);
            (self.arguments, self.repairs) = (None, Vec::new());
        }
        is_long || own_tool.is_some()
    }

    /// The definition that it came with, unless a registered tool has stood in for that.
    pub fn own_tool_in_force(&self) -> Option<&OwnTool> {
        (self.own_tool.as_deref()).filter(|_| self.tool_version == Some(OwnTool::VERSION))
    }

    /// What its agent's presence is kept under: the calls of a batch share theirs.
    pub fn presence_id(&self) -> &str {
        self.batch.as_ref().map_or(&self.id, |at| &at.batch_id)
    }

    /// Whether a process of the gate is sending it.
    pub fn is_claimed(&self) -> bool {
        self.state == State::Running && self.claim.is_some()
    }

    pub fn is_approved(&self) -> bool {
        self.decision
            .as_ref()
            .is_some_and(|made| made.decision == Choice::Approve)
    }

    /// When it was decided, or when it ended after a hold that nobody decided.
    pub fn hold_ended_at(&self) -> Option<Timestamp> {
        let decided_at = self.decision.as_ref().map(|made| made.at);
        decided_at.or(self.expires_at.and(self.ended_at))
    }

    pub fn is_edited(&self) -> bool {
        self.review.edited_by.is_some()
    }

    /// Whether it has been claimed or cleared.
    pub fn was_released(&self) -> bool {
        self.attempts > 0
            || self.state == State::Cleared
            || self.was_started_by_agent()
            || self.review.is_counted
    }

    pub fn user(&self) -> Option<&str> {
        self.context.as_ref()?.user()
    }

    pub fn session(&self) -> Option<&str> {
        self.context.as_ref()?.session()
    }
}

/// One turn of a model, without its calls.
#[derive(Debug, Default)]
pub struct Batch {
    pub id: String,
    pub agent: String,
    /// The name of the provider format that the answer is written in.
    pub format: String,
    /// For each call, what that format needs to address its answer.
    pub references: Vec<Value>,
    pub unhandled: Vec<Unhandled>,
    pub room: Room,
}

/// A part of a turn that the gate cannot answer, and that keeps the turn from being a final answer.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Unhandled {
    /// The provider's word: an item's type, such as `shell_call`, or why it ended a turn without calls.
    pub r#type: String,
    /// The provider's id for an item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// For the program's author.
    pub message: String,
}
