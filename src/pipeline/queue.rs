//! Sending queued calls: approved ones, those of long or ordered turns, and those that met a busy tool.
//! The rows are the queue. Any replica may try a call, and the one that claims it sends it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use tokio::time::{Instant, sleep};

use super::lanes::{IDS_PER_AGENT, Starting};
use super::path::Plan;
use super::send::Claim;
use super::{Pipeline, PipelineError};
use crate::model::{Call, State, Transition};
use crate::registry::Catalog;
use crate::runtime::{Account, Stage};
use crate::store::{Queued, Route, StoreError};

/// After a search that finds nothing new: about 200 times what the search costs for one call.
const REST_FOR_EACH_CALL: Duration = Duration::from_micros(400);
/// Well within the default `handover_ms`.
const LONGEST_REST: Duration = Duration::from_secs(20);
/// How often a replica looks whether it has come to have a tool that it lacked.
const HANDOVER_POLL: Duration = Duration::from_millis(250);

impl Pipeline {
    /// Starts the call that a stored transition has made runnable, if there is one.
    pub(super) fn schedule_next(self: &Arc<Self>, transition: &Transition) {
        let call = &*transition.call;
        match call.batch.as_ref().filter(|at| at.sequential) {
            None if call.state == State::Queued => {
                self.enqueue(Queued {
                    id: call.id.clone(),
                    route: call.into(),
                });
            }
            // A new batch is stored whole, so its first call stands for all of them.
            Some(at) if transition.from.is_some() || at.position == 0 => {
                let (pipeline, batch) = (Arc::clone(self), at.batch_id.clone());
                // If the read fails, a sweep starts the call.
                self.deps.tasks.spawn(async move {
                    let runnable = pipeline.deps.store.runnable_calls_of(&batch).await;
                    for call in runnable.into_iter().flatten() {
                        pipeline.enqueue(call);
                    }
                });
            }
            _ => {}
        }
    }

    /// Starts the queued calls that no wake-up has started, as after a crash. A search costs by its
    /// agent's queued calls, so one with many is searched less often.
    pub async fn start_runnable(self: &Arc<Self>) -> Result<(), StoreError> {
        let (store, mut next_searches) = (&self.deps.store, self.next_searches.lock().await);
        next_searches.retain(|_, at| *at > Instant::now());
        for agent in store.agents_with_queued_calls().await? {
            if next_searches.contains_key(&agent) {
                continue;
            }
            let mut rest = REST_FOR_EACH_CALL;
            for call in store.runnable_calls(&agent, IDS_PER_AGENT).await? {
                if self.enqueue(call) {
                    rest = REST_FOR_EACH_CALL / 20;
                }
            }
            let count = store
                .queued_count(&agent)
                .await?
                .try_into()
                .unwrap_or(u32::MAX);
            next_searches.insert(agent, Instant::now() + (rest * count).min(LONGEST_REST));
        }
        Ok(())
    }

    /// Whether another replica may have a key, a filter or a tool that this one does not, as in a
    /// rolling update. A tool that was deleted through the API is gone for all.
    pub(super) fn lacks(&self, route: &Route, catalog: &Catalog) -> bool {
        self.deps.store.is_shared()
            && (!(catalog.access).knows(&route.agent, route.filter.as_deref())
                || (route.tool.as_ref())
                    .is_some_and(|name| catalog.get(name).is_none() && !catalog.is_deleted(name)))
    }

    fn enqueue(self: &Arc<Self>, call: Queued) -> bool {
        let is_new = self.lanes.push(&call);
        if is_new {
            self.advance(&call.route);
        }
        is_new
    }

    /// Starts the next call of a lane, if it has one and room for it.
    fn advance(self: &Arc<Self>, route: &Route) {
        let starting = self.lanes.pop(route);
        if let Some(starting) = starting.filter(|_| !self.deps.tasks.draining.is_cancelled()) {
            let work: BoxFuture<()> = Box::pin(Arc::clone(self).start_queued(starting));
            self.deps.tasks.spawn(work);
        }
    }

    /// If anything fails, the call stays queued for a sweep.
    async fn start_queued(self: Arc<Self>, starting: Starting) {
        let starting = scopeguard::guard(starting, |starting| {
            let route = starting.route.clone();
            drop(starting);
            self.advance(&route);
        });
        while starting.since.elapsed() < self.handover
            && self.lacks(&starting.route, &self.deps.registry.snapshot())
            && !self.deps.tasks.draining.is_cancelled()
        {
            sleep(HANDOVER_POLL).await;
        }
        let plan = |catalog| self.plan_queued(&starting, catalog);
        let claimed = self.assess_and_commit(plan).await.inspect_err(|error| {
            tracing::debug!(id = starting.id, %error, "a queued call has to wait");
        });
        drop(starting);
        if let Ok(Some((call, claim))) = claimed {
            self.send(call, claim).await;
        }
    }

    /// The answer is the call and its claim, if the plan makes one.
    async fn plan_queued(
        &self,
        starting: &Starting,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<Option<(Arc<Call>, Claim)>>, PipelineError> {
        let account = Account::new(&starting.route.agent, Stage::Request).patient();
        let draining = &self.deps.tasks.draining;
        let tool = (starting.route.tool.as_ref()).and_then(|name| catalog.get(name));
        let has_places = tool.is_some_and(|tool| tool.definition.max_in_flight.is_some());
        // So only one call of a lane is in memory while it waits for a busy tool.
        let turn = OptionFuture::from(has_places.then(|| starting.turn.lock())).await;
        let read = draining.run_until_cancelled(self.deps.store.call(&starting.id, account));
        let call = read.await.transpose()?.flatten();
        let Some(call) = call.filter(|call| call.state == State::Queued) else {
            return Ok(Plan::answer(None));
        };
        // While a start settles a restore, each change in a batch wakes that batch's next call.
        if let Some(restore) = self.restore_of(&call) {
            return Ok(Plan::answer(None).with(restore.recall(call)));
        }
        let assessment = self.assessor.assess(&call, &catalog).await;
        let weigh = || async {
            let mut snapshot = self.snapshot(&[&assessment]).await?;
            Ok::<_, StoreError>(assessment.apply(Transition::update(call.clone()), &mut snapshot))
        };
        let mut assessed = weigh().await?;
        let place = match assessment.tool_to_send(&assessed) {
            Some(tool) => {
                draining
                    .run_until_cancelled(tool.wait_for_place(starting.since))
                    .await
            }
            None => None,
        };
        drop(turn);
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
        let answer = claim.map(|claim| (Arc::clone(&transition.call), claim));
        Ok(Plan::answer(answer).with(transition))
    }
}
