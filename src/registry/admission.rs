//! Whether a tool takes one more call now: its cap on calls in flight, breaker and rate limit.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout_at;

use super::Tool;
use super::breaker::{Breaker, BreakerReport, Generation};
use crate::model::{CallError, ErrorCode, ToolDefinition};
use crate::runtime::RateLimiter;

/// How long a call that met a busy tool is told to wait.
const BUSY_WAIT: Duration = Duration::from_secs(1);

pub struct Admission {
    breaker: Mutex<Breaker>,
    rate_limiter: RateLimiter,
    in_flight: Option<Arc<Semaphore>>,
}

/// The right to send one call. It counts towards the tool's `max_in_flight` until it is dropped.
pub struct Permit {
    pub tool: Arc<Tool>,
    /// Counted from before the call is claimed, so that it comes before the lease runs out.
    pub deadline: tokio::time::Instant,
    generation: Generation,
    /// None unless the executor has been tried.
    is_failure: Option<bool>,
    _in_flight: Option<OwnedSemaphorePermit>,
}

impl Admission {
    pub(super) fn new(definition: &ToolDefinition) -> Self {
        let semaphore = |max: usize| Arc::new(Semaphore::new(max.min(Semaphore::MAX_PERMITS)));
        Self {
            breaker: Mutex::new(Breaker::new(definition.breaker)),
            rate_limiter: RateLimiter::new(definition.rate_limit),
            in_flight: (definition.max_in_flight).map(|max| semaphore(max.get() as usize)),
        }
    }

    fn breaker(&self) -> MutexGuard<'_, Breaker> {
        self.breaker.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn breaker_report(&self) -> BreakerReport {
        self.breaker().report(Instant::now())
    }

    pub fn reset_breaker(&self) {
        self.breaker().reset();
    }
}

impl Tool {
    /// None while the tool has `max_in_flight` calls.
    pub fn try_permit(self: Arc<Self>) -> Option<Result<Permit, Box<CallError>>> {
        let in_flight = self.admission.in_flight.clone();
        let in_flight = in_flight
            .map(Semaphore::try_acquire_owned)
            .transpose()
            .ok()?;
        Some(self.admit(in_flight))
    }

    /// Waits for another call to end if need be, until the tool's timeout has passed `since`. None if
    /// the tool has no `max_in_flight`.
    pub async fn wait_for_place(
        &self,
        since: tokio::time::Instant,
    ) -> Result<Option<OwnedSemaphorePermit>, Box<CallError>> {
        let Some(in_flight) = self.admission.in_flight.clone() else {
            return Ok(None);
        };
        match timeout_at(since + self.timeout(), in_flight.acquire_owned()).await {
            Ok(acquired) => Ok(acquired.ok()),
            Err(_) => Err(CallError::rate_limited(BUSY_WAIT).into()),
        }
    }

    /// Asks the breaker and the rate limit, for a call that has its place.
    pub fn admit(
        self: Arc<Self>,
        in_flight: Option<OwnedSemaphorePermit>,
    ) -> Result<Permit, Box<CallError>> {
        let generation = (self.admission.breaker().admit(Instant::now()))
            .map_err(|wait| CallError::retry_after(ErrorCode::CircuitOpen, wait))?;
        // Made before the rate limit is asked, since only dropping it frees the breaker's probe.
        let permit = Permit {
            deadline: tokio::time::Instant::now() + self.timeout(),
            tool: self,
            generation,
            is_failure: None,
            _in_flight: in_flight,
        };
        let allowed = permit.tool.admission.rate_limiter.take();
        allowed.map_err(CallError::rate_limited)?;
        Ok(permit)
    }
}

impl Permit {
    /// Tells the breaker how the call went.
    pub fn finish(mut self, is_failure: Option<bool>) {
        self.is_failure = is_failure;
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut breaker = self.tool.admission.breaker();
        breaker.record(self.generation, self.is_failure, Instant::now());
    }
}
