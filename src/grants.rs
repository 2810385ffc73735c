//! Listing and ending grants. The pipeline makes and uses them.

use std::sync::Arc;

use crate::identity::Caller;
use crate::model::Grant;
use crate::store::{Page, Store, StoreError};

pub struct Grants {
    store: Arc<Store>,
}

impl Grants {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store }
    }

    /// Those in force that `caller` may see, newest first, each with the number of its uses.
    pub async fn list(
        &self,
        caller: &Caller,
        cursor: Option<&str>,
        limit: u32,
    ) -> Result<Page<(Grant, i64), String>, StoreError> {
        let is_visible = |grant: &Grant| sees(caller, grant);
        self.store
            .list_grants(is_visible, cursor, limit as usize)
            .await
    }

    /// False if `caller` sees no such grant. Whoever sees one may end it, since that lets nothing run.
    pub async fn end(&self, caller: &Caller, id: &str) -> Result<bool, StoreError> {
        let grant = self.store.grant(id).await?;
        let is_ended =
            grant.is_some_and(|it| sees(caller, &it)) && self.store.delete_grant(id).await?;
        if is_ended {
            tracing::info!(id, by = caller.name(), "grant ended");
        }
        Ok(is_ended)
    }
}

fn sees(caller: &Caller, grant: &Grant) -> bool {
    caller.may_read_call_of(&grant.agent, Some(&grant.tool), &grant.audience)
}
