//! One HTTP request to an executor, and the reading of its reply.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Body;
use hyper::header::{CONTENT_TYPE, HeaderName};
use hyper::http::request::Builder;
use hyper::{Request, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::client::{POOLED_BODY_BYTES, cause};
use super::redaction::Redaction;
use super::retry_after::retry_after;
use super::{Attempt, Dispatcher, reply_account};
use crate::config::Secret;
use crate::model::{
    Call, CallError, CallbackToken, Context, ErrorCode, Json, Outcome, TraceContext,
};
use crate::runtime::{BodyBuffer, BodyError};
use crate::schema;

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const CONTEXT: HeaderName = HeaderName::from_static(Context::HEADER);

pub(super) struct Exchange<'a> {
    pub dispatcher: &'a Dispatcher,
    pub call: &'a Call,
    /// What the executor continues.
    pub trace: &'a TraceContext,
    pub idempotent: bool,
    pub deadline: Instant,
    /// What the tool's settings say, for messages.
    pub timeout: Duration,
}

impl Exchange<'_> {
    /// Adds the headers that tell an executor which call a request is for.
    pub fn call_headers(&self, mut request: Builder, forward_context: bool) -> Builder {
        for (name, value) in self.trace.fields() {
            request = request.header(HeaderName::from_static(name), value);
        }
        if let Some(context) = self.call.context.as_ref().filter(|_| forward_context) {
            request = request.header(CONTEXT, context.to_form());
        }
        request.header(IDEMPOTENCY_KEY, &self.call.id)
    }

    /// With a `token`, the executor may call back.
    pub async fn send(
        &self,
        request: Request<Full<Bytes>>,
        token: Option<&CallbackToken>,
        redaction: &Redaction,
    ) -> Attempt {
        let (dispatcher, call, deadline) = (self.dispatcher, self.call, self.deadline);
        let is_large = request.body().size_hint().lower() > POOLED_BODY_BYTES as u64;
        // A stale pooled connection would turn a person's approval into `unknown`.
        let client = if is_large || (call.is_approved() && !self.idempotent) {
            dispatcher.clients.fresh()
        } else {
            dispatcher.clients.pooled()
        };
        let sending = match client {
            Ok(client) => client.request(request),
            Err(error) => return Attempt::NotSent(cause(error)),
        };
        let late = || {
            format!(
                "the executor did not finish its answer within {} ms",
                self.timeout.as_millis()
            )
        };
        let response = match timeout_at(deadline, sending).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() => {
                return Attempt::NotSent(cause(error));
            }
            Ok(Err(error)) => {
                return Attempt::Unanswered(format!("the connection broke: {}", cause(error)));
            }
            Err(_) => return Attempt::Unanswered(late()),
        };
        let status = response.status();
        if status == StatusCode::ACCEPTED && token.is_some() {
            return Attempt::Accepted;
        }
        let wait = retry_after(response.headers());
        let says_json = response.headers().get(CONTENT_TYPE).is_some_and(|value| {
            String::from_utf8_lossy(value.as_bytes())
                .to_ascii_lowercase()
                .contains("json")
        });
        let (mut body, mut reply) = (BodyBuffer::default(), response.into_body());
        let take = |bytes| {
            dispatcher
                .budget
                .take(reply_account(&call.agent.name), bytes)
        };
        let reading = (body.read(&mut reply, dispatcher.reply_bytes, deadline, take)).await;
        let mut text = String::from_utf8_lossy(&body.bytes);
        // An error often quotes the request.
        if let Some(token) = token {
            text = text.replace(token.expose(), Secret::PLACEHOLDER).into();
        }
        redaction.apply(&mut text, status.is_success());
        let outcome = match reading {
            _ if !status.is_success() => {
                let error = status_error(status, &dispatcher.wording.cut(&text), self.idempotent);
                error.after(wait).into()
            }
            Ok(()) => Outcome::success(output(&text, says_json)),
            Err(BodyError::TooLarge) => dispatcher.reply_too_large().into(),
            // A server may send its status before it has done the work.
            Err(BodyError::Broken(error)) => {
                return Attempt::Unanswered(format!("the reply broke off: {}", cause(error)));
            }
            Err(BodyError::Late | BodyError::NoRoom(_)) => return Attempt::Unanswered(late()),
        };
        Attempt::Answered {
            outcome,
            is_failure: status.is_server_error(),
            room: body.room,
        }
    }
}

/// JSON if the reply says so or looks so, and is; otherwise text. Plain `42` stays text.
fn output(text: &str, says_json: bool) -> Json {
    let trimmed = text.trim_start_matches('\u{feff}').trim_ascii();
    if (says_json || trimmed.starts_with(['{', '['])) && schema::check_text(trimmed).is_ok() {
        Json::from_text(trimmed)
    } else {
        Json::string(text)
    }
}

/// A 5xx may follow a side effect, so a new call is safe only for an idempotent tool.
fn status_error(status: StatusCode, body: &str, idempotent: bool) -> CallError {
    let message = match body.trim() {
        "" => format!("HTTP {}", status.as_u16()),
        body => format!("HTTP {}: {body}", status.as_u16()),
    };
    CallError::because(ErrorCode::ExecutionFailure, message)
        .retryable(idempotent || status.is_client_error())
}
