//! Pages of calls. Each starts from a place in an index, so its cost does not grow with the table.

use std::fmt;
use std::str::FromStr;

use super::{Statement, Store, StoreError};
use crate::model::{Call, IdKind, State, Status, Timestamp};

/// A page ends early once its calls hold this much, so that large arguments cannot exhaust memory.
const PAGE_BYTES: i64 = 16 * 1024 * 1024;

const SIZES: &str = "id, decided_at, CAST(octet_length(sent) + coalesce(octet_length(arguments), 0) \
    + coalesce(octet_length(output), 0) + coalesce(octet_length(mcp_result), 0) \
    + coalesce(octet_length(error), 0) AS BIGINT) AS bytes";

const ABOVE_ALL_IDS: &str = "~";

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
    fn order(&self) -> &'static str {
        match self {
            Self::Held => "id",
            Self::Decided => "decided_at DESC, id DESC",
            Self::Audit { .. } => "id DESC",
        }
    }

    /// The first `count` rows after a place. `columns` must include `id` and `decided_at`.
    pub(super) fn select(&self, columns: &str, after: Option<&Cursor>, count: i64) -> Statement {
        let mut statement = Statement::new("", []);
        let count = statement.bind(count);
        let parts: Vec<_> = (self.parts(after, &mut statement).iter())
            .map(|part| {
                format!(
                    "SELECT * FROM (SELECT {columns} FROM calls WHERE {part} LIMIT {count}) AS part"
                )
            })
            .collect();
        statement.push(&format!(
            "{} ORDER BY {} LIMIT {count}",
            parts.join(" UNION ALL "),
            self.order()
        ));
        statement
    }

    /// The ends of the statements, from their conditions to their order, whose rows make up a page.
    fn parts(&self, after: Option<&Cursor>, statement: &mut Statement) -> Vec<String> {
        let after_id = after.map(|cursor| cursor.id.as_str());
        match self {
            Self::Held => {
                let span = Span {
                    filters: Vec::new(),
                    above: after_id.unwrap_or_default(),
                    below: ABOVE_ALL_IDS,
                };
                let held = span.in_state(State::Held, statement);
                vec![format!("due_at + 0 > now_ms() AND {held}")]
            }
            Self::Decided => {
                let (time, id) = after.map_or((i64::MAX, ""), |at| (at.decided_at, &at.id));
                vec![format!(
                    "decided_at IS NOT NULL AND (decided_at, id) < ({}, {}) ORDER BY {}",
                    statement.bind(time),
                    statement.bind(id),
                    self.order()
                )]
            }
            Self::Audit {
                name,
                agent,
                status,
                since,
                until,
            } => {
                let [since, until] =
                    [since, until].map(|time| time.map(|time| IdKind::Call.floor(time)));
                let span = Span {
                    filters: [("agent", agent), ("name", name)]
                        .into_iter()
                        .filter_map(|(column, value)| Some((column, value.as_deref()?)))
                        .collect(),
                    above: since.as_deref().unwrap_or_default(),
                    below: until
                        .as_deref()
                        .into_iter()
                        .chain(after_id)
                        .min()
                        .unwrap_or(ABOVE_ALL_IDS),
                };
                if span.filters.is_empty() && status.is_none() {
                    return vec![span.along("id", "", statement) + " DESC"];
                }
                State::ALL
                    .into_iter()
                    .filter(|state| status.is_none_or(|status| status == state.status()))
                    .map(|state| span.in_state(state, statement) + " DESC")
                    .collect()
            }
        }
    }
}

/// The calls between two ids that have the given values in some columns.
struct Span<'a> {
    filters: Vec<(&'static str, &'a str)>,
    above: &'a str,
    below: &'a str,
}

impl Span<'_> {
    /// The condition and order that follow `key`, whose values are `prefix` and then the id.
    fn along(&self, key: &str, prefix: &str, statement: &mut Statement) -> String {
        let [above, below] =
            [self.above, self.below].map(|id| statement.bind(format!("{prefix}{id}").as_str()));
        // Checked again, since a name that a model made up may hold the key's separator.
        let filters: String = self
            .filters
            .iter()
            .map(|(column, value)| format!(" AND {column} = {}", statement.bind(*value)))
            .collect();
        format!("{key} > {above} AND {key} < {below}{filters} ORDER BY {key}")
    }

    /// The keys and conditions are spelt as the indexes spell them, or those would not be used.
    fn in_state(&self, state: State, statement: &mut Statement) -> String {
        let name = state.name();
        if matches!(state, State::Queued | State::Running) {
            // Few, and found by their state; `|| ''` keeps the planner off the primary key.
            return format!(
                "state = '{name}' AND {}",
                self.along("id || ''", "", statement)
            );
        }
        let (mut key, mut prefix) = ("state || ' ' || ".to_owned(), format!("{name} "));
        for (column, value) in &self.filters {
            key += &format!("{column} || ' ' || ");
            prefix += &format!("{value} ");
        }
        let span = self.along(&(key + "id"), &prefix, statement);
        format!("state <> 'queued' AND state <> 'running' AND {span}")
    }
}

impl Store {
    pub async fn list_calls(
        &self,
        query: &CallQuery,
        after: Option<&Cursor>,
        limit: u32,
    ) -> Result<Page, StoreError> {
        let sizes = query.select(SIZES, after, i64::from(limit) + 1);
        let (mut chosen, mut bytes, mut has_more) = (Vec::new(), 0, false);
        for (index, mut row) in (0..).zip(self.database.read(sizes).await?) {
            has_more = index == limit || bytes > PAGE_BYTES;
            if has_more {
                break;
            }
            chosen.push(Cursor {
                id: row.text()?,
                decided_at: row.optional_integer().unwrap_or(0),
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
