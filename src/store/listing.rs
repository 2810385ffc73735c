//! Pages of whole calls, bounded in count and in size.

use super::{CallQuery, Cursor, Statement, Store, StoreError};
use crate::model::Call;

/// A page ends early once its calls hold this much, so that large arguments cannot exhaust memory.
const PAGE_BYTES: i64 = 16 * 1024 * 1024;

const SIZES: &str = "id, decided_at, name, CAST(octet_length(sent) + coalesce(octet_length(arguments), 0) \
    + coalesce(octet_length(output), 0) + coalesce(octet_length(mcp_result), 0) \
    + coalesce(octet_length(error), 0) AS BIGINT) AS bytes";

pub struct Page {
    pub calls: Vec<Call>,
    pub next: Option<Cursor>,
}

impl Store {
    pub async fn list_calls(
        &self,
        query: &CallQuery<'_>,
        after: Option<&Cursor>,
        limit: u32,
    ) -> Result<Page, StoreError> {
        let sizes = self.select(query, SIZES, after, limit as usize + 1).await?;
        let (mut chosen, mut bytes, mut has_more) = (Vec::new(), 0, false);
        for (index, mut row) in (0..).zip(sizes) {
            has_more = index == limit || bytes > PAGE_BYTES;
            if has_more {
                break;
            }
            chosen.push(Cursor::read(&mut row)?);
            let _name = row.text()?;
            bytes += row.integer()?;
        }
        if chosen.is_empty() {
            return Ok(Page {
                calls: Vec::new(),
                next: None,
            });
        }
        // Padded to a power of two, so that only a few statements are ever prepared.
        let mut ids = Statement::new("", []);
        let padded = chosen.iter().cycle().take(chosen.len().next_power_of_two());
        let places: Vec<_> = padded.map(|cursor| ids.bind(cursor.id.as_str())).collect();
        let condition = format!("id IN ({}) ORDER BY {}", places.join(", "), query.order());
        let calls = self.calls_where(&condition, ids.parameters).await?;
        Ok(Page {
            calls,
            next: chosen.pop().filter(|_| has_more),
        })
    }
}
