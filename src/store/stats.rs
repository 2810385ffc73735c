//! Figures about past calls, from the indexes that listings need anyway. No call pays for them.

use super::audit_search::{AGENT_KEY, AT_REST, STATES_AND_AGENTS};
use super::{Statement, Store, StoreError};
use crate::model::{IdKind, State, Timestamp};

impl Store {
    /// How many of the calls made from `since` to `until` are in each state, except queued and running.
    pub async fn count_at_rest(
        &self,
        since: Timestamp,
        until: Timestamp,
    ) -> Result<Vec<(State, i64)>, StoreError> {
        let sql = format!(
            "{} SELECT pair, (SELECT count(*) FROM calls WHERE {AT_REST} \
             AND {AGENT_KEY} > pair || ?1 AND {AGENT_KEY} < pair || ?2) AS made FROM hops WHERE pair IS NOT NULL",
            *STATES_AND_AGENTS
        );
        let ends =
            [since, until].map(|time| format!(" {}", IdKind::Call.floor(time)).as_str().into());
        let mut counts = State::ALL.map(|state| (state, 0));
        for row in self.database.read(Statement::new(sql, ends)).await? {
            let pair: String = row.get("pair")?;
            let name = pair.split(' ').next();
            if let Some((_, count)) = counts.iter_mut().find(|(it, _)| Some(it.name()) == name) {
                *count += row.get::<i64>("made")?;
            }
        }
        Ok(counts.into())
    }

    /// The queued and running calls, as a count for each step of time from `since` that has any.
    pub async fn count_in_flight(
        &self,
        since: Timestamp,
        until: Timestamp,
        step_ms: i64,
    ) -> Result<Vec<(i64, i64)>, StoreError> {
        let [queued, running] = ["queued", "running"]
            .map(|state| format!("SELECT created_at FROM calls WHERE state = '{state}'"));
        let sql = format!(
            "SELECT (created_at - ?1) / ?3 AS step, count(*) AS made FROM ({queued} UNION ALL {running}) AS moving \
             WHERE created_at >= ?1 AND created_at < ?2 GROUP BY 1"
        );
        let statement = Statement::new(sql, [since.0, until.0, step_ms].map(Into::into));
        let rows = self.database.read(statement).await?;
        (rows
            .iter()
            .map(|row| Ok((row.get("step")?, row.get("made")?))))
        .collect()
    }

    /// The milliseconds from arrival to decision, for the latest `limit` decisions of a period.
    pub async fn decision_times(
        &self,
        since: Timestamp,
        until: Timestamp,
        limit: i64,
    ) -> Result<Vec<i64>, StoreError> {
        let sql = "SELECT decided_at - created_at AS waited FROM calls \
             WHERE decided_at IS NOT NULL AND decided_at >= ?1 AND decided_at < ?2 AND decision IS NOT NULL \
             ORDER BY decided_at DESC, id DESC LIMIT ?3";
        let statement = Statement::new(sql, [since.0, until.0, limit].map(Into::into));
        let rows = self.database.read(statement).await?;
        rows.iter().map(|row| row.get("waited")).collect()
    }
}
