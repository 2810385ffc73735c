//! Going through recorded calls, newest first. One page of them is in memory at a time.

use std::time::Instant;

use super::{Audit, AuditError};
use crate::model::{Call, Timestamp};
use crate::runtime::{Account, Stage};
use crate::store::{AuditFilter, CallQuery, Search};

const PAGE_CALLS: u32 = 200;
/// Replays share one, under a name that no key can have, so that they delay nobody's reads.
const ACCOUNT: Account = Account::new("(replays)", Stage::Row);
/// How many call ids a report gives for each of its findings.
pub(super) const EXAMPLES: usize = 5;

/// Which calls to replay: the newest `limit` of those made since a time.
#[derive(Clone, Copy)]
pub struct Recent {
    pub since: Option<Timestamp>,
    pub limit: u32,
}

impl Audit {
    /// Shows `visit` the calls of one tool, or of all. True if older ones were left out, for the
    /// limit or for time.
    pub(super) async fn replay(
        &self,
        tool: Option<&str>,
        recent: Recent,
        mut visit: impl FnMut(&Call),
    ) -> Result<bool, AuditError> {
        let filter = AuditFilter {
            name: tool.map(String::from),
            since: recent.since,
            ..AuditFilter::default()
        };
        let (query, mut cursor, mut left) = (CallQuery::Audit(&filter, None), None, recent.limit);
        let deadline = Instant::now() + self.impact_timeout;
        loop {
            self.tasks.ensure_serving()?;
            let page = self
                .store
                .list_calls(
                    &query,
                    &Search::default(),
                    cursor.as_ref(),
                    left.min(PAGE_CALLS),
                    |_| 0,
                    ACCOUNT,
                )
                .await?;
            let sizes = page
                .items
                .iter()
                .map(|call| call.raw_arguments.as_str().len());
            let largest = sizes.max().unwrap_or(0);
            let work = || {
                let in_time = page.items.iter().take_while(|_| Instant::now() < deadline);
                in_time.inspect(|call| visit(call)).count()
            };
            let is_late = self.cpu.run(largest, true, work).await < page.items.len();
            left = left.saturating_sub(page.items.len() as u32);
            cursor = page.next;
            if is_late || left == 0 || cursor.is_none() {
                return Ok(is_late || cursor.is_some());
            }
        }
    }
}
