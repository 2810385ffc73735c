//! What rules and people have said about a call: what it needs, and who has approved it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Approval, Decision, Principal, Timestamp, admits};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Review {
    /// Every rule that has applied, in the order in which they first did.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<AppliedRule>,
    /// They only grow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<Need>,
    /// At most one for each person, all for the present arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Vote>,
    /// Rises whenever what an approver was shown no longer holds.
    pub revision: u32,
    /// Who last changed the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_by: Option<String>,
    /// What to show for them, unless they are a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub editor_name: Option<String>,
    /// Who cancelled the call. Formats before 9 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancelled_by: Option<Arc<Principal>>,
    /// Whether a release has counted it toward totals, or made or used a grant. That happens once.
    pub is_counted: bool,
    /// The id of the latest restore that found the call open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct AppliedRule {
    pub rule: String,
    pub is_enforced: bool,
    /// Why it could not be evaluated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Approvals that a call must have. It keeps its rule's terms, so a changed rule cannot weaken it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Need {
    /// None for the tool's own `approval`.
    pub rule: Option<String>,
    pub message: Option<String>,
    /// Groups; empty for any approver.
    pub approvers: Vec<String>,
    pub quorum: u32,
    pub timeout_ms: u64,
    /// Approvals of an earlier revision do not count toward it.
    pub since_revision: u32,
    pub remember: Option<Remember>,
    /// The grant that meets it.
    pub grant: Option<GrantUse>,
}

/// The terms on which an approval of a need may become a grant.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Remember {
    pub duration_ms: u64,
    pub rule_digest: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
pub struct GrantUse {
    /// As in `GET /v1/grants`, until the grant ends.
    pub id: String,
    /// Whose approval was remembered.
    pub by: String,
    /// What to show for `by`, unless that is a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_name: Option<String>,
}

/// One person's approval.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Vote {
    pub by: Arc<Principal>,
    pub at: Timestamp,
    pub reason: Option<String>,
    pub revision: u32,
    /// If it is to be remembered: the revision that its author was shown. No grant is made for a
    /// need that their own edit brought.
    pub remember: Option<u32>,
}

/// Approvals that a call must have.
#[derive(Serialize, ToSchema)]
#[schema(as = Need)]
pub struct NeedView<'a> {
    /// Null for the tool's own `approval`.
    rule: Option<&'a str>,
    /// The rule's `message` for approvers; null if it has none.
    message: Option<&'a str>,
    /// Groups; empty for any approver.
    approvers: &'a [String],
    /// How many different people must approve.
    quorum: u32,
    /// How many approvals count toward it.
    have: u32,
    /// How long an approval of it can be remembered.
    #[serde(skip_serializing_if = "Option::is_none")]
    remember_ms: Option<u64>,
    /// The grant that meets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    grant: Option<&'a GrantUse>,
}

impl Need {
    /// What a tool's own `approval` asks for.
    pub fn of_tool(timeout_ms: u64) -> Self {
        Self {
            rule: None,
            message: None,
            approvers: Vec::new(),
            quorum: 1,
            timeout_ms,
            since_revision: 0,
            remember: None,
            grant: None,
        }
    }

    pub fn counts(&self, vote: &Vote) -> bool {
        vote.revision >= self.since_revision && admits(&self.approvers, &vote.by.groups)
    }

    /// Whether whatever meets this need meets `other` too.
    fn implies(&self, other: &Self) -> bool {
        let is_among = |group| other.approvers.contains(group);
        let is_narrower = other.approvers.is_empty()
            || (!self.approvers.is_empty() && self.approvers.iter().all(is_among));
        self.rule == other.rule && is_narrower && self.quorum >= other.quorum
    }
}

impl Review {
    /// For a call that was held before format 5, when a tool's `approval` was the only need.
    pub fn of_earlier_format(approval: Option<&Decision>) -> Self {
        let vote = |made: &Decision| Vote {
            by: Arc::clone(&made.by),
            at: made.at,
            reason: made.reason.clone(),
            revision: 0,
            remember: None,
        };
        Self {
            needs: vec![Need::of_tool(Approval::DEFAULT_TIMEOUT_MS.into())],
            approvals: approval.map(vote).into_iter().collect(),
            edited_by: (approval.filter(|made| made.edited)).map(|made| made.by.name.clone()),
            ..Self::default()
        }
    }

    /// Records that a rule applies, unless that is known.
    pub fn note(&mut self, applied: AppliedRule) {
        let is_same = |known: &&mut AppliedRule| {
            (&known.rule, known.is_enforced) == (&applied.rule, applied.is_enforced)
        };
        match self.rules.iter_mut().find(is_same) {
            Some(known) => known.error = applied.error.or(known.error.take()),
            None => self.rules.push(applied),
        }
    }

    /// The call's need that stands for `need`, which is added if there is none.
    pub fn require(&mut self, need: Need) -> &mut Need {
        let known = self.needs.iter().position(|known| known.implies(&need));
        let at = known.unwrap_or(self.needs.len());
        self.needs.extend(known.is_none().then_some(need));
        &mut self.needs[at]
    }

    /// Begins a new revision, which nobody has approved and no total has counted.
    pub fn edit(&mut self, by: &Principal) {
        self.revision += 1;
        self.approvals.clear();
        self.is_counted = false;
        self.edited_by = Some(by.name.clone());
        self.editor_name = by.display_name().map(String::from);
    }

    /// False if `vote` adds nothing to its author's earlier one, which it otherwise replaces.
    pub fn approve(&mut self, vote: Vote) -> bool {
        let earlier = self.approvals.iter().find(|it| it.by.is_same(&vote.by));
        let adds = |earlier| (self.needs.iter()).any(|it| it.counts(&vote) && !it.counts(earlier));
        let is_new = earlier.is_none_or(adds);
        if is_new {
            self.approvals.retain(|it| !it.by.is_same(&vote.by));
            self.approvals.push(vote);
        }
        is_new
    }

    fn have(&self, need: &Need) -> u32 {
        let votes = self.approvals.iter().filter(|vote| need.counts(vote));
        votes
            .fold(0, |count, _| count + 1)
            .max(need.grant.is_some().into())
    }

    pub fn unmet(&self) -> impl Iterator<Item = &Need> {
        (self.needs.iter()).filter(|need| self.have(need) < need.quorum)
    }

    pub fn is_met(&self) -> bool {
        self.unmet().next().is_none()
    }

    /// The groups that its needs name.
    pub fn groups(&self) -> Vec<String> {
        let groups: BTreeSet<_> = self.needs.iter().flat_map(|need| &need.approvers).collect();
        groups.into_iter().cloned().collect()
    }

    /// The names of the rules that applied: the enforced ones, or the observed ones.
    pub fn rule_names(&self, is_enforced: bool) -> Vec<&str> {
        let rules = self.rules.iter().filter(|it| it.is_enforced == is_enforced);
        rules.map(|applied| applied.rule.as_str()).collect()
    }

    /// The API and notifications both show needs in this one shape.
    pub fn need_views(&self) -> Vec<NeedView<'_>> {
        let views = self.needs.iter().map(|need| NeedView {
            rule: need.rule.as_deref(),
            message: need.message.as_deref(),
            approvers: &need.approvers,
            quorum: need.quorum,
            have: self.have(need),
            remember_ms: need.remember.as_ref().map(|terms| terms.duration_ms),
            grant: need.grant.as_ref(),
        });
        views.collect()
    }
}
