//! What a start makes of a restored database, on either store.

use super::*;

const CONFIG: &str = "
tools.look = {}
tools.step = { sequential = true, idempotent = true, executor.url = 'EXECUTOR/blocked' }
tools.next.executor.url = 'EXECUTOR/'
rules.once = { when = 'has(arguments.ask)', then = 'hold', remember_ms = 600_000 }";

async fn mark(gate: &mut Gate) {
    gate.kill();
    run_in(&gate.setup, &["mark-restored"]).await.says(0, &[]);
}

async fn restore(gate: &mut Gate) {
    mark(gate).await;
    gate.restart().await;
}

/// The ids of one call that is with its executor, and of `queued` that wait for it.
async fn blocked_turn(gate: &Gate, executor: &Executor, queued: usize) -> Vec<String> {
    let (mut calls, sent) = (vec![json!({"name": "step"})], executor.deliveries().len());
    calls.extend((0..queued).map(|n| json!({"name": "next", "arguments": {"n": n}})));
    let batch = (gate
        .agent()
        .post("/v1/batches?wait=0", json!({"calls": calls})))
    .await;
    executor.received(sent + 1).await;
    let calls = batch["calls"].as_array().unwrap().iter();
    calls
        .map(|call| call["id"].as_str().unwrap().into())
        .collect()
}

async fn approve_anew(gate: &Gate, id: &str) -> Reply {
    let decision = json!({"decision": "approve", "revision": stored(gate, id).await["revision"]});
    (gate
        .approver()
        .post(&format!("/v1/approvals/{id}?wait=50"), decision))
    .await
}

async fn assert_restored(gate: &Gate, id: &str, gist: (u16, &str)) {
    let call = stored(gate, id).await;
    assert_eq!((call.gist(), &call["restored"]), (gist, &json!(true)));
}

#[tokio::test]
async fn nothing_is_sent_without_a_new_decision() {
    let (mut gate, executor) = office(Setup::new(), CONFIG).await;
    let ended = gate.agent().call("next", json!({})).await;
    let turn = blocked_turn(&gate, &executor, 2).await;
    let half = gate.agent().call("refund", json!({})).await;
    gate.key("ann").approve(&half).await;
    // It must not expire as if it had never run.
    mark(&mut gate).await;
    (gate.setup).run_sql("UPDATE calls SET due_at = 0 WHERE state = 'pending_approval'");
    gate.restart().await;

    assert_restored(&gate, &turn[0], UNKNOWN).await;
    for id in [&turn[1], &turn[2], half.id()] {
        assert_restored(&gate, id, HELD).await;
    }
    assert_eq!(stored(&gate, half.id()).await["approvals"], json!([]));
    assert!(stored(&gate, ended.id()).await["restored"].is_null());
    assert_eq!(
        gate.approver().get("/v1/inbox").await["calls"][0]["restored"],
        true
    );
    assert_eq!(executor.deliveries().len(), 2);

    assert_eq!(
        approve_anew(&gate, &turn[1]).await.gist(),
        (200, "succeeded")
    );
    let cancel = format!("/v1/calls/{}/cancel", turn[2]);
    assert_eq!(gate.agent().post(&cancel, "").await.gist(), UNKNOWN);
    let denied = gate
        .key("ann")
        .decide(&half, json!({"decision": "deny"}))
        .await;
    assert_eq!(denied.gist(), (200, "APPROVAL_DENIED"));
    assert_eq!(executor.deliveries().len(), 3);
}

#[tokio::test]
async fn a_restore_counts_once_and_a_second_one_counts_again() {
    let (mut gate, _executor) = office(Setup::new(), "").await;
    let old = gate.agent().call("refund", json!({})).await;
    restore(&mut gate).await;
    let revision = stored(&gate, old.id()).await["revision"].clone();
    let approval = json!({"decision": "approve", "revision": revision});
    assert_eq!(gate.key("ann").decide(&old, approval).await.gist(), HELD);
    let new = gate.agent().call("refund", json!({})).await;
    gate.key("ann").approve(&new).await;
    let approvals = async |gate: &Gate| {
        let (old, new) = (stored(gate, old.id()).await, stored(gate, new.id()).await);
        [old, new].map(|call| call["approvals"].as_array().unwrap().len())
    };

    // As for a replica that read the mark before another had settled it.
    gate.kill();
    gate.setup.run_sql("UPDATE restore_mark SET is_settled = 0");
    gate.restart().await;
    assert_eq!(approvals(&gate).await, [1, 1]);
    restore(&mut gate).await;
    assert_eq!(approvals(&gate).await, [0, 0]);
}

