//! A call as a row of `calls`. Each column has one entry here, from which all its SQL is made.

use std::sync::LazyLock;

use super::StoreError;
use super::presence::{self, HELD};
use super::row::{Cell, Row, Stored};
use super::sized::{SizedTable, bytes_of};
use crate::model::{
    BatchPosition, Call, ErrorCode, Json, Principal, Review, SpanRef, short_digest,
};
use crate::runtime::Room;

/// In every format a stored error begins with this, and then its code.
pub const ERROR_START: &str = r#"{"code":""#;

/// The code in the start of a stored error.
pub fn error_code(start: &str) -> Option<ErrorCode> {
    let (name, _) = start.strip_prefix(ERROR_START)?.split_once('"')?;
    serde_json::from_value(name.into()).ok()
}

pub struct Column {
    pub name: &'static str,
    pub write: fn(&Call) -> Result<Cell, StoreError>,
    read: fn(&mut Call, &Row) -> Result<(), StoreError>,
}

/// A column that holds one field of a call.
macro_rules! field {
    ($name:literal, $($path:ident).+) => {
        Column {
            name: $name,
            write: |call| call.$($path).+.to_cell(),
            read: |call, row| row.get($name).map(|value| call.$($path).+ = value),
        }
    };
}

impl Column {
    /// A column that is only searched, or that another column's entry reads.
    const fn derived(name: &'static str, write: fn(&Call) -> Result<Cell, StoreError>) -> Self {
        Self {
            name,
            write,
            read: |_, _| Ok(()),
        }
    }
}

/// The columns that are written once, with the new call.
pub const FIXED: &[Column] = &[
    field!("id", id),
    field!("name", name),
    field!("filter_name", filter),
    field!("executors_only", executors_only),
    field!("traceparent", trace.traceparent),
    field!("tracestate", trace.tracestate),
    Column {
        name: "span",
        write: |call| call.span.map(|span| span.to_string()).to_cell(),
        read: |call, row| {
            call.span = (row.get::<Option<String>>("span")?).and_then(|it| SpanRef::parse(&it));
            Ok(())
        },
    },
    field!("context", context),
    field!("own_tool", own_tool),
    field!("withdraw_after_ms", withdraw_after_ms),
    Column::derived("user_digest", |call| {
        call.user().map(short_digest).to_cell()
    }),
    Column::derived("session_digest", |call| {
        call.session().map(short_digest).to_cell()
    }),
    field!("raw_arguments", raw_arguments),
    field!("raw_arguments_bytes", raw_arguments_bytes),
    field!("created_at", created_at),
    Column::derived("agent", |call| call.agent.name.to_cell()),
    Column {
        name: "principal",
        write: |call| call.agent.to_cell(),
        read: |call, row| {
            call.agent = match row.get("principal")? {
                Some(principal) => principal,
                None => Principal::named(row.get("agent")?),
            };
            Ok(())
        },
    },
    Column {
        name: "batch_id",
        write: |call| Ok(call.batch.as_ref().map(|at| at.batch_id.as_str()).into()),
        read: |call, row| {
            if let Some(batch_id) = row.get("batch_id")? {
                call.batch = Some(BatchPosition {
                    batch_id,
                    position: row.get("batch_position")?,
                    sequential: row.get("sequential")?,
                });
            }
            Ok(())
        },
    },
    Column::derived("batch_position", |call| {
        call.batch.as_ref().map(|at| at.position).to_cell()
    }),
    Column::derived("sequential", |call| {
        call.batch.as_ref().map(|at| at.sequential).to_cell()
    }),
];

/// The columns that every transition writes.
pub const CHANGING: &[Column] = &[
    field!("state", state),
    field!("row_version", row_version),
    field!("repairs", repairs),
    field!("tool_version", tool_version),
    field!("held_at", held_at),
    field!("expires_at", expires_at),
    field!("decision", decision),
    field!("audience", audience),
    // Read after `expires_at` and `decision`.
    Column {
        name: "review",
        write: |call| match call.review == Review::default() {
            true => Ok(Review::NULL),
            false => call.review.to_cell(),
        },
        read: |call, row| {
            call.review = match (row.get("review")?, call.expires_at) {
                (Some(review), _) => review,
                (None, None) => Review::default(),
                (None, Some(_)) => {
                    Review::of_earlier_format(call.decision.as_ref().filter(|_| call.is_approved()))
                }
            };
            Ok(())
        },
    },
    field!("claim", claim),
    field!("attempts", attempts),
    field!("started_at", started_at),
    field!("ended_at", ended_at),
    field!("output", outcome.output),
    field!("error", outcome.error),
    field!("mcp_result", outcome.mcp_result),
    field!("resolution", resolution),
    field!("reporting", reporting),
    Column::derived("decided_at", |call| call.hold_ended_at().to_cell()),
    // Empty when equal to `raw_arguments`, so that most calls store their arguments once.
    Column {
        name: "arguments",
        write: |call| match &call.arguments {
            Some(arguments) if *arguments == call.raw_arguments => Ok("".into()),
            other => other.to_cell(),
        },
        read: |call, row| {
            call.arguments = match row.get::<Option<Json>>("arguments")? {
                Some(text) if text.as_str().is_empty() => Some(row.get("raw_arguments")?),
                other => other,
            };
            Ok(())
        },
    },
];

