//! A few threads of the database's own.
//!
//! Tokio's common pool starts a thread whenever none is idle at that instant, and so grows to dozens
//! under load. The allocator keeps about a megabyte for each.

use std::io;

use tokio::runtime::{Builder, Runtime};

use crate::store::StoreError;

/// Only the runtime's blocking pool is used. It is taken out to be dropped.
pub struct Threads(Option<Runtime>);

impl Threads {
    pub fn new(most: usize) -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .max_blocking_threads(most)
            .thread_name("sqlite")
            .build()?;
        Ok(Self(Some(runtime)))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let runtime = self.0.as_ref().ok_or(StoreError::Closed)?;
        let done = runtime.spawn_blocking(work).await;
        done.map_err(|_| StoreError::Closed)
    }
}

/// A runtime's own drop would wait for its threads, which async code may not.
impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
