//! The one bound on the bytes in flight. Whatever reads a request, a reply or a stored row takes
//! room for it first, and gives that back by dropping it.
//!
//! - Each [`Stage`] has its own shares. Work that holds room asks only for a later stage's, so no
//!   two pieces of work wait for each other.
//! - Small work has a share apart from large work.
//! - One key gets at most half of any share, and queues for that half on its own.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::config::Limits;

/// Work up to this size is small.
pub const SMALL_BYTES: usize = 64 * 1024;
/// Counted for each piece of work, so that their number is bounded too.
const OVERHEAD_BYTES: usize = 4 * 1024;
/// What one permit stands for.
const UNIT_BYTES: usize = 1024;

/// With more accounts than this, the idle ones are forgotten. An issuer may have any number of subjects.
const KEPT_ACCOUNTS: usize = 1024;

/// In 32nds of the budget: the small and then the large share of each stage.
const PARTS: [usize; 8] = [4, 10, 1, 2, 2, 5, 2, 6];

/// In the order in which room is taken.
#[derive(Clone, Copy)]
pub enum Stage {
    /// A request's body, or a stored call that is to be sent. It is held until the call has ended.
    Request,
    /// What is made of it: new calls until they are stored, and trees of JSON. Its shares are
    /// narrow, so few of one key's new calls are ever ahead of another's at the database.
    Parsed,
    /// A result on its way to the store.
    Reply,
    /// Rows that are read to change them or to answer with them.
    Row,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the gate has no memory to spare for this request now; nothing was changed")]
pub struct NoRoom;

/// Who takes room, and for what.
#[derive(Clone, Copy)]
pub struct Account<'a> {
    key: &'a str,
    stage: Stage,
    is_patient: bool,
}

impl<'a> Account<'a> {
    /// For the sweep, under a name that no key can have.
    pub const SWEEP: Self = Self::new("", Stage::Row).patient();

    pub const fn new(key: &'a str, stage: Stage) -> Self {
        Self {
            key,
            stage,
            is_patient: false,
        }
    }

    /// It waits for as long as it takes, and is never refused.
    pub const fn patient(mut self) -> Self {
        self.is_patient = true;
        self
    }
}

/// Bytes of the budget, until the last clone is dropped. The default holds none.
#[derive(Clone, Debug, Default)]
pub struct Room(Option<Arc<Permits>>);

#[derive(Debug)]
struct Permits {
    bytes: usize,
    of_key: OwnedSemaphorePermit,
    of_all: OwnedSemaphorePermit,
}

impl Room {
    /// What it was taken for.
    pub fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |permits| permits.bytes)
    }

    /// Gives back all but `bytes`, unless it has been cloned.
    pub fn shrink(&mut self, bytes: usize) {
        if let Some(permits) = self.0.as_mut().and_then(Arc::get_mut) {
            let spare = permits.of_key.num_permits().saturating_sub(units(bytes));
            drop((permits.of_all.split(spare), permits.of_key.split(spare)));
            permits.bytes = bytes;
        }
    }
}

type Shares = [Arc<Semaphore>; PARTS.len()];

pub struct Budget {
    /// The size of each share, in units.
    sizes: [usize; PARTS.len()],
    shares: Shares,
    /// Each key's half of them.
    halves: Mutex<HashMap<String, Shares>>,
    wait: Duration,
    refusals: AtomicU64,
}

#[derive(Clone, Copy)]
pub struct BudgetStats {
    pub used_bytes: usize,
    pub refusals: u64,
}

