//! `toolgate status`: a running gate at a glance.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::Stop;
use super::session::{Session, SessionFlags};
use super::table::{NAME_COLUMNS, Table};
use super::text::period;

const ERROR_COLUMNS: usize = 300;

/// Show a running gate's database, backlog, breakers, upstreams and unknown calls
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate status
  toolgate status --url https://gate.example.com --key-file admin.key --json

It needs an admin's key.

Exit codes: 0 if all is well; 1 if the database fails, a breaker is not closed, an upstream is not
connected or a call is unknown; 2 if it could not run.")]
pub struct Status {
    #[command(flatten)]
    session: SessionFlags,
}

#[derive(Deserialize)]
#[serde(expecting = "a status")]
struct Report {
    version: String,
    database: Database,
    breakers: Vec<Breaker>,
    upstreams: Vec<Upstream>,
    backlog: Option<Backlog>,
    unknown: Option<Unknown>,
}

#[derive(Deserialize)]
struct Database {
    kind: String,
    state: String,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Breaker {
    tool: String,
    state: String,
    failures: u32,
    retry_after_ms: Option<u64>,
}

#[derive(Deserialize)]
struct Upstream {
    name: String,
    connected: bool,
    error: Option<String>,
    changes: u64,
}

#[derive(Deserialize)]
struct Backlog {
    held: u64,
    oldest_held_ms: Option<u64>,
    queued: u64,
    running: u64,
    truncated: bool,
    notifications: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
struct Unknown {
    count: u64,
    truncated: bool,
    latest: Vec<UnknownCall>,
}

#[derive(Deserialize)]
struct UnknownCall {
    id: String,
    name: String,
    agent: String,
    #[serde(default)]
    names: HashMap<String, String>,
}

impl Status {
    pub(super) fn run(self) -> Result<(), Stop> {
        let session = Session::open(&self.session)?;
        let answer = session.get("/v1/status")?;
        session.print(&answer, Report::describe)?;
        match answer.value.is_well() {
            true => Ok(()),
            false => Err(Stop::Negative(Vec::new())),
        }
    }
}

fn counted(count: u64, is_cut: bool) -> String {
    format!("{count}{}", if is_cut { " or more" } else { "" })
}

/// Nothing if there are no rows.
fn section<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let limit = |heading| match heading {
        "ERROR" => ERROR_COLUMNS,
        _ => NAME_COLUMNS,
    };
    let mut table = Table::new(&headings.map(|heading| (heading, limit(heading))));
    rows.iter().for_each(|row| table.add(row));
    format!("\n{}", table.take())
}

impl Report {
    fn is_well(&self) -> bool {
        self.database.state == "ok"
            && self.breakers.is_empty()
            && self.upstreams.iter().all(|it| it.connected)
            && self.unknown.as_ref().is_some_and(|it| it.count == 0)
    }

    fn describe(&self) -> String {
        let breakers = self.breakers.iter().map(|it| {
            let probe = it.retry_after_ms.map(period).unwrap_or_default();
            [
                it.tool.clone(),
                it.state.clone(),
                it.failures.to_string(),
                probe,
            ]
        });
        let upstreams = self.upstreams.iter().map(|it| {
            let connected = if it.connected { "yes" } else { "no" };
            let error = it.error.clone().unwrap_or_default();
            [
                it.name.clone(),
                connected.into(),
                it.changes.to_string(),
                error,
            ]
        });
        let unknown = (self.unknown.iter().flat_map(|it| &it.latest)).map(|it| {
            let agent = it.names.get(&it.agent).unwrap_or(&it.agent);
            [it.id.clone(), it.name.clone(), agent.clone()]
        });
        self.summary()
            + &section(
                ["BREAKER", "STATE", "FAILURES", "PROBE IN"],
                breakers.collect(),
            )
            + &section(
                ["UPSTREAM", "CONNECTED", "CHANGES", "ERROR"],
                upstreams.collect(),
            )
            + &section(["UNKNOWN CALL", "TOOL", "AGENT"], unknown.collect())
    }

    fn summary(&self) -> String {
        let mut table = Table::without_headings(&[NAME_COLUMNS, ERROR_COLUMNS]);
        let Database { kind, state, error } = &self.database;
        let mut database = format!("{kind}, {state}");
        database.extend(error.iter().map(|error| format!(": {error}")));
        table.add(&["version", &self.version]);
        table.add(&["database", &database]);
        if let Some(backlog) = &self.backlog {
            // Only the highest can have reached the limit.
            let highest = backlog.held.max(backlog.queued).max(backlog.running);
            let calls = |count| counted(count, backlog.truncated && count == highest);
            let mut held = calls(backlog.held);
            held.extend(
                (backlog.oldest_held_ms).map(|ms| format!(", the oldest {} old", period(ms))),
            );
            table.add(&["held", &held]);
            table.add(&["queued", &calls(backlog.queued)]);
            table.add(&["running", &calls(backlog.running)]);
            for (receiver, count) in &backlog.notifications {
                table.add(&["notifications", &format!("{count} pending for {receiver}")]);
            }
        }
        if let Some(unknown) = &self.unknown {
            table.add(&["unknown", &counted(unknown.count, unknown.truncated)]);
        }
        match self.breakers.len() {
            0 => table.add(&["breakers", "all closed"]),
            count => table.add(&["breakers", &format!("{count} not closed")]),
        }
        table.take()
    }
}
