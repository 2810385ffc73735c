//! Recording batches.

use super::calls::insert_statement;
use super::database::Cell;
use super::{Key, Statement, Store, StoreError, Write};
use crate::model::{Batch, IdKind};

impl Store {
    /// Stores the batch with all of `calls`, or nothing if its key is taken or a tool has changed.
    pub async fn insert_batch(
        &self,
        batch: &Batch,
        calls: &[Write],
        key: Option<&Key>,
    ) -> Result<bool, StoreError> {
        let references = serde_json::to_string(&batch.references)?;
        let unhandled = serde_json::to_string(&batch.unhandled)?;
        let cells = [
            &batch.id,
            &batch.agent,
            &batch.format,
            &references,
            &unhandled,
        ]
        .map(|text| Cell::from(text.as_str()));
        let mut statements = vec![Statement::new(
            "INSERT INTO batches (id, agent, format, call_references, unhandled, idempotency_key, fingerprint) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO NOTHING",
            cells.into_iter().chain(Key::cells(key)).collect::<Vec<_>>(),
        )];
        for call in calls {
            statements.push(insert_statement(call, None)?);
        }
        self.database.write(statements).await
    }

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
        let Some(mut row) = self
            .database
            .read(Statement::new(sql, parameters))
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let id = row.text()?;
        let batch = Batch {
            calls: self
                .calls_where(
                    "batch_id = ?1 ORDER BY batch_position",
                    [id.as_str().into()],
                )
                .await?,
            id,
            agent: row.text()?,
            format: row.text()?,
            references: row.optional_json()?.unwrap_or_default(),
            unhandled: row.optional_json()?.unwrap_or_default(),
        };
        // A purge may have come between the two reads.
        let is_whole = batch.calls.len() == batch.references.len();
        Ok(is_whole.then(|| (batch, row.optional_text().unwrap_or_default())))
    }
}
