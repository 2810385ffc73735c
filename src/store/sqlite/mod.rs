//! Embedded SQLite: one process, one writer, a few readers.

mod backup;
mod decimals;
mod files;
mod monitor;
mod prepared;
mod queue;
mod readers;
mod space;
mod threads;
mod transaction;
mod vacuum;
mod writer;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::database::{Database, Hint, Statement};
use super::row::Row;
use super::{Health, OpenError, StoreError, migrations};
pub use backup::write_backup;
use files::Files;
use monitor::Monitor;
use readers::Readers;
use space::{Space, number};
use threads::Threads;
use writer::Writer;

/// `FULL`, because a claim that is lost with the power would allow a second execution.
const WRITER_PRAGMAS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA wal_autocheckpoint = 4000;";

pub struct Sqlite {
    files: Files,
    jobs: queue::Sender,
    writer: writer::Handle,
    monitor: Arc<Monitor>,
    readers: Readers,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Self::start(path).map_err(|cause| OpenError::File {
            path: path.to_owned(),
            cause: cause.into(),
        })
    }

    fn start(path: &Path) -> Result<Self, OpenError> {
        let files = Files::lock(path)?;
        let mut connection = connect_writer(&files.path)?;
        let mut space = Space::new(&connection, &files.path)?;
        migrate(&mut connection, &space)?;
        files.mark_created();
        decimals::register(&connection)?;

        // What fails from here on leaves a gate that can still be read, and says what is wrong.
        let monitor = Arc::new(Monitor::default());
        if let Err(error) = vacuum::rebuild_at_start(&connection, &space, &files.path) {
            let error = monitor.note(error);
            tracing::warn!(%error, "the database could not be rebuilt, and keeps its size");
        }
        for checked in [space.measure_calls(&connection), check_tables(&connection)] {
            let _ = checked.map_err(|error| monitor.note(error));
        }
        let mut writer = Writer::new(connection, space, Arc::clone(&monitor));
        writer.check_room();
        let (jobs, queue) = queue::channel();
        Ok(Self {
            readers: Readers::start(files.path.clone(), Arc::clone(&monitor))?,
            files,
            jobs,
            writer: writer::Handle::start(writer, queue, Threads::new(1)?),
            monitor,
        })
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise a statement may be planned again for each new value of a parameter.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // Otherwise the last one to close deletes the log, whose room a start on a full disk needs.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

fn connect_writer(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connect(path)?;
    // It can be chosen only before the first page is written.
    if number(&connection, "PRAGMA page_count")? == 0 {
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    }
    connection.execute_batch(WRITER_PRAGMAS)?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, space: &Space) -> Result<(), OpenError> {
    let format = number(connection, "PRAGMA user_version")?;
    for (number, script) in migrations::after(format, "TEXT")? {
        let transaction = connection.transaction()?;
        transaction.execute_batch(&script)?;
        transaction.pragma_update(None, "user_version", number)?;
        space.reserve(&transaction)?;
        transaction.commit()?;
    }
    Ok(())
}

/// Finds each table's first and last row, which takes a few pages. Other damage shows when it is read.
fn check_tables(connection: &Connection) -> rusqlite::Result<()> {
    let mut tables = connection.prepare(
        "SELECT format('SELECT (SELECT min(rowid) FROM \"%w\"), (SELECT max(rowid) FROM \"%w\")', name, name) \
         FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND NOT wr",
    )?;
    let mut checks = tables.query_map([], |row| row.get::<_, String>(0))?;
    checks.try_for_each(|sql| connection.query_row(&sql?, [], |_| Ok(())))
}

#[async_trait]
impl Database for Sqlite {
    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        self.readers.read(statement).await
    }

    async fn look_up(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        self.readers.look_up(statement).await
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        self.jobs.write(statements).await
    }

    async fn write_or_defer(&self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        self.writer.run(|it| it.write_or_defer(statements)).await?
    }

    async fn shrink(&self) -> Result<bool, StoreError> {
        self.writer.run(Writer::shrink).await?
    }

    fn health(&self) -> Option<Health> {
        Some(self.monitor.health())
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn announce(&self, _: Hint) {}

    async fn hand_over(&self) {
        self.close().await;
        match self.files.unlock() {
            Ok(()) => tracing::info!("the database is free for another process"),
            Err(error) => tracing::warn!(%error, "the database stays locked until the exit"),
        }
    }

    /// Ends all writing, with a checkpoint. Reads go on.
    async fn close(&self) {
        if let Err(error) = self.writer.close().await {
            tracing::warn!(%error, "the last checkpoint failed; the next start reads the log");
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
        let connection = connect_writer(&folder.path().join("db")).unwrap();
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
        // They share a commit, and those that fail halfway must neither undo nor repeat another.
        let writes = [&[0][..], &[1, 7], &[1, 2], &[3, 7], &[7, 3], &[3]]
            .map(|steps| database.write(steps.iter().copied().map(bump).collect()));
        let applied = futures_util::future::try_join_all(writes).await.unwrap();
        assert_eq!(applied, [true, false, true, false, false, true]);
        let rows = database
            .read(Statement::new("SELECT revision FROM catalog", []))
            .await
            .unwrap();
        assert_eq!(rows[0].get::<i64>("revision").unwrap(), 4);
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

    #[tokio::test]
    async fn lookups_that_share_a_group_each_get_their_own_rows_and_see_earlier_writes() {
        let folder = tempfile::tempdir().unwrap();
        let database = Sqlite::open(&folder.path().join("db")).unwrap();
        for revision in 1..=2 {
            let bump = Statement::new("UPDATE catalog SET revision = revision + 1", []);
            assert!(database.write(vec![bump]).await.unwrap());
            let sql = "SELECT revision + ?1 AS sum FROM catalog";
            let lookups = (0..600).map(|n: i64| database.look_up(Statement::new(sql, [n.into()])));
            let invalid = database.look_up(Statement::new("SELECT nothing_such FROM catalog", []));
            let (failed, found) =
                tokio::join!(invalid, futures_util::future::try_join_all(lookups));
            let sums = (found.unwrap().into_iter()).map(|rows| rows[0].get::<i64>("sum").unwrap());
            assert!(failed.is_err() && sums.eq(revision..revision + 600));
        }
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
