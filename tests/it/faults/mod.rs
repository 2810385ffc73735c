//! The promises under faults: repeats, crashes, outages, shutdown and replicas.
//! Tests that need PostgreSQL are ignored here, and run by `.ci/postgres`.

#![cfg(unix)]

mod cluster;
mod crashes;
mod damage;
mod disk;
mod handover;
mod hosts;
mod libpq;
mod outages;
mod outbox;
mod pgbouncer;
mod policy_replicas;
mod poolers;
mod postgres_setup;
mod random_kills;
mod relay;
mod repeats;
mod replicas;
mod rolling_updates;
mod shared_commits;
mod stalled_commits;
mod standby;
mod upgrades;
mod upkeep;

use reqwest::Method;

use crate::support::{Client, Executor, Gate, Reply, Setup, Value, eventually, json};

/// Leases that end with the call's own deadline, so that replicas soon take back a lost claim.
fn short_leases() -> Setup {
    Setup::new().env("TOOLGATE_LEASE_MARGIN_MS", "100")
}

/// A tool whose calls stay in flight until the executor is released, or for three seconds.
fn briefly_blocked(executor: &Executor) -> Value {
    json!({"executor": {"url": executor.url("/blocked"), "timeout_ms": 3000}})
}

/// `tool` with one more field.
fn with(mut tool: Value, field: &str, value: Value) -> Value {
    tool[field] = value;
    tool
}

fn guarded(executor: &Executor) -> Value {
    json!({"executor": executor.at("/"), "approval": {}})
}

fn keyed(gate: &Gate, key: &str) -> Client {
    gate.agent().header("idempotency-key", key)
}

fn for_user(agent: &Client, user: &str) -> Client {
    (agent.clone()).header("toolgate-context", &format!("user={user}"))
}

/// The configuration of an approver's key for each name and group.
fn approver_keys(people: &[(&str, &str)]) -> String {
    let key = |(name, group): &(&str, &str)| {
        format!("[keys.{name}]\nrole = 'approver'\ngroups = ['{group}']\ntoken = '{name}-token'\n")
    };
    people.iter().map(key).collect()
}

/// Makes a call without waiting for its executor.
async fn begin(client: &Client, name: &str) -> Reply {
    let reply = client.post("/v1/calls?wait=0", json!({"name": name})).await;
    assert_eq!(reply.gist(), (202, "running"));
    reply
}

/// Makes a call and waits in the background.
fn spawn_call(client: Client, name: &str) -> tokio::task::JoinHandle<reqwest::Result<Reply>> {
    let body = json!({"name": name}).to_string();
    tokio::spawn(async move { client.try_send(Method::POST, "/v1/calls", body).await })
}

/// The call with its history.
async fn stored(gate: &Gate, call: &Reply) -> Reply {
    gate.admin().get(&format!("/v1/calls/{}", call.id())).await
}

async fn await_gist(gate: &Gate, call: &Reply, gist: (u16, &str)) {
    let probe = async || (stored(gate, call).await.gist() == gist).then_some(());
    eventually(&format!("{gist:?}"), probe).await;
}

async fn await_ready(gate: &Gate) {
    let probe = async || (gate.anonymous().get("/readyz").await.status == 200).then_some(());
    eventually("readiness", probe).await;
}

/// Whether a stopped gate has left nothing in SQLite's log.
fn is_checkpointed(gate: &Gate) -> bool {
    let log = std::fs::read(gate.setup.path("toolgate.db-wal"));
    log.unwrap_or_default().iter().all(|byte| *byte == 0)
}

/// `/readyz` names a fault of SQLite with `words`, and the metrics show it under `kind`.
async fn assert_fault(gate: &Gate, kind: &str, words: &str) {
    let probe = gate.anonymous().get("/readyz").await;
    assert_eq!(probe.gist(), (503, "UNAVAILABLE"));
    assert!(probe.text.contains(words), "{probe:?}");
    let series = |name| format!(r#"toolgate_database_{name}{{kind="{kind}"}}"#);
    assert_eq!(gate.metric(&series("fault")).await, Some(1.0));
    assert!(gate.metric(&series("errors_total")).await >= Some(1.0));
}

/// Every item that a listing gives, page after page. `path` ends in its query.
async fn listed(gate: &Gate, path: &str) -> Vec<Value> {
    let (admin, mut items, mut cursor) = (gate.admin(), Vec::new(), String::new());
    let field = if path.starts_with("/v1/changes") {
        "changes"
    } else {
        "calls"
    };
    loop {
        let page = admin.get(&format!("{path}{cursor}")).await;
        assert_eq!(page.status, 200, "{page:?}");
        items.extend(page[field].as_array().unwrap().iter().cloned());
        match page["next_cursor"].as_str() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => return items,
        }
    }
}

async fn audit_trail(gate: &Gate) -> Vec<Value> {
    listed(gate, "/v1/calls?limit=1000").await
}

/// Races an approval, a denial and a cancellation for each of many calls, spread over `gates`.
async fn assert_one_winner(gates: &[&Gate]) {
    let executor = Executor::start().await;
    gates[0].register("pay", guarded(&executor)).await;
    let mut approved = Vec::new();
    for round in 0..12 {
        let gate = |offset: usize| gates[(round + offset) % gates.len()];
        let call = gate(0).agent().call("pay", json!({"round": round})).await;
        let id = call.id();
        let mut rivals = [
            (
                gate(0).approver(),
                format!("/v1/approvals/{id}"),
                r#"{"decision":"approve"}"#,
                "succeeded",
            ),
            (
                gate(1).approver(),
                format!("/v1/approvals/{id}"),
                r#"{"decision":"approve"}"#,
                "succeeded",
            ),
            (
                gate(1).approver(),
                format!("/v1/approvals/{id}"),
                r#"{"decision":"deny"}"#,
                "APPROVAL_DENIED",
            ),
            (
                gate(0).agent(),
                format!("/v1/calls/{id}/cancel"),
                "",
                "CANCELLED",
            ),
        ];
        rivals.rotate_left(round % 4);
        let race = rivals
            .iter()
            .map(|(client, path, body, _)| client.post(path, body));
        let replies = futures_util::future::join_all(race).await;
        let winners: Vec<_> = replies
            .iter()
            .zip(&rivals)
            .filter(|(reply, _)| reply.status != 409)
            .collect();
        let [(reply, (.., ending))] = winners[..] else {
            panic!("expected one winner: {replies:?}");
        };
        assert!(reply.status < 300, "{reply:?}");
        assert_eq!(gate(1).agent().outcome(&call).await.gist(), (200, *ending));
        approved.extend((*ending == "succeeded").then(|| json!({"round": round})));
    }
    assert_eq!(executor.arguments(), approved);
}
