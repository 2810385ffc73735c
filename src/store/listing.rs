//! Pages of calls. Each starts from a place in an index, so its cost does not grow with the table.

use std::fmt;
use std::str::FromStr;

use super::{Statement, Store, StoreError};
use crate::model::{Call, IdKind, State, Status, Timestamp};

/// A page ends early once its calls hold this much, so that large arguments cannot exhaust memory.
const PAGE_BYTES: i64 = 16 * 1024 * 1024;

pub enum CallQuery {
    /// Held calls that can still be decided, oldest first.
    Held,
    /// Latest decision first.
    Decided,
    /// Newest first. `since` is inclusive and `until` is not.
    Audit {
        name: Option<String>,
        agent: Option<String>,
        status: Option<Status>,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
    },
}

/// The place after the last call of a page.
#[derive(Clone, Debug)]
pub struct Cursor {
    pub(super) decided_at: i64,
    pub(super) id: String,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.decided_at, self.id)
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (decided_at, id) = text
            .split_once('.')
            .filter(|(_, id)| IdKind::Call.accepts(id))
            .ok_or(())?;
        Ok(Self {
            decided_at: decided_at.parse().map_err(drop)?,
            id: id.to_owned(),
        })
    }
}

pub struct Page {
    pub calls: Vec<Call>,
    pub next: Option<Cursor>,
}

impl CallQuery {
    pub(super) fn order(&self) -> &'static str {
        match self {
            Self::Held => "id",
            Self::Decided => "decided_at DESC, id DESC",
            Self::Audit { .. } => "id DESC",
        }
    }

    /// `column || ''` and `column + 0` keep the planner off that column's index.
    pub(super) fn conditions(
        &self,
        after: Option<&Cursor>,
        statement: &mut Statement,
    ) -> Vec<String> {
        let mut conditions = Vec::new();
        match self {
            Self::Held => {
                conditions.push("state = 'pending_approval' AND due_at + 0 > now_ms()".to_owned());
                conditions.extend(
                    after.map(|cursor| format!("id > {}", statement.bind(cursor.id.as_str()))),
                );
            }
            Self::Decided => {
                conditions.push("decided_at IS NOT NULL".to_owned());
                conditions.extend(after.map(|cursor| {
                    format!(
                        "(decided_at, id) < ({}, {})",
                        statement.bind(cursor.decided_at),
                        statement.bind(cursor.id.as_str())
                    )
                }));
            }
            Self::Audit {
                name,
                agent,
                status,
                since,
                until,
            } => {
                let floor = |time: &Option<Timestamp>| time.map(|time| IdKind::Call.floor(time));
                let before = floor(until)
                    .into_iter()
                    .chain(after.map(|cursor| cursor.id.clone()))
                    .min();
                conditions.push(format!(
                    "id >= {}",
                    statement.bind(floor(since).unwrap_or_default().as_str())
                ));
                conditions.extend(before.map(|id| format!("id < {}", statement.bind(id.as_str()))));
                if let Some(status) = status {
                    let states = State::ALL.iter().filter(|state| state.status() == *status);
                    let names: Vec<_> = states.map(|state| format!("'{}'", state.name())).collect();
                    conditions.push(format!("state IN ({})", names.join(", ")));
                }
                // The first filter's index also holds the columns of those after it.
                let mut is_indexed = status.is_some();
                for (column, value) in [("name", name), ("agent", agent)] {
                    if let Some(value) = value {
                        let unindexed = if is_indexed { " || ''" } else { "" };
                        conditions.push(format!(
                            "{column}{unindexed} = {}",
                            statement.bind(value.as_str())
                        ));
                        is_indexed = true;
                    }
                }
            }
        }
        conditions
    }
}

impl Store {
    pub async fn list_calls(
        &self,
        query: &CallQuery,
        after: Option<&Cursor>,
        limit: u32,
    ) -> Result<Page, StoreError> {
        let mut sizes = Statement::new(
            "SELECT id, coalesce(decided_at, 0), CAST(octet_length(sent) + coalesce(octet_length(arguments), 0) \
             + coalesce(octet_length(output), 0) + coalesce(octet_length(mcp_result), 0) \
             + coalesce(octet_length(error), 0) AS BIGINT) FROM calls WHERE ",
            [],
        );
        let conditions = query.conditions(after, &mut sizes).join(" AND ");
        let one_more = sizes.bind(i64::from(limit) + 1);
        sizes.push(&format!(
            "{conditions} ORDER BY {} LIMIT {one_more}",
            query.order()
        ));

        let (mut chosen, mut bytes, mut has_more) = (Vec::new(), 0, false);
        for (index, mut row) in (0..).zip(self.database.read(sizes).await?) {
            has_more = index == limit || bytes > PAGE_BYTES;
            if has_more {
                break;
            }
            chosen.push(Cursor {
                id: row.text()?,
                decided_at: row.integer()?,
            });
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
