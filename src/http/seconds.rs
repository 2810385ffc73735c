//! Query parameters that are a number of seconds.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use crate::pipeline::WaitMode;

const DAY: f64 = 86_400.0;

fn read<'de, D: Deserializer<'de>>(from: D, min: f64, max: f64) -> Result<Duration, D::Error> {
    let seconds = String::deserialize(from)?.parse().ok();
    seconds
        .filter(|seconds| (min..=max).contains(seconds))
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| de::Error::custom(format!("expected seconds from {min} to {max}")))
}

/// How long to wait for the end, a person's decision included.
#[derive(Clone, Copy)]
pub struct Wait(Duration);

impl Wait {
    /// Without `wait`, a request that only looks answers at once.
    pub fn or_none(wait: Option<Self>) -> WaitMode {
        WaitMode::at_most(wait.map_or(Duration::ZERO, |wait| wait.0))
    }

    pub fn or_for_executor(wait: Option<Self>) -> WaitMode {
        wait.map_or(WaitMode::ForExecutor, |wait| WaitMode::at_most(wait.0))
    }
}

impl<'de> Deserialize<'de> for Wait {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read(from, 0.0, WaitMode::MAX_SECONDS.into()).map(Self)
    }
}

/// A wait that is kept alive as a stream, and so may be longer.
#[derive(Clone, Copy)]
pub struct LongWait(pub Duration);

impl<'de> Deserialize<'de> for LongWait {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read(from, 0.0, DAY).map(Self)
    }
}

#[derive(Clone, Copy)]
pub struct WithdrawAfter(pub Duration);

impl<'de> Deserialize<'de> for WithdrawAfter {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read(from, 0.5, DAY).map(Self)
    }
}
