//! A model's whole turn. Its calls are stored together, and each then goes its own way.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use super::path::Plan;
use super::request::repeat_of;
use super::{BatchProgress, Pipeline, PipelineError, RequestMeta, ToolCall, WaitMode};
use crate::identity::Scope;
use crate::model::{
    Batch, BatchPosition, CallError, ErrorCode, IdKind, IdempotencyKey, Transition, Unhandled,
    printable,
};
use crate::registry::{Catalog, Offer, Tool, is_wrapper, qualified};
use crate::runtime::{Room, SMALL_BYTES};
use crate::store::NewBatch;

pub struct Turn {
    pub format: String,
    /// The name under which that format lists a tool.
    pub listed_name: Box<dyn Fn(&str) -> String + Send + Sync>,
    pub calls: Vec<ToolCall>,
    /// For each call, what the format needs to address its answer.
    pub references: Vec<Value>,
    /// Why none of its calls may run.
    pub unfinished: Option<String>,
    pub unhandled: Vec<Unhandled>,
    /// For its calls, until they are stored.
    pub _room: Room,
}

enum Stored {
    New(BatchProgress),
    /// The id of the batch that the request repeats.
    Earlier(String),
}

impl Pipeline {
    pub async fn submit_batch(
        self: &Arc<Self>,
        meta: RequestMeta,
        turn: Turn,
        mode: WaitMode,
    ) -> Result<BatchProgress, PipelineError> {
        let (pipeline, caller) = (Arc::clone(self), Arc::clone(&meta.scope.caller));
        let work = async move {
            // All of it, or only the fields that are used would move here.
            let turn = turn;
            let deps = &pipeline.deps;
            let prefix = format!("{}{}", turn.format, Value::from(turn.references.as_slice()));
            let key = meta.idempotency_key(&deps.cpu, &prefix, &turn.calls).await;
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
                |catalog| pipeline.plan_batch(&meta, &turn, key.as_ref(), &allowances, catalog);
            pipeline.assess_and_commit(plan).await
        };
        match self.deps.tasks.detach(work).await? {
            Stored::New(batch) => Ok(self.wait_for_batch(&caller, batch, mode).await),
            Stored::Earlier(id) => self.follow_batch(&caller, &id, mode).await,
        }
    }

    async fn plan_batch(
        &self,
        meta: &RequestMeta,
        turn: &Turn,
        key: Option<&IdempotencyKey>,
        allowances: &OnceLock<Vec<Result<(), Duration>>>,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<Stored>, PipelineError> {
        let caller = &meta.scope.caller;
        if let Some(key) = key {
            let found = self
                .deps
                .store
                .batch_by_key(caller.name(), &key.text)
                .await?;
            if let Some(earlier) = repeat_of(found, key)? {
                return Ok(Plan::answer(Stored::Earlier(earlier)));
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
            new.call.batch = Some(BatchPosition {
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
                        new.call.name.clone_from(&tool.name);
                        let assessment = self.assessor.assess(&new.call, &catalog).await;
                        (new, Some(assessment))
                    }
                },
            );
        }
        let assessments: Vec<_> = begun.iter().filter_map(|(_, it)| it.as_ref()).collect();
        let mut snapshot = self.snapshot(&assessments).await?;
        let transitions: Vec<_> = (begun.into_iter())
            .map(|(new, assessment)| match assessment {
                Some(assessment) => assessment.apply(new, &mut snapshot),
                None => new,
            })
            .collect();
        let mut transitions = self.cap_pending(caller, transitions).await?;
        let mut rejections = Vec::new();
        for new in &mut transitions {
            rejections.extend(self.rejections.mark(&mut new.call, &self.deps.cpu).await);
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
        let calls: Vec<_> = transitions.iter().map(|it| it.call.clone()).collect();
        Ok(Plan {
            batch: Some(row),
            transitions,
            rejections,
            answer: Stored::New(BatchProgress {
                batch,
                heads: calls.iter().map(Into::into).collect(),
                first_calls: calls,
            }),
        })
    }

    async fn reject_unknown(
        &self,
        mut new: Transition,
        namespace: Option<&str>,
        catalog: &Catalog,
        scope: &Scope,
        offer: Offer<'_>,
    ) -> Transition {
        let name = &mut new.call.name;
        if let Some(namespace) = namespace {
            let namespace = printable(namespace, 64);
            let why = format!("namespace '{namespace}' has none named '{name}'");
            *name = printable(&qualified(&namespace, name), 128);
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
