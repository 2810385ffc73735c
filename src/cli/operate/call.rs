//! A call as the gate shows it to approvers and admins, and as a person reads it here.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::table::Table;
use super::text::{json_block, json_line, period};
use crate::model::{IdKind, Timestamp};

pub const RESTORED: &str = "It was restored from a backup, and may have run since.";
/// For what is not the arguments, which are never cut.
const FACT_COLUMNS: usize = 2000;

#[derive(Deserialize)]
#[serde(expecting = "a call")]
pub struct Call {
    pub id: String,
    pub name: String,
    pub status: String,
    #[serde(default)]
    pub agent: String,
    pub created_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    #[serde(default)]
    pub revision: u32,
    #[serde(default)]
    pub restored: bool,
    pub error: Option<CallError>,
    pub decision: Option<Decision>,
    content: String,
    description: Option<String>,
    /// The definition that its agent sent. It is in force if there is no `tool_version`.
    tool: Option<Box<RawValue>>,
    tool_version: Option<i64>,
    context: Option<Box<RawValue>>,
    arguments: Option<Box<RawValue>>,
    sent_arguments: Option<Box<RawValue>>,
    last_seen_at: Option<Timestamp>,
    #[serde(default)]
    repairs: Vec<Remark>,
    #[serde(default)]
    needs: Vec<Need>,
    #[serde(default)]
    rule_errors: Vec<RuleError>,
    #[serde(default)]
    approvals: Vec<Act>,
    edited_by: Option<String>,
    resolution: Option<Act>,
    validation: Option<Verdict>,
    #[serde(default)]
    names: HashMap<String, String>,
}

#[derive(Deserialize)]
pub struct CallError {
    pub code: String,
    message: Option<String>,
    #[serde(default)]
    issues: Vec<Remark>,
}

/// An issue or a repair.
#[derive(Deserialize)]
struct Remark {
    path: String,
    message: String,
}

#[derive(Deserialize)]
struct RuleError {
    rule: String,
    message: String,
}

#[derive(Deserialize)]
struct Verdict {
    error: Option<CallError>,
}

#[derive(Deserialize)]
struct Need {
    rule: Option<String>,
    message: Option<String>,
    approvers: Vec<String>,
    quorum: u32,
    have: u32,
}

#[derive(Deserialize)]
pub struct Decision {
    decision: String,
    pub by: String,
    at: Timestamp,
    reason: Option<String>,
}

/// An approval or a resolution.
#[derive(Deserialize)]
struct Act {
    by: String,
    at: Timestamp,
    reason: Option<String>,
}

/// Takes a notification's link too. Only a whole id will do: a part of one might fit another call.
pub fn parse_id(text: &str) -> Result<String, &'static str> {
    let id = text.rsplit('#').next().unwrap_or(text).trim();
    Some(id.to_ascii_lowercase())
        .filter(|id| IdKind::Call.accepts(id))
        .ok_or("expected a call's whole id, which is `call_` and 32 hexadecimal digits")
}

/// In UTC, to the second.
pub fn moment(time: Timestamp) -> String {
    jiff::Timestamp::from_millisecond(time.0).map_or(String::new(), |it| format!("{it:.0}"))
}

pub fn between(earlier: Timestamp, later: Timestamp) -> String {
    period(later.0.saturating_sub(earlier.0).max(0).unsigned_abs())
}

fn act(by: &str, at: Timestamp, reason: Option<&str>) -> String {
    let reason = reason.map_or(String::new(), |reason| format!(": {reason}"));
    format!("by {by} at {}{reason}", moment(at))
}

impl Remark {
    fn line(&self) -> String {
        match self.path.as_str() {
            "" => self.message.clone(),
            path => format!("{path}: {}", self.message),
        }
    }
}

impl CallError {
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let lead = match &self.message {
            Some(message) => format!("{}: {message}", self.code),
            None => self.code.clone(),
        };
        (std::iter::once(lead)).chain(self.issues.iter().map(Remark::line))
    }
}

