//! Calls from clients that cannot name a call, and can only ask again in the same words.
//!
//! - A call can be joined from the write that holds it, or from the moment its client is told that
//!   it has no result yet. Any other call is its client's alone.
//! - That lasts until one request has collected its result. All of this is in the store.

use std::sync::Arc;
use std::time::Duration;

use super::{Context, Patience, Pipeline, Refusal, Request};
use crate::model::{Call, State, Timestamp};
use crate::store::Key;

/// No `Idempotency-Key` starts like this, as those are printable.
const NAMESPACE: &str = "\u{1}";

pub struct Joined {
    pub call: Call,
    /// Whether the call has not ended, and the same request will find it.
    pub can_ask_again: bool,
}

/// Whether a new call is stored under `key`.
pub(super) fn is_kept_under(key: &Key, call: &Call) -> bool {
    !key.text.starts_with(NAMESPACE) || call.state == State::Held
}

impl Pipeline {
    /// Dropping this future collects nothing, so a client that hung up can come back.
    pub async fn submit_or_join(
        self: &Arc<Self>,
        mut context: Context,
        request: Request,
    ) -> Result<Joined, Refusal> {
        let patience = Patience::at_most(Duration::from_millis(self.settings.mcp.wait_ms.into()));
        if context.idempotency_key.is_some() {
            let call = self.submit(context, request, patience).await?;
            return Ok(Joined::findable(call));
        }
        let frame = context.scope.filter_name().unwrap_or_default();
        let fingerprint = self
            .fingerprint(&frame, std::slice::from_ref(&request))
            .await;
        let stem = format!("{NAMESPACE}{fingerprint}");
        if let Some(call) = self.join(&context, &stem, patience).await? {
            return Ok(Joined::findable(call));
        }

        context.idempotency_key = Some(stem.clone());
        let call = self.submit(context, request, patience).await?;
        let was_held = call.expires_at.is_some();
        let can_ask_again = if call.state.has_ended() {
            if was_held {
                self.collect(&call).await;
            }
            false
        } else {
            let kept = self.store.keep_for_collection(&call.id, &stem).await;
            kept.is_ok() || was_held
        };
        Ok(Joined {
            call,
            can_ask_again,
        })
    }

    /// None if the request is a new call.
    async fn join(
        &self,
        context: &Context,
        stem: &str,
        patience: Patience,
    ) -> Result<Option<Call>, Refusal> {
        let oldest = Timestamp::now().minus(self.settings.mcp.collect_ms);
        let agent = &context.scope.caller.name;
        // Of several who waited for one call, each is owed its result.
        let mut awaited = None;
        while let Some(found) = self.store.uncollected(agent, stem).await? {
            if let Some(ended_at) = found.ended_at {
                if self.store.collect(&found.id).await? && ended_at.0 >= oldest.0 {
                    return Ok(Some(found));
                }
                continue;
            }
            let call = self.wait(found, patience).await;
            if !call.state.has_ended() || self.collect(&call).await {
                return Ok(Some(call));
            }
            awaited = Some(call);
        }
        Ok(awaited)
    }

    /// False if another request was first. A result is better given twice than withheld.
    async fn collect(&self, call: &Call) -> bool {
        self.store.collect(&call.id).await.unwrap_or_else(|error| {
            tracing::warn!(id = call.id, %error, "a result could not be marked as collected");
            true
        })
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
