//! Claiming a call, taking it to its executor, and storing what came of that.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::dispatch::{Target, not_sent};
use crate::model::{Call, CallError, CallbackToken, Outcome, State, Transition};
use crate::registry::Permit;
use crate::runtime::Room;
use crate::store::Doubt;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

/// What this process needs to send a call that it has claimed.
pub(super) struct Claim {
    pub permit: Permit,
    /// For an executor that may call back. The store has only its digest.
    pub token: Option<CallbackToken>,
}

/// What became of a claim.
#[derive(Clone)]
pub(super) enum ClaimEnd {
    /// The executor was called `attempts` times in all.
    Answered {
        outcome: Box<Outcome>,
        attempts: i64,
        /// The reply's part of the budget, until it is stored.
        _room: Room,
    },
    /// The same, and it has until `deadline` to call back.
    Accepted { deadline: Instant, attempts: i64 },
    /// The claim's commit was not confirmed, so nothing was sent.
    Unconfirmed { was_queued: bool },
}

impl Pipeline {
    /// Claims an assessed call that got a permit, and rejects one that was refused a permit.
    pub(super) fn claim(
        &self,
        mut assessed: Transition,
        permit: Option<Result<Permit, Box<CallError>>>,
    ) -> (Transition, Option<Claim>) {
        let permit = match permit {
            Some(Ok(permit)) => permit,
            Some(Err(error)) => return (assessed.reject(*error), None),
            None => return (assessed, None),
        };
        let mut token = None;
        if permit.tool.target.as_ref().is_some_and(Target::calls_back) {
            let Some(made) = CallbackToken::generate() else {
                return (
                    assessed.reject(not_sent("no callback token could be made")),
                    None,
                );
            };
            (assessed, token) = (assessed.with_token(made.digest()), Some(made));
        }
        let lease = permit.tool.timeout() + self.lease_margin;
        (assessed.claim(lease), Some(Claim { permit, token }))
    }

    /// Returns the call as it is stored afterwards or, if the store failed, as it was.
    pub(super) async fn send(self: &Arc<Self>, call: Arc<Call>, claim: Claim) -> Arc<Call> {
        let end = self.deliver(&call, claim).await;
        match self
            .settle_claim(&call, Some(Arc::clone(&call)), &end)
            .await
        {
            Ok(settled) => settled.unwrap_or(call),
            Err(error) => {
                tracing::error!(id = call.id, %error, "a result could not be recorded yet");
                self.retry_write(Arc::clone(&call), end);
                call
            }
        }
    }

    /// Takes a claimed call to its executor, and stores nothing.
    pub(super) async fn deliver(&self, call: &Call, claim: Claim) -> ClaimEnd {
        let Claim { permit, token } = claim;
        let (tool, deadline, started) = (Arc::clone(&permit.tool), permit.deadline, Instant::now());
        // Only a tool with a target gives a permit.
        let Some(target) = &tool.target else {
            return ClaimEnd::Unconfirmed { was_queued: false };
        };
        let idempotent = tool.definition.idempotent;
        let dispatcher = &self.deps.dispatcher;
        let on_attempt = (self.deps.tracer.as_ref())
            .map(|tracer| |attempt| tracer.record_attempt(call, attempt));
        let delivery = tokio::select! {
            biased;
            done = dispatcher.deliver(target, call, token.as_ref(), idempotent, deadline, on_attempt) => done,
            never = self.keep_lease(call, deadline) => match never {},
        };
        permit.finish(delivery.is_failure);
        self.deps
            .metrics
            .time_executor(&tool.name, started.elapsed());

        let attempts = call.attempts + i64::from(delivery.retries);
        match delivery.outcome.map(Box::new) {
            Some(mut outcome) => {
                if let (Some(output), None) = (&outcome.output, &outcome.error) {
                    outcome.error = self.deps.validator.check_output(&tool, output).await;
                }
                ClaimEnd::Answered {
                    outcome,
                    attempts,
                    _room: delivery.room,
                }
            }
            None => ClaimEnd::Accepted { deadline, attempts },
        }
    }

