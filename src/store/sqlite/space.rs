//! Keeps a full disk from becoming a dead end. Freeing space takes writes, so three things hold:
//!
//! - The main file is extended before a commit, and not by the checkpoint after it. So a checkpoint
//!   needs no room, and the log can always start over.
//! - The log keeps a least size, in which a step of the purge fits.
//! - A new call must leave room to rewrite the largest open one, which has to end before it is purged.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Error, FileControl, MAIN_DB, Result, ffi};

use super::files::open_private;

const LEAST_LOG_BYTES: i64 = 4 << 20;
/// A longer log is cut back when it starts over.
const LONGEST_LOG_BYTES: i64 = 64 << 20;
/// What new calls leave for small results, and for the records of a start.
const SPARE_BYTES: i64 = 256 << 10;

/// How long a checkpoint keeps the writer waiting for readers.
const READERS_WAIT: Duration = Duration::from_millis(250);
/// How long a write waits for another program's. This is rusqlite's default.
const WRITERS_WAIT: Duration = Duration::from_secs(5);

pub struct Space {
    log: PathBuf,
    pub page_bytes: i64,
    /// No less than the size of any open call.
    largest_call: i64,
}

impl Space {
    pub fn new(connection: &Connection, path: &Path) -> Result<Self> {
        let page_bytes = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        // Without a chunk size, SQLite ignores a size hint.
        let mut chunk: i32 = page_bytes;
        connection.file_control(Some(MAIN_DB), FileControl::ChunkSize(&mut chunk))?;
        connection.pragma_update(None, "journal_size_limit", LONGEST_LOG_BYTES)?;
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        Ok(Self {
            log: log.into(),
            page_bytes: page_bytes.into(),
            largest_call: 0,
        })
    }

    /// The bytes of the database that are in use, and those that are free within it.
    pub fn usage(&self, connection: &Connection) -> Result<(i64, i64)> {
        let pages = number(connection, "PRAGMA page_count")?;
        let free = number(connection, "PRAGMA freelist_count")?;
        Ok(((pages - free) * self.page_bytes, free * self.page_bytes))
    }

    /// A row is rewritten in the log and in the main file before its old pages are free.
    pub fn headroom(&self) -> i64 {
        headroom(self.largest_call)
    }

    /// Extends the main file to hold the open transaction.
    pub fn reserve(&self, connection: &Connection) -> Result<()> {
        self.reserve_with(connection, 0)
    }

    /// The same, with headroom, for a transaction whose largest new call has `bytes`.
    pub fn reserve_for_call(&mut self, connection: &Connection, bytes: usize) -> Result<()> {
        let largest = self.largest_call.max(bytes.try_into().unwrap_or(i64::MAX));
        self.reserve_with(connection, headroom(largest))?;
        self.largest_call = largest;
        Ok(())
    }

    /// The same, with `room` bytes free. The next checkpoint cuts off what lies beyond the last page.
    pub fn reserve_with(&self, connection: &Connection, room: i64) -> Result<()> {
        let (used, free) = self.usage(connection)?;
        let mut length = used.saturating_add(free.max(room));
        connection.file_control(Some(MAIN_DB), FileControl::SizeHint(&mut length))
    }

    /// Lowers the headroom once large calls have ended.
    pub fn forget_ended_calls(&mut self, connection: &Connection) -> Result<()> {
        if self.largest_call > SPARE_BYTES {
            self.measure_calls(connection)?;
        }
        Ok(())
    }

    pub fn measure_calls(&mut self, connection: &Connection) -> Result<()> {
        let sql = "SELECT coalesce(max(octet_length(raw_arguments) + coalesce(octet_length(arguments), 0) \
            + coalesce(octet_length(own_tool), 0)), 0) FROM calls \
            WHERE state = 'pending_approval' OR state = 'queued' OR state = 'running'";
        self.largest_call = number(connection, sql)?;
        Ok(())
    }

    /// Fails unless there is room for some new calls. It leaves the files no larger than they must be.
    pub fn check(&mut self, connection: &Connection) -> Result<()> {
        self.compact(connection)?;
        self.extend_log()?;
        self.forget_ended_calls(connection)?;
        let reserved = self.reserve_with(connection, self.headroom().saturating_add(SPARE_BYTES));
        reserved.and(self.compact(connection).map(drop))
    }

    /// Folds the log into the main file, and cuts both back. False if a reader was in the way.
    pub fn compact(&self, connection: &Connection) -> Result<bool> {
        let is_whole = checkpoint(connection, "PRAGMA wal_checkpoint(RESTART)")?;
        // The first commit of a new log cuts it to this limit. `TRUNCATE` would give away all of it.
        connection.pragma_update(None, "journal_size_limit", LEAST_LOG_BYTES)?;
        let committed = number(connection, "PRAGMA user_version")
            .and_then(|format| connection.pragma_update(None, "user_version", format));
        connection.pragma_update(None, "journal_size_limit", LONGEST_LOG_BYTES)?;
        committed.map(|()| is_whole)
    }

    /// Folds the log into the main file, so that a copy of that file alone is whole. The log is left
    /// as zeros, which mean nothing to SQLite, and keep its room for the next start.
    pub fn empty_log(&self, connection: &Connection) -> Result<()> {
        if !checkpoint(connection, "PRAGMA wal_checkpoint(TRUNCATE)")? {
            return Err(failure(ffi::SQLITE_BUSY, "a reader is in the way"));
        }
        // The next start tries again, and reports it.
        let _ = self.extend_log();
        Ok(())
    }

    /// SQLite holds no lock on the log itself, which closing another handle to it would drop.
    fn extend_log(&self) -> Result<()> {
        let extend = || {
            let mut log = open_private(&self.log)?;
            let missing = (LEAST_LOG_BYTES.unsigned_abs()).saturating_sub(log.metadata()?.len());
            io::copy(&mut io::repeat(0).take(missing), &mut log).map(drop)
        };
        extend().map_err(|error| failure(ffi::SQLITE_IOERR_WRITE, error))
    }
}

fn headroom(largest_call: i64) -> i64 {
    largest_call.saturating_mul(2).saturating_add(SPARE_BYTES)
}

/// False if it could not finish.
fn checkpoint(connection: &Connection, sql: &str) -> Result<bool> {
    connection.busy_timeout(READERS_WAIT)?;
    let is_busy = number(connection, sql);
    connection.busy_timeout(WRITERS_WAIT)?;
    Ok(is_busy? == 0)
}

pub fn number(connection: &Connection, sql: &str) -> Result<i64> {
    connection
        .prepare_cached(sql)?
        .query_row([], |row| row.get(0))
}

fn failure(code: i32, why: impl ToString) -> Error {
    Error::SqliteFailure(ffi::Error::new(code), Some(why.to_string()))
}
