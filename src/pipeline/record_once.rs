//! The short path, for an `idempotent` tool with `record_once`: a new call is sent first, and then
//! stored with its result. Whatever relies on a stored claim keeps a call on the full path.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::send::Claim;
use super::{Pipeline, PipelineError, RepeatKey, RequestMeta, WaitMode};
use crate::model::{Call, Transition};
use crate::registry::Catalog;
use crate::store::{NewBatch, StoreError};

/// A new call that is claimed and not stored, with the row of its batch if it is a turn's only call.
pub(super) struct Unrecorded {
    pub batch: Option<NewBatch>,
    pub claimed: Transition,
    pub claim: Claim,
}

impl Pipeline {
    /// Whether the new call that was `claimed` by way of `catalog` may be sent before it is stored.
    pub(super) async fn may_record_once(
        &self,
        (claimed, claim): (&Transition, &Claim),
        (meta, mode): (&RequestMeta, WaitMode),
        catalog: &Arc<Catalog>,
    ) -> Result<bool, StoreError> {
        let definition = &claim.permit.tool.definition;
        let is_eligible = definition.record_once
            && definition.idempotent
            // Totals and grants.
            && claimed.on_release.is_none()
            // A repeat, a callback, or a client that stops waiting would look for the call.
            && !matches!(meta.key, Some(RepeatKey::Given(_)))
            && claim.token.is_none()
            && mode.lasts_until(claim.permit.deadline)
            // A claim finds out whether the database is back, before anything is sent.
            && !self.has_failed_commit.load(Ordering::Relaxed);
        // No commit will notice that the tool or the rules have changed, so that is asked here.
        Ok(is_eligible
            && Box::pin(self.deps.store.would_commit(catalog.revision)).await?
            && Arc::ptr_eq(catalog, &self.deps.registry.catalog()))
    }

    /// Gives no result that is not stored.
    pub(super) async fn send_and_record(
        self: &Arc<Self>,
        unrecorded: Box<Unrecorded>,
    ) -> Result<Arc<Call>, PipelineError> {
        let Unrecorded {
            batch,
            claimed,
            claim,
        } = *unrecorded;
        let end = self.deliver(&claimed.call, claim).await;
        let mut ended = end.apply(claimed);
        // It has run, whatever has become of its tool since.
        ended.catalog_revision = None;
        let committed = self.commit(batch, std::slice::from_ref(&ended), &[]).await;
        if let Ok(true) = committed {
            return Ok(ended.call);
        }
        let (call, error) = (ended.call, committed.err().map(|it| it.to_string()));
        tracing::error!(
            id = call.id,
            tool = call.name,
            error,
            "a call was sent and could not be recorded"
        );
        Err(PipelineError::SentUnrecorded)
    }
}
