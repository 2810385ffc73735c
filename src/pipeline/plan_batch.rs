//! Assessing the calls of a turn, and storing them in one commit.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use super::path::Plan;
use super::record_once::Unrecorded;
use super::request::repeat_of;
use super::send::Claim;
use super::{BatchProgress, Pipeline, PipelineError, RequestMeta, ToolCall, Turn, WaitMode};
use crate::identity::{Caller, Scope};
use crate::model::{
    Batch, BatchPosition, CallError, ErrorCode, IdKind, IdempotencyKey, State, Transition,
    printable, printable_name,
};
use crate::registry::{Catalog, Offer, Tool, is_wrapper, qualified};
use crate::runtime::{SMALL_BYTES, Stage};
use crate::store::NewBatch;

/// The calls of a longer turn start from their lanes, where other keys' calls get their turn too.
const CLAIMED_AT_ONCE: usize = 16;

/// What a turn has come to.
pub(super) enum PlannedTurn {
    /// With a claim for each call that this process is to send at once.
    New(BatchProgress, Vec<Option<Claim>>),
    /// A turn of one call, of which nothing is stored yet.
    Unrecorded(Batch, Box<Unrecorded>),
    /// The id of the batch that the request repeats.
    Earlier(String),
}

impl Pipeline {
    pub(super) async fn store_batch(
        self: &Arc<Self>,
        meta: RequestMeta,
        turn: Turn,
        mode: WaitMode,
    ) -> Result<PlannedTurn, PipelineError> {
        let deps = &self.deps;
        let prefix = || format!("{}{}", turn.format, Value::from(turn.references.as_slice()));
        let key = meta.idempotency_key(&deps.cpu, prefix, &turn.calls).await;
        // A commit notices a new tool only under the call's own name, and not under
        // `NAMESPACE.NAME`, so look for one that another replica has just added.
        let is_missing = |call: &ToolCall| {
            call.namespace.is_some()
                && tool_of(call, &deps.registry.catalog(), &meta.scope).is_none()
        };
        if turn.calls.iter().any(is_missing) {
            deps.registry.refresh().await?;
        }
        // A key's rate limit is asked once for each call, and not for a repeat.
        let allowances = OnceLock::new();
        let plan =
            |catalog| self.plan_batch(&meta, &turn, mode, key.as_ref(), &allowances, catalog);
        self.assess_and_commit(plan).await
    }

