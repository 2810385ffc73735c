//! People who are signed in. A session that has expired counts as gone, even before it is purged.

use super::row::Stored;
use super::{Statement, Store, StoreError};
use crate::model::Subject;

/// Rows removed at a time.
const STEP: i64 = 256;
/// Beyond any real session, and far from overflowing the clock.
const LONGEST_MS: u64 = 1 << 45;

impl Store {
    pub async fn insert_session(
        &self,
        id: &str,
        subject: &Subject,
        duration_ms: u64,
    ) -> Result<(), StoreError> {
        let statement = Statement::new(
            "INSERT INTO sessions (id, person, due_at, subject) VALUES (?1, ?2, now_ms() + ?3, ?4)",
            [
                id.into(),
                subject.name().to_cell()?,
                duration_ms.min(LONGEST_MS).cast_signed().into(),
                subject.to_cell()?,
            ],
        );
        self.database.write(vec![statement]).await.map(drop)
    }

    pub async fn session(&self, id: &str) -> Result<Option<Subject>, StoreError> {
        let sql = "SELECT subject FROM sessions WHERE id = ?1 AND due_at + 0 > now_ms()";
        let mut rows = self.database.read(Statement::new(sql, [id.into()])).await?;
        rows.pop().map(|row| row.get("subject")).transpose()
    }

    pub async fn delete_sessions_of(&self, subject: &Subject) -> Result<(), StoreError> {
        let sql = "DELETE FROM sessions WHERE person = ?1";
        let statement = Statement::new(sql, [subject.name().to_cell()?]);
        self.database.write(vec![statement]).await.map(drop)
    }

    /// Removes some that have expired, and tells whether there were any.
    pub async fn purge_sessions(&self) -> Result<bool, StoreError> {
        let statement = Statement::new(
            "DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE due_at <= now_ms() ORDER BY due_at LIMIT ?1)",
            [STEP.into()],
        );
        self.database.write(vec![statement]).await
    }
}
