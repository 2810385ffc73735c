//! One transaction of the writer, which holds many callers' writes.

use rusqlite::Connection;

use super::prepared::PreparedSet;
use crate::store::Statement;

/// Unlike rusqlite's, it parses no SQL again, and looks up each kind of statement only once.
pub struct Transaction<'a> {
    connection: &'a Connection,
    prepared: PreparedSet<'a>,
    /// A savepoint copies each page that its write changes, so there are none until one is needed.
    uses_savepoints: bool,
}

impl<'a> Transaction<'a> {
    pub fn begin(connection: &'a Connection) -> rusqlite::Result<Self> {
        let transaction = Self {
            connection,
            prepared: PreparedSet::new(connection),
            uses_savepoints: false,
        };
        transaction.control("BEGIN IMMEDIATE")?;
        Ok(transaction)
    }

    pub fn commit(self) -> rusqlite::Result<()> {
        self.control("COMMIT")
    }

    fn control(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.execute([]).map(drop)
    }

    /// All of `statements`, or none if one of them changes no row. `None` if that has undone the earlier
    /// writes too, which must then be applied again. That happens at most once.
    pub fn apply(&mut self, statements: &[Statement]) -> rusqlite::Result<Option<bool>> {
        let has_savepoint = self.uses_savepoints && statements.len() > 1;
        if has_savepoint {
            self.control("SAVEPOINT job")?;
        }
        let mut applied = 0;
        while let Some(statement) = statements.get(applied)
            && self.prepared.get(statement)?.execute(statement)?
        {
            applied += 1;
        }
        let is_whole = applied == statements.len();
        let is_partial = applied > 0 && !is_whole;
        if has_savepoint {
            if is_partial {
                self.control("ROLLBACK TO job")?;
            }
            self.control("RELEASE job")?;
        } else if is_partial {
            self.control("ROLLBACK")?;
            self.control("BEGIN IMMEDIATE")?;
            self.uses_savepoints = true;
            return Ok(None);
        }
        Ok(Some(is_whole))
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        // Should this fail too, so does the next `BEGIN`, which leads here again.
        if !self.connection.is_autocommit() {
            let _ = self.control("ROLLBACK");
        }
    }
}
