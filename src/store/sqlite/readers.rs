//! The connections that read.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::Connection;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::connect;
use super::monitor::Monitor;
use super::prepared::{Prepared, PreparedSet};
use super::threads::Threads;
use crate::store::row::Row;
use crate::store::{Statement, StoreError};

const CONNECTIONS: usize = 4;
const LOOKUPS_PER_GROUP: usize = 256;

type Rows = Result<Vec<Row>, StoreError>;
type Lookup = (Statement, oneshot::Sender<Rows>);

pub struct Readers {
    pool: Arc<Pool>,
    lookups: mpsc::Sender<Lookup>,
}

struct Pool {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    permits: Arc<Semaphore>,
    threads: Threads,
    monitor: Arc<Monitor>,
}

impl Readers {
    pub fn start(path: PathBuf, monitor: Arc<Monitor>) -> std::io::Result<Self> {
        let pool = Arc::new(Pool {
            path,
            idle: Mutex::default(),
            permits: Arc::new(Semaphore::new(CONNECTIONS)),
            threads: Threads::new(CONNECTIONS)?,
            monitor,
        });
        let (lookups, waiting) = mpsc::channel(LOOKUPS_PER_GROUP);
        tokio::spawn(Arc::clone(&pool).look_up_in_groups(waiting));
        Ok(Self { pool, lookups })
    }

    pub async fn read(&self, statement: Statement) -> Rows {
        let read = move |reader: &Connection| Prepared::new(reader, &statement)?.query(&statement);
        self.pool.lend(read).await
    }

    pub async fn look_up(&self, statement: Statement) -> Rows {
        let (reply, answer) = oneshot::channel();
        (self.lookups.send((statement, reply)).await).map_err(|_| StoreError::Closed)?;
        answer.await.map_err(|_| StoreError::Closed)?
    }
}

impl Pool {
    /// A connection whose work has failed is closed.
    async fn lend<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        let (permit, pool) = (permit.map_err(|_| StoreError::Closed)?, Arc::clone(self));
        let work = move || {
            let _permit = permit;
            let idle = || pool.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let reader = idle().pop();
            let reader = reader.map_or_else(|| pool.connect(), Ok)?;
            let done = work(&reader)?;
            idle().push(reader);
            Ok(done)
        };
        let done = self.threads.run(work).await?;
        done.map_err(|error| self.monitor.note(error))
    }

    /// It may outlast the lock on the database, so it must not write.
    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = connect(&self.path)?;
        connection.pragma_update(None, "query_only", true)?;
        Ok(connection)
    }

    /// Reaching a thread and beginning to read cost several times as much as a lookup, so those that
    /// wait share both. The reading begins after the last was asked for, so each sees every earlier write.
    async fn look_up_in_groups(self: Arc<Self>, mut waiting: mpsc::Receiver<Lookup>) {
        while let Some(first) = waiting.recv().await {
            // Lets the tasks that can run now add theirs.
            tokio::task::yield_now().await;
            let others = std::iter::from_fn(|| waiting.try_recv().ok());
            let group = std::iter::once(first).chain(others).take(LOOKUPS_PER_GROUP);
            let (statements, replies): (Vec<_>, Vec<_>) = group.unzip();
            let found = self.lend(move |reader| query_all(reader, &statements));
            let answers = match found.await {
                Ok(found) => (found.into_iter())
                    .map(|rows| rows.map_err(|error| self.monitor.note(error)))
                    .collect(),
                Err(error) => Vec::from_iter(replies.iter().map(|_| Err(error.clone()))),
            };
            for (reply, answer) in replies.into_iter().zip(answers) {
                let _ = reply.send(answer);
            }
        }
    }
}

/// One that meets a damaged page fails alone.
fn query_all(
    reader: &Connection,
    statements: &[Statement],
) -> rusqlite::Result<Vec<rusqlite::Result<Vec<Row>>>> {
    let transaction = reader.unchecked_transaction()?;
    let mut prepared = PreparedSet::new(reader);
    let query = |statement| prepared.get(statement)?.query(statement);
    let found = statements.iter().map(query).collect();
    transaction.commit().map(|()| found)
}
