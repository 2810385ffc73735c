//! What people do with calls: decide or cancel a held one, and resolve an unknown one.

use std::sync::Arc;

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::config::Role;
use crate::identity::Caller;
use crate::model::{
    Call, CallError, Choice, Decision, ErrorCode, Json, Outcome, Precondition, Resolution, State,
    Timestamp, Transition,
};
use crate::registry::Catalog;

pub struct DecisionRequest {
    pub choice: Choice,
    pub reason: Option<String>,
    /// An approver's edit.
    pub arguments: Option<Json>,
    /// Of the call as its approver saw it.
    pub revision: u32,
    pub remember: bool,
}

impl DecisionRequest {
    pub(super) fn decision(&self, caller: &Caller, call: &Call) -> Decision {
        Decision {
            decision: self.choice,
            by: Arc::clone(&caller.principal),
            at: Timestamp::now(),
            reason: self.reason.clone(),
            edited: self.choice == Choice::Approve && call.is_edited(),
        }
    }
}

impl Pipeline {
    pub async fn decide(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        id: String,
        request: DecisionRequest,
    ) -> Result<Call, PipelineError> {
        let pipeline = Arc::clone(self);
        let work = async move {
            let (pipeline, caller, id, request) = (&pipeline, &caller, &id, &request);
            let plan = |mut catalog: Arc<Catalog>| async move {
                // A reload may have come while the request's body was on its way.
                let caller = catalog.access.today(&caller.principal);
                let caller = caller.filter(|now| now.acts_as(Role::Approver));
                let caller = &caller.ok_or(PipelineError::NoLongerApprover)?;
                let call = pipeline.call(caller, id).await?;
                // Its tool may only just have been registered, at another replica.
                if pipeline.lacks(&(&call).into(), &catalog) {
                    pipeline.deps.registry.refresh().await?;
                    catalog = pipeline.deps.registry.snapshot();
                }
                if request.choice == Choice::Approve {
                    ensure_may_approve(caller, &call)?;
                }
                let decide = |held| async {
                    match request.choice {
                        Choice::Approve => pipeline.approve(held, caller, request, &catalog).await,
                        Choice::Deny => Ok(deny(held, caller, request)),
                    }
                };
                pipeline.plan_while_held(call, &catalog, decide).await
            };
            pipeline
                .assess_and_commit(plan)
                .await?
                .ok_or(PipelineError::AlreadyDecided)
        };
        self.deps.tasks.detach(work).await
    }

    pub async fn cancel(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        id: String,
    ) -> Result<Call, PipelineError> {
        let pipeline = Arc::clone(self);
        let work = async move {
            let (pipeline, caller, id) = (&pipeline, &caller, &id);
            let plan = |catalog: Arc<Catalog>| async move {
                let call = pipeline.call(caller, id).await?;
                if !caller.may_cancel(&call.agent.name) {
                    return Err(PipelineError::NoSuchCall);
                }
                let cancel = |mut held: Transition| async {
                    held.call_mut().review.cancelled_by = Some(Arc::clone(&caller.principal));
                    Ok(held.reject(CallError::new(ErrorCode::Cancelled)))
                };
                pipeline.plan_while_held(call, &catalog, cancel).await
            };
            pipeline
                .assess_and_commit(plan)
                .await?
                .ok_or(PipelineError::AlreadyDecided)
        };
        self.deps.tasks.detach(work).await
    }

    /// Gives an `unknown` call the outcome that a person has found out.
    pub async fn resolve(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        id: String,
        outcome: Outcome,
        reason: Option<String>,
    ) -> Result<Call, PipelineError> {
        let pipeline = Arc::clone(self);
        let work = async move {
            let plan = |_| async {
                let mut call = pipeline.call(&caller, &id).await?;
                if call.state != State::Unknown {
                    return Err(PipelineError::NotUnknown);
                }
                call.resolution = Some(Resolution {
                    by: caller.name().to_owned(),
                    by_name: caller.principal.display_name().map(String::from),
                    at: Timestamp::now(),
                    reason: reason.clone(),
                });
                Ok(Transition::update(call).end(outcome.clone()).into())
            };
            pipeline.assess_and_commit(plan).await
        };
        self.deps.tasks.detach(work).await
    }

    /// Plans `change` for a call that can still be decided. For any other the answer is none, and
    /// one whose time has run out is expired, so that it no longer reads as held.
    async fn plan_while_held<F>(
        &self,
        call: Call,
        catalog: &Catalog,
        change: impl FnOnce(Transition) -> F,
    ) -> Result<Plan<Option<Call>>, PipelineError>
    where
        F: Future<Output = Result<Transition, PipelineError>>,
    {
        if call.state != State::Held {
            return Ok(Plan::answer(None));
        }
        if self.deps.store.is_overdue(&call.id).await? {
            return Ok(Plan::answer(None).with(self.settle_overdue(call, catalog).await));
        }
        let mut transition =
            change(Transition::update(call).provided(Precondition::InTime)).await?;
        let rejection = self
            .rejections
            .mark(transition.call_mut(), &self.deps.cpu)
            .await;
        let plan = Plan::answer(Some(Call::clone(&transition.call)));
        Ok(plan.with(transition).remembering(rejection))
    }
}

fn deny(mut held: Transition, caller: &Caller, request: &DecisionRequest) -> Transition {
    held.call_mut().decision = Some(request.decision(caller, &held.call));
    held.reject(CallError {
        message: request.reason.clone(),
        ..CallError::new(ErrorCode::ApprovalDenied)
    })
}

fn ensure_may_approve(caller: &Caller, call: &Call) -> Result<(), PipelineError> {
    if !caller.is_anonymous() && caller.is_agent_of(call) {
        Err(PipelineError::OwnCall)
    } else if !caller.passes(&call.name) {
        Err(PipelineError::OutsideFilter)
    } else if !caller.qualifies_for(call) {
        Err(PipelineError::OutsideGroups)
    } else {
        Ok(())
    }
}
