//! Replays a tool's recorded calls against a proposed schema.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::replay::EXAMPLES;
use super::{Audit, AuditError, Recent};
use crate::model::{Call, CallError, ErrorCode, State};
use crate::schema::{Arguments, Issue, Schema, Warning};

/// Keys that a model made up could otherwise open a group each.
const MAX_GROUPS: usize = 1000;

pub struct ProposedSchema<'a> {
    pub tool: &'a str,
    pub schema: &'a Schema,
    pub repair: bool,
}

/// What a schema would have done to a tool's recorded calls.
#[derive(Default, Serialize, ToSchema)]
pub struct Impact {
    /// The most calls that are looked at, newest first.
    limit: u32,
    /// Whether older calls were left out, for the limit or for time.
    truncated: bool,
    /// Calls that were replayed: `passed` and `failed` together.
    replayed: u32,
    /// Calls without a verdict to compare with, such as held and denied ones.
    skipped: u32,
    /// Calls that passed validation when they were made.
    passed: u32,
    /// Those of `passed` that this schema rejects.
    would_fail: u32,
    /// Calls that failed validation when they were made.
    failed: u32,
    /// Those of `failed` that this schema lets through.
    would_pass: u32,
    /// Why calls would fail, most frequent first. A call counts once in each of its groups.
    issues: Vec<IssueGroup>,
    /// Whether groups past the first 1,000 were left out.
    issues_truncated: bool,
    /// What registering the schema would warn of. A misspelt keyword turns nothing away.
    warnings: Vec<Warning>,
}

#[derive(Serialize, ToSchema)]
struct IssueGroup {
    #[serde(flatten)]
    kind: IssueKind,
    /// How many calls would have this issue.
    calls: u32,
    /// The newest few.
    example_ids: Vec<String>,
}

/// An issue, less what differs between calls that have the same failure.
#[derive(Clone, Eq, Ord, PartialEq, PartialOrd, Serialize, ToSchema)]
struct IssueKind {
    /// A JSON Pointer, with `*` for each position in an array.
    path: String,
    /// The JSON Schema keyword that fails.
    keyword: String,
    /// What the model would read.
    message: String,
}

/// A JSON Pointer with `*` for each position in an array.
pub(super) fn fold_positions(path: &str) -> String {
    let is_position =
        |step: &str| !step.is_empty() && step.bytes().all(|byte| byte.is_ascii_digit());
    let steps = (path.split('/')).map(|step| if is_position(step) { "*" } else { step });
    steps.collect::<Vec<_>>().join("/")
}

impl From<&Issue> for IssueKind {
    fn from(issue: &Issue) -> Self {
        Self {
            path: fold_positions(&issue.path),
            keyword: issue.keyword.clone(),
            message: issue.gist().to_owned(),
        }
    }
}

#[derive(Default)]
struct Tally {
    impact: Impact,
    groups: BTreeMap<IssueKind, (u32, Vec<String>)>,
}

impl Audit {
    pub async fn impact(
        &self,
        proposed: ProposedSchema<'_>,
        recent: Recent,
    ) -> Result<Impact, AuditError> {
        let mut tally = Tally::default();
        let add = |call: &Call| tally.add(call, &proposed);
        let truncated = self.replay(Some(proposed.tool), recent, add).await?;
        let group = |(kind, (calls, example_ids))| IssueGroup {
            kind,
            calls,
            example_ids,
        };
        let mut issues: Vec<_> = tally.groups.into_iter().map(group).collect();
        issues.sort_by_key(|group| std::cmp::Reverse(group.calls));
        Ok(Impact {
            limit: recent.limit,
            truncated,
            issues,
            warnings: proposed.schema.warnings().to_vec(),
            ..tally.impact
        })
    }
}

impl Tally {
    fn add(&mut self, call: &Call, proposed: &ProposedSchema) {
        let (impact, Some(has_passed)) = (&mut self.impact, recorded_verdict(call)) else {
            self.impact.skipped += 1;
            return;
        };
        // As in the pipeline: what the model sent may be repaired, and an approver's edit may not.
        let (arguments, repair) = match call.arguments.as_ref().filter(|_| call.is_edited()) {
            Some(edit) => (edit, false),
            None => (&call.raw_arguments, proposed.repair),
        };
        let failure = proposed
            .schema
            .check(Arguments::from_json(arguments.as_str()), repair)
            .failure;
        impact.replayed += 1;
        if !has_passed {
            impact.failed += 1;
            impact.would_pass += u32::from(failure.is_none());
            return;
        }
        impact.passed += 1;
        impact.would_fail += u32::from(failure.is_some());
        let kinds: BTreeSet<_> = failure
            .iter()
            .flat_map(|failure| &failure.issues)
            .map(IssueKind::from)
            .collect();
        for kind in kinds {
            if self.groups.len() == MAX_GROUPS && !self.groups.contains_key(&kind) {
                impact.issues_truncated = true;
                continue;
            }
            let (calls, examples) = self.groups.entry(kind).or_default();
            *calls += 1;
            if examples.len() < EXAMPLES {
                examples.push(call.id.clone());
            }
        }
    }
}

/// Whether the call passed validation; none if it never got that far.
fn recorded_verdict(call: &Call) -> Option<bool> {
    let error = call.outcome.error.as_ref();
    match (call.state, error.map(|error| error.code)) {
        // It may have been on its way to a hold, which takes invalid arguments too.
        _ if error.is_some_and(CallError::is_too_many_pending) => None,
        (_, Some(ErrorCode::ValidationError)) => Some(false),
        (_, Some(ErrorCode::PolicyDenied)) => Some(true),
        // A key's rate limit, unlike a tool's, rejects a call before its arguments are read.
        (_, Some(ErrorCode::CircuitOpen | ErrorCode::RateLimited)) => {
            call.arguments.as_ref().map(|_| true)
        }
        (State::Held | State::Rejected, _) => None,
        _ => Some(true),
    }
}
