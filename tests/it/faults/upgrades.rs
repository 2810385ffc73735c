//! What an earlier format stored opens whole.

use super::*;
use crate::mcp_server::{call, text};
use crate::namespaces::found;

const MIGRATIONS: [&str; 2] = [
    include_str!("../../../src/store/migrations/0001_initial.sql"),
    include_str!("../../../src/store/migrations/0002_fewer_indexes.sql"),
];

/// A gate on a database of `format` that holds `rows`, which never grow too old.
async fn upgraded(format: usize, rows: &str) -> Gate {
    let setup = Setup::new()
        .env("TOOLGATE_RETENTION_MS", "3000000000000")
        .env("TOOLGATE_MCP_COLLECT_MS", "3000000000000");
    for script in MIGRATIONS[..format].iter().chain([&rows]) {
        setup.run_sql(script);
    }
    setup.run_sql(&if setup.is_on_sqlite() {
        format!("PRAGMA user_version = {format}")
    } else {
        format!("CREATE TABLE toolgate_format AS SELECT CAST({format} AS BIGINT) AS number")
    });
    setup.start().await
}

#[tokio::test]
async fn format_2_keeps_its_namespaces_batches_and_uncollected_results() {
    let gate = upgraded(2, include_str!("format_2.sql")).await;
    let before = audit_trail(&gate).await;
    let item = json!({"type": "function_call", "call_id": "c", "namespace": "crm", "name": "search", "arguments": "{}"});
    let path = "/v1/batches?format=openai-responses";
    let repeat = keyed(&gate, "turn").post(path, json!([item])).await;
    assert_eq!(repeat["calls"][0]["id"], before[1]["id"]);
    let collected = call(&gate.agent(), "pay", json!({"cents": 900})).await;
    assert!(text(&collected).contains("Too much"), "{collected}");
    assert_eq!(audit_trail(&gate).await, before);

    assert_eq!(found(&gate, "crm", "search").await.unwrap(), "search");
    // Importing it again says which namespace it is of.
    let tools = json!([{"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "search"}]}]);
    let import = gate
        .admin()
        .post("/v1/tools?format=openai-responses", json!({"tools": tools}))
        .await;
    assert_eq!(import["tools"][0]["name"], "search");
    assert_eq!(found(&gate, "billing", "search").await, None);
}

#[tokio::test]
async fn format_1_keeps_its_tools_calls_and_keys() {
    let gate = upgraded(1, include_str!("format_1.sql")).await;
    let trail = audit_trail(&gate).await;
    let statuses: Vec<_> = trail.iter().map(|call| &call["status"]).collect();
    assert_eq!(
        statuses,
        ["rejected", "pending_approval", "cleared", "cleared"]
    );
    assert_eq!(listed(&gate, "/v1/calls?name=pay").await, trail[1..]);
    assert_eq!(listed(&gate, "/v1/calls?status=cleared").await, trail[2..]);
    let repeat = keyed(&gate, "first").call("pay", json!({"cents": 1})).await;
    assert_eq!(repeat["id"], trail[3]["id"]);

    let held = listed(&gate, "/v1/approvals?limit=10").await;
    assert_eq!(held.len(), 1);
    let path = format!("/v1/approvals/{}?wait=10", held[0]["id"].as_str().unwrap());
    let approved = gate
        .approver()
        .post(&path, json!({"decision": "approve"}))
        .await;
    assert_eq!(approved.gist(), (200, "cleared"));
    assert_eq!(approved["arguments"], json!({"cents": 900}));
}
