//! Notices that a caller has sent a rejected call again. It keeps only digests, in this process:
//! to lose one costs a line of advice.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use crate::model::{Call, CallError, Repeated, State, Timestamp, Transition};
use crate::runtime::CpuLimiter;
use crate::schema::{self, Arguments};

const REMEMBER_MS: u64 = 5 * 60 * 1000;
/// Pairs of a caller and a tool.
const MAX_HISTORIES: u64 = 10_000;
/// Rejections for each pair, so that a model which alternates between bad calls is noticed too.
const HISTORY_LENGTH: usize = 16;

/// One answer that turned a call away.
#[derive(Clone, Copy)]
pub struct Rejection {
    /// Stands for the caller and the tool.
    history: u64,
    /// Stands for the arguments, and what rejected them.
    call: u64,
    count: u32,
    at: Timestamp,
}

pub struct Rejections {
    /// `identical_tries`.
    limit: u32,
    /// Its key is random, so that no caller can aim at another's digests.
    hasher: RandomState,
    /// Each has its latest rejection last.
    histories: Cache<u64, Arc<[Rejection]>>,
    /// When all that is remembered will have lapsed. After that, a valid call looks nothing up.
    empty_at: AtomicI64,
}

impl Rejections {
    pub fn new(limit: u32) -> Self {
        Self {
            limit,
            hasher: RandomState::new(),
            histories: Cache::builder()
                .max_capacity(MAX_HISTORIES)
                .eviction_policy(EvictionPolicy::lru())
                .time_to_live(Duration::from_millis(REMEMBER_MS))
                .build(),
            empty_at: AtomicI64::new(0),
        }
    }

    /// If `call` is rejected for a mistake that was made before, says so in its error. Nothing is
    /// counted until the result is given to [`Self::record`], so a plan can be made again.
    pub async fn mark(&self, call: &mut Call, cpu: &CpuLimiter) -> Option<Rejection> {
        let is_counted = |error: &&CallError| self.limit > 0 && error.is_mistake();
        let code = call.outcome.error.as_ref().filter(is_counted)?.code;
        let sent = call.raw_arguments.as_str();
        let digest = || {
            let arguments = schema::canonical(Arguments::from_json(sent));
            // A tool that has changed may have another fault to find.
            (self.hasher).hash_one((arguments, code.name(), call.tool_version))
        };
        let mut rejection = Rejection {
            history: self.history_of(call),
            call: cpu.run(sent.len(), false, digest).await,
            count: 1,
            at: Timestamp::now(),
        };
        if let Some(history) = self.histories.get(&rejection.history) {
            rejection.count = rejection.count_after(&history, call.created_at);
        }
        call.outcome.error.as_mut()?.repeated = (rejection.count > 1).then_some(Repeated {
            count: rejection.count,
            ask_user: rejection.count >= self.limit,
        });
        Some(rejection)
    }

    /// Takes note of a stored plan. A call that goes ahead shows that its model has found the way,
    /// so its tool's counts start over, apart from those of the same plan.
    pub fn record(&self, transitions: &[Transition], rejections: &[Rejection]) {
        for transition in transitions.iter().filter(|it| goes_ahead(it)) {
            if transition.call.created_at.0 < self.empty_at.load(Ordering::Relaxed) {
                self.histories
                    .invalidate(&self.history_of(&transition.call));
            }
        }
        for new in rejections {
            (self.empty_at).fetch_max(new.at.plus(REMEMBER_MS).0, Ordering::Relaxed);
            self.histories.entry(new.history).and_upsert_with(|entry| {
                let earlier = entry.as_ref().map_or(&[][..], |entry| entry.value());
                let dropped = earlier.len().saturating_sub(HISTORY_LENGTH - 1);
                earlier.iter().skip(dropped).chain([new]).copied().collect()
            });
        }
    }

    fn history_of(&self, call: &Call) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        (&call.agent.issuer, &call.agent.name, &call.name).hash(&mut hasher);
        for entry in call.context.iter().flat_map(|context| context.entries()) {
            entry.hash(&mut hasher);
        }
        hasher.finish()
    }
}

impl Rejection {
    /// Which try this is, for a call that arrived at `sent_at`.
    fn count_after(&self, history: &[Self], sent_at: Timestamp) -> u32 {
        let same =
            (history.iter()).filter(|it| it.call == self.call && it.at.plus(REMEMBER_MS) > self.at);
        // A model can only have read the answers that were given before its call.
        let read = same.filter(|it| it.at <= sent_at).map(|it| it.count);
        read.max().unwrap_or(0).saturating_add(1)
    }
}

fn goes_ahead(transition: &Transition) -> bool {
    matches!(transition.from, None | Some(State::Held))
        && matches!(
            transition.call.state,
            State::Queued | State::Running | State::Cleared
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_lapses_although_other_calls_keep_its_history() {
        let rejection = |call, count, at| Rejection {
            history: 0,
            call,
            count,
            at: Timestamp(0).plus(at),
        };
        let history = [rejection(1, 2, 0), rejection(2, 1, REMEMBER_MS - 2)];
        for (at, count) in [(REMEMBER_MS - 1, 3), (REMEMBER_MS, 1)] {
            let new = rejection(1, 1, at);
            assert_eq!(new.count_after(&history, new.at), count);
        }
    }
}
