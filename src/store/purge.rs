//! Removing the calls that have passed retention.

use super::{Statement, Store, StoreError};
use crate::model::{IdKind, Timestamp};

/// Calls removed by one purge, few enough that other writes hardly wait.
const PURGE_STEP: i64 = 200;

impl Store {
    /// Removes some of what ended before `cutoff`, and tells whether there was any. A batch goes
    /// first, once all of it is that old, and its calls after it, so it is never seen in part.
    pub async fn purge_calls(&self, cutoff: Timestamp) -> Result<bool, StoreError> {
        let step = |kind: IdKind, sql| {
            Statement::new(
                sql,
                [
                    kind.floor(cutoff).as_str().into(),
                    cutoff.0.into(),
                    PURGE_STEP.into(),
                ],
            )
        };
        let batches = step(
            IdKind::Batch,
            "DELETE FROM batches WHERE id IN (SELECT id FROM batches WHERE id < ?1 AND NOT EXISTS \
             (SELECT 1 FROM calls WHERE batch_id = batches.id AND (ended_at IS NULL OR ended_at >= ?2)) ORDER BY id LIMIT ?3)",
        );
        let calls = step(
            IdKind::Call,
            "DELETE FROM calls WHERE id IN (SELECT id FROM calls WHERE id < ?1 AND ended_at < ?2 AND NOT EXISTS \
             (SELECT 1 FROM batches WHERE batches.id = calls.batch_id) ORDER BY id LIMIT ?3)",
        );
        let orphans = |table: &str, column: &str, kind: IdKind, owner: &str| {
            Statement::new(
                format!(
                    "DELETE FROM {table} WHERE {column} IN (SELECT {column} FROM {table} AS old WHERE {column} >= ?1 \
                     AND {column} < ?2 AND NOT EXISTS (SELECT 1 FROM {owner} WHERE {owner}.id = old.{column}) \
                     ORDER BY {column} LIMIT ?3)"
                ),
                [
                    kind.floor(Timestamp(0)).as_str().into(),
                    kind.floor(cutoff).as_str().into(),
                    PURGE_STEP.into(),
                ],
            )
        };
        let mut was_any = false;
        for statement in [
            batches,
            calls,
            orphans("call_rules", "call_id", IdKind::Call, "calls"),
            orphans("presence", "id", IdKind::Call, "calls"),
            orphans("presence", "id", IdKind::Batch, "batches"),
        ] {
            was_any |= self.database.write(vec![statement]).await?;
        }
        Ok(was_any)
    }
}
