//! Each call's spans, by OpenTelemetry's conventions for GenAI.
//!
//! - A call outlives its process, so no span is open in memory. The call stores its span's ids and
//!   times, and whichever process commits an end makes the finished span from that row.
//! - Attributes hold ids, the names of tools and keys, and words from fixed sets. An error's message
//!   may quote arguments, so only its code is given.

mod export;

use std::time::SystemTime;

use opentelemetry::trace::{SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::trace::{
    IdGenerator, RandomIdGenerator, Sampler, SamplingDecision, ShouldSample, SpanData,
};

use export::Export;
pub use export::ExportError;

use crate::config::{Sampling, Traces};
use crate::dispatch::Attempted;
use crate::model::{Call, ErrorCode, SpanRef, State, Timestamp, TraceContext, Transition};

pub struct Tracer {
    sampling: Sampling,
    scope: InstrumentationScope,
    export: Export,
}

impl Tracer {
    pub fn start(settings: &Traces) -> Result<Self, ExportError> {
        Ok(Self {
            sampling: settings.sampling,
            scope: InstrumentationScope::builder(env!("CARGO_PKG_NAME"))
                .with_version(env!("CARGO_PKG_VERSION"))
                .build(),
            export: Export::start(settings)?,
        })
    }

    /// A new call's span, in its caller's trace or else in a new one. It is sampled once, here, so
    /// that every replica agrees.
    pub fn new_span(&self, caller: &TraceContext) -> SpanRef {
        let parent = caller.parent();
        let span = parent.unwrap_or_else(|| SpanRef {
            trace_id: u128::from_be_bytes(RandomIdGenerator::default().new_trace_id().to_bytes()),
            span_id: 0,
            flags: 0,
        });
        let is_sampled = match parent.filter(|_| self.sampling.follows_parent) {
            Some(parent) => parent.is_sampled(),
            None => {
                let (id, kind) = (span.trace_id.into(), &SpanKind::Internal);
                let sampler = Sampler::TraceIdRatioBased(self.sampling.ratio);
                sampler.should_sample(None, id, "", kind, &[], &[]).decision
                    != SamplingDecision::Drop
            }
        };
        SpanRef {
            flags: span.flags & SpanRef::RANDOM | if is_sampled { SpanRef::SAMPLED } else { 0 },
            ..span.child()
        }
    }

    /// Exports the spans that a stored transition ends.
    pub fn record_transition(&self, transition: &Transition) {
        let call = &transition.call;
        let Some(own) = call.span.filter(|span| span.is_sampled()) else {
            return;
        };
        let (now, code) = (
            SystemTime::now(),
            call.outcome.error.as_ref().map(|it| it.code),
        );
        let since = |start: Option<Timestamp>| (start.map_or(now, system_time), now);
        if transition.from == Some(State::Held) && call.state != State::Held {
            let mut span = self.span(call, "await_approval", own.child(), since(call.held_at));
            (span.attributes).push(KeyValue::new(
                "toolgate.approval.outcome",
                hold_outcome(call),
            ));
            self.export.send(span);
        }
        if !call.state.has_ended() {
            return;
        }
        // The call's own span ended when it became `unknown`, or was cleared.
        let mut span = if transition.settles_unknown() {
            self.span(call, "resolve", own.child(), since(None))
        } else if call.was_started_by_agent() {
            let mut span = self.span(call, "attempt", own.child(), since(call.started_at));
            span.attributes.push(KeyValue::new("toolgate.attempt", 1));
            span
        } else {
            let span = self.span(call, "execute_tool", own, since(Some(call.created_at)));
            as_whole_call(span, call)
        };
        (span.attributes).push(KeyValue::new("toolgate.status", call.state.name()));
        self.export.send(with_error(span, code));
    }

    pub fn record_attempt(&self, call: &Call, attempt: Attempted) {
        if !attempt.span.is_sampled() {
            return;
        }
        let times = (attempt.started_at, SystemTime::now());
        let mut span = self.span(call, "attempt", attempt.span, times);
        span.span_kind = SpanKind::Client;
        (span.attributes).push(KeyValue::new("toolgate.attempt", attempt.number));
        self.export.send(with_error(span, attempt.error));
    }

    /// Exports what is still queued, for a short time at most.
    pub async fn shut_down(&self) {
        self.export.shut_down().await;
    }

    /// A span under the call's own.
    fn span(
        &self,
        call: &Call,
        operation: &'static str,
        id: SpanRef,
        (start_time, end_time): (SystemTime, SystemTime),
    ) -> SpanData {
        let state = call.trace.tracestate.as_ref();
        let state: TraceState = state.and_then(|it| it.parse().ok()).unwrap_or_default();
        let (flags, tool) = (TraceFlags::new(id.flags), call.tool());
        let mut attributes = vec![KeyValue::new("gen_ai.tool.call.id", call.id.clone())];
        attributes.extend(tool.map(|name| KeyValue::new("gen_ai.tool.name", name.to_owned())));
        SpanData {
            span_context: SpanContext::new(
                id.trace_id.into(),
                id.span_id.into(),
                flags,
                false,
                state,
            ),
            parent_span_id: call.span.map_or(0, |own| own.span_id).into(),
            parent_span_is_remote: false,
            span_kind: SpanKind::Internal,
            name: tool.map_or(operation.into(), |name| {
                format!("{operation} {name}").into()
            }),
            start_time,
            // The start may be by another replica's clock.
            end_time: end_time.max(start_time),
            attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: Status::Unset,
            instrumentation_scope: self.scope.clone(),
        }
    }
}

fn as_whole_call(mut span: SpanData, call: &Call) -> SpanData {
    let parent = call.trace.parent();
    span.parent_span_id = parent.map_or(0, |parent| parent.span_id).into();
    span.parent_span_is_remote = parent.is_some();
    span.attributes.extend([
        KeyValue::new("gen_ai.operation.name", "execute_tool"),
        KeyValue::new("toolgate.agent", call.agent.name.clone()),
    ]);
    let batch = call.batch.as_ref().map(|at| at.batch_id.clone());
    (span.attributes).extend(batch.map(|id| KeyValue::new("toolgate.batch.id", id)));
    span
}

fn with_error(mut span: SpanData, code: Option<ErrorCode>) -> SpanData {
    if let Some(code) = code {
        span.attributes
            .push(KeyValue::new("error.type", code.name()));
        span.status = Status::error("");
    }
    span
}

fn hold_outcome(call: &Call) -> &'static str {
    match call.outcome.error.as_ref().map(|error| error.code) {
        Some(ErrorCode::ApprovalDenied) => "denied",
        Some(ErrorCode::ApprovalTimeout) => "expired",
        Some(ErrorCode::Cancelled) => "cancelled",
        Some(_) if !call.is_approved() => "rejected",
        _ => "approved",
    }
}

fn system_time(time: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + time.since(Timestamp(0))
}
