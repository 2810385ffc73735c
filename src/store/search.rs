//! Searching a listing for what no index holds. Its calls are tested a step at a time, and one
//! request does a bounded amount of that.

use std::fmt::Write;
use std::time::{Duration, Instant};

use super::heads::MAX_IDS;
use super::row::Row;
use super::sized::{bytes_in, bytes_of};
use super::{CallQuery, Cursor, Statement, Store, StoreError};
use crate::model::short_digest;

/// A search stops once it has tested this many calls, or this much text, or has taken this long.
const MOST_CALLS: usize = 100_000;
const MOST_BYTES: usize = 32 << 20;
const MOST_TIME: Duration = Duration::from_secs(1);
/// A step takes no further call once it has this much text.
const STEP_BYTES: usize = 2 << 20;

const TEXT: &str = "lower(id || ' ' || name || ' ' || agent || ' ' || coalesce(context, '') || ' ' \
    || raw_arguments || ' ' || coalesce(arguments, ''))";

/// A call matches if all that is given does.
#[derive(Default, PartialEq)]
pub struct Search {
    pub name: Option<String>,
    pub agent: Option<String>,
    pub user: Option<String>,
    /// Enforced or observed.
    pub rule: Option<String>,
    /// Each is somewhere in the call's id, tool, agent, context or arguments.
    pub words: Vec<String>,
}

/// One page of a listing's rows.
pub(super) struct Found {
    /// One more than the page holds, if there is another.
    pub rows: Vec<Row>,
    /// Where to go on, if the search gave up before it had those.
    pub stopped_at: Option<Cursor>,
}

impl Search {
    /// Conditions, each with `AND` before it. `|| ''` keeps the planner on the primary key. Their
    /// text depends only on the count of words, rounded up, so that few statements are ever prepared.
    fn tests(&self, statement: &mut Statement) -> String {
        let user = self.user.as_ref().map(short_digest);
        let [name, agent, user, rule] =
            [&self.name, &self.agent, &user, &self.rule].map(|it| statement.bind(it.as_deref()));
        let mut tests = format!(
            " AND ({name} IS NULL OR name || '' = {name}) AND ({agent} IS NULL OR agent || '' = {agent}) \
             AND ({user} IS NULL OR user_digest || '' = {user}) \
             AND ({rule} IS NULL OR (SELECT 1 FROM call_rules WHERE call_id = id AND rule = {rule}) = 1)"
        );
        if self.words.is_empty() {
            return tests;
        }
        // Without backslashes, since JSON text in a string has each of its escapes twice.
        let text = format!("replace({TEXT}, {}, '')", statement.bind("\\"));
        let padded = self.words.len().next_power_of_two();
        for word in self.words.iter().cycle().take(padded) {
            let [plain, others @ ..] =
                spellings(word).map(|it| statement.bind(containing(&it).as_str()));
            let has = |pattern| format!("{text} LIKE lower({pattern}) ESCAPE '!'");
            let others = others
                .iter()
                .map(|other| format!(" OR ({other} <> {plain} AND {})", has(other)));
            tests += &format!(" AND ({}{})", has(&plain), String::from_iter(others));
        }
        tests
    }
}

/// How `word` stands in JSON text without its backslashes: as most writers put it, as Python does,
/// which escapes all but ASCII, and as Go does, which escapes markup.
fn spellings(word: &str) -> [String; 3] {
    let quoted = serde_json::Value::from(word).to_string();
    let plain = quoted[1..quoted.len() - 1].replace('\\', "");
    let escaping = |is_escaped: fn(char) -> bool| {
        let mut text = String::new();
        for character in plain.chars() {
            match is_escaped(character) {
                true => (character.encode_utf16(&mut [0; 2]).iter())
                    .for_each(|unit| _ = write!(text, "u{unit:04x}")),
                false => text.push(character),
            }
        }
        text
    };
    let (python, go) = (
        escaping(|it| !it.is_ascii()),
        escaping(|it| "&<>".contains(it)),
    );
    [plain, python, go]
}

