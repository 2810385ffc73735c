//! What validation made of past calls, without their arguments or results.

use serde::de::DeserializeOwned;

use super::call_row::error_code;
use super::row::{Row, readable};
use super::{AuditFilter, CallQuery, Cursor, Page, Store, StoreError};
use crate::model::{ErrorCode, Timestamp};
use crate::runtime::Room;
use crate::schema::{Issue, Repair};

const PAGE_CALLS: usize = 500;
/// What is read of an error or of a list of repairs. It bounds a page's size.
const READ_CHARS: usize = 8 * 1024;
const MISTAKES: [ErrorCode; 3] = [
    ErrorCode::UnknownTool,
    ErrorCode::ArgumentsParseError,
    ErrorCode::ValidationError,
];

pub struct PastVerdict {
    pub id: String,
    pub name: String,
    pub created_at: Timestamp,
    /// Whether a tool of that name was found.
    pub has_tool: bool,
    /// The code of its rejection, if the model wrote it wrongly.
    pub mistake: Option<ErrorCode>,
    pub issues: Vec<Issue>,
    pub repairs: Vec<Repair>,
}

/// The whole items at the start of a JSON array, whose text may be cut anywhere after its `[`.
fn first_items<T: DeserializeOwned>(mut text: &str) -> Vec<T> {
    let mut items = Vec::new();
    while let Some(rest) = text.strip_prefix(['[', ',']) {
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
        let Some(Ok(item)) = stream.next() else { break };
        items.push(item);
        text = rest.get(stream.byte_offset()..).unwrap_or_default();
    }
    items
}

fn read(row: &Row) -> Result<PastVerdict, StoreError> {
    let error = row.get::<Option<String>>("error")?.unwrap_or_default();
    let repairs = row.get::<Option<String>>("repairs")?.unwrap_or_default();
    let mistake = error_code(&error).filter(|code| MISTAKES.contains(code));
    // No string can hold a bare quote.
    let issues = mistake.and_then(|_| error.split_once(r#""issues":"#));
    Ok(PastVerdict {
        id: row.get("id")?,
        name: row.get("name")?,
        created_at: row.get("created_at")?,
        has_tool: row.get::<Option<i64>>("tool_version")?.is_some(),
        mistake,
        issues: issues.map_or_else(Vec::new, |(_, list)| first_items(list)),
        repairs: first_items(&repairs),
    })
}

impl Store {
    /// A page of at most `limit`, newest first.
    pub async fn list_verdicts(
        &self,
        filter: &AuditFilter,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Page<PastVerdict>, StoreError> {
        let columns = format!(
            "id, decided_at, name, created_at, tool_version, substr(repairs, 1, {READ_CHARS}) AS repairs, \
             CASE WHEN state = 'rejected' THEN substr(error, 1, {READ_CHARS}) END AS error"
        );
        let (query, limit) = (CallQuery::Audit(filter, None), limit.min(PAGE_CALLS));
        let rows = self.select(&query, &columns, after, limit + 1).await?;
        let page = rows.iter().take(limit);
        let last = page.clone().next_back().filter(|_| rows.len() > limit);
        Ok(Page {
            stopped_early: false,
            items: readable(page, read),
            next: last.map(Cursor::read).transpose()?,
            room: Room::default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::first_items;

    #[test]
    fn a_list_that_is_cut_anywhere_gives_its_whole_items() {
        let text = r#"[["a,]"],["é"]],"more":[["c"]]"#;
        for (end, _) in text.char_indices() {
            let whole = usize::from(end >= 8) + usize::from(end >= 15);
            assert_eq!(
                first_items::<Vec<String>>(&text[..end]).len(),
                whole,
                "{end}"
            );
        }
    }
}
