//! The mark that tells a start that its database is a copy, and the calls that it must then look at.

use super::row::readable;
use super::{Statement, Store, StoreError};
use crate::model::Restore;

/// As its migration has it, for a copy of an earlier format.
pub(super) const MARK_TABLE: &str = "CREATE TABLE IF NOT EXISTS restore_mark (slot BIGINT NOT NULL PRIMARY KEY, \
    id BIGINT NOT NULL, last_call_id TEXT NOT NULL, is_settled BIGINT NOT NULL)";

/// Sets the mark, in place of any earlier one. It works on every format.
pub(super) fn marking() -> String {
    format!(
        "INSERT INTO restore_mark VALUES (0, {}, (SELECT coalesce(max(id), '') FROM calls), 0) ON CONFLICT (slot) \
         DO UPDATE SET id = excluded.id, last_call_id = excluded.last_call_id, is_settled = 0",
        fastrand::u32(..)
    )
}

impl Store {
    /// Has the next start treat the database as restored.
    pub async fn mark_restored(&self) -> Result<(), StoreError> {
        let statement = Statement::new(marking(), []);
        self.database.write(vec![statement]).await.map(drop)
    }

    pub async fn restore_mark(&self) -> Result<Option<Restore>, StoreError> {
        let sql = "SELECT id, last_call_id, is_settled FROM restore_mark";
        let Some(row) = self.database.read(Statement::new(sql, [])).await?.pop() else {
            return Ok(None);
        };
        Ok(Some(Restore {
            id: row.get("id")?,
            last_call_id: row.get("last_call_id")?,
            is_settled: row.get("is_settled")?,
        }))
    }

    /// The ids of the first `count` calls after `after` that have not ended.
    pub async fn open_calls(&self, after: &str, count: i64) -> Result<Vec<String>, StoreError> {
        // `|| ''` keeps the planner on the index of open calls, which are few among the rest.
        let sql = "SELECT id FROM calls WHERE (state = 'pending_approval' OR state = 'queued' OR state = 'running') \
            AND id || '' > ?1 ORDER BY id || '' LIMIT ?2";
        let statement = Statement::new(sql, [after.into(), count.into()]);
        let rows = self.database.read(statement).await?;
        Ok(readable(&rows, |row| row.get("id")))
    }

    /// Any of them may have been ended since the copy was made.
    pub async fn end_grants_and_sessions(&self) -> Result<(), StoreError> {
        for sql in ["DELETE FROM grants", "DELETE FROM sessions"] {
            self.database.write(vec![Statement::new(sql, [])]).await?;
        }
        Ok(())
    }

    pub async fn settle_restore(&self, restore: &Restore) -> Result<(), StoreError> {
        let sql = "UPDATE restore_mark SET is_settled = 1 WHERE id = ?1";
        let statement = Statement::new(sql, [restore.id.into()]);
        self.database.write(vec![statement]).await.map(drop)
    }
}
