//! The queued calls that this process knows of, as ids. The calls of one agent to one tool form a
//! lane, and no lane waits for another.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::time::Instant;

use crate::store::{Queued, Route};

/// Further ones of an agent stay in the store alone, until a sweep finds room for them.
pub const IDS_PER_AGENT: usize = 16 * 1024;
/// The calls of one lane that are in memory and not yet claimed. They share commits.
const STARTING: usize = 16;

type Turn = Arc<tokio::sync::Mutex<()>>;

struct Entry {
    id: String,
    since: Instant,
}

/// A call that has left its lane, until it is claimed or given up.
pub struct Starting {
    pub id: String,
    /// When this process learnt that the call can run.
    pub since: Instant,
    pub route: Route,
    /// Held while the call waits for its tool, so that the lanes of one tool take turns there.
    pub turn: Turn,
    lanes: Arc<Lanes>,
}

#[derive(Default)]
pub struct Lanes(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    lanes: HashMap<Route, (Turn, VecDeque<Entry>)>,
    /// By agent: the ids that wait in a lane or are being started.
    known: HashMap<String, HashSet<String>>,
}

impl Lanes {
    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if the call is known already, or its agent has too many.
    pub fn push(&self, Queued { id, route }: &Queued) -> bool {
        let mut inner = self.inner();
        let known = inner.known.entry(route.agent.clone()).or_default();
        if known.len() >= IDS_PER_AGENT || !known.insert(id.clone()) {
            return false;
        }
        let (_, waiting) = inner.lanes.entry(route.clone()).or_default();
        let (id, since) = (id.clone(), Instant::now());
        waiting.push_back(Entry { id, since });
        true
    }

    /// The next call of a lane, if that has room to start one more.
    pub fn pop(self: &Arc<Self>, route: &Route) -> Option<Starting> {
        let mut inner = self.inner();
        let (turn, waiting) = inner.lanes.get_mut(route)?;
        // Each call that is being started holds the lane's turn, and so does the lane.
        let starting = Arc::strong_count(turn) - 1;
        if starting == 0 && waiting.is_empty() {
            inner.lanes.remove(route);
            return None;
        }
        let Entry { id, since } = (starting < STARTING).then(|| waiting.pop_front())??;
        Some(Starting {
            id,
            since,
            route: route.clone(),
            turn: Arc::clone(turn),
            lanes: Arc::clone(self),
        })
    }
}

/// The call can then be pushed again.
impl Drop for Starting {
    fn drop(&mut self) {
        let (mut inner, agent) = (self.lanes.inner(), &self.route.agent);
        if let Some(known) = inner.known.get_mut(agent) {
            known.remove(&self.id);
            if known.is_empty() {
                inner.known.remove(agent);
            }
        }
    }
}
