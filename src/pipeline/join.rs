//! Calls from MCP clients, which cannot name a call and can only repeat the same request.
//!
//! - A repeat can join a call once that is held, waits for a callback, or has outlasted the wait.
//!   Before that, the same request is another call.
//! - Requests that wait at the same time come from different clients, and each is owed the result.
//!   One that ends without it (told to come back, cancelled, hung up) leaves its wait to a repeat.
//! - The same request is a new call only when no wait is left. All of this is in the store. In
//!   doubt, a result is given once more rather than the call run again.

use std::sync::Arc;
use std::time::Duration;

use scopeguard::ScopeGuard;
use tokio::time::Instant;

use super::cancellations::Cancellations;
use super::follow::Seen;
use super::{Pipeline, PipelineError, RepeatKey, RequestMeta, ToolCall, WaitMode};
use crate::config::Mcp;
use crate::identity::Caller;
use crate::model::{Call, CallError, IdempotencyKey, Timestamp, printable};
use crate::runtime::Stage;
use crate::store::{StoreError, Wait};

const REQUEST_ID_CHARS: usize = 128;

/// Keeps derived keys apart from clients' own `Idempotency-Key`s, which are printable.
const KEY_PREFIX: &str = "\u{1}";

/// Follows the filter's name in a fingerprint. Stored digests include it, so it must stay as it is.
const FINGERPRINT_SUFFIX: &str = "+executor";

pub struct Joined {
    pub call: Call,
    /// Whether the call has not ended, and the same request will find it.
    pub can_ask_again: bool,
}

/// What an MCP request says besides its call.
pub struct McpRequest {
    /// The client can cancel the request by this from the time that it `began`.
    pub id: String,
    pub began: Instant,
    /// In place of `mcp.wait_ms`.
    pub wait: Option<Duration>,
}

/// The request that is being answered.
struct ClientRequest {
    caller: Arc<Caller>,
    request_id: String,
    began: Instant,
    deadline: Instant,
}

pub struct Joiner {
    pipeline: Arc<Pipeline>,
    settings: Mcp,
    cancellations: Cancellations,
}

struct StoredWait {
    id: i64,
    /// How long it took to store.
    lag: Duration,
}

/// Dropping it closes the wait as unanswered.
type OpenWait = ScopeGuard<StoredWait, Box<dyn FnOnce(StoredWait) + Send + Sync>>;

impl Joiner {
    pub fn new(pipeline: Arc<Pipeline>, settings: Mcp) -> Self {
        Self {
            pipeline,
            settings,
            cancellations: Cancellations::default(),
        }
    }

    /// Dropping this future collects nothing, so a client that hung up can come back.
    pub async fn submit_or_join(
        &self,
        mut meta: RequestMeta,
        request: ToolCall,
        mcp: McpRequest,
    ) -> Result<Joined, PipelineError> {
        // Collecting a result is a write, which a shutdown must wait for.
        let _admitted = self.pipeline.deps.tasks.admit()?;
        let (now, usual) = (
            Instant::now(),
            Duration::from_millis(self.settings.wait_ms.into()),
        );
        let wait = mcp.wait.unwrap_or(usual);
        // However long its client waits, a call that has run this long can be joined.
        let mode = WaitMode::ForExecutorUntil(now + wait.min(usual));
        let client = ClientRequest {
            caller: Arc::clone(&meta.scope.caller),
            request_id: printable(&mcp.id, REQUEST_ID_CHARS),
            began: mcp.began,
            deadline: now + wait,
        };
        if meta.key.is_some() {
            let call = self.pipeline.submit(meta, request, mode).await?;
            return Ok(Joined::findable(
                Box::pin(self.wait(&client, call.into())).await,
            ));
        }
        let (deps, filter) = (
            &self.pipeline.deps,
            meta.scope.filter_name().unwrap_or_default(),
        );
        let prefix = format!("{filter}{FINGERPRINT_SUFFIX}");
        let [in_scope, fingerprint] = meta
            .fingerprints(&deps.cpu, [&prefix, ""], std::slice::from_ref(&request))
            .await;
        // Stands for the tool, arguments and context that the request asks for.
        let stem = format!("{KEY_PREFIX}{in_scope}");
        if let Some((wait, seen)) = self.join(&client, &stem).await? {
            drop((meta, request));
            return Ok(Joined::findable(
                Box::pin(self.collect(&client, wait, seen)).await,
            ));
        }

        let text = stem.clone();
        meta.key = Some(RepeatKey::Derived(IdempotencyKey { text, fingerprint }));
        let (pipeline, key) = (Arc::clone(&self.pipeline), stem.clone());
        // Detached, so that a call whose client has hung up can be joined all the same.
        let submitted = Box::pin(async move {
            let call = pipeline.submit(meta, request, mode).await?;
            let store = &pipeline.deps.store;
            let is_kept =
                call.state.has_ended() || store.keep_for_collection(&call.id, &key).await.is_ok();
            Ok::<_, PipelineError>((call, is_kept))
        });
        let (call, is_kept) = deps.tasks.detach(submitted).await?;
        let was_held = call.expires_at.is_some();
        if call.state.has_ended() && !was_held {
            return Ok(Joined::findable(call));
        }
        // The call exists, so from here on the answer is the call, whatever fails.
        let call = match self.open_wait(&client, &stem, &call.id, None).await {
            Ok(Some(wait)) => Box::pin(self.collect(&client, wait, call.into())).await,
            Ok(None) | Err(_) => call,
        };
        Ok(Joined {
            can_ask_again: !call.state.has_ended() && (is_kept || was_held),
            call,
        })
    }

