//! Requests to a running gate, for the hook and the operator's commands: no proxy, and no redirect.

use std::env::VarError;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use url::Url;

use crate::config::tls;
use crate::dispatch;

pub const KEY_VARIABLE: &str = "TOOLGATE_KEY";
const CONNECT_TIME: Duration = Duration::from_secs(3);

/// Why a command cannot go on, in words for its user.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

#[derive(clap::Args)]
pub struct GateFlags {
    /// The gate's address
    #[arg(
        long,
        env = "TOOLGATE_URL",
        hide_env_values = true,
        default_value = "http://127.0.0.1:8470"
    )]
    url: String,
    /// A file that holds the key [default: the key in TOOLGATE_KEY]
    #[arg(long, value_name = "PATH")]
    pub key_file: Option<PathBuf>,
}

pub struct Gate {
    http: reqwest::Client,
    url: Url,
    has_key: bool,
}

/// A request that did not succeed. Each is worded to follow [`Gate::name`].
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("did not answer in time")]
    Late,
    #[error("cannot be reached: {cause}")]
    Broken { cause: String, was_connected: bool },
    #[error("gave an unexpected answer: {0}")]
    Unexpected(#[from] serde_json::Error),
    #[error("answered {}", refusal(*status, body))]
    Refused { status: StatusCode, body: Bytes },
}

#[derive(Deserialize)]
pub struct Problem {
    pub code: String,
    pub detail: String,
}

fn refusal(status: StatusCode, body: &[u8]) -> String {
    match serde_json::from_slice(body) {
        Ok(Problem { code, detail }) => format!("{} {code}: {detail}", status.as_u16()),
        Err(_) => status.to_string(),
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let was_connected = !error.is_connect();
        if error.is_timeout() && was_connected {
            return Self::Late;
        }
        Self::Broken {
            cause: dispatch::cause(error).to_string(),
            was_connected,
        }
    }
}

impl Failure {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        let busy = [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS];
        match self {
            Self::Late | Self::Broken { .. } => true,
            Self::Unexpected(_) => false,
            Self::Refused { status, .. } => busy.contains(status) || status.is_server_error(),
        }
    }

    /// Whether the gate may have acted on the request all the same.
    pub fn is_in_doubt(&self) -> bool {
        match self {
            Self::Late | Self::Unexpected(_) => true,
            Self::Broken { was_connected, .. } => *was_connected,
            Self::Refused { status, .. } => status.is_server_error(),
        }
    }
}

impl Gate {
    /// `answer_time` holds for each request that sets no timeout of its own.
    pub fn new(flags: &GateFlags, answer_time: Duration) -> Result<Self, Fault> {
        let url = parse_url(&flags.url)?;
        let key = authorization(flags.key_file.as_deref())?;
        let has_key = key.is_some();
        // Reading the system's certificates would delay every tool call.
        let tls = match url.scheme() {
            "https" => tls::client_config()?,
            _ => tls::builder()?
                .with_root_certificates(rustls::RootCertStore::empty())
                .with_no_client_auth(),
        };
        let http = tls::direct_client(tls)
            .connect_timeout(CONNECT_TIME)
            .timeout(answer_time)
            .default_headers(HeaderMap::from_iter(key.map(|key| (AUTHORIZATION, key))))
            .build()?;
        Ok(Self { http, url, has_key })
    }

    pub fn url(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    /// How a message calls it.
    pub fn name(&self) -> String {
        format!("the gate at {}", self.url())
    }

    /// Whether `failure` comes of sending no key.
    pub fn lacks_key(&self, failure: &Failure) -> bool {
        !self.has_key
            && matches!(failure, Failure::Refused { status, .. } if *status == StatusCode::UNAUTHORIZED)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url()))
    }
}

/// The body of a successful answer.
pub async fn send(request: RequestBuilder) -> Result<Bytes, Failure> {
    let response = request.send().await?;
    let (status, body) = (response.status(), response.bytes().await?);
    match status.is_success() {
        true => Ok(body),
        false => Err(Failure::Refused { status, body }),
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
