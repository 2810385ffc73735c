//! Sending queued calls: approved ones, those of batches, and those that met a busy tool.
//! The rows are the queue. Any replica may try a call, and the one that claims it sends it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::path::Plan;
use super::send::Claim;
use super::{Pipeline, PipelineError};
use crate::model::{Call, State, Transition};
use crate::registry::Catalog;
use crate::store::StoreError;

/// The ids of the queued calls that this process is working on.
#[derive(Default)]
pub(super) struct InFlight(Mutex<HashSet<String>>);

impl InFlight {
    fn ids(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pipeline {
    /// Starts the call that a stored transition has made runnable, if there is one.
    pub(super) fn schedule_next(self: &Arc<Self>, transition: &Transition) {
        let call = &transition.call;
        match call.batch.as_ref().filter(|at| at.sequential) {
            None if call.state == State::Queued => self.start_queued(call.id.clone()),
            // A new batch is stored whole, so its first call stands for all of them.
            Some(at) if transition.from.is_some() || at.position == 0 => {
                let (pipeline, batch) = (Arc::clone(self), at.batch_id.clone());
                // If the read fails, the next sweep starts the call.
                self.deps
                    .tasks
                    .spawn(async move { pipeline.start_runnable(Some(&batch)).await });
            }
            _ => {}
        }
    }

    /// Starts the queued calls, of one batch or of all, that wait for no other call.
    pub async fn start_runnable(self: &Arc<Self>, batch: Option<&str>) -> Result<(), StoreError> {
        for id in self.deps.store.runnable_calls(batch).await? {
            self.start_queued(id);
        }
        Ok(())
    }

    /// If anything fails, the call stays queued for the next sweep.
    fn start_queued(self: &Arc<Self>, id: String) {
        if self.deps.tasks.draining.is_cancelled() || !self.in_flight.ids().insert(id.clone()) {
            return;
        }
        let taken = scopeguard::guard((Arc::clone(self), id), |(pipeline, id)| {
            pipeline.in_flight.ids().remove(&id);
        });
        self.deps.tasks.spawn(async move {
            let (pipeline, id) = &*taken;
            match pipeline
                .assess_and_commit(|catalog| pipeline.plan_queued(id, catalog))
                .await
            {
                Ok(Some((call, claim))) => drop(pipeline.send(call, claim).await),
                Ok(None) => {}
                Err(error) => tracing::debug!(id, %error, "a queued call has to wait"),
            }
        });
    }

    /// The answer is the call and its claim, if the plan makes one.
    async fn plan_queued(
        &self,
        id: &str,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<Option<(Call, Claim)>>, PipelineError> {
        let call = self.deps.store.call(id).await?;
        let Some(call) = call.filter(|call| call.state == State::Queued) else {
            return Ok(Plan::answer(None));
        };
        let assessment = self.assessor.assess(&call, &catalog).await;
        let weigh = || async {
            let mut snapshot = self.snapshot(&[&assessment]).await?;
            Ok::<_, StoreError>(assessment.apply(Transition::update(call.clone()), &mut snapshot))
        };
        let (mut assessed, draining) = (weigh().await?, &self.deps.tasks.draining);
        let place = match assessment.tool_to_send(&assessed) {
            Some(tool) => draining.run_until_cancelled(tool.wait_for_place()).await,
            None => None,
        };
        if matches!(place, Some(Ok(Some(_)))) {
            // Its totals and grants may have changed while it waited.
            assessed = weigh().await?;
        }
        // Checked after the wait, so that a permit freed during a shutdown starts no new call.
        if draining.is_cancelled() {
            return Ok(Plan::answer(None));
        }
        let tool = assessment.tool_to_send(&assessed);
        let permit = tool.zip(place).map(|(tool, place)| tool.admit(place?));
        let (transition, claim) = self.claim(assessed, permit);
        let answer = claim.map(|claim| (transition.call.clone(), claim));
        Ok(Plan::answer(answer).with(transition))
    }
}
