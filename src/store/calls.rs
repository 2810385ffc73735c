//! Finding calls.

use super::call_row::{self, SELECTED};
use super::row::Cell;
use super::{Statement, Store, StoreError};
use crate::model::{Call, IdKind, State, Viewer};

impl Store {
    pub(super) async fn calls_where(
        &self,
        condition: &str,
        parameters: impl Into<Vec<Cell>>,
    ) -> Result<Vec<Call>, StoreError> {
        let sql = format!("SELECT {} FROM calls WHERE {condition}", *SELECTED);
        let rows = self.database.read(Statement::new(sql, parameters)).await?;
        rows.iter().map(call_row::read).collect()
    }

    pub async fn call(&self, id: &str) -> Result<Option<Call>, StoreError> {
        if !IdKind::Call.accepts(id) {
            return Ok(None);
        }
        Ok(self.calls_where("id = ?1", [id.into()]).await?.pop())
    }

    /// The stored call, if it has changed since `call` was read.
    pub async fn newer_call(&self, call: &Call) -> Result<Option<Call>, StoreError> {
        Ok(self
            .calls_where(
                "id = ?1 AND row_version > ?2",
                [call.id.as_str().into(), call.row_version.into()],
            )
            .await?
            .pop())
    }

    /// The call, if its hold has expired or its lease has run out.
    pub async fn overdue_call(&self, id: &str) -> Result<Option<Call>, StoreError> {
        // `+ 0` keeps the planner on the primary key.
        let found = self.calls_where("id = ?1 AND due_at + 0 <= now_ms()", [id.into()]);
        let can_be_due = |call: &Call| matches!(call.state, State::Held | State::Running);
        Ok(found.await?.pop().filter(can_be_due))
    }

    /// The call made under a key, and its fingerprint.
    pub async fn call_by_key(
        &self,
        agent: &str,
        key: &str,
    ) -> Result<Option<(Call, String)>, StoreError> {
        let sql = format!(
            "SELECT {}, fingerprint FROM calls WHERE agent = ?1 AND idempotency_key = ?2",
            *SELECTED
        );
        let row = self
            .database
            .read(Statement::new(sql, [agent.into(), key.into()]))
            .await?
            .pop();
        row.map(|row| Ok((call_row::read(&row)?, row.get("fingerprint")?)))
            .transpose()
    }

    async fn ids(&self, statement: Statement) -> Result<Vec<String>, StoreError> {
        self.database
            .read(statement)
            .await?
            .iter()
            .map(|row| row.get("id"))
            .collect()
    }

    /// Some of the held calls that have expired and the running ones whose lease has run out.
    pub async fn overdue_calls(&self) -> Result<Vec<String>, StoreError> {
        let parts = [State::Held, State::Running].map(|state| {
            format!(
                "SELECT id FROM (SELECT id FROM calls WHERE state = '{}' AND due_at <= now_ms() \
                 ORDER BY due_at LIMIT 256) AS part",
                state.name()
            )
        });
        self.ids(Statement::new(parts.join(" UNION ALL "), []))
            .await
    }

    /// Ends the lease of every claim, for a start at which no other process can hold one. Returns
    /// the ids of their calls.
    pub async fn end_leases(&self) -> Result<Vec<String>, StoreError> {
        let claimed = "WHERE state = 'running' AND claim IS NOT NULL";
        let end = Statement::new(format!("UPDATE calls SET due_at = 0 {claimed}"), []);
        self.database.write(vec![end]).await?;
        self.ids(Statement::new(
            format!("SELECT id FROM calls {claimed}"),
            [],
        ))
        .await
    }

    /// Queued calls, of one batch or of all, that wait for no other call.
    pub async fn runnable_calls(&self, batch: Option<&str>) -> Result<Vec<String>, StoreError> {
        let mut statement = Statement::new("SELECT id FROM calls AS own WHERE ", []);
        let among = match batch {
            Some(batch) => format!(
                "batch_id = {} AND state || '' = 'queued'",
                statement.bind(batch)
            ),
            None => "state = 'queued'".to_owned(),
        };
        statement.push(&among);
        // A call that runs without having been sent was cleared, which is its end for the batch.
        statement.push(
            " AND NOT EXISTS (SELECT 1 FROM calls AS earlier WHERE own.sequential = 1 AND earlier.batch_id = own.batch_id \
             AND earlier.batch_position < own.batch_position AND earlier.ended_at IS NULL \
             AND NOT (earlier.state = 'running' AND earlier.attempts = 0)) ORDER BY id || '' LIMIT 1024",
        );
        self.ids(statement).await
    }

    /// With a viewer, only the calls that it sees.
    pub async fn held_count(&self, viewer: Option<Viewer<'_>>) -> Result<i64, StoreError> {
        // Without names, the index alone answers.
        let (name, grouping) = match viewer.and_then(|viewer| viewer.filter) {
            Some(_) => ("name", "GROUP BY name"),
            None => ("''", ""),
        };
        // All of them, and then the restricted ones again, so that only those rows need be read.
        let sql = format!(
            "SELECT count(*) AS held, {name} AS name, CAST(NULL AS TEXT) AS audience FROM calls \
             WHERE state = 'pending_approval' {grouping} UNION ALL SELECT count(*), name, audience FROM calls \
             WHERE state || '' = 'pending_approval' AND audience <> '' GROUP BY name, audience"
        );
        let mut total = 0;
        for row in self.database.read(Statement::new(sql, [])).await? {
            let (name, held): (String, i64) = (row.get("name")?, row.get("held")?);
            let audience: Vec<String> = row.get("audience")?;
            let sees = |audience| viewer.is_none_or(|viewer| viewer.sees(Some(&name), audience));
            match (sees(&[]), sees(&audience)) {
                (true, false) => total -= held,
                (true, true) if audience.is_empty() => total += held,
                _ => {}
            }
        }
        Ok(total)
    }
}
