//! Calls whose time has run out: holds that nobody decided, claims whose process is gone, and
//! results that nobody reported.

use std::sync::Arc;
use std::time::Duration;

use super::path::Plan;
use super::{Pipeline, PipelineError};
use crate::model::{Call, CallError, ErrorCode, State, Transition};
use crate::registry::Catalog;
use crate::runtime::Account;
use crate::store::{Deadline, Route};

/// An idempotent call is not queued again after this many sends: it may be what crashes the gate.
const MAX_SENDS: i64 = 5;

impl Pipeline {
    /// Settles the last run's claims. With replicas, a claim may be another's, and only its lease can tell.
    /// What fails here, as on a full disk, is left to its deadline and the sweep.
    pub(super) async fn recover(self: &Arc<Self>) {
        let store = &self.deps.store;
        if store.is_shared() {
            return;
        }
        let settled = async {
            store.end_leases().await?;
            self.sweep_overdue(Deadline::Lease).await
        };
        if let Err(error) = settled.await {
            tracing::error!(%error, "a call of the last run could not be settled yet");
        }
        if let Err(error) = store.close_waits().await {
            tracing::error!(%error, "the waits of the last run could not be closed");
        }
    }

    /// Expires held calls, or reclaims running ones whose lease has run out.
    pub async fn sweep_overdue(self: &Arc<Self>, deadline: Deadline) -> Result<(), PipelineError> {
        self.each_overdue(deadline, |due| async move {
            let late = Duration::from_millis(due.late_ms.unsigned_abs());
            let plan = |catalog| self.plan_overdue(&due.id, late, catalog);
            self.assess_and_commit(plan).await
        })
        .await
    }

    /// The answer is false if the call is left to other replicas.
    async fn plan_overdue(
        &self,
        id: &str,
        late: Duration,
        catalog: Arc<Catalog>,
    ) -> Result<Plan<bool>, PipelineError> {
        let store = &self.deps.store;
        let call = store.call(id, Account::SWEEP).await?;
        let Some(call) = call.filter(|call| matches!(call.state, State::Held | State::Running))
        else {
            return Ok(Plan::answer(false));
        };
        // Only its tool can say whether it may be sent again.
        if call.is_claimed() && late < self.handover && self.lacks(&Route::from(&call), &catalog) {
            return Ok(Plan::answer(false));
        }
        // Asked again, since a call may have been approved and claimed after it was listed.
        Ok(match store.is_overdue(id).await? {
            true => Plan::answer(true).with(self.settle_overdue(call, &catalog).await),
            false => Plan::answer(true),
        })
    }

    /// Expires a held call, gives up on a report, or reclaims a claimed call.
    pub(super) async fn settle_overdue(&self, call: Call, catalog: &Catalog) -> Transition {
        let transition = match call.state {
            State::Held => {
                let error = self.assessor.find_tool(&call, catalog).await.err();
                let error = error.filter(|_| !self.lacks(&Route::from(&call), catalog));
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
    use super::*;
    use crate::app::Services;
    use crate::model::{Json, Principal};
    use crate::schema::Schemas;
    use crate::store::testing;

    #[tokio::test]
    async fn a_claim_made_after_its_call_was_listed_as_overdue_keeps_its_lease() {
        let (settings, _folder) = testing::settings();
        let schemas = Schemas::new(&settings.limits);
        let address = settings.address().unwrap();
        let setup = crate::setup::Setup {
            settings,
            ..Default::default()
        };
        let services = Services::start(Default::default(), setup, schemas, address)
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
            let plan = |catalog| pipeline.plan_overdue(&id, Duration::ZERO, catalog);
            pipeline.assess_and_commit(plan).await.unwrap();
            assert_eq!(store.head(&id).await.unwrap().unwrap().state, state);
        }
    }
}
