//! Importing an upstream's tools, and keeping them as they were imported.

use super::server::{Server, tool};
use super::{connected, in_state, report, setup};
use crate::mcp_server::rpc;
use crate::support::*;

fn read_only(name: &str) -> Value {
    let mut tool = tool(name);
    tool["annotations"] = json!({"readOnlyHint": true});
    tool
}

async fn changes(gate: &Gate, count: usize) -> Vec<Value> {
    let has_them = |report: &Value| report["changes"].as_array().unwrap().len() == count;
    let report = report(gate, "changes", has_them).await;
    report["changes"].as_array().unwrap().clone()
}

async fn accept(client: &Client, changes: &[Value]) -> Reply {
    let ids: Vec<_> = changes.iter().map(|change| &change["id"]).collect();
    let body = json!({"changes": ids});
    client.post("/v1/upstreams/up/accept", body).await
}

#[tokio::test]
async fn every_page_is_imported_with_the_prefix_filter_and_defaults() {
    let tools = [
        read_only("read"),
        read_only("peek"),
        tool("write"),
        tool("drop"),
    ];
    let server = Server::start(tools).await;
    let more = "prefix = 'db.'
        filter.deny = ['drop']
        defaults.approval = {}
        read_only.approval.required = false
        tools.peek.approval = {}
        tools.wirte.sequential = true";
    let gate = connected(setup(&server, more)).await;
    let report = in_state(&gate, "connected").await;
    assert_eq!(report["tools"], json!(["db.peek", "db.read", "db.write"]));
    assert!(report["warnings"][0].to_string().contains("tools.wirte"));
    for (name, status) in [
        ("db.read", "succeeded"),
        ("db.peek", "pending_approval"),
        ("db.write", "pending_approval"),
        ("db.drop", "rejected"),
    ] {
        assert_eq!(gate.agent().call(name, json!({})).await["status"], status);
    }
    let listed = rpc(&gate.agent(), "tools/list", json!({})).await;
    let hints = &listed["result"]["tools"][1]["annotations"];
    assert_eq!(*hints, json!({"readOnlyHint": true}));

    let admin = gate.admin();
    assert_eq!(admin.get("/v1/tools/db.write").await["source"], "upstream");
    assert_eq!(admin.put("/v1/tools/db.write", "{}").await.status, 409);
    assert_eq!(admin.delete("/v1/tools/db.write").await.status, 409);
}

#[tokio::test]
async fn a_tool_that_cannot_be_imported_is_reported_and_spoils_no_other() {
    let mut broken = tool("broken");
    broken["inputSchema"]["properties"] = json!({"a": {"type": "nothing"}});
    let server = Server::start([broken, tool("taken"), tool("fine")]).await;
    let gate = connected(setup(&server, "[tools.up_taken]")).await;
    assert_eq!(
        in_state(&gate, "connected").await["tools"],
        json!(["up_fine"])
    );
    for change in changes(&gate, 2).await {
        assert!(change["problem"].is_string());
        assert_eq!(accept(&gate.admin(), &[change]).await.status, 409);
    }
}

