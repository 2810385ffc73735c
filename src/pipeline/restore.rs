//! The first start on a restored database. No call of the copy runs without a new decision.
//!
//! Held, queued and running calls are dealt with before anything is served. Cleared ones are
//! history for the most part, and may be millions, so each is held only if its agent tries to start it.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::iter;

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::model::{Call, Restore};
use crate::runtime::Account;
use crate::store::StoreError;

/// Ids read at a time.
const STEP: i64 = 10_000;
/// Calls changed at a time. They share commits.
const AT_ONCE: usize = 32;

impl Pipeline {
    /// The restore that has yet to recall `call`.
    pub(super) fn restore_of(&self, call: &Call) -> Option<&Restore> {
        (self.restore.as_ref()).filter(|restore| restore.suspects(call))
    }

    /// Each call says for itself whether it has been dealt with. So a start that is killed here
    /// is simply followed by another, and replicas may do this side by side.
    pub(super) async fn settle_restore(self: &Arc<Self>) -> Result<(), PipelineError> {
        let Some(restore) = self.restore.as_ref().filter(|it| !it.is_settled) else {
            return Ok(());
        };
        tracing::warn!("this database is a restored copy; its open calls need a new decision");
        let store = &self.deps.store;
        store.end_grants_and_sessions().await?;
        let (mut after, mut recalled, mut is_whole) = (String::new(), 0_u64, true);
        loop {
            let ids = store.open_calls(&after, STEP).await?;
            let Some(last) = ids.last() else { break };
            after.clone_from(last);
            let recall = |id: String| async { (self.recall(&id).await, id) };
            let mut outcomes = iter(ids).map(recall).buffer_unordered(AT_ONCE);
            while let Some((outcome, id)) = outcomes.next().await {
                match outcome {
                    // Nothing can send it either. The next start tries again.
                    Err(PipelineError::Store(error @ StoreError::Column(_))) => {
                        tracing::error!(id, %error, "a restored call cannot be read");
                        is_whole = false;
                    }
                    outcome => recalled += u64::from(outcome?),
                }
            }
        }
        if is_whole {
            store.settle_restore(restore).await?;
        }
        tracing::warn!(
            calls = recalled,
            "restored calls are held again or, if they had been sent, unknown"
        );
        Ok(())
    }

    /// False if there was nothing to do.
    async fn recall(self: &Arc<Self>, id: &str) -> Result<bool, PipelineError> {
        let plan = |_| async {
            let call = self.deps.store.call(id, Account::SWEEP).await?;
            let recall = call.and_then(|call| Some(self.restore_of(&call)?.recall(call)));
            Ok(recall.map_or(Plan::answer(false), |it| Plan::answer(true).with(it)))
        };
        self.assess_and_commit(plan).await
    }
}
