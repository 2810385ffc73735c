//! One person's approval of a held call, with or without an edit.

use std::sync::Arc;

use super::{DecisionRequest, Pipeline, PipelineError};
use crate::identity::Caller;
use crate::model::{Call, Grant, Json, Timestamp, Transition, Vote};
use crate::registry::Catalog;
use crate::schema::{self, Arguments};
use crate::store::{Route, StoreError};
use crate::validation::ValidationResult;

impl Pipeline {
    /// The verdict that `arguments` would get if `call` were approved with them now. No repair is
    /// applied, since none may come after approval.
    pub async fn preview(
        &self,
        call: &Call,
        arguments: &Json,
    ) -> Result<ValidationResult, StoreError> {
        self.preview_in(call, arguments, &self.deps.registry.snapshot())
            .await
    }

    async fn preview_in(
        &self,
        call: &Call,
        arguments: &Json,
        catalog: &Catalog,
    ) -> Result<ValidationResult, StoreError> {
        let call = Call {
            arguments: Some(arguments.clone()),
            ..call.clone()
        };
        let assessment = self.assessor.assess(&call, catalog).await;
        let denial = assessment.denial(&self.snapshot(&[&assessment]).await?);
        Ok(ValidationResult {
            error: assessment.verdict.error.or(denial),
            ..assessment.verdict
        })
    }

    pub(super) async fn approve(
        &self,
        mut held: Transition,
        caller: &Caller,
        request: &DecisionRequest,
        catalog: &Catalog,
    ) -> Result<Transition, PipelineError> {
        let call = held.call_mut();
        if request.revision != call.review.revision {
            return Err(PipelineError::Changed);
        }
        let is_for_others = self.lacks(&Route::from(&*call), catalog);
        if let Some(edit) = &request.arguments {
            if is_for_others {
                return Err(PipelineError::CannotJudgeEdit);
            }
            // No edit can help a call whose tool is gone, and this approval is not for the arguments
            // that it has. So it ends, even if the tool comes back.
            if let Err(gone) = self.assessor.find_tool(call, catalog).await {
                return Ok(held.at_revision(catalog.revision).reject(*gone));
            }
            self.edit(call, edit, caller, catalog).await?;
        }
        let vote = Vote {
            by: Arc::clone(&caller.principal),
            at: Timestamp::now(),
            reason: request.reason.clone(),
            revision: call.review.revision,
            remember: request.remember.then_some(request.revision),
        };
        // A key that was taken away may have been stolen, so it makes up no part of a quorum.
        (call.review.approvals)
            .retain(|earlier| catalog.access.still_approves(&earlier.by, &call.name));
        if !call.review.approve(vote.clone()) {
            return Err(PipelineError::AlreadyApproved);
        }
        let transition = if is_for_others && held.call.review.is_met() {
            // Whichever replica takes it from the queue assesses it in full.
            held.call_mut().decision = Some(request.decision(caller, &held.call));
            held.queue()
        } else if held.revises() || held.call.review.is_met() {
            held.call_mut().decision = Some(request.decision(caller, &held.call));
            let assessment = self.assessor.assess(&held.call, catalog).await;
            let mut snapshot = self.snapshot(&[&assessment]).await?;
            // A total may have grown since the edit was tried.
            if let Some(denial) = assessment.denial(&snapshot).filter(|_| held.revises()) {
                return Err(PipelineError::InvalidEdit(denial.into()));
            }
            assessment.apply(held, &mut snapshot)
        } else {
            held.stay_held(None)
        };
        if request.remember && Grant::from_vote(&transition.call, &vote).next().is_none() {
            return Err(PipelineError::CannotRemember);
        }
        Ok(transition)
    }

    /// Gives `call` the arguments `edit`, if they are allowed and differ from its own.
    async fn edit(
        &self,
        call: &mut Call,
        edit: &Json,
        caller: &Caller,
        catalog: &Catalog,
    ) -> Result<(), PipelineError> {
        let result = self.preview_in(call, edit, catalog).await?;
        match (result.error, result.arguments) {
            (Some(error), _) => return Err(PipelineError::InvalidEdit(error.into())),
            (None, arguments) => {
                if self
                    .differ(call.arguments.as_ref(), arguments.as_ref())
                    .await
                {
                    call.arguments = arguments;
                    call.review.edit(&caller.principal);
                }
            }
        }
        Ok(())
    }

    /// Spacing does not count. The order of keys does: to an executor it may be the order of a sort.
    async fn differ(&self, shown: Option<&Json>, edit: Option<&Json>) -> bool {
        let compact = |json: &Json| schema::compact(Arguments::from_json(json.as_str()));
        let bytes = shown
            .into_iter()
            .chain(edit)
            .map(|json| json.as_str().len())
            .sum();
        let differ = || shown.map(compact) != edit.map(compact);
        self.deps.cpu.run(bytes, false, differ).await
    }
}
