//! One transaction of the writer, which holds many callers' writes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rusqlite::Connection;

use super::prepared::Prepared;
use crate::store::Statement;

/// Unlike rusqlite's, it parses no SQL again, and looks up each kind of statement only once.
pub struct Transaction<'a> {
    connection: &'a Connection,
    prepared: BTreeMap<Cow<'static, str>, Prepared<'a>>,
}

impl<'a> Transaction<'a> {
    pub fn begin(connection: &'a Connection) -> rusqlite::Result<Self> {
        let transaction = Self {
            connection,
            prepared: BTreeMap::new(),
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

    /// All of `statements`, or none if one of them changes no row.
    pub fn apply(&mut self, statements: &[Statement]) -> rusqlite::Result<bool> {
        if let [only] = statements {
            return self.execute(only);
        }
        self.control("SAVEPOINT job")?;
        let mut outcomes = statements.iter().map(|statement| self.execute(statement));
        let is_whole = outcomes
            .find(|outcome| *outcome != Ok(true))
            .unwrap_or(Ok(true))?;
        if !is_whole {
            self.control("ROLLBACK TO job")?;
        }
        self.control("RELEASE job")?;
        Ok(is_whole)
    }

    fn execute(&mut self, statement: &Statement) -> rusqlite::Result<bool> {
        let prepared = match self.prepared.entry(statement.sql.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Prepared::new(self.connection, statement)?),
        };
        prepared.execute(statement)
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
