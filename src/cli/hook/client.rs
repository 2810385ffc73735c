//! The hook's requests to the gate: no proxy, no redirect, and repeats that join the same call.

use std::env::VarError;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use url::Url;

use super::Fault;
use super::event::Event;
use crate::config::tls;
use crate::dispatch;

const KEY_VARIABLE: &str = "TOOLGATE_KEY";
/// How long the first request is repeated. It is short, since the user waits with no call to approve.
const FIRST_CONTACT: Duration = Duration::from_secs(3);
const CONNECT_TIME: Duration = Duration::from_secs(3);
/// For an answer, on top of the wait that was asked for.
const ANSWER_TIME: Duration = Duration::from_secs(10);
const WAIT: Duration = Duration::from_secs(15);
/// Longer than a wait whose answer is lost.
const WITHDRAW_AFTER: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(250);

pub struct Client {
    http: reqwest::Client,
    url: Url,
    has_key: bool,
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

#[derive(Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

enum Failure {
    /// The same request may succeed later.
    Transient(String),
    Permanent(String),
}

impl Call {
    pub fn is_held(&self) -> bool {
        self.status == "pending_approval"
    }
}

impl Client {
    pub fn new(url: &str, key_file: Option<&Path>) -> Result<Self, Fault> {
        let url = parse_url(url)?;
        let key = authorization(key_file)?;
        let has_key = key.is_some();
        // Reading the system's certificates would delay every tool call.
        let tls = match url.scheme() {
            "https" => tls::client_config()?,
            _ => tls::builder()?
                .with_root_certificates(rustls::RootCertStore::empty())
                .with_no_client_auth(),
        };
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIME)
            .timeout(ANSWER_TIME)
            .default_headers(HeaderMap::from_iter(key.map(|key| (AUTHORIZATION, key))))
            .build()?;
        Ok(Self { http, url, has_key })
    }

    pub fn url(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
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
            match self.send(request).await {
                Ok(call) => return Ok(call),
                Err(Failure::Transient(_)) if started.elapsed() < FIRST_CONTACT => {
                    sleep(PAUSE).await
                }
                Err(Failure::Transient(cause) | Failure::Permanent(cause)) => {
                    return Err(cause.into());
                }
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
            *outage = match self.send(request).await {
                Ok(call) if call.is_held() => None,
                Ok(call) => return Ok(call),
                Err(Failure::Transient(cause)) => Some(cause),
                Err(Failure::Permanent(cause)) => return Err(cause.into()),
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
        self.http
            .request(method, format!("{}/v1/calls{path}", self.url()))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Call, Failure> {
        let gate = format!("the gate at {}", self.url());
        let broken = |error: reqwest::Error| {
            Failure::Transient(if error.is_timeout() && !error.is_connect() {
                format!("{gate} did not answer in time")
            } else {
                format!("{gate} cannot be reached: {}", dispatch::cause(error))
            })
        };
        let response = request.send().await.map_err(broken)?;
        let status = response.status();
        let body = response.bytes().await.map_err(broken)?;
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(|error| {
                Failure::Permanent(format!("{gate} gave an unexpected answer: {error}"))
            });
        }
        let mut cause = match serde_json::from_slice(&body) {
            Ok(Problem { code, detail }) => {
                format!("{gate} answered {} {code}: {detail}", status.as_u16())
            }
            Err(_) => format!("{gate} answered {status}"),
        };
        if status == StatusCode::UNAUTHORIZED && !self.has_key {
            cause += &format!(" (the hook has no --key-file, and {KEY_VARIABLE} did not reach it)");
        }
        let is_busy =
            [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        Err(if is_busy || status.is_server_error() {
            Failure::Transient(cause)
        } else {
            Failure::Permanent(cause)
        })
    }
}

/// The message does not quote `text`, which may hold a password.
fn parse_url(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none()
    };
    Url::parse(text).ok().filter(is_plain).ok_or(
        "--url or TOOLGATE_URL must start with http:// or https://, and have no user, query or fragment",
    )
}

fn authorization(key_file: Option<&Path>) -> Result<Option<HeaderValue>, Fault> {
    let (source, key) = match (key_file, std::env::var(KEY_VARIABLE)) {
        (Some(path), _) => {
            // Not the path, in case the key itself was given by mistake.
            let key = std::fs::read_to_string(path)
                .map_err(|error| format!("the file of --key-file cannot be read: {error}"))?;
            ("the file of --key-file", key)
        }
        (None, Err(VarError::NotPresent)) => return Ok(None),
        (None, Ok(key)) if key.is_empty() => return Ok(None),
        (None, key) => (KEY_VARIABLE, key.unwrap_or_default()),
    };
    let key = key.trim_start_matches('\u{feff}').trim();
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(format!("{source} must hold one key: printable ASCII without spaces").into());
    }
    let mut header = HeaderValue::try_from(format!("Bearer {key}"))?;
    header.set_sensitive(true);
    Ok(Some(header))
}
