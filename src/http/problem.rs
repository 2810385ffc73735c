//! Errors of the calling program, as RFC 9457 problems. Every one is made here.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::ReloadError;
use crate::audit::AuditError;
use crate::config::strict::FieldError;
use crate::model::{CallError, ContextError, printable, printable_name};
use crate::pipeline::PipelineError;
use crate::provider::FormatError;
use crate::registry::{ChangeError, ToolErrorKind};
use crate::runtime::{NoRoom, TreeError, Unavailable};
use crate::schema::RequestError;
use crate::store::{InvalidCursor, StoreError};
use crate::upstream::AcceptError;

const DETAIL_CHARS: usize = 1000;

/// Stable, for programs to act on.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ProblemCode {
    MalformedJson,
    InvalidRequest,
    WrongFormat,
    Unauthorized,
    Forbidden,
    HostNotAllowed,
    OriginNotAllowed,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    AlreadyDecided,
    AlreadyApproved,
    Changed,
    NotResolvable,
    NotCleared,
    AlreadyStarted,
    NotStarted,
    AlreadyEnded,
    ToolHasExecutor,
    ToolReadOnly,
    ChangeRefused,
    TooLarge,
    UnsupportedMediaType,
    InvalidSchema,
    InvalidExecutor,
    InvalidEdit,
    InvalidRule,
    InvalidConfiguration,
    CannotRemember,
    IdempotencyKeyReused,
    InternalError,
    Unavailable,
}

