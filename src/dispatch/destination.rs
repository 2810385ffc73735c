//! Where requests go, and the headers that all of them have.

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use hyper::http::request::Builder;
use hyper::http::uri::Authority;
use hyper::{Request, Uri};

use super::AllowList;
use super::addresses::UrlError;
use super::client::OWN_NAME;
use super::headers::HeaderError;
use super::rest::TemplateError;
use super::signing::Signer;
use crate::config::Secret;
use crate::model::Timestamp;

const ID: HeaderName = HeaderName::from_static("webhook-id");
const TIMESTAMP: HeaderName = HeaderName::from_static("webhook-timestamp");
const SIGNATURE: HeaderName = HeaderName::from_static("webhook-signature");

/// Room for the headers that are added to each request.
const OWN_HEADERS: usize = 6;

#[derive(Debug, thiserror::Error)]
pub enum DestinationError {
    #[error(transparent)]
    Url(#[from] UrlError),
    #[error("expected `whsec_` and a key in base64")]
    Secret,
    #[error(transparent)]
    Header(#[from] HeaderError),
    #[error("a callback needs {0}")]
    Callback(&'static str),
    #[error(transparent)]
    Template(#[from] TemplateError),
}

impl DestinationError {
    /// The setting that is wrong.
    pub fn field(&self) -> String {
        match self {
            Self::Url(_) | Self::Template(_) => "url".into(),
            Self::Secret => "secret".into(),
            Self::Header(error) => format!("headers/{}", error.name),
            Self::Callback(_) => "completion".into(),
        }
    }
}

pub struct Destination {
    pub(super) uri: Uri,
    pub(super) headers: HeaderMap,
    signer: Option<Signer>,
}

impl Destination {
    pub fn new(
        url: &str,
        secret: Option<&Secret>,
        given: HeaderMap,
        allow_list: &AllowList,
    ) -> Result<Self, DestinationError> {
        let uri = allow_list.parse(url)?;
        // The client would work this out again for each request.
        let host = HeaderValue::try_from(uri.authority().map_or("", Authority::as_str));
        let mut headers = HeaderMap::new();
        headers.insert(HOST, host.map_err(UrlError::from)?);
        headers.insert(ACCEPT, HeaderValue::from_static("*/*"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(USER_AGENT, OWN_NAME);
        headers.extend(given);
        let signer = secret.map(|secret| Signer::new(secret).ok_or(DestinationError::Secret));
        Ok(Self {
            uri,
            headers,
            signer: signer.transpose()?,
        })
    }

    /// A POST of the message `id`, with the headers of Standard Webhooks and any that `extend` adds.
    pub fn request(
        &self,
        id: &str,
        body: String,
        extend: impl FnOnce(Builder) -> Builder,
    ) -> hyper::http::Result<Request<Full<Bytes>>> {
        let mut request = Request::post(self.uri.clone());
        if let Some(headers) = request.headers_mut() {
            headers.reserve(self.headers.len() + OWN_HEADERS);
            for (name, value) in &self.headers {
                headers.insert(name, value.clone());
            }
        }
        extend(self.stamp(request, id, &body)).body(body.into())
    }

    pub fn signs(&self) -> bool {
        self.signer.is_some()
    }

    /// Adds the headers of Standard Webhooks.
    pub fn stamp(&self, mut request: Builder, id: &str, body: &str) -> Builder {
        let timestamp = (Timestamp::now().0 / 1000).to_string();
        if let Some(signer) = &self.signer {
            request = request.header(SIGNATURE, signer.sign(id, &timestamp, body));
        }
        request.header(ID, id).header(TIMESTAMP, timestamp)
    }
}
