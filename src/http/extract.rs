//! Reading the parts of a request. Each error is a [`Problem`] that names its cause.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use bytes::Buf;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use utoipa::IntoParams;

use super::App;
use super::problem::{Problem, ProblemCode};
use super::seconds::WithdrawAfter;
use crate::config::strict::FieldError;
use crate::identity::{Caller, Scope};
use crate::model::{Context, ContextError};
use crate::pipeline::{RepeatKey, RequestMeta};
use crate::schema;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const IDEMPOTENCY_KEY_CHARS: usize = 255;

/// A whole body that was declared as JSON, within the limits of size and time.
pub struct JsonBody(pub Bytes);

impl FromRequest<App> for JsonBody {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let declared = declared_json(request.headers());
        Self::read(request, app, declared).await
    }
}

impl JsonBody {
    /// None for an empty body, whatever its declared type.
    pub async fn optional(request: Request, app: &App) -> Result<Option<Self>, Problem> {
        let declared = declared_json(request.headers());
        let body = Self::read(request, app, Ok(())).await?;
        (!body.0.is_empty())
            .then(|| declared.map(|()| body))
            .transpose()
    }

    /// `declared` is reported once the size is known to be allowed.
    async fn read(
        request: Request,
        app: &App,
        declared: Result<(), Problem>,
    ) -> Result<Self, Problem> {
        let settings = &app.settings;
        let (limit, timeout_ms) = (settings.limits.request_bytes, settings.http.body_timeout_ms);
        let too_large = || {
            ProblemCode::TooLarge.because(format!(
                "the body is larger than the limit of {limit} bytes"
            ))
        };
        if request.body().size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        declared?;
        let reading = Limited::new(request.into_body(), limit).collect();
        let mut bytes =
            match tokio::time::timeout(Duration::from_millis(timeout_ms.into()), reading).await {
                Ok(Ok(collected)) => collected.to_bytes(),
                Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
                Ok(Err(error)) => {
                    return Err(ProblemCode::InvalidRequest
                        .because(format!("the body could not be read: {error}")));
                }
                Err(_) => {
                    return Err(ProblemCode::RequestTimeout
                        .because(format!("the body did not arrive within {timeout_ms} ms")));
                }
            };
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.advance(BYTE_ORDER_MARK.len());
        }
        Ok(Self(bytes))
    }
}

fn declared_json(headers: &HeaderMap) -> Result<(), Problem> {
    let content_type = (headers.get(CONTENT_TYPE))
        .and_then(|value| value.to_str().ok())
        .unwrap_or("none");
    is_json(content_type).then_some(()).ok_or_else(|| {
        ProblemCode::UnsupportedMediaType.because(format!(
            "the Content-Type must be application/json, not {content_type}"
        ))
    })
}

fn is_json(content_type: &str) -> bool {
    let essence = content_type.split(';').next().unwrap_or_default().trim();
    essence
        .rsplit(['/', '+'])
        .next()
        .is_some_and(|last| last.eq_ignore_ascii_case("json"))
        && essence
            .split('/')
            .next()
            .is_some_and(|first| first.eq_ignore_ascii_case("application"))
}

fn malformed(cause: impl std::fmt::Display) -> Problem {
    ProblemCode::MalformedJson.because(format!("the body is not valid JSON: {cause}"))
}

impl JsonBody {
    /// The body as text that has JSON's syntax.
    pub fn text(&self) -> Result<&str, Problem> {
        let text = std::str::from_utf8(&self.0).map_err(malformed)?;
        serde_json::from_str::<IgnoredAny>(text).map_err(malformed)?;
        Ok(text)
    }

    fn object_text(&self) -> Result<&str, Problem> {
        let text = Some(self.text()?).filter(|text| text.trim_ascii_start().starts_with('{'));
        text.ok_or_else(|| ProblemCode::InvalidRequest.because("the body must be a JSON object"))
    }

    /// For a type that keeps what a model wrote as text, to be judged later.
    pub async fn fields<T: DeserializeOwned>(&self, app: &App) -> Result<T, Problem> {
        let read = || {
            let mut reader = serde_json::Deserializer::from_str(self.object_text()?);
            Ok(serde_path_to_error::deserialize(&mut reader).map_err(FieldError::from)?)
        };
        app.cpu.run(self.0.len(), false, read).await
    }

    /// Like [`Self::fields`], for a type whose values keep their text and must be sound JSON.
    pub async fn sound_fields<T: DeserializeOwned>(&self, app: &App) -> Result<T, Problem> {
        let check = || schema::check_text(self.text()?).map_err(malformed);
        app.cpu.run(self.0.len(), false, check).await?;
        self.fields(app).await
    }

    /// An object with no key repeated at any depth.
    pub async fn value(&self, app: &App) -> Result<Value, Problem> {
        app.cpu
            .run(self.0.len(), false, || {
                schema::read_value(self.object_text()?).map_err(malformed)
            })
            .await
    }
}

/// The query string. An empty value counts as absent.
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
    app.access.scope(caller, filter).ok_or_else(unknown)
}

pub fn request_meta(
    scope: Scope,
    headers: &HeaderMap,
    withdraw_after: Option<WithdrawAfter>,
) -> Result<RequestMeta, Problem> {
    Ok(RequestMeta {
        scope,
        key: idempotency_key(headers)?.map(RepeatKey::Given),
        traceparent: traceparent(headers),
        context: context(headers)?,
        withdraw_after: withdraw_after.map(|seconds| seconds.0),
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

/// A malformed one is dropped, as W3C Trace Context asks.
fn traceparent(headers: &HeaderMap) -> Option<String> {
    let text = headers.get("traceparent")?.to_str().ok()?;
    let is_hex = text
        .bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'));
    let has_shape = is_hex && text.split('-').map(str::len).eq([2, 32, 16, 2]);
    let mut ids = text.split('-').skip(1).take(2);
    let is_void = text.starts_with("ff") || ids.any(|id| id.bytes().all(|byte| byte == b'0'));
    (has_shape && !is_void).then(|| text.to_owned())
}
