//! Reading the path, query and headers of a request. Each error is a [`Problem`] that names its cause.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::App;
use super::problem::{Problem, ProblemCode};
use super::seconds::WithdrawAfter;
use crate::config::strict::FieldError;
use crate::identity::{Caller, Scope};
use crate::model::{Context, ContextError, TraceContext};
use crate::pipeline::{RepeatKey, RequestMeta};
use crate::runtime::Room;

const IDEMPOTENCY_KEY_CHARS: usize = 255;

/// The query string. A name with an empty value, or with none, counts as absent.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + Default> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let Some(query) = parts.uri.query() else {
            return Ok(Self(T::default()));
        };
        let given: Vec<_> = query
            .split('&')
            .filter(|pair| {
                pair.split_once('=')
                    .is_some_and(|(_, value)| !value.is_empty())
            })
            .collect();
        let given = given.join("&");
        let read = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(
            form_urlencoded::parse(given.as_bytes()),
        ));
        read.map(Self).map_err(|error| {
            ProblemCode::InvalidRequest
                .because(format!("in the query, {}", FieldError::from(error)))
        })
    }
}

/// As HTTP libraries write a boolean: Python's gives `True`.
pub fn flag<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?
        .to_ascii_lowercase()
        .as_str()
    {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(serde::de::Error::custom("expected `true` or `false`")),
    }
}

/// The one parameter in a route's path.
pub struct Segment(pub String);

impl FromRequestParts<App> for Segment {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let path = Path::from_request_parts(parts, app).await;
        path.map(|Path(segment)| Self(segment))
            .map_err(|rejection| ProblemCode::InvalidRequest.because(rejection.body_text()))
    }
}

pub fn scope(app: &App, caller: Arc<Caller>, filter: Option<&str>) -> Result<Scope, Problem> {
    let unknown = || {
        ProblemCode::InvalidRequest.because(format!(
            "there is no filter named `{}`",
            filter.unwrap_or_default()
        ))
    };
    app.in_force()
        .access
        .scope(caller, filter)
        .ok_or_else(unknown)
}

pub fn request_meta(
    scope: Scope,
    headers: &HeaderMap,
    withdraw_after: Option<WithdrawAfter>,
    room: Room,
) -> Result<RequestMeta, Problem> {
    Ok(RequestMeta {
        scope,
        key: idempotency_key(headers)?.map(RepeatKey::Given),
        trace: trace(headers).unwrap_or_default(),
        context: context(headers)?,
        withdraw_after: withdraw_after.map(|seconds| seconds.0),
        room,
    })
}

fn context(headers: &HeaderMap) -> Result<Option<Context>, ContextError> {
    let mut values = headers.get_all(Context::HEADER).iter();
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => Context::from_form(value.as_bytes()),
        (Some(_), Some(_)) => Err(ContextError::GivenTwice),
    }
}

/// A header of the routes that make calls.
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it documents what `request_meta` reads")]
pub struct ContextHeader {
    /// Who the call is for, form-encoded: `user=u_17&session=s9`. At most 32 entries and 4 KiB.
    #[param(rename = "Toolgate-Context")]
    context: Option<String>,
}

/// Bare, or quoted as a structured field.
pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Problem> {
    let mut values = headers.get_all("idempotency-key").iter();
    let Some(value) = values.next() else {
        return Ok(None);
    };
    let key = value.to_str().map(|text| {
        match text
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            Some(_) => serde_json::from_str(text).unwrap_or_default(),
            None => text.to_owned(),
        }
    });
    let is_usable = |key: &String| {
        (1..=IDEMPOTENCY_KEY_CHARS).contains(&key.len())
            && key.bytes().all(|byte| matches!(byte, b' '..=b'~'))
    };
    key.ok().filter(|key| is_usable(key) && values.next().is_none()).map(Some).ok_or_else(|| {
        ProblemCode::InvalidRequest.because(format!("give one Idempotency-Key of 1 to {IDEMPOTENCY_KEY_CHARS} printable ASCII characters"))
    })
}

fn trace(headers: &HeaderMap) -> Option<TraceContext> {
    let parent = headers.get(TraceContext::TRACEPARENT)?.to_str().ok()?;
    let lines = headers.get_all(TraceContext::TRACESTATE).iter();
    TraceContext::read(parent, lines.filter_map(|line| line.to_str().ok()))
}