    /// Records that the client will not read the answer to its request. The call goes on.
    pub async fn cancel_request(
        &self,
        caller: Arc<Caller>,
        request_id: &str,
    ) -> Result<(), PipelineError> {
        let request_id = printable(request_id, REQUEST_ID_CHARS);
        let (deps, store) = (&self.pipeline.deps, Arc::clone(&self.pipeline.deps.store));
        let work = async move {
            Ok(store
                .insert_cancellation(caller.name(), &request_id)
                .await?)
        };
        deps.tasks.detach(work).await
    }

    /// Removes the waits for results that can no longer be collected.
    pub async fn purge(&self) -> Result<(), StoreError> {
        let cutoff = Timestamp::now().minus(self.settings.collect_ms);
        self.pipeline.deps.store.purge_waits(cutoff).await
    }

    /// None if the request is a new call.
    async fn join(
        &self,
        client: &ClientRequest,
        stem: &str,
    ) -> Result<Option<(OpenWait, Seen)>, StoreError> {
        let oldest = Timestamp::now().minus(self.settings.collect_ms);
        let (store, agent) = (&self.pipeline.deps.store, client.caller.name());
        while let Some((id, replaced)) = store.joinable(agent, stem).await? {
            let found = store.call(&id, client.caller.account(Stage::Row)).await?;
            // A withdrawn call never ran, and whoever asks for it now wants it to.
            let is_fresh = |call: &Call| {
                call.ended_at.is_none_or(|at| at.0 >= oldest.0)
                    && !(call.outcome.error.as_ref()).is_some_and(CallError::is_withdrawal)
            };
            match (found, replaced) {
                (Some(call), _) if is_fresh(&call) => {
                    if let Some(wait) = self.open_wait(client, stem, &call.id, replaced).await? {
                        return Ok(Some((wait, call.into())));
                    }
                }
                (_, Some(wait)) => store.delete_wait(wait).await?,
                (Some(stale), None) => store.collect(&stale.id).await?,
                (None, None) => break,
            }
        }
        Ok(None)
    }

    /// None if another request took over the wait `replaced` first.
    async fn open_wait(
        &self,
        client: &ClientRequest,
        stem: &str,
        call_id: &str,
        replaced: Option<i64>,
    ) -> Result<Option<OpenWait>, StoreError> {
        let deps = &self.pipeline.deps;
        let (store, tasks) = (Arc::clone(&deps.store), deps.tasks.clone());
        // If this fails, the wait closes at its deadline.
        let on_hang_up = move |StoredWait { id, lag }| {
            tasks.spawn(async move { store.close_wait(id, false, lag).await });
        };
        let (id, lag, now) = (fastrand::i64(..), Duration::ZERO, Instant::now());
        let mut open: OpenWait = scopeguard::guard(StoredWait { id, lag }, Box::new(on_hang_up));
        let wait = Wait {
            id,
            agent: client.caller.name(),
            stem,
            call_id,
            request_id: &client.request_id,
            elapsed: now.duration_since(client.began),
            remaining: client.deadline.saturating_duration_since(now),
        };
        let is_stored = deps.store.open_wait(&wait, replaced).await?;
        open.lag = now.elapsed();
        Ok(is_stored.then_some(open))
    }

    /// Waits for the call, and records whether the client gets its result.
    async fn collect(&self, client: &ClientRequest, wait: OpenWait, seen: Seen) -> Call {
        let (store, call) = (&self.pipeline.deps.store, self.wait(client, seen).await);
        let closed = async {
            (store.close_wait(wait.id, call.state.has_ended(), wait.lag)).await?;
            match call.state.has_ended() {
                true => store.collect(&call.id).await,
                false => Ok(()),
            }
        };
        if let Err(error) = closed.await {
            tracing::warn!(id = call.id, %error, "the end of a wait could not be recorded");
        }
        ScopeGuard::into_inner(wait);
        call
    }

    /// A cancellation ends the wait. Some clients keep a cancelled request open, and would
    /// otherwise seem to be waiting still.
    async fn wait(&self, client: &ClientRequest, seen: Seen) -> Call {
        let (store, caller) = (&self.pipeline.deps.store, &client.caller);
        let cancelled =
            (self.cancellations).wait(store, caller.name(), &client.request_id, client.began);
        let mode = WaitMode::Until(client.deadline);
        self.pipeline.wait(caller, seen, mode, cancelled).await
    }
}

impl Joined {
    fn findable(call: Call) -> Self {
        Self {
            can_ask_again: !call.state.has_ended(),
            call,
        }
    }
}
