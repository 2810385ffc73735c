//! A key's `max_pending`: how many of its calls may be held or queued.

use super::Pipeline;
use crate::identity::Caller;
use crate::model::{CallError, State, Transition};
use crate::store::StoreError;

impl Pipeline {
    /// Rejects those of `new` that would wait and are past the cap. The commit checks it again.
    pub(super) async fn cap_pending(
        &self,
        caller: &Caller,
        new: Vec<Transition>,
    ) -> Result<Vec<Transition>, StoreError> {
        let waits = |it: &Transition| matches!(it.call.state, State::Held | State::Queued);
        let Some(max) = caller.max_pending.filter(|_| new.iter().any(waits)) else {
            return Ok(new);
        };
        let mut pending = self.deps.store.pending_count(caller.name()).await?;
        let cap = |mut transition: Transition| {
            if !waits(&transition) {
                return transition;
            }
            pending += 1;
            if pending > max {
                return transition.unhold().reject(CallError::too_many_pending(max));
            }
            transition.max_pending = Some(max);
            transition
        };
        Ok(new.into_iter().map(cap).collect())
    }
}