fn units(bytes: usize) -> usize {
    bytes.saturating_add(OVERHEAD_BYTES).div_ceil(UNIT_BYTES)
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let part = limits.budget_bytes / UNIT_BYTES / PARTS.iter().sum::<usize>();
        let sizes = PARTS.map(|count| (count * part).clamp(2, u32::MAX as usize >> 3));
        Self {
            sizes,
            shares: sizes.map(|size| Arc::new(Semaphore::new(size))),
            halves: Mutex::default(),
            wait: Duration::from_millis(limits.budget_wait_ms.into()),
            refusals: AtomicU64::new(0),
        }
    }

    /// The key's half, the share, and how many permits of each. Work larger than a half takes all
    /// of it, so whatever the limits allow can be done, alone.
    fn places(&self, account: Account, bytes: usize) -> (Arc<Semaphore>, Arc<Semaphore>, u32) {
        let index = 2 * account.stage as usize + usize::from(bytes > SMALL_BYTES);
        let mut halves = self.halves.lock().unwrap_or_else(PoisonError::into_inner);
        let half = match halves.get(account.key) {
            Some(known) => Arc::clone(&known[index]),
            None => {
                // Only at each doubling, so that many busy accounts are not searched for each new one.
                if halves.len() >= KEPT_ACCOUNTS && halves.len().is_power_of_two() {
                    // Whoever holds room or waits for it holds a clone.
                    halves.retain(|_, own| own.iter().any(|half| Arc::strong_count(half) > 1));
                }
                let new = self.sizes.map(|size| Arc::new(Semaphore::new(size / 2)));
                Arc::clone(&halves.entry(account.key.to_owned()).or_insert(new)[index])
            }
        };
        let count = units(bytes).min(self.sizes[index] / 2) as u32;
        (half, Arc::clone(&self.shares[index]), count)
    }

    /// None if it would have to wait.
    pub fn try_take(&self, account: Account, bytes: usize) -> Option<Room> {
        let (half, share, count) = self.places(account, bytes);
        Some(Room(Some(Arc::new(Permits {
            bytes,
            of_key: half.try_acquire_many_owned(count).ok()?,
            of_all: share.try_acquire_many_owned(count).ok()?,
        }))))
    }

    pub async fn take(&self, account: Account<'_>, bytes: usize) -> Result<Room, NoRoom> {
        match self.try_take(account, bytes) {
            Some(room) => Ok(room),
            // Boxed, so that the usual request does not carry this future.
            None => Box::pin(self.wait_for(account, bytes)).await,
        }
    }

    /// The whole of it.
    pub fn bytes(&self) -> usize {
        self.sizes.iter().sum::<usize>() * UNIT_BYTES
    }

    async fn wait_for(&self, account: Account<'_>, bytes: usize) -> Result<Room, NoRoom> {
        let (half, share, count) = self.places(account, bytes);
        let permits = async {
            Some(Permits {
                bytes,
                of_key: half.acquire_many_owned(count).await.ok()?,
                of_all: share.acquire_many_owned(count).await.ok()?,
            })
        };
        let permits = match account.is_patient {
            true => permits.await,
            false => timeout(self.wait, permits).await.ok().flatten(),
        };
        if permits.is_none() {
            self.refusals.fetch_add(1, Ordering::Relaxed);
        }
        Ok(Room(Some(permits.ok_or(NoRoom)?.into())))
    }

    pub fn stats(&self) -> BudgetStats {
        let free: usize = self.shares.iter().map(|it| it.available_permits()).sum();
        BudgetStats {
            used_bytes: self.bytes() - free * UNIT_BYTES,
            refusals: self.refusals.load(Ordering::Relaxed),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const MIB: usize = 1024 * 1024;

    fn budget() -> Budget {
        Budget::new(&Limits {
            budget_bytes: 16 * MIB,
            budget_wait_ms: 0,
            ..Limits::default()
        })
    }

    #[test]
    fn a_key_that_fills_its_half_leaves_other_keys_stages_and_sizes_their_room() {
        let (budget, greedy) = (budget(), Account::new("greedy", Stage::Request));
        let taken: Vec<_> = std::iter::from_fn(|| budget.try_take(greedy, MIB)).collect();
        assert_eq!(taken.len(), 2);
        assert!(budget.try_take(greedy, SMALL_BYTES).is_some());
        for account in [
            Account::new("other", Stage::Request),
            Account::new("greedy", Stage::Reply),
            Account::new("greedy", Stage::Row),
        ] {
            assert!(budget.try_take(account, 100 * MIB).is_some());
        }
        drop(taken);
        assert_eq!(budget.stats().used_bytes, 0);
    }

    #[test]
    fn idle_accounts_are_forgotten_and_busy_ones_keep_their_limit() {
        let (budget, busy) = (budget(), Account::new("busy", Stage::Row));
        let _whole = budget.try_take(busy, 100 * MIB).unwrap();
        for number in 0..3 * KEPT_ACCOUNTS {
            let name = number.to_string();
            budget.try_take(Account::new(&name, Stage::Row), 1).unwrap();
        }
        assert!(budget.halves.lock().unwrap().len() <= KEPT_ACCOUNTS);
        assert!(budget.try_take(busy, MIB).is_none());
    }

    #[tokio::test]
    async fn only_patient_work_outlasts_the_wait() {
        let (budget, account) = (budget(), Account::new("key", Stage::Row));
        let mut whole = budget.take(account, 100 * MIB).await.unwrap();
        assert!(budget.take(account, MIB).await.is_err());
        assert_eq!(budget.stats().refusals, 1);

        let mut patient = std::pin::pin!(budget.take(account.patient(), MIB));
        assert!(patient.as_mut().now_or_never().is_none());
        whole.shrink(1);
        assert_eq!(patient.await.unwrap().bytes(), MIB);
    }
}
