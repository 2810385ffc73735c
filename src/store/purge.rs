//! Removing the calls that have passed retention, and giving their space back.

use super::call_row::BYTES;
use super::{Statement, Store, StoreError};
use crate::model::{IdKind, Timestamp};

/// Calls removed by one purge, few enough that other writes hardly wait.
const PURGE_STEP: i64 = 200;
/// The same on a full disk, where the log may have no room for a whole step.
const SHORT_STEP: i64 = 8;
/// A step takes no further call once it has this much, since deleting a row reads all of it.
const STEP_BYTES: i64 = 4 << 20;

impl Store {
    /// Removes some of what ended before `cutoff`, and tells whether there was any. A batch goes
    /// first, once all of it is that old, and its calls after it, so it is never seen in part.
    pub async fn purge_calls(&self, cutoff: Timestamp) -> Result<bool, StoreError> {
        match self.purge_some(cutoff, PURGE_STEP).await {
            Err(_) if self.health().is_some_and(|health| health.is_full) => {
                self.purge_some(cutoff, SHORT_STEP).await
            }
            outcome => outcome,
        }
    }

    /// Gives some of the space that purges have freed back to the file system, and tells whether
    /// there may be more.
    pub async fn shrink(&self) -> Result<bool, StoreError> {
        self.database.shrink().await
    }

    async fn purge_some(&self, cutoff: Timestamp, limit: i64) -> Result<bool, StoreError> {
        let step = |kind: IdKind, sql: &str| {
            let floor = kind.floor(cutoff);
            Statement::new(
                sql.to_owned(),
                [floor.as_str().into(), cutoff.0.into(), limit.into()],
            )
        };
        let batches = step(
            IdKind::Batch,
            "DELETE FROM batches WHERE id IN (SELECT id FROM batches WHERE id < ?1 AND NOT EXISTS \
             (SELECT 1 FROM calls WHERE batch_id = batches.id AND (ended_at IS NULL OR ended_at >= ?2)) ORDER BY id LIMIT ?3)",
        );
        let bytes = &*BYTES;
        // The age is asked twice, since PostgreSQL repeats only the outer test after waiting for a
        // writer, who may have started a cleared call.
        let calls = step(
            IdKind::Call,
            &format!(
                "DELETE FROM calls WHERE ended_at < ?2 AND id IN \
                 (SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS ahead FROM \
                 (SELECT id, {bytes} AS bytes \
                 FROM calls WHERE id < ?1 AND ended_at < ?2 AND NOT EXISTS \
                 (SELECT 1 FROM batches WHERE batches.id = calls.batch_id) ORDER BY id LIMIT ?3) AS oldest) AS sized \
                 WHERE ahead < {STEP_BYTES})"
            ),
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
                    limit.into(),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Call, CallError, Json, Principal, Transition};
    use crate::store::testing;

    #[tokio::test]
    async fn a_step_takes_few_large_calls() {
        let (settings, _folder) = testing::settings();
        let store = testing::open(&settings).await;
        let half = usize::try_from(STEP_BYTES / 2).unwrap();
        for bytes in [3 * half, half, half, 1, 1, 1] {
            let arguments = Json::from_text("1".repeat(bytes));
            let call = Call::new(Principal::named("agent".into()), "pay", arguments);
            let ended = Transition::create(call).reject(CallError::withdrawn());
            assert!(store.commit(None, &[ended], &[]).await.unwrap());
        }
        let later = Timestamp(Timestamp::now().0 + 60_000);
        for left in [5, 3, 0] {
            assert!(store.purge_calls(later).await.unwrap());
            let ids = Statement::new("SELECT id FROM calls", []);
            assert_eq!(store.database.read(ids).await.unwrap().len(), left);
        }
    }
}
