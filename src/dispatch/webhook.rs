//! The signed POST that takes a call to an executor.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Request;
use serde_json::json;

use super::client::cause;
use super::destination::{Destination, DestinationError};
use super::exchange::Exchange;
use super::headers::executor_headers;
use super::redaction::Redaction;
use super::{AllowList, Attempt};
use crate::config::Settings;
use crate::model::{CallbackToken, Completion, Context, Executor, Json, WebhookBody};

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
        let (secret, headers) = (executor.secret.as_ref(), executor_headers(executor)?);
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
        exchange: &Exchange<'_>,
        token: Option<&CallbackToken>,
    ) -> hyper::http::Result<Request<Full<Bytes>>> {
        let call = exchange.call;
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
                // The names of tools and principals hold nothing that JSON escapes.
                format!(
                    r#"{{"id":"{id}","name":"{name}","arguments":{arguments},"agent":"{agent}"{context}{callback}}}"#
                )
            }
            WebhookBody::Arguments => arguments.to_owned(),
        };
        (self.destination).request(id, body, |request| {
            exchange.call_headers(request, self.forward_context)
        })
    }

    pub(super) async fn send(
        &self,
        exchange: &Exchange<'_>,
        token: Option<&CallbackToken>,
    ) -> Attempt {
        match self.request(exchange, token) {
            Ok(request) => exchange.send(request, token, Redaction::NONE).await,
            Err(error) => Attempt::NotSent(cause(error)),
        }
    }
}