impl Need {
    fn line(&self) -> String {
        let who = match self.approvers.is_empty() {
            true => "any approver".into(),
            false => self.approvers.join(" or "),
        };
        let mut line = format!("{} of {} from {who}", self.have, self.quorum);
        line.extend(self.rule.iter().map(|rule| format!(", for rule {rule}")));
        line.extend(self.message.iter().map(|message| format!(": {message}")));
        line
    }
}

impl Call {
    /// One who has signed in is shown by name.
    pub fn shown<'a>(&'a self, principal: &'a str) -> &'a str {
        self.names.get(principal).map_or(principal, String::as_str)
    }

    pub fn is_held(&self) -> bool {
        self.status == "pending_approval"
    }

    /// The JSON text of those that would run or, if they could not be read, of those that were sent.
    pub fn arguments(&self) -> &str {
        let arguments = self.arguments.as_ref().or(self.sent_arguments.as_ref());
        arguments.map_or("null", |json| json.get())
    }

    /// Why it would be rejected if it were approved as it is.
    pub fn flaw(&self) -> Option<&CallError> {
        self.validation.as_ref()?.error.as_ref()
    }

    /// How far along the need is that lacks the most, as `1/2`.
    pub fn progress(&self) -> String {
        let needs = self.needs.iter();
        let furthest = needs.max_by_key(|need| need.quorum.saturating_sub(need.have));
        furthest.map_or(String::new(), |it| format!("{}/{}", it.have, it.quorum))
    }

    pub fn unmet_needs(&self) -> impl Iterator<Item = String> {
        (self.needs.iter().filter(|it| it.have < it.quorum)).map(Need::line)
    }

    /// The arguments come last, whole, and next to whatever question follows.
    pub fn describe(&self) -> String {
        let (mut table, now) = (
            Table::without_headings(&[20, FACT_COLUMNS]),
            Timestamp::now(),
        );
        let mut add = |label: &str, values: &mut dyn Iterator<Item = String>| {
            values.for_each(|value| table.add(&[label, &value]));
        };
        macro_rules! facts {
            ($($label:expr => $values:expr,)*) => { $(add($label, &mut $values.into_iter());)* };
        }
        let is_own_tool = self.tool.is_some() && self.tool_version.is_none();
        let denial = self.decision.as_ref().filter(|it| it.decision == "deny");
        let has_result = !self.is_held() && self.status != "running";
        facts! {
            "call" => [self.id.clone()],
            "status" => [self.status.clone()],
            "warning" => self.restored.then(|| RESTORED.to_owned()),
            "tool" => [self.name.clone()],
            if is_own_tool { "agent's description" } else { "description" } =>
                self.description.clone().filter(|text| !text.is_empty()),
            "agent" => [self.shown(&self.agent).to_owned()],
            "context" => self.context.as_ref().map(|json| json_line(json.get())),
            "asked" => self.created_at.map(moment),
            "agent last seen" => self.last_seen_at.map(|at| between(at, now) + " ago"),
            "expires in" => self.expires_at.map(|at| between(now, at)),
            "revision" => self.is_held().then(|| self.revision.to_string()),
            "approvals" => self.needs.iter().map(Need::line),
            "rule error" => self.rule_errors.iter().map(|it| format!("{}: {}", it.rule, it.message)),
            "repaired" => self.repairs.iter().map(Remark::line),
            "edited" => self.edited_by.as_ref().map(|by| format!("by {}", self.shown(by))),
            "approved" => self.approvals.iter().map(|it| act(self.shown(&it.by), it.at, it.reason.as_deref())),
            "denied" => denial.map(|it| act(self.shown(&it.by), it.at, it.reason.as_deref())),
            "resolved" => self.resolution.as_ref().map(|it| act(self.shown(&it.by), it.at, it.reason.as_deref())),
            "would be rejected" => self.flaw().into_iter().flat_map(CallError::lines),
            "result" => has_result.then(|| self.content.clone()),
        }
        format!(
            "{}arguments\n{}\n",
            table.take(),
            json_block(self.arguments())
        )
    }
}
