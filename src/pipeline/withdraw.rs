//! Withdrawing the held calls of an agent that has stopped waiting.

use std::sync::Arc;

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::model::{Call, CallError, Precondition, State, Transition};
use crate::store::StoreError;

impl Pipeline {
    pub async fn refresh_presence(&self) -> Result<(), StoreError> {
        self.presence.refresh().await
    }

    /// One that fails holds up no other.
    pub async fn withdraw_abandoned(self: &Arc<Self>) -> Result<(), PipelineError> {
        let (store, uptime) = (&self.deps.store, self.presence.uptime());
        let mut results = Vec::new();
        for (id, absence) in uptime.note(store.abandoned(uptime.length()).await)? {
            // The uptime is asked again, since the database may have hung meanwhile.
            if absence <= uptime.length() && !self.presence.is_waiting(&id) {
                // Only a success is noted: the failure may be that of one damaged row.
                results.push(self.withdraw(&id).await.and_then(|()| uptime.note(Ok(()))));
            }
        }
        results.into_iter().collect()
    }

    /// It is tried once. If a call has changed or the agent is back, the next sweep looks again.
    async fn withdraw(self: &Arc<Self>, id: &str) -> Result<(), PipelineError> {
        let calls = self.deps.store.unsent_calls(id).await?;
        if !calls.iter().any(|call| call.state == State::Held) {
            return Ok(self.deps.store.disarm_withdrawal(id).await?);
        }
        let mut plan = Some(withdrawal(calls));
        self.assess_and_commit(|_| {
            let plan = plan.take().unwrap_or(Plan::answer(()));
            async { Ok(plan) }
        })
        .await
    }
}

/// The calls are stored together, so the first carries the condition for all.
fn withdrawal(calls: Vec<Call>) -> Plan<()> {
    let mut condition = Some(Precondition::Abandoned);
    calls.into_iter().fold(Plan::answer(()), |plan, call| {
        let condition = condition.take().unwrap_or(Precondition::Unchanged);
        let transition = Transition::update(call).provided(condition);
        plan.with(transition.reject(CallError::withdrawn()))
    })
}
