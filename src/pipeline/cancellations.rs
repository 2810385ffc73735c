//! Noticing that an MCP request has been cancelled, which may have been said to another replica.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use crate::store::Store;

const POLL: Duration = Duration::from_secs(1);

/// What [`Store::cancellations_mark`] gave, or none if it failed.
type Mark = Option<[Option<i64>; 2]>;

/// The latest mark and its time. All waiters share it, so that they cost a few reads a second together.
#[derive(Default)]
pub(super) struct Cancellations(Mutex<Option<(Instant, Mark)>>);

impl Cancellations {
    /// Ends once the request, which `began` then, has been cancelled.
    pub async fn wait(&self, store: &Store, agent: &str, request_id: &str, began: Instant) {
        let mut checked_at = None;
        loop {
            sleep(POLL).await;
            let mark = self.mark(store).await;
            if mark.is_some() && mark != checked_at {
                match store.is_cancelled(agent, request_id, began.elapsed()).await {
                    Ok(true) => return,
                    Ok(false) => checked_at = mark,
                    Err(_) => {}
                }
            }
        }
    }

    async fn mark(&self, store: &Store) -> Mark {
        let mut latest = self.0.lock().await;
        if latest.is_none_or(|(read_at, _)| read_at.elapsed() > POLL / 10) {
            let mark = store.cancellations_mark().await.ok();
            *latest = Some((Instant::now(), mark));
        }
        latest.and_then(|(_, mark)| mark)
    }
}
