//! Sums over the calls that were released in a window of time.

use bigdecimal::BigDecimal;

/// One rule's sum for one value of its `per`, as it was read.
#[derive(Clone, Debug)]
pub struct Total {
    /// Rises with each entry.
    pub sequence: i64,
    /// Of all entries ever made. The window's sum is the difference between two such values.
    pub running_sum: BigDecimal,
    pub window_sum: BigDecimal,
}

impl Total {
    /// Starts at a random sequence, so that it cannot be taken for one that has been purged.
    pub fn empty() -> Self {
        Self {
            sequence: fastrand::i64(0..i64::MAX / 2),
            running_sum: BigDecimal::default(),
            window_sum: BigDecimal::default(),
        }
    }

    pub fn add(&mut self, amount: &BigDecimal) {
        self.sequence += 1;
        self.running_sum += amount;
        self.window_sum += amount;
    }
}

/// What a call adds to a total. It can be stored only while the total is still as in `before`.
#[derive(Clone, Debug)]
pub struct TotalEntry {
    pub total_id: String,
    pub before: Total,
    pub amount: BigDecimal,
    pub window_ms: u64,
}
