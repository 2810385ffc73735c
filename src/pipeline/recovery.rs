//! Calls whose time has run out: holds that nobody decided, claims whose process is gone, and
//! results that nobody reported.

use std::sync::Arc;

use futures_util::future::join_all;

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::model::{Call, CallError, ErrorCode, State, Transition};
use crate::registry::Catalog;
use crate::store::StoreError;

/// An idempotent call is not queued again after this many sends: it may be what crashes the gate.
const MAX_SENDS: i64 = 5;
/// Calls settled at once. They share commits, but each holds its arguments in memory.
const CONCURRENT_CALLS: usize = 16;

impl Pipeline {
    /// Settles the last run's claims. With replicas, a claim may be another's, and only its lease can tell.
    pub(super) async fn recover(self: &Arc<Self>) -> Result<(), StoreError> {
        if self.deps.store.is_shared() {
            return Ok(());
        }
        if let Err(error) = self
            .settle_if_overdue(self.deps.store.end_leases().await?)
            .await
        {
            tracing::error!(%error, "a call of the last run could not be settled yet");
        }
        self.deps.store.close_waits().await
    }

    /// Expires held calls, and reclaims running ones whose lease has run out.
    pub async fn sweep_overdue(self: &Arc<Self>) -> Result<(), PipelineError> {
        self.settle_if_overdue(self.deps.store.overdue_calls().await?)
            .await
    }

    /// A call that fails holds up no other.
    async fn settle_if_overdue(self: &Arc<Self>, ids: Vec<String>) -> Result<(), PipelineError> {
        let mut results = Vec::new();
        for some in ids.chunks(CONCURRENT_CALLS) {
            let settle = |id| self.assess_and_commit(move |catalog| self.plan_overdue(id, catalog));
            results.extend(join_all(some.iter().map(String::as_str).map(settle)).await);
        }
        results.into_iter().collect()
    }

    async fn plan_overdue(
        &self,
        id: &str,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<()>, PipelineError> {
        // Asked again, since a call may have been approved and claimed after it was listed.
        Ok(match self.deps.store.overdue_call(id).await? {
            Some(call) => Plan::answer(()).with(self.settle_overdue(call, &catalog).await),
            None => Plan::answer(()),
        })
    }

    /// Expires a held call, gives up on a report, or reclaims a claimed call.
    pub(super) async fn settle_overdue(&self, call: Call, catalog: &Catalog) -> Transition {
        let transition = match call.state {
            State::Held => {
                let error = self.assessor.find_tool(&call, catalog).await.err();
                let error =
                    error.map_or(CallError::new(ErrorCode::ApprovalTimeout), |error| *error);
                Transition::update(call).reject(error)
            }
            _ if call.awaits_report() => Transition::update(call).end(CallError::unreported()),
            _ => reclaim(call, catalog),
        };
        transition.at_revision(catalog.revision)
    }
}

fn reclaim(call: Call, catalog: &Catalog) -> Transition {
    // Only the definition that it was sent under can say that a repeat is safe.
    let is_idempotent = (catalog.get(&call.name))
        .is_some_and(|tool| tool.definition.idempotent && call.tool_version == Some(tool.version));
    if is_idempotent && call.attempts < MAX_SENDS {
        Transition::update(call).queue()
    } else {
        Transition::update(call).end(CallError::interrupted())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::app::Services;
    use crate::model::{Json, Principal};
    use crate::schema::Schemas;
    use crate::store::testing;

    #[tokio::test]
    async fn a_claim_made_after_its_call_was_listed_as_overdue_keeps_its_lease() {
        let (settings, _folder) = testing::settings();
        let schemas = Schemas::new(&settings.limits);
        let services = Services::start(settings, schemas, Vec::new(), Default::default())
            .await
            .unwrap();
        let (pipeline, store) = (&services.pipeline, &services.pipeline.deps.store);
        for (lease_ms, state) in [(3_600_000, State::Running), (0, State::Unknown)] {
            let call = Call::new(
                Principal::named("agent".into()),
                "pay",
                Json::from_text("{}"),
            );
            let id = call.id.clone();
            let claim = Transition::create(call).claim(Duration::from_millis(lease_ms));
            assert!(store.commit(None, &[claim], &[]).await.unwrap());
            pipeline.settle_if_overdue(vec![id.clone()]).await.unwrap();
            assert_eq!(store.call(&id).await.unwrap().unwrap().state, state);
        }
    }
}
