//! A server as its tools' calls see it, over any number of connections.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout_at};

use super::arguments::Outgoing;
use super::intake::{Intake, Pauses, Pending};
use super::refusal::Refusal;
use super::{Connection, Refused, refused, reply};
use crate::dispatch::{Attempt, Exchange};
use crate::model::Json;
use crate::runtime::{Room, TreeError};

const CONTEXT_KEY: &str = "toolgate/context";
/// Whose room the replies of child processes take: a name that no key can have.
const CHILDREN: &str = "(children)";
/// How long a refused call waits to learn whether its session is gone.
const RECHECK_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum ConnectionState {
    /// With why the last connection, or the last attempt, failed.
    Connecting(Option<String>),
    Connected(Arc<Connection>),
    /// Why, in words for an admin.
    Down(String),
}

pub struct McpServer {
    /// Sent anew after each listing, even if it is the same.
    pub state: watch::Sender<ConnectionState>,
    /// Asks for a new listing, which also shows whether the connection still works.
    pub recheck: Arc<Notify>,
    pub(in crate::dispatch) timeout: Duration,
    forward_context: bool,
}

impl McpServer {
    pub fn new(timeout: Duration, forward_context: bool) -> Self {
        Self {
            state: watch::Sender::new(ConnectionState::Connecting(None)),
            recheck: Arc::default(),
            timeout,
            forward_context,
        }
    }

    /// Waits for an attempt to connect that is under way.
    async fn connection(&self) -> Option<Arc<Connection>> {
        let mut state = self.state.subscribe();
        let settled = state.wait_for(|state| !matches!(state, ConnectionState::Connecting(_)));
        match &*settled.await.ok()? {
            ConnectionState::Connected(connection) if connection.is_open() => {
                Some(Arc::clone(connection))
            }
            _ => None,
        }
    }

    /// Whether a new listing fails on `connection` too. If so, the next call waits for a new one.
    async fn has_lost(&self, connection: &Arc<Connection>, deadline: Instant) -> bool {
        let is_in_use = |state: &ConnectionState| matches!(state, ConnectionState::Connected(it) if Arc::ptr_eq(it, connection));
        let mut state = self.state.subscribe();
        if is_in_use(&state.borrow_and_update()) {
            self.recheck.notify_one();
            drop(timeout_at(deadline.min(Instant::now() + RECHECK_WAIT), state.changed()).await);
        }
        !is_in_use(&state.borrow())
    }

    async fn refused(
        &self,
        refusal: &Refusal,
        connection: &Arc<Connection>,
        idempotent: bool,
        deadline: Instant,
    ) -> Attempt {
        if refusal.may_be_lost_session() {
            if self.has_lost(connection, deadline).await && refusal.proves_nothing_ran() {
                return Attempt::Refused(Refused::with_lost_session(refusal));
            }
        } else if !refusal.is_too_large() && !refusal.is_rate_limit() {
            self.recheck.notify_one();
        }
        refused::attempt(refusal, idempotent)
    }

    /// The call as rmcp takes it, and what its transport needs besides. An error says why it is not sent.
    async fn prepare(
        &self,
        exchange: &Exchange<'_>,
        tool: &str,
        connection: &Connection,
    ) -> Result<(CallToolRequestParams, Pending), String> {
        let (budget, call) = (&exchange.dispatcher.budget, exchange.call);
        let text = (call.arguments.clone()).unwrap_or_else(|| Json::from_text("{}"));
        let room = budget.take_for_tree(&call.agent.name, text.as_str().as_bytes());
        let now = Instant::now();
        let halfway = now + exchange.deadline.saturating_duration_since(now) / 2;
        let room = match timeout_at(halfway, room).await {
            Ok(Ok(room)) => room,
            Ok(Err(error @ TreeError::TooLarge(_))) => return Err(error.to_string()),
            Ok(Err(TreeError::NoRoom(_))) | Err(_) => {
                return Err("the gate had no memory to spare for it".into());
            }
        };
        let mut tree = serde_json::from_str(text.as_str()).map_err(|error| error.to_string())?;
        let pending = match &connection.pauses {
            // A child's lines are read in turn, so they do not wait for one key's room.
            Some(pauses) => (
                Outgoing::to_child(room),
                Intake::new(CHILDREN, budget, pauses.clone()),
            ),
            None => (
                Outgoing::over_http(&text, &mut tree, room),
                Intake::new(&call.agent.name, budget, Pauses::default()),
            ),
        };
        let mut params = CallToolRequestParams::new(tool.to_owned()).with_arguments(tree);
        if let Some(context) = call.context.as_ref().filter(|_| self.forward_context) {
            let meta = params.meta.get_or_insert_default();
            meta.insert(CONTEXT_KEY.into(), context.entries().collect());
        }
        for (name, value) in exchange.trace.fields() {
            let meta = params.meta.get_or_insert_default();
            meta.insert(name.into(), value.into());
        }
        Ok((params, pending))
    }

    /// `tool` is the server's own name for it.
    pub(in crate::dispatch) async fn send(&self, exchange: &Exchange<'_>, tool: &str) -> Attempt {
        let &Exchange {
            dispatcher,
            idempotent,
            deadline,
            ..
        } = exchange;
        let Ok(Some(connection)) = timeout_at(deadline, self.connection()).await else {
            return Attempt::NotSent("its MCP server is not connected".into());
        };
        let (mut params, (outgoing, intake)) = match self.prepare(exchange, tool, &connection).await
        {
            Ok(prepared) => prepared,
            Err(why) => return Attempt::Withheld(why),
        };
        let number = (connection.unwritten).add(&mut params, (outgoing, Arc::clone(&intake)));
        let answer = tokio::select! {
            biased;
            () = intake.too_large.cancelled() => {
                let outcome = dispatcher.reply_too_large().into();
                return Attempt::Answered { outcome, is_failure: false, room: Room::default() };
            }
            // `call_tool` would take a request for input for a malformed reply.
            answer = connection.peer.call_tool_once(params) => Some(answer),
            () = intake.pauses.sleep_until(deadline) => None,
        };
        let is_withdrawn = connection.unwritten.take(number).is_some();
        if let Some(Err(error)) = &answer
            && let Some(refusal) = reply::refusal(error)
        {
            drop(intake);
            return self
                .refused(refusal, &connection, idempotent, deadline)
                .await;
        }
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
