//! Calls in brief, for a reader that asks every second. No long value is ever read here.

use std::sync::Arc;

use super::call_row::error_code;
use super::presence::{self, HELD};
use super::row::{Row, readable};
use super::search::Found;
use super::{CallQuery, Cursor, Page, Search, Store, StoreError};
use crate::model::{Context, Decision, ErrorCode, Principal, Review, State, Timestamp};
use crate::runtime::Room;

/// Enough of an error for its code.
const CODE_CHARS: usize = 64;
const PREVIEW_CHARS: usize = 200;
/// A database loads a whole value to cut it, and SQLite passes through it to reach `review`. So a
/// larger call has neither here.
const PREVIEWED_BYTES: usize = 64 * 1024;

pub struct Summary {
    pub id: String,
    pub name: String,
    pub agent: String,
    /// The agent's, unless that is a key.
    pub principal: Option<Arc<Principal>>,
    pub state: State,
    pub code: Option<ErrorCode>,
    pub ended_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    pub last_seen_at: Option<Timestamp>,
    /// Without its `reason` and `edited`.
    pub decision: Option<Decision>,
    pub context: Option<Context>,
    pub review: Option<Review>,
    /// The start of the arguments' JSON text.
    pub preview: Option<String>,
}

/// A decision's reason may be long, and comes after all that a summary shows of it.
fn read_decision(row: &Row) -> Result<Option<Decision>, StoreError> {
    let read = |start: String| {
        let (shown, _) = start.split_once(r#","reason":"#)?;
        serde_json::from_str(&format!(r#"{shown},"edited":false}}"#)).ok()
    };
    let start: Option<String> = row.get("decision")?;
    let decision = start.map(|start| read(start).ok_or(StoreError::Column("decision")));
    decision.transpose()
}

fn read(row: &Row) -> Result<Summary, StoreError> {
    Ok(Summary {
        id: row.get("id")?,
        name: row.get("name")?,
        agent: row.get("agent")?,
        principal: row.get("principal")?,
        state: row.get("state")?,
        code: (row.get::<Option<String>>("error")?).and_then(|start| error_code(&start)),
        ended_at: row.get("ended_at")?,
        expires_at: row.get("expires_at")?,
        last_seen_at: row.get("last_seen_at")?,
        decision: read_decision(row)?,
        context: row.get("context")?,
        review: row.get("review")?,
        preview: row.get("preview")?,
    })
}

impl Store {
    pub async fn list_summaries(
        &self,
        query: &CallQuery<'_>,
        search: &Search,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<Page<Summary>, StoreError> {
        let if_small = format!(
            "CASE WHEN octet_length(raw_arguments) + octet_length(arguments) <= {PREVIEWED_BYTES} THEN"
        );
        let review = format!("CASE WHEN octet_length(review) <= {PREVIEWED_BYTES} THEN review END");
        let last_seen = presence::column(HELD);
        let columns = format!(
            "id, decided_at, name, audience, agent, state, expires_at, ended_at, context, {last_seen}, \
             substr(error, 1, {CODE_CHARS}) AS error, \
             CASE WHEN agent LIKE '%#%' THEN principal END AS principal, \
             substr(decision, 1, {PREVIEWED_BYTES}) AS decision, {if_small} {review} END AS review, \
             {if_small} substr(coalesce(nullif(arguments, ''), raw_arguments), 1, {PREVIEW_CHARS}) END AS preview"
        );
        let Found { rows, stopped_at } = self
            .search(query, search, &columns, after, limit + 1)
            .await?;
        let page = rows.iter().take(limit);
        let last = page.clone().next_back().filter(|_| rows.len() > limit);
        Ok(Page {
            items: readable(page, read),
            stopped_early: stopped_at.is_some(),
            next: last.map(Cursor::read).transpose()?.or(stopped_at),
            room: Room::default(),
        })
    }
}
