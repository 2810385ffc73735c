//! A call's path, from request to result, in the order in which it happens:
//!
//! 1. [`Pipeline::submit`] takes the request.
//! 2. [`Pipeline::plan_new_call`] assesses it, and claims it if it can be sent at once.
//! 3. [`Pipeline::assess_and_commit`] stores that plan, or makes another if it is outdated.
//! 4. [`Pipeline::after_commit`] reports the change, wakes waiters and schedules the next step.
//! 5. [`Pipeline::send`] takes a claimed call to its executor, and [`Pipeline::settle_claim`]
//!    stores the result.
//!
//! Every other change of a call, such as a decision or an expiry, makes its own plan and joins at 3.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::request::repeat_of;
use super::{Pipeline, PipelineError, RepeatKey, RequestMeta, ToolCall, WaitMode};
use crate::dispatch::not_sent;
use crate::model::{Call, CallError, IdempotencyKey, Outcome, Precondition, State, Transition};
use crate::registry::{Catalog, Permit, Tool};
use crate::store::{Hint, NewBatch, StoreError};

/// How often a plan is made again because its commit was refused.
const MAX_ATTEMPTS: usize = 64;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

/// What to store, and what to return once that is stored.
pub(super) struct Plan<T> {
    pub answer: T,
    pub batch: Option<NewBatch>,
    pub transitions: Vec<Transition>,
}

impl<T> Plan<T> {
    /// Stores nothing.
    pub fn answer(answer: T) -> Self {
        Self {
            answer,
            batch: None,
            transitions: Vec::new(),
        }
    }

    pub fn with(mut self, transition: Transition) -> Self {
        self.transitions.push(transition);
        self
    }
}

impl From<Transition> for Plan<Call> {
    fn from(transition: Transition) -> Self {
        Self::answer(transition.call.clone()).with(transition)
    }
}

/// What became of a claim.
#[derive(Clone)]
enum ClaimEnd {
    /// The executor was called `attempts` times in all.
    Sent {
        outcome: Box<Outcome>,
        attempts: i64,
    },
    /// The claim's commit was not confirmed, so nothing was sent.
    Unconfirmed { was_queued: bool },
}

impl Pipeline {
    pub async fn submit(
        self: &Arc<Self>,
        meta: RequestMeta,
        request: ToolCall,
        mode: WaitMode,
    ) -> Result<Call, PipelineError> {
        self.deps.tasks.ensure_serving()?;
        let (acknowledge, acknowledged) = oneshot::channel();
        let pipeline = Arc::clone(self);
        // Boxed, since spawning would copy this large future several times.
        let task = self.deps.tasks.spawn(Box::pin(async move {
            let (stored, claimed) = match pipeline.store_new_call(&meta, &request).await {
                Ok((call, Some(permit))) => (Ok((call.clone(), true)), Some((call, permit))),
                Ok((call, None)) => (Ok((call, false)), None),
                Err(error) => (Err(error), None),
            };
            let _ = acknowledge.send(stored);
            let (call, permit) = claimed?;
            Some(pipeline.send(call, permit).await)
        }));
        // The task is awaited first, so that a call that ends in time wakes its request only once.
        let ended = mode.limit(task).await.and_then(Result::ok).flatten();
        let (call, is_claimed) = acknowledged
            .await
            .map_err(|_| PipelineError::NotRecorded)??;
        // The call is stored and may have been sent, so the answer is the call, whatever fails now.
        Ok(match is_claimed {
            true => ended.unwrap_or(call),
            false => Box::pin(self.wait(call, mode)).await,
        })
    }

    /// Returns the call, and a permit if this process has claimed it.
    async fn store_new_call(
        self: &Arc<Self>,
        meta: &RequestMeta,
        request: &ToolCall,
    ) -> Result<(Call, Option<Permit>), PipelineError> {
        let key = meta
            .idempotency_key(&self.deps.cpu, "", std::slice::from_ref(request))
            .await;
        // A key's rate limit is asked once, and not for a repeat.
        let allowance = OnceLock::new();
        let plan = |catalog| self.plan_new_call(meta, request, key.as_ref(), &allowance, catalog);
        self.assess_and_commit(plan).await
    }

