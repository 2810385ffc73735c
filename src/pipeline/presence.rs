//! Which agents are waiting at this process, and noting that in the store for all to see.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::uptime::Uptime;
use crate::model::CallHead;
use crate::runtime::Tasks;
use crate::store::Store;

/// How often the open visits are noted. The end of a shorter one is not worth a write.
const HEARTBEAT: Duration = Duration::from_millis(250);

pub(super) struct Presence {
    store: Arc<Store>,
    tasks: Tasks,
    /// The number of open requests under each [`CallHead::presence_id`].
    visits: Mutex<HashMap<String, usize>>,
    uptime: Arc<Uptime>,
}

/// One open request of an agent.
pub(super) struct Visit<'a> {
    presence: &'a Presence,
    id: String,
    began: Instant,
}

impl Presence {
    pub fn start(store: &Arc<Store>, tasks: &Tasks) -> Arc<Self> {
        let presence = Arc::new(Self {
            store: Arc::clone(store),
            tasks: tasks.clone(),
            visits: Mutex::default(),
            uptime: Arc::default(),
        });
        // Not one of `tasks`: a request may stay open during a shutdown, and other replicas must know.
        tokio::spawn(Arc::clone(&presence).note_open_visits());
        presence
    }

    async fn note_open_visits(self: Arc<Self>) {
        loop {
            sleep(HEARTBEAT).await;
            let ids: Vec<_> = self.visits().keys().cloned().collect();
            if !ids.is_empty() {
                let _ = self.uptime.note(self.store.keep_seen(&ids).await);
            }
        }
    }

    fn visits(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.visits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts the agent of one call, or of one batch's, as present until the visit is dropped.
    pub async fn visit(&self, calls: impl IntoIterator<Item = &CallHead>) -> Option<Visit<'_>> {
        let matters = |call: &&CallHead| call.last_seen_at.is_some() || !call.state.has_ended();
        let call =
            (calls.into_iter().filter(matters)).max_by_key(|call| call.last_seen_at.is_some())?;
        let id = call.presence_id().to_owned();
        *self.visits().entry(id.clone()).or_default() += 1;
        let visit = Visit {
            presence: self,
            id,
            began: Instant::now(),
        };
        // A call that has only just been held has no such time yet, and needs no write.
        if call.last_seen_at.is_some() {
            let _ = self.uptime.note(self.store.note_seen(&visit.id).await);
        }
        Some(visit)
    }

    pub fn is_waiting(&self, id: &str) -> bool {
        self.visits().contains_key(id)
    }

    pub fn uptime(&self) -> &Uptime {
        &self.uptime
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        let (presence, id) = (self.presence, std::mem::take(&mut self.id));
        let mut visits = presence.visits();
        match visits.get_mut(&id) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(visits.remove(&id)),
        }
        drop(visits);
        if self.began.elapsed() > HEARTBEAT {
            let (store, uptime) = (Arc::clone(&presence.store), Arc::clone(&presence.uptime));
            (presence.tasks).spawn(async move { uptime.note(store.note_seen(&id).await) });
        }
    }
}
