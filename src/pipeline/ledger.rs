//! Reading the totals and grants that assessments depend on.

use std::collections::{BTreeMap, BTreeSet};

use super::Pipeline;
use super::assess::{Assessment, Snapshot};
use crate::store::StoreError;

impl Pipeline {
    /// It may be outdated at once. The commit then fails, if the difference matters.
    pub(super) async fn snapshot(
        &self,
        assessments: &[&Assessment],
    ) -> Result<Snapshot, StoreError> {
        let (mut windows, mut scopes) = (BTreeMap::new(), BTreeSet::new());
        for assessment in assessments {
            windows.extend(assessment.charges().map(|it| (&it.total_id, it.window_ms)));
            scopes.extend(assessment.grant_scopes());
        }
        let (mut snapshot, deps) = (Snapshot::default(), &self.deps);
        for (id, window_ms) in windows {
            let total = Box::pin(deps.store.total(id, window_ms)).await?;
            snapshot.totals.insert(id.clone(), total);
        }
        for scope in scopes {
            let mut grants = Box::pin(deps.store.grants_in_scope(scope)).await?;
            let catalog = deps.registry.catalog();
            grants.retain(|grant| catalog.access.still_approves(&grant.by, &grant.tool));
            snapshot.grants.insert(scope.to_owned(), grants);
        }
        Ok(snapshot)
    }
}
