//! Waiting for a call to move on. A wake-up only says "look again": the store has the truth.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::model::CallHead;
use crate::runtime::Tasks;
use crate::store::{Hint, Store};

/// For wake-ups from other replicas that got lost, and reads that failed.
const POLL: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug)]
pub enum WaitMode {
    /// Until the call has ended, needs a person, or is to be reported on later.
    ForExecutor,
    /// The same, but no longer than this.
    ForExecutorUntil(Instant),
    /// Until the call has ended.
    Until(Instant),
}

impl WaitMode {
    pub const MAX_SECONDS: u32 = MAX_WAIT.as_secs() as u32;

    pub fn at_most(duration: Duration) -> Self {
        Self::Until(Instant::now() + duration)
    }

    pub(super) async fn limit<T>(self, work: impl Future<Output = T>) -> Option<T> {
        match self {
            Self::ForExecutor => Some(work.await),
            Self::ForExecutorUntil(deadline) | Self::Until(deadline) => {
                timeout_at(deadline, work).await.ok()
            }
        }
    }

    pub(super) fn lasts_until(self, time: Instant) -> bool {
        match self {
            Self::ForExecutor => true,
            Self::ForExecutorUntil(deadline) | Self::Until(deadline) => deadline >= time,
        }
    }

    pub(super) fn is_over(self, call: &CallHead) -> bool {
        call.state.has_ended()
            || match self {
                Self::ForExecutor => call.is_parked(),
                Self::ForExecutorUntil(deadline) => call.is_parked() || deadline <= Instant::now(),
                Self::Until(deadline) => deadline <= Instant::now(),
            }
    }
}

pub(super) struct Waiters {
    by_call: Mutex<HashMap<String, Arc<Signal>>>,
    /// Fewer than the connections, so that long polls cannot keep approvers out.
    long_polls: Semaphore,
    store: Arc<Store>,
    draining: CancellationToken,
}

#[derive(Default)]
struct Signal {
    woken: Notify,
    /// One more than the `row_version` that the latest poll found. At 0, the next poll wakes them.
    polled_version: AtomicI64,
}

struct Waiter<'a> {
    waiters: &'a Waiters,
    id: String,
    signal: Arc<Signal>,
}

impl Waiters {
    pub fn start(long_polls: u32, store: &Arc<Store>, tasks: &Tasks) -> Arc<Self> {
        let waiters = Arc::new(Self {
            by_call: Mutex::default(),
            long_polls: Semaphore::new(long_polls as usize),
            store: Arc::clone(store),
            draining: tasks.draining.clone(),
        });
        // Not one of `tasks`, since those who wait for calls in flight need hints during a shutdown too.
        tokio::spawn(Arc::clone(&waiters).follow_hints());
        tokio::spawn(Arc::clone(&waiters).poll());
        waiters
    }

    /// Wakes those who wait for a call that another replica has changed.
    async fn follow_hints(self: Arc<Self>) {
        let mut hints = self.store.hints();
        loop {
            match hints.recv().await {
                Ok(Hint::Call(id)) => self.wake(&id),
                Ok(Hint::Tools) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return,
            }
        }
    }

    /// One read for all the waiters, so that each costs next to nothing while its call rests.
    async fn poll(self: Arc<Self>) {
        loop {
            sleep(POLL).await;
            let ids: Vec<_> = self.by_call().keys().cloned().collect();
            for (id, version) in self.store.row_versions(&ids).await.unwrap_or_default() {
                if let Some(signal) = self.by_call().get(&id)
                    && signal.polled_version.swap(version + 1, Ordering::Relaxed) != version + 1
                {
                    signal.woken.notify_waiters();
                }
            }
        }
    }

    fn by_call(&self) -> MutexGuard<'_, HashMap<String, Arc<Signal>>> {
        self.by_call.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn join(&self, id: &str) -> Waiter<'_> {
        let signal = Arc::clone(self.by_call().entry(id.to_owned()).or_default());
        Waiter {
            waiters: self,
            id: id.to_owned(),
            signal,
        }
    }

    pub fn wake(&self, id: &str) {
        if let Some(signal) = self.by_call().get(id) {
            signal.woken.notify_waiters();
        }
    }

    /// Returns at once if every long poll is taken. The call is looked at through `view`.
    pub async fn wait(&self, call: &mut CallHead, mode: WaitMode, view: fn(CallHead) -> CallHead) {
        if mode.is_over(call) {
            return;
        }
        let (deadline, _permit) = match mode {
            WaitMode::ForExecutor => (Instant::now() + MAX_WAIT, None),
            WaitMode::ForExecutorUntil(deadline) | WaitMode::Until(deadline) => {
                match self.long_polls.try_acquire() {
                    Ok(permit) => (deadline, Some(permit)),
                    Err(_) => return,
                }
            }
        };
        let waiter = self.join(&call.id);
        loop {
            let woken = waiter.signal.woken.notified();
            let is_draining = self.draining.is_cancelled();
            match self.store.head_after(&call.id, call.row_version).await {
                Ok(Some(newer)) => *call = view(newer),
                Ok(None) => {}
                Err(_) => waiter.signal.polled_version.store(0, Ordering::Relaxed),
            }
            // A shutdown finishes the calls in flight, and leaves every other as it is.
            if mode.is_over(call)
                || deadline <= Instant::now()
                || (is_draining && !call.is_claimed())
            {
                return;
            }
            tokio::select! {
                () = woken => {}
                () = sleep_until(deadline) => {}
                () = self.draining.cancelled(), if !is_draining => {}
            }
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut by_call = self.waiters.by_call();
        // Dropped under the lock, so that exactly one waiter sees that it was the last.
        drop(std::mem::take(&mut self.signal));
        if by_call
            .get(&self.id)
            .is_some_and(|signal| Arc::strong_count(signal) == 1)
        {
            by_call.remove(&self.id);
        }
    }
}
