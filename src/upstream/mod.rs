//! MCP servers and OpenAPI documents as sources of tools.

mod api;
mod layers;
mod names;
mod overrides;
mod pins;
mod source;
mod supervisor;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

pub use api::import_api;
pub use pins::{AcceptError, PendingChange};
pub use source::Upstream;
use supervisor::Supervisor;

use crate::dispatch::{ConnectionState, Dispatcher};
use crate::identity::Caller;
use crate::registry::Registry;
use crate::runtime::{CpuLimiter, Tasks};
use crate::validation::Validator;

/// Below the 5 s after which some MCP clients give up on a listing.
const LISTING_WAIT: Duration = Duration::from_secs(4);
/// After this, an upstream without tools is taken to be down, and delays no listing.
const STARTUP: Duration = Duration::from_secs(15);

pub struct Upstreams {
    started: Instant,
    by_name: BTreeMap<String, Arc<Upstream>>,
    registry: Arc<Registry>,
    /// Apart from the calls' tasks, since a connection must outlast the calls that a shutdown finishes.
    supervisors: Tasks,
}

impl Upstreams {
    /// Connects to each in the background.
    pub fn start(
        by_name: BTreeMap<String, Arc<Upstream>>,
        registry: Arc<Registry>,
        dispatcher: &Arc<Dispatcher>,
        validator: &Arc<Validator>,
        cpu: &Arc<CpuLimiter>,
    ) -> Self {
        let supervisors = Tasks::default();
        for upstream in by_name.values() {
            let supervisor = Supervisor {
                upstream: Arc::clone(upstream),
                registry: Arc::clone(&registry),
                dispatcher: Arc::clone(dispatcher),
                validator: Arc::clone(validator),
                cpu: Arc::clone(cpu),
                tasks: supervisors.clone(),
            };
            let span = tracing::error_span!("upstream", name = upstream.name);
            supervisors.spawn_until_draining(supervisor.run().instrument(span));
        }
        Self {
            started: Instant::now(),
            by_name,
            registry,
            supervisors,
        }
    }

    /// Waits briefly for the upstreams that have no tools yet, since most clients list only once.
    pub async fn await_first_tools(&self) {
        let (now, catalog) = (Instant::now(), self.registry.snapshot());
        let deadline = (now + LISTING_WAIT).min(self.started + STARTUP);
        let is_awaited = |it: &&Upstream| now < deadline && it.pinned(&catalog).next().is_none();
        for upstream in self.all().filter(is_awaited) {
            let mut state = upstream.server.state.subscribe();
            let connected = state.wait_for(|state| matches!(state, ConnectionState::Connected(_)));
            drop(timeout_at(deadline, connected).await);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Upstream> {
        self.by_name.values().map(Arc::as_ref)
    }

    pub fn get(&self, name: &str) -> Option<&Upstream> {
        self.by_name.get(name).map(Arc::as_ref)
    }

    /// Puts the changes with these ids in force, all or none.
    pub async fn accept(
        &self,
        caller: &Caller,
        upstream: &Upstream,
        ids: &BTreeSet<String>,
    ) -> Result<(), AcceptError> {
        let plan = |catalog: &_| upstream.acceptance(catalog, ids, &caller.principal);
        self.registry.change(plan).await?;
        tracing::info!(upstream = upstream.name, by = caller.name(), changes = ?ids, "changes were accepted");
        Ok(())
    }

    /// Ends sessions and child processes.
    pub async fn stop(&self) {
        self.supervisors.draining.cancel();
        for upstream in self.all() {
            let closed = ConnectionState::Down("the gate is shutting down".into());
            upstream.server.state.send_replace(closed);
        }
        self.supervisors.drain().await;
    }
}
