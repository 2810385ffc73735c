//! What would become of a series of calls, with no store and no executor.

use std::sync::Arc;

use super::assess::{Assessor, Snapshot};
use crate::model::{Call, State, Transition};
use crate::registry::Catalog;
use crate::validation::{ValidationResult, Validator};

/// Totals start empty, and count each call that needs nobody, as if all were made at one moment.
pub struct DryRun {
    assessor: Assessor,
    snapshot: Snapshot,
}

impl DryRun {
    pub fn new(validator: Arc<Validator>) -> Self {
        Self {
            assessor: Assessor::new(validator),
            snapshot: Snapshot::default(),
        }
    }

    /// The call as it would be stored, and the verdict on its arguments.
    pub async fn submit(&mut self, call: Call, catalog: &Catalog) -> (Call, ValidationResult) {
        let assessment = self.assessor.assess(&call, catalog).await;
        for charge in assessment.charges() {
            self.snapshot
                .totals
                .entry(charge.total_id.clone())
                .or_default();
        }
        let call = assessment
            .apply(Transition::create(call), &mut self.snapshot)
            .call;
        if call.state == State::Queued {
            self.snapshot.add(&assessment);
        }
        (Arc::unwrap_or_clone(call), assessment.verdict)
    }
}