/// A pattern for `LIKE`, in which no character of `text` is a wildcard.
fn containing(text: &str) -> String {
    let text = text.replace('!', "!!").replace('%', "!%");
    format!("%{}%", text.replace('_', "!_"))
}

impl Store {
    /// As [`Self::select`], for the calls that match. Those that the viewer does not see are never
    /// tested, and count only toward the time.
    pub(super) async fn search(
        &self,
        query: &CallQuery<'_>,
        search: &Search,
        columns: &str,
        after: Option<&Cursor>,
        count: usize,
    ) -> Result<Found, StoreError> {
        let mut found = Found {
            rows: Vec::new(),
            stopped_at: None,
        };
        // An approver that sees little of a long history has to search for that too.
        if *search == Search::default() && !matches!(query, CallQuery::History(Some(_))) {
            found.rows = self.select(query, columns, after, count).await?;
            return Ok(found);
        }
        let size = match search.words.is_empty() {
            true => "CAST(0 AS BIGINT)".to_owned(),
            false => bytes_of(&["context", "raw_arguments", "arguments"]),
        };
        let brief = format!("id, decided_at, name, audience, {size} AS bytes");
        let (began, mut after) = (Instant::now(), after.cloned());
        let (mut calls, mut bytes, mut step) = (0, 0, count.min(MAX_IDS));
        loop {
            let rows = (self.select_unfiltered(query, &brief, after.as_ref(), step)).await?;
            let (mut ids, mut step_bytes, mut passed) = (Vec::new(), 0, 0);
            for row in &rows {
                if step_bytes >= STEP_BYTES {
                    break;
                }
                passed += 1;
                if query.shows(row)? {
                    ids.push(row.get("id")?);
                    step_bytes += bytes_in(row)?;
                }
            }
            let wanted = count - found.rows.len();
            let matches = self.matching(query, search, columns, &ids, wanted).await?;
            found.rows.extend(matches);
            let (tested, untested) = rows.split_at(passed);
            let is_end = untested.is_empty() && rows.len() < step;
            let Some(last) = tested
                .last()
                .filter(|_| !is_end && found.rows.len() < count)
            else {
                return Ok(found);
            };
            after = Some(Cursor::read(last)?);
            (calls, bytes, step) = (calls + ids.len(), bytes + step_bytes, MAX_IDS);
            if calls >= MOST_CALLS || bytes >= MOST_BYTES || began.elapsed() >= MOST_TIME {
                found.stopped_at = query.place_to_stop(tested)?;
                if found.stopped_at.is_some() {
                    return Ok(found);
                }
            }
        }
    }

    async fn matching(
        &self,
        query: &CallQuery<'_>,
        search: &Search,
        columns: &str,
        ids: &[String],
        count: usize,
    ) -> Result<Vec<Row>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut statement = Statement::new("", []);
        let padded: Vec<_> = ids.iter().cycle().take(MAX_IDS).cloned().collect();
        let (ids, tests) = (statement.bind_list(&padded), search.tests(&mut statement));
        let (order, count) = (query.order(), statement.bind(count as i64));
        statement.push(&format!(
            "SELECT {columns} FROM calls WHERE id IN ({ids}){tests} ORDER BY {order} LIMIT {count}"
        ));
        let mut rows = self.database.read(statement).await?;
        // An edit may have handed one to another group meanwhile.
        rows.retain(|row| query.shows(row).unwrap_or(false));
        Ok(rows)
    }
}

impl CallQuery<'_> {
    /// A place from which no shown call of `tested` comes again, and which names no hidden one: the
    /// last call, or else the latest gap between two milliseconds, if only hidden calls follow that.
    fn place_to_stop(&self, tested: &[Row]) -> Result<Option<Cursor>, StoreError> {
        let mut last_gap = None;
        for row in tested.iter().rev() {
            let place = Cursor::read(row)?;
            let gap = self.end_of_millisecond(&place);
            if *last_gap.get_or_insert_with(|| gap.clone()) != gap {
                return Ok(Some(gap));
            }
            if self.shows(row)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }
}
