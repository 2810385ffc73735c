//! Calls in brief, for a reader that asks every second. No long value is ever read here.

use super::presence::{self, HELD};
use super::row::{Row, readable};
use super::{CallQuery, Cursor, Page, Statement, Store, StoreError};
use crate::model::{Context, Decision, IdKind, Review, State, Timestamp};

const PREVIEW_CHARS: usize = 200;
/// A database loads a whole value to cut it, and SQLite passes through it to reach `review`. So a
/// larger call has neither here.
const PREVIEWED_BYTES: usize = 64 * 1024;

pub struct Summary {
    pub id: String,
    pub name: String,
    pub agent: String,
    pub state: State,
    pub expires_at: Option<Timestamp>,
    pub last_seen_at: Option<Timestamp>,
    pub decision: Option<Decision>,
    pub context: Option<Context>,
    pub review: Option<Review>,
    /// The start of the arguments' JSON text.
    pub preview: Option<String>,
}

/// How often a call has changed, and what decides who may know.
pub struct Progress {
    pub row_version: i64,
    pub agent: String,
    /// None if the call found no tool.
    pub tool: Option<String>,
    pub audience: Vec<String>,
    pub last_seen_at: Option<Timestamp>,
}

fn read(row: &Row) -> Result<Summary, StoreError> {
    Ok(Summary {
        id: row.get("id")?,
        name: row.get("name")?,
        agent: row.get("agent")?,
        state: row.get("state")?,
        expires_at: row.get("expires_at")?,
        last_seen_at: row.get("last_seen_at")?,
        decision: row.get("decision")?,
        context: row.get("context")?,
        review: row.get("review")?,
        preview: row.get("preview")?,
    })
}

impl Store {
    pub async fn list_summaries(
        &self,
        query: &CallQuery<'_>,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Page<Summary>, StoreError> {
        let if_small = format!(
            "CASE WHEN octet_length(raw_arguments) + octet_length(arguments) <= {PREVIEWED_BYTES} THEN"
        );
        let last_seen = presence::column(HELD);
        let columns = format!(
            "id, decided_at, name, audience, agent, state, expires_at, decision, context, {last_seen}, \
             {if_small} review END AS review, \
             {if_small} substr(coalesce(nullif(arguments, ''), raw_arguments), 1, {PREVIEW_CHARS}) END AS preview"
        );
        let rows = self.select(query, &columns, after, limit + 1).await?;
        let page = rows.iter().take(limit);
        let last = page.clone().next_back().filter(|_| rows.len() > limit);
        Ok(Page {
            items: readable(page, read),
            next: last.map(Cursor::read).transpose()?,
        })
    }

    pub async fn progress_of(&self, id: &str) -> Result<Option<Progress>, StoreError> {
        if !IdKind::Call.accepts(id) {
            return Ok(None);
        }
        let last_seen = presence::column(HELD);
        let sql = format!(
            "SELECT row_version, agent, audience, {last_seen}, CASE WHEN tool_version IS NOT NULL THEN name END AS tool \
             FROM calls WHERE id = ?1"
        );
        let row = self
            .database
            .read(Statement::new(sql, [id.into()]))
            .await?
            .pop();
        let read = |row: Row| {
            Ok(Progress {
                row_version: row.get("row_version")?,
                agent: row.get("agent")?,
                tool: row.get("tool")?,
                audience: row.get("audience")?,
                last_seen_at: row.get("last_seen_at")?,
            })
        };
        row.map(read).transpose()
    }
}
