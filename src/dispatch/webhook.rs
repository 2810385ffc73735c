//! One signed POST to an executor, and the reading of its reply.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{CONTENT_TYPE, HeaderName};
use hyper::{Request, StatusCode};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::client::{POOLED_BODY_BYTES, cause};
use super::destination::{Destination, DestinationError};
use super::headers::header_map;
use super::retry_after::retry_after;
use super::{AllowList, Attempt, Dispatcher, reply_account};
use crate::config::{Secret, Settings};
use crate::model::{
    Call, CallError, CallbackToken, Completion, Context, ErrorCode, Executor, Json, Outcome,
    WebhookBody,
};
use crate::runtime::{BodyBuffer, BodyError};
use crate::schema;

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const CONTEXT: HeaderName = HeaderName::from_static(Context::HEADER);
const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

/// The settings that an executor is checked against.
#[derive(Clone)]
pub struct WebhookSettings {
    pub allow_list: AllowList,
    /// Without a closing slash.
    public_url: Option<String>,
}

impl WebhookSettings {
    pub fn new(settings: &Settings) -> Self {
        Self {
            allow_list: AllowList::new(&settings.executors),
            public_url: (settings.public_url())
                .map(|url| url.as_str().trim_end_matches('/').into()),
        }
    }

    fn callback_base(&self, executor: &Executor) -> Result<Option<String>, DestinationError> {
        match (executor.completion, executor.body, &self.public_url) {
            (Completion::Reply, ..) => Ok(None),
            (_, WebhookBody::Envelope, Some(url)) => Ok(Some(url.clone())),
            (_, WebhookBody::Envelope, None) => Err(DestinationError::Callback(
                "the setting public_url, which tells the executor where the gate is",
            )),
            (_, WebhookBody::Arguments, _) => Err(DestinationError::Callback(
                "the envelope, so `body` cannot be `arguments`",
            )),
        }
    }
}

pub struct Webhook {
    destination: Destination,
    body: WebhookBody,
    forward_context: bool,
    /// The gate's own URL, if the executor may call back.
    pub(super) callback_base: Option<String>,
    pub(super) timeout: Duration,
}

impl Webhook {
    pub fn new(executor: &Executor, settings: &WebhookSettings) -> Result<Self, DestinationError> {
        let (secret, mut headers) = (executor.secret.as_ref(), header_map(&executor.headers)?);
        if executor.forward_context {
            headers.remove(CONTEXT);
        }
        Ok(Self {
            destination: Destination::new(&executor.url, secret, headers, &settings.allow_list)?,
            callback_base: settings.callback_base(executor)?,
            body: executor.body,
            forward_context: executor.forward_context,
            timeout: Duration::from_millis(executor.timeout_ms.get().into()),
        })
    }

    fn request(
        &self,
        call: &Call,
        token: Option<&CallbackToken>,
    ) -> hyper::http::Result<Request<Full<Bytes>>> {
        let (id, name, agent) = (&call.id, &call.name, &call.agent.name);
        let arguments = call.arguments.as_ref().map_or("{}", Json::as_str);
        let body = match self.body {
            WebhookBody::Envelope => {
                let member = |context: &Context| format!(r#","context":{}"#, context.to_json());
                let context = call.context.as_ref().map(member).unwrap_or_default();
                let member = |(base, token): (&String, &CallbackToken)| {
                    let url = format!("{base}/v1/calls/{id}/result");
                    format!(
                        r#","callback":{}"#,
                        json!({"url": url, "token": token.expose()})
                    )
                };
                let callback = self.callback_base.as_ref().zip(token);
                let callback = callback.map(member).unwrap_or_default();
                // The names of tools and keys hold nothing that JSON escapes.
                format!(
                    r#"{{"id":"{id}","name":"{name}","arguments":{arguments},"agent":"{agent}"{context}{callback}}}"#
                )
            }
            WebhookBody::Arguments => arguments.to_owned(),
        };
        self.destination.request(id, body, |mut request| {
            if let Some(traceparent) = &call.traceparent {
                request = request.header(TRACEPARENT, traceparent);
            }
            if let Some(context) = call.context.as_ref().filter(|_| self.forward_context) {
                request = request.header(CONTEXT, context.to_form());
            }
            request.header(IDEMPOTENCY_KEY, id)
        })
    }

    pub(super) async fn send(
        &self,
        dispatcher: &Dispatcher,
        call: &Call,
        token: Option<&CallbackToken>,
        idempotent: bool,
        deadline: Instant,
    ) -> Attempt {
        let clients = &dispatcher.clients;
        let is_large =
            (call.arguments.as_ref()).is_some_and(|json| json.as_str().len() > POOLED_BODY_BYTES);
        // A stale pooled connection would turn a person's approval into `unknown`.
        let client = if is_large || (call.is_approved() && !idempotent) {
            clients.fresh()
        } else {
            clients.pooled()
        };
        let sending = match (client, self.request(call, token)) {
            (Ok(client), Ok(request)) => client.request(request),
            (Err(error), _) => return Attempt::NotSent(cause(error)),
            (_, Err(error)) => return Attempt::NotSent(cause(error)),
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
        let outcome = match reading {
            _ if !status.is_success() => {
                let error = status_error(status, &dispatcher.wording.cut(&text), idempotent);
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