#[tokio::test]
async fn a_first_start_that_stops_halfway_sends_nothing_and_the_next_goes_on() {
    let (mut gate, executor) = office(Setup::new().on_sqlite(), CONFIG).await;
    let turn = blocked_turn(&gate, &executor, 80).await;
    mark(&mut gate).await;
    gate.setup.run_sql(&format!(
        "CREATE TRIGGER trip BEFORE UPDATE ON calls WHEN old.id = '{}' BEGIN SELECT RAISE(ABORT, 'tripped'); END",
        turn[70]
    ));
    run_in(&gate.setup, &["serve"]).await.says(2, &["tripped"]);
    let database = rusqlite::Connection::open(gate.setup.path("toolgate.db")).unwrap();
    let sql = "SELECT count(DISTINCT state) FROM calls WHERE batch_position > 0";
    assert_eq!(database.query_row(sql, [], |row| row.get(0)), Ok(2));
    database.execute_batch("DROP TRIGGER trip").unwrap();

    gate.restart().await;
    let status = gate.admin().get("/v1/status").await;
    assert_eq!(
        (&status["backlog"]["held"], &status["unknown"]["count"]),
        (&json!(80), &json!(1))
    );
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn an_agent_starts_nothing_without_a_new_decision() {
    let (mut gate, _executor) = office(Setup::new(), CONFIG).await;
    let start = async |gate: &Gate, call: &Reply| {
        let agent = gate.agent().header("idempotency-key", "k");
        agent
            .post(&format!("/v1/calls/{}/start", call.id()), "{}")
            .await
    };
    let cleared = gate.agent().call("look", json!({})).await;
    let started = gate.agent().call("look", json!({})).await;
    assert_eq!(start(&gate, &started).await["status"], "running");
    restore(&mut gate).await;

    assert_eq!(
        start(&gate, &started).await.gist(),
        (409, "ALREADY_STARTED")
    );
    assert_restored(&gate, started.id(), UNKNOWN).await;
    let (path, result) = (
        format!("/v1/calls/{}/result", started.id()),
        r#"{"status":"succeeded"}"#,
    );
    assert_eq!(
        gate.agent().post(&path, result).await.gist(),
        (200, "succeeded")
    );

    assert_eq!(start(&gate, &cleared).await.gist(), (409, "NOT_CLEARED"));
    assert_restored(&gate, cleared.id(), HELD).await;
    assert_eq!(
        approve_anew(&gate, cleared.id()).await.gist(),
        (200, "cleared")
    );
    for call in [cleared, gate.agent().call("look", json!({})).await] {
        assert_eq!(start(&gate, &call).await["status"], "running");
    }
}

#[tokio::test]
async fn grants_end_and_release_no_restored_call() {
    let (mut gate, _executor) = office(Setup::new(), CONFIG).await;
    let ask = async |gate: &Gate| {
        let agent = gate.agent().header("toolgate-context", "session=s");
        agent.call("look", json!({"ask": true})).await
    };
    let remember = json!({"decision": "approve", "remember": true});
    gate.approver().decide(&ask(&gate).await, remember).await;
    let granted = ask(&gate).await;
    assert_eq!(granted.gist(), (200, "cleared"));
    restore(&mut gate).await;

    assert_eq!(ask(&gate).await.gist(), HELD);
    (gate
        .agent()
        .post(&format!("/v1/calls/{}/start", granted.id()), "{}"))
    .await;
    let call = stored(&gate, granted.id()).await;
    assert_eq!((call.gist(), &call["needs"][0]["have"]), (HELD, &json!(0)));
}

#[tokio::test]
async fn receivers_are_told_under_ids_that_they_have_not_seen() {
    let hook = Executor::start().await;
    let url = hook.url("");
    let receivers = format!(
        "notifications.a.url = '{url}/a'\nnotifications.b = {{ url = '{url}/b', format = 'slack' }}"
    );
    let (mut gate, _executor) = office(Setup::new(), &receivers).await;
    let call = gate.agent().call("pay", json!({})).await;
    // A clean stop gives up the receivers' leases.
    hook.received(2).await;
    gate.signal("TERM");
    gate.exit_status().await;
    restore(&mut gate).await;
    let told = async |path: &str, words: &str| {
        let is_it = |it: &Delivery| it.path == path && it.text.contains(words);
        eventually(words, async || hook.deliveries().into_iter().find(is_it)).await
    };
    told("/b", "may have run already").await;
    let held = told("/a", r#""restored":true"#).await;
    assert_eq!(held.body()["type"], "call.held");
    assert_ne!(held.headers["webhook-id"], format!("{}_1", call.id()));
}
