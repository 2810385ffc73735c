//! From an assessment to the call's next state: rejected, held, cleared or queued.

use bigdecimal::Zero;

use super::{Assessment, Snapshot};
use crate::model::{
    Approval, Call, CallError, ErrorCode, Grant, GrantUse, Need, Release, State, TotalEntry,
    Transition,
};
use crate::policy::{Charge, Finding};
use crate::registry::Tool;

impl Assessment {
    /// Completes a transition of the assessed call. One that is to be sent is queued. One that is
    /// cleared is added to the totals of `snapshot`, for the next call of the same commit.
    pub fn apply(&self, transition: Transition, snapshot: &mut Snapshot) -> Transition {
        let mut transition = transition.at_revision(self.catalog_revision);
        let (call, verdict) = (transition.call_mut(), &self.verdict);
        let Some(tool) = &self.tool else {
            let error = verdict.error.clone();
            return transition.reject(error.unwrap_or(CallError::new(ErrorCode::UnknownTool)));
        };
        call.name.clone_from(&tool.name);
        call.tool_version = Some(tool.version);
        if call.arguments.is_none() && verdict.arguments.is_some() {
            (call.arguments, call.repairs) = (verdict.arguments.clone(), verdict.repairs.clone());
        }
        if call.attempts > 0 {
            return self.resend(transition, tool);
        }
        for (finding, _) in self.applying(snapshot) {
            call.review.note(finding.record());
        }
        if let Some(denial) = self.denial(snapshot) {
            return transition.reject(denial);
        }

        let (is_edit, known_needs) = (transition.revises(), transition.call.review.needs.len());
        let call = transition.call_mut();
        // Whoever has seen the call saw it without the needs that arise now, unless it is their edit.
        let revision = call.review.revision + u32::from(call.expires_at.is_some() && !is_edit);
        self.require(call, revision, snapshot);
        let must_wait = match verdict.error {
            Some(_) => call.review.unmet().any(|need| need.rule.is_none()),
            None => !call.review.is_met(),
        };
        self.restrict(call, must_wait);
        match (must_wait, &verdict.error) {
            (true, _) if is_edit => {
                let timeout_ms = shortest(call.review.needs.iter().skip(known_needs));
                transition.stay_held(timeout_ms)
            }
            (true, _) => {
                call.review.revision = revision;
                let timeout_ms = shortest(call.review.needs.iter());
                transition.hold(timeout_ms.unwrap_or(Approval::DEFAULT_TIMEOUT_MS.into()))
            }
            (false, Some(error)) => transition.reject(error.clone()),
            (false, None) => self.release(transition, tool, snapshot),
        }
    }

    /// Why the call may not run whoever approves it, if a rule says so.
    pub fn denial(&self, snapshot: &Snapshot) -> Option<CallError> {
        let rules = self.applying(snapshot).map(|(finding, _)| &finding.rule);
        let mut denying =
            (rules.filter(|rule| rule.is_enforced() && rule.need().is_none())).peekable();
        denying.peek()?;
        let messages: Vec<_> = denying
            .filter_map(|rule| rule.settings.message.as_deref())
            .collect();
        Some(CallError {
            message: (!messages.is_empty()).then(|| messages.join(" ")),
            ..CallError::new(ErrorCode::PolicyDenied)
        })
    }

    fn applying(&self, snapshot: &Snapshot) -> impl Iterator<Item = &(Finding, Option<String>)> {
        let sum_of = |charge: &Charge| Some(&snapshot.totals.get(&charge.total_id)?.window_sum);
        (self.findings.iter()).filter(move |(finding, _)| finding.applies(sum_of))
    }

    /// A call that was sent before a crash can only be sent again, and only if that is safe.
    fn resend(&self, transition: Transition, tool: &Tool) -> Transition {
        let is_allowed = self.verdict.error.is_none()
            && (self.own_need.is_none() || transition.call.is_approved());
        match is_allowed && tool.definition.idempotent && tool.target.is_some() {
            true => transition.queue(),
            false => transition.reject(CallError::interrupted()),
        }
    }

    /// Adds the needs that the call lacks, and works out afresh which of all its needs a grant meets.
    fn require(&self, call: &mut Call, since_revision: u32, snapshot: &Snapshot) {
        let (review, created_at) = (&mut call.review, call.created_at);
        if !review.is_counted {
            review.needs.iter_mut().for_each(|need| need.grant = None);
        }
        let of_rules = (self
            .applying(snapshot)
            .filter(|(finding, _)| finding.rule.is_enforced()))
        .filter_map(|(finding, scope)| Some((finding.rule.need()?, scope.as_ref())));
        for (need, scope) in self
            .own_need
            .iter()
            .map(|need| (need, None))
            .chain(of_rules)
        {
            let mut grants = scope
                .and_then(|it| snapshot.grants.get(it))
                .into_iter()
                .flatten();
            let grant = grants.find(|grant| grant.created_at <= created_at);
            let own = review.require(Need {
                since_revision,
                ..need.clone()
            });
            // The call's own need may come from an earlier text of the rule, which the grant is not for.
            own.grant = grant
                .filter(|_| own.remember == need.remember)
                .map(|grant| GrantUse {
                    id: grant.id.clone(),
                    by: grant.by.name.clone(),
                    by_name: grant.by.display_name().map(String::from),
                });
        }
    }

    /// Sets who may see the call. One that does not wait stays as hidden as it was.
    fn restrict(&self, call: &mut Call, must_wait: bool) {
        let groups = call.review.groups();
        if !groups.is_empty() {
            call.audience = groups;
        } else if must_wait {
            call.audience = self.possible_groups.iter().cloned().collect();
        }
    }

    fn release(
        &self,
        mut transition: Transition,
        tool: &Tool,
        snapshot: &mut Snapshot,
    ) -> Transition {
        let call = &transition.call;
        let entry = |(finding, _): &(Finding, _)| {
            let charge = finding.charge.as_ref().filter(|it| !it.amount.is_zero())?;
            let before = snapshot.totals.get(&charge.total_id)?;
            Some(TotalEntry {
                total_id: charge.total_id.clone(),
                before: before.clone(),
                amount: charge.amount.clone(),
                window_ms: charge.window_ms,
                limit: (!finding.applies(|_| Some(&before.window_sum)))
                    .then(|| charge.above.clone()),
            })
        };
        let used = (call.review.needs.iter()).filter_map(|need| need.grant.as_ref());
        let release = Release {
            entries: self.findings.iter().filter_map(entry).collect(),
            used_grants: used.map(|grant| grant.id.clone()).collect(),
            new_grants: (call.review.approvals.iter())
                .flat_map(|vote| Grant::from_vote(call, vote))
                .collect(),
        };
        transition.on_release =
            (!release.is_empty() && !call.was_released()).then(|| release.into());
        let transition = match tool.target {
            Some(_) => transition.queue(),
            None => transition.clear(),
        };
        if transition.call.state == State::Cleared {
            snapshot.add(self);
        }
        transition
    }
}

/// Of the needs that wait for a person.
fn shortest<'n>(needs: impl Iterator<Item = &'n Need>) -> Option<u64> {
    (needs.filter(|need| need.grant.is_none()))
        .map(|need| need.timeout_ms)
        .min()
}
