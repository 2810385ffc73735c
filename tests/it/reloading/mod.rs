//! Reloading the configuration of a running gate.

mod calls;
mod keys;
mod watch;

use std::fs;

use crate::changes::trail;
use crate::notifications::receiver;
use crate::support::*;

pub const HOLD_PAY: &str = "rules.held = { tools = ['pay'], then = 'hold' }\n";

/// Writes the config file, and asks for a reload.
pub async fn try_reload(gate: &Gate, config: &str) -> Reply {
    fs::write(gate.setup.path("toolgate.toml"), config).unwrap();
    gate.admin().post("/v1/reload", "").await
}

/// What has changed.
pub async fn reload(gate: &Gate, config: &str) -> Value {
    let reply = try_reload(gate, config).await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply["changed"].clone()
}

async fn reloads(gate: &Gate, outcome: &str) -> f64 {
    let series = format!(r#"toolgate_reloads_total{{outcome="{outcome}"}}"#);
    gate.metric(&series).await.unwrap()
}

async fn status_of(gate: &Gate, tool: &str) -> Value {
    gate.agent().call(tool, json!({})).await["status"].clone()
}

#[tokio::test]
async fn a_reload_says_what_changed_and_what_needs_a_restart() {
    let before = "tools.pay = {}\ntools.old = {}\ntools.same = {}\nfilters.f.allow = ['pay']";
    let gate = Setup::new().config(before).start().await;
    assert_eq!(reload(&gate, before).await, json!([]));

    let after = format!(
        "locale = 'zh'\nlimits.issues = 3\n{HOLD_PAY}tools.pay.description = 'Pays'\n\
         tools.new = {{}}\ntools.same = {{}}\nfilters.f.allow = ['new']"
    );
    let reply = try_reload(&gate, &after).await;
    let changed = [
        "filters.f",
        "rules.held",
        "tools.new",
        "tools.old",
        "tools.pay",
    ];
    assert_eq!(reply["changed"], json!(changed));
    assert_eq!(reply["needs_restart"], json!(["locale", "limits.issues"]));
    let again = try_reload(&gate, &after).await;
    assert_eq!(again["changed"], json!([]));
    assert_eq!(again["needs_restart"], reply["needs_restart"]);

    assert_eq!(status_of(&gate, "pay").await, "pending_approval");
    assert_eq!(status_of(&gate, "new").await, "cleared");
    let gone = gate.agent().call("old", json!({})).await;
    assert_eq!(gone.gist(), (200, "UNKNOWN_TOOL"));
    assert!(gone.content().is_ascii(), "{gone:?}");
    let listed = gate.agent().get("/v1/tools?filter=f").await;
    assert_eq!(listed["tools"][0]["name"], "new");

    let trail = trail(&gate).await;
    for line in [
        "reloaded config/reload 0 file admin",
        "created rules/held 1 file admin",
        "replaced pay 2 file admin",
        "deleted old 1 file admin",
    ] {
        assert!(trail.iter().any(|it| it == line), "{line}: {trail:?}");
    }
    assert_eq!(reloads(&gate, "applied").await, 3.0);
    assert_eq!(gate.agent().post("/v1/reload", "").await.status, 403);
    assert_eq!(gate.approver().post("/v1/reload", "").await.status, 403);
}

#[tokio::test]
async fn one_fault_leaves_everything_as_it_was() {
    let before = format!("tools.pay = {{}}\n{HOLD_PAY}");
    let gate = Setup::new().config(&before).start().await;
    let sound = "tools.pay = {}\ntools.new = {}\nkeys.b = { role = 'agent', token = 'b-token' }";
    for (fault, said) in [
        ("rules.r = { then = 'hold', when = 'nope' }", "rules.r.when"),
        ("tools.x.parameters.type = 'nothing'", "tool x"),
        (
            "keys.c = { role = 'agent', token.file = 'absent' }",
            "absent",
        ),
        ("keys.c = { role = 'agent', token = 'hunter2", "line 4"),
        ("tool_files = ['absent.yaml']", "absent.yaml"),
        ("wach = true", "wach"),
    ] {
        let reply = try_reload(&gate, &format!("{sound}\n{fault}")).await;
        assert_eq!(reply.gist(), (422, "INVALID_CONFIGURATION"));
        assert!(reply["faults"].to_string().contains(said), "{reply:?}");
        assert!(!format!("{}{}", reply.text, gate.log()).contains("hunter2"));
    }
    let emptied = try_reload(&gate, "").await;
    assert!(emptied.text.contains("has become empty"), "{emptied:?}");

    assert_eq!(status_of(&gate, "pay").await, "pending_approval");
    assert_eq!(status_of(&gate, "new").await, "rejected");
    assert_eq!(gate.key("b").get("/v1/tools").await.status, 401);
    assert_eq!(reloads(&gate, "refused").await, 7.0);
    assert_eq!(gate.metric("toolgate_last_reload_refused").await, Some(1.0));
    let last = gate.admin().get("/v1/changes").await["changes"][0].clone();
    assert_eq!(last["action"], "reload_refused");
    assert_eq!(last["definition"]["faults"], emptied["faults"]);

    reload(&gate, sound).await;
    assert_eq!(gate.metric("toolgate_last_reload_refused").await, Some(0.0));
}

#[tokio::test]
async fn new_tools_are_judged_by_the_allow_list_in_force() {
    let gate = Setup::new()
        .config("executors.allow = ['public']")
        .start()
        .await;
    let reply = try_reload(&gate, "tools.near.executor.url = 'http://127.0.0.1:9/'").await;
    assert!(
        reply["faults"].to_string().contains("not allowed"),
        "{reply:?}"
    );
}

#[tokio::test]
async fn sighup_reloads_tool_files_and_api_documents() {
    let api = Executor::start().await;
    let document = |path: &str| {
        let paths = json!({path: {"get": {"operationId": "list"}}});
        json!({"openapi": "3.1.0", "paths": paths}).to_string()
    };
    let config = format!(
        "tool_files = ['tools']\napis.shop = {{ document = 'api.json', base_url = '{}' }}",
        api.url("")
    );
    let setup = Setup::new()
        .config(&config)
        .file("api.json", &document("/v1"));
    let gate = setup.file("tools/a.yaml", "name: a").start().await;
    gate.register("b", json!({"approval": {}})).await;

    fs::write(gate.setup.path("api.json"), document("/v2")).unwrap();
    fs::write(gate.setup.path("tools/b.yaml"), "name: b").unwrap();
    gate.signal("HUP");
    gate.logged("the configuration was reloaded").await;
    gate.agent().call("shop_list", json!({})).await;
    assert_eq!(api.deliveries()[0].path, "/v2");
    assert_eq!(status_of(&gate, "b").await, "cleared");
    assert!(
        trail(&gate)
            .await
            .contains(&"reloaded config/reload 0 file null".into())
    );

    // The registered tool is no longer hidden.
    fs::remove_file(gate.setup.path("tools/b.yaml")).unwrap();
    reload(&gate, &config).await;
    assert_eq!(status_of(&gate, "b").await, "pending_approval");
}

#[tokio::test]
async fn a_receiver_is_added_moved_and_removed_and_loses_nothing() {
    let (first, second) = (Executor::start().await, Executor::start().await);
    let config = |more: &str| format!("tools.pay.approval = {{}}\n{more}");
    let gate = Setup::new().config(&config("")).start().await;
    let down = receiver("hook", &first.url("/status/503"), "");
    assert_eq!(
        reload(&gate, &config(&down)).await,
        json!(["notifications.hook"])
    );
    let stuck = gate.agent().call("pay", json!({})).await;
    first.received(1).await;

    reload(&gate, &config(&receiver("hook", &second.url("/"), ""))).await;
    let later = gate.agent().call("pay", json!({})).await;
    let told = second.received(2).await;
    let ids: Vec<_> = told
        .iter()
        .map(|it| it.body()["data"]["id"].clone())
        .collect();
    assert_eq!(ids, [stuck.id(), later.id()]);

    reload(
        &gate,
        &config(&receiver("other", &second.url("/other"), "")),
    )
    .await;
    gate.agent().call("pay", json!({})).await;
    crate::notifications::counted(&gate, "other", "delivered", 1).await;
    let paths: Vec<_> = second.deliveries().into_iter().map(|it| it.path).collect();
    assert_eq!(paths, ["/", "/", "/other"]);
}
