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
pub use replay::{Recent, ReplayError};
pub use rule_impact::RuleImpact;
pub use stats::Stats;
use tokio::sync::Mutex;

use crate::config::Limits;
use crate::identity::Caller;
use crate::model::{Call, CallHead, Change};
use crate::registry::{Catalog, Registry};
use crate::runtime::{CpuLimiter, Stage, Tasks};
use crate::store::{AuditFilter, CallQuery, Cursor, Page, Store, StoreError, Summary};

const INBOX_PAGE: usize = 50;

pub struct Audit {
    store: Arc<Store>,
    registry: Arc<Registry>,
    cpu: Arc<CpuLimiter>,
    tasks: Tasks,
    impact_timeout: Duration,
    /// Held for each read of a long report.
    report_turn: Mutex<()>,
}

/// What an approver's inbox polls for.
pub struct Inbox {
    pub page: Page<Summary>,
    /// How many held calls the approver can see in all.
    pub held: i64,
    /// None if the approver can see no such call.
    pub watched: Option<CallHead>,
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
    ) -> Result<T, ReplayError> {
        let _turn = self.report_turn.lock().await;
        self.tasks.ensure_serving()?;
        Ok(read.await?)
    }

    /// Every agent's calls, newest first.
    pub async fn calls(
        &self,
        caller: &Caller,
        filter: AuditFilter,
        cursor: Option<&Cursor>,
        limit: u32,
    ) -> Result<Page<Call>, StoreError> {
        self.store
            .list_calls(
                &CallQuery::Audit(&filter, None),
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
                &held_or_decided(caller, decided),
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
        decided: bool,
        cursor: Option<&Cursor>,
        watched: &str,
    ) -> Result<Inbox, StoreError> {
        let query = held_or_decided(caller, decided);
        let page = self
            .store
            .list_summaries(&query, cursor, INBOX_PAGE)
            .await?;
        let watched = (self.store.head(watched).await?).filter(|call| caller.may_read_head(call));
        Ok(Inbox {
            page,
            held: self.store.held_count(caller.viewer()).await?,
            watched,
        })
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

fn held_or_decided(caller: &Caller, decided: bool) -> CallQuery<'_> {
    if decided {
        CallQuery::Decided(caller.viewer())
    } else {
        CallQuery::Held(caller.viewer())
    }
}
