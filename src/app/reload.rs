//! Reading the configuration again, and putting all of it in force or none.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::sleep;
use utoipa::ToSchema;

use super::Services;
use super::configure::Parts;
use crate::config::{Files, Settings, differing};
use crate::dispatch::DestinationError;
use crate::model::{Change, ChangeAction, Json, Principal, SourceKind};
use crate::registry::Tool;
use crate::runtime::Unavailable;
use crate::setup::{Setup, Source};
use crate::store::StoreError;

/// In the trail. No tool can have this name, since it has a slash.
const TRAIL_NAME: &str = "config/reload";
/// How often files are read that change while they are read.
const MAX_READINGS: usize = 3;
const READING_PAUSE: Duration = Duration::from_millis(100);
/// Of a list of faults, or of changes in the log.
const MAX_LINES: usize = 100;

pub enum Trigger {
    Request(Arc<Principal>),
    Signal,
    Watch,
}

/// What a reload has done.
#[derive(Serialize, ToSchema)]
pub struct Reloaded {
    /// What was added, changed or removed, such as `keys.alice`, `rules.refunds` or `tools.send_mail`.
    changed: Vec<String>,
    /// Settings that differ from those at start, and keep their old values until a restart.
    needs_restart: Vec<String>,
    /// What `toolgate check` would warn of.
    warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error("{}", .0.join("; "))]
    Faults(Vec<String>),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<DestinationError> for ReloadError {
    fn from(error: DestinationError) -> Self {
        Self::Faults(vec![format!("notifications: {error}")])
    }
}

pub(super) struct Reloader {
    source: Source,
    settings: ArcSwap<Settings>,
    /// Locked for the whole of a reload.
    pub files: Mutex<KnownFiles>,
}

pub(super) struct KnownFiles {
    in_force: Files,
    /// As they were last judged, whether they were put in force or refused.
    pub judged: Files,
}

impl Reloader {
    pub fn new(source: Source, settings: Settings, files: Files) -> Self {
        Self {
            source,
            settings: ArcSwap::from_pointee(settings),
            files: Mutex::new(KnownFiles {
                in_force: files.clone(),
                judged: files,
            }),
        }
    }
}

/// One reading of the files.
pub(super) struct Reading {
    pub setup: Setup,
    faults: Vec<String>,
    needs_restart: Vec<String>,
}

impl Services {
    /// The settings of the last reload, or else of the start.
    pub fn reloaded_settings(&self) -> Arc<Settings> {
        self.reloader.settings.load_full()
    }

    /// It goes on if its caller stops waiting. The outcome is also logged, counted and recorded.
    pub async fn reload(self: &Arc<Self>, trigger: Trigger) -> Result<Reloaded, ReloadError> {
        let services = Arc::clone(self);
        let reload = async move {
            let mut known = services.reloader.files.lock().await;
            let outcome = match services.read_settled(&known).await {
                Ok(reading) => services.apply(reading, &mut known, &trigger).await,
                Err(fault) => Err(ReloadError::Faults(vec![fault])),
            };
            services.report(&outcome, &trigger).await;
            outcome
        };
        self.tasks.detach(reload).await
    }

    /// Reads until no file has changed meanwhile, so that all are of one moment.
    async fn read_settled(&self, known: &KnownFiles) -> Result<Reading, String> {
        if let Some(pipe) = known.in_force.pipes().next() {
            return Err(format!(
                "{} is not a regular file, so it cannot be read again",
                pipe.display()
            ));
        }
        for _ in 0..MAX_READINGS {
            let reading = self.read_files().await;
            if !reading.setup.files.have_changed() {
                return Ok(reading);
            }
            sleep(READING_PAUSE).await;
        }
        Err("the files keep changing while they are read".into())
    }

    /// Tools are checked against the limits and the allow-list in force, which a reload leaves alone.
    pub(super) async fn read_files(&self) -> Reading {
        let read = || {
            let (source, running) = (&self.reloader.source, self.reloaded_settings());
            let mut loaded = source.load();
            let needs_restart = running.needing_restart(&loaded.settings);
            let map = loaded.settings.oidc_map().to_vec();
            loaded.settings = running.reloaded(loaded.settings);
            // Otherwise whoever it leaves out would keep their role after a reload that succeeded.
            if running.oidc.is_some()
                && loaded.errors.is_empty()
                && loaded.settings.oidc_map() != map
            {
                let fault =
                    "oidc.map: it has changed together with its issuers, which takes a restart";
                loaded.errors.push(fault.into());
            }
            let mut findings = source.examine(loaded, &self.validator.schemas);
            let missing_programs = findings.setup.missing_programs();
            findings.setup.warnings.extend(missing_programs);
            Reading {
                faults: findings.take_faults().map(|it| it.0).unwrap_or_default(),
                setup: findings.setup,
                needs_restart,
            }
        };
        self.cpu.run(0, true, read).await
    }

