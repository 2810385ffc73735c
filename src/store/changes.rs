//! The trail of changes to tools.

use serde::Deserialize;

use super::listing::count_that_fit;
use super::row::{Row, Stored, readable};
use super::sized::bytes_in;
use super::{PAGE_BYTES, Page, Statement, Store, StoreError};
use crate::model::Change;
use crate::runtime::Account;

const COLUMNS: &str = "id, made_at, action, tool, version, source, principal, definition";

pub(super) fn insert(change: &Change) -> Result<Statement, StoreError> {
    Ok(Statement::new(
        format!("INSERT INTO changes ({COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"),
        [
            change.id.to_cell()?,
            change.at.to_cell()?,
            change.action.to_cell()?,
            change.tool.to_cell()?,
            change.version.to_cell()?,
            change.source.to_cell()?,
            change.by.to_cell()?,
            change.definition.to_cell()?,
        ],
    ))
}

fn read(row: &Row) -> Result<Change, StoreError> {
    Ok(Change {
        id: row.get("id")?,
        at: row.get("made_at")?,
        action: row.get("action")?,
        tool: row.get("tool")?,
        version: row.get("version")?,
        source: row.get("source")?,
        by: row.get("principal")?,
        definition: row.get("definition")?,
    })
}

impl Store {
    /// For a change that no other row holds.
    pub async fn record_change(&self, change: &Change) -> Result<(), StoreError> {
        self.database.write(vec![insert(change)?]).await.map(drop)
    }

    /// A tool's description at one of its versions. None if the trail began after that.
    pub async fn past_description(
        &self,
        tool: &str,
        version: i64,
        account: Account<'_>,
    ) -> Result<Option<String>, StoreError> {
        #[derive(Deserialize)]
        struct Definition {
            description: Option<String>,
        }
        let latest = |column: &str| {
            let sql = format!(
                "SELECT {column} FROM changes WHERE tool = ?1 AND version = ?2 AND definition IS NOT NULL ORDER BY id DESC LIMIT 1"
            );
            (self.database).read(Statement::new(sql, [tool.into(), version.into()]))
        };
        let size = latest("CAST(octet_length(definition) AS BIGINT) AS bytes").await?;
        let bytes = size.first().map_or(Ok(0), bytes_in)?;
        let _room = self.budget.take(account, bytes).await?;
        let Some(row) = latest("definition").await?.pop() else {
            return Ok(None);
        };
        let definition = serde_json::from_str::<Definition>(&row.get::<String>("definition")?);
        Ok(definition.ok().map(|it| it.description.unwrap_or_default()))
    }

    /// Newest first. The cursor is the id of the previous page's last change.
    pub async fn list_changes(
        &self,
        tool: Option<&str>,
        cursor: Option<&str>,
        limit: u32,
        account: Account<'_>,
    ) -> Result<Page<Change, String>, StoreError> {
        let mut sizes = Statement::new(
            "SELECT id, CAST(coalesce(octet_length(definition), 0) AS BIGINT) AS bytes FROM changes WHERE id < ?1",
            [cursor.unwrap_or("~").into(), (i64::from(limit) + 1).into()],
        );
        if let Some(tool) = tool {
            let tool = sizes.bind(tool);
            sizes.push(&format!(" AND tool = {tool}"));
        }
        sizes.push(" ORDER BY id DESC LIMIT ?2");
        let sizes = self.database.read(sizes).await?;
        let page = sizes.iter().take(limit as usize);
        let bytes: Vec<_> = page.clone().map(bytes_in).collect::<Result<_, _>>()?;
        let count = count_that_fit(bytes.iter().copied(), PAGE_BYTES);
        let ids = page.take(count).map(|row| row.get("id"));
        let mut ids: Vec<String> = ids.collect::<Result<_, _>>()?;
        let room = (self.budget.take(account, bytes.iter().take(count).sum())).await?;
        let mut rows = Vec::new();
        if !ids.is_empty() {
            let mut whole = Statement::new(format!("SELECT {COLUMNS} FROM changes"), []);
            let list = whole.bind_list(&ids);
            whole.push(&format!(" WHERE id IN ({list}) ORDER BY id DESC"));
            rows = self.database.read(whole).await?;
        }
        let has_more = sizes.len() > ids.len();
        Ok(Page {
            stopped_early: false,
            items: readable(&rows, read),
            next: ids.pop().filter(|_| has_more),
            room,
        })
    }
}
