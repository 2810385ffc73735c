//! Keeps one MCP server connected and its listing current. Only the calls to its own tools wait for it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::Upstream;
use crate::dispatch::{
    Connection, ConnectionState, Dispatcher, Endpoint, Listing, McpError, Opening,
};
use crate::model::printable;
use crate::registry::Registry;
use crate::runtime::{CpuLimiter, Tasks};
use crate::store::StoreError;
use crate::validation::Validator;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSE: Duration = Duration::from_secs(10);
/// The most of a `Retry-After` that is honoured, so that one wrong header cannot end an upstream.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);
/// For connecting, and for a whole listing. A command may have to download its server first.
const TIMEOUT: Duration = Duration::from_secs(120);
const REASON_CHARS: usize = 500;

pub(super) struct Supervisor {
    pub upstream: Arc<Upstream>,
    pub registry: Arc<Registry>,
    pub dispatcher: Arc<Dispatcher>,
    pub validator: Arc<Validator>,
    pub cpu: Arc<CpuLimiter>,
    pub tasks: Tasks,
}

impl Supervisor {
    pub async fn run(self) {
        let (state, mut pause, mut logged) = (&self.upstream.server.state, FIRST_PAUSE, None);
        loop {
            let started = Instant::now();
            let Err(error) = self.stay_connected().await;
            let (why, was_connected) = (reason(&error), self.upstream.is_connected());
            // The server is there, so calls wait for the new session instead of failing.
            if was_connected && error.may_be_lost_session() && error.retry_after().is_none() {
                tracing::warn!(?why, "the MCP server has ended the session");
                state.send_replace(ConnectionState::Connecting(Some(why)));
                continue;
            }
            state.send_replace(ConnectionState::Down(why.clone()));
            if was_connected || logged.as_ref() != Some(&why) {
                tracing::warn!(?why, "the MCP server is down");
            }
            logged = Some(why.clone());
            if was_connected && started.elapsed() > MAX_PAUSE {
                pause = FIRST_PAUSE;
            }
            back_off(&mut pause, &error).await;
            state.send_replace(ConnectionState::Connecting(Some(why)));
        }
    }

    /// Returns why the connection failed or ended.
    async fn stay_connected(&self) -> Result<Infallible, McpError> {
        let server = &self.upstream.server;
        let state = server.state.borrow().clone();
        let connection = match state {
            // From before a reload.
            ConnectionState::Connected(connection) => connection,
            _ => Arc::new(self.connect().await?),
        };
        let connected = ConnectionState::Connected(Arc::clone(&connection));
        self.list_tools(&connection).await?;
        server.state.send_replace(connected);
        tracing::info!("the MCP server is connected");
        let refresh = Duration::from_millis(self.upstream.settings.refresh_ms.get().into());
        loop {
            let due = async {
                // A server that keeps announcing changes must not keep the gate listing.
                sleep(FIRST_PAUSE).await;
                timeout(refresh, server.recheck.notified()).await
            };
            if connection.closed.run_until_cancelled(due).await.is_none() {
                return Err(McpError::Closed);
            }
            self.list_tools(&connection).await?;
            // Tells a refused call that its session is good.
            server.state.send_modify(|_| ());
        }
    }

    async fn connect(&self) -> Result<Connection, McpError> {
        let first = match self.open(Opening::Discovery).await {
            Err(error) if !error.is_rate_limit() && error.retry_after().is_none() => error,
            opened => return opened,
        };
        match self.open(Opening::Handshake).await {
            // All that rmcp says of a handshake whose last step is refused.
            Err(McpError::Closed) => Err(first),
            opened => opened,
        }
    }

    async fn open(&self, opening: Opening) -> Result<Connection, McpError> {
        let endpoint = Endpoint::new(&self.upstream.settings, &self.dispatcher.clients.allow_list)?;
        let recheck = Arc::clone(&self.upstream.server.recheck);
        in_time(endpoint.connect(opening, &self.dispatcher, recheck, &self.tasks)).await
    }

    /// Waits out a rate limit, since a new session would only cost the server more requests.
    async fn listing(&self, connection: &Connection) -> Result<Listing, McpError> {
        let (mut listing, mut pause) = (Listing::default(), FIRST_PAUSE);
        loop {
            let error = match in_time(listing.complete(connection)).await {
                Err(error) if error.is_rate_limit() => error,
                done => return done.map(|()| listing),
            };
            let why = reason(&error);
            if pause == FIRST_PAUSE {
                tracing::warn!(?why, "the MCP server puts off the listing of its tools");
            }
            if !self.upstream.is_connected() {
                (self.upstream.server.state).send_replace(ConnectionState::Down(why));
            }
            back_off(&mut pause, &error).await;
        }
    }

    async fn list_tools(&self, connection: &Connection) -> Result<(), McpError> {
        let (upstream, listing) = (&*self.upstream, self.listing(connection).await?);
        let update = || upstream.set_listing(listing, &self.validator.schemas);
        let has_changed = self.cpu.run(0, true, update).await;
        if has_changed {
            // The upstream's `tools` table may now match other tools.
            self.registry.adjust(upstream).await;
        }
        let import = |catalog: &_| Ok::<_, StoreError>(upstream.first_import(catalog));
        if let Err(error) = self.registry.change(import).await {
            tracing::warn!(%error, "the tools could not be imported yet");
        }
        if has_changed {
            let changes = upstream.changes(&self.registry.catalog());
            let tools: Vec<_> = changes.iter().map(|change| &change.tool).collect();
            if !tools.is_empty() {
                tracing::warn!(?tools, "changes are not in force: see GET /v1/upstreams");
            }
        }
        Ok(())
    }
}

fn reason(error: &McpError) -> String {
    printable(&error.to_string(), REASON_CHARS)
}

/// Sleeps for `pause`, which then grows, or for longer if the server asks.
async fn back_off(pause: &mut Duration, error: &McpError) {
    let asked = error.retry_after().unwrap_or_default().min(MAX_RETRY_AFTER);
    sleep(asked.max(*pause)).await;
    *pause = (*pause * 2).min(MAX_PAUSE);
}

async fn in_time<T>(work: impl Future<Output = Result<T, McpError>>) -> Result<T, McpError> {
    timeout(TIMEOUT, work)
        .await
        .map_err(|_| McpError::Timeout(TIMEOUT))?
}
