//! Recording calls and their changes.

use std::sync::LazyLock;

use super::call_row::{self, CHANGING, COLUMNS, FIXED};
use super::database::{Cell, Row};
use super::{Statement, Store, StoreError};
use crate::config::Filter;
use crate::model::{Call, IdKind, State, Timestamp};

/// Calls removed by one purge, few enough that other writes hardly wait.
const PURGE_STEP: i64 = 200;

/// An idempotency key, and a digest of what was asked under it.
#[derive(Clone, Debug)]
pub struct Key {
    pub text: String,
    pub fingerprint: String,
}

impl Key {
    pub(super) fn cells(key: Option<&Self>) -> [Cell; 2] {
        [
            key.map(|key| key.text.as_str()).into(),
            key.map(|key| key.fingerprint.as_str()).into(),
        ]
    }
}

/// A call in the state to be stored.
#[derive(Clone, Debug)]
pub struct Write {
    pub call: Call,
    /// How long until it expires, if it is held, or until its lease runs out, if it is running.
    pub due_in_ms: Option<u64>,
    /// The catalog revision that led to this state. The write fails if its tool has changed since.
    pub judged_at: Option<i64>,
}

impl From<Call> for Write {
    fn from(call: Call) -> Self {
        Self {
            call,
            due_in_ms: None,
            judged_at: None,
        }
    }
}

impl Write {
    fn cells(&self) -> [Cell; 2] {
        [
            self.due_in_ms
                .and_then(|due| i64::try_from(due).ok())
                .into(),
            self.judged_at.into(),
        ]
    }
}

/// What must hold of the stored call for a change to apply.
#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// Nobody has changed it since it was read.
    Unchanged,
    /// That, and its time has not run out.
    InTime,
    /// That, and its time has run out.
    Overdue,
    /// It is still running under this claim.
    Running(i64),
    /// This is its latest claim, and it has no known result. A late answer settles `unknown`.
    Unsettled(i64),
}

// ?1 is the time until it is due, ?2 the revision.
const TOOL_UNCHANGED: &str =
    "NOT EXISTS (SELECT 1 FROM tools WHERE tools.revision > ?2 AND tools.name =";

static INSERT: LazyLock<String> = LazyLock::new(|| {
    let columns = [&FIXED[..], &CHANGING, &["idempotency_key", "fingerprint"]].concat();
    let values: Vec<String> = (3..)
        .take(columns.len())
        .map(|number| format!("?{number}"))
        .collect();
    format!(
        "INSERT INTO calls (step, due_at, {}) SELECT 0, now_ms() + ?1, {} WHERE {TOOL_UNCHANGED} ?5) ON CONFLICT DO NOTHING",
        columns.join(", "),
        values.join(", "),
    )
});

fn update_sql(condition: &str) -> String {
    let changes: Vec<String> = (5..)
        .zip(CHANGING)
        .map(|(number, column)| format!("{column} = ?{number}"))
        .collect();
    format!(
        "UPDATE calls SET step = step + 1, due_at = now_ms() + ?1, {} \
         WHERE id = ?3 AND {condition} AND {TOOL_UNCHANGED} calls.name)",
        changes.join(", "),
    )
}

pub(super) fn insert_statement(write: &Write, key: Option<&Key>) -> Result<Statement, StoreError> {
    let cells = write
        .cells()
        .into_iter()
        .chain(call_row::fixed(&write.call));
    let cells = cells
        .chain(call_row::changing(&write.call)?)
        .chain(Key::cells(key));
    Ok(Statement::new(INSERT.as_str(), cells.collect::<Vec<_>>()))
}

pub(super) fn read_calls(rows: Vec<Row>) -> Result<Vec<Call>, StoreError> {
    rows.into_iter()
        .map(|mut row| call_row::read(&mut row))
        .collect()
}

impl Store {
    /// False if its key is taken or its tool has changed.
    pub async fn insert_call(&self, write: &Write, key: Option<&Key>) -> Result<bool, StoreError> {
        self.database
            .write(vec![insert_statement(write, key)?])
            .await
    }

    /// False if `condition` does not hold or its tool has changed.
    pub async fn update_call(
        &self,
        write: &Write,
        condition: Condition,
    ) -> Result<bool, StoreError> {
        // `+ 0` and `|| ''` keep the planner on the primary key.
        static SQL: LazyLock<[String; 5]> = LazyLock::new(|| {
            [
                "step = ?4",
                "step = ?4 AND due_at + 0 > now_ms()",
                "step = ?4 AND due_at + 0 <= now_ms()",
                "claim = ?4 AND state || '' = 'running'",
                // For `IN`, SQLite would build a temporary table each time.
                "claim = ?4 AND (state || '' = 'running' OR state || '' = 'queued' OR state || '' = 'unknown')",
            ]
            .map(update_sql)
        });
        let ([unchanged, in_time, overdue, running, unsettled], call) = (&*SQL, &write.call);
        let (sql, expected) = match condition {
            Condition::Unchanged => (unchanged, call.step),
            Condition::InTime => (in_time, call.step),
            Condition::Overdue => (overdue, call.step),
            Condition::Running(claim) => (running, claim),
            Condition::Unsettled(claim) => (unsettled, claim),
        };
        let cells = write
            .cells()
            .into_iter()
            .chain([call.id.as_str().into(), expected.into()]);
        let cells: Vec<_> = cells.chain(call_row::changing(call)?).collect();
        self.database
            .write(vec![Statement::new(sql.as_str(), cells)])
            .await
    }

