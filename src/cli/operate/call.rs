//! A call as the gate shows it to approvers and admins, and as a person reads it here.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::table::Table;
use super::text::{between, json_block, json_line, moment};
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
        let mut table = Table::without_headings(&[20, FACT_COLUMNS]);
        self.add_request(&mut table);
        self.add_review(&mut table);
        let has_result = !self.is_held() && self.status != "running";
        table.add_each("result", has_result.then_some(&self.content));
        let arguments = json_block(self.arguments());
        format!("{}arguments\n{arguments}\n", table.take())
    }

    /// Who asks for what, and when.
    fn add_request(&self, table: &mut Table) {
        let now = Timestamp::now();
        table.add(&["call", &self.id]);
        table.add(&["status", &self.status]);
        table.add_each("warning", self.restored.then_some(RESTORED));
        table.add(&["tool", &self.name]);
        let label = match self.tool.is_some() && self.tool_version.is_none() {
            true => "agent's description",
            false => "description",
        };
        table.add_each(label, self.description.iter().filter(|it| !it.is_empty()));
        table.add(&["agent", self.shown(&self.agent)]);
        table.add_each("context", self.context.iter().map(|it| json_line(it.get())));
        table.add_each("asked", self.created_at.map(moment));
        let absence = self.last_seen_at.map(|at| between(at, now) + " ago");
        table.add_each("agent last seen", absence);
        table.add_each("expires in", self.expires_at.map(|at| between(now, at)));
    }

    /// What rules, the schema and people have made of it.
    fn add_review(&self, table: &mut Table) {
        let signed = |by: &str, at, reason: &Option<String>| {
            let reason = reason
                .as_ref()
                .map_or(String::new(), |it| format!(": {it}"));
            format!("by {} at {}{reason}", self.shown(by), moment(at))
        };
        let act = |it: &Act| signed(&it.by, it.at, &it.reason);
        let revision = self.is_held().then(|| self.revision.to_string());
        table.add_each("revision", revision);
        table.add_each("approvals", self.needs.iter().map(Need::line));
        for RuleError { rule, message } in &self.rule_errors {
            table.add(&["rule error", &format!("{rule}: {message}")]);
        }
        table.add_each("repaired", self.repairs.iter().map(Remark::line));
        let editor = self.edited_by.as_ref().map(|by| self.shown(by));
        table.add_each("edited", editor.map(|by| format!("by {by}")));
        table.add_each("approved", self.approvals.iter().map(act));
        let denial = self.decision.as_ref().filter(|it| it.decision == "deny");
        table.add_each("denied", denial.map(|it| signed(&it.by, it.at, &it.reason)));
        table.add_each("resolved", self.resolution.as_ref().map(act));
        let flaws = self.flaw().into_iter().flat_map(CallError::lines);
        table.add_each("would be rejected", flaws);
    }
}
