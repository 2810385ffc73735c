//! Sums over the calls that were released in a window of time.

use bigdecimal::BigDecimal;

/// One rule's sum for one value of its `per`, as it was read.
#[derive(Clone, Debug, Default)]
pub struct Total {
    /// Tells it from a total of the same id that is made after this one is purged. None if it is
    /// not stored.
    pub generation: Option<i64>,
    /// Of all entries ever made. The window's sum is the difference between two such values.
    pub running_sum: BigDecimal,
    pub window_sum: BigDecimal,
}

impl Total {
    pub fn add(&mut self, amount: &BigDecimal) {
        self.running_sum += amount;
        self.window_sum += amount;
    }
}

/// What a call adds to a total.
#[derive(Clone, Debug)]
pub struct TotalEntry {
    pub total_id: String,
    pub before: Total,
    pub amount: BigDecimal,
    pub window_ms: u64,
    /// The sum that it must not take the window above, whatever has been added since `before`.
    /// None if its rule applied anyway.
    pub limit: Option<BigDecimal>,
}
