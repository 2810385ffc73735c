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
use tokio::time::{Instant, sleep};

use super::{Pipeline, PipelineError, RepeatKey, RequestMeta, ToolCall, WaitMode};
use crate::config::Mcp;
use crate::identity::Caller;
use crate::model::{Call, CallError, Timestamp, printable};
use crate::store::{StoreError, Wait};

const REQUEST_ID_CHARS: usize = 128;

/// How often a waiting request looks for its cancellation, which may have gone to another replica.
const CANCELLATION_POLL: Duration = Duration::from_secs(1);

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
    agent: String,
    request_id: String,
    began: Instant,
    deadline: Instant,
}

pub struct Joiner {
    pipeline: Arc<Pipeline>,
    settings: Mcp,
}

impl Joiner {
    pub fn new(pipeline: Arc<Pipeline>, settings: Mcp) -> Self {
        Self { pipeline, settings }
    }

    /// Dropping this future collects nothing, so a client that hung up can come back.
    pub async fn submit_or_join(
        &self,
        mut meta: RequestMeta,
        request: ToolCall,
        mcp: McpRequest,
    ) -> Result<Joined, PipelineError> {
        let (now, usual) = (
            Instant::now(),
            Duration::from_millis(self.settings.wait_ms.into()),
        );
        let wait = mcp.wait.unwrap_or(usual);
        // However long its client waits, a call that has run this long can be joined.
        let mode = WaitMode::ForExecutorUntil(now + wait.min(usual));
        let client = ClientRequest {
            agent: meta.scope.caller.name().to_owned(),
            request_id: printable(&mcp.id, REQUEST_ID_CHARS),
            began: mcp.began,
            deadline: now + wait,
        };
        if meta.key.is_some() {
            let call = self.pipeline.submit(meta, request, mode).await?;
            return Ok(Joined::findable(self.wait(&client, call).await));
        }
        let (deps, filter) = (
            &self.pipeline.deps,
            meta.scope.filter_name().unwrap_or_default(),
        );
        let prefix = format!("{filter}{FINGERPRINT_SUFFIX}");
        let fingerprint = meta
            .fingerprint(&deps.cpu, &prefix, std::slice::from_ref(&request))
            .await;
        // Stands for the tool, arguments and context that the request asks for.
        let stem = format!("{KEY_PREFIX}{fingerprint}");
        if let Some(call) = self.join(&client, &stem).await? {
            return Ok(Joined::findable(call));
        }

        meta.key = Some(RepeatKey::Derived(stem.clone()));
        let call = self.pipeline.submit(meta, request, mode).await?;
        let was_held = call.expires_at.is_some();
        if call.state.has_ended() && !was_held {
            return Ok(Joined::findable(call));
        }
        let is_kept = call.state.has_ended()
            || (deps.store.keep_for_collection(&call.id, &stem).await).is_ok();
        // The call exists, so from here on the answer is the call, whatever fails.
        let waited = self
            .wait_to_collect(&client, &stem, call.clone(), None)
            .await;
        let call = waited.ok().flatten().unwrap_or(call);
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
    async fn join(&self, client: &ClientRequest, stem: &str) -> Result<Option<Call>, StoreError> {
        let oldest = Timestamp::now().minus(self.settings.collect_ms);
        let (store, agent) = (&self.pipeline.deps.store, &client.agent);
        loop {
            let (replaced, found) = match store.unanswered_wait(agent, stem).await? {
                Some((wait, call)) => (Some(wait), store.call(&call).await?),
                None => (None, store.uncollected(agent, stem).await?),
            };
            // A withdrawn call never ran, and whoever asks for it now wants it to.
            let is_fresh = |call: &Call| {
                call.ended_at.is_none_or(|at| at.0 >= oldest.0)
                    && !(call.outcome.error.as_ref()).is_some_and(CallError::is_withdrawal)
            };
            match (found, replaced) {
                (Some(call), _) if is_fresh(&call) => {
                    if let Some(call) = self.wait_to_collect(client, stem, call, replaced).await? {
                        return Ok(Some(call));
                    }
                }
                (_, Some(wait)) => store.delete_wait(wait).await?,
                (Some(stale), None) => store.collect(&stale.id).await?,
                (None, None) => return Ok(None),
            }
        }
    }

    /// None if another request took over the wait `replaced` first.
    async fn wait_to_collect(
        &self,
        client: &ClientRequest,
        stem: &str,
        call: Call,
        replaced: Option<i64>,
    ) -> Result<Option<Call>, StoreError> {
        let (id, deps) = (fastrand::i64(..), &self.pipeline.deps);
        let on_hang_up = scopeguard::guard(Arc::clone(&deps.store), |store| {
            // If this fails, the wait closes at its deadline.
            deps.tasks
                .spawn(async move { store.close_wait(id, false).await });
        });
        let wait = Wait {
            id,
            agent: &client.agent,
            stem,
            call_id: &call.id,
            request_id: &client.request_id,
            elapsed: client.began.elapsed(),
            remaining: client.deadline.saturating_duration_since(Instant::now()),
        };
        if !deps.store.open_wait(&wait, replaced).await? {
            return Ok(None);
        }
        let call = self.wait(client, call).await;
        let closed = async {
            deps.store.close_wait(id, call.state.has_ended()).await?;
            match call.state.has_ended() {
                true => deps.store.collect(&call.id).await,
                false => Ok(()),
            }
        };
        if let Err(error) = closed.await {
            tracing::warn!(id = call.id, %error, "the end of a wait could not be recorded");
        }
        ScopeGuard::into_inner(on_hang_up);
        Ok(Some(call))
    }

    /// A cancellation ends the wait. Some clients keep a cancelled request open, and would
    /// otherwise seem to be waiting still.
    async fn wait(&self, client: &ClientRequest, call: Call) -> Call {
        let (store, agent) = (&self.pipeline.deps.store, &client.agent);
        let cancelled = async {
            loop {
                sleep(CANCELLATION_POLL).await;
                let found = store.is_cancelled(agent, &client.request_id, client.began.elapsed());
                if found.await.unwrap_or_default() {
                    return;
                }
            }
        };
        tokio::select! {
            later = self.pipeline.wait(call.clone(), WaitMode::Until(client.deadline)) => later,
            () = cancelled => call,
        }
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
