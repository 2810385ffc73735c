//! Reading the record: lists of calls, the inbox, and the trail of changes to tools. Nothing here writes.

mod impact;
mod mistakes;
mod related;
mod replay;
mod rule_impact;
mod stats;

use std::sync::Arc;
use std::time::Duration;

pub use impact::{Impact, ProposedSchema};
pub use mistakes::Mistakes;
pub use replay::Recent;
pub use rule_impact::RuleImpact;
use serde::Serialize;
pub use stats::Stats;
use tokio::sync::Mutex;
use utoipa::ToSchema;

use crate::config::Limits;
use crate::identity::Caller;
use crate::model::{Call, CallHead, Change, State};
use crate::registry::{Catalog, Registry};
use crate::runtime::{Account, CpuLimiter, Stage, Tasks, Unavailable};
use crate::store::{AuditFilter, CallQuery, Cursor, Page, Search, Store, StoreError, Summary};

const INBOX_PAGE: usize = 50;

/// Why a long report, such as stats or a replay, could not be made.
#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Audit {
    store: Arc<Store>,
    registry: Arc<Registry>,
    cpu: Arc<CpuLimiter>,
    tasks: Tasks,
    impact_timeout: Duration,
    /// Held for each read of a long report.
    report_turn: Mutex<()>,
}

/// The lists that an approver has.
#[derive(Clone, Copy)]
pub enum List {
    Held,
    Decided,
    /// Every call whose hold has ended, with a decision or without.
    History,
}

impl List {
    pub fn held_or_decided(decided: bool) -> Self {
        if decided { Self::Decided } else { Self::Held }
    }

    fn of(self, caller: &Caller) -> CallQuery<'_> {
        match self {
            Self::Held => CallQuery::Held(caller.viewer()),
            Self::Decided => CallQuery::Decided(caller.viewer()),
            Self::History => CallQuery::History(caller.viewer()),
        }
    }
}

/// What an approver's inbox polls for.
pub struct Inbox {
    pub page: Page<Summary>,
    /// How many held calls the approver can see in all.
    pub held: i64,
    /// None if the approver can see no such call.
    pub watched: Option<CallHead>,
}

/// A version of a tool that is no longer in force.
#[derive(Serialize, ToSchema)]
pub struct PastTool {
    /// Null if the trail of changes began after that version.
    description: Option<String>,
}

impl Audit {
    pub fn new(
        limits: &Limits,
        store: Arc<Store>,
        registry: Arc<Registry>,
        cpu: Arc<CpuLimiter>,
        tasks: Tasks,
    ) -> Self {
        let impact_timeout = Duration::from_millis(limits.impact_ms.into());
        Self {
            store,
            registry,
            cpu,
            tasks,
            impact_timeout,
            report_turn: Mutex::new(()),
        }
    }

    /// Makes one read of a long report. Reports take turns, so that together they use one
    /// connection, and leave the others to live calls.
    async fn in_turn<T>(
        &self,
        read: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, AuditError> {
        let _turn = self.report_turn.lock().await;
        self.tasks.ensure_serving()?;
        Ok(read.await?)
    }

    /// Every agent's calls, newest first.
    pub async fn calls(
        &self,
        caller: &Caller,
        filter: AuditFilter,
        words: Vec<String>,
        cursor: Option<&Cursor>,
        limit: u32,
    ) -> Result<Page<Call>, StoreError> {
        self.store
            .list_calls(
                &CallQuery::Audit(&filter, None),
                &Search {
                    words,
                    ..Search::default()
                },
                cursor,
                limit,
                |_| 0,
                caller.account(Stage::Row),
            )
            .await
    }

    /// The held calls that `caller` may see, or the `decided` ones. Each is shown with its tool's description.
    pub async fn approvals(
        &self,
        caller: &Caller,
        decided: bool,
        cursor: Option<&Cursor>,
        limit: u32,
        catalog: &Catalog,
    ) -> Result<Page<Call>, StoreError> {
        let description =
            |name: &str| (catalog.get(name)).map_or(0, |tool| tool.definition.description.len());
        self.store
            .list_calls(
                &List::held_or_decided(decided).of(caller),
                &Search::default(),
                cursor,
                limit,
                description,
                caller.account(Stage::Row),
            )
            .await
    }

    /// Like [`Self::approvals`], in brief. `watched` is the id of the call that is on screen.
    pub async fn inbox(
        &self,
        caller: &Caller,
        list: List,
        search: &Search,
        cursor: Option<&Cursor>,
        watched: &str,
    ) -> Result<Inbox, StoreError> {
        let page = self
            .store
            .list_summaries(&list.of(caller), search, cursor, INBOX_PAGE)
            .await?;
        let watched = (self.store.head(watched).await?).filter(|call| caller.may_read_head(call));
        Ok(Inbox {
            page,
            held: self.store.held_count(caller.viewer()).await?,
            watched,
        })
    }

    /// The tool that judged `call`, if that has been replaced or deleted since. A held call will be judged again.
    pub async fn past_tool(
        &self,
        call: &Call,
        catalog: &Catalog,
    ) -> Result<Option<PastTool>, StoreError> {
        let present = catalog.get(&call.name).map(|tool| tool.version);
        let is_past = call.state != State::Held
            && call.own_tool_in_force().is_none()
            && call.tool_version != present;
        let Some(version) = call.tool_version.filter(|_| is_past) else {
            return Ok(None);
        };
        // Not the account that holds `call`, which would wait for itself.
        let account = Account::new("(past tool)", Stage::Row);
        let description = self
            .store
            .past_description(&call.name, version, account)
            .await?;
        Ok(Some(PastTool { description }))
    }

    /// The changes of one tool, or of all, newest first.
    pub async fn changes(
        &self,
        caller: &Caller,
        tool: Option<&str>,
        cursor: Option<&str>,
        limit: u32,
    ) -> Result<Page<Change, String>, StoreError> {
        self.store
            .list_changes(tool, cursor, limit, caller.account(Stage::Row))
            .await
    }
}
