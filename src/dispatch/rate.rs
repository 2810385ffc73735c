//! A rate limit, for a key or a tool, within one process.

use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use crate::config::RateLimit;
use crate::model::{CallError, ErrorCode};

pub struct Limiter(Option<DefaultDirectRateLimiter>);

impl Limiter {
    pub fn new(limit: Option<RateLimit>) -> Self {
        Self(limit.and_then(|limit| {
            let interval = Duration::from_millis(limit.per_ms.get().into()) / limit.calls.get();
            Some(RateLimiter::direct(
                Quota::with_period(interval)?.allow_burst(limit.calls),
            ))
        }))
    }

    pub fn take(&self) -> Result<(), Box<CallError>> {
        let Some(limiter) = &self.0 else {
            return Ok(());
        };
        limiter.check().map_err(|denied| {
            CallError::retry_after(
                ErrorCode::RateLimited,
                denied.wait_time_from(limiter.clock().now()),
            )
            .into()
        })
    }
}