    async fn plan_batch(
        &self,
        meta: &RequestMeta,
        turn: &Turn,
        mode: WaitMode,
        key: Option<&IdempotencyKey>,
        allowances: &OnceLock<Vec<Result<(), Duration>>>,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<PlannedTurn>, PipelineError> {
        let caller = &meta.scope.caller;
        if let Some(key) = key {
            let found = self
                .deps
                .store
                .batch_by_key(caller.name(), &key.text)
                .await?;
            if let Some(earlier) = repeat_of(found, key)? {
                return Ok(Plan::answer(PlannedTurn::Earlier(earlier)));
            }
        }
        let id = IdKind::Batch.generate().0;
        let tools: Vec<_> = (turn.calls.iter())
            .map(|call| tool_of(call, &catalog, &meta.scope))
            .collect();
        let sequential = tools
            .iter()
            .flatten()
            .any(|tool| tool.definition.sequential);
        let allowances =
            allowances.get_or_init(|| tools.iter().map(|_| caller.rate_limiter.take()).collect());

        let mut begun = Vec::new();
        let calls = (0..).zip(&turn.calls).zip(tools).zip(allowances);
        for (((position, request), tool), allowance) in calls {
            let mut new = Transition::create(meta.new_call(request, self.deps.tracer.as_deref()));
            new.call_mut().batch = Some(BatchPosition {
                batch_id: id.clone(),
                position,
                sequential,
            });
            begun.push(
                match (allowance, &turn.unfinished, tool, &request.namespace) {
                    (Err(wait), ..) => (new.reject(CallError::rate_limited(*wait)), None),
                    (_, Some(why), ..) => (
                        new.reject(CallError::because(ErrorCode::UnfinishedTurn, why)),
                        None,
                    ),
                    (_, _, None, namespace) => {
                        let offer = Offer::AnyTool(&*turn.listed_name);
                        let unknown = self.reject_unknown(
                            new,
                            namespace.as_deref(),
                            &catalog,
                            &meta.scope,
                            offer,
                        );
                        (unknown.await, None)
                    }
                    (_, _, Some(tool), _) => {
                        new.call_mut().name.clone_from(&tool.name);
                        let assessment = self.assessor.assess(&new.call, &catalog).await;
                        (new, Some(assessment))
                    }
                },
            );
        }
        let assessments: Vec<_> = begun.iter().filter_map(|(_, it)| it.as_ref()).collect();
        let mut snapshot = self.snapshot(&assessments).await?;
        let (transitions, tools): (Vec<_>, Vec<_>) = (begun.into_iter())
            .map(|(new, assessment)| match assessment {
                Some(assessment) => {
                    let assessed = assessment.apply(new, &mut snapshot);
                    let tool = assessment.tool_to_send(&assessed);
                    (assessed, tool)
                }
                None => (new, None),
            })
            .unzip();
        let capped = self.cap_pending(caller, transitions).await?;
        let (mut transitions, mut claims): (Vec<_>, Vec<_>) = (capped.into_iter().zip(tools))
            .map(|(new, tool)| match tool.filter(|_| !sequential) {
                Some(tool) => self.claim_at_once(caller, new, tool, turn.calls.len()),
                None => (new, None),
            })
            .unzip();
        let mut rejections = Vec::new();
        for new in &mut transitions {
            rejections.extend(self.rejections.mark(new.call_mut(), &self.deps.cpu).await);
        }
        let batch = Batch {
            id,
            agent: caller.name().to_owned(),
            format: turn.format.clone(),
            references: turn.references.clone(),
            unhandled: turn.unhandled.clone(),
            room: meta.room.clone(),
        };
        let row = NewBatch::new(&batch, key)?;
        // Its answer must repeat them whole, so they cannot be cut as arguments are.
        if row.bytes() > SMALL_BYTES && !allowances.iter().any(Result::is_ok) {
            return Err(PipelineError::RefusedTurnTooLarge);
        }
        if let ([only], [Some(claim)]) = (&transitions[..], &claims[..])
            && (self.may_record_once((only, claim), (meta, mode), &catalog)).await?
            && let Some((claimed, claim)) = transitions.pop().zip(claims.pop().flatten())
        {
            let unrecorded = Unrecorded {
                batch: Some(row),
                claimed,
                claim,
            };
            return Ok(Plan::answer(PlannedTurn::Unrecorded(
                batch,
                unrecorded.into(),
            )));
        }
        let calls = transitions.iter().map(|it| Arc::clone(&it.call)).collect();
        Ok(Plan {
            batch: Some(row),
            transitions,
            rejections,
            answer: PlannedTurn::New(BatchProgress::new(batch, calls), claims),
        })
    }

    /// Spares one of a turn's `count` calls the queue, if nothing about it needs to wait its turn.
    fn claim_at_once(
        &self,
        caller: &Caller,
        mut new: Transition,
        tool: Arc<Tool>,
        count: usize,
    ) -> (Transition, Option<Claim>) {
        // A total is judged for one call after another.
        if new.call.state != State::Queued || new.on_release.is_some() {
            return (new, None);
        }
        if count > 1 {
            // A plan may be made again, and would not get back what it took of a rate limit.
            let is_free = count <= CLAIMED_AT_ONCE && tool.definition.rate_limit.is_none();
            // Each running call has room of its own, or many would run in one small request's.
            let account = caller.account(Stage::Request);
            let room = is_free.then(|| self.deps.budget.try_take(account, new.call.bytes()));
            let Some(room) = room.flatten() else {
                return (new, None);
            };
            new.call_mut().room = room;
        }
        self.claim(new, tool.try_permit())
    }

    async fn reject_unknown(
        &self,
        mut new: Transition,
        namespace: Option<&str>,
        catalog: &Catalog,
        scope: &Scope,
        offer: Offer<'_>,
    ) -> Transition {
        let name = &mut new.call_mut().name;
        if let Some(namespace) = namespace {
            let namespace = printable(namespace, 64);
            let why = format!("namespace '{namespace}' has none named '{name}'");
            *name = printable_name(&qualified(&namespace, name));
            // No name is offered in its place: it would be another namespace's tool.
            if !is_wrapper(name) {
                return new.reject(CallError::because(ErrorCode::UnknownTool, why));
            }
        }
        let error = (self
            .deps
            .validator
            .unknown_tool(catalog, name, scope, offer))
        .await;
        new.at_revision(catalog.revision).reject(error)
    }
}

fn tool_of<'c>(request: &ToolCall, catalog: &'c Catalog, scope: &Scope) -> Option<&'c Arc<Tool>> {
    match &request.namespace {
        Some(namespace) => catalog.find_in(namespace, &request.name, scope),
        None => catalog.find(&request.name, scope),
    }
}
