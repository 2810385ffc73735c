//! Why an MCP server cannot be used. No message quotes its URL, which may hold a secret.

use std::time::Duration;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;

use super::http::{HttpError, refusal_in};
use super::refusal::Refusal;
use crate::dispatch::DestinationError;
use crate::dispatch::client::cause;

/// An error in an upstream's settings.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    #[error("{}: {}", .0.field(), .0)]
    Destination(DestinationError),
    #[error("give either `url`, with any `headers`, or `command`, with any `env`")]
    Transport,
}

#[derive(Debug, thiserror::Error)]
pub enum McpError {
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    #[error("{}", cause(.0))]
    Client(reqwest::Error),
    #[error("its command cannot be run: {0}")]
    Spawn(std::io::Error),
    /// Only a description is kept, since rmcp's own error may hold the URL or a reply's body.
    #[error("{description}")]
    Request { description: String },
    #[error(transparent)]
    Refused(Refusal),
    /// A JSON-RPC error in answer to a request.
    #[error("MCP error {code}: {message}")]
    Answered { code: i32, message: String },
    #[error("its list of tools is not well formed")]
    MalformedList,
    #[error("it lists more than {tools} tools or {pages} pages")]
    ListTooLong { tools: usize, pages: usize },
    #[error("it did not answer within {} s", .0.as_secs())]
    Timeout(Duration),
    #[error("the connection closed")]
    Closed,
}

impl McpError {
    fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.refusal()?.retry_after
    }

    pub fn is_rate_limit(&self) -> bool {
        self.refusal().is_some_and(Refusal::is_rate_limit)
    }

    pub fn may_be_lost_session(&self) -> bool {
        self.refusal().is_some_and(Refusal::may_be_lost_session)
    }

    /// Whether the server was there, and could make nothing of what it was asked.
    pub(super) fn faults_request(&self) -> bool {
        match self {
            Self::Answered { .. } | Self::MalformedList => true,
            Self::Refused(refusal) => matches!(refusal.status.as_u16(), 400 | 422 | 500),
            _ => false,
        }
    }

    fn described(description: impl ToString) -> Self {
        let description = description.to_string();
        Self::Request { description }
    }
}

impl From<ServiceError> for McpError {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::McpError(error) => Self::Answered {
                code: error.code.0,
                message: error.message.into(),
            },
            other => Self::described(other),
        }
    }
}

impl From<ClientInitializeError> for McpError {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            other => Self::described(other),
        }
    }
}

impl From<DynamicTransportError> for McpError {
    fn from(error: DynamicTransportError) -> Self {
        if let Some(refusal) = error.error.downcast_ref().and_then(refusal_in) {
            return Self::Refused(refusal.clone());
        }
        match error.error.downcast::<HttpError>().map(|error| *error) {
            Ok(HttpError::Client(error)) => Self::described(cause(error.without_url())),
            Ok(HttpError::UnexpectedServerResponse(_)) => {
                Self::described("its reply is not a JSON-RPC answer to the request")
            }
            Ok(HttpError::TransportChannelClosed) => Self::Closed,
            Ok(other) => Self::described(other),
            Err(other) => Self::described(other),
        }
    }
}
