//! `/mcp?wait=`.

use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;
use crate::mcp_server::{about, approve_the_held_call, held, text};

fn impatient() -> Setup {
    Setup::new().env("TOOLGATE_MCP_WAIT_MS", "50")
}

fn request(id: u32, name: &str, meta: Value) -> String {
    let params = json!({"name": name, "arguments": {}, "_meta": meta});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
}

struct Events(BufReader<TcpStream>);

impl Events {
    async fn open(gate: &Gate, query: &str, body: &str) -> Self {
        let mut events = Self(BufReader::new(
            open(gate, "POST", &format!("/mcp?{query}"), body).await,
        ));
        assert_eq!(events.after("content-type: ").await, "text/event-stream");
        events
    }

    /// The rest of the next line that starts so.
    async fn after(&mut self, start: &str) -> String {
        loop {
            let mut line = String::new();
            let read = tokio::time::timeout(TIME_LIMIT, self.0.read_line(&mut line)).await;
            assert!(
                read.unwrap().unwrap() > 0,
                "the stream ended before {start:?}"
            );
            if let Some(rest) = line.strip_prefix(start) {
                return rest.trim().to_owned();
            }
        }
    }

    async fn message(&mut self) -> Value {
        serde_json::from_str(&self.after("data: ").await).unwrap()
    }
}

#[tokio::test]
async fn one_request_waits_for_a_person_and_is_told_of_progress() {
    let executor = Executor::start().await;
    let gate = gate_with(impatient(), &executor).await;
    let body = request(1, "pay", json!({"progressToken": "p"}));
    let mut events = Events::open(&gate, "wait=86400", &body).await;
    for progress in [1, 2] {
        let params = json!({"progressToken": "p", "progress": progress});
        assert_eq!(events.message().await["params"], params);
    }
    approve_the_held_call(&gate).await;
    let mut last = events.message().await;
    while last["id"].is_null() {
        last = events.message().await;
    }
    assert_eq!(text(&last["result"]), Executor::ANSWER);
}

#[tokio::test]
async fn without_a_token_it_is_kept_alive_and_a_shutdown_ends_it() {
    let executor = Executor::start().await;
    let mut gate = gate_with(impatient(), &executor).await;
    let mut events = Events::open(&gate, "wait=3600", &request(1, "pay", json!({}))).await;
    assert_eq!(events.after(":").await, "waiting");
    held(&gate).await;
    gate.signal("TERM");
    assert_eq!(
        about(&events.message().await["result"], "status"),
        "pending_approval"
    );
    assert!(gate.exit_status().await.success());
}

#[tokio::test]
async fn only_a_call_of_a_client_that_accepts_a_stream_gets_one() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor).await;
    let plain = gate
        .agent()
        .post("/mcp?wait=0", request(1, "pay", json!({})))
        .await;
    assert_eq!(about(&plain["result"], "status"), "pending_approval");
    let streaming = gate
        .agent()
        .header("accept", "application/json, text/event-stream");
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    assert!(streaming.post("/mcp?wait=60", list).await["result"]["tools"].is_array());
    let usual = streaming.post("/mcp", request(2, "mail", json!({}))).await;
    assert_eq!(text(&usual["result"]), Executor::ANSWER);
    let unknown_version = streaming.header("mcp-protocol-version", "1999-01-01");
    let refused = unknown_version
        .post("/mcp?wait=60", request(3, "mail", json!({})))
        .await;
    assert_eq!(refused.status, 400);
}

#[tokio::test]
async fn a_client_that_hangs_up_or_cancels_is_no_longer_waiting() {
    for is_cancelled in [false, true] {
        let executor = Executor::start().await;
        let gate = gate_with(impatient(), &executor).await;
        let events = Events::open(
            &gate,
            "wait=3600&withdraw_after=2",
            &request(7, "pay", json!({})),
        )
        .await;
        let id = held(&gate).await[0]["id"].as_str().unwrap().to_owned();
        outlast(&gate, 3).await;
        assert_eq!(shown(&gate, &id).await["status"], "pending_approval");
        let _still_open = is_cancelled.then_some(events);
        if is_cancelled {
            let message = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}});
            gate.agent().post("/mcp", message).await;
        }
        await_withdrawal(&gate, &id).await;
        let anew = gate
            .agent()
            .post("/mcp", request(8, "pay", json!({})))
            .await;
        assert_eq!(about(&anew["result"], "status"), "pending_approval");
    }
}

#[tokio::test]
async fn a_client_that_left_collects_its_result_later() {
    let executor = Executor::start().await;
    let gate = gate_with(impatient(), &executor).await;
    let events = Events::open(&gate, "wait=3600", &request(1, "pay", json!({}))).await;
    held(&gate).await;
    drop(events);
    outlast(&gate, 1).await;
    approve_the_held_call(&gate).await;
    let again = gate
        .agent()
        .post("/mcp", request(2, "pay", json!({})))
        .await;
    assert_eq!(text(&again["result"]), Executor::ANSWER);
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn a_running_call_is_joined_after_the_shorter_wait() {
    let executor = Executor::start().await;
    let gate = gate_with(impatient(), &executor).await;
    gate.register("slow", json!({"executor": executor.at("/blocked")}))
        .await;
    let mut first = Events::open(&gate, "wait=3600", &request(1, "slow", json!({}))).await;
    let id = executor.received(1).await[0].body()["id"].clone();
    outlast(&gate, 1).await;
    let second = gate
        .agent()
        .post("/mcp", request(2, "slow", json!({})))
        .await;
    assert_eq!(about(&second["result"], "id"), id);
    executor.release();
    assert_eq!(text(&first.message().await["result"]), Executor::ANSWER);
    assert_eq!(executor.deliveries().len(), 1);
}
