//! The life of a call. HTTP, batches and MCP all use it. Start reading at `path.rs`.
//!
//! - A call is assessed against one catalog, and stored on condition that its tool has not changed,
//!   its totals still have room, and its grants are in force.
//! - It is sent only after its claim is stored, unless its tool has `record_once`. A result's write is
//!   retried, and never its send.
//! - Whatever writes runs in a tracked task, so a client that hangs up interrupts nothing.

mod approve;
mod assess;
mod batch;
mod cancellations;
mod cap;
mod decide;
mod dry_run;
mod follow;
mod follow_batch;
mod join;
mod lanes;
mod ledger;
mod overdue;
mod path;
mod plan_batch;
mod presence;
mod queue;
mod record_once;
mod recovery;
mod rejections;
mod report;
mod request;
mod restore;
mod send;
mod uptime;
mod waiting;
mod withdraw;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use assess::Assessor;
pub use batch::Turn;
pub use decide::DecisionRequest;
pub use dry_run::DryRun;
pub use follow::Followed;
pub use follow_batch::BatchProgress;
pub use join::{Joined, Joiner, McpRequest};
pub use path::NEW_CALL_BYTES;
pub use report::Credential;
pub use request::{RepeatKey, RequestMeta, ToolCall};
pub use waiting::WaitMode;

use crate::config::Settings;
use crate::dispatch::Dispatcher;
use crate::model::{CallError, Restore, Wording};
use crate::notify::Notifier;
use crate::registry::{Registry, ToolError};
use crate::runtime::{Budget, CpuLimiter, NoRoom, Tasks, Unavailable};
use crate::store::{Store, StoreError};
use crate::telemetry::{Metrics, Tracer};
use crate::validation::Validator;

/// An error of the calling program, or of the server. What a model should read is a [`Call`].
#[derive(Debug, thiserror::Error)]
pub enum PipelineError {
    #[error("there is no such call")]
    NoSuchCall,
    #[error("there is no such batch")]
    NoSuchBatch,
    #[error("a key cannot approve its own call")]
    OwnCall,
    #[error("this key has just lost its role")]
    NoLongerApprover,
    #[error("this key's filter does not pass the call's tool, so it cannot approve the call")]
    OutsideFilter,
    #[error(
        "this key is in none of the groups that the call is for, so it cannot approve the call"
    )]
    OutsideGroups,
    #[error("the call has changed: read it again, and send its `revision` with the approval")]
    Changed,
    #[error("this key has approved the call already; it is waiting for someone else")]
    AlreadyApproved,
    #[error(
        "this approval cannot be remembered, so it was not recorded: the call needs a `session` in its context, and a need with `remember_ms` that this key qualifies for"
    )]
    CannotRemember,
    #[error(
        "the call is not waiting for a decision: it has been decided or cancelled, has expired, or needed none"
    )]
    AlreadyDecided,
    #[error("only a call whose status is `unknown` can be resolved")]
    NotUnknown,
    #[error("the edited arguments are not valid or not allowed, so the call is still held")]
    InvalidEdit(Box<CallError>),
    #[error("this key may not send `tool`: it needs `own_tools = true`")]
    NoOwnTools,
    #[error(
        "a tool of this name is registered with an executor, so the agent cannot run it itself; leave `tool` out"
    )]
    HasExecutor,
    #[error(transparent)]
    InvalidOwnTool(ToolError),
    #[error("only the key that made a call can start it or report on it")]
    NotItsAgent,
    #[error("this token is neither a key nor a callback token of this call")]
    UnknownToken,
    #[error("only a call whose status is `cleared` can be started")]
    NotCleared,
    #[error(
        "the database was restored from a backup, and this call may have run since; it is now held for approval"
    )]
    Restored,
    #[error("the call has been started already; do not run it again")]
    AlreadyStarted,
    #[error("an agent can report only on a call that it has started")]
    NotStarted,
    #[error("the call has another result already")]
    AlreadyEnded,
    #[error("this Idempotency-Key was used for another request")]
    KeyReused,
    #[error(
        "this replica does not have the call's tool or its agent's key, so it cannot judge an edit; the call is still held"
    )]
    CannotJudgeEdit,
    #[error(
        "none of the turn's calls is within the key's limits, and its ids and names are too long to be recorded all the same"
    )]
    RefusedTurnTooLarge,
    #[error("the tool keeps changing; nothing was sent")]
    Contended,
    #[error("the request was interrupted; nothing was sent")]
    NotRecorded,
    #[error(
        "the call may have run, but could not be recorded; its tool is idempotent, so the request can be repeated"
    )]
    SentUnrecorded,
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The other parts of the gate that a call passes through.
pub struct Dependencies {
    pub registry: Arc<Registry>,
    pub validator: Arc<Validator>,
    pub store: Arc<Store>,
    pub dispatcher: Arc<Dispatcher>,
    pub notifier: Arc<Notifier>,
    pub metrics: Arc<Metrics>,
    pub tracer: Option<Arc<Tracer>>,
    pub budget: Arc<Budget>,
    pub cpu: Arc<CpuLimiter>,
    pub tasks: Tasks,
}

pub struct Pipeline {
    deps: Dependencies,
    assessor: Assessor,
    waiters: Arc<waiting::Waiters>,
    presence: Arc<presence::Presence>,
    lanes: Arc<lanes::Lanes>,
    rejections: rejections::Rejections,
    /// By agent: when the sweep next searches its queued calls.
    next_searches: Mutex<HashMap<String, Instant>>,
    /// Whether the latest commit ended in an error.
    has_failed_commit: AtomicBool,
    wording: Wording,
    /// How long past a call's deadline its claim stays valid.
    lease_margin: Duration,
    /// How long a call is left to other replicas, when this one lacks its tool or key.
    handover: Duration,
    /// The latest, if the database has ever been restored.
    restore: Option<Restore>,
}

impl Pipeline {
    /// Settles what the last run left in flight.
    pub async fn start(
        settings: &Settings,
        deps: Dependencies,
    ) -> Result<Arc<Self>, PipelineError> {
        let pipeline = Arc::new(Self {
            assessor: Assessor::new(Arc::clone(&deps.validator)),
            waiters: waiting::Waiters::start(
                settings.http.max_long_polls,
                &deps.store,
                &deps.tasks,
            ),
            presence: presence::Presence::start(&deps.store, &deps.tasks),
            lanes: Arc::default(),
            rejections: rejections::Rejections::new(settings.identical_tries),
            next_searches: Mutex::default(),
            has_failed_commit: AtomicBool::new(false),
            wording: Wording::new(settings),
            lease_margin: Duration::from_millis(settings.lease_margin_ms.into()),
            handover: Duration::from_millis(settings.handover_ms.into()),
            restore: deps.store.restore_mark().await?,
            deps,
        });
        pipeline.settle_restore().await?;
        pipeline.recover().await;
        Ok(pipeline)
    }
}
