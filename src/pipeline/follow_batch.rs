//! Reading a batch and waiting for it. Its calls together may be far larger than memory, so they
//! are read a few at a time.

use std::sync::Arc;

use super::{Pipeline, PipelineError, WaitMode};
use crate::identity::Caller;
use crate::model::{Batch, Call, CallHead};
use crate::runtime::Stage;

/// The calls that are read at once, unless one alone is larger.
const PART_BYTES: usize = 1024 * 1024;

/// A batch, and where its calls stand.
pub struct BatchProgress {
    pub batch: Batch,
    /// One for each call, in order.
    pub heads: Vec<CallHead>,
    /// The first few, or all. [`Pipeline::calls_of_batch`] reads the rest.
    pub first_calls: Vec<Arc<Call>>,
}

impl Pipeline {
    /// Reads a batch and waits for it. If `caller` is its agent, that counts as having been seen.
    ///
    /// One with a call that `caller` may not read looks like one that does not exist.
    pub async fn follow_batch(
        &self,
        caller: &Caller,
        id: &str,
        mode: WaitMode,
    ) -> Result<BatchProgress, PipelineError> {
        let mut progress = self.progress(caller, id).await?;
        if is_over(&progress.heads, mode) {
            self.read_first_calls(caller, &mut progress).await?;
        }
        Ok(self.wait_for_batch(caller, progress, mode).await)
    }

    /// It never fails. If the batch cannot be read, or has been hidden from `caller` meanwhile, the
    /// answer says only that it must be asked for again.
    pub(super) async fn wait_for_batch(
        &self,
        caller: &Caller,
        progress: BatchProgress,
        mode: WaitMode,
    ) -> BatchProgress {
        let own = (progress.heads.iter()).filter(|_| caller.name() == progress.batch.agent);
        let _visit = self.presence.visit(own.collect::<Vec<_>>()).await;
        let is_read = progress.heads.is_empty() || !progress.first_calls.is_empty();
        if is_read && is_over(&progress.heads, mode) {
            return progress;
        }
        let (id, heads) = progress.lighten();
        for head in &heads {
            let mut latest = head.clone();
            (self
                .waiters
                .wait(&mut latest, mode, CallHead::into_batch_view))
            .await;
            if holds_up_the_rest(&latest) {
                break;
            }
        }
        let later = async {
            let mut progress = self.progress(caller, &id).await?;
            self.read_first_calls(caller, &mut progress).await?;
            Ok::<_, PipelineError>(progress)
        };
        later.await.unwrap_or_else(|_| BatchProgress {
            batch: Batch {
                id,
                ..Batch::default()
            },
            first_calls: heads.iter().map(|head| head.stand_in().into()).collect(),
            heads,
        })
    }

    /// The first few of these calls, as their batch shows them.
    pub async fn calls_of_batch(
        &self,
        caller: &Caller,
        heads: &[CallHead],
    ) -> Result<Vec<Arc<Call>>, PipelineError> {
        let account = caller.account(Stage::Row).patient();
        let calls = (self.deps.store.first_calls(heads, PART_BYTES, account)).await?;
        let calls =
            calls.filter(|calls| calls.iter().all(|call| self.may_still_read(caller, call)));
        let calls = calls.ok_or(PipelineError::NoSuchBatch)?;
        Ok(calls
            .into_iter()
            .map(|call| call.into_batch_view().into())
            .collect())
    }

    async fn read_first_calls(
        &self,
        caller: &Caller,
        progress: &mut BatchProgress,
    ) -> Result<(), PipelineError> {
        progress.first_calls = self.calls_of_batch(caller, &progress.heads).await?;
        Ok(())
    }

    async fn progress(&self, caller: &Caller, id: &str) -> Result<BatchProgress, PipelineError> {
        // It may have just been changed, and a refusal would say that nothing was.
        let account = caller.account(Stage::Parsed).patient();
        let batch = (self.deps.store.batch(id, account).await?)
            .filter(|batch| caller.oversees(&batch.agent))
            .ok_or(PipelineError::NoSuchBatch)?;
        let heads = self.deps.store.heads_of_batch(id).await?;
        // A purge may have come between the two reads.
        if heads.len() != batch.references.len() || !heads.iter().all(|it| caller.may_read_head(it))
        {
            return Err(PipelineError::NoSuchBatch);
        }
        Ok(BatchProgress {
            batch,
            heads,
            first_calls: Vec::new(),
        })
    }
}

impl BatchProgress {
    pub(super) fn new(batch: Batch, calls: Vec<Arc<Call>>) -> Self {
        Self {
            batch,
            heads: calls.iter().map(|call| CallHead::from(&**call)).collect(),
            first_calls: calls,
        }
    }

    pub(super) fn update(&mut self, position: usize, call: Arc<Call>) {
        let old = self.first_calls.get_mut(position);
        if let Some((head, old)) = self.heads.get_mut(position).zip(old) {
            (*head, *old) = (CallHead::from(&*call), call);
        }
    }

    /// All that a waiter keeps: the batch's id, and its calls' heads.
    fn lighten(self) -> (String, Vec<CallHead>) {
        (self.batch.id, self.heads)
    }
}

/// The calls after it are waiting for the same person, or the same callback.
fn holds_up_the_rest(call: &CallHead) -> bool {
    call.is_sequential && call.is_parked()
}

fn is_over(heads: &[CallHead], mode: WaitMode) -> bool {
    let awaited = heads.split_inclusive(holds_up_the_rest).next();
    awaited.into_iter().flatten().all(|call| mode.is_over(call))
}
