//! PostgreSQL: any number of processes, each with a pool of connections.
//!
//! - A write is an explicit transaction. Until its `COMMIT` is sent it has surely not happened, so
//!   it may be repeated on another connection; only a lost answer to `COMMIT` leaves doubt.
//! - A connection returns to the pool only after a whole exchange, never inside a transaction.
//! - Every exchange has a deadline, since a hung server closes no connection.
//! - Behind a pooler, nothing outlasts a transaction: no setting, prepared statement, lock or `LISTEN`.

mod connection;
mod group;
mod hints;
mod parameters;
mod passfile;
mod pool;
mod pooler;
mod race;
mod server;
mod session;
mod settings;
mod target;
mod tls;
mod url;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{broadcast, mpsc};
use tokio_postgres::error::Severity;

use super::database::{Database, Hint, Statement};
use super::row::Row;
use super::{OpenError, StoreError};
use crate::config::Settings;
use group::{Groups, Outcome};
use pool::{Access, Pool};
use server::Server;
use session::Session;
use target::Target;
pub use url::UrlError;

pub struct Postgres {
    pool: Arc<Pool>,
    groups: Groups,
    announcements: mpsc::Sender<Hint>,
}

impl Postgres {
    /// What other replicas announce goes to `heard`.
    pub async fn open(
        settings: &Settings,
        heard: broadcast::Sender<Hint>,
    ) -> Result<Self, OpenError> {
        let target = Target::read(settings.database_url.expose(), |it| std::env::var_os(it))?;
        let time_limit = Duration::from_millis(settings.database_timeout_ms.get().into());
        let server = Arc::new(Server::new(target, time_limit, heard));
        let size = settings.database_connections.get().into();
        let pool = Arc::new(Pool::new(Arc::clone(&server), size, time_limit)?);
        let lease = pool.lend(Access::Write).await?;
        if lease.pooled_settings.is_some() {
            tracing::info!(
                "PostgreSQL is behind a pooler, so replicas poll for each other's changes"
            );
        }
        let announcements = hints::relay(server, time_limit);
        // Without a deadline: it may take long, or wait for another replica's migration.
        let lost = pool.await_loss(&lease);
        tokio::select! {
            migrated = Session(lease).migrate() => migrated?,
            () = lost => return Err(StoreError::Timeout(time_limit).into()),
        }
        Ok(Self {
            groups: Groups::start(Arc::clone(&pool)),
            pool,
            announcements,
        })
    }
}

#[async_trait]
impl Database for Postgres {
    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        let statement = &statement;
        let query = |session: Session| async move {
            let rows = session.query(statement).await;
            (session, rows)
        };
        let (mut session, rows) = Session::exchange(&self.pool, Access::Read, query).await?;
        session
            .0
            .note_carried(rows.iter().map(Row::bytes).max().unwrap_or(0));
        session.0.release();
        Ok(rows)
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        let statements = &match self.groups.write(statements).await {
            Outcome::Ended(result) => return result,
            Outcome::Returned(statements) => statements,
        };
        let stage = |mut session: Session| async move {
            let is_staged = session.stage(statements).await;
            (session, is_staged)
        };
        let (mut session, is_staged) = Session::exchange(&self.pool, Access::Write, stage).await?;
        session
            .0
            .note_carried(statements.iter().map(Statement::bytes).sum());
        if is_staged {
            session.commit(self.pool.time_limit).await?;
        } else {
            session.0.release();
        }
        Ok(is_staged)
    }

    fn check_writes(&self) -> Result<(), StoreError> {
        match self.pool.has_overdue_commits() {
            true => Err(StoreError::Stalled),
            false => Ok(()),
        }
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn announce(&self, hint: Hint) {
        // With the queue full, the others find out at their next poll.
        let _ = self.announcements.try_send(hint);
    }

    async fn close(&self) {
        self.pool.close();
    }
}

/// Whether the server rejected the statement, as opposed to the connection ending.
fn is_statement_error(error: &tokio_postgres::Error) -> bool {
    error
        .as_db_error()
        .is_some_and(|error| error.parsed_severity() == Some(Severity::Error))
}

/// Without the server's `DETAIL`, which may quote a row.
pub fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(error), _) => format!("{} (SQLSTATE {})", error.message(), error.code().code()),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Postgres(error.into())
    }
}
