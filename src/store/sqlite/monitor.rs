//! What SQLite's errors say about the disk and the file.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rusqlite::{Error, ErrorCode, ffi};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::store::{Fault, Health, StoreError};

/// A disk counts as full for at least this long after it has refused a write.
const QUIET: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Monitor {
    /// While the disk is full: when it last refused a write.
    refused_at: watch::Sender<Option<Instant>>,
    has_deferred: AtomicBool,
    /// Stays set, since a repair takes a restart.
    is_corrupt: AtomicBool,
    full_errors: AtomicU64,
    corrupt_errors: AtomicU64,
    other_errors: AtomicU64,
}

impl Monitor {
    /// Counts an error that could not be helped.
    pub fn note(&self, error: Error) -> StoreError {
        let is_corrupt = matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        );
        if is_corrupt && !self.is_corrupt.swap(true, Relaxed) {
            tracing::error!(%error, "{}", Fault::Corrupt);
        }
        let errors = match (is_corrupt, lacks_room(&error)) {
            (true, _) => &self.corrupt_errors,
            (_, true) => &self.full_errors,
            _ => &self.other_errors,
        };
        errors.fetch_add(1, Relaxed);
        error.into()
    }

    /// The same, for a write that calls depend on.
    pub fn note_write(&self, error: Error) -> StoreError {
        if lacks_room(&error) && self.refused_at.send_replace(Some(Instant::now())).is_none() {
            tracing::error!(%error, "{}", Fault::Full);
        }
        self.note(error)
    }

    pub fn note_room(&self) {
        if self.refused_at.send_replace(None).is_some() {
            tracing::info!("the database's disk has room again");
        }
    }

    pub fn note_deferred(&self, is_any: bool) {
        self.has_deferred.store(is_any, Relaxed);
    }

    /// Waits until the disk is full and has refused nothing for a while, so that only a trial can tell more.
    pub async fn trial_due(&self) {
        let mut changes = self.refused_at.subscribe();
        loop {
            let refused_at = *changes.borrow_and_update();
            match refused_at {
                Some(at) if at.elapsed() >= QUIET => return,
                Some(at) => sleep_until(at + QUIET).await,
                None => drop(changes.changed().await),
            }
        }
    }

    /// Puts off the next trial, after one that failed.
    pub fn postpone_trial(&self) {
        self.refused_at
            .send_modify(|at| *at = at.map(|_| Instant::now()));
    }

    pub fn health(&self) -> Health {
        Health {
            is_full: self.refused_at.borrow().is_some(),
            has_deferred: self.has_deferred.load(Relaxed),
            is_corrupt: self.is_corrupt.load(Relaxed),
            full_errors: self.full_errors.load(Relaxed),
            corrupt_errors: self.corrupt_errors.load(Relaxed),
            other_errors: self.other_errors.load(Relaxed),
        }
    }
}

/// SQLite reports a quota, a limit on file size and a file that cannot be extended as failed writes.
pub fn lacks_room(error: &Error) -> bool {
    matches!(
        code(error),
        Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE)
    )
}

fn code(error: &Error) -> Option<i32> {
    error.sqlite_error().map(|error| error.extended_code.get())
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        // When only the flush or the log's index fails, the commit is in the log, and a restart may find it there.
        let is_logged = matches!(
            code(&error),
            Some(ffi::SQLITE_IOERR_FSYNC | ffi::SQLITE_IOERR_SHMSIZE)
        );
        let error = Self::Sqlite(error.into());
        if is_logged {
            Self::InDoubt(error.into())
        } else {
            error
        }
    }
}
