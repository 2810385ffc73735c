//! An HTTP reply with a status other than 2xx, and what it proves.

use std::fmt;
use std::time::Duration;

use hyper::StatusCode;
use hyper::header::HeaderMap;
use rmcp::model::{ErrorCode, RequestId};
use serde::Deserialize;
use serde_json::Value;

use crate::dispatch::retry_after::retry_after;

/// Of the body only a code is kept, since its text may quote the URL or a header.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    /// That of the JSON-RPC error in its body.
    code: Option<i64>,
    /// Whether its body has the request's id, and so comes from something that took the request up.
    pub has_our_id: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    jsonrpc: Value,
    id: Value,
    error: Value,
}

impl Refusal {
    pub fn new(
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
        request: Option<&RequestId>,
    ) -> Self {
        let body: Body = serde_json::from_slice(body).unwrap_or_default();
        let id = RequestId::deserialize(&body.id).ok();
        Self {
            status,
            retry_after: retry_after(headers),
            code: (body.error["code"].as_i64()).filter(|_| body.jsonrpc == "2.0"),
            has_our_id: request.is_some_and(|request| is_same_id(request, id.as_ref())),
        }
    }

    pub fn has_rpc_error(&self) -> bool {
        self.code.is_some()
    }

    /// Whether the status alone says that the request was stopped in front of the server's tools.
    pub fn is_gatekeeping(&self) -> bool {
        self.denies_access() || self.is_too_large() || self.is_rate_limit()
    }

    /// Whether the URL or the credentials are at fault, whatever is asked.
    pub fn denies_access(&self) -> bool {
        matches!(self.status.as_u16(), 401 | 403 | 404 | 405)
    }

    pub fn is_too_large(&self) -> bool {
        self.status == StatusCode::PAYLOAD_TOO_LARGE
    }

    pub fn is_rate_limit(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
    }

    /// The specification says 404 for a forgotten session. The SDKs' examples answer 400.
    pub fn may_be_lost_session(&self) -> bool {
        matches!(self.status.as_u16(), 400 | 404)
    }

    /// An MCP server leaves the id out of its error when it has not taken the request up.
    pub fn proves_nothing_ran(&self) -> bool {
        // With 408 and 499 somebody gave up waiting, perhaps for the tool.
        let blames_request =
            self.status.is_client_error() && !matches!(self.status.as_u16(), 408 | 499);
        let internal = i64::from(ErrorCode::INTERNAL_ERROR.0);
        let was_not_taken_up = blames_request && self.code.is_some_and(|code| code != internal);
        !self.has_our_id && (self.is_gatekeeping() || was_not_taken_up)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {}", self.status.as_u16())?;
        (self.code).map_or(Ok(()), |code| write!(f, ", MCP error {code}"))
    }
}

impl std::error::Error for Refusal {}

/// Like rmcp, takes a number that comes back as a string.
pub fn is_same_id(request: &RequestId, reply: Option<&RequestId>) -> bool {
    reply.is_some_and(|reply| reply.to_string() == request.to_string())
}
