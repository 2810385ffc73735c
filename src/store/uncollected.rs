//! Calls whose result nobody has collected yet. Each has an idempotency key that starts with the
//! stem of its request, until that is released.

use super::{Statement, Store, StoreError};

impl Store {
    /// The id of the first call under `stem`. What follows a stem in a key sorts before `~`.
    pub async fn uncollected(&self, agent: &str, stem: &str) -> Result<Option<String>, StoreError> {
        let statement = Statement::new(
            "SELECT id FROM calls WHERE agent = ?1 AND idempotency_key >= ?2 AND idempotency_key < ?3 \
             ORDER BY idempotency_key LIMIT 1",
            [agent, stem, &format!("{stem}~")].map(Into::into),
        );
        let row = self.database.read(statement).await?.pop();
        row.map(|row| row.get("id")).transpose()
    }

    /// Puts a call under `stem`, beside any others, unless it has a key already.
    pub async fn keep_for_collection(&self, id: &str, stem: &str) -> Result<(), StoreError> {
        let statement = Statement::new(
            "UPDATE calls SET idempotency_key = ?2 WHERE id = ?1 AND idempotency_key IS NULL",
            [id, &format!("{stem}{id}")].map(Into::into),
        );
        self.database.write(vec![statement]).await.map(drop)
    }

    /// Releases a call's key, so that the same request can be a new call.
    pub async fn collect(&self, id: &str) -> Result<(), StoreError> {
        let statement = Statement::new(
            "UPDATE calls SET idempotency_key = NULL WHERE id = ?1 AND idempotency_key IS NOT NULL",
            [id.into()],
        );
        self.database.write(vec![statement]).await.map(drop)
    }
}