    pub(super) async fn calls_where(
        &self,
        condition: &str,
        parameters: impl Into<Vec<Cell>>,
    ) -> Result<Vec<Call>, StoreError> {
        let statement = Statement::new(
            format!("SELECT {COLUMNS} FROM calls WHERE {condition}"),
            parameters,
        );
        read_calls(self.database.read(statement).await?)
    }

    pub async fn call(&self, id: &str) -> Result<Option<Call>, StoreError> {
        if !IdKind::Call.accepts(id) {
            return Ok(None);
        }
        Ok(self.calls_where("id = ?1", [id.into()]).await?.pop())
    }

    /// The stored call, if it has changed since `call` was read.
    pub async fn newer_call(&self, call: &Call) -> Result<Option<Call>, StoreError> {
        Ok(self
            .calls_where(
                "id = ?1 AND step > ?2",
                [call.id.as_str().into(), call.step.into()],
            )
            .await?
            .pop())
    }

    /// The call made under a key, and its fingerprint.
    pub async fn call_by_key(
        &self,
        agent: &str,
        key: &str,
    ) -> Result<Option<(Call, String)>, StoreError> {
        let sql = format!(
            "SELECT {COLUMNS}, fingerprint FROM calls WHERE agent = ?1 AND idempotency_key = ?2"
        );
        let row = self
            .database
            .read(Statement::new(sql, [agent.into(), key.into()]))
            .await?
            .pop();
        row.map(|mut row| Ok((call_row::read(&mut row)?, row.text()?)))
            .transpose()
    }

    async fn ids(&self, statement: Statement) -> Result<Vec<String>, StoreError> {
        self.database
            .read(statement)
            .await?
            .iter_mut()
            .map(Row::text)
            .collect()
    }

    /// Some of the held calls that have expired and the running ones whose lease has run out.
    pub async fn overdue_calls(&self) -> Result<Vec<String>, StoreError> {
        let parts = [State::Held, State::Running].map(|state| {
            format!(
                "SELECT id FROM (SELECT id FROM calls WHERE state = '{}' AND due_at <= now_ms() \
                 ORDER BY due_at LIMIT 256) AS part",
                state.name()
            )
        });
        self.ids(Statement::new(parts.join(" UNION ALL "), []))
            .await
    }

    pub async fn running_calls(&self) -> Result<Vec<String>, StoreError> {
        self.ids(Statement::new(
            "SELECT id FROM calls WHERE state = 'running'",
            [],
        ))
        .await
    }

    /// Queued calls, of one batch or of all, that wait for no other call.
    pub async fn runnable_calls(&self, batch: Option<&str>) -> Result<Vec<String>, StoreError> {
        let mut statement = Statement::new("SELECT id FROM calls AS own WHERE ", []);
        let among = match batch {
            Some(batch) => format!(
                "batch_id = {} AND state || '' = 'queued'",
                statement.bind(batch)
            ),
            None => "state = 'queued'".to_owned(),
        };
        statement.push(&among);
        statement.push(
            " AND NOT EXISTS (SELECT 1 FROM calls AS earlier WHERE own.sequential = 1 AND earlier.batch_id = own.batch_id \
             AND earlier.batch_position < own.batch_position AND earlier.ended_at IS NULL) ORDER BY id || '' LIMIT 1024",
        );
        self.ids(statement).await
    }

    /// With a filter, only the calls of the tools that it passes.
    pub async fn held_count(&self, filter: Option<&Filter>) -> Result<i64, StoreError> {
        // Without names, the index alone answers.
        let sql = match filter {
            Some(_) => {
                "SELECT count(*), name FROM calls WHERE state = 'pending_approval' GROUP BY name"
            }
            None => "SELECT count(*) FROM calls WHERE state = 'pending_approval'",
        };
        let mut total = 0;
        for mut row in self.database.read(Statement::new(sql, [])).await? {
            let (count, name) = (row.integer()?, row.optional_text().unwrap_or_default());
            if filter.is_none_or(|filter| filter.passes(&name)) {
                total += count;
            }
        }
        Ok(total)
    }

    /// Removes some of what ended before `cutoff`, and tells whether there was any. A batch goes
    /// first, once all of it is that old, and its calls after it, so it is never seen in part.
    pub async fn purge(&self, cutoff: Timestamp) -> Result<bool, StoreError> {
        let step = |kind: IdKind, sql| {
            Statement::new(
                sql,
                [
                    kind.floor(cutoff).as_str().into(),
                    cutoff.0.into(),
                    PURGE_STEP.into(),
                ],
            )
        };
        let batches = step(
            IdKind::Batch,
            "DELETE FROM batches WHERE id IN (SELECT id FROM batches WHERE id < ?1 AND NOT EXISTS \
             (SELECT 1 FROM calls WHERE batch_id = batches.id AND (ended_at IS NULL OR ended_at >= ?2)) ORDER BY id LIMIT ?3)",
        );
        let calls = step(
            IdKind::Call,
            "DELETE FROM calls WHERE id IN (SELECT id FROM calls WHERE id < ?1 AND ended_at < ?2 AND NOT EXISTS \
             (SELECT 1 FROM batches WHERE batches.id = calls.batch_id) ORDER BY id LIMIT ?3)",
        );
        Ok(self.database.write(vec![batches]).await? | self.database.write(vec![calls]).await?)
    }
}
