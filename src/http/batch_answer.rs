//! The answer to a batch. One whose calls are not all in memory is streamed from the store.

use std::sync::Arc;

use axum::BoxError;
use axum::body::{Body, Bytes};
use axum::response::Response;
use futures_util::stream::try_unfold;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::App;
use super::location::accepted;
use super::problem::{Problem, ProblemCode};
use super::response::{in_room, json_text, keeping};
use super::views::CallView;
use crate::identity::Caller;
use crate::model::{Batch, Call, CallHead, State, Unhandled, Wording};
use crate::pipeline::BatchProgress;
use crate::provider::{self, Answer, Format};

#[derive(ToSchema)]
#[expect(dead_code, reason = "it documents what `Writer` writes")]
#[schema(as = Batch)]
pub struct BatchView<'a> {
    /// For `GET /v1/batches/{id}`.
    id: &'a str,
    /// Whether every call has ended. Until then, read the batch again with `wait`.
    done: bool,
    /// In the order of the turn.
    calls: Vec<CallView<'a>>,
    /// To append to the conversation as they are. Empty until the batch is done.
    messages: Vec<Value>,
    /// What the program must see to itself. If there is any, the turn is not a final answer.
    #[schema(required = false)]
    unhandled: &'a [Unhandled],
}

pub async fn answer(
    app: &App,
    caller: Arc<Caller>,
    progress: BatchProgress,
) -> Result<Response, Problem> {
    let BatchProgress {
        batch,
        heads,
        first_calls,
    } = progress;
    let is_whole = first_calls.len() == heads.len();
    let is_done = match is_whole {
        true => first_calls.iter().all(|call| call.state.has_ended()),
        false => heads.iter().all(|call| call.state.has_ended()),
    };
    let id = batch.id.clone();
    let mut writer = Writer::new(batch, heads.len(), is_done, app.wording);
    let response = if is_whole {
        let room = first_calls
            .first()
            .map_or(&writer.batch.room, |call| &call.room)
            .clone();
        let render = || {
            while writer.next_call().is_some() {
                writer.write(&first_calls)?;
            }
            Ok(std::mem::take(&mut writer.text))
        };
        let text = app.cpu.run(room.bytes(), false, render).await;
        let text =
            text.map_err(|error: serde_json::Error| ProblemCode::InternalError.because(error))?;
        in_room(in_room(json_text(text), &room), &writer.batch.room)
    } else {
        let parts = Parts {
            app: Arc::clone(app),
            caller,
            heads,
            read: first_calls,
            writer,
        };
        json_text(Body::from_stream(try_unfold(parts, Parts::next)))
    };
    Ok(if is_done {
        response
    } else {
        accepted(app, response, "batches", &id)
    })
}

/// A streamed answer. If a part cannot be read, the connection is broken off.
struct Parts {
    app: App,
    caller: Arc<Caller>,
    heads: Vec<CallHead>,
    /// The calls for the next part, if they have been read.
    read: Vec<Arc<Call>>,
    writer: Writer,
}

impl Parts {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, BoxError> {
        let Some(rest) = self.writer.next_call().and_then(|at| self.heads.get(at..)) else {
            return Ok(None);
        };
        let calls = match std::mem::take(&mut self.read) {
            read if read.is_empty() => self.app.pipeline.calls_of_batch(&self.caller, rest).await?,
            read => read,
        };
        let room = calls
            .first()
            .map(|call| call.room.clone())
            .unwrap_or_default();
        let write = || self.writer.write(&calls);
        self.app.cpu.run(room.bytes(), false, write).await?;
        let text = std::mem::take(&mut self.writer.text);
        Ok(Some((keeping(text.into(), room), self)))
    }
}

/// Writes a [`BatchView`] in two passes over its calls: for `calls`, and then for `messages`.
struct Writer {
    batch: Batch,
    count: usize,
    is_done: bool,
    wording: Wording,
    /// None after the second.
    pass: Option<Pass>,
    /// The position of the next call, and whether the list that is being written has an item.
    position: usize,
    has_item: bool,
    /// How many `messages` holds so far.
    images: usize,
    text: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Pass {
    Calls,
    Messages,
}

impl Writer {
    fn new(batch: Batch, count: usize, is_done: bool, wording: Wording) -> Self {
        let mut text = Vec::with_capacity(1024);
        text.extend(format!(r#"{{"id":{},"done":{is_done},"calls":["#, json!(batch.id)).bytes());
        Self {
            text,
            batch,
            count,
            is_done,
            wording,
            pass: Some(Pass::Calls),
            position: 0,
            has_item: false,
            images: 0,
        }
    }

    /// The position of the call that [`Self::write`] needs next. None once all is written.
    fn next_call(&self) -> Option<usize> {
        self.pass.map(|_| self.position)
    }

    fn write(&mut self, calls: &[Arc<Call>]) -> serde_json::Result<()> {
        let format = self.batch.format.parse().unwrap_or_default();
        let (open, close) = provider::frame(format);
        for call in calls {
            if let Some(Pass::Calls) = self.pass {
                self.item("", &CallView::new(call, self.wording))?;
            } else if let Some(reference) = self.batch.references.get(self.position)
                && let Some(message) =
                    message(format, call, reference, self.wording, &mut self.images)
            {
                for _ in 0..provider::copies(format, reference) {
                    self.item(open, &message)?;
                }
            }
            self.position += 1;
        }
        if self.position < self.count {
            return Ok(());
        }
        let has_item = std::mem::take(&mut self.has_item);
        match self.pass {
            Some(Pass::Calls) => self.text.extend(br#"],"messages":["#),
            _ if has_item => self.text.extend(close.bytes()),
            _ => {}
        }
        let has_messages = self.is_done && matches!(self.pass, Some(Pass::Calls));
        (self.pass, self.position) = (has_messages.then_some(Pass::Messages), 0);
        if self.pass.is_none() {
            self.text.push(b']');
            if !self.batch.unhandled.is_empty() {
                self.text.extend(br#","unhandled":"#);
                serde_json::to_writer(&mut self.text, &self.batch.unhandled)?;
            }
            self.text.push(b'}');
        }
        Ok(())
    }

    /// `open` goes before the first.
    fn item(&mut self, open: &str, item: &impl Serialize) -> serde_json::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_item, true);
        self.text.extend(if is_first { open } else { "," }.bytes());
        serde_json::to_writer(&mut self.text, item)
    }
}

/// What answers one call in `format`. Nothing does if it is `cleared`: the agent answers that itself.
pub fn message(
    format: Format,
    call: &Call,
    reference: &Value,
    wording: Wording,
    images: &mut usize,
) -> Option<Value> {
    if call.state == State::Cleared {
        return None;
    }
    let (outcome, ok) = (&call.outcome, call.state.is_ok());
    let answer = Answer {
        reference,
        ok,
        content: &wording.call(call),
        output: (outcome.output.as_ref().filter(|_| ok)).and_then(|output| output.raw().ok()),
        edit: wording.edit(call),
        mcp_result: (outcome.mcp_result.as_ref()).and_then(|result| result.raw().ok()),
    };
    Some(answer.result(format, images))
}
