//! Embedded SQLite: one process, one writer, a few readers.

mod decimals;
mod prepared;
mod writer;

use std::fs::{File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::database::{Database, Hint, Statement};
use super::row::Row;
use super::{OpenError, StoreError, migrations};
use prepared::Prepared;
use writer::Job;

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

pub struct Sqlite {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    idle_readers: Arc<Mutex<Vec<Connection>>>,
    reader_permits: Arc<Semaphore>,
    _lock: File,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Self::start(path).map_err(|cause| OpenError::File {
            path: path.to_owned(),
            cause: cause.into(),
        })
    }

    fn start(path: &Path) -> Result<Self, OpenError> {
        if path
            .to_str()
            .is_some_and(|text| text == ":memory:" || text.contains('?'))
        {
            return Err(OpenError::NotAFile);
        }
        path.parent().map(std::fs::create_dir_all).transpose()?;
        open_private(path)?;
        // Resolved, so that two spellings of one file meet at one lock.
        let path = path.canonicalize()?;
        let lock = open_private(&path.with_added_extension("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Locked,
            TryLockError::Error(error) => error.into(),
        })?;

        let mut connection = connect(&path)?;
        migrate(&mut connection)?;
        decimals::register(&connection)?;
        let (jobs, queue) = mpsc::channel(WAITING_WRITES);
        tokio::spawn(writer::run(connection, queue));
        Ok(Self {
            path,
            jobs,
            idle_readers: Arc::default(),
            reader_permits: Arc::new(Semaphore::new(READERS)),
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
    Ok(connection)
}

fn migrate(connection: &mut Connection) -> Result<(), OpenError> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for (number, script) in migrations::after(format, "TEXT")? {
        let transaction = connection.transaction()?;
        transaction.execute_batch(&script)?;
        transaction.pragma_update(None, "user_version", number)?;
        transaction.commit()?;
    }
    Ok(())
}

#[async_trait]
impl Database for Sqlite {
    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        let permit = Arc::clone(&self.reader_permits)
            .acquire_owned()
            .await
            .map_err(closed)?;
        let (path, idle) = (self.path.clone(), Arc::clone(&self.idle_readers));
        let work = move || {
            let _permit = permit;
            let reader = idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let reader = reader.map_or_else(|| connect(&path), Ok)?;
            let rows = Prepared::new(&reader, &statement)?.query(&statement)?;
            idle.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(reader);
            Ok(rows)
        };
        tokio::task::spawn_blocking(work).await.map_err(closed)?
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        let (reply, answer) = oneshot::channel();
        self.jobs
            .send(Job { statements, reply })
            .await
            .map_err(closed)?;
        answer.await.map_err(closed)?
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

fn closed<E>(_: E) -> StoreError {
    StoreError::Closed
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        let is_fsync = (error.sqlite_error())
            .is_some_and(|error| error.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_FSYNC);
        let error = Self::Sqlite(error.into());
        // When only the flush fails, the commit is in the log, and a restart may find it there.
        if is_fsync {
            Self::InDoubt(error.into())
        } else {
            error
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
        let rows = database
            .read(Statement::new("SELECT revision FROM catalog", []))
            .await
            .unwrap();
        assert_eq!(rows[0].get::<i64>("revision").unwrap(), 2);
    }

    #[tokio::test]
    async fn an_error_undoes_its_write_and_the_next_one_works() {
        let folder = tempfile::tempdir().unwrap();
        let database = Sqlite::open(&folder.path().join("db")).unwrap();
        let bump = || Statement::new("UPDATE catalog SET revision = revision + 1", []);
        for invalid in [
            "INSERT INTO catalog VALUES (NULL)",
            "UPDATE catalog SET revision = NULL",
        ] {
            let write = database.write(vec![bump(), Statement::new(invalid, [])]);
            assert!(write.await.unwrap_err().to_string().contains("NOT NULL"));
        }
        assert!(database.write(vec![bump()]).await.unwrap());
        let revision = Statement::new("SELECT revision FROM catalog", []);
        assert_eq!(
            database.read(revision).await.unwrap()[0]
                .get::<i64>("revision")
                .unwrap(),
            1
        );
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
