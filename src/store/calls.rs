//! Finding whole calls.

use std::time::Duration;

use super::call_row::{self, TABLE};
use super::database::Effect;
use super::row::Cell;
use super::{Statement, Store, StoreError};
use crate::model::{Call, IdKind, Viewer};
use crate::runtime::Account;

impl Store {
    /// In no order.
    pub(super) async fn calls_where(
        &self,
        condition: &'static str,
        parameters: impl Into<Vec<Cell>>,
        account: Account<'_>,
    ) -> Result<Vec<Call>, StoreError> {
        let condition = Statement::new(condition, parameters);
        let found = self.read_sized(&TABLE, &condition, (usize::MAX, 0), account);
        let (rows, room) = found.await?.unwrap_or_default();
        rows.iter().map(|row| call_row::read(row, &room)).collect()
    }

    pub async fn call(&self, id: &str, account: Account<'_>) -> Result<Option<Call>, StoreError> {
        if !IdKind::Call.accepts(id) {
            return Ok(None);
        }
        let found = self.calls_where("id = ?1", [id.into()], account);
        Ok(found.await?.pop())
    }

    /// `call` as it is stored now. It shares the room of `call`, so this waits for none.
    pub async fn call_again(&self, call: &Call) -> Result<Option<Call>, StoreError> {
        let sql = format!("SELECT {} FROM calls WHERE id = ?1", TABLE.columns);
        let statement = Statement::new(sql, [call.id.as_str().into()]);
        let row = self.database.read(statement).await?.pop();
        row.map(|row| call_row::read(&row, &call.room)).transpose()
    }

    /// Makes the claim on `call` last for `lease` from now, if it is still in force.
    pub async fn renew_lease(&self, call: &Call, lease: Duration) -> Result<(), StoreError> {
        let statement = Statement::new(
            "UPDATE calls SET due_at = now_ms() + ?3 WHERE id = ?1 AND claim = ?2 AND state || '' = 'running'",
            [call.id.as_str().into(), call.claim.into(), lease.into()],
        );
        let statement = statement.with_effect(Effect::Rewrites(call.raw_arguments.as_str().len()));
        self.database.write(vec![statement]).await.map(drop)
    }

    /// Ends the lease of every claim, for a start at which no other process can hold one.
    pub async fn end_leases(&self) -> Result<(), StoreError> {
        let sql = "UPDATE calls SET due_at = 0 WHERE state = 'running' AND claim IS NOT NULL";
        let statement = Statement::new(sql, []);
        self.database.write(vec![statement]).await.map(drop)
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
