//! A statement of the store, made ready for SQLite.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, Connection, Params, ToSql, params_from_iter};

use crate::model::Timestamp;
use crate::store::Statement;
use crate::store::row::{Cell, Row};

/// Prepares each kind of statement in a group only once.
pub struct PreparedSet<'a> {
    connection: &'a Connection,
    known: BTreeMap<Cow<'static, str>, Prepared<'a>>,
}

impl<'a> PreparedSet<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        let known = BTreeMap::new();
        Self { connection, known }
    }

    pub fn get(&mut self, statement: &Statement) -> rusqlite::Result<&mut Prepared<'a>> {
        Ok(match self.known.entry(statement.sql.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Prepared::new(self.connection, statement)?),
        })
    }
}

/// Runs any statement with the same SQL and as many parameters. The time is bound after those.
pub struct Prepared<'a> {
    sql: CachedStatement<'a>,
    reads_clock: bool,
}

impl<'a> Prepared<'a> {
    /// A function call or a plain `INSERT … SELECT` would make SQLite copy each page that it changes,
    /// in case that statement alone has to be undone. Here an error undoes the whole transaction.
    pub fn new(connection: &'a Connection, statement: &Statement) -> rusqlite::Result<Self> {
        let clock = format!("?{}", statement.parameters.len() + 1);
        let sql = (statement.sql.replace("now_ms()", &clock))
            .replace("exact(", "(")
            .replace("INSERT INTO", "INSERT OR ROLLBACK INTO");
        Ok(Self {
            sql: connection.prepare_cached(&sql)?,
            reads_clock: statement.sql.contains("now_ms()"),
        })
    }

    /// Whether it changed a row.
    pub fn execute(&mut self, statement: &Statement) -> rusqlite::Result<bool> {
        let now = Timestamp::now().0.into();
        let parameters = self.parameters(statement, &now);
        Ok(self.sql.execute(parameters)? > 0)
    }

    pub fn query(&mut self, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
        let now = Timestamp::now().0.into();
        let cell = |value: ValueRef<'_>| match value {
            ValueRef::Integer(integer) => Some(Cell::from(integer)),
            other => other.as_str_or_null().ok().map(Cell::from),
        };
        let parameters = self.parameters(statement, &now);
        let mut names: Option<Arc<[Box<str>]>> = None;
        let rows = self.sql.query_map(parameters, |row| {
            let names = names.get_or_insert_with(|| {
                let columns = row.as_ref().column_names();
                columns.into_iter().map(Box::from).collect()
            });
            let cells = (0..names.len()).map(|column| row.get_ref(column).map(cell));
            Ok(Row::new(
                Arc::clone(names),
                cells.collect::<Result<_, _>>()?,
            ))
        })?;
        rows.collect()
    }

    fn parameters<'s>(&self, statement: &'s Statement, now: &'s Cell) -> impl Params + use<'s> {
        params_from_iter(
            statement
                .parameters
                .iter()
                .chain(self.reads_clock.then_some(now)),
        )
    }
}

impl ToSql for Cell {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Integer(value) => value.to_sql(target),
            Self::Text(value) => value.to_sql(target),
        }
    }
}
