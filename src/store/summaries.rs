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

fn read(row: &mut Row) -> Result<Summary, StoreError> {
    Ok(Summary {
        id: row.text()?,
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
        query: &CallQuery,
        after: Option<&Cursor>,
        limit: usize,
    ) -> Result<(Vec<Summary>, Option<Cursor>), StoreError> {
        let columns = format!(
            "id, name, agent, state, expires_at, decision, \
             CASE WHEN octet_length(sent) + octet_length(arguments) <= {PREVIEWED_BYTES} \
             THEN substr(coalesce(nullif(arguments, ''), sent), 1, {PREVIEW_CHARS}) END AS preview, decided_at"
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

    /// How often a call has changed.
    pub async fn step_of(&self, id: &str) -> Result<Option<i64>, StoreError> {
        if !IdKind::Call.accepts(id) {
            return Ok(None);
        }
        let statement = Statement::new("SELECT step FROM calls WHERE id = ?1", [id.into()]);
        let row = self.database.read(statement).await?.pop();
        row.map(|mut row| row.integer()).transpose()
    }
}
