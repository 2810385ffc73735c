//! Finding batches.

use super::row::Cell;
use super::{Statement, Store, StoreError};
use crate::model::{Batch, Call, IdKind};

impl Store {
    pub async fn batch(&self, id: &str) -> Result<Option<Batch>, StoreError> {
        if !IdKind::Batch.accepts(id) {
            return Ok(None);
        }
        Ok(self
            .batch_where("id = ?1", vec![id.into()])
            .await?
            .map(|(batch, _)| batch))
    }

    /// The batch made under a key, and its fingerprint.
    pub async fn batch_by_key(
        &self,
        agent: &str,
        key: &str,
    ) -> Result<Option<(Batch, String)>, StoreError> {
        self.batch_where(
            "agent = ?1 AND idempotency_key = ?2",
            vec![agent.into(), key.into()],
        )
        .await
    }

    async fn batch_where(
        &self,
        condition: &str,
        parameters: Vec<Cell>,
    ) -> Result<Option<(Batch, String)>, StoreError> {
        let sql = format!(
            "SELECT id, agent, format, call_references, unhandled, fingerprint FROM batches WHERE {condition}"
        );
        let Some(row) = self
            .database
            .read(Statement::new(sql, parameters))
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let id: String = row.get("id")?;
        let condition = "batch_id = ?1 ORDER BY batch_position";
        let calls = self.calls_where(condition, [id.as_str().into()]).await?;
        let batch = Batch {
            calls: calls.into_iter().map(Call::into_batch_view).collect(),
            id,
            agent: row.get("agent")?,
            format: row.get("format")?,
            references: row.get("call_references")?,
            unhandled: row.get("unhandled")?,
        };
        // A purge may have come between the two reads.
        let is_whole = batch.calls.len() == batch.references.len();
        let fingerprint: Option<String> = row.get("fingerprint")?;
        Ok(is_whole.then(|| (batch, fingerprint.unwrap_or_default())))
    }
}
