//! The HTTP client under rmcp. It posts messages itself: rmcp's would read each reply whole before
//! room could be taken for it, and would leave a request waiting after an error without its id.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::BytesMut;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use hyper::StatusCode;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::common::http_header::{
    EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE,
};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Reply,
};
use sse_stream::{Sse, SseStream};
use tokio::time::Instant;

use super::intake::{Intake, Unwritten, take_number};
use super::refusal::{Refusal, is_same_id};
use super::task_tools::TaskTools;
use crate::runtime::{BodyBuffer, BodyError, Room, guess_size};

pub type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

/// Longer than any call's deadline, which its sender keeps.
const NO_DEADLINE: Duration = Duration::from_millis(u32::MAX as u64);
/// For the body of a refusal, whose status says most of what there is to know.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Http {
    pub client: reqwest::Client,
    pub unwritten: Unwritten,
    pub task_tools: TaskTools,
    pub reply_bytes: usize,
}

/// What is kept of a message while its reply is awaited.
struct Sent {
    /// None unless it is a request.
    id: Option<RequestId>,
    is_discovery: bool,
    /// None unless it is a call.
    intake: Option<Arc<Intake>>,
}

impl Sent {
    fn new(message: ClientJsonRpcMessage, intake: Option<Arc<Intake>>) -> Self {
        let (request, id) = message.into_request().unzip();
        Self {
            id,
            is_discovery: matches!(request, Some(ClientRequest::DiscoverRequest(_))),
            intake,
        }
    }
}

/// rmcp's error has no place for a refusal, so one travels as an I/O error.
pub fn refusal_in(error: &HttpError) -> Option<&Refusal> {
    match error {
        HttpError::Io(error) => error.get_ref()?.downcast_ref(),
        _ => None,
    }
}

impl Http {
    async fn accepted(&self, response: reqwest::Response, sent: Sent) -> Result<Reply, HttpError> {
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (session, content_type) = (header(HEADER_SESSION_ID), header(CONTENT_TYPE.as_str()));
        let is = |media_type: &str| {
            let essence = content_type.as_deref().and_then(|it| it.split(';').next());
            essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case(media_type))
        };
        match (response.status(), &sent.id) {
            (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) | (_, None) => Ok(Reply::Accepted),
            (_, Some(id)) if is(JSON_MIME_TYPE) => {
                let body = self.body(response, &sent, NO_DEADLINE).await?;
                self.task_tools.note(&body);
                let answer = answer_to(id, &body);
                let answer = answer.ok_or(HttpError::UnexpectedServerResponse("no answer".into()));
                Ok(Reply::Json(answer?, session))
            }
            _ if is(EVENT_STREAM_MIME_TYPE) => {
                Ok(Reply::Sse(self.events(response, sent.intake), session))
            }
            _ => Err(HttpError::UnexpectedContentType(content_type)),
        }
    }

    async fn refused(&self, response: reqwest::Response, sent: Sent) -> Result<Reply, HttpError> {
        let (status, headers) = (response.status(), response.headers().clone());
        // Whatever its type, since servers send JSON-RPC errors without one.
        let body = (self.body(response, &sent, REFUSAL_TIMEOUT).await).unwrap_or_default();
        let refusal = Refusal::new(status, &headers, &body, sent.id.as_ref());
        let says_more = refusal.is_gatekeeping() || refusal.retry_after.is_some();
        let reply = match &sent.id {
            // An older server's way to decline, after which rmcp shakes hands.
            Some(id) if sent.is_discovery && declines_discovery(&refusal) => {
                let error = match serde_json::from_slice(&body) {
                    Ok(ServerJsonRpcMessage::Error(error)) => error.error,
                    _ => ErrorData::invalid_request(refusal.to_string(), None),
                };
                Some(Reply::Json(
                    JsonRpcMessage::error(error, Some(id.clone())),
                    None,
                ))
            }
            _ if says_more => None,
            Some(id) => (answer_to(id, &body))
                .filter(|answer| matches!(answer, JsonRpcMessage::Error(_)))
                .map(|error| Reply::Json(error, None)),
            // Some servers object to a notification, and work all the same.
            None => refusal.has_rpc_error().then_some(Reply::Accepted),
        };
        reply.ok_or_else(|| io::Error::other(refusal).into())
    }

    /// A call's reply takes room, which stays with its intake.
    async fn body(
        &self,
        response: reqwest::Response,
        sent: &Sent,
        timeout: Duration,
    ) -> Result<BytesMut, HttpError> {
        let (mut buffer, mut body) = (BodyBuffer::default(), reqwest::Body::from(response));
        let take = |bytes| async move {
            match &sent.intake {
                Some(intake) => intake.take(bytes).await,
                None => Ok(Room::default()),
            }
        };
        let max_size = self.reply_bytes;
        let read = buffer.read(&mut body, max_size, Instant::now() + timeout, take);
        read.await.map_err(|error| match error {
            BodyError::TooLarge => HttpError::ResponseBodyTooLarge { max_size },
            BodyError::Broken(error) => HttpError::Client(error),
            BodyError::Late | BodyError::NoRoom(_) => HttpError::UnexpectedEndOfStream,
        })?;
        if let Some(intake) = &sent.intake {
            *intake.room() = buffer.room;
        }
        Ok(buffer.bytes)
    }

    /// For a call, room is taken as an event grows.
    fn events(&self, response: reqwest::Response, intake: Option<Arc<Intake>>) -> Events {
        let (limit, since_event) = (self.reply_bytes, Arc::new(AtomicUsize::new(0)));
        // Weak, since rmcp may keep the stream after the call has ended.
        let (counted, intake) = (
            Arc::clone(&since_event),
            intake.as_ref().map(Arc::downgrade),
        );
        let chunks = response.bytes_stream().then(move |chunk| {
            let (counted, intake) = (Arc::clone(&counted), intake.as_ref().map(Weak::upgrade));
            async move {
                let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
                let intake = intake.map(|it| it.ok_or(io::ErrorKind::ConnectionAborted));
                let intake = intake.transpose()?;
                let length = counted.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len();
                if length > limit {
                    intake.inspect(|intake| intake.too_large.cancel());
                    return Err(io::Error::from(io::ErrorKind::FileTooLarge));
                }
                if let Some(intake) = intake.filter(|intake| length > intake.room().bytes()) {
                    *intake.room() = Room::default();
                    let room = intake.take(guess_size(length, limit)).await;
                    *intake.room() = room.unwrap_or_default();
                }
                Ok(chunk)
            }
        });
        let events = SseStream::from_bytes_stream(Box::pin(chunks));
        self.noted(
            events
                .inspect(move |_| since_event.store(0, Ordering::Relaxed))
                .boxed(),
        )
    }

    fn noted(&self, events: Events) -> Events {
        let task_tools = self.task_tools.clone();
        let note =
            move |event: &Sse| task_tools.note(event.data.as_deref().unwrap_or("").as_bytes());
        events.inspect_ok(note).boxed()
    }
}

