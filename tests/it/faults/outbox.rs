//! Notifications across crashes, shutdowns and replicas.

use std::collections::HashSet;

use super::relay::{Link, Relay};
use super::*;
use crate::notifications::{counted, receiver};

fn config(hook: &Executor, path: &str, on: &str) -> String {
    "tools.look = {}\n".to_owned() + &receiver("hook", &hook.url(path), &format!("on = ['{on}']"))
}

/// Ends `count` calls, and returns their ids.
async fn end_calls(gate: &Gate, count: usize) -> Vec<Value> {
    let turn = json!({"calls": vec![json!({"name": "look"}); count]});
    let batch = gate.agent().post("/v1/batches", turn).await;
    let calls = batch["calls"].as_array().unwrap().iter();
    calls.map(|call| call["id"].clone()).collect()
}

async fn pending(gate: &Gate) -> Option<f64> {
    gate.metric(r#"toolgate_notifications_pending{receiver="hook"}"#)
        .await
}

pub async fn await_empty_outbox(gate: &Gate) {
    eventually("the outbox", async || {
        (pending(gate).await == Some(0.0)).then_some(())
    })
    .await;
}

/// The first was cut off in flight, so it arrived twice under one id. Every other arrived once, in order.
fn assert_all_arrived(hook: &Executor, ids: &[Value]) {
    let deliveries = hook.deliveries();
    assert_eq!(
        deliveries[0].headers["webhook-id"],
        deliveries[1].headers["webhook-id"]
    );
    let told = deliveries[1..]
        .iter()
        .map(|sent| sent.body()["data"]["id"].clone());
    assert_eq!(told.collect::<Vec<_>>(), ids);
}

#[tokio::test]
async fn a_crash_loses_none() {
    let hook = Executor::start().await;
    let mut gate = short_leases()
        .config(&config(&hook, "/blocked", "ended"))
        .start()
        .await;
    let ids = end_calls(&gate, 50).await;
    hook.received(1).await;
    gate.kill();
    hook.release();
    gate.restart().await;
    await_empty_outbox(&gate).await;
    assert_all_arrived(&hook, &ids);
}

#[tokio::test]
async fn a_backlog_neither_holds_up_a_shutdown_nor_is_lost_in_it() {
    let hook = Executor::start().await;
    // A shutdown that waited for the receiver would outlast the test's time limit.
    let setup = Setup::new().env("TOOLGATE_SHUTDOWN_GRACE_MS", "3600000");
    let mut gate = setup
        .config(&config(&hook, "/blocked", "ended"))
        .start()
        .await;
    let mut ids = Vec::new();
    for _ in 0..10 {
        ids.extend(end_calls(&gate, 128).await);
    }
    hook.received(1).await;
    assert_eq!(pending(&gate).await, Some(1280.0));
    gate.signal("TERM");
    assert!(gate.exit_status().await.success());
    assert!(is_checkpointed(&gate));

    hook.release();
    gate.restart().await;
    await_empty_outbox(&gate).await;
    assert_all_arrived(&hook, &ids);
}

#[tokio::test]
async fn a_call_that_ends_during_a_shutdown_is_still_told_of() {
    // A shutdown sends for only a second, which a busy machine can miss.
    let hook = eventually("a quick shutdown, or the notification", async || {
        let (hook, executor) = (Executor::start().await, Executor::start().await);
        let mut gate = Setup::new()
            .config(&config(&hook, "/", "ended"))
            .start()
            .await;
        gate.register(
            "pay",
            json!({"executor": {"url": executor.url("/blocked")}}),
        )
        .await;
        begin(&gate.agent(), "pay").await;
        executor.received(1).await;
        gate.signal("TERM");
        gate.logged("draining").await;
        let released = std::time::Instant::now();
        executor.release();
        assert!(gate.exit_status().await.success());
        (released.elapsed().as_secs() < 1 || !hook.deliveries().is_empty()).then_some(hook)
    })
    .await;
    assert_eq!(hook.deliveries().len(), 1);
}

#[tokio::test]
async fn one_that_cannot_be_read_holds_up_no_other() {
    let hook = Executor::start().await;
    let setup = Setup::new()
        .on_sqlite()
        .config(&config(&hook, "/", "ended"));
    let gate = setup.start().await;
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let id = format!("notification_{:012x}", now - 1);
    let damaged = format!("INSERT INTO notifications VALUES ('{id}', 'hook', 'x', x'00')");
    gate.setup.run_sql(&damaged);
    end_calls(&gate, 1).await;
    hook.received(1).await;
    await_empty_outbox(&gate).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_paused_replica_does_not_send_what_another_has_sent_meanwhile() {
    let (hook, shared) = (Executor::start().await, Setup::new());
    let replica = || {
        shared
            .replica()
            .config(&config(&hook, "/blocked", "ended"))
            .start()
    };
    let mut first = replica().await;
    let ids = end_calls(&first, 30).await;
    hook.received(1).await;
    first.signal("STOP");
    let other = replica().await;
    hook.release();
    await_empty_outbox(&other).await;
    first.signal("CONT");
    first.signal("TERM");
    first.exit_status().await;
    assert_all_arrived(&hook, &ids);
}

#[tokio::test]
async fn a_call_whose_notification_cannot_be_stored_is_not_stored_either() {
    let hook = Executor::start().await;
    let gate = Setup::new()
        .config(&config(&hook, "/", "held"))
        .start()
        .await;
    gate.register("pay", json!({"approval": {}})).await;
    gate.setup.run_sql("DROP TABLE notifications");
    assert_eq!(gate.agent().call("pay", json!({})).await.status, 503);
    assert!(audit_trail(&gate).await.is_empty());
    // No receiver wants this one, so nothing is written for it.
    assert_eq!(
        gate.agent().call("look", json!({})).await.gist(),
        (200, "cleared")
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_replica_sends_what_a_dead_one_left() {
    let (hook, shared) = (Executor::start().await, Setup::new());
    let replica = || {
        shared
            .replica()
            .config(&config(&hook, "/blocked", "ended"))
            .start()
    };
    let mut first = replica().await;
    let ids = end_calls(&first, 50).await;
    hook.received(1).await;
    let others = [replica().await, replica().await];
    first.kill();
    hook.release();
    await_empty_outbox(&others[0]).await;
    assert_all_arrived(&hook, &ids);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_late_result_is_a_new_message_and_no_second_call() {
    let (hook, executor) = (Executor::start().await, Executor::start().await);
    let config = config(&hook, "/", "unknown");
    let other = short_leases().config(&config).start().await;
    let (cut_off, relay) = Relay::start(other.setup.replica().config(&config)).await;
    other.register("pay", briefly_blocked(&executor)).await;
    let call = begin(&cut_off.agent(), "pay").await;
    relay.set(Link::Cut);
    executor.release();
    counted(&other, "hook", "delivered", 1).await;
    relay.set(Link::Open);
    await_gist(&other, &call, (200, "succeeded")).await;

    let told = hook.received(2).await;
    let statuses = told
        .iter()
        .map(|sent| sent.body()["data"]["status"].clone());
    assert_eq!(statuses.collect::<Value>(), json!(["unknown", "succeeded"]));
    let ids: HashSet<_> = told
        .iter()
        .map(|sent| &sent.headers["webhook-id"])
        .collect();
    assert_eq!(ids.len(), 2);
    cut_off.logged("call resolved").await;
    let mut counted_calls = Vec::new();
    for gate in [&other, &cut_off] {
        let metrics = gate.admin().get("/metrics").await.text;
        let series = metrics
            .lines()
            .filter(|line| line.starts_with("toolgate_calls_total"));
        counted_calls.extend(series.map(String::from));
    }
    let once = r#"toolgate_calls_total{code="OUTCOME_UNKNOWN",status="unknown",tool="pay"} 1"#;
    assert_eq!(counted_calls, [once]);
}
