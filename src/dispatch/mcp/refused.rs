//! What a refusal means for a call: what the model is told, and who is to blame.

use std::time::Duration;

use super::refusal::Refusal;
use crate::dispatch::Attempt;
use crate::model::{CallError, ErrorCode};

/// One send of a call that is known not to have run.
pub struct Refused {
    why: String,
    retry_after: Option<Duration>,
    /// Whether it counts against the breaker.
    pub is_failure: bool,
    /// Whether the same call may work a little later, though nothing is broken.
    pub is_passing: bool,
}

impl Refused {
    /// If no new session can be had, the calls that follow count against the breaker.
    pub(super) fn with_lost_session(refusal: &Refusal) -> Self {
        Self {
            why: format!(
                "it no longer knew the gate's session, which is being renewed ({refusal})"
            ),
            retry_after: refusal.retry_after,
            is_failure: false,
            is_passing: true,
        }
    }

    /// "Nothing ran" would be untrue if an earlier send `may_have_run` or `was_answered`.
    pub fn error(&self, may_have_run: bool, was_answered: bool, idempotent: bool) -> CallError {
        let (code, what) = match (may_have_run, was_answered) {
            (true, _) => (
                ErrorCode::OutcomeUnknown,
                "one attempt got no result and the next was refused",
            ),
            (false, true) => (
                ErrorCode::ExecutionFailure,
                "one attempt failed and the next was refused",
            ),
            (false, false) => (
                ErrorCode::ExecutionFailure,
                "the MCP server refused the call, so nothing ran",
            ),
        };
        CallError::because(code, format!("{what}: {}", self.why))
            .retryable(idempotent || !(may_have_run || was_answered))
            .after(self.retry_after)
    }
}

pub(super) fn attempt(refusal: &Refusal, idempotent: bool) -> Attempt {
    let why = if refusal.is_too_large() {
        format!("the arguments are too large for it; send less in one call ({refusal})")
    } else if refusal.is_rate_limit() {
        format!("it is getting too many requests ({refusal})")
    } else {
        refusal.to_string()
    };
    if refusal.proves_nothing_ran() {
        return Attempt::Refused(Refused {
            why,
            retry_after: refusal.retry_after,
            // Any other may be this caller's doing, and must not shut the tool for the rest.
            is_failure: refusal.denies_access(),
            is_passing: refusal.is_rate_limit(),
        });
    }
    let (error, is_failure) = if refusal.has_our_id {
        let message = format!("the MCP server answered with an error: {why}");
        let invites_another = refusal.is_too_large() || refusal.is_rate_limit();
        let error = CallError::because(ErrorCode::ExecutionFailure, message);
        let is_failure = refusal.denies_access() || refusal.status.is_server_error();
        (error.retryable(idempotent || invites_another), is_failure)
    } else {
        let message = format!("no result came back: {why}");
        let error = CallError::because(ErrorCode::OutcomeUnknown, message);
        (error.retryable(idempotent), true)
    };
    Attempt::Answered {
        outcome: error.after(refusal.retry_after).into(),
        is_failure,
        room: Default::default(),
    }
}