/// None for any other message, which rmcp would drop and then wait on.
fn answer_to(request: &RequestId, body: &[u8]) -> Option<ServerJsonRpcMessage> {
    let message = serde_json::from_slice(body).ok()?;
    let id = match &message {
        JsonRpcMessage::Response(response) => Some(&response.id),
        JsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    };
    is_same_id(request, id).then_some(message)
}

fn declines_discovery(refusal: &Refusal) -> bool {
    refusal.status.is_client_error() && !matches!(refusal.status.as_u16(), 401 | 403 | 429)
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    /// There is never a token, since credentials are among the headers.
    async fn post_message(
        &self,
        uri: Arc<str>,
        mut message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<Reply, HttpError> {
        let pending = take_number(&mut message).map(|number| self.unwritten.take(number));
        let pending = pending.map(|it| it.ok_or(HttpError::TransportChannelClosed));
        let (outgoing, intake) = pending.transpose()?.unzip();
        let outgoing = outgoing.unwrap_or_default();
        let mut headers: HeaderMap = headers.into_iter().collect();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON_MIME_TYPE));
        let mut post = (self.client.post(&*uri).headers(headers))
            .header(
                ACCEPT,
                format!("{EVENT_STREAM_MIME_TYPE}, {JSON_MIME_TYPE}"),
            )
            .body(outgoing.body(&message)?);
        if let Some(session) = session {
            post = post.header(HEADER_SESSION_ID, &*session);
        }
        let sent = Sent::new(message, intake);
        let response = post.send().await?;
        match response.status().is_success() {
            true => self.accepted(response, sent).await,
            false => self.refused(response, sent).await,
        }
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
        // rmcp's `get_stream` has a fixed limit of its own.
        let events = self.client.get_stream_with_max_sse_event_size(
            uri,
            session,
            last_event,
            token,
            headers,
            self.reply_bytes,
        );
        Ok(self.noted(events.await?))
    }
}
