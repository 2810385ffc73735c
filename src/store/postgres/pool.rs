//! Lends connections, and keeps their number on the server within the pool's size.
//!
//! Closing a connection stops neither a statement that waits for a lock nor a commit that waits for
//! a standby. So one that is given up on keeps its place until the server is done with it.

use std::future::pending;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use deadpool::managed::{self, BuildError, Object, PoolError};
use scopeguard::ScopeGuard;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_postgres::types::Type;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connection::Connection;
use super::server::{Connector, Server};
use crate::store::StoreError;

/// Between two questions about a commit that was not answered.
const INQUIRY_PAUSE: Duration = Duration::from_millis(100);

/// A connection's buffers never shrink, so one that has carried more than this is not used again.
const KEPT_BYTES: usize = 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

pub struct Pool {
    connections: managed::Pool<Connector>,
    /// One fewer than the connections, so that commits that hang never stop reads.
    writers: Arc<Semaphore>,
    overdue_commits: AtomicUsize,
    pub time_limit: Duration,
}

impl Pool {
    pub fn new(server: Arc<Server>, size: usize, time_limit: Duration) -> Result<Self, BuildError> {
        let size = size.max(2);
        let connections = managed::Pool::builder(Connector(server))
            .max_size(size)
            // The server's process that worked last has the warmest caches.
            .queue_mode(managed::QueueMode::Lifo);
        Ok(Self {
            connections: connections.build()?,
            writers: Arc::new(Semaphore::new(size - 1)),
            overdue_commits: AtomicUsize::new(0),
            time_limit,
        })
    }

    pub async fn lend(self: &Arc<Self>, access: Access) -> Result<Lease, StoreError> {
        let writer = match access {
            Access::Read => None,
            Access::Write => Arc::clone(&self.writers).acquire_owned().await.ok(),
        };
        let object = self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            _ => StoreError::Closed,
        })?;
        let loan = Loan {
            object,
            _writer: writer,
            pool: Arc::clone(self),
            deadline: Instant::now() + self.time_limit,
            commit: None,
            carried_bytes: 0,
        };
        Ok(Lease(scopeguard::guard(loan, Loan::give_up)))
    }

    /// Whatever broke one connection has most likely broken the others.
    pub fn forget_idle(&self) {
        self.connections.retain(|_, _| false);
    }

    pub fn has_overdue_commits(&self) -> bool {
        self.overdue_commits.load(SeqCst) > 0
    }

    pub fn close(&self) {
        self.connections.close();
    }

    /// Counts a commit as overdue from `deadline` until this future is dropped.
    async fn count_overdue(&self, deadline: Instant) {
        sleep_until(deadline).await;
        self.overdue_commits.fetch_add(1, SeqCst);
        scopeguard::defer!(self.overdue_commits.fetch_sub(1, SeqCst););
        pending().await
    }

    /// Waits until the primary says that `process` is not writing. After a failover it is gone.
    async fn await_end_of_write(self: &Arc<Self>, process: i32) {
        while !self.connections.is_closed() {
            sleep(INQUIRY_PAUSE).await;
            if self.inquire(process, "backend_xid IS NOT NULL").await == Some(false) {
                return;
            }
        }
    }

    /// Waits until the primary has twice running failed to show a transaction on `connection`. Behind
    /// a pooler that is never, since the question may have to wait for that very transaction.
    pub fn await_loss(
        self: &Arc<Self>,
        connection: &Connection,
    ) -> impl Future<Output = ()> + use<> {
        let (pool, process) = (Arc::clone(self), connection.process);
        let is_pooled = connection.pooled_settings.is_some();
        async move {
            if is_pooled {
                return pending().await;
            }
            let mut misses = 0;
            while misses < 2 {
                sleep(pool.time_limit).await;
                let is_busy = pool.inquire(process, "state <> 'idle'").await == Some(true);
                misses = if is_busy { 0 } else { misses + 1 };
            }
        }
    }

    /// Whether the primary has a `process` that meets `condition`. None if it does not say.
    async fn inquire(self: &Arc<Self>, process: i32, condition: &str) -> Option<bool> {
        let ask = async {
            let sql = format!("SELECT 1 FROM pg_stat_get_activity($1) WHERE {condition}");
            let lease = self.lend(Access::Read).await.ok()?;
            let found = (lease.client.query_typed(&sql, &[(&process, Type::INT4)])).await;
            let is_met = !found.ok()?.is_empty();
            lease.release();
            Some(is_met)
        };
        timeout(self.time_limit, ask).await.ok()?
    }
}

struct Loan {
    object: Object<Connector>,
    _writer: Option<OwnedSemaphorePermit>,
    pool: Arc<Pool>,
    /// When the server will have ended a statement by itself, or a commit is overdue.
    deadline: Instant,
    /// Signals the end of the commit, if one was sent.
    commit: Option<DropGuard>,
    carried_bytes: usize,
}

impl Loan {
    fn give_up(self) {
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(self.retire());
        }
    }

    /// Closes the connection once the server is done with it. A commit is never cancelled: that
    /// would make it visible without its standby having it.
    async fn retire(self) {
        let (connection, _) = &*self.object;
        // Its answer comes after those to everything that was sent before.
        let answered = connection.client.check_connection();
        if self.commit.is_some() {
            tokio::select! {
                Ok(()) = answered => {}
                () = self.pool.await_end_of_write(connection.process) => {}
                () = self.pool.count_overdue(self.deadline) => {}
            }
        } else {
            let _ = timeout_at(self.deadline, answered).await;
        }
        drop(Object::take(self.object));
    }
}

/// Dropping it retires the connection, which rolls back whatever was left open.
pub struct Lease(ScopeGuard<Loan, fn(Loan)>);

impl Lease {
    /// Returns the connection to the pool.
    pub fn release(self) {
        let loan = ScopeGuard::into_inner(self.0);
        if loan.carried_bytes > KEPT_BYTES {
            drop(Object::take(loan.object));
        }
    }

    /// The size of the values that it sends or has received.
    pub fn note_carried(&mut self, bytes: usize) {
        self.0.carried_bytes += bytes;
    }

    /// To be called before `COMMIT` is sent. The token is cancelled once that has either taken
    /// effect or never will.
    pub fn note_commit(&mut self) -> CancellationToken {
        let ended = CancellationToken::new();
        self.0.commit = Some(ended.clone().drop_guard());
        self.0.deadline = Instant::now() + self.0.pool.time_limit;
        ended
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0.object.0
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.0.object.0
    }
}
