//! Bounds on the size of input and output.

use serde::{Deserialize, Serialize};

const MIB: usize = 1024 * 1024;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub request_bytes: usize,
    pub reply_bytes: usize,
    /// The requests, replies and rows that may be in memory at once.
    pub budget_bytes: usize,
    /// How long a request waits for its part of that before it is refused.
    pub budget_wait_ms: u32,
    pub content_bytes: usize,
    pub batch_calls: usize,
    pub schema_bytes: usize,
    /// Levels of JSON nesting; the parser's own bound is 127.
    pub nesting: usize,
    /// Issues listed in one message.
    pub issues: usize,
    /// Compiled validators kept in memory.
    pub cached_validators: u64,
    /// The memory that they may take, by estimate.
    pub cached_validator_bytes: usize,
    /// Processor time for one verdict; a value that needs more is rejected.
    pub validation_ms: u64,
    /// Processor time for one expression of a rule; if it needs more, the rule applies.
    pub rule_ms: u64,
    /// The time after which a replay of recorded calls answers with what it has.
    pub impact_ms: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_bytes: 8 * MIB,
            reply_bytes: 8 * MIB,
            budget_bytes: 256 * MIB,
            budget_wait_ms: 10_000,
            content_bytes: 64 * 1024,
            batch_calls: 128,
            schema_bytes: MIB,
            nesting: 127,
            issues: 20,
            cached_validators: 16_384,
            cached_validator_bytes: 256 * MIB,
            validation_ms: 1000,
            rule_ms: 100,
            impact_ms: 10_000,
        }
    }
}