    pub(super) async fn apply(
        &self,
        reading: Reading,
        known: &mut KnownFiles,
        trigger: &Trigger,
    ) -> Result<Reloaded, ReloadError> {
        let Setup {
            settings,
            tools,
            policy,
            warnings,
            files,
        } = reading.setup;
        let (running, mut faults) = (self.reloaded_settings(), reading.faults);
        // An empty config file is valid, and it is also what a writer leaves who has only begun.
        faults.extend(
            files
                .emptied_since(&known.in_force)
                .map(|path| format!("{} has become empty, as if half written", path.display())),
        );
        if faults.is_empty() && settings.is_open() && !running.is_open() {
            faults.push(
                "no key is left, which would give every caller all roles; that takes a restart"
                    .into(),
            );
        }
        if !faults.is_empty() {
            known.judged = files;
            return Err(ReloadError::Faults(cut(faults)));
        }

        let reloaded = Reloaded {
            changed: [running.changed_by(&settings), self.changed_tools(&tools)].concat(),
            needs_restart: reading.needs_restart,
            warnings,
        };
        let details = json!({"changed": reloaded.changed, "needs_restart": reloaded.needs_restart});
        let record = trigger.record(ChangeAction::Reloaded, details);
        let parts = Parts {
            registry: &self.registry,
            notifier: &self.notifier,
            upstreams: &self.upstreams,
            metrics: &self.metrics,
        };
        (parts.configure::<ReloadError>(&settings, tools, policy, Some(&record))).await?;
        self.reloader.settings.store(settings.into());
        (known.in_force, known.judged) = (files.clone(), files);
        Ok(reloaded)
    }

    fn changed_tools(&self, new: &[Tool]) -> Vec<String> {
        let catalog = self.registry.snapshot();
        let old = catalog.all().filter(|tool| tool.is_from_file());
        let old: BTreeMap<_, _> = old.map(|tool| (&tool.name, &tool.definition)).collect();
        let new = new.iter().map(|tool| (&tool.name, &tool.definition));
        differing("tools", &old, &new.collect())
    }

    pub(super) async fn report(&self, outcome: &Result<Reloaded, ReloadError>, trigger: &Trigger) {
        self.metrics.count_reload(outcome.is_ok());
        let trigger_name = trigger.name();
        match outcome {
            Ok(reloaded) => {
                (reloaded.warnings.iter()).for_each(|warning| tracing::warn!("{warning}"));
                if !reloaded.needs_restart.is_empty() {
                    let settings = reloaded.needs_restart.join(", ");
                    tracing::warn!(settings, "some changes need a restart");
                }
                let changed = cut(reloaded.changed.clone()).join(", ");
                tracing::info!(
                    trigger = trigger_name,
                    changed,
                    "the configuration was reloaded"
                );
            }
            Err(error) => {
                tracing::error!(trigger = trigger_name, %error, "the reload was refused, and nothing has changed");
            }
        }
        if let Err(ReloadError::Faults(faults)) = outcome {
            let record = trigger.record(ChangeAction::ReloadRefused, json!({"faults": faults}));
            if let Err(error) = self.store.record_change(&record).await {
                tracing::error!(%error, "a refused reload could not be recorded");
            }
        }
    }
}

impl Trigger {
    fn name(&self) -> &'static str {
        match self {
            Self::Request(_) => "request",
            Self::Signal => "signal",
            Self::Watch => "watch",
        }
    }

    fn record(&self, action: ChangeAction, mut details: Value) -> Change {
        details["trigger"] = self.name().into();
        Change {
            by: match self {
                Self::Request(admin) => Some(Arc::clone(admin)),
                Self::Signal | Self::Watch => None,
            },
            definition: Some(Json::from_text(details.to_string())),
            ..Change::new(action, TRAIL_NAME, 0, SourceKind::File)
        }
    }
}

fn cut(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES).len();
        lines.push(format!("and {more} more"));
    }
    lines
}
