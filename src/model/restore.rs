//! A database that was restored from a copy. What was open in the copy may have run since.

use std::ops::Range;

use super::{Approval, Call, CallError, Need, State, Transition};

/// The original may have gone on to later revisions, with other arguments. An approval for one of
/// those must not fit the restored call. Random, since one copy may be restored twice.
const SKIPPED_REVISIONS: Range<u32> = 1000..1_000_000;

#[derive(Clone, Debug)]
pub struct Restore {
    pub id: i64,
    pub last_call_id: String,
    /// Whether a start has dealt with all of the copy's open calls.
    pub is_settled: bool,
}

impl Restore {
    /// Whether `call` could still be sent or started on the strength of what the copy holds.
    pub fn suspects(&self, call: &Call) -> bool {
        (!call.state.has_ended() || call.state == State::Cleared)
            && call.id <= self.last_call_id
            && call.review.restore != Some(self.id)
    }

    /// Puts a suspect call before approvers again. One that had been sent or started ends as `unknown`.
    pub fn recall(&self, call: Call) -> Transition {
        let mut transition = Transition::update(call);
        let call = transition.call_mut();
        call.review.restore = Some(self.id);
        if call.state == State::Running || call.attempts > 0 {
            return transition.end(CallError::restored());
        }
        let (review, default_ms) = (&mut call.review, Approval::DEFAULT_TIMEOUT_MS.into());
        review.revision = review
            .revision
            .saturating_add(fastrand::u32(SKIPPED_REVISIONS));
        review.approvals.clear();
        review.needs.iter_mut().for_each(|need| need.grant = None);
        if review.needs.is_empty() {
            review.needs.push(Need::of_tool(default_ms));
        }
        let timeout_ms = review.needs.iter().map(|need| need.timeout_ms).min();
        transition.hold(timeout_ms.unwrap_or(default_ms))
    }
}

impl Call {
    /// Whether it was open in a copy that the database was restored from.
    pub fn is_restored(&self) -> bool {
        self.review.restore.is_some()
    }
}
