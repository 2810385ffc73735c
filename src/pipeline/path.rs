//! A call's path, from request to result, in the order in which it happens:
//!
//! 1. [`Pipeline::submit`] takes the request.
//! 2. [`Pipeline::plan_new_call`] assesses it, and claims it if it can be sent at once.
//! 3. [`Pipeline::assess_and_commit`] stores that plan, or makes another if it is outdated.
//! 4. [`Pipeline::after_commit`] reports the change, wakes waiters and schedules the next step.
//! 5. [`Pipeline::send`], in `send.rs`, takes a claimed call to its executor and stores the result.
//!
//! Every other change of a call, such as a decision or an expiry, makes its own plan and joins at 3.
//! `record_once.rs` has the one way to send a call before it is stored.

use std::future::pending;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::oneshot;

use super::follow::Seen;
use super::record_once::Unrecorded;
use super::rejections::Rejection;
use super::request::repeat_of;
use super::send::Claim;
use super::{Pipeline, PipelineError, RepeatKey, RequestMeta, ToolCall, WaitMode};
use crate::model::{Call, CallError, CallHead, IdempotencyKey, Precondition, State, Transition};
use crate::registry::{Catalog, Tool};
use crate::runtime::{SMALL_BYTES, Stage};
use crate::store::{Hint, NewBatch, StoreError};

/// How often a plan is made again because its commit was refused.
const MAX_ATTEMPTS: usize = 64;

/// About what a new call takes besides its arguments, with its plan and its statements.
pub const NEW_CALL_BYTES: usize = 12 * 1024;

/// What to store, and what to return once that is stored.
pub(super) struct Plan<T> {
    pub answer: T,
    pub batch: Option<NewBatch>,
    pub transitions: Vec<Transition>,
    /// Remembered once the plan is stored.
    pub rejections: Vec<Rejection>,
}

impl<T> Plan<T> {
    /// Stores nothing.
    pub fn answer(answer: T) -> Self {
        Self {
            answer,
            batch: None,
            transitions: Vec::new(),
            rejections: Vec::new(),
        }
    }

    pub fn with(mut self, transition: Transition) -> Self {
        self.transitions.push(transition);
        self
    }

    pub fn remembering(mut self, rejection: Option<Rejection>) -> Self {
        self.rejections.extend(rejection);
        self
    }
}

impl From<Transition> for Plan<Call> {
    fn from(transition: Transition) -> Self {
        Self::answer(Call::clone(&transition.call)).with(transition)
    }
}

/// What a request has come to.
enum Planned {
    /// It is stored, and this process is to send it.
    Claimed(Arc<Call>, Claim),
    /// This process is to send it, and then to store it.
    Unrecorded(Box<Unrecorded>),
    /// A repeat's call, or a new one that has ended or has to wait.
    Other(Seen),
}

/// A large result gives back its room, so that a slow client holds up no other result. It is read
/// again for the answer.
fn lightened(sent: Arc<Call>) -> Seen {
    match sent.outcome.bytes() > SMALL_BYTES {
        true => CallHead::from(&*sent).into(),
        false => sent.into(),
    }
}

impl Pipeline {
    pub async fn submit(
        self: &Arc<Self>,
        meta: RequestMeta,
        request: ToolCall,
        mode: WaitMode,
    ) -> Result<Call, PipelineError> {
        let _admitted = self.deps.tasks.admit()?;
        let caller = Arc::clone(&meta.scope.caller);
        if request.own_tool.is_some() && !caller.has_own_tools {
            return Err(PipelineError::NoOwnTools);
        }
        let room = (self
            .deps
            .budget
            .take(caller.account(Stage::Parsed), NEW_CALL_BYTES))
        .await?;
        let (acknowledge, acknowledged) = oneshot::channel();
        let pipeline = Arc::clone(self);
        // Boxed, since spawning would copy this large future several times.
        let task = self.deps.tasks.spawn(Box::pin(async move {
            let planned = pipeline.store_new_call(&meta, &request, mode).await;
            drop(room);
            let (stored, claimed) = match planned {
                Ok(Planned::Claimed(call, claim)) => {
                    (Ok((Arc::clone(&call).into(), true)), Some((call, claim)))
                }
                Ok(Planned::Unrecorded(call)) => {
                    let sent = pipeline.send_and_record(call).await;
                    (sent.map(|call| (lightened(call), false)), None)
                }
                Ok(Planned::Other(seen)) => (Ok((seen, false)), None),
                Err(error) => (Err(error), None),
            };
            let _ = acknowledge.send(stored);
            let (call, claim) = claimed?;
            Some(lightened(pipeline.send(call, claim).await))
        }));
        // The task is awaited first, so that a call that ends in time wakes its request only once.
        let sent = mode.limit(task).await.and_then(Result::ok).flatten();
        let (stored, is_claimed): (Seen, _) = acknowledged
            .await
            .map_err(|_| PipelineError::NotRecorded)??;
        // The call is stored and may have been sent, so the answer is the call, whatever fails now.
        let seen = match sent {
            Some(sent) if sent.is_whole() && !sent.head.is_parked() => return Ok(sent.into_call()),
            Some(sent) => stored.replaced_by(sent),
            None if is_claimed => return Ok(stored.into_call()),
            None => stored,
        };
        Ok(Box::pin(self.wait(&caller, seen, mode, pending())).await)
    }

