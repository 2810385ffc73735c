//! Results that come in a request of their own: from an agent that has started a cleared call, or
//! from an executor that calls back.

use std::sync::Arc;
use std::time::Duration;

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::identity::Caller;
use crate::model::{
    Call, CallError, CallbackToken, ErrorCode, Json, Outcome, Report, Reporter, State, Transition,
    short_digest,
};
use crate::registry::Catalog;
use crate::runtime::{Account, Stage};
use crate::schema::{self, Arguments};

/// Who says that they have a call's result.
pub enum Credential {
    Key(Arc<Caller>),
    Token(CallbackToken),
}

impl Credential {
    /// Executors share one, under a name that no key can have. A result is never refused for want of room.
    pub fn account(&self, stage: Stage) -> Account<'_> {
        match self {
            Self::Key(caller) => caller.account(stage).patient(),
            Self::Token(_) => Account::new("(callbacks)", stage).patient(),
        }
    }
}

impl Pipeline {
    /// Gives the call's agent the sole right to run it. A repeat under the same `key` gets that
    /// right again while the call is running, since the first answer may have been lost.
    pub async fn start_call(
        self: &Arc<Self>,
        caller: Arc<Caller>,
        id: String,
        key: Option<String>,
        timeout: Duration,
    ) -> Result<Call, PipelineError> {
        let pipeline = Arc::clone(self);
        let work = async move {
            let plan = |_| async {
                let call = own(&caller, Some(pipeline.call(&caller, &id).await?))?;
                match (call.state, call.reporter()) {
                    (State::Cleared, _) => Ok(match pipeline.restore_of(&call) {
                        Some(restore) => restore.recall(call).into(),
                        None => Transition::update(call).start(key.clone(), timeout).into(),
                    }),
                    (state, Some(Reporter::Agent { start_key, .. })) => {
                        let is_repeat = key.is_some() && *start_key == key;
                        match is_repeat && state == State::Running {
                            true => Ok(Plan::answer(call)),
                            false => Err(PipelineError::AlreadyStarted),
                        }
                    }
                    _ => Err(PipelineError::NotCleared),
                }
            };
            let call: Call = pipeline.assess_and_commit(plan).await?;
            match call.state {
                State::Running => Ok(call),
                _ => Err(PipelineError::Restored),
            }
        };
        self.deps.tasks.detach(work).await
    }

    /// The call, if `credential` may report on it.
    pub async fn reportable(
        &self,
        credential: &Credential,
        id: &str,
    ) -> Result<Call, PipelineError> {
        let call = (self.deps.store.call(id, credential.account(Stage::Row))).await?;
        match credential {
            Credential::Key(caller) => Some(own(caller, call)?)
                .filter(Call::was_started_by_agent)
                .ok_or(PipelineError::NotStarted),
            Credential::Token(token) => call
                .filter(|call| token.is_among(call.token_digests()))
                .ok_or(PipelineError::UnknownToken),
        }
    }

    /// Ends the call, unless it has a result. A late report settles one that has become `unknown`.
    pub async fn report(
        self: &Arc<Self>,
        credential: Credential,
        id: String,
        report: Report,
    ) -> Result<Call, PipelineError> {
        let pipeline = Arc::clone(self);
        let work = async move {
            let bytes = report.output.as_ref().map_or(0, |it| it.as_str().len());
            let digest = Some(
                pipeline
                    .deps
                    .cpu
                    .run(bytes, false, || digest(&report))
                    .await,
            );
            let (pipeline, credential, id) = (&pipeline, &credential, &id);
            let (report, digest) = (&report, &digest);
            let plan = |catalog: Arc<Catalog>| async move {
                let mut call = pipeline.reportable(credential, id).await?;
                // An idempotent call is queued again after a crash, and its first send may yet answer.
                let is_open = !call.state.has_ended() || call.state == State::Unknown;
                match &mut call.reporting {
                    Some(reporting) if is_open => reporting.report_digest.clone_from(digest),
                    Some(reporting) if reporting.report_digest == *digest => {
                        return Ok(Plan::answer(call));
                    }
                    _ => return Err(PipelineError::AlreadyEnded),
                }
                let outcome = pipeline.outcome_of(report, &call, &catalog).await;
                Ok(Transition::update(call).end(outcome).into())
            };
            pipeline.assess_and_commit(plan).await
        };
        self.deps.tasks.detach(work).await
    }

    async fn outcome_of(&self, report: &Report, call: &Call, catalog: &Catalog) -> Outcome {
        let tool = (catalog.get(&call.name)).filter(|_| call.own_tool_in_force().is_none());
        if !report.has_succeeded {
            let cause = (report.output.as_ref()).map(|output| self.wording.cut(&output.plain()));
            let error = CallError {
                message: cause.filter(|text| !text.trim().is_empty()),
                ..CallError::new(ErrorCode::ExecutionFailure)
            };
            // It may have failed after its side effect.
            let is_safe = tool.is_some_and(|tool| tool.definition.idempotent);
            return Outcome {
                output: report.output.clone(),
                ..error.retryable(is_safe).into()
            };
        }
        let output = report.output.clone().unwrap_or_default();
        Outcome {
            error: match tool {
                Some(tool) => self.deps.validator.check_output(tool, &output).await,
                None => None,
            },
            ..Outcome::success(output)
        }
    }
}

fn own(caller: &Caller, call: Option<Call>) -> Result<Call, PipelineError> {
    let call = (call.filter(|call| caller.may_read(call))).ok_or(PipelineError::NoSuchCall)?;
    Some(call)
        .filter(|call| caller.is_agent_of(call))
        .ok_or(PipelineError::NotItsAgent)
}

/// Spacing and the order of keys do not count. Digests are stored, so this must never change.
fn digest(report: &Report) -> String {
    let output = report.output.as_ref().map_or("null", Json::as_str);
    let whole = format!(r#"{{"ok":{},"output":{output}}}"#, report.has_succeeded);
    short_digest(schema::canonical(Arguments::from_json(&whole)))
}
