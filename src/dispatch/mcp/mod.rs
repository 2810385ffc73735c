//! An MCP server as an executor. A call is written to one connection, once, and never repeated here.

mod connection;
mod error;
mod http;
mod intake;
mod pipe;
mod reply;
mod stdio;

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

pub use connection::{Connection, Endpoint, Opening};
pub use error::{EndpointError, McpError};

use intake::Intake;

use super::{Attempt, Dispatcher};
use crate::model::{Call, Json};
use crate::runtime::Room;

const CONTEXT_KEY: &str = "toolgate/context";

#[derive(Clone)]
pub enum ConnectionState {
    Connecting,
    Connected(Arc<Connection>),
    /// Why, in words for an admin.
    Down(String),
}

pub struct McpServer {
    pub state: watch::Sender<ConnectionState>,
    /// Asks for a new listing, which also shows whether the connection still works.
    pub recheck: Arc<Notify>,
    pub(super) timeout: Duration,
    forward_context: bool,
}

impl McpServer {
    pub fn new(timeout: Duration, forward_context: bool) -> Self {
        Self {
            state: watch::Sender::new(ConnectionState::Connecting),
            recheck: Arc::default(),
            timeout,
            forward_context,
        }
    }

    /// Waits for an attempt to connect that is under way.
    async fn connection(&self) -> Option<Arc<Connection>> {
        let mut state = self.state.subscribe();
        let settled = state.wait_for(|state| !matches!(state, ConnectionState::Connecting));
        match &*settled.await.ok()? {
            ConnectionState::Connected(connection) if connection.is_open() => {
                Some(Arc::clone(connection))
            }
            _ => None,
        }
    }

    /// `tool` is the server's own name for it.
    pub(super) async fn send(
        &self,
        dispatcher: &Dispatcher,
        tool: &str,
        call: &Call,
        idempotent: bool,
        deadline: Instant,
    ) -> Attempt {
        let arguments = call.arguments.as_ref().map_or("{}", Json::as_str);
        // rmcp takes the arguments only as a tree.
        let room = (dispatcher.budget).take_for_tree(&call.agent.name, arguments.as_bytes());
        let Ok(Ok(_room)) = timeout_at(deadline, room).await else {
            return Attempt::NotSent("the gate had no memory to spare for it".into());
        };
        let mut params = match serde_json::from_str(arguments) {
            Ok(arguments) => CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments),
            Err(error) => return Attempt::NotSent(error.to_string()),
        };
        if let Some(context) = call.context.as_ref().filter(|_| self.forward_context) {
            let meta = params.meta.get_or_insert_default();
            meta.insert(CONTEXT_KEY.into(), context.entries().collect());
        }
        let Ok(Some(connection)) = timeout_at(deadline, self.connection()).await else {
            return Attempt::NotSent("its MCP server is not connected".into());
        };
        let pauses = connection.pauses.clone().unwrap_or_default();
        let intake = Intake::new(&call.agent.name, &dispatcher.budget, pauses);
        let number = connection.unwritten.add(&mut params, Arc::clone(&intake));
        let answer = tokio::select! {
            biased;
            () = intake.too_large.cancelled() => {
                let outcome = dispatcher.reply_too_large().into();
                return Attempt::Answered { outcome, is_failure: false, room: Room::default() };
            }
            // `call_tool` would send the call again when the server asks for input.
            answer = connection.peer.call_tool_once(params) => Some(answer),
            () = intake.pauses.sleep_until(deadline) => None,
        };
        let is_withdrawn = connection.unwritten.take(number).is_some();
        if !matches!(answer, Some(Ok(_))) {
            self.recheck.notify_one();
        }
        let mut attempt = match answer {
            _ if is_withdrawn => {
                Attempt::NotSent("its MCP server was not reading its input".into())
            }
            Some(answer) => reply::read(answer, dispatcher, idempotent),
            None => {
                let ms = self.timeout.as_millis();
                Attempt::Unanswered(format!("the MCP server did not answer within {ms} ms"))
            }
        };
        if let Attempt::Answered { outcome, room, .. } = &mut attempt {
            *room = std::mem::take(&mut *intake.room());
            // A child's line has no length before it is read. No next one is, until this has room.
            if room.bytes() == 0 {
                *room = intake.take(outcome.bytes()).await.unwrap_or_default();
            }
        }
        attempt
    }
}
