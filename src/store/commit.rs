//! The one write that changes calls: their transitions and all that follows from them, in one
//! transaction.

use std::sync::LazyLock;

use super::call_row::{self, CHANGING, NAMES};
use super::database::Effect;
use super::row::{Cell, Stored};
use super::{Notification, Statement, Store, StoreError, backlog, grants, presence, totals};
use crate::model::{Batch, IdempotencyKey, Precondition, Transition};

// Each statement that writes a call begins with the same parameters: ?1 is the time until
// the call is due, ?2 the catalog's revision, and ?3 the tool's name.
const TOOL_UNCHANGED: &str =
    "NOT EXISTS (SELECT 1 FROM tools WHERE tools.revision > ?2 AND tools.name = ?3)";

/// The number of the first parameter that is a column of [`call_row`].
const FIRST_COLUMN: usize = 6;

static INSERT: LazyLock<String> = LazyLock::new(|| {
    let values = (FIRST_COLUMN..).zip(call_row::columns());
    let values: Vec<_> = values.map(|(number, _)| format!("?{number}")).collect();
    format!(
        "INSERT INTO calls (due_at, idempotency_key, fingerprint, {}) \
         SELECT now_ms() + ?1, ?4, ?5, {} WHERE {TOOL_UNCHANGED}",
        *NAMES,
        values.join(", "),
    )
});

/// Only a key can be taken already, and looking for that costs PostgreSQL a step.
static INSERT_WITH_KEY: LazyLock<String> =
    LazyLock::new(|| format!("{} ON CONFLICT DO NOTHING", *INSERT));

fn update(due_at: &str, conditions: &[&str]) -> String {
    let changes: Vec<_> = (FIRST_COLUMN..)
        .zip(CHANGING)
        .map(|(number, column)| format!("{} = ?{number}", column.name))
        .collect();
    format!(
        "UPDATE calls SET due_at = {due_at}, {} WHERE id = ?4 AND {}",
        changes.join(", "),
        [&["row_version = ?5"], conditions].concat().join(" AND "),
    )
}

/// `+ 0` keeps the planner on the primary key.
const IN_TIME: &str = "due_at + 0 > now_ms()";
const DUE_ANEW: &str = "now_ms() + ?1";
const DUE_NO_LATER: &str = "CASE WHEN now_ms() + ?1 < due_at THEN now_ms() + ?1 ELSE due_at END";

static UPDATE: LazyLock<String> = LazyLock::new(|| update(DUE_ANEW, &[TOOL_UNCHANGED]));
/// For a result, which counts whatever has become of its tool.
static UPDATE_FOR_ANY_TOOL: LazyLock<String> = LazyLock::new(|| update(DUE_ANEW, &[]));
static UPDATE_IN_TIME: LazyLock<String> =
    LazyLock::new(|| update(DUE_ANEW, &[TOOL_UNCHANGED, IN_TIME]));
static UPDATE_STILL_HELD: LazyLock<String> =
    LazyLock::new(|| update(DUE_NO_LATER, &[TOOL_UNCHANGED, IN_TIME]));

/// The row of a batch whose calls are stored with it.
pub struct NewBatch(Statement);

impl NewBatch {
    pub fn new(batch: &Batch, key: Option<&IdempotencyKey>) -> Result<Self, StoreError> {
        let [key, fingerprint] = key_cells(key);
        Ok(Self(Statement::new(
            "INSERT INTO batches (id, agent, format, call_references, unhandled, idempotency_key, fingerprint) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO NOTHING",
            [
                batch.id.to_cell()?,
                batch.agent.to_cell()?,
                batch.format.to_cell()?,
                serde_json::to_string(&batch.references)?.to_cell()?,
                batch.unhandled.to_cell()?,
                key,
                fingerprint,
            ],
        )))
    }

