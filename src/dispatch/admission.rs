//! Whether a tool takes one more call now: its cap on calls in flight, breaker and rate limit.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::breaker::{Breaker, Pass};
use super::{BreakerReport, Limiter};
use crate::model::{CallError, ErrorCode, ToolDefinition};

pub struct Admission {
    breaker: Mutex<Breaker>,
    limiter: Limiter,
    slots: Option<Arc<Semaphore>>,
}

/// A place among a tool's calls in flight.
pub struct Slot {
    _place: Option<OwnedSemaphorePermit>,
}

/// Leave to send one call. Dropped unused, it gives back its slot and the breaker's probe.
pub struct Permit {
    admission: Arc<Admission>,
    pass: Pass,
    is_fault: Option<bool>,
    _slot: Slot,
}

impl Admission {
    pub fn new(definition: &ToolDefinition) -> Self {
        let slots = definition
            .max_in_flight
            .map(|most| usize::try_from(most.get()).unwrap_or(usize::MAX));
        Self {
            breaker: Mutex::new(Breaker::new(definition.breaker)),
            limiter: Limiter::new(definition.rate_limit),
            slots: slots.map(|most| Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)))),
        }
    }

    fn breaker(&self) -> MutexGuard<'_, Breaker> {
        self.breaker.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_slot(&self) -> Option<Slot> {
        Some(Slot {
            _place: self
                .slots
                .clone()
                .map(Semaphore::try_acquire_owned)
                .transpose()
                .ok()?,
        })
    }

    pub async fn slot(&self) -> Slot {
        match self.slots.clone() {
            Some(slots) => Slot {
                _place: slots.acquire_owned().await.ok(),
            },
            None => Slot { _place: None },
        }
    }

    pub fn admit(self: &Arc<Self>, slot: Slot) -> Result<Permit, Box<CallError>> {
        let pass = self
            .breaker()
            .admit(Instant::now())
            .map_err(|wait| CallError::retry_after(ErrorCode::CircuitOpen, wait))?;
        let permit = Permit {
            admission: Arc::clone(self),
            pass,
            is_fault: None,
            _slot: slot,
        };
        self.limiter.take()?;
        Ok(permit)
    }

    pub fn breaker_report(&self) -> BreakerReport {
        self.breaker().report(Instant::now())
    }

    pub fn reset_breaker(&self) {
        self.breaker().reset();
    }
}

impl Permit {
    pub fn finish(mut self, is_fault: bool) {
        self.is_fault = Some(is_fault);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.admission
            .breaker()
            .record(self.pass, self.is_fault, Instant::now());
    }
}
