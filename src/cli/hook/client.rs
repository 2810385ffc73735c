//! The hook's requests to the gate, with repeats that join the same call.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::event::Event;
use crate::cli::gate::{self, Failure, Fault, Gate, GateFlags, KEY_VARIABLE};

/// How long the first request is repeated. It is short, since the user waits with no call to approve.
const FIRST_CONTACT: Duration = Duration::from_secs(3);
/// For an answer, on top of the wait that was asked for.
const ANSWER_TIME: Duration = Duration::from_secs(10);
const WAIT: Duration = Duration::from_secs(15);
/// Longer than a wait whose answer is lost.
const WITHDRAW_AFTER: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(250);

pub struct Client {
    gate: Gate,
}

#[derive(Serialize)]
struct NewCall<'a> {
    name: &'a str,
    arguments: &'a RawValue,
    context: Value,
    tool: Value,
}

#[derive(Deserialize)]
#[serde(expecting = "a call")]
pub struct Call {
    id: String,
    pub status: String,
    pub content: String,
    pub arguments: Option<Box<RawValue>>,
    pub decision: Option<Decision>,
    pub edit_note: Option<String>,
}

#[derive(Deserialize)]
pub struct Decision {
    pub decision: String,
}

impl Call {
    pub fn is_held(&self) -> bool {
        self.status == "pending_approval"
    }
}

impl Client {
    pub fn new(flags: &GateFlags) -> Result<Self, Fault> {
        Gate::new(flags, ANSWER_TIME).map(|gate| Self { gate })
    }

    pub fn url(&self) -> &str {
        self.gate.url()
    }

    /// Does not wait for a person, so that the id of a held call is known at once.
    pub async fn submit(&self, event: &Event) -> Result<Call, Fault> {
        let body = Bytes::from(serde_json::to_vec(&NewCall {
            name: &event.tool,
            arguments: &event.arguments,
            context: json!({ "session": event.session, "folder": event.folder }),
            tool: json!({}),
        })?);
        // Not the agent's id for the call: a model may choose that, and repeat an approved call.
        let idempotency_key = uuid::Uuid::now_v7().to_string();
        let path = format!("?withdraw_after={}", WITHDRAW_AFTER.as_secs());
        let started = Instant::now();
        loop {
            let request = (self.request(Method::POST, &path))
                .header(CONTENT_TYPE, "application/json")
                .header("idempotency-key", &idempotency_key)
                .body(body.clone());
            match send(request).await {
                Ok(call) => return Ok(call),
                Err(failure) if failure.is_transient() && started.elapsed() < FIRST_CONTACT => {
                    sleep(PAUSE).await
                }
                Err(failure) => return Err(self.explain(&failure).into()),
            }
        }
    }

    /// Waits through any outage until the call is no longer held. `outage` tells of the present one.
    pub async fn wait(&self, call: &Call, outage: &mut Option<String>) -> Result<Call, Fault> {
        loop {
            // Only an answer shows that an outage is over, so ask for one at once.
            let wait = outage.as_ref().map_or(WAIT, |_| Duration::ZERO);
            let path = format!("/{}?wait={}", call.id, wait.as_secs());
            let request = self.request(Method::GET, &path).timeout(wait + ANSWER_TIME);
            *outage = match send(request).await {
                Ok(call) if call.is_held() => None,
                Ok(call) => return Ok(call),
                Err(failure) if failure.is_transient() => Some(self.explain(&failure)),
                Err(failure) => return Err(self.explain(&failure).into()),
            };
            sleep(PAUSE).await;
        }
    }

    pub async fn cancel(&self, call: &Call) -> Result<(), Fault> {
        if call.is_held() {
            let path = format!("/{}/cancel", call.id);
            self.request(Method::POST, &path).send().await?;
        }
        Ok(())
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.gate.request(method, &format!("/v1/calls{path}"))
    }

    fn explain(&self, failure: &Failure) -> String {
        let mut cause = format!("{} {failure}", self.gate.name());
        if self.gate.lacks_key(failure) {
            cause += &format!(" (the hook has no --key-file, and {KEY_VARIABLE} did not reach it)");
        }
        cause
    }
}

async fn send(request: RequestBuilder) -> Result<Call, Failure> {
    Ok(serde_json::from_slice(&gate::send(request).await?)?)
}
