//! The store's statements on one PostgreSQL connection.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use deadpool_postgres::{Client, Hook, HookError};
use futures_util::TryStreamExt;
use futures_util::future::{try_join, try_join_all};
use scopeguard::ScopeGuard;
use tokio_postgres::Error;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::describe;
use crate::store::row::{Cell, Row};
use crate::store::{OpenError, Statement, migrations};

/// Constant within a statement, so that a comparison with it can use an index.
const NOW_MS: &str = "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)";

/// A conditional update relies on this level, where it waits for a rival and then looks again.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE";

/// - A claim that is lost with the power would allow a second execution, so commits are flushed.
/// - Nothing may be written outside [`BEGIN`].
/// - Each statement is written for an index, while its plan may date from when the table was empty.
const SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') <> 'remote_apply';
    SET default_transaction_read_only = on;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_hashjoin = off;
    SET enable_mergejoin = off;
    SET jit = off;";

/// The key of the advisory lock is "toolgate" in ASCII.
const BEFORE_MIGRATING: &str = "
    SET LOCAL statement_timeout = 0;
    SET LOCAL lock_timeout = 0;
    SET LOCAL client_min_messages = warning;
    SELECT pg_advisory_xact_lock(x'746f6f6c67617465'::BIGINT);";

/// The limit on idling frees the rows that a frozen replica has locked.
pub fn set_up(time_limit: Duration) -> Hook {
    let limit = time_limit.as_millis();
    Hook::async_fn(move |client, _| {
        let script = format!(
            "{SETTINGS} SET statement_timeout = {limit}; SET idle_in_transaction_session_timeout = {limit};"
        );
        Box::pin(async move {
            let done = client.batch_execute(&script).await;
            done.map_err(|error| HookError::message(describe(&error)))
        })
    })
}

/// Dropping it closes the connection, which rolls back whatever was left open.
pub struct Session(ScopeGuard<Client, fn(Client)>);

impl From<Client> for Session {
    fn from(client: Client) -> Self {
        Self(scopeguard::guard(client, |client| {
            drop(Client::take(client))
        }))
    }
}

impl Session {
    /// Returns the connection to the pool.
    pub fn release(self) {
        drop(ScopeGuard::into_inner(self.0));
    }

    async fn prepare(&self, statement: &Statement) -> Result<tokio_postgres::Statement, Error> {
        let sql = (statement.sql.replace('?', "$").replace("now_ms()", NOW_MS))
            .replace("exact(", r#""numeric"("#);
        let type_of = |cell: &Cell| match cell {
            Cell::Integer(_) => Type::INT8,
            Cell::Text(_) => Type::TEXT,
        };
        let types: Vec<_> = statement.parameters.iter().map(type_of).collect();
        self.0.prepare_typed_cached(&sql, &types).await
    }

    pub async fn query(&self, statement: &Statement) -> Result<Vec<Row>, Error> {
        let prepared = self.prepare(statement).await?;
        let rows = self.0.query_raw(&prepared, parameters(statement)).await?;
        let columns = prepared.columns().iter();
        let names: Arc<[_]> = columns.map(|column| column.name().into()).collect();
        rows.map_ok(|row| Row::new(Arc::clone(&names), cells(&row)))
            .try_collect()
            .await
    }

    /// Begins a transaction and applies `statements`. If any changes no row, it is rolled back.
    pub async fn stage(&self, statements: &[Statement]) -> Result<bool, Error> {
        let mut prepared = Vec::with_capacity(statements.len());
        for statement in statements {
            prepared.push((self.prepare(statement).await?, statement));
        }
        // The first statement is the one that rivals meet at, so a loser locks nothing else.
        let (first, rest) = prepared.split_at(prepared.len().min(1));
        let ((), won) = try_join(self.0.batch_execute(BEGIN), self.apply(first)).await?;
        let is_whole = won && self.apply(rest).await?;
        if !is_whole {
            self.0.batch_execute("ROLLBACK").await?;
        }
        Ok(is_whole)
    }

    /// Sends them all without waiting for answers in between.
    async fn apply(
        &self,
        statements: &[(tokio_postgres::Statement, &Statement)],
    ) -> Result<bool, Error> {
        let mut executions = Vec::with_capacity(statements.len());
        for (prepared, statement) in statements {
            executions.push(self.0.execute_raw(prepared, parameters(statement)));
        }
        Ok(!try_join_all(executions).await?.contains(&0))
    }

    pub async fn commit(&self) -> Result<(), Error> {
        self.0.batch_execute("COMMIT").await
    }

    /// Of replicas that start together, one migrates while the others wait.
    pub async fn migrate(self) -> Result<(), OpenError> {
        let client = &self.0;
        client
            .batch_execute(&format!("{BEGIN}; {BEFORE_MIGRATING}"))
            .await?;
        let facts =
            "SELECT current_setting('server_encoding'), to_regclass('toolgate_format') IS NOT NULL";
        let facts = client.query_one(facts, &[]).await?;
        let encoding: &str = facts.try_get(0)?;
        if !matches!(encoding, "UTF8" | "SQL_ASCII") {
            return Err(OpenError::Encoding(encoding.to_owned()));
        }
        // Asked first, since `IF NOT EXISTS` needs the right to create even when it does nothing.
        if !facts.try_get::<_, bool>(1)? {
            let create = "CREATE TABLE toolgate_format AS SELECT CAST(0 AS BIGINT) AS number";
            client.batch_execute(create).await?;
        }
        let format = client
            .query_one_scalar("SELECT number FROM toolgate_format", &[])
            .await?;
        for (number, script) in migrations::after(format, r#"TEXT COLLATE "C""#)? {
            client.batch_execute(&script).await?;
            client
                .execute("UPDATE toolgate_format SET number = $1", &[&number])
                .await?;
        }
        self.commit().await?;
        self.release();
        Ok(())
    }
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
