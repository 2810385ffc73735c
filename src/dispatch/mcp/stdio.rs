//! A child process as a transport, from which a call can be withdrawn until its first byte is written.
//!
//! rmcp queues messages for a child that is not reading, and writes them however late. Here they
//! queue in front of it, and each is passed on only when the pipe has room.

use std::collections::HashSet;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, ClientRequest, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::child_process::process_wrap::tokio::CommandWrap;
use rmcp::transport::{TokioChildProcess, Transport};
use tokio::process::Command;

use super::pipe::Pipe;

/// Carries a call's number through rmcp in `_meta`. It is removed before the call is written.
const NUMBER_KEY: &str = "toolgate/unwritten";

/// The calls of which no byte has been written. Whoever takes one out decides what becomes of it.
#[derive(Clone, Default)]
pub struct Unwritten(Arc<Mutex<HashSet<u64>>>);

impl Unwritten {
    fn numbers(&self) -> MutexGuard<'_, HashSet<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, call: &mut CallToolRequestParams) -> u64 {
        let number = fastrand::u64(..);
        self.numbers().insert(number);
        let meta = call.meta.get_or_insert_default();
        meta.insert(NUMBER_KEY.into(), number.into());
        number
    }

    /// True for the first to try: the writer, or the caller that has given up.
    pub fn take(&self, number: u64) -> bool {
        self.numbers().remove(&number)
    }
}

pub struct Child {
    process: TokioChildProcess,
    stdin: Pipe,
    /// Held while one message is written.
    turn: Arc<tokio::sync::Mutex<()>>,
    pub unwritten: Unwritten,
}

impl Child {
    pub fn spawn(command: Command, max_line_bytes: usize) -> io::Result<Self> {
        let (mut command, stdin) = (CommandWrap::from(command), Pipe::default());
        command.wrap(stdin.clone());
        // A server may print its secrets, or a call's arguments.
        let (process, _) = TokioChildProcess::builder(command)
            .stderr(Stdio::null())
            .max_line_length(max_line_bytes)
            .spawn()?;
        Ok(Self {
            process,
            stdin,
            turn: Arc::default(),
            unwritten: Unwritten::default(),
        })
    }
}

fn take_number(message: &mut TxJsonRpcMessage<RoleClient>) -> Option<u64> {
    let JsonRpcMessage::Request(message) = message else {
        return None;
    };
    let ClientRequest::CallToolRequest(call) = &mut message.request else {
        return None;
    };
    let number = call.params.meta.as_mut()?.remove(NUMBER_KEY);
    call.params.meta.take_if(|meta| meta.is_empty());
    number?.as_u64()
}

impl Transport<RoleClient> for Child {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let number = take_number(&mut message);
        // Nothing is written until this is awaited.
        let write = self.process.send(message);
        let (turn, stdin) = (Arc::clone(&self.turn), self.stdin.clone());
        let unwritten = self.unwritten.clone();
        async move {
            let _turn = turn.lock().await;
            if let Some(number) = number {
                stdin.has_room().await?;
                if !unwritten.take(number) {
                    return Ok(());
                }
            }
            write.await
        }
    }

    fn receive(&mut self) -> impl Future<Output = Option<RxJsonRpcMessage<RoleClient>>> + Send {
        self.process.receive()
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.stdin.close();
        self.process.close()
    }
}
