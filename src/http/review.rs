//! A call's rules, needs and approvals, as approvers and admins are shown them.

use serde::Serialize;
use utoipa::ToSchema;

use crate::model::{NeedView, Review, Timestamp};

#[derive(Default, Serialize, ToSchema)]
pub struct RulesView<'a> {
    /// The enforced rules that have applied to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    rules: Vec<&'a str>,
    /// The observed rules that would have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    observed_rules: Vec<&'a str>,
    /// Those of either kind that applied because they could not be evaluated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    rule_errors: Vec<RuleError<'a>>,
    /// The approvals that it must have: one entry for each rule that holds it, and for its tool's `approval`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    needs: Vec<NeedView<'a>>,
}

#[derive(Serialize, ToSchema)]
struct RuleError<'a> {
    /// The rule's name.
    rule: &'a str,
    /// Why its expression could not be evaluated.
    message: &'a str,
}

impl<'a> From<&'a Review> for RulesView<'a> {
    fn from(review: &'a Review) -> Self {
        let errors = review.rules.iter().filter_map(|applied| {
            Some(RuleError {
                rule: &applied.rule,
                message: applied.error.as_deref()?,
            })
        });
        Self {
            rules: review.rule_names(true),
            observed_rules: review.rule_names(false),
            rule_errors: errors.collect(),
            needs: review.need_views(),
        }
    }
}

/// For a call that has needs.
#[derive(Default, Serialize, ToSchema)]
pub struct ApprovalsView<'a> {
    /// Those given since its last edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    approvals: Option<Vec<VoteView<'a>>>,
    /// Starts at 0. Once an edit or a new need has raised it, an approval must carry it.
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<u32>,
    /// Who last changed the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    edited_by: Option<&'a str>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Vote)]
struct VoteView<'a> {
    /// Who approved: the name of a key, or `ISSUER#SUBJECT`.
    by: &'a str,
    /// When they approved.
    at: Timestamp,
    /// Absent if they gave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

impl<'a> From<&'a Review> for ApprovalsView<'a> {
    fn from(review: &'a Review) -> Self {
        if review.needs.is_empty() {
            return Self::default();
        }
        let votes = review.approvals.iter().map(|vote| VoteView {
            by: &vote.by.name,
            at: vote.at,
            reason: vote.reason.as_deref(),
        });
        Self {
            approvals: Some(votes.collect()),
            revision: Some(review.revision),
            edited_by: review.edited_by.as_deref(),
        }
    }
}
