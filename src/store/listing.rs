//! Pages of whole calls, bounded in count and in size.

use super::call_row::{self, SELECTED};
use super::row::{Row, readable};
use super::{CallQuery, Cursor, Statement, Store, StoreError};
use crate::model::Call;

/// A page ends early once its rows hold this much, so that large values cannot exhaust memory.
const PAGE_BYTES: i64 = 16 * 1024 * 1024;

const SIZES: &str = "id, decided_at, name, audience, CAST(octet_length(raw_arguments) + coalesce(octet_length(arguments), 0) \
    + coalesce(octet_length(output), 0) + coalesce(octet_length(mcp_result), 0) \
    + coalesce(octet_length(error), 0) + coalesce(octet_length(own_tool), 0) AS BIGINT) AS bytes";

pub struct Page<T, C = Cursor> {
    pub items: Vec<T>,
    /// None on the last page.
    pub next: Option<C>,
}

/// The ids of the first rows of `sizes` that fit a page, by their column `bytes`.
pub(super) fn ids_that_fit(sizes: &[Row], limit: u32) -> Result<Vec<String>, StoreError> {
    let (mut ids, mut bytes) = (Vec::new(), 0);
    for row in sizes.iter().take(limit as usize) {
        if bytes > PAGE_BYTES {
            break;
        }
        ids.push(row.get("id")?);
        bytes += row.get::<i64>("bytes")?;
    }
    Ok(ids)
}

impl Store {
    pub async fn list_calls(
        &self,
        query: &CallQuery<'_>,
        after: Option<&Cursor>,
        limit: u32,
    ) -> Result<Page<Call>, StoreError> {
        let sizes = self.select(query, SIZES, after, limit as usize + 1).await?;
        let ids = ids_that_fit(&sizes, limit)?;
        let Some(last) = sizes.iter().take(ids.len()).next_back() else {
            return Ok(Page {
                items: Vec::new(),
                next: None,
            });
        };
        let mut whole = Statement::new(format!("SELECT {} FROM calls", *SELECTED), []);
        let list = whole.bind_list(&ids);
        whole.push(&format!(" WHERE id IN ({list}) ORDER BY {}", query.order()));
        Ok(Page {
            items: readable(&self.database.read(whole).await?, call_row::read),
            next: Some(Cursor::read(last)?).filter(|_| sizes.len() > ids.len()),
        })
    }
}
