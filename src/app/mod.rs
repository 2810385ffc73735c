//! The running gate: its parts, how they are wired, and the order in which they start and stop.

mod sweep;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use crate::audit::Audit;
use crate::config::Settings;
use crate::dispatch::{DestinationError, Dispatcher, WebhookSettings};
use crate::grants::Grants;
use crate::identity::Access;
use crate::model::Wording;
use crate::notify::Notifier;
use crate::pipeline::{Dependencies, Joiner, Pipeline};
use crate::policy::Policy;
use crate::registry::{ListingSizes, Registry, Tool, ToolSource};
use crate::runtime::{Budget, CpuLimiter, Tasks};
use crate::schema::Schemas;
use crate::store::{Declaration, Fault, Health, OpenError, Store, StoreError};
use crate::telemetry::{Gauges, Metrics, UpstreamGauges};
use crate::tools::Tools;
use crate::upstream::{Upstream, Upstreams};
use crate::validation::Validator;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot open the database: {0}")]
    Open(#[from] OpenError),
    #[error("cannot open the database: {0}")]
    Store(#[from] StoreError),
    #[error("a receiver of notifications cannot be used: {0}")]
    Receiver(#[from] DestinationError),
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
}

/// The public fields are what handlers may use. The store and the registry are not among them.
pub struct Services {
    pub settings: Settings,
    pub wording: Wording,
    pub tasks: Tasks,
    pub budget: Arc<Budget>,
    pub cpu: Arc<CpuLimiter>,
    pub access: Arc<Access>,
    pub validator: Arc<Validator>,
    pub pipeline: Arc<Pipeline>,
    pub joiner: Joiner,
    pub tools: Tools,
    pub audit: Audit,
    pub grants: Grants,
    pub upstreams: Upstreams,
    notifier: Arc<Notifier>,
    metrics: Arc<Metrics>,
    registry: Arc<Registry>,
    store: Arc<Store>,
}

impl Services {
    /// Opens the store, settles what the last run left in flight, and starts the background work.
    pub async fn start(
        settings: Settings,
        schemas: Schemas,
        from_files: Vec<Tool>,
        policy: Policy,
    ) -> Result<Arc<Self>, StartError> {
        let (tasks, cpu) = (Tasks::default(), Arc::new(CpuLimiter::default()));
        let access = Arc::new(Access::new(&settings));
        let validator = Arc::new(Validator::new(schemas, cpu.clone()));
        let budget = Arc::new(Budget::new(&settings.limits));
        let dispatcher = Arc::new(Dispatcher::new(&settings, budget.clone()));
        let store = Arc::new(Store::open(&settings, budget.clone()).await?);

        let upstreams: BTreeMap<_, _> = (settings.upstreams.iter())
            .map(|(name, own)| (name.clone(), Arc::new(Upstream::new(name, own))))
            .collect();
        let sources = (upstreams.iter())
            .map(|(name, upstream)| (name.clone(), upstream.clone() as Arc<dyn ToolSource>))
            .collect();
        let webhooks = WebhookSettings::new(&settings);
        let rules = (settings.rules.iter())
            .map(|(name, own)| Declaration::settings("rules", name, &json!(own)));
        let declared = (settings.upstreams.iter())
            .map(|(name, own)| Declaration::settings("upstreams", name, &own.tool_settings()))
            .chain(rules)
            .collect();
        let sizes = ListingSizes::new(&settings, from_files.iter().map(|tool| tool.name.as_str()));
        let registry = Registry::open(
            store.clone(),
            webhooks,
            from_files,
            sources,
            declared,
            sizes,
        );
        let registry = Arc::new(registry.await?);
        let metrics = Arc::new(Metrics::new(registry.clone())?);
        for rule in policy.rules() {
            metrics.declare_rule(&rule.name, rule.is_enforced());
        }
        let notifier = Arc::new(Notifier::start(
            &settings,
            store.clone(),
            &dispatcher,
            metrics.clone(),
        )?);

        let dependencies = Dependencies {
            access: access.clone(),
            registry: registry.clone(),
            validator: validator.clone(),
            policy: policy.into(),
            store: store.clone(),
            dispatcher: dispatcher.clone(),
            notifier: notifier.clone(),
            metrics: metrics.clone(),
            budget: budget.clone(),
            cpu: cpu.clone(),
            tasks: tasks.clone(),
        };
        let pipeline = Pipeline::start(&settings, dependencies).await;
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
                access.clone(),
                cpu.clone(),
                tasks.clone(),
            ),
            grants: Grants::new(store.clone()),
            upstreams: Upstreams::start(upstreams, registry.clone(), &dispatcher, &validator, &cpu),
            settings,
            tasks,
            budget,
            cpu,
            access,
            validator,
            pipeline,
            notifier,
            metrics,
            registry,
            store,
        });
        sweep::start(&services);
        Ok(services)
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
            let upstreams = self.upstreams.all().map(|upstream| UpstreamGauges {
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
