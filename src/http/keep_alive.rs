//! How long a connection may wait for its next request.
//!
//! hyper has one timeout for being idle and for a slow head. The first must outlast a load balancer's,
//! and the second must be short, so hyper is given a timer that tells them apart.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::rt::{Sleep, Timer};
use tokio::time::{self, Instant};

use crate::config::Http;

/// How often an idle connection looks whether its place is needed.
const RECHECK: Duration = Duration::from_secs(1);

pub struct KeepAlive {
    pub header_timeout: Duration,
    idle_timeout: Duration,
    /// Whether every place is taken. An idle connection then has only `header_timeout`.
    pub is_full: AtomicBool,
}

impl KeepAlive {
    pub fn new(settings: &Http) -> Self {
        Self {
            header_timeout: Duration::from_millis(settings.header_timeout_ms.into()),
            idle_timeout: Duration::from_millis(settings.idle_timeout_ms.into()),
            is_full: AtomicBool::new(false),
        }
    }
}

/// For one connection. hyper asks it for a sleep whenever it begins to wait for a request's head.
#[derive(Clone)]
pub struct HeadTimer(Arc<Connection>);

struct Connection {
    limits: Arc<KeepAlive>,
    bytes_read: AtomicUsize,
}

impl HeadTimer {
    pub fn new(limits: Arc<KeepAlive>) -> Self {
        Self(Arc::new(Connection {
            limits,
            bytes_read: AtomicUsize::new(0),
        }))
    }

    pub fn note_read(&self, bytes: &[u8]) {
        self.0.bytes_read.fetch_add(bytes.len(), Relaxed);
    }
}

impl Timer for HeadTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Sleep>> {
        self.sleep_until(self.now() + duration)
    }

    fn sleep_until(&self, deadline: std::time::Instant) -> Pin<Box<dyn Sleep>> {
        let (limits, bytes_read) = (&self.0.limits, self.0.bytes_read.load(Relaxed));
        let deadline = Instant::from_std(deadline);
        // A connection that has never sent anything has not earned the longer wait.
        let idle = (bytes_read > 0).then(|| Idle {
            bytes_read,
            until: deadline + limits.idle_timeout.saturating_sub(limits.header_timeout),
        });
        Box::pin(HeadWait {
            connection: Arc::clone(&self.0),
            sleep: Box::pin(time::sleep_until(deadline)),
            idle,
        })
    }
}

struct HeadWait {
    connection: Arc<Connection>,
    sleep: Pin<Box<time::Sleep>>,
    /// Until the next request's first byte.
    idle: Option<Idle>,
}

struct Idle {
    bytes_read: usize,
    until: Instant,
}

impl Sleep for HeadWait {}

impl Future for HeadWait {
    type Output = ();

    /// hyper polls it after each read that leaves the head unfinished.
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let Self {
            connection,
            sleep,
            idle,
        } = self.get_mut();
        let (limits, bytes_read) = (&connection.limits, connection.bytes_read.load(Relaxed));
        if idle.take_if(|idle| idle.bytes_read != bytes_read).is_some() {
            sleep.as_mut().reset(Instant::now() + limits.header_timeout);
        }
        loop {
            ready!(sleep.as_mut().poll(context));
            let now = Instant::now();
            match idle {
                Some(idle) if now < idle.until && !limits.is_full.load(Relaxed) => {
                    sleep.as_mut().reset(idle.until.min(now + RECHECK));
                }
                _ => return Poll::Ready(()),
            }
        }
    }
}
