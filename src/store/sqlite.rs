//! Embedded SQLite: one process, one writer, a few readers.
//!
//! The writer puts all waiting writes into one transaction and answers them after its commit, so
//! concurrent calls share an fsync and a lone call waits for nobody.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ToSql, TransactionBehavior, params_from_iter};
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::database::{Cell, Database, Hint, Row, Statement, StoreError};
use super::migrations;
use crate::model::Timestamp;

const WRITES_PER_COMMIT: usize = 256;
const GATHERING_ROUNDS: usize = 16;
const WAITING_WRITES: usize = 4096;
const READERS: usize = 4;

/// `FULL`, because a claim that is lost with the power would allow a second execution.
const PRAGMAS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_size_limit = 67108864;";

struct Job {
    statements: Vec<Statement>,
    reply: oneshot::Sender<Result<bool, StoreError>>,
}

pub struct Sqlite {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    idle_readers: Arc<Mutex<Vec<Connection>>>,
    reader_places: Arc<Semaphore>,
    _lock: File,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Self::start(path)
            .map_err(|error| StoreError::Failed(format!("{}: {error}", path.display())))
    }

    fn start(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        if path
            .to_str()
            .is_some_and(|text| text == ":memory:" || text.contains('?'))
        {
            return Err(
                "expected the plain path of a file: toolgate keeps its promises on disk".into(),
            );
        }
        path.parent().map(std::fs::create_dir_all).transpose()?;
        open_private(path)?;
        // Resolved, so that two spellings of one file meet at one lock.
        let path = path.canonicalize()?;
        let lock = open_private(&path.with_added_extension("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                "another toolgate process is using this database; stop it, use another file, or use PostgreSQL for replicas".to_owned()
            }
            TryLockError::Error(error) => error.to_string(),
        })?;

        let mut writer = connect(&path)?;
        migrate(&mut writer)?;
        let (jobs, queue) = mpsc::channel(WAITING_WRITES);
        tokio::spawn(run_writer(writer, queue));
        Ok(Self {
            path,
            jobs,
            idle_readers: Arc::default(),
            reader_places: Arc::new(Semaphore::new(READERS)),
            _lock: lock,
        })
    }
}

/// For its owner alone, since the database holds executors' secrets.
fn open_private(path: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch(PRAGMAS)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise a statement may be planned again for each new value of a parameter.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // Constant within a statement, so that a comparison with it can use an index.
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function("now_ms", 0, flags, |_| Ok(Timestamp::now().0))?;
    Ok(connection)
}

fn migrate(connection: &mut Connection) -> Result<(), StoreError> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for (number, script) in migrations::after(format, "TEXT")? {
        let transaction = connection.transaction()?;
        transaction.execute_batch(&script)?;
        transaction.pragma_update(None, "user_version", number)?;
        transaction.commit()?;
    }
    Ok(())
}

/// A task, and not a thread of its own: a group then crosses between threads once, not each write.
async fn run_writer(mut connection: Connection, mut queue: mpsc::Receiver<Job>) {
    let mut group = Vec::new();
    while gather(&mut queue, &mut group).await {
        let work = move || {
            let applied = commit(&mut connection, &group).map_err(StoreError::from);
            (connection, group, applied)
        };
        let applied;
        (connection, group, applied) = match tokio::task::spawn_blocking(work).await {
            Ok(done) => done,
            Err(_) => return,
        };
        for (index, job) in group.drain(..).enumerate() {
            let _ = job.reply.send(
                applied
                    .as_ref()
                    .map(|flags| flags.get(index) == Some(&true))
                    .map_err(Clone::clone),
            );
        }
    }
}

/// Waits for a write, and lets the tasks that can run now add theirs. False once none can come.
async fn gather(queue: &mut mpsc::Receiver<Job>, group: &mut Vec<Job>) -> bool {
    queue.recv_many(group, WRITES_PER_COMMIT).await;
    for _ in 0..GATHERING_ROUNDS {
        tokio::task::yield_now().await;
        if queue.is_empty() {
            break;
        }
        queue
            .recv_many(group, WRITES_PER_COMMIT - group.len())
            .await;
    }
    !group.is_empty()
}

