//! Calls without their long values. These reads take nothing from the budget.

use std::sync::LazyLock;

use super::call_row::BYTES;
use super::presence::{self, HELD};
use super::row::{Cell, Row};
use super::sized::bytes_in;
use super::{Statement, Store, StoreError};
use crate::model::{CallHead, IdKind, Timestamp};

/// Ids in one statement.
pub(super) const MAX_IDS: usize = 512;

static COLUMNS: LazyLock<String> = LazyLock::new(|| {
    format!(
        "id, agent, name, tool_version, audience, batch_id, sequential, state, row_version, claim, attempts, \
         started_at, expires_at, fingerprint, {} AS bytes, {}",
        *BYTES,
        presence::column(&format!("{HELD} OR batch_id IS NOT NULL"))
    )
});

static BY_KEY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT {} FROM calls WHERE agent = ?1 AND idempotency_key = ?2",
        *COLUMNS
    )
});

fn read(row: &Row) -> Result<CallHead, StoreError> {
    let has = |column| Ok::<_, StoreError>(row.get::<Option<i64>>(column)?.is_some());
    Ok(CallHead {
        id: row.get("id")?,
        agent: row.get("agent")?,
        name: row.get("name")?,
        has_tool: has("tool_version")?,
        audience: row.get("audience")?,
        batch_id: row.get("batch_id")?,
        is_sequential: row.get::<Option<bool>>("sequential")? == Some(true),
        state: row.get("state")?,
        row_version: row.get("row_version")?,
        has_claim: has("claim")?,
        // SQLite would have to pass through the arguments to reach `reporting`.
        was_started_by_agent: row.get::<i64>("attempts")? == 0
            && row.get::<Option<Timestamp>>("started_at")?.is_some(),
        expires_at: row.get("expires_at")?,
        last_seen_at: row.get("last_seen_at")?,
        bytes: bytes_in(row)?,
    })
}

impl Store {
    async fn head_rows(
        &self,
        condition: &str,
        parameters: impl Into<Vec<Cell>>,
    ) -> Result<Vec<Row>, StoreError> {
        let sql = format!("SELECT {} FROM calls WHERE {condition}", *COLUMNS);
        self.database.read(Statement::new(sql, parameters)).await
    }

    /// None also if the call has not changed since it had `row_version`.
    pub async fn head_after(
        &self,
        id: &str,
        row_version: i64,
    ) -> Result<Option<CallHead>, StoreError> {
        let condition = "id = ?1 AND row_version > ?2";
        let rows = self.head_rows(condition, [id.into(), row_version.into()]);
        rows.await?.first().map(read).transpose()
    }

    pub async fn head(&self, id: &str) -> Result<Option<CallHead>, StoreError> {
        match IdKind::Call.accepts(id) {
            true => self.head_after(id, -1).await,
            false => Ok(None),
        }
    }

    /// The call made under a key, and its fingerprint.
    pub async fn head_by_key(
        &self,
        agent: &str,
        key: &str,
    ) -> Result<Option<(CallHead, String)>, StoreError> {
        let statement = Statement::new(BY_KEY.as_str(), [agent.into(), key.into()]);
        let rows = self.database.look_up(statement).await?;
        let read = |row| Ok((read(row)?, row.get("fingerprint")?));
        rows.first().map(read).transpose()
    }

    /// In their order, and as the batch shows them.
    pub async fn heads_of_batch(&self, id: &str) -> Result<Vec<CallHead>, StoreError> {
        let rows = self.head_rows("batch_id = ?1 ORDER BY batch_position", [id.into()]);
        let read = |row| read(row).map(CallHead::into_batch_view);
        rows.await?.iter().map(read).collect()
    }

    /// The `row_version` of each of these calls that can be read.
    pub async fn row_versions(&self, ids: &[String]) -> Result<Vec<(String, i64)>, StoreError> {
        let mut versions = Vec::new();
        for some in ids.chunks(MAX_IDS) {
            let mut statement = Statement::new("SELECT id, row_version FROM calls", []);
            let list = statement.bind_list(some);
            statement.push(&format!(" WHERE id IN ({list})"));
            let read = |row: &Row| row.get("id").ok().zip(row.get("row_version").ok());
            versions.extend(self.database.read(statement).await?.iter().filter_map(read));
        }
        Ok(versions)
    }
}