#[tokio::test]
async fn pins_hold_across_restarts_until_an_admin_accepts_what_was_shown() {
    let server = Server::start([tool("kept"), tool("lost")]).await;
    let more = "refresh_ms = 1\ndefaults.approval = {}\nread_only.approval.required = false";
    let mut gate = connected(setup(&server, more)).await;
    let mut changed = read_only("kept");
    changed["description"] = json!("Changed");
    server.script().tools = vec![changed, tool("new")];
    changes(&gate, 3).await;

    for (is_down, state) in [(true, "down"), (false, "connected")] {
        server.script().is_down = is_down;
        gate.restart().await;
        let report = in_state(&gate, state).await;
        assert_eq!(report["tools"], json!(["up_kept", "up_lost"]));
        let kept = gate.agent().get("/v1/tools/up_kept").await;
        assert_eq!(kept["description"], "As at first");
        assert_eq!(gate.agent().call("up_kept", json!({})).await.status, 202);
    }
    let shown = changes(&gate, 3).await;
    assert_eq!(shown[0]["offered"]["description"], "Changed");
    gate.logged("changes are not in force").await;
    let metrics = gate.admin().get("/metrics").await.text;
    assert!(metrics.contains("toolgate_upstream_up{upstream=\"up\"} 1"));
    assert!(metrics.contains("toolgate_upstream_changes{upstream=\"up\"} 3"));
    assert_eq!(accept(&gate.agent(), &shown).await.status, 403);
    assert_eq!(gate.agent().get("/v1/upstreams").await.status, 403);

    server.script().tools[0]["description"] = json!("Changed again");
    let is_new = |report: &Value| report["changes"][0]["id"] != shown[0]["id"];
    report(&gate, "the second change", is_new).await;
    assert_eq!(accept(&gate.admin(), &shown).await.status, 409);
    let accepted = accept(&gate.admin(), &changes(&gate, 3).await).await;
    assert_eq!(accepted["changes"], json!([]), "{accepted:?}");

    gate.restart().await;
    let report = in_state(&gate, "connected").await;
    assert_eq!(report["tools"], json!(["up_kept", "up_new"]));
    assert_eq!(gate.agent().get("/v1/tools/up_kept").await["version"], 2);
    assert_eq!(gate.agent().call("up_kept", json!({})).await["ok"], true);
    let mut trail = crate::changes::trail(&gate).await;
    trail.sort();
    let expected = [
        "created up_kept 1 upstream null",
        "created up_lost 1 upstream null",
        "created up_new 1 upstream admin",
        "created upstreams/up 1 file null",
        "deleted up_lost 1 upstream admin",
        "replaced up_kept 2 upstream admin",
    ];
    assert_eq!(trail, expected);
}

#[tokio::test]
async fn tools_leave_with_their_upstream_or_its_filter() {
    let server = Server::start([tool("a"), tool("b")]).await;
    let mut gate = connected(setup(&server, "")).await;
    let file = gate.setup.path("toolgate.toml");
    let filtered = std::fs::read_to_string(&file).unwrap() + "filter.deny = ['a']";
    for (config, count) in [(filtered.as_str(), 1), ("", 0)] {
        std::fs::write(&file, config).unwrap();
        gate.restart().await;
        let listed = gate.agent().get("/v1/tools").await;
        assert_eq!(listed["tools"].as_array().unwrap().len(), count);
    }
    let trail = crate::changes::trail(&gate).await;
    let expected = [
        "replaced upstreams/up 2 file null",
        "deleted upstreams/up 2 file null",
    ];
    assert_eq!(trail[3..], expected);
    gate.register("up_a", json!({})).await;
}

#[tokio::test]
async fn an_upstreams_last_pin_is_replaced_only_by_accepting_even_if_it_is_unreadable() {
    let server = Server::start([tool("a")]).await;
    let mut gate = connected(setup(&server, "")).await;
    gate.setup.run_sql("UPDATE tools SET definition = '[]'");
    gate.restart().await;
    assert_eq!(gate.admin().delete("/v1/tools/up_a").await.status, 409);
    assert_eq!(
        accept(&gate.admin(), &changes(&gate, 1).await).await.status,
        200
    );
    assert_eq!(gate.agent().call("up_a", json!({})).await["ok"], true);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_share_pins_and_what_an_admin_accepts() {
    let server = Server::start([tool("run")]).await;
    let config = format!(
        "upstreams.up = {{ url = '{}', refresh_ms = 1 }}",
        server.url
    );
    let shared = Setup::new();
    let replica = || connected(shared.replica().config(&config));
    let (one, two) = tokio::join!(replica(), replica());
    assert_eq!(two.agent().get("/v1/tools/up_run").await["version"], 1);

    server.script().tools[0]["description"] = json!("Changed");
    let shown = changes(&one, 1).await;
    assert_eq!(changes(&two, 1).await, shown);
    assert_eq!(accept(&two.admin(), &shown).await.status, 200);
    changes(&one, 0).await;
    assert_eq!(
        one.agent().get("/v1/tools/up_run").await["description"],
        "Changed"
    );
}
