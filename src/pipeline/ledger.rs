//! Reading the totals and grants that assessments depend on.
//!
//! A commit fails if a total has changed since it was read, which is what keeps totals exact. The
//! turns taken here only spare the calls of one process from failing each other's commits.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, timeout_at};

use super::Pipeline;
use super::assess::{Assessment, Snapshot};
use crate::store::StoreError;

/// Totals share this many locks.
const LOCKS: usize = 1024;
/// Then a call goes ahead out of turn, so that a hung database is not waited for once per caller.
const MAX_TURN_WAIT: Duration = Duration::from_secs(5);

pub(super) struct TotalLocks(LazyLock<(RandomState, Vec<Arc<Mutex<()>>>)>);

impl Default for TotalLocks {
    fn default() -> Self {
        Self(LazyLock::new(|| {
            (
                RandomState::new(),
                (0..LOCKS).map(|_| Arc::default()).collect(),
            )
        }))
    }
}

/// A turn at some totals, to be kept until the commit.
#[derive(Default)]
pub(super) struct TotalsTurn {
    _guards: Vec<OwnedMutexGuard<()>>,
}

impl TotalLocks {
    async fn take_turn(&self, ids: impl Iterator<Item = &str>) -> TotalsTurn {
        let (hasher, locks) = &*self.0;
        // In ascending order, so that two calls cannot wait for each other.
        let places: BTreeSet<_> = ids.map(|id| hasher.hash_one(id) as usize % LOCKS).collect();
        let (mut guards, deadline) = (Vec::new(), Instant::now() + MAX_TURN_WAIT);
        for lock in places.into_iter().filter_map(|at| locks.get(at)) {
            guards.extend(timeout_at(deadline, Arc::clone(lock).lock_owned()).await);
        }
        TotalsTurn { _guards: guards }
    }
}

impl Pipeline {
    /// A snapshot for a plan that may release the assessed calls.
    pub(super) async fn snapshot_in_turn(
        &self,
        assessments: &[&Assessment],
    ) -> Result<(Snapshot, TotalsTurn), StoreError> {
        let ids = || {
            assessments
                .iter()
                .flat_map(|it| it.charges())
                .map(|it| it.total_id.as_str())
        };
        if ids().next().is_none()
            && assessments
                .iter()
                .all(|it| it.grant_scopes().next().is_none())
        {
            return Ok(Default::default());
        }
        Box::pin(async {
            let ids: Vec<_> = ids().collect();
            let turn = self.total_locks.take_turn(ids.into_iter()).await;
            Ok((self.snapshot(assessments).await?, turn))
        })
        .await
    }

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
            snapshot
                .totals
                .insert(id.clone(), deps.store.total(id, window_ms).await?);
        }
        for scope in scopes {
            let mut grants = deps.store.grants_in_scope(scope).await?;
            grants.retain(|grant| deps.access.still_approves(&grant.by, &grant.tool));
            snapshot.grants.insert(scope.to_owned(), grants);
        }
        Ok(snapshot)
    }
}
