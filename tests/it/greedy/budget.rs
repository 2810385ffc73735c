//! The budget for bytes in flight.

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::mcp_server;

/// One key's part is then 160 KiB for large requests, 80 KiB for large replies and 96 KiB for large rows.
fn tight() -> Setup {
    two_agents("")
        .env("TOOLGATE_LIMITS_BUDGET_BYTES", "1048576")
        .env("TOOLGATE_LIMITS_BUDGET_WAIT_MS", "200")
        .env("TOOLGATE_HTTP_BODY_TIMEOUT_MS", "120000")
}

/// For work that has to take turns, however long those are on a busy machine.
fn tight_but_patient() -> Setup {
    tight().env("TOOLGATE_LIMITS_BUDGET_WAIT_MS", "50000")
}

/// Sends a request's head as `greedy`, and reads nothing.
async fn open(gate: &Gate, line: &str, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&gate.address).await.unwrap();
    let head = format!(
        "{line} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer greedy-token\r\n\
         content-type: application/json\r\nconnection: close\r\n{headers}\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn answer(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).await.unwrap();
    text
}

fn reply_of(bytes: usize) -> String {
    format!(
        "HTTP/1.1 200 OK\r\ncontent-length: {bytes}\r\n\r\n{}",
        "r".repeat(bytes)
    )
}