    async fn plan_new_call(
        &self,
        meta: &RequestMeta,
        request: &ToolCall,
        key: Option<&IdempotencyKey>,
        allowance: &OnceLock<Result<(), Duration>>,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<(Call, Option<Permit>)>, PipelineError> {
        let caller = &meta.scope.caller;
        if let Some(key) = key {
            let found = self
                .deps
                .store
                .call_by_key(caller.name(), &key.text)
                .await?;
            if let Some(earlier) = repeat_of(found, key)? {
                return Ok(Plan::answer((earlier, None)));
            }
        }
        let new = Transition::create(meta.new_call(request));
        let (transition, permit) = match *allowance.get_or_init(|| caller.rate_limiter.take()) {
            Err(wait) => (new.reject(CallError::rate_limited(wait)), None),
            Ok(()) => {
                let assessment = self.assessor.assess(&new.call, &catalog).await;
                let assessed = assessment.apply(new, &mut self.snapshot(&[&assessment]).await?);
                let permit = assessment
                    .tool_to_send(&assessed)
                    .and_then(Tool::try_permit);
                self.claim(assessed, permit)
            }
        };
        let is_held = transition.call.state == State::Held;
        let key = key.filter(|_| is_held || matches!(meta.key, Some(RepeatKey::Given(_))));
        let transition = transition.provided(Precondition::New(key.cloned()));
        Ok(Plan::answer((transition.call.clone(), permit)).with(transition))
    }

    /// Claims an assessed call that got a permit, and rejects one that was refused a permit.
    pub(super) fn claim(
        &self,
        assessed: Transition,
        permit: Option<Result<Permit, Box<CallError>>>,
    ) -> (Transition, Option<Permit>) {
        match permit {
            Some(Ok(permit)) => (
                assessed.claim(permit.tool.timeout() + self.lease_margin),
                Some(permit),
            ),
            Some(Err(error)) => (assessed.reject(*error), None),
            None => (assessed, None),
        }
    }

    /// The one loop through which every call changes. `plan` reads and assesses, and writes nothing.
    /// If a precondition fails at the commit, it runs again.
    pub(super) async fn assess_and_commit<T, F>(
        self: &Arc<Self>,
        mut plan: impl FnMut(Arc<Catalog>) -> F,
    ) -> Result<T, PipelineError>
    where
        F: Future<Output = Result<Plan<T>, PipelineError>>,
    {
        for _ in 0..MAX_ATTEMPTS {
            let Plan {
                answer,
                batch,
                transitions,
            } = plan(self.deps.registry.snapshot()).await?;
            if (batch.is_none() && transitions.is_empty())
                || self.commit(batch, &transitions).await?
            {
                return Ok(answer);
            }
            // It may hold a permit that another call is waiting for.
            drop(answer);
            Box::pin(self.deps.registry.refresh()).await?;
        }
        Err(PipelineError::Contended)
    }

    /// Stores transitions together with their notifications. False if they are outdated.
    async fn commit(
        self: &Arc<Self>,
        batch: Option<NewBatch>,
        transitions: &[Transition],
    ) -> Result<bool, StoreError> {
        let notifications = self.deps.notifier.notifications_for(transitions);
        let committed = self
            .deps
            .store
            .commit(batch, transitions, &notifications)
            .await;
        match committed {
            Ok(true) => {
                self.deps.notifier.wake(&notifications);
                transitions
                    .iter()
                    .for_each(|transition| self.after_commit(transition));
            }
            // A claim that was stored after all would come to read as "may have run".
            Err(StoreError::InDoubt(_)) => {
                for claim in transitions
                    .iter()
                    .filter(|it| it.call.state == State::Running)
                {
                    let was_queued = claim.from.is_some();
                    self.retry_write(claim.call.clone(), ClaimEnd::Unconfirmed { was_queued });
                }
            }
            Ok(false) | Err(_) => {}
        }
        committed
    }

    fn after_commit(self: &Arc<Self>, transition: &Transition) {
        let call = &transition.call;
        self.deps.metrics.count_rules(transition.new_rules());
        if call.state == State::Running {
            return;
        }
        if transition.settles_unknown() {
            // It was counted when it ended as `unknown`.
            let by = call
                .resolution
                .as_ref()
                .map(|resolution| resolution.by.as_str());
            tracing::info!(
                id = call.id,
                status = call.state.name(),
                by,
                "call resolved"
            );
        } else if call.state.has_ended() {
            self.deps.metrics.record_end(call);
        }
        self.waiters.wake(&call.id);
        // Nobody on another replica is likely to wait for a lone call that ran straight through.
        if call.row_version > 1 || call.batch.is_some() || call.expires_at.is_some() {
            self.deps.store.announce(Hint::Call(call.id.clone()));
        }
        self.schedule_next(transition);
    }

    /// Returns the call as ended or, if its result could not be stored yet, as it was.
    pub(super) async fn send(self: &Arc<Self>, call: Call, permit: Permit) -> Call {
        let (tool, started) = (Arc::clone(&permit.tool), Instant::now());
        let Some(target) = &tool.target else {
            return call;
        };
        let idempotent = tool.definition.idempotent;
        let delivery = self
            .deps
            .dispatcher
            .deliver(target, &call, idempotent, permit.deadline)
            .await;
        permit.finish(delivery.is_failure);
        self.deps
            .metrics
            .time_executor(&tool.name, started.elapsed());

        let mut outcome = Box::new(delivery.outcome);
        if let (Some(output), None) = (&outcome.output, &outcome.error) {
            outcome.error = self.deps.validator.check_output(&tool, output).await;
        }
        let attempts = call.attempts + i64::from(delivery.retries);
        let end = ClaimEnd::Sent { outcome, attempts };
        match self.settle_claim(&call, Some(call.clone()), &end).await {
            Ok(settled) => settled.unwrap_or(call),
            Err(error) => {
                tracing::error!(id = call.id, %error, "a result could not be recorded yet");
                self.retry_write(call.clone(), end);
                call
            }
        }
    }

    /// Stores what became of the claim on `claimed`, and returns the call as it then is. `stored` is
    /// the row as this process last wrote it, which spares the first attempt a read.
    async fn settle_claim(
        self: &Arc<Self>,
        claimed: &Call,
        mut stored: Option<Call>,
        end: &ClaimEnd,
    ) -> Result<Option<Call>, PipelineError> {
        self.assess_and_commit(|_| {
            let known = stored.take();
            async move {
                let stored = match known {
                    Some(call) => Some(call),
                    None => Box::pin(self.deps.store.call(&claimed.id)).await?,
                };
                Ok(match stored {
                    Some(call) if call.claim == claimed.claim && end.applies_to(call.state) => {
                        let transition = end.apply(Transition::update(call));
                        Plan::answer(Some(transition.call.clone())).with(transition)
                    }
                    other => Plan::answer(other),
                })
            }
        })
        .await
    }

    /// Repeats [`Self::settle_claim`] in the background until the database answers.
    fn retry_write(self: &Arc<Self>, claimed: Call, end: ClaimEnd) {
        let pipeline = Arc::clone(self);
        self.deps.tasks.spawn(async move {
            let mut backoff = FIRST_BACKOFF;
            while pipeline.settle_claim(&claimed, None, &end).await.is_err() {
                sleep(backoff).await;
                backoff = (backoff * 2).min(MAX_BACKOFF);
            }
        });
    }
}

impl ClaimEnd {
    /// Whether it changes a call that is in `state` under the same claim. Once its lease has run out,
    /// a call is queued or `unknown`, and what its sender knows still counts.
    fn applies_to(&self, state: State) -> bool {
        match (self, state) {
            (_, State::Running) => true,
            (Self::Unconfirmed { was_queued: true }, _) => false,
            (Self::Sent { outcome, .. }, State::Unknown) => outcome.state() != State::Unknown,
            (_, state) => matches!(state, State::Queued | State::Unknown),
        }
    }

    fn apply(&self, mut transition: Transition) -> Transition {
        match self {
            Self::Sent { outcome, attempts } => {
                transition.call.attempts = *attempts;
                transition.end(Outcome::clone(outcome))
            }
            Self::Unconfirmed { was_queued: true } => transition.unclaim(),
            // Its client was answered with an error, and does not expect the call to run later.
            Self::Unconfirmed { was_queued: false } => {
                transition.end(not_sent("its record could not be confirmed"))
            }
        }
    }
}
