//! What is known after one send.

use std::time::SystemTime;

use super::mcp::Refused;
use crate::model::{ErrorCode, Outcome, SpanRef};
use crate::runtime::Room;

pub(super) enum Attempt {
    /// The executor answered. `is_failure` if it blamed itself rather than the call.
    Answered {
        outcome: Outcome,
        is_failure: bool,
        room: Room,
    },
    /// The executor will call back with the result.
    Accepted,
    /// No byte of the request left this process.
    NotSent(String),
    /// The same, through no fault of the executor.
    Withheld(String),
    /// The executor turned it away without running it.
    Refused(Refused),
    /// It may have run.
    Unanswered(String),
}

/// One send of a call that has a span.
pub struct Attempted {
    /// What the executor was given as its parent.
    pub span: SpanRef,
    /// From 1, over all claims.
    pub number: i64,
    pub started_at: SystemTime,
    pub error: Option<ErrorCode>,
}

impl Attempt {
    pub fn error_code(&self) -> Option<ErrorCode> {
        match self {
            Self::Answered { outcome, .. } => outcome.error.as_ref().map(|error| error.code),
            Self::Accepted => None,
            Self::NotSent(_) | Self::Withheld(_) | Self::Refused(_) => {
                Some(ErrorCode::ExecutionFailure)
            }
            Self::Unanswered(_) => Some(ErrorCode::OutcomeUnknown),
        }
    }

    /// Whether the executor failed. None if this says nothing about it.
    pub fn is_failure(&self) -> Option<bool> {
        match self {
            Self::Answered { is_failure, .. } => Some(*is_failure),
            Self::Refused(refused) => Some(refused.is_failure),
            Self::Accepted => Some(false),
            Self::NotSent(_) | Self::Unanswered(_) => Some(true),
            Self::Withheld(_) => None,
        }
    }

    pub fn may_work_later(&self) -> bool {
        self.is_failure() == Some(true) || matches!(self, Self::Refused(it) if it.is_passing)
    }
}
