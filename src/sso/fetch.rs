//! Requests to an issuer: bounded in time and size, and never redirected.

use std::path::Path;
use std::time::Duration;

use reqwest::header::ACCEPT;
use reqwest::{Client, RequestBuilder, StatusCode};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::config::{ReadError, is_secure_url, read_text, strict, tls};
use crate::dispatch::cause;
use crate::model::printable;

const TIMEOUT: Duration = Duration::from_secs(5);
const REPLY_BYTES: usize = 1024 * 1024;
const QUOTED_CHARS: usize = 200;

/// For the log only, since it may tell of the network behind the gate.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error(transparent)]
    File(#[from] ReadError),
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    #[error("ca_file holds no certificate in PEM")]
    NoCertificate,
    #[error("{0}")]
    Transport(String),
    #[error("{url} answered {status}{error}")]
    Refused {
        url: String,
        status: StatusCode,
        error: String,
    },
    #[error("{0}")]
    Unusable(String),
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        let place = error.url().map(|url| format!("{url}: "));
        Self::Transport(place.unwrap_or_default() + &cause(error))
    }
}

/// Someone else's text, for a message.
pub fn quoted(text: &str) -> String {
    format!("{:?}", printable(text, QUOTED_CHARS))
}

/// Made for each use, so that a replaced `ca_file` counts.
pub fn client(ca_file: Option<&Path>) -> Result<Client, FetchError> {
    let tls = ca_file.map_or_else(|| Ok(tls::client_config()?), trusting)?;
    let builder = tls::direct_client(tls)
        .timeout(TIMEOUT)
        .user_agent(concat!("toolgate/", env!("CARGO_PKG_VERSION")));
    Ok(builder.build()?)
}

fn trusting(ca_file: &Path) -> Result<ClientConfig, FetchError> {
    let (text, mut roots) = (read_text(ca_file)?, RootCertStore::empty());
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(text.as_bytes()).flatten());
    if roots.is_empty() {
        return Err(FetchError::NoCertificate);
    }
    let builder = tls::builder()?.with_root_certificates(roots);
    Ok(builder.with_no_client_auth())
}

/// An address that the issuer has given.
pub fn endpoint(name: &str, address: Option<&str>) -> Result<Url, FetchError> {
    let url = address.and_then(|text| Url::parse(text).ok());
    url.filter(is_secure_url)
        .ok_or_else(|| FetchError::Unusable(format!("the issuer names no https URL as its {name}")))
}

pub async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, FetchError> {
    // Kubernetes refuses a request for its keys that accepts only JSON.
    let request = request.header(ACCEPT, "application/json, application/jwk-set+json");
    let mut response = request.send().await?;
    let (url, status) = (response.url().to_string(), response.status());
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > REPLY_BYTES {
            return Err(FetchError::Unusable(format!("{url} sent over 1 MiB")));
        }
    }
    let body = serde_json::from_slice::<Value>(&bytes);
    if !status.is_success() {
        let code = body.as_ref().ok().and_then(|body| body["error"].as_str());
        let error = code.map(|code| format!(": {}", quoted(code)));
        return Err(FetchError::Refused {
            url,
            status,
            error: error.unwrap_or_default(),
        });
    }
    let body = body.map_err(|_| FetchError::Unusable(format!("{url} did not answer in JSON")))?;
    strict::read(&body).map_err(|error| FetchError::Unusable(format!("from {url}, {error}")))
}
