//! A model's whole turn. Its calls are stored together, and each then goes its own way.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::plan_batch::PlannedTurn;
use super::send::Claim;
use super::{BatchProgress, Pipeline, PipelineError, RequestMeta, ToolCall, WaitMode};
use crate::identity::Caller;
use crate::model::{Call, Unhandled};
use crate::runtime::{Room, SMALL_BYTES};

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

/// Sends one call of a batch. It gives the call's position, and the call unless its result is large.
type Sending = JoinHandle<(usize, Option<Arc<Call>>)>;

enum Started {
    New(BatchProgress),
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
        let (_is_waiting, hung_up) = oneshot::channel::<()>();
        // Boxed, since spawning would copy this large future several times.
        let work = Box::pin(async move {
            let caller = Arc::clone(&meta.scope.caller);
            Ok::<_, PipelineError>(match pipeline.store_batch(meta, turn, mode).await? {
                PlannedTurn::New(mut progress, claims) => {
                    let sends = pipeline.send_claimed(&progress.first_calls, claims);
                    // Here, so that a batch that ends in time wakes its request only once.
                    tokio::select! {
                        () = pipeline.take_results(&caller, &mut progress, sends, mode) => {}
                        _ = hung_up => {}
                    }
                    Started::New(progress)
                }
                PlannedTurn::Unrecorded(batch, call) => {
                    let call = pipeline.send_and_record(call).await?;
                    let mut progress = BatchProgress::new(batch, vec![call]);
                    (progress.first_calls).retain(|call| call.outcome.bytes() <= SMALL_BYTES);
                    Started::New(progress)
                }
                PlannedTurn::Earlier(id) => Started::Earlier(id),
            })
        });
        match self.deps.tasks.detach(work).await? {
            Started::New(progress) => {
                Ok(Box::pin(self.wait_for_batch(&caller, progress, mode)).await)
            }
            Started::Earlier(id) => Box::pin(self.follow_batch(&caller, &id, mode)).await,
        }
    }

    fn send_claimed(
        self: &Arc<Self>,
        calls: &[Arc<Call>],
        claims: Vec<Option<Claim>>,
    ) -> Vec<Sending> {
        // A result that waits for the others has no room, so together they must be small.
        let kept_bytes = SMALL_BYTES / calls.len().max(1);
        let send = |(position, (call, claim)): (usize, (&Arc<Call>, Option<Claim>))| {
            let (pipeline, claim, call) = (Arc::clone(self), claim?, Arc::clone(call));
            Some(self.deps.tasks.spawn(Box::pin(async move {
                let sent = pipeline.send(call, claim).await;
                (
                    position,
                    (sent.outcome.bytes() <= kept_bytes).then_some(sent),
                )
            })))
        };
        (calls.iter().zip(claims).enumerate().filter_map(send)).collect()
    }

    /// If `sends` are all that the batch waits for, their results spare it reading the store.
    async fn take_results(
        &self,
        caller: &Caller,
        progress: &mut BatchProgress,
        sends: Vec<Sending>,
        mode: WaitMode,
    ) {
        let open = (progress.heads.iter()).filter(|call| !call.state.has_ended());
        if sends.is_empty() || open.count() > sends.len() {
            return;
        }
        let results = mode.limit(join_all(sends)).await.into_iter().flatten();
        for (position, call) in results.flatten() {
            if let Some(call) = call.filter(|call| self.may_still_read(caller, call)) {
                progress.update(position, call);
            }
        }
        if !progress.heads.iter().all(|call| call.state.has_ended()) {
            progress.first_calls.clear();
        }
    }
}
