//! One key's waiting calls are not in front of another's.

use super::*;

/// Copies the greedy key's only call `count` times, under older ids.
fn multiply(setup: &Setup, count: usize, due_at: &str) {
    let columns = "agent, name, state, row_version, attempts, tool_version, created_at, expires_at, raw_arguments, arguments";
    setup.run_sql(&format!(
        "INSERT INTO calls (id, due_at, {columns}) \
         WITH RECURSIVE numbers (n) AS (SELECT 1000000 UNION ALL SELECT n + 1 FROM numbers WHERE n < 999999 + {count}) \
         SELECT 'call_0000000000000000000000000' || n, {due_at}, {columns} FROM numbers, calls WHERE agent = 'greedy'"
    ));
}

#[tokio::test]
async fn calls_queued_for_a_busy_tool_delay_none_for_an_idle_one_even_after_a_restart() {
    let (mut gate, executor) = (two_agents("").start().await, Executor::start().await);
    let blocked = json!({"url": executor.url("/blocked"), "timeout_ms": 600_000});
    gate.register(
        "busy",
        json!({"executor": blocked, "max_in_flight": 1, "approval": {}}),
    )
    .await;
    gate.register(
        "idle",
        json!({"executor": executor.at("/"), "approval": {}}),
    )
    .await;
    gate.key("greedy").call("busy", json!({})).await;
    let call = gate.key("other").call("idle", json!({})).await;
    for name in ["busy", "idle"] {
        let mut tool = gate.admin().get(&format!("/v1/tools/{name}")).await.body;
        tool = json!({"executor": tool["executor"], "max_in_flight": tool["max_in_flight"]});
        gate.register(name, tool).await;
    }
    gate.kill();
    gate.setup.run_sql(
        "UPDATE calls SET state = 'queued', due_at = NULL, expires_at = NULL, review = NULL",
    );
    // More than a process keeps the ids of.
    multiply(&gate.setup, 17_000, "NULL");
    gate.restart().await;

    assert_eq!(
        gate.key("other").outcome(&call).await.gist(),
        (200, "succeeded")
    );
    let batch = gate.key("other").post("/v1/batches", turn("idle", 3)).await;
    assert_eq!(batch["done"], true);
    // All but a few of them wait as rows.
    assert!(gate.metric(USED).await.unwrap() < 200.0 * 1024.0);
}

#[tokio::test]
async fn agents_take_turns_at_one_busy_tool() {
    let (gate, executor) = (two_agents("").start().await, Executor::start().await);
    let blocked = json!({"url": executor.url("/blocked"), "timeout_ms": 600_000});
    gate.register("busy", json!({"executor": blocked, "max_in_flight": 1}))
        .await;
    gate.key("greedy")
        .post("/v1/batches?wait=0", turn("busy", 128))
        .await;
    executor.received(1).await;
    // One is running, and one of each lane is in memory, each with 5 KiB.
    await_metric(&gate, USED, |used| used == 2.0 * 5120.0).await;
    gate.key("other")
        .post("/v1/batches?wait=0", turn("busy", 1))
        .await;
    await_metric(&gate, USED, |used| used == 3.0 * 5120.0).await;

    executor.release();
    let deliveries = executor.received(129).await;
    let place = deliveries
        .iter()
        .position(|it| it.body()["agent"] == "other");
    assert!(place < Some(16), "{place:?}");
}

#[tokio::test]
async fn a_hold_expires_ahead_of_another_keys_backlog() {
    let mut gate = two_agents("").start().await;
    gate.register("pay", json!({"approval": {}})).await;
    gate.key("greedy").call("pay", json!({})).await;
    let call = gate.key("other").call("pay", json!({})).await;
    gate.kill();
    multiply(&gate.setup, 20_000, "n");
    gate.setup
        .run_sql("UPDATE calls SET due_at = 5000000 WHERE agent = 'other'");
    gate.restart().await;

    let expired = gate.key("other").outcome(&call).await;
    assert_eq!(expired.gist(), (200, "APPROVAL_TIMEOUT"));
    assert!(gate.metric("toolgate_held_calls").await.unwrap() > 10_000.0);
}

#[tokio::test]
async fn damaged_rows_keep_no_later_hold_from_expiring() {
    let mut gate = two_agents("").start().await;
    gate.register("pay", json!({"approval": {}})).await;
    let call = gate.key("greedy").call("pay", json!({})).await;
    gate.kill();
    multiply(&gate.setup, 300, "n");
    gate.setup
        .run_sql("UPDATE calls SET context = 'damaged' WHERE due_at < 5000000");
    gate.setup
        .run_sql("UPDATE calls SET due_at = 5000000 WHERE context IS NULL");
    gate.restart().await;
    let expired = gate.key("greedy").outcome(&call).await;
    assert_eq!(expired.gist(), (200, "APPROVAL_TIMEOUT"));
}
