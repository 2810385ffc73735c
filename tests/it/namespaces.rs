//! A call finds only a tool of its own namespace.

use crate::support::*;

fn namespace(name: &str, tools: &[&str]) -> Value {
    let tools = tools
        .iter()
        .map(|name| json!({"type": "function", "name": name}));
    json!({"type": "namespace", "name": name, "description": "", "tools": tools.collect::<Vec<_>>()})
}

/// The names that the tools were registered under.
async fn import(gate: &Gate, tools: &[Value]) -> Vec<Value> {
    let path = "/v1/tools?format=openai-responses";
    let reply = gate.admin().post(path, json!({"tools": tools})).await;
    let registered = reply["tools"]
        .as_array()
        .unwrap_or_else(|| panic!("{reply:?}"));
    registered.iter().map(|tool| tool["name"].clone()).collect()
}

/// The tool that the call finds, if any.
pub async fn found(gate: &Gate, namespace: &str, name: &str) -> Option<String> {
    let item = json!({"type": "function_call", "call_id": "c", "namespace": namespace, "name": name, "arguments": "{}"});
    let path = "/v1/batches?format=openai-responses";
    let batch = gate.agent().post(path, json!([item])).await;
    let call = &batch["calls"][0];
    if call["status"] == "cleared" {
        return call["name"].as_str().map(String::from);
    }
    assert_eq!(call["error"]["code"], "UNKNOWN_TOOL", "{batch:?}");
    assert_eq!(batch["messages"][0]["namespace"], namespace);
    None
}

async fn assert_found(gate: &Gate, cases: &[(&str, &str, Option<&str>)]) {
    for (namespace, name, tool) in cases {
        let found = found(gate, namespace, name).await;
        assert_eq!(found.as_deref(), *tool, "{name} in {namespace}");
    }
}

#[tokio::test]
async fn tools_keep_their_own_names_until_two_share_one() {
    let mut gate = Gate::start().await;
    gate.register("delete", json!({})).await;
    gate.register("billing.void", json!({})).await;
    let both = [
        namespace("crm", &["search", "add"]),
        namespace("billing", &["search"]),
    ];
    assert_eq!(
        import(&gate, &both).await,
        ["crm.search", "add", "billing.search"]
    );
    let later = [namespace("shop", &["add", "delete"])];
    assert_eq!(import(&gate, &later).await, ["shop.add", "shop.delete"]);
    assert_eq!(import(&gate, &both[..1]).await, ["crm.search", "add"]);

    gate.restart().await;
    let cases = [
        ("crm", "search", Some("crm.search")),
        ("billing", "search", Some("billing.search")),
        ("crm", "add", Some("add")),
        ("shop", "add", Some("shop.add")),
        ("shop", "delete", Some("shop.delete")),
        ("billing", "delete", None),
        ("billing", "add", None),
        ("billing", "void", None),
        ("billing", "crm.search", None),
        ("functions", "delete", Some("delete")),
        ("delete", "delete", Some("delete")),
    ];
    assert_found(&gate, &cases).await;
    // A listing is flat, so its names need no namespace.
    for name in ["add", "crm.search"] {
        assert_eq!(
            gate.agent().call(name, json!({})).await["status"],
            "cleared"
        );
    }
}

#[tokio::test]
async fn a_file_may_hold_two_namespaces_and_filters_see_the_registered_names() {
    let tools = json!([
        namespace("crm", &["search"]),
        namespace("billing", &["search"])
    ]);
    let config = "tool_files = ['tools.json']
        keys.agent = { role = 'agent', token = 'agent-token', filter = 'crm' }
        filters.crm.pattern = 'crm.*'";
    let setup = Setup::without_keys().file("tools.json", &tools.to_string());
    let gate = setup.config(config).start().await;
    let cases = [
        ("crm", "search", Some("crm.search")),
        ("billing", "search", None),
    ];
    assert_found(&gate, &cases).await;
}

#[tokio::test]
async fn a_toolset_is_a_namespace() {
    let gate = Gate::start().await;
    for (tool, status) in [
        (json!({}), "rejected"),
        (json!({"namespace": "computer"}), "rejected"),
        (json!({"namespace": "browser"}), "cleared"),
        (json!({"namespace": "*"}), "cleared"),
    ] {
        gate.register("zoom", tool).await;
        let block = json!({"type": "tool_use", "id": "t", "toolset_name": "browser", "name": "zoom", "input": {}});
        let turn = json!({"content": [block]});
        let batch = gate
            .agent()
            .post("/v1/batches?format=anthropic", turn)
            .await;
        assert_eq!(batch["calls"][0]["status"], status);
    }
}

#[tokio::test]
async fn settings_that_are_added_to_an_imported_tool_guard_its_namespaces_calls() {
    let gate = Gate::start().await;
    let item = json!({"type": "function_call", "call_id": "c", "namespace": "billing", "name": "refund", "arguments": "{}"});
    for is_put in [true, false, true] {
        assert_eq!(
            import(&gate, &[namespace("billing", &["refund"])]).await,
            ["refund"]
        );
        let tool = json!({"name": "refund", "approval": {}});
        match is_put {
            true => gate.admin().put("/v1/tools/refund", tool).await,
            false => {
                gate.admin()
                    .post("/v1/tools", json!({"tools": [tool]}))
                    .await
            }
        };
        let path = "/v1/batches?format=openai-responses";
        assert_eq!(gate.agent().post(path, json!([item])).await.status, 202);
    }
}
