//! The totals and grants that some assessments depend on, as they were read.

use std::collections::BTreeMap;

use super::Assessment;
use crate::model::{Grant, Total};
use crate::policy::Charge;

#[derive(Default)]
pub struct Snapshot {
    /// By id. A total that is missing makes its rule apply.
    pub totals: BTreeMap<String, Total>,
    /// By scope: those in force whose authors may still approve.
    pub grants: BTreeMap<String, Vec<Grant>>,
}

impl Assessment {
    /// The totals that a snapshot must hold for it.
    pub fn charges(&self) -> impl Iterator<Item = &Charge> {
        (self.findings.iter()).filter_map(|(finding, _)| finding.charge.as_ref())
    }

    /// The scopes of the grants that a snapshot should hold for it.
    pub fn grant_scopes(&self) -> impl Iterator<Item = &str> {
        (self.findings.iter()).filter_map(|(_, scope)| scope.as_deref())
    }
}

impl Snapshot {
    /// Counts a call as released.
    pub fn add(&mut self, assessment: &Assessment) {
        for charge in assessment.charges() {
            if let Some(total) = self.totals.get_mut(&charge.total_id) {
                total.add(&charge.amount);
            }
        }
    }
}
