//! An MCP server's large replies wait for room, and none is lost to that.

use futures_util::future::join_all;

use super::server::{Server, tool};
use super::{connected, setup};
use crate::support::*;

const USED: &str = "toolgate_budget_used_bytes";

/// A gate whose agent has a stalled webhook that holds all its room for large replies, and that call.
async fn stalled(setup: Setup, timeout_ms: u32) -> (Gate, Reply) {
    let gate = connected(setup.env("TOOLGATE_LIMITS_BUDGET_BYTES", "1048576")).await;
    let stalling = Executor::start().await;
    stalling.answer_raw("HTTP/1.1 200 OK\r\ncontent-length: 200000\r\n\r\n");
    let executor = json!({"url": stalling.url("/raw"), "timeout_ms": timeout_ms});
    gate.register("stall", json!({"executor": executor})).await;
    let call = gate
        .agent()
        .post("/v1/calls?wait=0", json!({"name": "stall"}))
        .await;
    let is_taken = async || gate.metric(USED).await.filter(|used| *used > 70_000.0);
    eventually("the room to be taken", is_taken).await;
    (gate, call)
}

/// Gives the HTTP status of `stalled` once the call has its whole reply.
async fn call_large(gate: &Gate, arguments: Value, stalled: &Reply) -> u16 {
    let reply = gate.agent().call("up_large", arguments).await;
    assert_eq!(reply.gist(), (200, "succeeded"));
    assert_eq!(reply["output"].as_str().unwrap().len(), 200_000);
    gate.agent()
        .get(&format!("/v1/calls/{}", stalled.id()))
        .await
        .status
}

#[tokio::test]
async fn a_reply_over_http_waits_past_its_deadline_as_json_or_as_an_event() {
    let server = Server::start([tool("large")]).await;
    let (gate, stalled) = stalled(setup(&server, "timeout_ms = 3000"), 7000).await;
    let call = |as_event| {
        call_large(
            &gate,
            json!({"zeros": 200_000, "as_event": as_event}),
            &stalled,
        )
    };
    assert_eq!(join_all([false, true].map(call)).await, [200; 2]);
    assert_eq!(server.script().calls.len(), 2);
}

#[tokio::test]
async fn a_childs_replies_wait_for_each_other_and_for_no_key() {
    let setup = Setup::new().file("server.sh", include_str!("server.sh"));
    let (gate, stalled) = stalled(
        setup.config("upstreams.up.command = ['sh', 'server.sh']"),
        600_000,
    )
    .await;
    let calls = (0..8).map(|_| call_large(&gate, json!({}), &stalled));
    assert_eq!(join_all(calls).await, [202; 8]);
}

#[tokio::test]
async fn dense_arguments_run_side_by_side_and_too_dense_ones_open_no_breaker() {
    let server = Server::start([tool("sum")]).await;
    let gate = connected(setup(&server, "").env("TOOLGATE_LIMITS_BUDGET_BYTES", "1048576")).await;
    let (agent, arguments) = (
        gate.agent(),
        json!({"hang": true, "rows": {"numbers": vec![1; 2000]}}),
    );
    for _ in 0..3 {
        agent
            .post(
                "/v1/calls?wait=0",
                json!({"name": "up_sum", "arguments": arguments}),
            )
            .await;
    }
    eventually("all three", async || {
        (server.script().calls.len() == 3).then_some(())
    })
    .await;
    let sent: Value = serde_json::from_str(&server.script().calls[2].1).unwrap();
    assert_eq!(sent["params"]["arguments"], arguments);

    for _ in 0..4 {
        let reply = agent
            .call("up_sum", json!({"numbers": vec![1; 5000]}))
            .await;
        assert!(
            reply
                .content()
                .contains("nothing ran: it has more than 4096"),
            "{reply:?}"
        );
    }
    assert_eq!(
        agent.call("up_sum", json!({})).await.gist(),
        (200, "succeeded")
    );
}

#[tokio::test]
async fn an_event_past_the_limit_is_a_reply_that_is_too_large() {
    let server = Server::start([tool("large")]).await;
    let gate = connected(setup(&server, "").env("TOOLGATE_LIMITS_REPLY_BYTES", "100000")).await;
    let reply = gate
        .agent()
        .call("up_large", json!({"zeros": 200_000, "as_event": true}))
        .await;
    assert_eq!(reply.gist(), (200, "OUTPUT_INVALID"));
}
