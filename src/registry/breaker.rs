//! A circuit breaker: closed, open after failures in a row, then half-open for a single probe.

use std::time::{Duration, Instant};

use serde::Serialize;
use utoipa::ToSchema;

use crate::model::BreakerSettings;

/// What other calls are told to wait while the probe is out.
const PROBE_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BreakerState {
    Closed,
    Open,
    HalfOpen,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct BreakerReport {
    /// `closed` lets calls through, `open` rejects them, and `half_open` lets one through as a probe.
    pub state: BreakerState,
    /// Consecutive failures.
    pub failures: u32,
    /// While it is open: the time until a probe is let through.
    pub retry_after_ms: Option<u64>,
}

/// Counts how often the breaker has opened or closed. The result of a call that was admitted in an
/// earlier generation is ignored.
#[derive(Clone, Copy, Debug)]
pub struct Generation(u64);

pub struct Breaker {
    settings: BreakerSettings,
    failures: u32,
    open_until: Option<Instant>,
    is_probing: bool,
    generation: u64,
}

impl Breaker {
    pub fn new(settings: BreakerSettings) -> Self {
        Self {
            settings,
            failures: 0,
            open_until: None,
            is_probing: false,
            generation: 0,
        }
    }

    /// An error is the time to wait.
    pub fn admit(&mut self, now: Instant) -> Result<Generation, Duration> {
        match self.open_until {
            Some(until) if now < until => return Err(until - now),
            Some(_) if self.is_probing => return Err(PROBE_WAIT),
            Some(_) => self.is_probing = true,
            None => {}
        }
        Ok(Generation(self.generation))
    }

    /// `is_failure` is none if the call was not sent after all.
    pub fn record(&mut self, generation: Generation, is_failure: Option<bool>, now: Instant) {
        if generation.0 != self.generation {
            return;
        }
        self.is_probing = false;
        match is_failure {
            Some(true) => {
                self.failures = self.failures.saturating_add(1);
                if self.settings.failures > 0 && self.failures >= self.settings.failures {
                    self.open_until =
                        Some(now + Duration::from_millis(self.settings.cooldown_ms.into()));
                    self.generation += 1;
                }
            }
            Some(false) if self.open_until.is_some() => self.reset(),
            Some(false) => self.failures = 0,
            None => {}
        }
    }

    pub fn reset(&mut self) {
        *self = Self {
            generation: self.generation + 1,
            ..Self::new(self.settings)
        };
    }

    pub fn report(&self, now: Instant) -> BreakerReport {
        let (state, wait) = match self.open_until {
            None => (BreakerState::Closed, None),
            Some(until) if now < until => (BreakerState::Open, Some(until - now)),
            Some(_) => (BreakerState::HalfOpen, None),
        };
        BreakerReport {
            state,
            failures: self.failures,
            retry_after_ms: wait.and_then(|wait| wait.as_millis().try_into().ok()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COOLDOWN: Duration = Duration::from_secs(30);

    fn run(breaker: &mut Breaker, is_failure: bool, now: Instant) {
        let generation = breaker.admit(now).unwrap();
        breaker.record(generation, Some(is_failure), now);
    }

    fn opened(now: Instant) -> Breaker {
        let mut breaker = Breaker::new(BreakerSettings::default());
        (0..3).for_each(|_| run(&mut breaker, true, now));
        breaker
    }

    #[test]
    fn only_failures_in_a_row_open_it() {
        let (mut breaker, now) = (Breaker::new(BreakerSettings::default()), Instant::now());
        for is_failure in [true, true, false, true, true] {
            run(&mut breaker, is_failure, now);
        }
        assert_eq!(breaker.report(now).state, BreakerState::Closed);
        assert_eq!(opened(now).admit(now).unwrap_err(), COOLDOWN);
    }

    #[test]
    fn one_probe_decides() {
        let now = Instant::now();
        let (mut breaker, later) = (opened(now), now + COOLDOWN);
        let probe = breaker.admit(later).unwrap();
        assert!(breaker.admit(later).is_err());
        breaker.record(probe, Some(true), later);
        assert_eq!(breaker.admit(later).unwrap_err(), COOLDOWN);
        run(&mut breaker, false, later + COOLDOWN);
        assert_eq!(breaker.report(later).state, BreakerState::Closed);
    }

    #[test]
    fn a_probe_that_was_not_sent_frees_its_place() {
        let now = Instant::now();
        let (mut breaker, later) = (opened(now), now + COOLDOWN);
        let probe = breaker.admit(later).unwrap();
        breaker.record(probe, None, later);
        assert!(breaker.admit(later).is_ok());
    }

    #[test]
    fn a_slow_success_from_before_does_not_close_it() {
        let (mut breaker, now) = (Breaker::new(BreakerSettings::default()), Instant::now());
        let slow = breaker.admit(now).unwrap();
        (0..3).for_each(|_| run(&mut breaker, true, now));
        breaker.record(slow, Some(false), now);
        assert_eq!(breaker.report(now).state, BreakerState::Open);
    }
}
