//! What an operator wants to know at a glance. What needs no database is told while that is down.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::Services;
use crate::dispatch::ConnectionState;
use crate::model::{Names, Status, Timestamp};
use crate::registry::{BreakerState, Catalog};
use crate::store::{AuditFilter, CallCounts, CallQuery, Fault, MAX_COUNT, Search, StoreError};
use crate::upstream::Upstream;

/// A database that hangs must not hide the rest.
const DATABASE_TIME: Duration = Duration::from_secs(3);
const LATEST_UNKNOWN: usize = 10;

/// Breakers and upstreams are this replica's. Counts are those of all replicas.
#[derive(Serialize, ToSchema)]
pub struct GateStatus {
    /// Of toolgate, such as `0.1.0`.
    version: &'static str,
    /// Whether calls can be stored.
    database: DatabaseStatus,
    /// Those that are not closed.
    breakers: Vec<TrippedBreaker>,
    /// Every MCP server behind the gate.
    upstreams: Vec<UpstreamStatus>,
    /// Null if the database cannot be read.
    backlog: Option<Backlog>,
    /// Null if the database cannot be read.
    unknown: Option<UnknownCalls>,
}

#[derive(Serialize, ToSchema)]
struct DatabaseStatus {
    /// As the setting `database_url` chooses.
    kind: DatabaseKind,
    /// Unless it is `ok`, `/readyz` answers 503.
    state: DatabaseState,
    /// Why it is not `ok`.
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum DatabaseKind {
    Sqlite,
    Postgres,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum DatabaseState {
    Ok,
    Full,
    Corrupt,
    Down,
}

#[derive(Serialize, ToSchema)]
struct TrippedBreaker {
    /// The tool's name.
    tool: String,
    /// `open` rejects calls, and `half_open` lets one through as a probe.
    state: BreakerState,
    /// Consecutive failures.
    failures: u32,
    /// While it is open: the time until a probe is let through.
    retry_after_ms: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct UpstreamStatus {
    /// As in the config file's `[upstreams.NAME]`.
    name: String,
    /// False while it is down or connecting.
    connected: bool,
    /// Why it is down or, while it is connecting, why it last was.
    error: Option<String>,
    /// How many changes to its tools wait to be accepted.
    changes: usize,
}

#[derive(Serialize, ToSchema)]
struct Backlog {
    /// Calls that wait for approval.
    held: i64,
    /// The time since the oldest held call was made.
    oldest_held_ms: Option<u64>,
    /// Free to be sent, and waiting for their turn.
    queued: i64,
    /// With an executor, or waiting for their result to be reported.
    running: i64,
    /// Whether a count of calls has stopped at 100,000.
    truncated: bool,
    /// By receiver: those that are not yet sent.
    notifications: BTreeMap<String, i64>,
}

#[derive(Serialize, ToSchema)]
struct UnknownCalls {
    /// Calls that may have run, and that nobody has settled.
    count: i64,
    /// Whether the count has stopped at 100,000.
    truncated: bool,
    /// The newest ten.
    latest: Vec<UnknownCall>,
}

#[derive(Serialize, ToSchema)]
struct UnknownCall {
    /// For `POST /v1/calls/{id}/resolve`.
    id: String,
    /// The tool.
    name: String,
    /// Who asked: the name of a key, or `ISSUER#SUBJECT`.
    agent: String,
    /// What to show for `agent`, unless that is a key.
    #[serde(skip_serializing_if = "Names::is_empty")]
    #[schema(required = false)]
    names: Names,
}

impl Services {
    pub async fn status(&self) -> GateStatus {
        let (health, calls) = tokio::join!(
            in_time(self.check_database()),
            in_time(self.waiting_calls())
        );
        let (state, error) = match (health, &calls) {
            (Ok(Some(fault @ Fault::Full)), _) => (DatabaseState::Full, Some(fault.to_string())),
            (Ok(Some(fault)), _) => (DatabaseState::Corrupt, Some(fault.to_string())),
            (Err(error), _) => (DatabaseState::Down, Some(error)),
            (Ok(None), Err(error)) => (DatabaseState::Down, Some(error.clone())),
            (Ok(None), Ok(_)) => (DatabaseState::Ok, None),
        };
        let kind = match self.store.is_shared() {
            true => DatabaseKind::Postgres,
            false => DatabaseKind::Sqlite,
        };
        let (backlog, unknown) = calls.ok().unzip();
        let assemble = || {
            let catalog = self.registry.snapshot();
            let mut upstreams = Vec::new();
            for upstream in self.upstreams.all() {
                upstreams.push(UpstreamStatus::new(&upstream, &catalog));
            }
            GateStatus {
                version: env!("CARGO_PKG_VERSION"),
                database: DatabaseStatus { kind, state, error },
                breakers: tripped_breakers(&catalog),
                upstreams,
                backlog,
                unknown,
            }
        };
        self.cpu.run(0, true, assemble).await
    }

    async fn waiting_calls(&self) -> Result<(Backlog, UnknownCalls), StoreError> {
        let CallCounts {
            held,
            queued,
            running,
            unknown,
            oldest_held,
        } = self.store.count_calls().await?;
        let pending = self.notifier.pending().await?;
        let age = |made| u64::try_from(Timestamp::now().since(made).as_millis()).ok();
        let backlog = Backlog {
            held,
            oldest_held_ms: oldest_held.and_then(age),
            queued,
            running,
            truncated: [held, queued, running].contains(&MAX_COUNT),
            notifications: pending.into_iter().collect(),
        };
        let unknown = UnknownCalls {
            count: unknown,
            truncated: unknown == MAX_COUNT,
            latest: match unknown {
                0 => Vec::new(),
                _ => self.latest_unknown().await?,
            },
        };
        Ok((backlog, unknown))
    }

    async fn latest_unknown(&self) -> Result<Vec<UnknownCall>, StoreError> {
        let filter = AuditFilter {
            status: Some(Status::Unknown),
            ..AuditFilter::default()
        };
        let query = CallQuery::Audit(&filter, None);
        let page = (self
            .store
            .list_summaries(&query, &Search::default(), None, LATEST_UNKNOWN))
        .await?;
        let calls = page.items.into_iter().map(|call| UnknownCall {
            id: call.id,
            name: call.name,
            agent: call.agent,
            names: Names::of(call.principal.as_deref()),
        });
        Ok(calls.collect())
    }
}

impl UpstreamStatus {
    fn new(upstream: &Upstream, catalog: &Catalog) -> Self {
        let (connected, error) = match &*upstream.server.state.borrow() {
            ConnectionState::Connected(_) => (true, None),
            ConnectionState::Connecting(why) => (false, why.clone()),
            ConnectionState::Down(why) => (false, Some(why.clone())),
        };
        Self {
            name: upstream.name.clone(),
            connected,
            error,
            changes: upstream.changes(catalog).len(),
        }
    }
}

fn tripped_breakers(catalog: &Catalog) -> Vec<TrippedBreaker> {
    let tripped = catalog.all().filter_map(|tool| {
        let report = tool.admission.breaker_report();
        (report.state != BreakerState::Closed).then(|| TrippedBreaker {
            tool: tool.name.clone(),
            state: report.state,
            failures: report.failures,
            retry_after_ms: report.retry_after_ms,
        })
    });
    tripped.collect()
}

async fn in_time<T>(read: impl Future<Output = Result<T, StoreError>>) -> Result<T, String> {
    match timeout(DATABASE_TIME, read).await {
        Ok(answer) => answer.map_err(|error| error.to_string()),
        Err(_) => Err(format!("no answer within {} s", DATABASE_TIME.as_secs())),
    }
}
