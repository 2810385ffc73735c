//! The running gate: its parts, how they are wired, and the order in which they start and stop.

mod configure;
mod reload;
mod status;
mod sweep;
mod watch;

use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::Arc;

pub use reload::{ReloadError, Reloaded, Trigger};

use configure::Parts;
use reload::Reloader;

pub use status::GateStatus;

use crate::audit::Audit;
use crate::config::Settings;
use crate::dispatch::{DestinationError, Dispatcher, WebhookSettings};
use crate::grants::Grants;
use crate::model::Wording;
use crate::notify::Notifier;
use crate::pipeline::{Dependencies, Joiner, Pipeline, PipelineError};
use crate::registry::{Catalog, Registry};
use crate::runtime::{Budget, CpuLimiter, Tasks};
use crate::schema::Schemas;
use crate::setup::{Setup, Source};
use crate::sso::Sso;
use crate::store::{Fault, Health, OpenError, Store, StoreError};
use crate::telemetry::{ExportError, Gauges, Metrics, Tracer, UpstreamGauges};
use crate::tools::Tools;
use crate::upstream::Upstreams;
use crate::validation::Validator;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot open the database: {0}")]
    Open(#[from] OpenError),
    #[error("cannot open the database: {0}")]
    Store(#[from] StoreError),
    #[error("a receiver of notifications cannot be used: {0}")]
    Receiver(#[from] DestinationError),
    #[error("cannot check the database for calls from a backup: {0}")]
    Restore(#[from] PipelineError),
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error("cannot set up traces: {0}")]
    Traces(#[from] ExportError),
}

/// The public fields are what handlers may use. The store and the registry are not among them.
pub struct Services {
    /// As at start. See [`Self::reloaded_settings`] for the tables that a reload changes.
    pub settings: Settings,
    pub wording: Wording,
    pub tasks: Tasks,
    pub budget: Arc<Budget>,
    pub cpu: Arc<CpuLimiter>,
    pub validator: Arc<Validator>,
    pub pipeline: Arc<Pipeline>,
    pub joiner: Joiner,
    pub tools: Tools,
    pub audit: Audit,
    pub grants: Grants,
    pub upstreams: Upstreams,
    pub sso: Option<Sso>,
    pub tracer: Option<Arc<Tracer>>,
    reloader: Reloader,
    notifier: Arc<Notifier>,
    metrics: Arc<Metrics>,
    registry: Arc<Registry>,
    store: Arc<Store>,
}

impl Services {
    /// Opens the store, settles what the last run left in flight, and starts the background work.
    /// `address` is what `listen` has come to, with a real port for the links in notifications.
    pub async fn start(
        source: Source,
        setup: Setup,
        schemas: Schemas,
        address: SocketAddr,
    ) -> Result<Arc<Self>, StartError> {
        let settings = Settings {
            listen: address.to_string(),
            ..setup.settings.clone()
        };
        let (tasks, cpu) = (Tasks::default(), Arc::new(CpuLimiter::default()));
        let validator = Arc::new(Validator::new(schemas, cpu.clone()));
        let budget = Arc::new(Budget::new(&settings.limits));
        let dispatcher = Arc::new(Dispatcher::new(&settings, budget.clone()));
        let store = Arc::new(Store::open(&settings, budget.clone()).await?);
        let webhooks = WebhookSettings::new(&settings);
        let registry = Arc::new(Registry::new(store.clone(), webhooks));
        let metrics = Arc::new(Metrics::new(registry.clone())?);
        let notifier = Notifier::new(
            &settings,
            store.clone(),
            dispatcher.clone(),
            metrics.clone(),
        );
        let notifier = Arc::new(notifier);
        let upstreams = Upstreams::new(
            registry.clone(),
            dispatcher.clone(),
            validator.clone(),
            cpu.clone(),
        );
        let parts = Parts {
            registry: &registry,
            notifier: &notifier,
            upstreams: &upstreams,
            metrics: &metrics,
        };
        (parts.configure::<StartError>(&setup.settings, setup.tools, setup.policy, None)).await?;

        let tracer = settings.traces.as_ref().map(Tracer::start);
        let tracer = tracer.transpose()?.map(Arc::new);
        let dependencies = Dependencies {
            tracer: tracer.clone(),
            registry: registry.clone(),
            validator: validator.clone(),
            store: store.clone(),
            dispatcher: dispatcher.clone(),
            notifier: notifier.clone(),
            metrics: metrics.clone(),
            budget: budget.clone(),
            cpu: cpu.clone(),
            tasks: tasks.clone(),
        };
        let pipeline = Pipeline::start(&settings, dependencies).await?;
        let services = Arc::new(Self {
            wording: Wording::new(&settings),
            joiner: Joiner::new(pipeline.clone(), settings.mcp.clone()),
            tools: Tools::new(
                registry.clone(),
                store.clone(),
                validator.clone(),
                metrics.clone(),
                cpu.clone(),
                tasks.clone(),
            ),
            audit: Audit::new(
                &settings.limits,
                store.clone(),
                registry.clone(),
                cpu.clone(),
                tasks.clone(),
            ),
            grants: Grants::new(store.clone()),
            sso: Sso::start(&settings, &store, &tasks),
            reloader: Reloader::new(source, setup.settings, setup.files),
            upstreams,
            settings,
            tasks,
            budget,
            cpu,
            validator,
            pipeline,
            tracer,
            notifier,
            metrics,
            registry,
            store,
        });
        sweep::start(&services);
        watch::start(&services);
        Ok(services)
    }

    /// The keys, rules and tools of this moment, for a short look.
    pub fn in_force(&self) -> impl Deref<Target = Arc<Catalog>> + use<> {
        self.registry.catalog()
    }

    /// Finishes the calls in flight, and then stops what they needed. The next process need not wait
    /// for upstreams, or for `connections` to end: what is left of their requests only reads.
    pub async fn shut_down(&self, connections: impl Future) {
        self.tasks.drain().await;
        let hand_over = async {
            self.notifier.stop().await;
            self.store.hand_over().await;
        };
        tokio::join!(hand_over, self.upstreams.stop(), connections);
        // A request that ends may leave a last task behind.
        self.tasks.drain().await;
        self.close_database().await;
    }

    /// Keeps a SQLite file locked, since a call that is still in flight could yet be sent.
    pub async fn close_database(&self) {
        self.store.close().await;
    }

    /// Fails if the database does not answer, and no fault is known to explain that.
    pub async fn check_database(&self) -> Result<Option<Fault>, StoreError> {
        let answer = self.store.ping().await;
        match self.store.health().and_then(Health::fault) {
            None => answer.map(|()| None),
            fault => Ok(fault),
        }
    }

    /// The text exposition of the metrics.
    pub async fn render_metrics(&self) -> prometheus::Result<String> {
        let (held_calls, pending) =
            tokio::join!(self.store.held_count(None), self.notifier.pending());
        let render = || {
            let catalog = self.registry.snapshot();
            let upstreams = self.upstreams.all();
            let upstreams = upstreams.iter().map(|upstream| UpstreamGauges {
                name: &upstream.name,
                is_connected: upstream.is_connected(),
                changes: upstream.changes(&catalog).len(),
            });
            self.metrics.render(&Gauges {
                held_calls: held_calls.ok(),
                database: self.store.health(),
                pending_notifications: pending.unwrap_or_default(),
                cache: self.validator.schemas.stats(),
                upstreams: upstreams.collect(),
                budget: self.budget.stats(),
            })
        };
        self.cpu.run(0, true, render).await
    }
}
