//! Going through what is past its deadline, in rounds in which each agent has the same turn.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::{Pipeline, PipelineError};
use crate::store::{Deadline, Overdue};

/// How many of one agent's are settled in its turn. They share commits.
const TURN: usize = 32;

impl Pipeline {
    /// `settle` says whether the call is overdue no longer. One that is, or that fails, holds up no other.
    pub(super) async fn each_overdue<F: Future<Output = Result<bool, PipelineError>>>(
        &self,
        deadline: Deadline,
        settle: impl Fn(Overdue) -> F,
    ) -> Result<(), PipelineError> {
        let (store, uptime) = (&self.deps.store, self.presence.uptime());
        // By agent: the deadline after those that were passed over.
        let mut starts = HashMap::new();
        let (mut outcome, mut has_more) = (Ok(()), true);
        while std::mem::take(&mut has_more) {
            for agent in uptime.note(store.agents_overdue(deadline).await)? {
                let start = starts.get(&agent).copied().unwrap_or(i64::MIN);
                let due = store.overdue(deadline, &agent, start, TURN).await?;
                has_more |= due.len() == TURN;
                let after = due
                    .last()
                    .map_or(start, |last| last.due_at.saturating_add(1));
                for settled in join_all(due.into_iter().map(&settle)).await {
                    if !matches!(settled, Ok(true)) {
                        starts.insert(agent.clone(), after);
                    }
                    outcome = outcome.and(settled.map(drop));
                }
            }
        }
        outcome
    }
}
