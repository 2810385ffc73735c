//! What must survive a crash.
//!
//! The SQL is written once, in the subset that SQLite and PostgreSQL share, against the narrow
//! [`Database`] trait. A write returns only when it is durable, and every change of a call is one
//! conditional statement, so that of two racing writers exactly one wins.

mod audit_search;
mod backlog;
mod batches;
mod call_row;
mod calls;
mod changes;
mod commit;
mod counts;
mod database;
mod error;
mod file_tools;
mod grants;
mod heads;
mod health;
mod listing;
mod migrations;
mod notifications;
mod overdue;
mod postgres;
mod presence;
mod purge;
mod query;
mod restore;
mod row;
mod search;
mod sessions;
mod sized;
mod sqlite;
mod stats;
mod summaries;
#[cfg(test)]
pub mod testing;
mod tools;
mod totals;
mod uncollected;
mod verdicts;
mod waits;

use std::path::Path;
use std::sync::Arc;

use tokio::sync::broadcast;

pub use audit_search::AuditFilter;
pub use backlog::{Queued, Route};
pub use commit::NewBatch;
pub use counts::{CallCounts, MAX_COUNT};
pub use database::Hint;
use database::{Database, Statement};
pub use error::{Doubt, OpenError, StoreError};
pub use file_tools::Declaration;
pub use health::{Fault, Health};
pub use listing::{PAGE_BYTES, Page};
pub use notifications::Notification;
pub use overdue::{Deadline, Overdue};
pub use query::{CallQuery, Cursor, InvalidCursor};
pub use search::Search;
pub use sqlite::write_backup;
pub use summaries::Summary;
pub use tools::{StoredTool, ToolWrite};
pub use verdicts::PastVerdict;
pub use waits::Wait;

use crate::config::Settings;
use crate::runtime::Budget;

pub struct Store {
    database: Box<dyn Database>,
    hints: broadcast::Sender<Hint>,
    budget: Arc<Budget>,
    deferred_declarations: file_tools::Deferred,
}

/// None for PostgreSQL.
pub fn sqlite_path(settings: &Settings) -> Option<&Path> {
    let path = settings.database_url.expose().strip_prefix("sqlite:")?;
    Some(path.strip_prefix("//").unwrap_or(path).as_ref())
}

impl Store {
    /// Opens the database, creating and migrating it as needed.
    pub async fn open(settings: &Settings, budget: Arc<Budget>) -> Result<Self, OpenError> {
        let (hints, _) = broadcast::channel(1024);
        let database: Box<dyn Database> = match sqlite_path(settings) {
            Some(path) => Box::new(sqlite::Sqlite::open(path)?),
            None => Box::new(postgres::Postgres::open(settings, hints.clone()).await?),
        };
        Ok(Self {
            database,
            hints,
            budget,
            deferred_declarations: file_tools::Deferred::default(),
        })
    }

    /// Whether other processes may be using the same database.
    pub fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    /// Asks the other replicas to look now, rather than at their next poll.
    pub fn announce(&self, hint: Hint) {
        self.database.announce(hint);
    }

    /// What the other replicas announce. Hints may be lost.
    pub fn hints(&self) -> broadcast::Receiver<Hint> {
        self.hints.subscribe()
    }

    pub async fn ping(&self) -> Result<(), StoreError> {
        self.catalog_revision().await.map(drop)
    }

    /// Whether a commit made from the catalog of `revision` would be taken now, as far as can be told
    /// without one. Only on a shared database can that catalog be outdated unnoticed.
    pub async fn would_commit(&self, revision: i64) -> Result<bool, StoreError> {
        Ok(match self.is_shared() {
            true => self.catalog_revision().await? == Some(revision),
            false => self.health().and_then(Health::fault).is_none(),
        })
    }

    /// Fails while writes are known to fail.
    async fn catalog_revision(&self) -> Result<Option<i64>, StoreError> {
        self.database.check_writes()?;
        let statement = Statement::new("SELECT revision FROM catalog", []);
        let row = self.database.read(statement).await?.pop();
        row.map(|row| row.get("revision")).transpose()
    }

    /// None on PostgreSQL.
    pub fn health(&self) -> Option<Health> {
        self.database.health()
    }

    /// On SQLite, stops writing and lets another process open the database. Reads go on.
    pub async fn hand_over(&self) {
        self.database.hand_over().await;
    }

    pub async fn close(&self) {
        self.database.close().await;
    }
}
