//! A rate limit, for a key or a tool, within one process.

use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota};

use crate::config::RateLimit;

/// A clone shares the count.
#[derive(Clone, Default)]
pub struct RateLimiter(Option<(RateLimit, Arc<DefaultDirectRateLimiter>)>);

impl RateLimiter {
    pub fn new(limit: Option<RateLimit>) -> Self {
        Self(limit.and_then(|limit| {
            let interval = Duration::from_millis(limit.per_ms.get().into()) / limit.calls.get();
            let quota = Quota::with_period(interval)?.allow_burst(limit.calls);
            Some((limit, DefaultDirectRateLimiter::direct(quota).into()))
        }))
    }

    /// Shares the count of `earlier`, if that has the same limit.
    pub fn continue_from(&mut self, earlier: &Self) {
        if let (Some(new), Some(old)) = (&mut self.0, &earlier.0)
            && new.0 == old.0
        {
            new.clone_from(old);
        }
    }

    /// Counts one call. An error is the time until the next one is allowed.
    pub fn take(&self) -> Result<(), Duration> {
        let Some((_, limiter)) = &self.0 else {
            return Ok(());
        };
        limiter
            .check()
            .map_err(|denied| denied.wait_time_from(limiter.clock().now()))
    }
}
