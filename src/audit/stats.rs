//! Calls over time by outcome, and how long decisions take.

use std::time::Instant;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Audit, AuditError};
use crate::model::{Status, Timestamp};

const MAX_DECISIONS: usize = 10_000;

/// Figures for a period.
#[derive(Serialize, ToSchema)]
pub struct Stats {
    /// The length of a bucket. The last one ends with the period, so it may be shorter.
    bucket_ms: i64,
    /// Oldest first.
    buckets: Vec<Bucket>,
    /// Whether the oldest buckets were left out, after `limits.impact_ms`.
    truncated: bool,
    /// The time from a call's arrival to its approval or denial. Null if the period has no decision.
    decisions: Option<DecisionTimes>,
}

/// The calls that were made in a stretch of time, by their present status.
#[derive(Default, Serialize, ToSchema)]
#[schema(as = StatsBucket)]
struct Bucket {
    /// When it begins.
    since: Timestamp,
    /// Held for approval.
    pending_approval: i64,
    /// Queued, or waiting for a result.
    running: i64,
    /// Run, with a result.
    succeeded: i64,
    /// Left for their agent to run.
    cleared: i64,
    /// Never run: invalid, denied, expired, cancelled or over a limit.
    rejected: i64,
    /// Sent, and failed.
    failed: i64,
    /// Perhaps run, and not yet settled.
    unknown: i64,
}

/// Calls that expired or were cancelled have no decision, and are not counted.
#[derive(Serialize, ToSchema)]
struct DecisionTimes {
    /// How many decisions these figures are of.
    count: usize,
    /// Whether the period has more than these, which are its latest 10,000.
    truncated: bool,
    /// Half of them took no longer.
    median_ms: i64,
    /// Nine in ten took no longer.
    p90_ms: i64,
    /// The longest.
    max_ms: i64,
}

impl Bucket {
    fn add(&mut self, status: Status, count: i64) {
        *match status {
            Status::PendingApproval => &mut self.pending_approval,
            Status::Running => &mut self.running,
            Status::Succeeded => &mut self.succeeded,
            Status::Cleared => &mut self.cleared,
            Status::Rejected => &mut self.rejected,
            Status::Failed => &mut self.failed,
            Status::Unknown => &mut self.unknown,
        } += count;
    }
}

impl DecisionTimes {
    /// `times` are the latest first.
    fn of(mut times: Vec<i64>) -> Option<Self> {
        let truncated = times.len() > MAX_DECISIONS;
        times.truncate(MAX_DECISIONS);
        times.sort_unstable();
        let percentile = |percent: usize| {
            let rank = (times.len() * percent).div_ceil(100);
            // Two replicas' clocks may differ.
            times.get(rank.checked_sub(1)?).map(|time| *time.max(&0))
        };
        Some(Self {
            count: times.len(),
            truncated,
            median_ms: percentile(50)?,
            p90_ms: percentile(90)?,
            max_ms: percentile(100)?,
        })
    }
}

impl Audit {
    /// Divides a period into at most `count` buckets. Each is a read of its own, so that none is long.
    pub async fn stats(
        &self,
        since: Timestamp,
        until: Timestamp,
        count: u32,
    ) -> Result<Stats, AuditError> {
        let deadline = Instant::now() + self.impact_timeout;
        let length = (until.0 - since.0).max(0);
        let bucket_ms = (length - 1) / i64::from(count.max(1)) + 1;
        let bucket_ms = bucket_ms.max(1);
        let limit = MAX_DECISIONS as i64 + 1;
        let times = (self.in_turn(self.store.decision_times(since, until, limit))).await?;
        let moving = (self.in_turn(self.store.count_in_flight(since, until, bucket_ms))).await?;

        let (mut buckets, mut truncated) = (Vec::new(), false);
        for index in (0..(length + bucket_ms - 1) / bucket_ms).rev() {
            truncated = !buckets.is_empty() && Instant::now() > deadline;
            if truncated {
                break;
            }
            let start = Timestamp(since.0 + index * bucket_ms);
            let end = Timestamp(until.0.min(start.0 + bucket_ms));
            let mut bucket = Bucket {
                since: start,
                running: (moving.iter().find(|(step, _)| *step == index)).map_or(0, |it| it.1),
                ..Bucket::default()
            };
            for (state, count) in self.in_turn(self.store.count_at_rest(start, end)).await? {
                bucket.add(state.status(), count);
            }
            buckets.push(bucket);
        }
        buckets.reverse();
        Ok(Stats {
            bucket_ms,
            buckets,
            truncated,
            decisions: DecisionTimes::of(times),
        })
    }
}
