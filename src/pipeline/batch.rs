//! A model's whole turn. Its calls are stored together, and each then goes its own way.

use std::sync::Arc;

use serde_json::Value;

use super::submit::repeat_of;
use super::{Context, MOST_JUDGEMENTS, Patience, Pipeline, Refusal, Request, TOOL_KEEPS_CHANGING};
use crate::model::{Batch, IdKind, Place, State};
use crate::registry::Caller;
use crate::store::Write;

pub struct Turn {
    pub format: String,
    pub requests: Vec<Request>,
    /// For each request, what the format needs to address its answer.
    pub references: Vec<Value>,
}

impl Pipeline {
    pub async fn submit_batch(
        self: &Arc<Self>,
        context: Context,
        turn: Turn,
    ) -> Result<Batch, Refusal> {
        self.detach(|pipeline| async move { pipeline.record_batch(&context, turn).await })
            .await
    }

    async fn record_batch(
        self: &Arc<Self>,
        context: &Context,
        Turn {
            format,
            requests,
            references,
        }: Turn,
    ) -> Result<Batch, Refusal> {
        let key = self
            .key_for(
                context,
                &format!("{format}{}", Value::from(references.as_slice())),
                &requests,
            )
            .await;
        let caller = &context.scope.caller;
        let mut batch = Batch {
            id: IdKind::Batch.generate().0,
            agent: caller.name.clone(),
            format,
            references,
            calls: Vec::new(),
        };
        let mut allowances = None;
        for _ in 0..MOST_JUDGEMENTS {
            if let Some(key) = &key
                && let Some(earlier) =
                    repeat_of(self.store.batch_by_key(&caller.name, &key.text).await?, key)?
            {
                return Ok(earlier);
            }
            let catalog = self.registry.snapshot();
            let mut tools = requests
                .iter()
                .filter_map(|request| catalog.find(&request.name, &context.scope));
            let sequential = tools.any(|tool| tool.definition.sequential);
            let allowances = allowances.get_or_insert_with(|| {
                requests
                    .iter()
                    .map(|_| caller.limiter.take())
                    .collect::<Vec<_>>()
            });

            let mut writes: Vec<Write> = Vec::new();
            for ((position, request), allowance) in (0..).zip(&requests).zip(allowances) {
                let mut call = context.new_call(request);
                call.place = Some(Place {
                    batch: batch.id.clone(),
                    position,
                    sequential,
                });
                writes.push(match allowance {
                    Ok(()) => self.judge(&catalog, call).await.write,
                    Err(limited) => call.ended(*limited.clone()).into(),
                });
            }
            if self
                .store
                .insert_batch(&batch, &writes, key.as_ref())
                .await?
            {
                batch.calls = writes.into_iter().map(|write| write.call).collect();
                batch.calls.iter().for_each(|call| self.observe(call));
                if sequential {
                    self.continue_batch(batch.id.clone());
                }
                return Ok(batch);
            }
            self.registry.refresh().await?;
        }
        Err(TOOL_KEEPS_CHANGING)
    }

    /// Another agent's batch looks like one that does not exist.
    pub async fn batch(&self, caller: &Caller, id: &str) -> Result<Batch, Refusal> {
        self.store
            .batch(id)
            .await?
            .filter(|batch| caller.oversees(&batch.agent))
            .ok_or(Refusal::NotFound("batch"))
    }

    pub async fn wait_for_batch(&self, mut batch: Batch, patience: Patience) -> Batch {
        for call in &mut batch.calls {
            *call = self.wait(call.clone(), patience).await;
            // The calls after it are waiting for the same person.
            if call.state == State::Held
                && call.place.as_ref().is_some_and(|place| place.sequential)
            {
                break;
            }
        }
        if batch.calls.iter().all(|call| call.state.has_ended()) {
            return batch;
        }
        // Later calls may have moved while an earlier one used up the time.
        self.store
            .batch(&batch.id)
            .await
            .ok()
            .flatten()
            .unwrap_or(batch)
    }
}
