//! A child process as a transport, from which a call can be withdrawn until its first byte is written.
//!
//! rmcp queues messages for a child that is not reading, and writes them however late. Here they
//! queue in front of it, and each is passed on only when the pipe has room.

use std::io;
use std::process::Stdio;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::child_process::process_wrap::tokio::CommandWrap;
use rmcp::transport::{TokioChildProcess, Transport};
use tokio::process::{ChildStdin, ChildStdout, Command};

use super::intake::{Pauses, Unwritten, take_number};
use super::pipe::Pipe;
use super::streams::Streams;
use super::task_tools::{Tap, TaskTools};

pub struct Child {
    /// Only to stop it.
    process: TokioChildProcess,
    messages: AsyncRwTransport<RoleClient, Tap<ChildStdout>, ChildStdin>,
    stdin: Pipe,
    /// Held while one message is written.
    turn: Arc<tokio::sync::Mutex<()>>,
    unwritten: Unwritten,
    /// All its calls share them, since their replies come one after another.
    pub pauses: Pauses,
}

impl Child {
    pub fn spawn(
        command: Command,
        max_line_bytes: usize,
        unwritten: Unwritten,
        task_tools: &TaskTools,
    ) -> io::Result<Self> {
        let (mut command, streams) = (CommandWrap::from(command), Streams::default());
        command.wrap(streams.clone());
        let (process, _) = TokioChildProcess::builder(command)
            // A process group of its own, so that Ctrl-C does not reach it while its calls drain.
            .process_tree_cleanup(true)
            // A server may print its secrets, or a call's arguments.
            .stderr(Stdio::null())
            .spawn()?;
        let (input, output) = streams.take()?;
        let stdin = Pipe::of(&input)?;
        let messages = AsyncRwTransport::new(task_tools.tap(output, max_line_bytes), input);
        Ok(Self {
            process,
            messages: messages.with_max_line_length(max_line_bytes),
            stdin,
            turn: Arc::default(),
            unwritten,
            pauses: Pauses::default(),
        })
    }
}

impl Transport<RoleClient> for Child {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let number = take_number(&mut message);
        // Nothing is written until this is awaited.
        let write = self.messages.send(message);
        let (turn, stdin) = (Arc::clone(&self.turn), self.stdin.clone());
        let unwritten = self.unwritten.clone();
        async move {
            let _turn = turn.lock().await;
            let Some(number) = number else {
                return write.await;
            };
            stdin.has_room().await?;
            match unwritten.take(number) {
                // Its tree keeps its room until it has been written.
                Some((_outgoing, _)) => write.await,
                None => Ok(()),
            }
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        self.pauses.over().await;
        self.messages.receive().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdin.close();
        self.messages.close().await?;
        self.process.close().await
    }
}
