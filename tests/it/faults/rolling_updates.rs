//! A rolling update: an old replica that lacks what a new one's calls need.

use crate::support::*;

const KEY: &str = "[keys.newcomer]\nrole = 'agent'\ntoken = 'newcomer-token'\n";

fn tool_file(executor: &Executor, fields: &str) -> String {
    format!(
        "[tools.pay]\nexecutor = {{ url = '{}' }}\n{fields}\n",
        executor.url("/")
    )
}

/// The new replica has `config`. The old one has none, and leaves calls to it for `handover_ms`.
async fn old_and_new(config: &str, handover_ms: &str) -> (Gate, Gate) {
    let setup = Setup::new().env("TOOLGATE_HANDOVER_MS", handover_ms);
    tokio::join!(setup.replica().start(), setup.config(config).start())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_approval_at_a_replica_without_the_tool_or_the_key_is_sent_by_another() {
    let executor = Executor::start().await;
    let (old, new) = old_and_new(&(tool_file(&executor, "approval = {}") + KEY), "600000").await;
    old.register(
        "stored",
        json!({"executor": executor.at("/"), "approval": {}}),
    )
    .await;
    for (key, tool) in [("agent", "pay"), ("newcomer", "stored")] {
        let call = new.key(key).call(tool, json!({"amount": 1})).await;
        let edit = json!({"decision": "approve", "arguments": {"amount": 2}});
        assert_eq!(
            old.approver().decide(&call, edit).await.gist(),
            (503, "UNAVAILABLE")
        );
        assert_eq!(old.approver().approve(&call).await.gist(), (202, "running"));
        assert_eq!(new.key(key).outcome(&call).await.gist(), (200, "succeeded"));
    }
    assert_eq!(executor.arguments(), vec![json!({"amount": 1}); 2]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn its_sweep_leaves_the_others_queued_calls_alone() {
    let executor = Executor::start().await;
    let config = tool_file(&executor, "max_in_flight = 1").replace("/'", "/blocked'");
    let (old, new) = old_and_new(&config, "600000").await;
    let turn = json!({"calls": vec![json!({"name": "pay"}); 5]});
    let batch = new.agent().post("/v1/batches?wait=0", turn).await;
    executor.received(1).await;
    // Only a sweep starts this call, and with the new replica stopped, only the old one's.
    old.register("marker", json!({"approval": {}})).await;
    let marker = old.agent().call("marker", json!({})).await;
    old.register("marker", json!({})).await;
    new.signal("STOP");
    old.setup.run_sql(
        "UPDATE calls SET state = 'queued', review = NULL, expires_at = NULL WHERE name = 'marker'",
    );
    assert_eq!(old.agent().outcome(&marker).await.gist(), (200, "cleared"));

    new.signal("CONT");
    executor.release();
    let batch = old
        .agent()
        .get(&format!("/v1/batches/{}?wait=50", batch.id()))
        .await;
    let calls = batch["calls"].as_array().unwrap();
    assert!(calls.iter().all(|call| call["ok"] == true), "{batch:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_call_that_no_replica_takes_ends_after_the_handover() {
    let executor = Executor::start().await;
    let (old, mut new) = old_and_new(&tool_file(&executor, "approval = {}"), "500").await;
    let call = new.agent().call("pay", json!({})).await;
    new.kill();
    assert_eq!(old.approver().approve(&call).await.gist(), (202, "running"));
    assert_eq!(
        old.agent().outcome(&call).await.gist(),
        (200, "UNKNOWN_TOOL")
    );
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_hold_that_expires_there_says_so() {
    let config = tool_file(&Executor::start().await, "approval = {}");
    let (old, mut new) = old_and_new(&config, "600000").await;
    let call = new.agent().call("pay", json!({})).await;
    new.kill();
    old.setup.run_sql("UPDATE calls SET due_at = 0");
    assert_eq!(
        old.agent().outcome(&call).await.gist(),
        (200, "APPROVAL_TIMEOUT")
    );
}
