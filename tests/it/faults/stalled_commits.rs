//! Commits that wait for a synchronous standby that has stopped.

use futures_util::future::join_all;

use super::pgbouncer::PgBouncer;
use super::standby::Replicated;
use super::*;

const STALLED: &str = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

async fn await_count(pair: &Replicated, rows: &str, is_enough: impl Fn(u32) -> bool) {
    let sql = format!("SELECT count(*) {rows}");
    let probe = async || is_enough(pair.primary.ask(&sql).await.parse().unwrap()).then_some(());
    eventually(rows, probe).await;
}

async fn await_never_ran(gate: &Gate, count: usize) {
    let never_ran = |call: &&Value| {
        call["status"] == "failed" && call["content"].as_str().unwrap().contains("nothing ran")
    };
    eventually("the claims to be undone", async || {
        (audit_trail(gate).await.iter().filter(never_ran).count() == count).then_some(())
    })
    .await;
}

async fn assert_rides_out_a_stopped_standby(pair: &mut Replicated, setup: Setup) {
    let setup = setup
        .env("TOOLGATE_DATABASE_CONNECTIONS", "4")
        .env("TOOLGATE_DATABASE_TIMEOUT_MS", "1500");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/")}))
        .await;
    gate.register("guarded", guarded(&executor)).await;
    let (agent, held) = (gate.agent(), gate.agent().call("guarded", json!({})).await);

    pair.standby.crash();
    // Calls that come together may share a commit, so it takes up to three rounds to fill the pool.
    let mut calls = Vec::new();
    for round in 1..=3 {
        calls.extend((0..4).map(|_| spawn_call(gate.agent(), "pay")));
        await_count(pair, STALLED, |count| count >= round).await;
    }
    let mut in_doubt = 0;
    for reply in join_all(calls).await {
        let reply = reply.unwrap().unwrap();
        assert_eq!(reply.gist(), (503, "UNAVAILABLE"));
        in_doubt += usize::from(reply.text.contains("may yet take effect"));
    }
    for reply in join_all((0..8).map(|_| agent.call("pay", json!({})))).await {
        assert_eq!(reply.gist(), (503, "UNAVAILABLE"));
    }
    let stalled = format!("SELECT count(*) {STALLED}");
    assert_eq!(pair.primary.ask(&stalled).await, "3");
    let backends = "FROM pg_stat_activity WHERE application_name = 'toolgate'";
    await_count(pair, backends, |count| count <= 5).await;
    assert_eq!(stored(&gate, &held).await.gist(), (202, "pending_approval"));
    assert_eq!(audit_trail(&gate).await.len(), 1);
    assert_eq!(gate.anonymous().get("/readyz").await.status, 503);

    pair.restart_standby().await;
    await_never_ran(&gate, in_doubt).await;
    assert_eq!(audit_trail(&gate).await.len(), 1 + in_doubt);
    await_ready(&gate).await;
    assert!(executor.deliveries().is_empty());
    assert_eq!(agent.call("pay", json!({})).await["ok"], true);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn they_stay_within_the_pool_and_their_calls_end_as_not_sent() {
    let mut pair = Replicated::start().await;
    let setup = pair.setup("");
    assert_rides_out_a_stopped_standby(&mut pair, setup).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn they_do_so_behind_a_pooler_too() {
    let mut pair = Replicated::start().await;
    let pooler = PgBouncer::start(&pair.primary, "").await;
    assert_rides_out_a_stopped_standby(&mut pair, pooler.setup("")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_sent_when_someone_cancels_the_wait() {
    let mut pair = Replicated::start().await;
    let setup = pair.setup("").env("TOOLGATE_DATABASE_TIMEOUT_MS", "50000");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/")}))
        .await;

    pair.standby.crash();
    let call = spawn_call(gate.agent(), "pay");
    await_count(&pair, STALLED, |count| count == 1).await;
    let cancel = format!("SELECT pg_cancel_backend(pid) {STALLED}");
    pair.primary.ask(&cancel).await;
    pair.restart_standby().await;
    assert_eq!(call.await.unwrap().unwrap().gist(), (503, "UNAVAILABLE"));
    await_never_ran(&gate, 1).await;
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_queued_call_whose_lease_ran_out_meanwhile_does_not_stay_unknown() {
    let mut pair = Replicated::start().await;
    let setup = pair
        .setup("")
        .env("TOOLGATE_DATABASE_TIMEOUT_MS", "1500")
        .env("TOOLGATE_LOG", "info,toolgate::pipeline=debug");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    let tool = json!({"executor": executor.at("/blocked"), "max_in_flight": 1});
    gate.register("pay", tool).await;
    begin(&gate.agent(), "pay").await;
    let queued = begin(&gate.agent(), "pay").await;

    pair.standby.crash();
    executor.release();
    gate.logged("a queued call has to wait").await;
    // So that another replica is the first to see the claim.
    gate.signal("STOP");
    pair.restart_standby().await;
    await_count(&pair, STALLED, |count| count == 0).await;
    let end_leases = "UPDATE calls SET due_at = 0 WHERE state = 'running'";
    pair.primary.ask(end_leases).await;
    let other = pair.setup("").start().await;
    await_gist(&other, &queued, (200, "OUTCOME_UNKNOWN")).await;

    gate.signal("CONT");
    await_never_ran(&other, 1).await;
    assert_eq!(executor.deliveries().len(), 1);
}