impl ProblemCode {
    fn status(self) -> StatusCode {
        match self {
            Self::MalformedJson | Self::InvalidRequest | Self::WrongFormat => {
                StatusCode::BAD_REQUEST
            }
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden | Self::HostNotAllowed | Self::OriginNotAllowed => {
                StatusCode::FORBIDDEN
            }
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            Self::AlreadyDecided
            | Self::AlreadyApproved
            | Self::Changed
            | Self::NotResolvable
            | Self::NotCleared
            | Self::AlreadyStarted
            | Self::NotStarted
            | Self::AlreadyEnded
            | Self::ToolHasExecutor
            | Self::ToolReadOnly
            | Self::ChangeRefused => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::InvalidSchema
            | Self::InvalidExecutor
            | Self::InvalidEdit
            | Self::InvalidRule
            | Self::InvalidConfiguration
            | Self::CannotRemember
            | Self::IdempotencyKeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn because(self, detail: impl ToString) -> Problem {
        Problem {
            r#type: "about:blank",
            title: self.status().canonical_reason().unwrap_or_default(),
            status: self.status().as_u16(),
            code: self,
            detail: printable(&detail.to_string(), DETAIL_CHARS).into(),
            pointer: None,
            error: None,
            faults: None,
            sign_in_url: None,
        }
    }
}

/// An error of the calling program (RFC 9457).
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`; `code` tells problems apart.
    r#type: &'static str,
    /// The phrase of the HTTP status.
    title: &'static str,
    /// The same as the answer's HTTP status.
    status: u16,
    /// Stable, for programs to act on.
    code: ProblemCode,
    /// The cause, for a person. Its wording may change.
    #[schema(value_type = String)]
    detail: Box<str>,
    /// A JSON Pointer to the place in the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pointer: Option<Box<str>>,
    /// What is wrong with an edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<CallError>)]
    error: Option<Box<CallError>>,
    /// What is wrong with a configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    faults: Option<Box<[String]>>,
    /// If the caller was refused: where a person can sign in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    sign_in_url: Option<Box<str>>,
}

impl Problem {
    pub fn at(self, pointer: &str) -> Self {
        Self {
            pointer: Some(printable(pointer, DETAIL_CHARS).into()),
            ..self
        }
    }

    pub fn with_sign_in(self, url: Option<String>) -> Self {
        Self {
            sign_in_url: url.map(Into::into),
            ..self
        }
    }

    /// For an error in one of many tools.
    pub fn in_tool(self, name: &str) -> Self {
        Self {
            detail: format!("tool {}: {}", printable_name(name), self.detail).into(),
            ..self
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = serde_json::to_vec(&self).unwrap_or_default();
        let mut response = (
            self.code.status(),
            [(CONTENT_TYPE, "application/problem+json")],
            body,
        )
            .into_response();
        match self.code {
            ProblemCode::Unauthorized => response
                .headers_mut()
                .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            ProblemCode::Unavailable => response
                .headers_mut()
                .insert(RETRY_AFTER, HeaderValue::from_static("1")),
            _ => None,
        };
        response
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        if let StoreError::NoRoom(error) = error {
            return error.into();
        }
        tracing::error!(%error, "a request failed in the database");
        match error {
            StoreError::InDoubt(_) => ProblemCode::Unavailable.because(
                "the database did not confirm the write, so the request may yet take effect; repeat a call or batch only under the same Idempotency-Key",
            ),
            _ => ProblemCode::Unavailable.because("the database cannot be used at the moment"),
        }
    }
}

impl From<PipelineError> for Problem {
    fn from(error: PipelineError) -> Self {
        let detail = error.to_string();
        match error {
            PipelineError::NoSuchCall | PipelineError::NoSuchBatch => {
                ProblemCode::NotFound.because(detail)
            }
            PipelineError::OwnCall
            | PipelineError::NoLongerApprover
            | PipelineError::NoOwnTools
            | PipelineError::NotItsAgent
            | PipelineError::OutsideFilter
            | PipelineError::OutsideGroups => ProblemCode::Forbidden.because(detail),
            PipelineError::AlreadyDecided => ProblemCode::AlreadyDecided.because(detail),
            PipelineError::AlreadyApproved => ProblemCode::AlreadyApproved.because(detail),
            PipelineError::Changed => ProblemCode::Changed.because(detail),
            PipelineError::CannotRemember => {
                ProblemCode::CannotRemember.because(detail).at("/remember")
            }
            PipelineError::NotUnknown => ProblemCode::NotResolvable.because(detail),
            PipelineError::HasExecutor => ProblemCode::ToolHasExecutor.because(detail),
            PipelineError::InvalidOwnTool(error) => ProblemCode::InvalidSchema
                .because(detail)
                .at(&error.pointer),
            PipelineError::UnknownToken => ProblemCode::Unauthorized.because(detail),
            PipelineError::NotCleared | PipelineError::Restored => {
                ProblemCode::NotCleared.because(detail)
            }
            PipelineError::AlreadyStarted => ProblemCode::AlreadyStarted.because(detail),
            PipelineError::NotStarted => ProblemCode::NotStarted.because(detail),
            PipelineError::AlreadyEnded => ProblemCode::AlreadyEnded.because(detail),
            PipelineError::KeyReused => ProblemCode::IdempotencyKeyReused.because(detail),
            PipelineError::RefusedTurnTooLarge => ProblemCode::TooLarge.because(detail),
            PipelineError::CannotJudgeEdit
            | PipelineError::Contended
            | PipelineError::NoRoom(_)
            | PipelineError::NotRecorded
            | PipelineError::SentUnrecorded
            | PipelineError::Unavailable(_) => ProblemCode::Unavailable.because(detail),
            PipelineError::InvalidEdit(error) => Self {
                error: Some(error),
                ..ProblemCode::InvalidEdit.because(detail)
            },
            PipelineError::Store(error) => error.into(),
        }
    }
}

impl From<ChangeError> for Problem {
    fn from(error: ChangeError) -> Self {
        let detail = error.to_string();
        match error {
            ChangeError::Invalid { error, .. } => match error.kind {
                ToolErrorKind::Schema => ProblemCode::InvalidSchema
                    .because(detail)
                    .at(&error.pointer),
                ToolErrorKind::Executor => ProblemCode::InvalidExecutor
                    .because(detail)
                    .at(&error.pointer),
            },
            ChangeError::ReadOnly { .. } => ProblemCode::ToolReadOnly.because(detail),
            ChangeError::NameTaken(_) => ProblemCode::ChangeRefused.because(detail),
            ChangeError::NotFound => ProblemCode::NotFound.because(detail),
            ChangeError::Unavailable(error) => error.into(),
            ChangeError::Store(error) => error.into(),
        }
    }
}

impl From<AcceptError> for Problem {
    fn from(error: AcceptError) -> Self {
        match error {
            AcceptError::Store(error) => error.into(),
            refused => ProblemCode::ChangeRefused.because(refused),
        }
    }
}

impl From<ReloadError> for Problem {
    fn from(error: ReloadError) -> Self {
        match error {
            ReloadError::Faults(faults) => Self {
                faults: Some(faults.into()),
                ..ProblemCode::InvalidConfiguration
                    .because("the configuration is not valid, so nothing has changed")
            },
            ReloadError::Unavailable(error) => error.into(),
            ReloadError::Store(error) => error.into(),
        }
    }
}

impl From<AuditError> for Problem {
    fn from(error: AuditError) -> Self {
        match error {
            AuditError::Unavailable(error) => error.into(),
            AuditError::Store(error) => error.into(),
        }
    }
}

impl From<Unavailable> for Problem {
    fn from(error: Unavailable) -> Self {
        ProblemCode::Unavailable.because(error)
    }
}

impl From<NoRoom> for Problem {
    fn from(error: NoRoom) -> Self {
        ProblemCode::Unavailable.because(error)
    }
}

impl From<TreeError> for Problem {
    fn from(error: TreeError) -> Self {
        match error {
            TreeError::NoRoom(error) => error.into(),
            too_large => {
                ProblemCode::TooLarge.because(format!("the request is too large: {too_large}"))
            }
        }
    }
}

impl From<InvalidCursor> for Problem {
    fn from(error: InvalidCursor) -> Self {
        ProblemCode::InvalidRequest.because(error)
    }
}

impl From<ContextError> for Problem {
    fn from(error: ContextError) -> Self {
        ProblemCode::InvalidRequest.because(error)
    }
}

impl From<RequestError> for Problem {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Malformed(_) => ProblemCode::MalformedJson.because(error),
            RequestError::Field(_) => ProblemCode::InvalidRequest.because(error),
        }
    }
}

impl From<FieldError> for Problem {
    fn from(error: FieldError) -> Self {
        ProblemCode::InvalidRequest
            .because(&error)
            .at(&error.pointer())
    }
}

impl From<FormatError> for Problem {
    fn from(error: FormatError) -> Self {
        ProblemCode::WrongFormat.because(error)
    }
}

pub async fn no_route(uri: Uri) -> Problem {
    ProblemCode::NotFound.because(format!(
        "there is no route {}; /docs lists them",
        uri.path()
    ))
}

pub async fn no_method(method: Method, uri: Uri) -> Problem {
    ProblemCode::MethodNotAllowed.because(format!("{} does not take {method}", uri.path()))
}

pub fn panicked(_: Box<dyn std::any::Any + Send>) -> Response {
    ProblemCode::InternalError
        .because("the request ran into a defect; the server's log has its place")
        .into_response()
}
