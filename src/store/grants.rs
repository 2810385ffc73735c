//! Remembered approvals. One that has expired counts as gone, even before it is purged.

use super::row::{Cell, Row, Stored, readable};
use super::{Page, Statement, Store, StoreError};
use crate::model::{Grant, IdKind, Release};

/// Rows read or removed at a time.
const STEP: i64 = 256;

/// `+ 0` keeps the planner off the index of ages.
const IN_FORCE: &str = "due_at + 0 > now_ms()";

pub(super) fn statements(releases: &[&Release]) -> Result<Vec<Statement>, StoreError> {
    let mut used: Vec<_> = releases.iter().flat_map(|it| &it.used_grants).collect();
    // In one order on every replica, so that two transactions cannot deadlock.
    used.sort();
    let mut statements = Vec::new();
    for id in used {
        let sql = format!("UPDATE grants SET uses = uses + 1 WHERE id = ?1 AND {IN_FORCE}");
        statements.push(Statement::new(sql, [id.as_str().into()]));
    }
    for grant in releases.iter().flat_map(|it| &it.new_grants) {
        statements.push(Statement::new(
            "INSERT INTO grants (id, scope, due_at, uses, record) VALUES (?1, ?2, now_ms() + ?3, 0, ?4)",
            [
                grant.id.to_cell()?,
                grant.scope.to_cell()?,
                grant.expires_at.since(grant.created_at).into(),
                grant.to_cell()?,
            ],
        ));
    }
    Ok(statements)
}

impl Store {
    async fn grant_rows(&self, condition: &str, value: Cell) -> Result<Vec<Row>, StoreError> {
        let sql = format!(
            "SELECT id, uses, record FROM grants WHERE {IN_FORCE} AND {condition} LIMIT {STEP}"
        );
        self.database.read(Statement::new(sql, [value])).await
    }

    pub async fn grants_in_scope(&self, scope: &str) -> Result<Vec<Grant>, StoreError> {
        let rows = self.grant_rows("scope = ?1", scope.into()).await?;
        Ok(readable(&rows, |row| row.get("record")))
    }

    pub async fn grant(&self, id: &str) -> Result<Option<Grant>, StoreError> {
        if !IdKind::Grant.accepts(id) {
            return Ok(None);
        }
        let row = self.grant_rows("id = ?1", id.into()).await?.pop();
        row.map(|row| row.get("record")).transpose()
    }

    /// Newest first, each with the number of calls that it has let through.
    pub async fn list_grants(
        &self,
        is_visible: impl Fn(&Grant) -> bool,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<(Grant, i64), String>, StoreError> {
        let (mut items, mut below) = (Vec::new(), after.unwrap_or("~").to_owned());
        while items.len() <= limit {
            let rows = self
                .grant_rows("id < ?1 ORDER BY id DESC", below.to_cell()?)
                .await?;
            let Some(last) = rows.last() else { break };
            below = last.get("id")?;
            let found = readable(&rows, |row| Ok((row.get("record")?, row.get("uses")?)));
            items.extend(found.into_iter().filter(|(grant, _)| is_visible(grant)));
        }
        let has_more = items.len() > limit;
        items.truncate(limit);
        let last = items.last().filter(|_| has_more);
        let next = last.map(|(grant, _)| grant.id.clone());
        Ok(Page {
            stopped_early: false,
            items,
            next,
            room: Default::default(),
        })
    }

    pub async fn delete_grant(&self, id: &str) -> Result<bool, StoreError> {
        let statement = Statement::new("DELETE FROM grants WHERE id = ?1", [id.into()]);
        self.database.write(vec![statement]).await
    }

    /// Removes some that have expired, and tells whether there were any.
    pub async fn purge_grants(&self) -> Result<bool, StoreError> {
        let statement = Statement::new(
            "DELETE FROM grants WHERE id IN (SELECT id FROM grants WHERE due_at <= now_ms() ORDER BY due_at LIMIT ?1)",
            [STEP.into()],
        );
        self.database.write(vec![statement]).await
    }
}
