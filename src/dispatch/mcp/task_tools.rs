//! The tools that run only as tasks. rmcp drops the field that says so, and so it is read from the
//! text of a listing on its way there.

use std::collections::BTreeSet;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, ReadBuf};

/// Their names. None unless a page is awaited, so that no other reply is read twice.
#[derive(Clone, Default)]
pub struct TaskTools(Arc<Mutex<Option<BTreeSet<String>>>>);

#[derive(Deserialize)]
struct Message {
    result: Page,
}

#[derive(Deserialize)]
struct Page {
    tools: Vec<Value>,
}

impl TaskTools {
    fn names(&self) -> MutexGuard<'_, Option<BTreeSet<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_awaited(&self) -> bool {
        self.names().is_some()
    }

    /// Awaits a page, and returns it with those of its tools. For one page at a time.
    pub async fn during<T>(&self, page: impl Future<Output = T>) -> (T, BTreeSet<String>) {
        *self.names() = Some(BTreeSet::new());
        let page = page.await;
        (page, self.names().take().unwrap_or_default())
    }

    /// Takes the text of any message from the server.
    pub fn note(&self, text: &[u8]) {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if self.is_awaited()
            && let Ok(Message { result }) = serde_json::from_slice(text)
            && let Some(names) = &mut *self.names()
        {
            *names = (result.tools.iter())
                .filter(|tool| tool["execution"]["taskSupport"] == "required")
                .filter_map(|tool| Some(tool["name"].as_str()?.to_owned()))
                .collect();
        }
    }

    /// `output`, with each of its lines noted as it is read.
    pub fn tap<R>(&self, output: R, max_line_bytes: usize) -> Tap<R> {
        Tap {
            output,
            task_tools: self.clone(),
            line: Vec::new(),
            max_line_bytes,
        }
    }
}

pub struct Tap<R> {
    output: R,
    task_tools: TaskTools,
    line: Vec<u8>,
    max_line_bytes: usize,
}

impl<R: AsyncRead + Unpin> AsyncRead for Tap<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (tap, start) = (&mut *self, buffer.filled().len());
        ready!(Pin::new(&mut tap.output).poll_read(context, buffer))?;
        if !tap.task_tools.is_awaited() {
            tap.line = Vec::new();
            return Poll::Ready(Ok(()));
        }
        for part in buffer.filled()[start..].split_inclusive(|byte| *byte == b'\n') {
            if tap.line.len() < tap.max_line_bytes {
                tap.line.extend_from_slice(part);
            }
            if part.ends_with(b"\n") {
                tap.task_tools.note(&std::mem::take(&mut tap.line));
            }
        }
        Poll::Ready(Ok(()))
    }
}
