//! The HTTP client under rmcp. It posts calls itself, since rmcp's would read each reply whole
//! before room could be taken for it. All else is left to rmcp's.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use hyper::StatusCode;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::common::http_header::{
    EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE,
};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Reply,
    StreamableHttpResponseLimits as Limits,
};
use sse_stream::{Sse, SseStream};
use tokio::time::Instant;

use super::intake::{Intake, Pending, Unwritten, take_number};
use crate::runtime::{BodyBuffer, BodyError, Room, guess_size};

pub type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

/// Longer than any call's deadline, which its sender keeps.
const NO_DEADLINE: Duration = Duration::from_millis(u32::MAX as u64);

#[derive(Clone)]
pub struct Http {
    pub client: reqwest::Client,
    pub unwritten: Unwritten,
    pub reply_bytes: usize,
}

impl Http {
    async fn post_call(
        &self,
        uri: &str,
        call: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        headers: Headers,
        (outgoing, intake): Pending,
    ) -> Result<Reply, HttpError> {
        let accepted = format!("{EVENT_STREAM_MIME_TYPE}, {JSON_MIME_TYPE}");
        let mut headers: HeaderMap = headers.into_iter().collect();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON_MIME_TYPE));
        let mut request = self
            .client
            .post(uri)
            .headers(headers)
            .header(ACCEPT, accepted);
        request = request.body(outgoing.body(&call)?);
        drop(call);
        let had_session = session.is_some();
        if let Some(session) = session {
            request = request.header(HEADER_SESSION_ID, &*session);
        }
        let response = request.send().await?;
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, session) = (response.status(), header(HEADER_SESSION_ID));
        let content_type = header(CONTENT_TYPE.as_str());
        let is = |media_type: &str| {
            let essence = content_type.as_deref().and_then(|it| it.split(';').next());
            essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case(media_type))
        };
        let refused = || HttpError::UnexpectedServerResponse(format!("HTTP {status}").into());
        match status {
            StatusCode::ACCEPTED | StatusCode::NO_CONTENT => Ok(Reply::Accepted),
            StatusCode::NOT_FOUND if had_session => Err(HttpError::SessionExpired),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS => {
                Err(refused())
            }
            // A failure's body counts only if it is a JSON-RPC error.
            _ if !status.is_success() => match is(JSON_MIME_TYPE) {
                true => match self.message(response, &intake).await {
                    Ok(error @ JsonRpcMessage::Error(_)) => Ok(Reply::Json(error, session)),
                    _ => Err(refused()),
                },
                false => Err(refused()),
            },
            _ if is(JSON_MIME_TYPE) => {
                Ok(Reply::Json(self.message(response, &intake).await?, session))
            }
            _ if is(EVENT_STREAM_MIME_TYPE) => {
                Ok(Reply::Sse(self.events(response, intake), session))
            }
            _ => Err(HttpError::UnexpectedContentType(content_type)),
        }
    }

    async fn message(
        &self,
        response: reqwest::Response,
        intake: &Intake,
    ) -> Result<ServerJsonRpcMessage, HttpError> {
        let (mut buffer, mut body) = (BodyBuffer::default(), reqwest::Body::from(response));
        let (max_size, never) = (self.reply_bytes, Instant::now() + NO_DEADLINE);
        let read = buffer.read(&mut body, max_size, never, |bytes| intake.take(bytes));
        read.await.map_err(|error| match error {
            BodyError::TooLarge => HttpError::ResponseBodyTooLarge { max_size },
            BodyError::Broken(error) => HttpError::Client(error),
            BodyError::Late | BodyError::NoRoom(_) => HttpError::UnexpectedEndOfStream,
        })?;
        *intake.room() = buffer.room;
        serde_json::from_slice(&buffer.bytes)
            .map_err(|_| HttpError::UnexpectedServerResponse("not a message".into()))
    }

    /// Room is taken as an event grows.
    fn events(&self, response: reqwest::Response, intake: Arc<Intake>) -> Events {
        let (limit, since_event) = (self.reply_bytes, Arc::new(AtomicUsize::new(0)));
        // Weak, since rmcp may keep the stream after the call has ended.
        let (counted, intake) = (Arc::clone(&since_event), Arc::downgrade(&intake));
        let chunks = response.bytes_stream().then(move |chunk| {
            let (counted, intake) = (Arc::clone(&counted), intake.upgrade());
            async move {
                let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
                let intake = intake.ok_or(io::ErrorKind::ConnectionAborted)?;
                let length = counted.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len();
                if length > limit {
                    intake.too_large.cancel();
                    return Err(io::Error::from(io::ErrorKind::FileTooLarge));
                }
                if length > intake.room().bytes() {
                    *intake.room() = Room::default();
                    let room = intake.take(guess_size(length, limit)).await;
                    *intake.room() = room.unwrap_or_default();
                }
                Ok(chunk)
            }
        });
        let events = SseStream::from_bytes_stream(Box::pin(chunks));
        (events.inspect(move |_| since_event.store(0, Ordering::Relaxed))).boxed()
    }
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        mut message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Reply, HttpError> {
        if let Some(number) = take_number(&mut message) {
            let pending = self
                .unwritten
                .take(number)
                .ok_or(HttpError::TransportChannelClosed)?;
            return self
                .post_call(&uri, message, session, headers, pending)
                .await;
        }
        let mut limits = Limits::default();
        (limits.max_json_response_size, limits.max_sse_event_size) =
            (self.reply_bytes, self.reply_bytes);
        (self
            .client
            .post_message_with_response_limits(uri, message, session, token, headers, limits))
        .await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.client
            .delete_session(uri, session, token, headers)
            .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        (self.client.get_stream_with_max_sse_event_size(
            uri,
            session,
            last_event,
            token,
            headers,
            self.reply_bytes,
        ))
        .await
    }
}
