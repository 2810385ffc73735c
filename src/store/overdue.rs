//! Finding what is past its deadline, one agent at a time, so that none waits behind another's.

use std::time::Duration;

use super::row::{Row, readable};
use super::{Statement, Store, StoreError};
use crate::model::State;

#[derive(Clone, Copy)]
pub enum Deadline {
    /// Of a held call.
    Hold,
    /// Of a claim, or of a report.
    Lease,
    /// Of an agent's absence, if that may be no longer than this. Its ids are those of
    /// [`crate::model::Call::presence_id`].
    Absence(Duration),
}

impl Deadline {
    /// Its table, and the condition of an index on `agent, due_at`.
    fn rows(self) -> String {
        let calls = |state: State| format!("calls WHERE state = '{}'", state.name());
        match self {
            Self::Hold => calls(State::Held),
            Self::Lease => calls(State::Running),
            Self::Absence(_) => "presence WHERE due_at IS NOT NULL".into(),
        }
    }
}

pub struct Overdue {
    pub id: String,
    pub due_at: i64,
    pub late_ms: i64,
}

impl Store {
    pub async fn agents_overdue(&self, deadline: Deadline) -> Result<Vec<String>, StoreError> {
        self.agents_among(&deadline.rows(), "AND due_at <= now_ms()")
            .await
    }

    /// The agents with any of `rows` that pass `test`. It hops through their index, so it costs by
    /// the agents and not by their calls.
    pub(super) async fn agents_among(
        &self,
        rows: &str,
        test: &str,
    ) -> Result<Vec<String>, StoreError> {
        let sql = format!(
            "WITH RECURSIVE hops (owner) AS (SELECT (SELECT agent FROM {rows} ORDER BY agent LIMIT 1) \
             UNION ALL SELECT (SELECT agent FROM {rows} AND agent > owner ORDER BY agent LIMIT 1) \
             FROM hops WHERE owner IS NOT NULL) SELECT owner FROM hops \
             WHERE (SELECT 1 FROM {rows} AND agent = owner {test} LIMIT 1) = 1"
        );
        let rows = self.database.read(Statement::new(sql, [])).await?;
        Ok(readable(&rows, |row| row.get("owner")))
    }

    /// The first `count` of one agent that have fallen due since `from`.
    pub async fn overdue(
        &self,
        deadline: Deadline,
        agent: &str,
        from: i64,
        count: usize,
    ) -> Result<Vec<Overdue>, StoreError> {
        let mut statement = Statement::new(
            format!(
                "SELECT id, due_at, now_ms() - due_at AS late_ms FROM {} \
                 AND agent = ?1 AND due_at >= ?2 AND due_at <= now_ms()",
                deadline.rows()
            ),
            [agent.into(), from.into(), (count as i64).into()],
        );
        if let Deadline::Absence(longest) = deadline {
            let longest = statement.bind(longest);
            statement.push(&format!(" AND withdraw_after_ms <= {longest}"));
        }
        statement.push(" ORDER BY due_at LIMIT ?3");
        let rows = self.database.read(statement).await?;
        let read = |row: &Row| {
            Ok(Overdue {
                id: row.get("id")?,
                due_at: row.get("due_at")?,
                late_ms: row.get("late_ms")?,
            })
        };
        Ok(readable(&rows, read))
    }

    /// Whether the call's hold has expired or its lease has run out.
    pub async fn is_overdue(&self, id: &str) -> Result<bool, StoreError> {
        // `+ 0` keeps the planner on the primary key.
        let sql = "SELECT id FROM calls WHERE id = ?1 AND due_at + 0 <= now_ms()";
        let rows = self.database.read(Statement::new(sql, [id.into()])).await?;
        Ok(!rows.is_empty())
    }
}
