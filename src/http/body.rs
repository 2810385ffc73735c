//! Reading the body of a request. Each error is a [`Problem`] that names its cause.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use bytes::Buf;
use http_body_util::{BodyExt, Limited};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout};

use super::App;
use super::problem::{Problem, ProblemCode};
use crate::config::strict::FieldError;
use crate::identity::Caller;
use crate::runtime::{Account, BodyBuffer, BodyError, Room, Stage};
use crate::schema;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A whole body that was declared as JSON, within the limits of size, time and memory.
pub struct JsonBody {
    pub bytes: Bytes,
    /// Whatever is made from the body keeps this.
    pub room: Room,
}

/// For a handler that has named its role, which tells whose room to take.
impl FromRequest<App> for JsonBody {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let caller = request.extensions().get::<Arc<Caller>>().cloned();
        let caller =
            caller.ok_or_else(|| ProblemCode::InternalError.because("no key was asked for"))?;
        Self::of(request, app, caller.account(Stage::Request)).await
    }
}

impl JsonBody {
    pub async fn of(request: Request, app: &App, account: Account<'_>) -> Result<Self, Problem> {
        let declared = declared_json(request.headers());
        Self::read(request.into_body(), app, account, declared).await
    }

    /// None for an empty body, whatever its declared type.
    pub async fn optional(
        request: Request,
        app: &App,
        caller: &Caller,
    ) -> Result<Option<Self>, Problem> {
        let (declared, account) = (
            declared_json(request.headers()),
            caller.account(Stage::Request),
        );
        let body = Self::read(request.into_body(), app, account, Ok(())).await?;
        (!body.bytes.is_empty())
            .then(|| declared.map(|()| body))
            .transpose()
    }

    /// `declared` is reported once the size is known to be allowed.
    async fn read(
        mut body: Body,
        app: &App,
        account: Account<'_>,
        declared: Result<(), Problem>,
    ) -> Result<Self, Problem> {
        let settings = &app.settings;
        let (limit, timeout_ms) = (settings.limits.request_bytes, settings.http.body_timeout_ms);
        let too_large = || {
            ProblemCode::TooLarge.because(format!(
                "the body is larger than the limit of {limit} bytes"
            ))
        };
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        declared?;
        let (mut buffer, time) = (
            BodyBuffer::default(),
            Duration::from_millis(timeout_ms.into()),
        );
        let reading = buffer.read(&mut body, limit, Instant::now() + time, |bytes| {
            app.budget.take(account, bytes)
        });
        match reading.await {
            Ok(()) => {}
            Err(BodyError::TooLarge) => return Err(too_large()),
            Err(BodyError::Broken(error)) => {
                return Err(ProblemCode::InvalidRequest
                    .because(format!("the body could not be read: {error}")));
            }
            Err(BodyError::Late) => {
                return Err(ProblemCode::RequestTimeout
                    .because(format!("the body did not arrive within {timeout_ms} ms")));
            }
            Err(BodyError::NoRoom(error)) => {
                drop(buffer);
                let _ = Box::pin(timeout(time, discard(body, limit))).await;
                return Err(error.into());
            }
        }
        let (mut bytes, room) = (buffer.bytes.freeze(), buffer.room);
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.advance(BYTE_ORDER_MARK.len());
        }
        Ok(Self { bytes, room })
    }
}

/// Many clients read no answer until they have sent the whole request, and would see only a reset.
async fn discard(body: Body, limit: usize) {
    let mut body = Limited::new(body, limit);
    while let Some(Ok(_)) = body.frame().await {}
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
        let text = std::str::from_utf8(&self.bytes).map_err(malformed)?;
        serde_json::from_str::<IgnoredAny>(text).map_err(malformed)?;
        Ok(text)
    }

    /// Like [`Self::text`], without the space around it.
    pub fn raw(&self) -> Result<&RawValue, Problem> {
        let text = std::str::from_utf8(&self.bytes).map_err(malformed)?;
        serde_json::from_str(text).map_err(malformed)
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
        app.cpu.run(self.bytes.len(), false, read).await
    }

    /// Like [`Self::fields`], for a type whose values keep their text and must be sound JSON.
    pub async fn sound_fields<T: DeserializeOwned>(&self, app: &App) -> Result<T, Problem> {
        let check = || schema::check_text(self.text()?).map_err(malformed);
        app.cpu.run(self.bytes.len(), false, check).await?;
        self.fields(app).await
    }

    /// An object with no key repeated at any depth.
    pub async fn value(&self, app: &App) -> Result<Value, Problem> {
        app.cpu
            .run(self.bytes.len(), false, || {
                schema::read_value(self.object_text()?).map_err(malformed)
            })
            .await
    }
}
