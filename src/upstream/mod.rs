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

use arc_swap::ArcSwap;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

pub use api::import_api;
pub use pins::{AcceptError, PendingChange};
pub use source::Upstream;
use supervisor::Supervisor;

use crate::config::{self, Settings};
use crate::dispatch::{ConnectionState, Dispatcher};
use crate::identity::Caller;
use crate::registry::Registry;
use crate::runtime::{CpuLimiter, Tasks};
use crate::validation::Validator;

/// Below the 5 s after which some MCP clients give up on a listing.
const LISTING_WAIT: Duration = Duration::from_secs(4);
/// After this, an upstream without tools is taken to be down, and delays no listing.
const STARTUP: Duration = Duration::from_secs(15);

pub type ByName = BTreeMap<String, Arc<Upstream>>;

pub struct Upstreams {
    by_name: ArcSwap<ByName>,
    /// Each upstream's supervisor.
    running: Mutex<BTreeMap<String, JoinHandle<Option<()>>>>,
    registry: Arc<Registry>,
    dispatcher: Arc<Dispatcher>,
    validator: Arc<Validator>,
    cpu: Arc<CpuLimiter>,
    /// Apart from the calls' tasks, since a connection must outlast the calls that a shutdown finishes.
    supervisors: Tasks,
}

impl Upstreams {
    pub fn new(
        registry: Arc<Registry>,
        dispatcher: Arc<Dispatcher>,
        validator: Arc<Validator>,
        cpu: Arc<CpuLimiter>,
    ) -> Self {
        Self {
            by_name: ArcSwap::default(),
            running: Mutex::default(),
            registry,
            dispatcher,
            validator,
            cpu,
            supervisors: Tasks::default(),
        }
    }

    /// The upstreams that `settings` name. Those that are unchanged are the ones at work, and one
    /// whose server is the same keeps its connection.
    pub fn prepare(&self, settings: &Settings) -> ByName {
        let upstream = |(name, own): (&String, &config::Upstream)| {
            let upstream = match self.get(name) {
                Some(old) if old.settings == *own => old,
                Some(old) if old.settings.has_same_server(own) => {
                    Upstream::on_server(name, own, Arc::clone(&old.server)).into()
                }
                _ => Upstream::new(name, own).into(),
            };
            (name.clone(), upstream)
        };
        settings.upstreams.iter().map(upstream).collect()
    }

    /// Connects to each new one in the background. A connection that is no longer needed closes
    /// with the last call that uses it.
    pub async fn start(&self, new: ByName) {
        let mut running = self.running.lock().await;
        for (name, old) in self.by_name.swap(new.clone().into()).iter() {
            let successor = new.get(name);
            if successor.is_some_and(|it| Arc::ptr_eq(it, old)) {
                continue;
            }
            // To its end, or it could yet store tools under its old settings.
            if let Some(supervisor) = running.remove(name) {
                supervisor.abort();
                drop(supervisor.await);
            }
            if !old.is_connected()
                && successor.is_none_or(|it| !Arc::ptr_eq(&it.server, &old.server))
            {
                let gone = ConnectionState::Down("its settings have changed".into());
                old.server.state.send_replace(gone);
            }
        }
        for (name, upstream) in new {
            running
                .entry(name)
                .or_insert_with(|| self.supervise(upstream));
        }
    }

    fn supervise(&self, upstream: Arc<Upstream>) -> JoinHandle<Option<()>> {
        let span = tracing::error_span!("upstream", name = upstream.name);
        let supervisor = Supervisor {
            upstream,
            registry: Arc::clone(&self.registry),
            dispatcher: Arc::clone(&self.dispatcher),
            validator: Arc::clone(&self.validator),
            cpu: Arc::clone(&self.cpu),
            tasks: self.supervisors.clone(),
        };
        (self.supervisors).spawn_until_draining(supervisor.run().instrument(span))
    }

    /// Waits briefly for the upstreams that have no tools yet, since most clients list only once.
    pub async fn await_first_tools(&self) {
        let (now, catalog) = (Instant::now(), self.registry.snapshot());
        for upstream in self.all() {
            let deadline = (now + LISTING_WAIT).min(upstream.since + STARTUP);
            if now >= deadline || upstream.pinned(&catalog).next().is_some() {
                continue;
            }
            let mut state = upstream.server.state.subscribe();
            let connected = state.wait_for(|state| matches!(state, ConnectionState::Connected(_)));
            drop(timeout_at(deadline, connected).await);
        }
    }

    pub fn all(&self) -> Vec<Arc<Upstream>> {
        self.by_name.load().values().cloned().collect()
    }

    pub fn get(&self, name: &str) -> Option<Arc<Upstream>> {
        self.by_name.load().get(name).cloned()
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
