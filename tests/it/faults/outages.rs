//! A store that fails: a full disk, and a PostgreSQL that is down, hung or half heard.

use super::relay::{Link, Relay};
use super::*;

/// While `set_broken(true)` holds, nothing is acknowledged or sent, and afterwards nothing is lost.
async fn assert_safe_through_outage(gate: &Gate, set_broken: impl Fn(bool)) {
    let (agent, executor) = (gate.agent(), Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/blocked")}))
        .await;
    gate.register("guarded", guarded(&executor)).await;
    let held = agent.call("guarded", json!({})).await;
    let in_flight = spawn_call(gate.agent(), "pay");
    executor.received(1).await;

    set_broken(true);
    executor.release();
    let unrecorded = in_flight.await.unwrap().unwrap();
    assert_eq!(unrecorded.gist(), (202, "running"));
    assert_eq!(
        unrecorded.headers["location"],
        format!("/v1/calls/{}", unrecorded.id())
    );
    let (admin, approver, retrying) = (gate.admin(), gate.approver(), keyed(gate, "k"));
    let refused = tokio::join!(
        agent.call("pay", json!({})),
        retrying.call("pay", json!({})),
        agent.post("/v1/batches", json!({"calls": [{"name": "pay"}]})),
        approver.approve(&held),
        admin.put("/v1/tools/new", json!({})),
    );
    for reply in <[Reply; 5]>::from(refused) {
        assert_eq!(reply.gist(), (503, "UNAVAILABLE"));
    }
    assert_eq!(agent.validate("pay", json!({})).await["ok"], true);
    assert_eq!(agent.get("/healthz").await.status, 200);

    set_broken(false);
    await_gist(gate, &unrecorded, (200, "succeeded")).await;
    assert_eq!(stored(gate, &held).await.gist(), (202, "pending_approval"));
    assert_eq!(admin.get("/v1/tools/new").await.status, 404);
    assert_eq!(
        (audit_trail(gate).await.len(), executor.deliveries().len()),
        (2, 1)
    );
    assert_eq!(
        retrying.call("pay", json!({})).await.gist(),
        (200, "succeeded")
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_stops_calls_and_loses_nothing() {
    use rlimit::{INFINITY, Resource, prlimit};
    let gate = Setup::new().on_sqlite().start().await;
    let process = gate.process_id().try_into().unwrap();
    assert_safe_through_outage(&gate, |is_full| {
        let bytes = if is_full { 0 } else { INFINITY };
        prlimit(process, Resource::FSIZE, Some((bytes, INFINITY)), None).unwrap();
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_is_down_or_hung_stops_calls_and_loses_nothing() {
    for fault in [Link::Cut, Link::Frozen] {
        let (gate, relay) =
            Relay::start(Setup::new().env("TOOLGATE_DATABASE_TIMEOUT_MS", "2000")).await;
        assert_safe_through_outage(&gate, |is_broken| {
            relay.set(if is_broken { fault } else { Link::Open })
        })
        .await;

        relay.set(fault);
        assert_eq!(gate.anonymous().get("/readyz").await.status, 503);
        relay.set(Link::Open);
        await_ready(&gate).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn stale_pooled_connections_fail_no_call() {
    let ((gate, relay), executor) = (Relay::start(Setup::new()).await, Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/")}))
        .await;
    let agent = gate.agent();
    for link in [Link::Open, Link::Stale] {
        relay.set(link);
        for reply in
            futures_util::future::join_all((0..8).map(|_| agent.call("pay", json!({})))).await
        {
            assert_eq!(reply.gist(), (200, "succeeded"));
        }
    }
    assert_eq!(executor.deliveries().len(), 16);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_claim_that_was_not_confirmed_is_not_sent_and_says_so() {
    let ((gate, relay), executor) = (Relay::start(Setup::new()).await, Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/")}))
        .await;
    relay.set(Link::LosesConfirmation);
    let refused = keyed(&gate, "k").call("pay", json!({})).await;
    assert_eq!(refused.status, 503);
    assert!(refused.text.contains("same Idempotency-Key"), "{refused:?}");

    let repeat = keyed(&gate, "k").call("pay", json!({})).await;
    assert_eq!(repeat.gist(), (200, "EXECUTION_FAILURE"));
    assert!(repeat.content().contains("nothing ran"), "{repeat:?}");
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_approval_or_a_result_that_was_not_confirmed_still_counts_once() {
    let ((gate, relay), executor) = (Relay::start(Setup::new()).await, Executor::start().await);
    gate.register(
        "pay",
        json!({"executor": executor.at("/blocked"), "approval": {}}),
    )
    .await;
    let call = gate.agent().call("pay", json!({})).await;

    relay.set(Link::LosesConfirmation);
    assert_eq!(gate.approver().approve(&call).await.status, 503);
    assert_eq!(gate.approver().approve(&call).await.status, 409);
    executor.received(1).await;

    relay.set(Link::LosesConfirmation);
    executor.release();
    assert_eq!(gate.agent().outcome(&call).await.gist(), (200, "succeeded"));
    assert_eq!(executor.deliveries().len(), 1);
}