    /// A delivery outlasts its deadline only while its reply waits for room. That is no failure of
    /// this process, so its claim must not lapse.
    async fn keep_lease(&self, call: &Call, deadline: Instant) -> Infallible {
        let pause = (self.lease_margin / 4).max(FIRST_BACKOFF);
        sleep_until(deadline + pause).await;
        loop {
            // If this fails and the call becomes `unknown`, its result still replaces that.
            let _ = Box::pin(self.deps.store.renew_lease(call, 4 * pause)).await;
            sleep(pause).await;
        }
    }

    /// For a claim that may or may not have been stored, and under which nothing will be sent.
    pub(super) fn undo_claim(self: &Arc<Self>, claim: &Transition, doubt: Doubt) {
        let (pipeline, claimed) = (Arc::clone(self), Arc::clone(&claim.call));
        let was_queued = claim.from.is_some();
        self.deps.tasks.spawn(async move {
            doubt.ended().await;
            let undo =
                |was_queued| pipeline.persist(&claimed, ClaimEnd::Unconfirmed { was_queued });
            // If its lease ran out first, it has ended and cannot be queued again, but it never ran.
            let call = undo(was_queued).await;
            if claimed.attempts == 1 && call.is_some_and(|call| call.state == State::Unknown) {
                undo(false).await;
            }
        });
    }

    /// Stores what became of the claim on `claimed`, and returns the call as it then is. `stored` is
    /// the row as this process last wrote it, which spares the first attempt a read.
    async fn settle_claim(
        self: &Arc<Self>,
        claimed: &Call,
        mut stored: Option<Arc<Call>>,
        end: &ClaimEnd,
    ) -> Result<Option<Arc<Call>>, PipelineError> {
        self.assess_and_commit(|_| {
            let known = stored.take();
            async move {
                let stored = match known {
                    Some(call) => Some(call),
                    None => Box::pin(self.deps.store.call_again(claimed))
                        .await?
                        .map(Arc::new),
                };
                Ok(match stored {
                    Some(call) if call.claim == claimed.claim && end.applies_to(call.state) => {
                        let transition = end.apply(Transition::update(call));
                        Plan::answer(Some(Arc::clone(&transition.call))).with(transition)
                    }
                    other => Plan::answer(other),
                })
            }
        })
        .await
    }

    fn retry_write(self: &Arc<Self>, claimed: Arc<Call>, end: ClaimEnd) {
        let pipeline = Arc::clone(self);
        (self.deps.tasks).spawn(async move { pipeline.persist(&claimed, end).await });
    }

    /// Repeats [`Self::settle_claim`] until the database answers.
    async fn persist(self: &Arc<Self>, claimed: &Call, end: ClaimEnd) -> Option<Arc<Call>> {
        let mut backoff = FIRST_BACKOFF;
        loop {
            if let Ok(call) = self.settle_claim(claimed, None, &end).await {
                return call;
            }
            sleep(backoff).await;
            backoff = (backoff * 2).min(MAX_BACKOFF);
        }
    }
}

impl ClaimEnd {
    /// Whether it changes a call that is in `state` under the same claim. Once its lease has run out,
    /// a call is queued or `unknown`, and what its sender knows still counts.
    fn applies_to(&self, state: State) -> bool {
        match (self, state) {
            (_, State::Running) => true,
            (Self::Unconfirmed { was_queued: true }, _)
            | (Self::Accepted { .. }, State::Unknown) => false,
            (Self::Answered { outcome, .. }, State::Unknown) => outcome.state() != State::Unknown,
            (_, state) => matches!(state, State::Queued | State::Unknown),
        }
    }

    pub fn apply(&self, mut transition: Transition) -> Transition {
        match self {
            Self::Answered {
                outcome, attempts, ..
            } => {
                transition.call_mut().attempts = *attempts;
                transition.end(Outcome::clone(outcome))
            }
            Self::Accepted { deadline, attempts } => {
                transition.call_mut().attempts = *attempts;
                transition.await_report(deadline.saturating_duration_since(Instant::now()))
            }
            Self::Unconfirmed { was_queued: true } => transition.unclaim(),
            // Its client was answered with an error, and does not expect the call to run later.
            Self::Unconfirmed { was_queued: false } => {
                transition.end(not_sent("its record could not be confirmed"))
            }
        }
    }
}
