//! Calls whose result nobody has collected yet. Each has an idempotency key that starts with the
//! stem of its request, until that is released.

use super::{Statement, Store, StoreError};

impl Store {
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
