//! Tries several ways to connect, so that one that hangs holds up the next only briefly.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::time::sleep;

/// Remembers its last winner, who starts first the next time.
pub struct Race<C>(Mutex<Option<C>>);

impl<C: Copy + PartialEq> Race<C> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn winner(&self) -> Option<C> {
        *self.lock()
    }

    fn lock(&self) -> MutexGuard<'_, Option<C>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each candidate starts when another fails or has had its head start, so all have started
    /// within half of `time`. The error has the reason of each.
    pub async fn run<T, F>(
        &self,
        mut candidates: Vec<C>,
        time: Duration,
        attempt: impl Fn(C) -> F,
    ) -> Result<T, String>
    where
        F: Future<Output = Result<T, String>>,
    {
        let winner = self.winner();
        candidates.sort_by_key(|candidate| Some(*candidate) != winner);
        let head_start = time.div_f64(2.0 * candidates.len().max(1) as f64);
        let (mut waiting, mut running) = (candidates.into_iter(), FuturesUnordered::new());
        let mut reasons = Vec::new();
        loop {
            if let Some(candidate) = waiting.next() {
                let attempt = attempt(candidate);
                running.push(async move { (candidate, attempt.await) });
            }
            tokio::select! {
                ended = running.next() => match ended {
                    Some((candidate, Ok(value))) => {
                        *self.lock() = Some(candidate);
                        return Ok(value);
                    }
                    Some((_, Err(reason))) => reasons.push(reason),
                    None => break,
                },
                () = sleep(head_start), if waiting.len() > 0 => {}
            }
        }
        reasons.dedup();
        Err(reasons.join("; "))
    }
}
