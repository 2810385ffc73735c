//! The store's statements on one PostgreSQL connection.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use futures_util::future::{try_join, try_join_all, try_join3};
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Error, RowStream, SimpleQueryMessage};

use super::is_statement_error;
use super::pool::{Access, Lease, Pool};
use crate::store::row::{Cell, Row};
use crate::store::{Doubt, OpenError, Statement, StoreError, migrations};

/// Constant within a statement, so that a comparison with it can use an index.
const NOW_MS: &str = "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)";

/// A conditional update relies on this level, where it waits for a rival and then looks again.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE";

/// The key of the advisory lock is "toolgate" in ASCII.
const BEFORE_MIGRATING: &str = "
    SET LOCAL statement_timeout = 0;
    SET LOCAL lock_timeout = 0;
    SELECT pg_advisory_xact_lock(x'746f6f6c67617465'::BIGINT);";

pub struct Session(pub Lease);

enum Query<'a> {
    Prepared(tokio_postgres::Statement, &'a Statement),
    /// Parsed each time, since a prepared statement would stay behind in a pooler's session.
    Unnamed(String, &'a Statement),
}

impl Session {
    /// Runs `work`, which must commit nothing, and repeats it once if the connection proves stale.
    /// It is also repeated if the server ends a deadlock by failing it.
    pub async fn exchange<T, F>(
        pool: &Arc<Pool>,
        access: Access,
        work: impl Fn(Self) -> F,
    ) -> Result<(Self, T), StoreError>
    where
        F: Future<Output = (Self, Result<T, Error>)>,
    {
        let mut was_connected = false;
        let attempts = async {
            loop {
                let session = Self(pool.lend(access).await?);
                let is_first = !std::mem::replace(&mut was_connected, true);
                match work(session).await {
                    (session, Ok(value)) => return Ok((session, value)),
                    // Only a group takes its locks in no set order, and it soon lets go of them.
                    (_, Err(error)) if error.code() == Some(&SqlState::T_R_DEADLOCK_DETECTED) => {}
                    (_, Err(error)) if is_first && !is_statement_error(&error) => {
                        pool.forget_idle()
                    }
                    (_, Err(error)) => return Err(error.into()),
                }
            }
        };
        let ended = timeout(pool.time_limit, attempts).await;
        ended.unwrap_or_else(|_| {
            // A wait for a place in the pool says nothing against its connections.
            if was_connected {
                pool.forget_idle();
            }
            Err(StoreError::Timeout(pool.time_limit))
        })
    }

    async fn prepare<'a>(&self, statement: &'a Statement) -> Result<Query<'a>, Error> {
        let sql = (statement.sql.replace('?', "$").replace("now_ms()", NOW_MS))
            .replace("exact(", r#""numeric"("#);
        if self.0.pooled_settings.is_some() {
            return Ok(Query::Unnamed(sql, statement));
        }
        let types: Vec<_> = statement.parameters.iter().map(type_of).collect();
        let prepared = self.0.client.prepare_typed_cached(&sql, &types).await?;
        Ok(Query::Prepared(prepared, statement))
    }

    async fn start(&self, query: &Query<'_>) -> Result<RowStream, Error> {
        let client = &self.0.client;
        match query {
            Query::Prepared(prepared, statement) => {
                client.query_raw(prepared, parameters(statement)).await
            }
            Query::Unnamed(sql, statement) => {
                let cells = statement.parameters.iter();
                let typed: Vec<_> = cells.map(|it| (Parameter(it), type_of(it))).collect();
                client.query_typed_raw(sql, typed).await
            }
        }
    }

    pub async fn query(&self, statement: &Statement) -> Result<Vec<Row>, Error> {
        let query = self.prepare(statement).await?;
        let Some(settings) = &self.0.pooled_settings else {
            return self.rows(&query).await;
        };
        let (client, begin) = (&self.0.client, format!("BEGIN READ ONLY; {settings}"));
        let (begin, end) = (client.batch_execute(&begin), client.batch_execute("END"));
        // They are sent together, and in this order.
        let ((), rows, ()) = try_join3(begin, self.rows(&query), end).await?;
        Ok(rows)
    }

    async fn rows(&self, query: &Query<'_>) -> Result<Vec<Row>, Error> {
        let mut names: Option<Arc<[_]>> = None;
        let convert = |row: tokio_postgres::Row| {
            let own = || row.columns().iter().map(|it| it.name().into()).collect();
            Row::new(Arc::clone(names.get_or_insert_with(own)), cells(&row))
        };
        self.start(query).await?.map_ok(convert).try_collect().await
    }

    /// Begins a transaction and applies `statements`. If any changes no row, it is rolled back.
    pub async fn stage(&mut self, statements: &[Statement]) -> Result<bool, Error> {
        let queries = self.prepare_all(&[statements]).await?;
        // The first statement is the one that rivals meet at, so a loser locks nothing else.
        let (first, rest) = queries.split_at(queries.len().min(1));
        let won = !self.begin_with("", first).await?.contains(&0);
        let is_whole = won && !self.apply(rest).await?.contains(&0);
        if !is_whole {
            self.0.client.batch_execute("ROLLBACK").await?;
        }
        Ok(is_whole)
    }

    /// Begins a transaction, applies `writes` in one round trip, and tells which of them changed rows.
    /// None, and it is rolled back, if one applies in part, fails, or waits `lock_timeout` for a lock.
    pub async fn stage_group(
        &mut self,
        writes: &[&[Statement]],
        lock_timeout: Duration,
    ) -> Result<Option<Vec<bool>>, Error> {
        let queries = self.prepare_all(writes).await?;
        // Left to choose, the server plans a call's `UPDATE` anew each time, which costs more than running it.
        let settings = format!(
            "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL lock_timeout = {};",
            lock_timeout.as_millis()
        );
        let applied = match self.begin_with(&settings, &queries).await {
            Ok(counts) => all_or_none(writes, &counts),
            Err(error) if is_statement_error(&error) => None,
            Err(error) => return Err(error),
        };
        if applied.is_none() {
            self.0.client.batch_execute("ROLLBACK").await?;
        }
        Ok(applied)
    }

    async fn prepare_all<'a>(&self, writes: &[&'a [Statement]]) -> Result<Vec<Query<'a>>, Error> {
        let mut queries = Vec::new();
        for write in writes {
            for statement in *write {
                queries.push(self.prepare(statement).await?);
            }
        }
        Ok(queries)
    }

    async fn begin_with(
        &mut self,
        settings: &str,
        queries: &[Query<'_>],
    ) -> Result<Vec<u64>, Error> {
        if self.0.pooled_settings.is_some() {
            // Should `BEGIN` fail here, a statement sent along with it would commit by itself.
            self.begin(settings).await?;
            return self.apply(queries).await;
        }
        let begin = format!("{BEGIN}; {settings}");
        let begin = self.0.client.batch_execute(&begin);
        Ok(try_join(begin, self.apply(queries)).await?.1)
    }

    async fn begin(&mut self, settings: &str) -> Result<(), Error> {
        let pooled = self.0.pooled_settings.as_deref().unwrap_or_default();
        let script = format!("{BEGIN}; {pooled} {settings}");
        let answers = self.0.client.simple_query(&script).await?;
        let process = answers.iter().rev().find_map(|answer| match answer {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()??.parse().ok(),
            _ => None,
        });
        self.0.process = process.unwrap_or(self.0.process);
        Ok(())
    }

    /// Sends them all without waiting for answers in between, and returns how many rows each changed.
    async fn apply(&self, queries: &[Query<'_>]) -> Result<Vec<u64>, Error> {
        let mut executions = Vec::with_capacity(queries.len());
        for query in queries {
            executions.push(self.execute(query));
        }
        try_join_all(executions).await
    }

    async fn execute(&self, query: &Query<'_>) -> Result<u64, Error> {
        if let Query::Prepared(prepared, statement) = query {
            return (self.0.client.execute_raw(prepared, parameters(statement))).await;
        }
        let mut answer = std::pin::pin!(self.start(query).await?);
        while answer.try_next().await?.is_some() {}
        Ok(answer.rows_affected().unwrap_or(0))
    }

    pub async fn commit(mut self, time_limit: Duration) -> Result<(), StoreError> {
        let (ended, warnings) = (self.0.note_commit(), self.0.warnings());
        let cause = match timeout(time_limit, self.0.client.batch_execute("COMMIT")).await {
            // If someone cancels the wait for a standby, the commit succeeds, with a warning.
            Ok(Ok(())) if self.0.warnings() > warnings => StoreError::Unreplicated,
            Ok(Ok(())) => {
                self.0.release();
                return Ok(());
            }
            Ok(Err(error)) if is_statement_error(&error) => return Err(error.into()),
            Ok(Err(error)) => error.into(),
            Err(_) => StoreError::Timeout(time_limit),
        };
        Err(StoreError::InDoubt(Doubt::until(ended, cause)))
    }

    /// Of replicas that start together, one migrates while the others wait.
    pub async fn migrate(mut self) -> Result<(), OpenError> {
        self.begin("").await?;
        let client = &self.0.client;
        client.batch_execute(BEFORE_MIGRATING).await?;
        let facts =
            "SELECT current_setting('server_encoding'), to_regclass('toolgate_format') IS NOT NULL";
        let facts = client.query_typed_one(facts, &[]).await?;
        let encoding: &str = facts.try_get(0)?;
        if !matches!(encoding, "UTF8" | "SQL_ASCII") {
            return Err(OpenError::Encoding(encoding.to_owned()));
        }
        // Asked first, since `IF NOT EXISTS` needs the right to create even when it does nothing.
        if !facts.try_get::<_, bool>(1)? {
            let create = "CREATE TABLE toolgate_format AS SELECT CAST(0 AS BIGINT) AS number";
            client.batch_execute(create).await?;
        }
        let format = "SELECT number FROM toolgate_format";
        let format = client.query_typed_one(format, &[]).await?.try_get(0)?;
        for (number, script) in migrations::after(format, r#"TEXT COLLATE "C""#)? {
            client.batch_execute(&script).await?;
            let record = format!("UPDATE toolgate_format SET number = {number}");
            client.batch_execute(&record).await?;
        }
        client.batch_execute("COMMIT").await?;
        self.0.release();
        Ok(())
    }
}

/// For each write, whether all of its statements changed rows or none did. None if only some did.
fn all_or_none(writes: &[&[Statement]], counts: &[u64]) -> Option<Vec<bool>> {
    let mut counts = counts.iter();
    let judge = |write: &&[Statement]| {
        let own = counts.by_ref().take(write.len());
        let changing = own.filter(|rows| **rows > 0).count();
        (changing == 0 || changing == write.len()).then_some(changing > 0)
    };
    writes.iter().map(judge).collect()
}

fn cells(row: &tokio_postgres::Row) -> Vec<Option<Cell>> {
    let cells = row.columns().iter().enumerate().map(|(index, column)| {
        if *column.type_() == Type::INT8 {
            row.try_get::<_, Option<i64>>(index).map(Cell::from)
        } else {
            row.try_get::<_, Option<&str>>(index).map(Cell::from)
        }
    });
    cells.map(Result::ok).collect()
}

fn parameters(statement: &Statement) -> Vec<Parameter<'_>> {
    statement.parameters.iter().map(Parameter).collect()
}

fn type_of(cell: &Cell) -> Type {
    match cell {
        Cell::Integer(_) => Type::INT8,
        Cell::Text(_) => Type::TEXT,
    }
}

/// Prints as nothing, since the driver's debug log shows parameters, and they hold secrets.
struct Parameter<'a>(&'a Cell);

impl fmt::Debug for Parameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

impl ToSql for Parameter<'_> {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self.0 {
            Cell::Integer(value) => value.to_sql(kind, out),
            Cell::Text(value) => value.as_deref().to_sql(kind, out),
        }
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::TEXT)
    }

    to_sql_checked!();
}
