//! The headers that a tool or an upstream is configured to send.

use std::collections::BTreeMap;

use hyper::header::{HeaderMap, HeaderName, HeaderValue};

use crate::config::Secret;
use crate::model::{Context, Executor};

/// Headers that frame or sign the request.
const RESERVED_HEADERS: &[&str] = &[
    "connection",
    "content-length",
    "content-type",
    "idempotency-key",
    "traceparent",
    "transfer-encoding",
    "upgrade",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
];

/// Further headers that no argument may set: they hold credentials, or change where or what the
/// request is.
const NOT_FROM_ARGUMENTS: &[&str] = &[
    "accept",
    "accept-encoding",
    "authorization",
    "content-encoding",
    "cookie",
    "expect",
    "host",
    "proxy-authorization",
    "te",
    "tracestate",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    Context::HEADER,
];

/// Far more than any executor needs, and far fewer than a header map can hold.
const MAX_HEADERS: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("{kind}")]
pub struct HeaderError {
    pub name: String,
    kind: HeaderErrorKind,
}

#[derive(Debug, thiserror::Error)]
enum HeaderErrorKind {
    #[error("not a header's name")]
    Name,
    #[error("not a header's value")]
    Value,
    #[error("toolgate sets this header itself")]
    Reserved,
    #[error("more than {MAX_HEADERS} headers")]
    TooMany,
    #[error("given twice, in different letter case")]
    Repeated,
}

/// Whether an argument may be sent as the header `name`.
pub fn is_open_header(name: &str) -> bool {
    let mut closed = RESERVED_HEADERS.iter().chain(NOT_FROM_ARGUMENTS);
    !closed.any(|closed| is_same_header(closed, name))
}

/// CGI and WSGI servers read `_` and `-` alike.
pub fn is_same_header(one: &str, other: &str) -> bool {
    (one.replace('_', "-")).eq_ignore_ascii_case(&other.replace('_', "-"))
}

pub fn executor_headers(executor: &Executor) -> Result<HeaderMap, HeaderError> {
    let mut headers = header_map(&executor.headers)?;
    if executor.forward_context {
        headers.remove(Context::HEADER);
    }
    Ok(headers)
}

pub fn header_map(given: &BTreeMap<String, Secret>) -> Result<HeaderMap, HeaderError> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        insert(&mut headers, name, value).map_err(|kind| HeaderError {
            name: name.clone(),
            kind,
        })?;
    }
    Ok(headers)
}

fn insert(headers: &mut HeaderMap, name: &str, value: &Secret) -> Result<(), HeaderErrorKind> {
    let name = HeaderName::try_from(name).map_err(|_| HeaderErrorKind::Name)?;
    if RESERVED_HEADERS.contains(&name.as_str()) {
        return Err(HeaderErrorKind::Reserved);
    }
    let mut value = HeaderValue::try_from(value.expose()).map_err(|_| HeaderErrorKind::Value)?;
    value.set_sensitive(true);
    if headers.len() == MAX_HEADERS {
        return Err(HeaderErrorKind::TooMany);
    }
    match headers.insert(name, value) {
        Some(_) => Err(HeaderErrorKind::Repeated),
        None => Ok(()),
    }
}
