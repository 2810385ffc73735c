//! The calls that wait: which queued ones can run, and how many an agent has.

use super::row::{Row, readable};
use super::{Statement, Store, StoreError};
use crate::model::{Call, OwnTool};

// The agent is `?1`.
const HELD: &str = "(SELECT count(*) FROM calls WHERE state = 'pending_approval' AND agent = ?1)";
const QUEUED: &str = "(SELECT count(*) FROM calls WHERE state = 'queued' AND agent = ?1)";

/// A call that runs without having been sent was cleared, which is its end for the batch.
const IS_FIRST: &str = "NOT EXISTS (SELECT 1 FROM calls AS earlier WHERE own.sequential = 1 \
    AND earlier.batch_id = own.batch_id AND earlier.batch_position < own.batch_position \
    AND earlier.ended_at IS NULL AND NOT (earlier.state = 'running' AND earlier.attempts = 0))";

/// What a call needs of a replica.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Route {
    pub agent: String,
    pub filter: Option<String>,
    /// None if the call brought its own.
    pub tool: Option<String>,
}

impl From<&Call> for Route {
    fn from(call: &Call) -> Self {
        Self {
            agent: call.agent.name.clone(),
            filter: call.filter.clone(),
            tool: (call.own_tool_in_force().is_none()).then(|| call.name.clone()),
        }
    }
}

pub struct Queued {
    pub id: String,
    pub route: Route,
}

fn read(row: &Row) -> Result<Queued, StoreError> {
    let is_own = row.get::<Option<i64>>("tool_version")? == Some(OwnTool::VERSION);
    Ok(Queued {
        id: row.get("id")?,
        route: Route {
            agent: row.get("agent")?,
            filter: row.get("filter_name")?,
            tool: Some(row.get("name")?).filter(|_| !is_own),
        },
    })
}

/// They change no row if `agent` has more than `max` pending calls. The first waits for rival
/// commits, so that the second counts theirs too.
pub(super) fn within_cap(agent: &str, max: i64) -> [Statement; 2] {
    [
        Statement::new(
            "INSERT INTO backlogs (agent) VALUES (?1) ON CONFLICT (agent) DO UPDATE SET agent = ?1",
            [agent.into()],
        ),
        Statement::new(
            format!("UPDATE backlogs SET agent = ?1 WHERE agent = ?1 AND {HELD} + {QUEUED} <= ?2"),
            [agent.into(), max.into()],
        ),
    ]
}

impl Store {
    /// A row is only a lock, which [`within_cap`] makes again. One that is in use is waited for.
    pub async fn purge_backlogs(&self) -> Result<(), StoreError> {
        // Without a condition, SQLite would write even to an empty table.
        let statement = Statement::new("DELETE FROM backlogs WHERE agent <> ''", []);
        self.database.write(vec![statement]).await.map(drop)
    }

    /// How many of its calls are held or queued.
    pub async fn pending_count(&self, agent: &str) -> Result<i64, StoreError> {
        let statement = Statement::new(
            format!("SELECT {HELD} + {QUEUED} AS pending"),
            [agent.into()],
        );
        let rows = self.database.read(statement).await?;
        rows.first().map_or(Ok(0), |row| row.get("pending"))
    }

    pub async fn agents_with_queued_calls(&self) -> Result<Vec<String>, StoreError> {
        self.agents_among("calls WHERE state = 'queued'", "").await
    }

    pub async fn queued_count(&self, agent: &str) -> Result<i64, StoreError> {
        let statement = Statement::new(format!("SELECT {QUEUED} AS queued"), [agent.into()]);
        let rows = self.database.read(statement).await?;
        rows.first().map_or(Ok(0), |row| row.get("queued"))
    }

    /// The oldest `count` of an agent's queued calls that wait for no other call.
    pub async fn runnable_calls(
        &self,
        agent: &str,
        count: usize,
    ) -> Result<Vec<Queued>, StoreError> {
        let sql = format!(
            "SELECT id, agent, filter_name, name, tool_version FROM calls AS own \
             WHERE state = 'queued' AND agent = ?1 AND {IS_FIRST} ORDER BY id || '' LIMIT ?2"
        );
        let statement = Statement::new(sql, [agent.into(), (count as i64).into()]);
        Ok(readable(&self.database.read(statement).await?, read))
    }

    /// The same, of one batch.
    pub async fn runnable_calls_of(&self, batch: &str) -> Result<Vec<Queued>, StoreError> {
        let sql = format!(
            "SELECT id, agent, filter_name, name, tool_version FROM calls AS own \
             WHERE batch_id = ?1 AND state || '' = 'queued' AND {IS_FIRST}"
        );
        let statement = Statement::new(sql, [batch.into()]);
        Ok(readable(&self.database.read(statement).await?, read))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Json, Principal, Transition};
    use crate::store::testing;

    #[tokio::test]
    async fn a_purge_leaves_no_row_and_the_cap_holds() {
        let (settings, _folder) = testing::settings();
        let store = testing::open(&settings).await;
        for fits in [true, true, false] {
            let call = Call::new(
                Principal::named("agent".into()),
                "pay",
                Json::from_text("{}"),
            );
            let mut queued = Transition::create(call).queue();
            queued.max_pending = Some(2);
            assert_eq!(store.commit(None, &[queued], &[]).await.unwrap(), fits);
            store.purge_backlogs().await.unwrap();
            let rows = Statement::new("SELECT agent FROM backlogs", []);
            assert!(store.database.read(rows).await.unwrap().is_empty());
        }
    }
}
