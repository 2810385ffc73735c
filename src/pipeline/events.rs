//! What follows from a stored change of a call: its log line, metrics, waiters, notifications and next step.

use std::sync::Arc;

use super::Pipeline;
use crate::model::{Call, ErrorCode, State};
use crate::store::Hint;

impl Pipeline {
    pub(super) fn observe(self: &Arc<Self>, call: &Call) {
        if call.state == State::Running {
            return;
        }
        if call.state.has_ended() {
            self.report_end(call);
        }
        self.waiters.wake(&call.id);
        self.notify(call);
        // Others can know the id of a call that is new only if they repeat its key; they poll.
        if call.step > 1 || call.place.is_some() || call.expires_at.is_some() {
            self.store.announce(Hint::Call(call.id.clone()));
        }
        match call.place.as_ref().filter(|place| place.sequential) {
            // A batch that has just been stored is started as a whole.
            Some(place) if call.step > 0 => self.continue_batch(place.batch.clone()),
            None if call.state == State::Queued => self.start_queued(call.id.clone()),
            _ => {}
        }
    }

    pub(super) fn continue_batch(self: &Arc<Self>, batch: String) {
        let pipeline = Arc::clone(self);
        // If the read fails, the next sweep starts the call.
        self.tasks
            .spawn(async move { pipeline.start_runnable(Some(&batch)).await });
    }

    fn report_end(&self, call: &Call) {
        // It was reported when it ended as `unknown`.
        if let Some(resolution) = &call.resolution {
            let status = call.state.name();
            return tracing::info!(id = call.id, status, by = resolution.by, "call resolved");
        }
        let code = call.outcome.error.as_ref().map(|error| error.code);
        let elapsed = call
            .ended_at
            .unwrap_or(call.created_at)
            .since(call.created_at);
        // Any other name is a model's own text.
        let tool = call.tool_version.map_or("", |_| call.name.as_str());
        self.metrics.count_call(tool, call, elapsed);
        tracing::info!(
            id = call.id,
            tool,
            agent = call.agent,
            status = call.state.name(),
            code = code.map(ErrorCode::name),
            elapsed_ms = u64::try_from(elapsed.as_millis()).ok(),
            trace_id = call
                .traceparent
                .as_ref()
                .and_then(|text| text.split('-').nth(1)),
            "call ended"
        );
    }
}
