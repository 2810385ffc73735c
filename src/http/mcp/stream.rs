//! A long wait as an event stream. Clients and proxies give up on a connection that stays silent.

use std::time::Duration;

use axum::body::to_bytes;
use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::stream::unfold;
use rmcp::model::ProgressToken;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};

const KEEP_ALIVE: Duration = Duration::from_secs(5);

pub fn is_accepted(headers: &HeaderMap) -> bool {
    let mut values = headers
        .get_all(ACCEPT)
        .iter()
        .flat_map(|value| value.to_str());
    values.any(|value| value.to_ascii_lowercase().contains("text/event-stream"))
}

/// The stream starts once a call has begun, so that a bad request keeps its HTTP status. Dropping
/// the stream drops `answer`, which ends the wait.
pub async fn respond(
    mut answer: BoxFuture<'static, Response>,
    mut call_began: mpsc::Receiver<Option<ProgressToken>>,
) -> Response {
    let token = tokio::select! {
        biased;
        Some(token) = call_began.recv() => token,
        response = &mut answer => return response,
    };
    let mut ticks = interval(KEEP_ALIVE);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let events = unfold(Some((answer, ticks, token, 0)), |state| async move {
        let (mut answer, mut ticks, token, count) = state?;
        tokio::select! {
            biased;
            response = &mut answer => Some((last_event(response).await, None)),
            _ = ticks.tick() => {
                let event = keep_alive(token.as_ref(), count + 1);
                Some((Ok(event), Some((answer, ticks, token, count + 1))))
            }
        }
    });
    // nginx would otherwise hold the events back.
    ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
}

fn keep_alive(token: Option<&ProgressToken>, progress: u64) -> Event {
    let Some(token) = token else {
        return Event::default().comment("waiting");
    };
    let params = json!({"progressToken": token, "progress": progress});
    let message = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
    Event::default().event("message").data(message.to_string())
}

async fn last_event(response: Response) -> Result<Event, axum::Error> {
    let message = to_bytes(response.into_body(), usize::MAX).await?;
    Ok((Event::default().event("message")).data(String::from_utf8_lossy(&message)))
}
