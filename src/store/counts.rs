//! How many calls wait for something. Each count reads a bounded stretch of an index.

use super::audit_search::{AGENT_KEY, AT_REST};
use super::{Statement, Store, StoreError};
use crate::model::Timestamp;

/// No count goes higher.
pub const MAX_COUNT: i64 = 100_000;

#[derive(Default)]
pub struct CallCounts {
    pub held: i64,
    pub queued: i64,
    pub running: i64,
    pub unknown: i64,
    /// When the oldest held call was made.
    pub oldest_held: Option<Timestamp>,
}

impl Store {
    pub async fn count_calls(&self) -> Result<CallCounts, StoreError> {
        // The order keeps the planner on the index, which it might leave for so large a limit.
        let count = |rows: &str| {
            format!(
                "(SELECT count(*) FROM (SELECT 1 FROM calls WHERE {rows} LIMIT {MAX_COUNT}) AS some_calls)"
            )
        };
        let [held, queued, running] = ["pending_approval", "queued", "running"]
            .map(|state| count(&format!("state = '{state}' ORDER BY agent")));
        let unknown = count(&format!(
            "{AT_REST} AND {AGENT_KEY} > 'unknown ' AND {AGENT_KEY} < 'unknown!' ORDER BY {AGENT_KEY}"
        ));
        let sql = format!(
            "SELECT {held} AS held, {queued} AS queued, {running} AS running, {unknown} AS unknown_calls, \
             (SELECT created_at FROM calls WHERE state || '' = 'pending_approval' ORDER BY id || '' LIMIT 1) AS oldest_held"
        );
        let Some(row) = self.database.read(Statement::new(sql, [])).await?.pop() else {
            return Ok(CallCounts::default());
        };
        Ok(CallCounts {
            held: row.get("held")?,
            queued: row.get("queued")?,
            running: row.get("running")?,
            unknown: row.get("unknown_calls")?,
            oldest_held: row.get("oldest_held")?,
        })
    }
}
