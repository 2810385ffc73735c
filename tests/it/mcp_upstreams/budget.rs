//! An MCP server's large replies wait for room, and none is lost to that.

use futures_util::future::join_all;

use super::server::{Server, tool};
use super::{connected, setup};
use crate::support::*;

/// Makes the calls while a stalled webhook holds all of the key's room for large replies, for
/// longer than their deadline.
async fn assert_replies_wait(setup: Setup, arguments: &[Value]) {
    let gate = connected(setup.env("TOOLGATE_LIMITS_BUDGET_BYTES", "1048576")).await;
    let (agent, stalling) = (gate.agent(), Executor::start().await);
    stalling.answer_raw("HTTP/1.1 200 OK\r\ncontent-length: 200000\r\n\r\n");
    let executor = json!({"url": stalling.url("/raw"), "timeout_ms": 7000});
    gate.register("stall", json!({"executor": executor})).await;
    let stalled = agent
        .post("/v1/calls?wait=0", json!({"name": "stall"}))
        .await;
    let is_taken = async || {
        gate.metric("toolgate_budget_used_bytes")
            .await
            .filter(|used| *used > 70_000.0)
    };
    eventually("the room to be taken", is_taken).await;

    let call = async |arguments: &Value| {
        let reply = agent.call("up_large", arguments.clone()).await;
        assert_eq!(reply.gist(), (200, "succeeded"));
        assert_eq!(reply["output"].as_str().unwrap().len(), 200_000);
        let path = format!("/v1/calls/{}", stalled.id());
        assert_eq!(agent.get(&path).await.gist(), (200, "OUTCOME_UNKNOWN"));
    };
    join_all(arguments.iter().map(call)).await;
}

#[tokio::test]
async fn over_http_as_json_or_as_an_event() {
    let server = Server::start([tool("large")]).await;
    let arguments = [false, true].map(|as_event| json!({"zeros": 200_000, "as_event": as_event}));
    let setup = setup(&server, "timeout_ms = 3000");
    assert_replies_wait(setup, &arguments).await;
    assert_eq!(server.script().calls.len(), 2);
}

#[tokio::test]
async fn from_a_child() {
    let config = "upstreams.up = { command = ['sh', 'server.sh'], timeout_ms = 3000 }";
    let setup = Setup::new().file("server.sh", include_str!("server.sh"));
    assert_replies_wait(setup.config(config), &vec![json!({}); 4]).await;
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
