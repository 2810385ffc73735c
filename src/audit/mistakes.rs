//! What models get wrong: at which tools, and at which argument and keyword.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;
use utoipa::ToSchema;

use super::impact::fold_positions;
use super::replay::EXAMPLES;
use super::{Audit, AuditError, Recent};
use crate::model::{ErrorCode, Timestamp};
use crate::schema::{Issue, Repair};
use crate::store::{AuditFilter, PastVerdict};

/// A model can make up names and keys without end, so each kind of entry has a limit.
const MAX_TOOLS: usize = 2000;
const MAX_NAMES_WITHOUT_TOOL: usize = 100;
const MAX_GROUPS: usize = 2000;
const MAX_GROUPS_OF_TOOL: usize = 100;

/// What was wrong with the newest calls.
#[derive(Default, Serialize, ToSchema)]
pub struct Mistakes {
    /// How many calls were looked at, newest first.
    calls: u32,
    /// When the oldest of them was made. Null if there is none.
    since: Option<Timestamp>,
    /// Whether older calls were left out, for `limit` or after `limits.impact_ms`.
    truncated: bool,
    /// Each name that was called, with the most `invalid` calls first.
    tools: Vec<ToolMistakes>,
    /// Whether names were left out: those past 2,000 tools, or past 100 that belong to no tool.
    tools_truncated: bool,
}

/// What was wrong with the calls of one name.
#[derive(Default, Serialize, ToSchema)]
struct ToolMistakes {
    /// The name as the model wrote it.
    name: String,
    /// Its calls among those that were looked at.
    calls: u32,
    /// Those rejected as `VALIDATION_ERROR`, `ARGUMENTS_PARSE_ERROR` or `UNKNOWN_TOOL`.
    invalid: u32,
    /// Those of `invalid` that were `UNKNOWN_TOOL`: no tool has the name, or their agent may not call it.
    unknown_tool: u32,
    /// Those whose arguments the gate repaired.
    repaired: u32,
    /// Why calls were invalid, most frequent first. A call counts once in each of its groups.
    issues: Vec<IssueCount>,
    /// What was repaired, most frequent first.
    repairs: Vec<RepairCount>,
    /// Whether groups were left out: those past 100 for this name, or 2,000 for all.
    groups_truncated: bool,
}

/// Calls with the same issue. `path` has `*` for each position in an array, and `message` is the newest call's.
#[derive(Serialize, ToSchema)]
struct IssueCount {
    #[serde(flatten)]
    issue: Issue,
    #[serde(flatten)]
    count: Count,
}

/// Calls with the same repair. `path` has `*` for each position in an array, and `message` is the newest call's.
#[derive(Serialize, ToSchema)]
struct RepairCount {
    #[serde(flatten)]
    repair: Repair,
    #[serde(flatten)]
    count: Count,
}

/// The calls of a group.
#[derive(Default, Serialize, ToSchema)]
#[schema(as = MistakeCount)]
struct Count {
    /// How many calls have it.
    calls: u32,
    /// The newest five.
    example_ids: Vec<String>,
    #[serde(skip)]
    last_id: String,
}

impl Count {
    fn add(&mut self, id: &str) {
        if self.last_id == id {
            return;
        }
        id.clone_into(&mut self.last_id);
        self.calls += 1;
        if self.example_ids.len() < EXAMPLES {
            self.example_ids.push(id.to_owned());
        }
    }
}

#[derive(Default)]
struct Tally {
    report: Mistakes,
    tools: BTreeMap<String, ToolTally>,
    names_without_tool: usize,
    groups: usize,
}

#[derive(Default)]
struct ToolTally {
    report: ToolMistakes,
    /// By path, keyword and gist. The gist tells one missing or unknown property from another.
    issues: BTreeMap<[String; 3], IssueCount>,
    /// By path and kind.
    repairs: BTreeMap<[String; 2], RepairCount>,
}

