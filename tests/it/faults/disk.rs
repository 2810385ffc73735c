//! SQLite's disk: filling it, recovering, and giving space back. A limit on file size stands in for
//! its end, since that needs no privilege.

#![cfg(target_os = "linux")]

use rlimit::{INFINITY, Resource, prlimit};

use super::*;
use crate::reloading::{reload, try_reload};

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;
const FULL: &str = r#"toolgate_database_fault{kind="full"}"#;

fn on_disk_of(bytes: u64) -> Setup {
    let mut setup = Setup::new().on_sqlite();
    setup.file_size_limit = Some(bytes);
    setup
}

fn resize_disk(gate: &Gate, bytes: u64) {
    let process = gate.process_id().try_into().unwrap();
    prlimit(process, Resource::FSIZE, Some((bytes, INFINITY)), None).unwrap();
}

/// For a gate whose settings are in a file: ended calls are purged at once from the next start on.
fn end_retention(gate: &Gate) {
    std::fs::write(gate.setup.path("toolgate.toml"), "retention_ms = 1").unwrap();
}

async fn call_of(gate: &Gate, name: &str, bytes: u64) -> Reply {
    let text = "x".repeat(bytes.try_into().unwrap());
    let body = format!(r#"{{"name":"{name}","arguments":{{"text":"{text}"}}}}"#);
    gate.agent().post("/v1/calls", body).await
}

/// Makes calls of each size until one is refused. Returns the ids of the others.
async fn fill(gate: &Gate, name: &str, sizes: &[u64]) -> Vec<String> {
    let mut ids = Vec::new();
    for bytes in sizes {
        loop {
            let reply = call_of(gate, name, *bytes).await;
            if reply.status == 503 {
                break;
            }
            ids.push(reply.id().to_owned());
        }
    }
    ids
}

async fn assert_full(gate: &Gate) {
    assert_fault(gate, "full", "disk is full").await;
}

fn size(gate: &Gate, file: &str) -> u64 {
    gate.setup.path(file).metadata().unwrap().len()
}

async fn await_small_files(gate: &Gate) {
    let is_small = || size(gate, "toolgate.db") + size(gate, "toolgate.db-wal") < 7 * MIB;
    eventually("space to be given back", async || is_small().then_some(())).await;
}

#[tokio::test]
async fn a_disk_full_of_large_held_calls_recovers_once_they_end() {
    let setup = on_disk_of(44 * MIB).env("TOOLGATE_RETENTION_MS", "1");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    gate.register("pay", guarded(&executor)).await;
    let held = fill(&gate, "pay", &[8 * MIB - KIB, 512 * KIB, 64 * KIB]).await;
    assert_full(&gate).await;

    // Each end rewrites its call's row.
    for id in held {
        let path = format!("/v1/calls/{id}/cancel");
        assert_eq!(gate.agent().post(&path, "").await.gist().1, "CANCELLED");
    }
    await_ready(&gate).await;
    await_small_files(&gate).await;
    assert_eq!(gate.metric(FULL).await, Some(0.0));
    assert_eq!(call_of(&gate, "pay", 8 * MIB - KIB).await.status, 202);
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_start_on_a_full_disk_serves_reads_and_recovers() {
    for signal in ["KILL", "TERM"] {
        let mut gate = on_disk_of(10 * MIB).config("").start().await;
        let executor = Executor::start().await;
        gate.register("pay", json!({"executor": executor.at("/")}))
            .await;
        let paid = fill(&gate, "pay", &[256 * KIB, 32 * KIB]).await;
        gate.signal(signal);
        gate.exit_status().await;

        // What was left free is gone too.
        gate.setup.file_size_limit = Some(size(&gate, "toolgate.db"));
        gate.restart().await;
        assert_full(&gate).await;
        assert_eq!(call_of(&gate, "pay", 256 * KIB).await.status, 503);
        let succeeded = listed(&gate, "/v1/calls?status=succeeded").await;
        assert_eq!(succeeded.len(), paid.len());
        assert_eq!(executor.deliveries().len(), paid.len());

        end_retention(&gate);
        gate.restart().await;
        await_ready(&gate).await;
        await_small_files(&gate).await;
        assert_eq!(call_of(&gate, "pay", KIB).await.gist(), (200, "succeeded"));
    }
}

#[tokio::test]
async fn a_log_that_cannot_grow_stops_no_call() {
    let gate = on_disk_of(5 * MIB).start().await;
    gate.register("note", json!({})).await;
    // Each of these commits adds several pages to the log, and hardly any to the database.
    for _ in 0..400 {
        assert_eq!(call_of(&gate, "note", 1).await.gist(), (200, "cleared"));
    }
    assert_eq!(gate.metric(FULL).await, Some(0.0));
}

#[tokio::test]
async fn a_result_that_found_no_room_is_written_once_the_purge_has_made_some() {
    let setup = on_disk_of(8 * MIB).env("TOOLGATE_RETENTION_MS", "1");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    let output = format!("\"{}\"", "y".repeat(2 << 20));
    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}", output.len());
    executor.answer_raw(format!("{head}\r\n\r\n{output}"));
    let guarded_reader = json!({"executor": executor.at("/raw"), "approval": {}});
    gate.register("read", guarded_reader).await;
    gate.register("pay", guarded(&executor)).await;
    // The held call keeps the other from being purged.
    let turn = json!({"calls": [{"name": "read"}, {"name": "pay"}]});
    let batch = gate.agent().post("/v1/batches", turn).await;
    let read = batch["calls"][0]["id"].as_str().unwrap();
    let held = fill(&gate, "pay", &[128 * KIB]).await;

    let (path, approval) = (
        format!("/v1/approvals/{read}?wait=0"),
        json!({"decision": "approve"}),
    );
    gate.approver().post(&path, approval).await;
    gate.logged("a result could not be recorded yet").await;
    assert_full(&gate).await;
    for id in held {
        let path = format!("/v1/calls/{id}/cancel");
        let cancel = async || (gate.agent().post(&path, "").await.status == 200).then_some(());
        eventually("a cancellation", cancel).await;
    }
    let outcome = gate.agent().get(&format!("/v1/calls/{read}?wait=50")).await;
    assert_eq!(outcome.gist(), (200, "succeeded"));
    assert_eq!(executor.deliveries().len(), 1);
    await_ready(&gate).await;
}

#[tokio::test]
async fn what_a_start_could_not_record_is_recorded_when_there_is_room() {
    let setup = short_leases().on_sqlite().config("");
    let (mut gate, executor) = (setup.start().await, Executor::start().await);
    gate.register("pay", briefly_blocked(&executor)).await;
    let call = begin(&gate.agent(), "pay").await;
    executor.received(1).await;
    gate.kill();

    let rule = "rules.trial = { then = 'deny', mode = 'observe' }";
    std::fs::write(gate.setup.path("toolgate.toml"), rule).unwrap();
    gate.setup.file_size_limit = Some(32 * KIB);
    gate.restart().await;
    assert_full(&gate).await;
    assert_eq!(stored(&gate, &call).await.gist(), (202, "running"));
    assert_eq!(call_of(&gate, "pay", 1).await.status, 503);
    let refused = try_reload(&gate, "# none").await;
    assert_eq!(refused.status, 503);
    gate.logged("no room to record earlier changes").await;
    let with_key = format!("{rule}\nkeys.guest = {{ role = 'agent', token = 'guest-token' }}");
    assert_eq!(reload(&gate, &with_key).await, json!(["keys.guest"]));

    resize_disk(&gate, INFINITY);
    await_ready(&gate).await;
    assert_eq!(listed(&gate, "/v1/changes?name=rules/trial").await.len(), 1);
    await_gist(&gate, &call, (200, "OUTCOME_UNKNOWN")).await;
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn a_reload_that_finds_no_room_is_refused() {
    let gate = on_disk_of(10 * MIB).config("# none").start().await;
    resize_disk(&gate, 8 * KIB);
    let rule = "rules.trial = { then = 'deny', mode = 'observe' }";
    for _ in 0..2 {
        assert_eq!(try_reload(&gate, rule).await.status, 503);
    }
    assert_eq!(try_reload(&gate, "wach = true").await.status, 422);

    resize_disk(&gate, INFINITY);
    assert_eq!(reload(&gate, rule).await, json!(["rules.trial"]));
    for name in ["rules/trial", "config/reload"] {
        let changes = listed(&gate, &format!("/v1/changes?name={name}")).await;
        assert_eq!(changes.len(), 1, "{name}");
    }
}

#[tokio::test]
async fn keys_can_be_changed_on_a_full_disk() {
    let gate = on_disk_of(10 * MIB).config("# none").start().await;
    resize_disk(&gate, 8 * KIB);
    let token = "the-token-of-a-key-that-comes-and-goes";
    let client = gate
        .agent()
        .header("authorization", &format!("Bearer {token}"));
    let key = format!("keys.guest = {{ role = 'agent', token = '{token}' }}");
    for (config, status) in [(key.as_str(), 200), ("# none", 401)] {
        assert_eq!(reload(&gate, config).await, json!(["keys.guest"]));
        assert_eq!(client.get("/v1/tools").await.status, status);
    }

    resize_disk(&gate, INFINITY);
    await_ready(&gate).await;
    let changes = listed(&gate, "/v1/changes?name=config/reload").await;
    assert_eq!(changes.len(), 2);
}

/// As the releases without `auto_vacuum` left their files.
const EARLIER_FILE: &str = "PRAGMA auto_vacuum = NONE; VACUUM";

#[tokio::test]
async fn the_purge_gives_space_back_also_from_the_file_of_an_earlier_release() {
    for sql in ["", EARLIER_FILE] {
        let mut gate = Setup::new().on_sqlite().config("").start().await;
        gate.register("note", json!({})).await;
        gate.register("guarded", json!({"approval": {}})).await;
        for _ in 0..36 {
            call_of(&gate, "note", MIB).await;
        }
        // At the file's end, from where it has to be moved.
        let held = call_of(&gate, "guarded", 100 * KIB).await;
        let arguments = stored(&gate, &held).await["arguments"].clone();
        gate.kill();
        gate.setup.run_sql(sql);

        end_retention(&gate);
        gate.restart().await;
        await_small_files(&gate).await;
        gate.restart().await;
        assert_eq!(stored(&gate, &held).await["arguments"], arguments);
    }
}

#[tokio::test]
async fn a_large_file_of_an_earlier_release_is_rebuilt_by_a_start_that_has_room() {
    let mut gate = Setup::new().on_sqlite().start().await;
    gate.register("guarded", json!({"approval": {}})).await;
    let held = call_of(&gate, "guarded", KIB).await;
    gate.kill();
    gate.setup.run_sql(&format!(
        "{EARLIER_FILE}; CREATE TABLE kept AS SELECT zeroblob({0}); \
         CREATE TABLE purged AS SELECT zeroblob({0}); DROP TABLE purged",
        40 * MIB
    ));
    for (limit, sizes) in [(Some(20 * MIB), 80..82), (None, 40..42)] {
        gate.setup.file_size_limit = limit;
        gate.restart().await;
        assert!(sizes.contains(&(size(&gate, "toolgate.db") / MIB)));
        assert_eq!(stored(&gate, &held).await.gist(), (202, "pending_approval"));
    }
}
