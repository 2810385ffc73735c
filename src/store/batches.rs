//! Finding batches.

use std::sync::LazyLock;

use super::sized::{SizedTable, bytes_of};
use super::{Statement, Store, StoreError};
use crate::model::{Batch, IdKind};
use crate::runtime::Account;

static BYTES: LazyLock<String> = LazyLock::new(|| bytes_of(&["call_references", "unhandled"]));

impl Store {
    pub async fn batch(&self, id: &str, account: Account<'_>) -> Result<Option<Batch>, StoreError> {
        if !IdKind::Batch.accepts(id) {
            return Ok(None);
        }
        let table = SizedTable {
            name: "batches",
            columns: "id, agent, format, call_references, unhandled",
            bytes: &BYTES,
        };
        let condition = Statement::new("id = ?1", [id.into()]);
        let found = self.read_sized(&table, &condition, (usize::MAX, 0), account);
        let (rows, room) = found.await?.unwrap_or_default();
        let Some(row) = rows.first() else {
            return Ok(None);
        };
        Ok(Some(Batch {
            id: row.get("id")?,
            agent: row.get("agent")?,
            format: row.get("format")?,
            references: row.get("call_references")?,
            unhandled: row.get("unhandled")?,
            room,
        }))
    }

    /// The id of the batch made under a key, and its fingerprint.
    pub async fn batch_by_key(
        &self,
        agent: &str,
        key: &str,
    ) -> Result<Option<(String, String)>, StoreError> {
        let statement = Statement::new(
            "SELECT id, fingerprint FROM batches WHERE agent = ?1 AND idempotency_key = ?2",
            [agent.into(), key.into()],
        );
        let row = self.database.look_up(statement).await?.pop();
        row.map(|row| Ok((row.get("id")?, row.get("fingerprint")?)))
            .transpose()
    }
}
