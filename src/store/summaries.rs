//! Calls in brief, for a reader that asks every second. No long value is ever read here.

use super::database::Row;
use super::{CallQuery, Cursor, Statement, Store, StoreError, call_row};
use crate::model::{Decision, IdKind, State, Timestamp};

const PREVIEW_CHARS: usize = 200;
/// A database loads a whole value to cut it, so a larger call has no preview.
const PREVIEWED_BYTES: usize = 64 * 1024;

pub struct Summary {
    pub id: String,
    pub name: String,
    pub agent: String,
    pub state: State,
    pub expires_at: Option<Timestamp>,
    pub decision: Option<Decision>,
    /// The start of the arguments' JSON text.
    pub preview: Option<String>,
}

/// How often a call has changed, and what decides who may know.
pub struct Progress {
    pub step: i64,
    pub agent: String,
    /// None if the call found no tool.
    pub tool: Option<String>,
}

fn read(row: &mut Row) -> Result<Summary, StoreError> {
    Ok(Summary {
        id: Cursor::read(row)?.id,
        name: row.text()?,
        agent: row.text()?,
        state: call_row::state(row)?,
        expires_at: row.optional_integer().map(Timestamp),
        decision: row.optional_json()?,
        preview: row.optional_text(),
    })
}

impl Store {
    /// One page, and the place after it unless it is the last.
    pub async fn list_summaries(
        &self,
        query: &CallQuery<'_>,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<(Vec<Summary>, Option<Cursor>), StoreError> {
        let columns = format!(
            "id, decided_at, name, agent, state, expires_at, decision, \
             CASE WHEN octet_length(sent) + octet_length(arguments) <= {PREVIEWED_BYTES} \
             THEN substr(coalesce(nullif(arguments, ''), sent), 1, {PREVIEW_CHARS}) END AS preview"
        );
        let mut rows = self.select(query, &columns, after, limit + 1).await?;
        let page = rows.iter_mut().take(limit).map(read);
        let page = page.collect::<Result<Vec<_>, _>>()?;
        let next = page
            .last()
            .filter(|_| rows.len() > limit)
            .map(|last| Cursor {
                decided_at: last.decision.as_ref().map_or(0, |decision| decision.at.0),
                id: last.id.clone(),
            });
        Ok((page, next))
    }

    pub async fn progress_of(&self, id: &str) -> Result<Option<Progress>, StoreError> {
        if !IdKind::Call.accepts(id) {
            return Ok(None);
        }
        let sql = "SELECT step, agent, CASE WHEN tool_version IS NOT NULL THEN name END FROM calls WHERE id = ?1";
        let row = self
            .database
            .read(Statement::new(sql, [id.into()]))
            .await?
            .pop();
        let read = |mut row: Row| {
            Ok(Progress {
                step: row.integer()?,
                agent: row.text()?,
                tool: row.optional_text(),
            })
        };
        row.map(read).transpose()
    }
}
