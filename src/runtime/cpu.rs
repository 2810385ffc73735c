//! Keeps long computations off the async workers, so that a huge call does not stall small ones.

use tokio::sync::Semaphore;

/// Input up to this size is checked in a fraction of a millisecond when it is valid.
const QUICK_BYTES: usize = 128 * 1024;

pub struct CpuLimiter {
    /// Few, since checking takes many times the input's size in memory.
    large: Semaphore,
    /// None if costly work shares `large`.
    costly: Option<Semaphore>,
}

impl Default for CpuLimiter {
    fn default() -> Self {
        Self {
            large: Semaphore::new(2),
            costly: Some(Semaphore::new(16)),
        }
    }
}

impl CpuLimiter {
    pub fn one_core() -> Self {
        Self {
            large: Semaphore::new(1),
            costly: None,
        }
    }

    /// Runs `work` on an input of `bytes`. `is_costly` if it may take long even on a small one.
    pub async fn run<T>(&self, bytes: usize, is_costly: bool, work: impl FnOnce() -> T) -> T {
        let semaphore = match (bytes > QUICK_BYTES, is_costly) {
            (false, false) => return work(),
            (false, true) => self.costly.as_ref().unwrap_or(&self.large),
            (true, _) => &self.large,
        };
        let _permit = semaphore.acquire().await;
        tokio::task::block_in_place(work)
    }
}
