//! What a client asks for, and how a repeat of it is recognised.

use std::sync::Arc;
use std::time::Duration;

use ring::digest::{self, SHA256};

use super::PipelineError;
use crate::identity::Scope;
use crate::model::{Call, Context, IdempotencyKey, Json, OwnTool, TraceContext};
use crate::runtime::{CpuLimiter, Room};
use crate::schema::{self, Arguments};
use crate::telemetry::Tracer;

/// One call as a model wrote it.
pub struct ToolCall {
    pub name: String,
    /// Only a batch's calls have one, and its references repeat it.
    pub namespace: Option<String>,
    /// The `arguments` member, unread.
    pub arguments: Json,
    /// The definition that its agent sent with it.
    pub own_tool: Option<Arc<OwnTool>>,
}

/// What a request says besides its calls.
pub struct RequestMeta {
    pub scope: Scope,
    pub key: Option<RepeatKey>,
    pub trace: TraceContext,
    pub context: Option<Context>,
    /// How long a call stays held once its agent is no longer seen.
    pub withdraw_after: Option<Duration>,
    /// Its body's part of the budget, which its calls keep.
    pub room: Room,
}

/// What a repeat of the request is found by.
pub enum RepeatKey {
    /// The client's `Idempotency-Key`.
    Given(String),
    /// Made from the request itself, for a client that gives none. It is stored only with a call
    /// that is held, since asking again for any other is a new call.
    Derived(IdempotencyKey),
}

impl RequestMeta {
    pub(super) fn new_call(&self, request: &ToolCall, tracer: Option<&Tracer>) -> Call {
        let agent = Arc::clone(&self.scope.caller.principal);
        Call {
            filter: self.scope.filter_name().map(String::from),
            executors_only: self.scope.executors_only,
            trace: self.trace.clone(),
            span: tracer.map(|tracer| tracer.new_span(&self.trace)),
            context: self.context.clone(),
            own_tool: request.own_tool.clone(),
            withdraw_after_ms: (self.withdraw_after).and_then(|it| it.as_millis().try_into().ok()),
            room: self.room.clone(),
            ..Call::new(agent, &request.name, request.arguments.clone())
        }
    }

    /// `prefix` gives whatever tells requests apart besides their calls.
    pub(super) async fn idempotency_key(
        &self,
        cpu: &CpuLimiter,
        prefix: impl FnOnce() -> String,
        calls: &[ToolCall],
    ) -> Option<IdempotencyKey> {
        Some(match self.key.as_ref()? {
            RepeatKey::Given(text) => {
                let [fingerprint] = self.fingerprints(cpu, [&prefix()], calls).await;
                let text = text.clone();
                IdempotencyKey { text, fingerprint }
            }
            RepeatKey::Derived(key) => key.clone(),
        })
    }

    /// For each prefix, a digest of `calls` and their context, in which spacing and the order of keys
    /// do not count. Digests are stored, so the way that they are made must never change.
    pub(super) async fn fingerprints<const N: usize>(
        &self,
        cpu: &CpuLimiter,
        prefixes: [&str; N],
        calls: &[ToolCall],
    ) -> [String; N] {
        let digest = || {
            let mut digests = prefixes.map(|prefix| {
                let mut digest = digest::Context::new(&SHA256);
                digest.update(prefix.as_bytes());
                digest
            });
            let mut add = |part: &str| {
                for digest in &mut digests {
                    digest.update(&(part.len() as u64).to_be_bytes());
                    digest.update(part.as_bytes());
                }
            };
            for call in calls {
                add(&call.name);
                add(&schema::canonical(Arguments::from_json(
                    call.arguments.as_str(),
                )));
                if let Some(tool) = &call.own_tool {
                    let text = serde_json::to_string(tool).unwrap_or_default();
                    add(&format!(
                        "tool{}",
                        schema::canonical(Arguments::from_json(&text))
                    ));
                }
            }
            if let Some(context) = &self.context {
                add(&context.to_json());
            }
            digests.map(|digest| hex::encode(digest.finish()))
        };
        let size = |call: &ToolCall| {
            call.arguments.as_str().len() + call.own_tool.as_ref().map_or(0, |tool| tool.bytes())
        };
        let bytes = calls.iter().map(size).sum();
        cpu.run(bytes, false, digest).await
    }
}

/// What was `found` under `key`, provided that it came from the same request.
pub(super) fn repeat_of<T>(
    found: Option<(T, String)>,
    key: &IdempotencyKey,
) -> Result<Option<T>, PipelineError> {
    match found {
        Some((_, fingerprint)) if fingerprint != key.fingerprint => Err(PipelineError::KeyReused),
        found => Ok(found.map(|(earlier, _)| earlier)),
    }
}
