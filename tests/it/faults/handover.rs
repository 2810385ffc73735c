//! A stopping gate leaves its SQLite file to the next one.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::*;
use crate::mcp_server::{about, call};

const FREE: &str = "the database is free";

/// It would wait for a client far longer than a test does.
fn patient() -> Setup {
    (Setup::new().on_sqlite())
        .env("TOOLGATE_SHUTDOWN_GRACE_MS", "3600000")
        .env("TOOLGATE_HTTP_BODY_TIMEOUT_MS", "3600000")
}

async fn successor(gate: &Gate) -> Gate {
    let url = format!("sqlite:{}", gate.setup.path("toolgate.db").display());
    let setup = Setup::new().on_sqlite().env("TOOLGATE_DATABASE_URL", &url);
    setup.start().await
}

/// A request whose handler is waiting for `body`.
async fn stalled(gate: &Gate, request: &str, body: &str) -> BufReader<TcpStream> {
    let mut stream = BufReader::new(TcpStream::connect(&gate.address).await.unwrap());
    let head = format!(
        "{request} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer admin-token\r\n\
         content-type: application/json\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut line = String::new();
    stream.read_line(&mut line).await.unwrap();
    assert!(line.contains("100 Continue"), "{line}");
    stream
}

#[tokio::test]
async fn a_stalled_client_does_not_keep_the_database_and_cannot_write_to_it() {
    let (mut gate, executor) = (patient().start().await, Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/blocked")}))
        .await;
    let mut late = Vec::new();
    for (request, body) in [
        ("POST /v1/calls", r#"{"name":"pay"}"#),
        ("PUT /v1/tools/late", "{}"),
    ] {
        late.push((stalled(&gate, request, body).await, body));
    }
    let agent = gate.agent();
    let turn = json!({"calls": [{"name": "pay"}]});
    let batch = tokio::spawn(async move { agent.post("/v1/batches", turn).await });
    let lone = spawn_call(gate.agent(), "pay");
    executor.received(2).await;

    gate.signal("TERM");
    gate.logged("draining").await;
    assert!(!gate.log().contains(FREE));
    executor.release();
    assert_eq!(lone.await.unwrap().unwrap().gist(), (200, "succeeded"));
    assert_eq!(batch.await.unwrap()["calls"][0]["status"], "succeeded");
    gate.logged(FREE).await;
    assert!(is_checkpointed(&gate));

    let next = successor(&gate).await;
    for (mut stream, body) in late {
        let mut answer = String::new();
        stream.write_all(body.as_bytes()).await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        assert!(answer.contains("HTTP/1.1 503"), "{answer}");
    }
    assert!(gate.exit_status().await.success());
    assert_eq!(next.admin().get("/v1/tools/late").await.status, 404);
    assert_eq!(listed(&next, "/v1/calls?status=succeeded").await.len(), 2);
    assert_eq!(executor.deliveries().len(), 2);
}

#[tokio::test]
async fn a_result_that_an_mcp_client_gets_during_a_shutdown_counts_as_collected() {
    let (gate, executor) = (patient().start().await, Executor::start().await);
    let tool = json!({"executor": executor.at("/blocked"), "approval": {}});
    gate.register("pay", tool).await;
    let agent = gate.agent();
    let first = tokio::spawn(async move { call(&agent, "pay", json!({})).await });
    let held = eventually("a held call", async || audit_trail(&gate).await.pop()).await;
    let path = format!("/v1/approvals/{}?wait=0", held["id"].as_str().unwrap());
    let approval = json!({"decision": "approve"});
    gate.approver().post(&path, approval).await;
    executor.received(1).await;

    gate.signal("TERM");
    gate.logged("draining").await;
    executor.release();
    let first = first.await.unwrap();
    assert_eq!(about(&first, "status"), "succeeded");
    gate.logged(FREE).await;

    let next = successor(&gate).await;
    next.register("pay", json!({"executor": executor.at("/")}))
        .await;
    let second = call(&next.agent(), "pay", json!({})).await;
    assert_ne!(about(&second, "id"), about(&first, "id"));
}

#[tokio::test]
async fn an_upstream_that_is_slow_to_stop_does_not_keep_the_database() {
    // Once its input has ended, it notes whether the database gets free while it still runs.
    let config = format!(
        "upstreams.up.command = ['sh', '-c', 'sh server.sh || exit; until grep -q \"{FREE}\" log; do sleep 0.02; done; touch outlasted']"
    );
    let setup = patient().file("server.sh", include_str!("../mcp_upstreams/server.sh"));
    let mut gate = setup.config(&config).start().await;
    assert!(gate.agent().get("/v1/tools").await.text.contains("up_env"));
    gate.signal("TERM");
    assert!(gate.exit_status().await.success());
    assert!(gate.setup.path("outlasted").exists(), "{}", gate.log());
}

#[tokio::test]
async fn the_end_of_the_grace_period_leaves_a_checkpoint_too() {
    let setup = patient().env("TOOLGATE_SHUTDOWN_GRACE_MS", "100");
    let (mut gate, executor) = (setup.start().await, Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/blocked")}))
        .await;
    begin(&gate.agent(), "pay").await;
    gate.signal("TERM");
    assert!(gate.exit_status().await.success());
    assert!(gate.log().contains("grace period"), "{}", gate.log());
    assert!(is_checkpointed(&gate));
}