pub fn columns() -> impl Iterator<Item = &'static Column> {
    FIXED.iter().chain(CHANGING)
}

/// The names of all the columns, for an `INSERT`.
pub static NAMES: LazyLock<String> = LazyLock::new(|| {
    let names: Vec<_> = columns().map(|column| column.name).collect();
    names.join(", ")
});

/// What a `SELECT` must give to [`read`].
static SELECTED: LazyLock<String> = LazyLock::new(|| {
    let last_seen = presence::column(&format!("{HELD} OR batch_id IS NOT NULL"));
    format!("{}, {last_seen}", *NAMES)
});

/// The size of a row: that of every column whose text comes from outside.
pub static BYTES: LazyLock<String> = LazyLock::new(|| {
    bytes_of(&[
        "raw_arguments",
        "arguments",
        "repairs",
        "own_tool",
        "context",
        "review",
        "decision",
        "resolution",
        "output",
        "mcp_result",
        "error",
    ])
});

pub static TABLE: LazyLock<SizedTable> = LazyLock::new(|| SizedTable {
    name: "calls",
    columns: &SELECTED,
    bytes: &BYTES,
});

pub fn read(row: &Row, room: &Room) -> Result<Call, StoreError> {
    let mut call = Call {
        room: room.clone(),
        last_seen_at: row.get("last_seen_at")?,
        ..Call::default()
    };
    columns().try_for_each(|column| (column.read)(&mut call, row))?;
    Ok(call)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::config::Role;
    use crate::model::{CallError, Context, IdKind, Need, Outcome, State, Timestamp, Transition};
    use crate::store::{Statement, testing};

    /// No `..`, so that a new field does not compile until it is given a value here.
    fn full_call() -> Call {
        let text = |text: &str| Json::string(text);
        let principal = Arc::new(Principal {
            name: "agent".into(),
            role: Some(Role::Agent),
            groups: vec!["finance".into()],
            filter: Some("own".into()),
            issuer: Some("https://id.example.com".into()),
            claimed: None,
        });
        let decision = json!({"decision": "deny", "by": principal, "at": Timestamp(1), "reason": "No", "edited": true});
        let resolution = json!({"by": "admin", "at": Timestamp(2), "reason": "Found"});
        let repairs = json!([{"kind": "number", "path": "/a", "message": "Read"}]);
        let own_tool =
            json!({"description": "Pays", "parameters": {"maximum": 1.5}, "repair": true});
        let reporting =
            json!({"reporter": {"callback": {"token_digests": ["a"]}}, "report_digest": "b"});
        let review = json!({
            "rules": [{"rule": "large", "is_enforced": true, "error": "when: no number"}],
            "needs": [Need::of_tool(12)],
            "approvals": [{"by": principal, "at": Timestamp(13), "revision": 14, "remember": 13}],
            "revision": 14,
            "edited_by": "approver",
            "is_counted": true,
        });
        Call {
            context: Context::from_form(b"user=u%00&session=s").unwrap(),
            review: serde_json::from_value(review).unwrap(),
            audience: vec!["finance".into()],
            id: IdKind::Call.generate().0,
            agent: principal,
            name: "pay".into(),
            filter: Some("paying".into()),
            executors_only: true,
            batch: Some(BatchPosition {
                batch_id: "batch_1".into(),
                position: 3,
                sequential: true,
            }),
            trace: crate::model::TraceContext {
                traceparent: Some("trace".into()),
                tracestate: Some("state".into()),
            },
            span: Some(SpanRef {
                trace_id: 17,
                span_id: 18,
                flags: 1,
            }),
            held_at: Some(Timestamp(19)),
            raw_arguments: text("raw"),
            raw_arguments_bytes: Some(16),
            created_at: Timestamp(4),
            state: State::Failed,
            row_version: 5,
            arguments: Some(text("read")),
            repairs: serde_json::from_value(repairs).unwrap(),
            tool_version: Some(6),
            expires_at: Some(Timestamp(7)),
            decision: serde_json::from_value(decision).unwrap(),
            claim: Some(8),
            attempts: 9,
            started_at: Some(Timestamp(10)),
            ended_at: Some(Timestamp(11)),
            outcome: Outcome {
                output: Some(text("output")),
                error: Some(CallError::interrupted()),
                mcp_result: Some(text("result")),
            },
            resolution: serde_json::from_value(resolution).unwrap(),
            own_tool: serde_json::from_value(own_tool).unwrap(),
            withdraw_after_ms: Some(15),
            reporting: serde_json::from_value(reporting).unwrap(),
            last_seen_at: None,
            room: Room::default(),
        }
    }

    #[tokio::test]
    async fn every_field_is_stored_and_a_wrong_type_is_an_error() {
        let (settings, _folder) = testing::settings();
        let (store, call) = (testing::open(&settings).await, full_call());
        let new = Transition::create(call.clone());
        assert!(store.commit(None, &[new], &[]).await.unwrap());
        let stored = store.call_again(&call).await.unwrap().unwrap();
        assert_eq!(format!("{stored:#?}"), format!("{call:#?}"));

        let damage = Statement::new("UPDATE calls SET attempts = 'many'", []);
        store.database.write(vec![damage]).await.unwrap();
        let error = store.call_again(&call).await.unwrap_err().to_string();
        assert!(error.contains("attempts"), "{error}");
    }
}
