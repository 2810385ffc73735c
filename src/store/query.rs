//! Finding the rows of a listing. Each search starts from a place in an index, so its cost does not
//! grow with the table, only with the agents, the calls in flight and those that are passed over.
//!
//! Keys and conditions are spelt as the indexes spell them, or those would not be used.

use std::fmt;
use std::str::FromStr;

use super::row::Row;
use super::{AuditFilter, Statement, Store, StoreError};
use crate::model::{Call, IdKind, Viewer};

const ABOVE_ALL_IDS: &str = "~";

/// Rows read at a time in search of those that a viewer sees.
const SCAN_ROWS: usize = 1024;

/// A viewer leaves out the calls that it does not see.
pub enum CallQuery<'a> {
    /// Held calls that can still be decided, oldest first.
    Held(Option<Viewer<'a>>),
    /// Latest decision first.
    Decided(Option<Viewer<'a>>),
    /// Those and the calls whose hold ended without a decision, latest first.
    History(Option<Viewer<'a>>),
    /// Newest first.
    Audit(&'a AuditFilter, Option<Viewer<'a>>),
}

impl CallQuery<'_> {
    pub(super) fn order(&self) -> &'static str {
        match self {
            Self::Held(_) => "id",
            Self::Decided(_) | Self::History(_) => "decided_at DESC, id DESC",
            Self::Audit(..) => "id DESC",
        }
    }

    fn viewer(&self) -> Option<Viewer<'_>> {
        let (Self::Held(viewer)
        | Self::Decided(viewer)
        | Self::History(viewer)
        | Self::Audit(_, viewer)) = self;
        *viewer
    }

    /// A row whose audience cannot be read is shown to no approver.
    pub(super) fn shows(&self, row: &Row) -> Result<bool, StoreError> {
        let Some(viewer) = self.viewer() else {
            return Ok(true);
        };
        let (name, audience) = (row.get::<String>("name")?, row.get::<Vec<_>>("audience"));
        Ok(audience.is_ok_and(|audience| viewer.sees(Some(&name), &audience)))
    }

    /// The place after all the calls that this order puts in the same millisecond as `place`.
    pub(super) fn end_of_millisecond(&self, place: &Cursor) -> Cursor {
        let (decided_at, id) = match self {
            Self::Held(_) => (0, IdKind::Call.last_beside(&place.id)),
            Self::Decided(_) | Self::History(_) => (place.decided_at, IdKind::Call.zero()),
            // Only admins search it, and they see every call.
            Self::Audit(..) => (0, place.id.clone()),
        };
        Cursor { decided_at, id }
    }
}

/// The place after the last call of a page.
#[derive(Clone, Debug, PartialEq)]
pub struct Cursor {
    pub(super) decided_at: i64,
    pub(super) id: String,
}

impl Cursor {
    pub fn after(call: &Call) -> Self {
        Self {
            id: call.id.clone(),
            decided_at: call.hold_ended_at().map_or(0, |at| at.0),
        }
    }

    pub(super) fn read(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.get("id")?,
            decided_at: row.get::<Option<i64>>("decided_at")?.unwrap_or(0),
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`cursor` must be a page's `next_cursor`")]
pub struct InvalidCursor;

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.decided_at, self.id)
    }
}

impl FromStr for Cursor {
    type Err = InvalidCursor;

    fn from_str(text: &str) -> Result<Self, InvalidCursor> {
        let (decided_at, id) = text
            .split_once('.')
            .filter(|(_, id)| IdKind::Call.accepts(id))
            .ok_or(InvalidCursor)?;
        Ok(Self {
            decided_at: decided_at.parse().map_err(|_| InvalidCursor)?,
            id: id.to_owned(),
        })
    }
}

/// The calls between two ids.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub above: &'a str,
    pub below: &'a str,
}

impl Span<'_> {
    /// The condition and order that follow `key`, whose values are `prefix` and then the id.
    pub fn along(self, key: &str, prefix: &str, statement: &mut Statement) -> String {
        let [above, below] =
            [self.above, self.below].map(|id| statement.bind(format!("{prefix}{id}").as_str()));
        format!("{key} > {above} AND {key} < {below} ORDER BY {key}")
    }
}

impl Store {
    /// The first `count` rows after a place. `columns` must include `id, decided_at, name, audience`.
    pub(super) async fn select(
        &self,
        query: &CallQuery<'_>,
        columns: &str,
        after: Option<&Cursor>,
        count: usize,
    ) -> Result<Vec<Row>, StoreError> {
        if query.viewer().is_none() {
            return self.select_unfiltered(query, columns, after, count).await;
        }
        let (mut passed, mut after, mut step) = (Vec::new(), after.cloned(), count);
        loop {
            let rows = self
                .select_unfiltered(query, columns, after.as_ref(), step)
                .await?;
            let is_last = rows.len() < step;
            for row in rows {
                after = Some(Cursor::read(&row)?);
                if query.shows(&row)? {
                    passed.push(row);
                }
            }
            if is_last || passed.len() >= count {
                passed.truncate(count);
                return Ok(passed);
            }
            step = SCAN_ROWS;
        }
    }

    pub(super) async fn select_unfiltered(
        &self,
        query: &CallQuery<'_>,
        columns: &str,
        after: Option<&Cursor>,
        count: usize,
    ) -> Result<Vec<Row>, StoreError> {
        // Each part is the end of a statement, from its conditions to its order.
        let read = |parts: Vec<String>, mut statement: Statement| {
            let count = statement.bind(count as i64);
            let select = |part| format!("SELECT {columns} FROM calls WHERE {part} LIMIT {count}");
            let parts = parts
                .iter()
                .map(|part| format!("SELECT * FROM ({}) AS part", select(part)));
            let parts = parts.collect::<Vec<_>>().join(" UNION ALL ");
            statement.push(&format!("{parts} ORDER BY {} LIMIT {count}", query.order()));
            self.database.read(statement)
        };
        let mut statement = Statement::new("", []);
        let after_id = after.map(|cursor| cursor.id.as_str());
        let part = match query {
            CallQuery::Held(_) => {
                let span = Span {
                    above: after_id.unwrap_or_default(),
                    below: ABOVE_ALL_IDS,
                };
                let span = span.along("id || ''", "", &mut statement);
                format!("due_at + 0 > now_ms() AND state || '' = 'pending_approval' AND {span}")
            }
            CallQuery::Decided(_) | CallQuery::History(_) => {
                let only = match query {
                    CallQuery::Decided(_) => "decision IS NOT NULL AND ",
                    _ => "",
                };
                let (time, id) = after.map_or((i64::MAX, ""), |at| (at.decided_at, &at.id));
                format!(
                    "{only}decided_at IS NOT NULL AND (decided_at, id) < ({}, {}) ORDER BY {}",
                    statement.bind(time),
                    statement.bind(id),
                    query.order()
                )
            }
            CallQuery::Audit(audit, _) => {
                let [since, until] =
                    [audit.since, audit.until].map(|time| Some(IdKind::Call.floor(time?)));
                let ends = until.as_deref().into_iter().chain(after_id);
                let span = Span {
                    above: since.as_deref().unwrap_or_default(),
                    below: ends.min().unwrap_or(ABOVE_ALL_IDS),
                };
                match audit.search(span, count, &mut statement) {
                    Some(part) => part,
                    None => return self.merge_agents(audit, span, count, read).await,
                }
            }
        };
        read(vec![part], statement).await
    }
}
