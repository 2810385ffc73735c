//! Lists: their size, and what building them costs.

use super::*;
use crate::mcp_server::rpc;

const PAGE_BYTES: usize = 16 * KIB * KIB;

/// The ids on all the pages of a listing, none of which may be too large.
async fn ids(gate: &Gate, path: &str) -> Vec<Value> {
    let (mut ids, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = gate.admin().get(&format!("{path}&cursor={cursor}")).await;
        assert!(
            page.text.len() <= PAGE_BYTES + KIB,
            "{} bytes",
            page.text.len()
        );
        ids.extend(
            page["calls"]
                .as_array()
                .unwrap()
                .iter()
                .map(|call| call["id"].clone()),
        );
        match page["next_cursor"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return ids,
        }
    }
}

#[tokio::test]
async fn a_page_counts_descriptions_reasons_and_what_it_shows_twice() {
    let (gate, long) = (Gate::start().await, "x".repeat(3 * KIB * KIB));
    gate.register("described", json!({"approval": {}, "description": long}))
        .await;
    gate.register("plain", json!({"approval": {}})).await;
    let (mut held, mut denied) = (Vec::new(), Vec::new());
    for _ in 0..6 {
        held.push(gate.agent().call("described", json!({})).await["id"].clone());
    }
    for _ in 0..3 {
        held.push(gate.agent().call("plain", json!({"text": long})).await["id"].clone());
        let call = gate.agent().call("plain", json!({})).await;
        gate.approver()
            .decide(&call, json!({"decision": "deny", "reason": long}))
            .await;
        denied.insert(0, call["id"].clone());
    }
    assert_eq!(ids(&gate, "/v1/approvals?limit=100").await, held);
    assert_eq!(ids(&gate, "/v1/approvals?decided=true").await, denied);
    assert_eq!(ids(&gate, "/v1/calls?limit=100").await.len(), 12);

    let inbox = gate.approver().get("/v1/inbox?decided=true").await;
    let row = &inbox["calls"][2];
    assert_eq!(
        [&row["id"], &row["decided_by"]],
        [&denied[2], &json!("approver")]
    );
}

#[tokio::test]
async fn a_list_of_tools_is_built_once_for_each_catalog_and_view() {
    let gate = two_agents("filter = 'few'\n[filters.few]\nallow = ['one']")
        .start()
        .await;
    let tool = json!({"executor": {"url": "http://127.0.0.1:9/"}});
    gate.register("one", tool.clone()).await;
    gate.register("two", tool.clone()).await;
    let counts = async |key| {
        let client = gate.key(key);
        let mcp = rpc(&client, "tools/list", json!({})).await["result"]["tools"].clone();
        let openai = client.get("/v1/tools?format=openai").await["tools"].clone();
        [mcp, openai].map(|tools| tools.as_array().unwrap().len())
    };
    assert_eq!(
        (counts("other").await, counts("greedy").await),
        ([2, 2], [1, 1])
    );

    // Building one looks up each tool's validator.
    let lookups = "toolgate_validator_cache_hits_total";
    let before = gate.metric(lookups).await.unwrap();
    assert_eq!(
        (counts("agent").await, counts("greedy").await),
        ([2, 2], [1, 1])
    );
    assert_eq!(gate.metric(lookups).await, Some(before));

    gate.register("three", tool).await;
    assert_eq!(counts("other").await, [3, 3]);
    assert!(
        gate.admin()
            .get("/v1/tools")
            .await
            .text
            .contains("127.0.0.1")
    );
    assert!(
        !gate
            .agent()
            .get("/v1/tools")
            .await
            .text
            .contains("127.0.0.1")
    );
}

#[tokio::test]
async fn schemas_that_agents_send_evict_no_tools_validator() {
    let gate = two_agents("")
        .env("TOOLGATE_LIMITS_CACHED_VALIDATORS", "8")
        .start()
        .await;
    gate.register("write", json!({"parameters": create_file_schema()}))
        .await;
    let (greedy, compiles) = (gate.key("greedy"), "toolgate_validator_compiles_total");
    for count in 0..20 {
        let schema = json!({"maxProperties": count});
        greedy
            .post(
                "/v1/schemas/validate",
                json!({"schema": schema, "instance": 1}),
            )
            .await;
        let own = json!({"name": "own", "tool": {"parameters": {"minProperties": 0, "maxProperties": count}}});
        assert_eq!(greedy.post("/v1/calls", own).await.gist(), (200, "cleared"));
    }
    let before = gate.metric(compiles).await.unwrap();
    assert!(before > 40.0);
    assert_eq!(gate.agent().validate("write", good()).await["ok"], true);
    assert_eq!(gate.metric(compiles).await, Some(before));
}