impl Audit {
    /// Of one tool, or of all.
    pub async fn mistakes(
        &self,
        tool: Option<String>,
        recent: Recent,
    ) -> Result<Mistakes, AuditError> {
        let filter = AuditFilter {
            name: tool,
            since: recent.since,
            ..AuditFilter::default()
        };
        let deadline = Instant::now() + self.impact_timeout;
        let (mut tally, mut cursor, mut left) = (Tally::default(), None, recent.limit as usize);
        loop {
            let read = self.store.list_verdicts(&filter, cursor.as_ref(), left);
            let page = self.in_turn(read).await?;
            left = left.saturating_sub(page.items.len());
            page.items.into_iter().for_each(|call| tally.add(call));
            cursor = page.next;
            if left == 0 || cursor.is_none() || Instant::now() > deadline {
                return Ok(tally.finish(cursor.is_some()));
            }
        }
    }
}

impl Tally {
    fn add(&mut self, call: PastVerdict) {
        self.report.calls += 1;
        self.report.since = Some(call.created_at);
        if !self.tools.contains_key(&call.name) {
            let is_full = match call.has_tool {
                true => self.tools.len() - self.names_without_tool == MAX_TOOLS,
                false => self.names_without_tool == MAX_NAMES_WITHOUT_TOOL,
            };
            if is_full {
                self.report.tools_truncated = true;
                return;
            }
            self.names_without_tool += usize::from(!call.has_tool);
        }
        let tool = self.tools.entry(call.name.clone()).or_default();
        let before = tool.groups();
        let most = MAX_GROUPS_OF_TOOL.min(before + MAX_GROUPS - self.groups);
        tool.add(call, most);
        self.groups += tool.groups() - before;
    }

    fn finish(self, truncated: bool) -> Mistakes {
        let tools = self.tools.into_iter();
        let mut tools: Vec<_> = tools.map(|(name, tool)| tool.finish(name)).collect();
        tools.sort_by_key(|tool| Reverse((tool.invalid, tool.repaired, tool.calls)));
        Mistakes {
            truncated,
            tools,
            ..self.report
        }
    }
}

impl ToolTally {
    fn groups(&self) -> usize {
        self.issues.len() + self.repairs.len()
    }

    /// Opens no group past the first `most`.
    fn add(&mut self, call: PastVerdict, most: usize) {
        self.report.calls += 1;
        self.report.invalid += u32::from(call.mistake.is_some());
        self.report.unknown_tool += u32::from(call.mistake == Some(ErrorCode::UnknownTool));
        self.report.repaired += u32::from(!call.repairs.is_empty());
        for mut issue in call.issues {
            issue.path = fold_positions(&issue.path);
            // Where the JSON broke differs from call to call.
            let gist = Some(issue.gist()).filter(|_| issue.keyword != "parse");
            let key = [&issue.path, &issue.keyword, gist.unwrap_or_default()].map(String::from);
            if self.groups() >= most && !self.issues.contains_key(&key) {
                self.report.groups_truncated = true;
                continue;
            }
            let count = Count::default();
            let group = self
                .issues
                .entry(key)
                .or_insert(IssueCount { issue, count });
            group.count.add(&call.id);
        }
        for mut repair in call.repairs {
            repair.path = fold_positions(&repair.path);
            let key = [repair.path.clone(), repair.kind.clone()];
            if self.groups() >= most && !self.repairs.contains_key(&key) {
                self.report.groups_truncated = true;
                continue;
            }
            let count = Count::default();
            let group = self
                .repairs
                .entry(key)
                .or_insert(RepairCount { repair, count });
            group.count.add(&call.id);
        }
    }

    fn finish(self, name: String) -> ToolMistakes {
        let mut report = ToolMistakes {
            name,
            issues: self.issues.into_values().collect(),
            repairs: self.repairs.into_values().collect(),
            ..self.report
        };
        report.issues.sort_by_key(|it| Reverse(it.count.calls));
        report.repairs.sort_by_key(|it| Reverse(it.count.calls));
        report
    }
}