    async fn store_new_call(
        self: &Arc<Self>,
        meta: &RequestMeta,
        request: &ToolCall,
        mode: WaitMode,
    ) -> Result<Planned, PipelineError> {
        let key = meta
            .idempotency_key(&self.deps.cpu, String::new, std::slice::from_ref(request))
            .await;
        // A key's rate limit is asked once, and not for a repeat.
        let allowance = OnceLock::new();
        let plan =
            |catalog| self.plan_new_call(meta, request, mode, key.as_ref(), &allowance, catalog);
        self.assess_and_commit(plan).await
    }

    async fn plan_new_call(
        &self,
        meta: &RequestMeta,
        request: &ToolCall,
        mode: WaitMode,
        key: Option<&IdempotencyKey>,
        allowance: &OnceLock<Result<(), Duration>>,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<Planned>, PipelineError> {
        let caller = &meta.scope.caller;
        if let Some(key) = key {
            let found = self
                .deps
                .store
                .head_by_key(caller.name(), &key.text)
                .await?;
            if let Some(earlier) = repeat_of(found, key)? {
                return Ok(Plan::answer(Planned::Other(earlier.into())));
            }
        }
        let new = Transition::create(meta.new_call(request, self.deps.tracer.as_deref()));
        let (mut transition, claim) = match *allowance.get_or_init(|| caller.rate_limiter.take()) {
            Err(wait) => (new.reject(CallError::rate_limited(wait)), None),
            Ok(()) => {
                if new.call.own_tool.is_some() {
                    Box::pin(self.assessor.admit_own_tool(&new.call, &catalog)).await?;
                }
                let assessment = self.assessor.assess(&new.call, &catalog).await;
                let assessed = assessment.apply(new, &mut self.snapshot(&[&assessment]).await?);
                let permit = assessment
                    .tool_to_send(&assessed)
                    .and_then(Tool::try_permit);
                self.claim(assessed, permit)
            }
        };
        if caller.max_pending.is_some() {
            let capped = Box::pin(self.cap_pending(caller, vec![transition])).await?;
            transition = capped
                .into_iter()
                .next()
                .ok_or(PipelineError::NotRecorded)?;
        }
        let rejection = self
            .rejections
            .mark(transition.call_mut(), &self.deps.cpu)
            .await;
        let is_held = transition.call.state == State::Held;
        let key = key.filter(|_| is_held || matches!(meta.key, Some(RepeatKey::Given(_))));
        let transition = transition.provided(Precondition::New(key.cloned()));
        let planned = match claim {
            Some(claim)
                if (self.may_record_once((&transition, &claim), (meta, mode), &catalog))
                    .await? =>
            {
                let unrecorded = Unrecorded {
                    batch: None,
                    claimed: transition,
                    claim,
                };
                return Ok(Plan::answer(Planned::Unrecorded(unrecorded.into())));
            }
            Some(claim) => Planned::Claimed(Arc::clone(&transition.call), claim),
            None => Planned::Other(Arc::clone(&transition.call).into()),
        };
        Ok(Plan::answer(planned)
            .with(transition)
            .remembering(rejection))
    }

    /// The one loop through which every stored call changes. `plan` reads and assesses, and writes nothing.
    /// If a precondition fails at the commit, or a reload came between, it runs again.
    pub(super) async fn assess_and_commit<T, F>(
        self: &Arc<Self>,
        mut plan: impl FnMut(Arc<Catalog>) -> F,
    ) -> Result<T, PipelineError>
    where
        F: Future<Output = Result<Plan<T>, PipelineError>>,
    {
        for _ in 0..MAX_ATTEMPTS {
            let catalog = self.deps.registry.snapshot();
            let Plan {
                answer,
                batch,
                transitions,
                rejections,
            } = plan(Arc::clone(&catalog)).await?;
            // A plan may have waited long for a busy tool, and a reload must apply to it too.
            let is_current = catalog.has_same_configuration(&self.deps.registry.catalog());
            if (batch.is_none() && transitions.is_empty())
                || (is_current && self.commit(batch, &transitions, &rejections).await?)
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
    pub(super) async fn commit(
        self: &Arc<Self>,
        batch: Option<NewBatch>,
        transitions: &[Transition],
        rejections: &[Rejection],
    ) -> Result<bool, StoreError> {
        let notifications = self.deps.notifier.notifications_for(transitions);
        let committed = self
            .deps
            .store
            .commit(batch, transitions, &notifications)
            .await;
        (self.has_failed_commit).store(committed.is_err(), Ordering::Relaxed);
        match committed {
            Ok(true) => {
                self.rejections.record(transitions, rejections);
                self.deps.notifier.wake(&notifications);
                transitions
                    .iter()
                    .for_each(|transition| self.after_commit(transition));
            }
            // A claim that was stored after all would come to read as "may have run".
            Err(StoreError::InDoubt(ref doubt)) => {
                let claims = transitions.iter().filter(|it| it.call.is_claimed());
                claims.for_each(|claim| self.undo_claim(claim, doubt.clone()));
            }
            Ok(false) | Err(_) => {}
        }
        committed
    }

    fn after_commit(self: &Arc<Self>, transition: &Transition) {
        let call = &transition.call;
        self.deps.metrics.count_rules(transition.new_rules());
        if let Some(tracer) = &self.deps.tracer {
            tracer.record_transition(transition);
        }
        if call.is_claimed() {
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
        } else if call.state.has_ended() && call.was_started_by_agent() {
            self.deps.metrics.record_report(call);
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
}