    /// The size of its row.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

impl Store {
    /// Stores all of it. False, with nothing stored, if a precondition does not hold, a key is
    /// taken, or a call's tool has changed, its total or its key's cap has filled, or its grant has ended.
    pub async fn commit(
        &self,
        batch: Option<NewBatch>,
        transitions: &[Transition],
        notifications: &[Notification],
    ) -> Result<bool, StoreError> {
        let mut statements = Vec::from_iter(batch.map(|batch| batch.0));
        for transition in transitions {
            statements.push(statement(transition)?);
            statements.extend(abridge(transition)?);
            statements.extend(index_rules(transition));
            statements.extend(presence::statement(transition));
        }
        // The calls of one commit are of one agent.
        let capped =
            |it: &Transition| Some(backlog::within_cap(&it.call.agent.name, it.max_pending?));
        statements.extend(transitions.iter().find_map(capped).into_iter().flatten());
        let releases: Vec<_> = transitions.iter().filter_map(Transition::release).collect();
        statements.extend(totals::statements(&releases)?);
        statements.extend(grants::statements(&releases)?);
        statements.extend(notifications.iter().map(Notification::insert));
        self.database.write(statements).await
    }
}

fn statement(transition: &Transition) -> Result<Statement, StoreError> {
    let call = &transition.call;
    let read_version = || [call.id.as_str().into(), (call.row_version - 1).into()];
    let (sql, own, fixed) = match &transition.precondition {
        Precondition::New(None) => (&INSERT, key_cells(None), call_row::FIXED),
        Precondition::New(key) => (&INSERT_WITH_KEY, key_cells(key.as_ref()), call_row::FIXED),
        _ if transition.keeps_deadline => (&UPDATE_STILL_HELD, read_version(), &[][..]),
        Precondition::Unchanged if transition.catalog_revision.is_none() => {
            (&UPDATE_FOR_ANY_TOOL, read_version(), &[][..])
        }
        Precondition::Unchanged | Precondition::Abandoned => (&UPDATE, read_version(), &[][..]),
        Precondition::InTime => (&UPDATE_IN_TIME, read_version(), &[][..]),
    };
    let mut cells = Vec::with_capacity(FIRST_COLUMN + fixed.len() + CHANGING.len());
    cells.extend([
        transition.due_in.map_or(i64::NULL, Cell::from),
        transition.catalog_revision.into(),
        call.name.as_str().into(),
    ]);
    cells.extend(own);
    for column in fixed.iter().chain(CHANGING) {
        cells.push((column.write)(call)?);
    }
    let effect = match transition.precondition {
        Precondition::New(_) => Effect::AddsCall,
        _ => Effect::Rewrites(call.raw_arguments.as_str().len()),
    };
    Ok(Statement::new(sql.as_str(), cells).with_effect(effect))
}

/// A new call is stored abridged in the first place.
fn abridge(transition: &Transition) -> Result<Option<Statement>, StoreError> {
    let call = &transition.call;
    if !transition.abridges || transition.from.is_none() {
        return Ok(None);
    }
    Ok(Some(Statement::new(
        "UPDATE calls SET raw_arguments = ?2, raw_arguments_bytes = ?3, own_tool = ?4 WHERE id = ?1",
        [
            call.id.to_cell()?,
            call.raw_arguments.to_cell()?,
            call.raw_arguments_bytes.to_cell()?,
            call.own_tool.to_cell()?,
        ],
    )))
}

fn index_rules(transition: &Transition) -> impl Iterator<Item = Statement> {
    transition.new_rules().iter().map(|applied| {
        // A rule that was observed and is now enforced has its row, and the statement must change one.
        Statement::new(
            "INSERT INTO call_rules (call_id, rule) VALUES (?1, ?2) ON CONFLICT (call_id, rule) DO UPDATE SET rule = ?2",
            [transition.call.id.as_str().into(), applied.rule.as_str().into()],
        )
    })
}

fn key_cells(key: Option<&IdempotencyKey>) -> [Cell; 2] {
    [
        key.map(|key| key.text.as_str()).into(),
        key.map(|key| key.fingerprint.as_str()).into(),
    ]
}