#[tokio::test]
async fn large_work_past_a_keys_part_is_refused_unrecorded_and_all_else_goes_on() {
    let gate = tight().start().await;
    gate.register("note", json!({})).await;
    let stalled = open(&gate, "POST /v1/calls", "content-length: 1000000\r\n").await;
    await_metric(&gate, USED, |used| used > 0.0).await;

    let (greedy, other) = (gate.key("greedy"), gate.key("other"));
    let refused = greedy.call("note", sized(4096 * KIB)).await;
    assert_eq!(refused.gist(), (503, "UNAVAILABLE"));
    assert_eq!(refused.headers["retry-after"], "1");
    assert_eq!(
        gate.metric("toolgate_budget_refusals_total").await,
        Some(1.0)
    );
    assert!(trail(&gate, "").await.is_empty());

    // A body of unknown length is refused as soon as it proves large.
    let mut chunked = open(&gate, "POST /v1/calls", "transfer-encoding: chunked\r\n").await;
    let body = json!({"name": "note", "arguments": sized(200 * KIB)}).to_string();
    let chunks = format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    chunked.write_all(chunks.as_bytes()).await.unwrap();
    assert!(answer(chunked).await.starts_with("HTTP/1.1 503"));

    assert_eq!(
        greedy.call("note", sized(KIB)).await.gist(),
        (200, "cleared")
    );
    assert_eq!(
        other.call("note", sized(4096 * KIB)).await.gist(),
        (200, "cleared")
    );
    drop(stalled);
    await_metric(&gate, USED, |used| used == 0.0).await;
    let mut chunked = open(&gate, "POST /v1/calls", "transfer-encoding: chunked\r\n").await;
    chunked.write_all(chunks.as_bytes()).await.unwrap();
    assert!(answer(chunked).await.contains(r#""status":"cleared""#));
}

#[tokio::test]
async fn one_keys_small_requests_leave_room_for_anothers() {
    let gate = tight().start().await;
    gate.register("note", json!({})).await;
    let length = "content-length: 60000\r\n";
    let _stalled = join_all((0..8).map(|_| open(&gate, "POST /v1/calls", length))).await;
    await_metric(&gate, USED, |used| used > 0.0).await;
    let reply = gate.key("other").call("note", sized(50 * KIB)).await;
    assert_eq!(reply.gist(), (200, "cleared"));
}

#[tokio::test]
async fn an_answer_keeps_its_room_until_it_is_read() {
    let gate = tight()
        .env("TOOLGATE_LIMITS_REQUEST_BYTES", "33554432")
        .start()
        .await;
    gate.register("note", json!({})).await;
    let greedy = gate.key("greedy");
    let call = greedy.call("note", sized(24 * KIB * KIB)).await;
    await_metric(&gate, USED, |used| used == 0.0).await;

    let path = format!("/v1/calls/{}", call.id());
    let mut unread = open(&gate, &format!("GET {path}"), "").await;
    unread.read_u8().await.unwrap();
    assert_eq!(greedy.get(&path).await.status, 503);
    assert_eq!(gate.admin().get(&path).await.status, 200);
    assert!(answer(unread).await.ends_with(&call.text));
    await_metric(&gate, USED, |used| used == 0.0).await;
}

#[tokio::test]
async fn waiters_of_every_kind_hold_no_arguments_and_get_them_back() {
    let (gate, executor) = (tight_but_patient().start().await, Executor::start().await);
    gate.register(
        "pay",
        json!({"approval": {}, "executor": executor.at("/echo/200")}),
    )
    .await;
    let (greedy, arguments) = (gate.key("greedy"), sized(300 * KIB));
    let call = json!({"name": "pay", "arguments": arguments});
    let (keyed, first) = (
        greedy.clone().header("idempotency-key", "k"),
        greedy.call("pay", arguments.clone()).await,
    );
    let waiters = async {
        tokio::join!(
            greedy.outcome(&first),
            keyed.post("/v1/calls?wait=50", &call),
            keyed.post("/v1/calls?wait=50", &call),
            greedy.post("/v1/batches?wait=50", json!({"calls": [call]})),
            mcp_server::call(&greedy, "pay", arguments.clone()),
        )
    };
    let approver = async {
        // Each of them needs all of the key's part, so none could be held if another kept it.
        await_metric(&gate, "toolgate_held_calls", |held| held == 4.0).await;
        await_metric(&gate, USED, |used| used == 0.0).await;
        for held in trail(&gate, "").await {
            mcp_server::decide(&gate, &held["id"], json!({"decision": "approve"})).await;
        }
    };
    let ((read, made, repeated, batch, mcp), ()) = tokio::join!(waiters, approver);
    for call in [&read.body, &made.body, &repeated.body, &batch["calls"][0]] {
        assert!(call["output"]["arguments"] == arguments);
    }
    assert!(mcp["structuredContent"]["arguments"] == arguments);
    assert_eq!(executor.deliveries().len(), 4);
}

#[tokio::test]
async fn a_reply_that_waits_for_room_outlasts_its_deadline_and_its_lease() {
    let gate = tight()
        .env("TOOLGATE_LEASE_MARGIN_MS", "4000")
        .start()
        .await;
    let (stalling, prompt) = (Executor::start().await, Executor::start().await);
    stalling.answer_raw(&reply_of(200 * KIB).as_bytes()[..100]);
    prompt.answer_raw(reply_of(200 * KIB));
    for (name, executor, timeout_ms) in [("stall", &stalling, 8000), ("quick", &prompt, 2000)] {
        let executor = json!({"url": executor.url("/raw"), "timeout_ms": timeout_ms});
        gate.register(
            name,
            json!({"executor": executor, "idempotent": name == "quick"}),
        )
        .await;
    }
    let greedy = gate.key("greedy");
    let stalled = greedy
        .post("/v1/calls?wait=0", json!({"name": "stall"}))
        .await;
    await_metric(&gate, USED, |used| used > 70.0 * 1024.0).await;

    let reply = greedy.call("quick", json!({})).await;
    assert_eq!(reply.gist(), (200, "succeeded"));
    assert_eq!(reply["output"].as_str().unwrap().len(), 200 * KIB);
    // A lapsed lease would have had it sent again.
    assert_eq!(prompt.deliveries().len(), 1);
    assert_eq!(
        greedy.outcome(&stalled).await.gist(),
        (200, "OUTCOME_UNKNOWN")
    );
}

#[tokio::test]
async fn a_large_batch_is_streamed_and_reads_as_a_small_one_does() {
    let (gate, executor) = (tight_but_patient().start().await, Executor::start().await);
    executor.answer_raw(reply_of(400 * KIB));
    gate.register("read", json!({"executor": executor.at("/raw")}))
        .await;
    gate.register("own", json!({})).await;
    let names = [
        "own", "read", "read", "read", "missing", "read", "read", "own",
    ];
    let block =
        |(id, name)| json!({"type": "tool_use", "id": format!("t{id}"), "name": name, "input": {}});
    let turn = json!({"content": names.iter().enumerate().map(block).collect::<Vec<_>>()});
    let greedy = gate.key("greedy");
    let batch = greedy.post("/v1/batches?format=anthropic", turn).await;
    assert_eq!((batch.status, &batch["done"]), (200, &json!(true)));
    assert_eq!(batch.headers["transfer-encoding"], "chunked");

    let mut results = Vec::new();
    for (position, call) in batch["calls"].as_array().unwrap().iter().enumerate() {
        let alone = greedy
            .get(&format!("/v1/calls/{}", call["id"].as_str().unwrap()))
            .await;
        assert!(alone.body == *call && call["name"] == names[position]);
        results.extend((call["status"] != "cleared").then(|| {
            json!({
                "type": "tool_result", "tool_use_id": format!("t{position}"),
                "content": call["content"], "is_error": call["ok"] == false,
            })
        }));
    }
    assert_eq!(results.len(), 6);
    assert!(batch["messages"] == json!([{"role": "user", "content": results}]));
    assert!(
        greedy
            .get(&format!("/v1/batches/{}", batch.id()))
            .await
            .text
            == batch.text
    );
    await_metric(&gate, USED, |used| used == 0.0).await;
}

#[tokio::test]
async fn a_turn_with_nothing_to_answer_has_no_message() {
    let gate = Gate::start().await;
    gate.register("own", json!({})).await;
    for content in [
        json!([]),
        json!([{"type": "tool_use", "id": "t", "name": "own", "input": {}}]),
    ] {
        let turn = json!({"role": "assistant", "content": content});
        let batch = gate
            .agent()
            .post("/v1/batches?format=anthropic", turn)
            .await;
        assert_eq!(
            (&batch["done"], &batch["messages"]),
            (&json!(true), &json!([])),
            "{batch:?}"
        );
    }
}

#[tokio::test]
async fn json_of_tiny_values_counts_as_the_tree_that_it_becomes() {
    let gate = tight().start().await;
    gate.register(
        "pay",
        json!({"approval": {}, "executor": {"url": "http://127.0.0.1:9/"}}),
    )
    .await;
    let (greedy, dense) = (gate.key("greedy"), vec![0; 1000]);
    let params = json!({"name": "pay", "_meta": {"dense": dense}});
    let message =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let mut waiting = open(
        &gate,
        "POST /mcp",
        &format!("content-length: {}\r\n", message.len()),
    )
    .await;
    waiting.write_all(message.as_bytes()).await.unwrap();
    await_metric(&gate, "toolgate_held_calls", |held| held == 1.0).await;

    let own = json!({"name": "own", "tool": {"parameters": {"examples": dense}}});
    for (path, body) in [
        ("/mcp", message),
        ("/v1/calls", own.to_string()),
        ("/v1/batches", turn("pay", 100).to_string()),
    ] {
        assert_eq!(
            greedy.post(path, body).await.gist(),
            (503, "UNAVAILABLE"),
            "{path}"
        );
    }
    assert_eq!(
        greedy.call("pay", json!({"dense": dense})).await.status,
        202
    );
    let other = gate.key("other");
    assert_eq!(
        other.post("/v1/batches", turn("pay", 100)).await.status,
        202
    );
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"_meta": {"x": vec![0; 5000]}}});
    assert_eq!(other.post("/mcp", ping).await.gist(), (413, "TOO_LARGE"));
    let long_id = json!({"calls": [{"name": "pay", "id": dense}]});
    assert_eq!(
        other.post("/v1/batches", long_id).await.gist(),
        (400, "WRONG_FORMAT")
    );
}

#[tokio::test]
async fn each_running_call_of_a_turn_takes_room() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let tool = json!({"executor": executor.at("/blocked")});
    gate.register("slow", tool).await;
    gate.agent()
        .post("/v1/batches?wait=0", turn("slow", 16))
        .await;
    executor.received(16).await;
    assert!(gate.metric(USED).await.unwrap() >= (16 * 4 * KIB) as f64);
}
