//! A remembered approval, which meets one rule's need in later calls of the same session.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, IdKind, Need, Principal, Timestamp, Vote, short_digest};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Grant {
    pub id: String,
    /// Stands for the calls and the need that it covers.
    pub scope: String,
    pub rule: String,
    pub agent: String,
    /// What to show for it, unless it is a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    pub tool: String,
    pub user: Option<String>,
    pub session: String,
    pub by: Arc<Principal>,
    /// The call whose approval it remembers.
    pub call_id: String,
    /// The groups that could see that call.
    pub audience: Vec<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Grant {
    /// The scope of the grants that could meet `need` in a call to `tool`; none if no grant can.
    pub fn scope_for(call: &Call, tool: &str, need: &Need) -> Option<String> {
        let (rule, terms, agent) = (&need.rule, need.remember.as_ref()?, &call.agent);
        let (user, session) = (call.user(), call.session()?);
        let parts = json!([
            agent.issuer,
            agent.name,
            tool,
            user,
            session,
            rule,
            terms.rule_digest
        ]);
        Some(short_digest(parts.to_string()))
    }

    /// The grants that `vote` makes when `call` is released.
    pub fn from_vote<'a>(call: &'a Call, vote: &'a Vote) -> impl Iterator<Item = Self> + 'a {
        let was_shown = |need: &Need| {
            vote.remember
                .is_some_and(|shown| need.since_revision <= shown)
        };
        let needs =
            (call.review.needs.iter()).filter(move |need| need.counts(vote) && was_shown(need));
        needs.filter_map(|need| {
            let (id, created_at) = IdKind::Grant.generate();
            Some(Self {
                id,
                scope: Self::scope_for(call, &call.name, need)?,
                rule: need.rule.clone()?,
                agent: call.agent.name.clone(),
                agent_name: call.agent.display_name().map(String::from),
                tool: call.name.clone(),
                user: call.user().map(String::from),
                session: call.session()?.to_owned(),
                by: Arc::clone(&vote.by),
                call_id: call.id.clone(),
                audience: call.audience.clone(),
                created_at,
                expires_at: created_at.plus(need.remember.as_ref()?.duration_ms),
            })
        })
    }
}