/// Any error fails the whole group: a full disk may have rolled back the transaction already.
fn commit(connection: &mut Connection, group: &[Job]) -> rusqlite::Result<Vec<bool>> {
    let mut transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut applied = Vec::with_capacity(group.len());
    for job in group {
        applied.push(if job.statements.len() == 1 {
            apply(&transaction, &job.statements)?
        } else {
            let savepoint = transaction.savepoint()?;
            let whole = apply(&savepoint, &job.statements)?;
            if whole {
                savepoint.commit()
            } else {
                savepoint.finish()
            }?;
            whole
        });
    }
    transaction.commit()?;
    Ok(applied)
}

fn apply(connection: &Connection, statements: &[Statement]) -> rusqlite::Result<bool> {
    for statement in statements {
        if connection
            .prepare_cached(&statement.sql)?
            .execute(params_from_iter(&statement.parameters))?
            == 0
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn query(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    let mut prepared = connection.prepare_cached(&statement.sql)?;
    let columns = prepared.column_count();
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Integer(integer) => Ok(Cell::from(integer)),
        other => Ok(Cell::from(other.as_str_or_null()?)),
    };
    let rows = prepared.query_map(params_from_iter(&statement.parameters), |row| {
        (0..columns)
            .map(|column| cell(row.get_ref(column)?))
            .collect::<rusqlite::Result<Vec<_>>>()
            .map(Row::from)
    })?;
    rows.collect()
}

#[async_trait]
impl Database for Sqlite {
    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        let place = Arc::clone(&self.reader_places)
            .acquire_owned()
            .await
            .map_err(stopped)?;
        let (path, idle) = (self.path.clone(), Arc::clone(&self.idle_readers));
        let work = move || {
            let _place = place;
            let reader = idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let reader = reader.map_or_else(|| connect(&path), Ok)?;
            let rows = query(&reader, &statement)?;
            idle.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(reader);
            Ok(rows)
        };
        tokio::task::spawn_blocking(work).await.map_err(stopped)?
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        let (reply, answer) = oneshot::channel();
        self.jobs
            .send(Job { statements, reply })
            .await
            .map_err(stopped)?;
        answer.await.map_err(stopped)?
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn announce(&self, _: Hint) {}

    /// Folds the log into the main file, so that a copy of that file alone is whole.
    async fn close(&self) {
        if let Err(error) = self
            .read(Statement::new("PRAGMA wal_checkpoint(TRUNCATE)", []))
            .await
        {
            tracing::warn!(%error, "the last checkpoint failed; the next start reads the log");
        }
    }
}

fn stopped<E>(_: E) -> StoreError {
    StoreError::Failed("the database has been closed".into())
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        // The commit is in the log by then, and a restart may find it there.
        if error
            .sqlite_error()
            .is_some_and(|error| error.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_FSYNC)
        {
            Self::InDoubt(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}

impl ToSql for Cell {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Integer(value) => value.to_sql(target),
            Self::Text(value) => value.to_sql(target),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Killing a process leaves the system's cache intact, so only these show that power may fail.
    #[test]
    fn commits_are_synced() {
        let folder = tempfile::tempdir().unwrap();
        let connection = connect(&folder.path().join("db")).unwrap();
        let mode: String = connection
            .pragma_query_value(None, "journal_mode", |row| row.get(0))
            .unwrap();
        let synchronous: i64 = connection
            .pragma_query_value(None, "synchronous", |row| row.get(0))
            .unwrap();
        assert_eq!((mode.as_str(), synchronous), ("wal", 2));
    }

    #[tokio::test]
    async fn a_write_is_all_or_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let database = Sqlite::open(&folder.path().join("db")).unwrap();
        let bump = |from: i64| {
            Statement::new(
                "UPDATE catalog SET revision = ?1 + 1 WHERE revision = ?1",
                [from.into()],
            )
        };
        assert!(!database.write(vec![bump(0), bump(7)]).await.unwrap());
        assert!(database.write(vec![bump(0), bump(1)]).await.unwrap());
        let mut rows = database
            .read(Statement::new("SELECT revision FROM catalog", []))
            .await
            .unwrap();
        assert_eq!(rows[0].integer().unwrap(), 2);
    }

    #[test]
    fn a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Connection::open(&path)
            .unwrap()
            .pragma_update(None, "user_version", 99)
            .unwrap();
        assert!(
            Sqlite::open(&path)
                .err()
                .unwrap()
                .to_string()
                .contains("format 99")
        );
    }
}
