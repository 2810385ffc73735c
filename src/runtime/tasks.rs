//! A group of tasks that a shutdown stops and waits for.

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("the server is shutting down")]
    ShuttingDown,
    #[error("the request was interrupted")]
    Interrupted,
}

#[derive(Clone, Default)]
pub struct Tasks {
    /// Cancelled at shutdown. No new work starts after that.
    pub draining: CancellationToken,
    tracker: TaskTracker,
}

impl Tasks {
    /// A shutdown waits for `work` to end.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.tracker.spawn(work)
    }

    /// A shutdown cancels `work`.
    pub fn spawn_until_draining(
        &self,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> JoinHandle<Option<()>> {
        self.spawn(self.draining.clone().run_until_cancelled_owned(work))
    }

    /// Runs `work` to its end even if the caller stops waiting for it.
    pub async fn detach<T, E>(
        &self,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Unavailable> + Send + 'static,
    {
        let _admitted = self.admit()?;
        let joined = self.spawn(work).await;
        joined.map_err(|_| Unavailable::Interrupted)?
    }

    /// Fails during a shutdown. Otherwise a shutdown waits until the token is dropped.
    pub fn admit(&self) -> Result<TaskTrackerToken, Unavailable> {
        // Taken first, or a shutdown could begin and end between the two.
        let token = self.tracker.token();
        self.ensure_serving().map(|()| token)
    }

    pub fn ensure_serving(&self) -> Result<(), Unavailable> {
        if self.draining.is_cancelled() {
            Err(Unavailable::ShuttingDown)
        } else {
            Ok(())
        }
    }

    /// Stops new work, and waits for the tasks to end.
    pub async fn drain(&self) {
        self.draining.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}
