//! Withdrawing the unsent calls of an agent that has stopped waiting, or that cancels its batch.

use std::sync::Arc;

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::identity::Caller;
use crate::model::{Call, CallError, ErrorCode, Precondition, State, Transition};
use crate::runtime::{Account, Stage};
use crate::store::Deadline;

impl Pipeline {
    pub async fn withdraw_abandoned(self: &Arc<Self>) -> Result<(), PipelineError> {
        let uptime = self.presence.uptime();
        let longest = uptime.length();
        self.each_overdue(Deadline::Absence(longest), |due| async move {
            // The uptime is asked again, since the database may have hung meanwhile.
            if uptime.length() < longest || self.presence.is_waiting(&due.id) {
                return Ok(false);
            }
            // Only a success is noted: the failure may be that of one damaged row.
            self.withdraw(&due.id).await?;
            uptime.note(Ok(true))
        })
        .await
    }

    /// Cancels all its unsent calls at once. One by one, cancelling a held call would release the
    /// next of a sequential batch.
    pub async fn cancel_batch(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        id: String,
    ) -> Result<(), PipelineError> {
        let pipeline = Arc::clone(self);
        let work = async move {
            let (store, account) = (&pipeline.deps.store, caller.account(Stage::Row));
            (store.batch(&id, account).await?)
                .filter(|batch| caller.may_cancel(&batch.agent))
                .ok_or(PipelineError::NoSuchBatch)?;
            let plan = |_| async {
                let (mut calls, error) = (
                    store.unsent_calls(&id, account).await?,
                    CallError::new(ErrorCode::Cancelled),
                );
                for call in &mut calls {
                    call.review.cancelled_by = Some(Arc::clone(&caller.principal));
                }
                Ok(reject_all(calls, Precondition::Unchanged, &error))
            };
            pipeline.assess_and_commit(plan).await
        };
        self.deps.tasks.detach(work).await
    }

    /// It is tried once. If a call has changed or the agent is back, the next sweep looks again.
    async fn withdraw(self: &Arc<Self>, id: &str) -> Result<(), PipelineError> {
        let calls = self.deps.store.unsent_calls(id, Account::SWEEP).await?;
        if !calls.iter().any(|call| call.state == State::Held) {
            return Ok(self.deps.store.disarm_withdrawal(id).await?);
        }
        let mut plan = Some(reject_all(
            calls,
            Precondition::Abandoned,
            &CallError::withdrawn(),
        ));
        self.assess_and_commit(|_| {
            let plan = plan.take().unwrap_or(Plan::answer(()));
            async { Ok(plan) }
        })
        .await
    }
}

/// The calls are stored together, so the first carries the condition for all.
fn reject_all(calls: Vec<Call>, condition: Precondition, error: &CallError) -> Plan<()> {
    let mut condition = Some(condition);
    calls.into_iter().fold(Plan::answer(()), |plan, call| {
        let condition = condition.take().unwrap_or(Precondition::Unchanged);
        let transition = Transition::update(call).provided(condition);
        plan.with(transition.reject(error.clone()))
    })
}
