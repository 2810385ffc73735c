//! Why a call did not succeed.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Json, State};
use crate::schema::{Failure, FailureKind, Issue, Omitted};

/// Why a call did not succeed.
///
/// - `UNKNOWN_TOOL`: no tool has the name, or this key may not call it.
/// - `ARGUMENTS_PARSE_ERROR`, `VALIDATION_ERROR`: the arguments are not sound JSON, or break the tool's schema.
/// - `POLICY_DENIED`, `APPROVAL_DENIED`: a rule, or a person, said no.
/// - `APPROVAL_TIMEOUT`, `CANCELLED`: it expired, or was taken back, while it waited.
/// - `UNFINISHED_TURN`: the model's turn did not end normally.
/// - `CIRCUIT_OPEN`, `RATE_LIMITED`: the executor keeps failing, or a limit is reached.
/// - `EXECUTION_FAILURE`, `OUTPUT_INVALID`: the tool failed or could not be reached, or its output was refused.
/// - `OUTCOME_UNKNOWN`: no result came, so it may have run.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    UnknownTool,
    ArgumentsParseError,
    ValidationError,
    PolicyDenied,
    ApprovalDenied,
    ApprovalTimeout,
    Cancelled,
    UnfinishedTurn,
    CircuitOpen,
    RateLimited,
    ExecutionFailure,
    OutputInvalid,
    OutcomeUnknown,
}

impl ErrorCode {
    pub fn name(self) -> &'static str {
        match self {
            Self::UnknownTool => "UNKNOWN_TOOL",
            Self::ArgumentsParseError => "ARGUMENTS_PARSE_ERROR",
            Self::ValidationError => "VALIDATION_ERROR",
            Self::PolicyDenied => "POLICY_DENIED",
            Self::ApprovalDenied => "APPROVAL_DENIED",
            Self::ApprovalTimeout => "APPROVAL_TIMEOUT",
            Self::Cancelled => "CANCELLED",
            Self::UnfinishedTurn => "UNFINISHED_TURN",
            Self::CircuitOpen => "CIRCUIT_OPEN",
            Self::RateLimited => "RATE_LIMITED",
            Self::ExecutionFailure => "EXECUTION_FAILURE",
            Self::OutputInvalid => "OUTPUT_INVALID",
            Self::OutcomeUnknown => "OUTCOME_UNKNOWN",
        }
    }

    /// The state in which this error ends a call.
    pub fn state(self) -> State {
        match self {
            Self::ExecutionFailure | Self::OutputInvalid => State::Failed,
            Self::OutcomeUnknown => State::Unknown,
            _ => State::Rejected,
        }
    }
}

// The order of the fields is a storage format: the store reads only the start of an error's JSON,
// for `code`, which must be first, and for `issues`.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct CallError {
    /// Stable, for programs to act on.
    pub code: ErrorCode,
    /// Whether a new call, corrected or later, is safe and may succeed.
    pub retryable: bool,
    /// The cause in words. Absent where the code or the issues say it all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// What is wrong, place by place. Absent if the error is not about a value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub issues: Vec<Issue>,
    /// The issues past the limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted_issues: Option<Omitted>,
    /// A repair that would pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggested_arguments: Option<Json>,
    /// What to change, where the issues do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// How long to wait before a new call, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// Present if the same caller has just had the same call rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeated: Option<Repeated>,
}

/// The same caller has just had the same call rejected.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, ToSchema)]
pub struct Repeated {
    /// How often it has been sent, this time included.
    pub count: u32,
    /// Whether that has reached `identical_tries`, so that `content` says to stop.
    pub ask_user: bool,
}

impl CallError {
    pub fn new(code: ErrorCode) -> Self {
        use ErrorCode::*;
        Self {
            code,
            retryable: matches!(
                code,
                UnknownTool
                    | ArgumentsParseError
                    | ValidationError
                    | UnfinishedTurn
                    | CircuitOpen
                    | RateLimited
            ),
            message: None,
            issues: Vec::new(),
            omitted_issues: None,
            suggested_arguments: None,
            hint: None,
            retry_after_ms: None,
            repeated: None,
        }
    }

    pub fn because(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            message: Some(message.into()),
            ..Self::new(code)
        }
    }

    pub fn retry_after(code: ErrorCode, delay: Duration) -> Self {
        Self::new(code).after(Some(delay))
    }

    /// Tells the model when to try again, if it may try again at all.
    pub fn after(self, delay: Option<Duration>) -> Self {
        let milliseconds = |delay: Duration| {
            u64::try_from(delay.as_micros().div_ceil(1000)).map_or(u64::MAX, |it| it.max(1))
        };
        Self {
            retry_after_ms: delay.filter(|_| self.retryable).map(milliseconds),
            ..self
        }
    }

    pub fn rate_limited(delay: Duration) -> Self {
        Self::retry_after(ErrorCode::RateLimited, delay)
    }

    pub fn too_many_pending(max: i64) -> Self {
        let message = format!("its key may have no more than {max} calls waiting at once");
        Self::because(ErrorCode::RateLimited, message)
    }

    /// Every other limit says when to try again.
    pub fn is_too_many_pending(&self) -> bool {
        self.code == ErrorCode::RateLimited && self.retry_after_ms.is_none()
    }

    /// For a call that was claimed, and whose result was never recorded.
    pub fn interrupted() -> Self {
        Self::because(
            ErrorCode::OutcomeUnknown,
            "the gate was interrupted before it could record an answer",
        )
    }

    pub fn restored() -> Self {
        Self::because(
            ErrorCode::OutcomeUnknown,
            "the gate's database was restored from a backup, which does not say whether the call ran",
        )
    }

    pub fn unreported() -> Self {
        Self::because(ErrorCode::OutcomeUnknown, "no result was reported in time")
    }

    pub fn withdrawn() -> Self {
        Self::because(ErrorCode::Cancelled, "its agent stopped waiting").retryable(true)
    }

    pub fn is_withdrawal(&self) -> bool {
        self.code == ErrorCode::Cancelled && self.retryable
    }

    /// Whether the model wrote the call wrongly, so that only another call can succeed.
    pub fn is_mistake(&self) -> bool {
        use ErrorCode::*;
        self.retryable
            && matches!(
                self.code,
                UnknownTool | ArgumentsParseError | ValidationError
            )
    }

    pub fn retryable(self, retryable: bool) -> Self {
        Self { retryable, ..self }
    }
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        let code = match failure.kind {
            FailureKind::Parse => ErrorCode::ArgumentsParseError,
            FailureKind::Invalid => ErrorCode::ValidationError,
        };
        Self {
            issues: failure.issues,
            omitted_issues: failure.omitted,
            suggested_arguments: failure.suggested.map(Json::from_text),
            hint: failure.hint,
            ..Self::new(code)
        }
    }
}
