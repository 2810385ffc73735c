//! Upstreams across a reload.

use super::server::{Server, tool};
use super::{connected, in_state, report, setup};
use crate::reloading::{reload, try_reload};
use crate::support::*;

fn at(server: &Server, more: &str) -> String {
    format!("[upstreams.up]\nurl = '{}'\n{more}", server.url)
}

#[tokio::test]
async fn a_change_of_its_tools_settings_keeps_the_session_and_accepts_nothing() {
    let server = Server::start([tool("read")]).await;
    let gate = connected(setup(&server, "")).await;
    server.script().tools.push(tool("added"));
    let changed = reload(&gate, &at(&server, "tools.read.approval = {}")).await;
    assert_eq!(changed, json!(["upstreams.up"]));

    let held = gate.agent().call("up_read", json!({})).await;
    gate.approver().approve(&held).await;
    assert_eq!(gate.agent().outcome(&held).await.content(), "read");
    let report = report(&gate, "a change", |it| it["changes"][0].is_object()).await;
    assert_eq!(report["tools"], json!(["up_read"]));
    assert_eq!(server.script().times("initialize").len(), 1);
}

#[tokio::test]
async fn an_upstream_is_added_moved_and_removed() {
    let first = Server::start([tool("read")]).await;
    let second = Server::start([tool("read")]).await;
    let gate = Setup::new().config("# none").start().await;
    reload(&gate, &at(&first, "")).await;
    let listed = gate.agent().get("/v1/tools").await;
    assert_eq!(listed["tools"][0]["name"], "up_read");

    reload(&gate, &at(&second, "")).await;
    assert_eq!(gate.agent().call("up_read", json!({})).await["ok"], true);
    assert_eq!(first.script().calls.len(), 0);
    assert_eq!(second.script().calls.len(), 1);

    reload(&gate, "# none").await;
    let gone = gate.agent().call("up_read", json!({})).await;
    assert_eq!(gone.gist(), (200, "UNKNOWN_TOOL"));
    assert_eq!(
        gate.admin().get("/v1/upstreams").await["upstreams"],
        json!([])
    );

    // Its pins are kept, so taking it out and back in accepts nothing.
    second.script().tools[0]["description"] = "Changed".into();
    reload(&gate, &at(&second, "")).await;
    let report = in_state(&gate, "connected").await;
    assert_eq!(report["changes"][0]["tool"], "up_read");
}

#[tokio::test]
async fn an_open_breaker_lasts_until_the_server_changes() {
    let first = Server::start([tool("read")]).await;
    let second = Server::start([tool("read")]).await;
    let breaker = "defaults.breaker = { failures = 1, cooldown_ms = 600000 }\n";
    let gate = connected(setup(&first, breaker)).await;
    let read = async || gate.agent().call("up_read", json!({})).await;
    first.script().is_down = true;
    read().await;

    let same_server = at(&first, &format!("{breaker}defaults.repair = true"));
    reload(&gate, &same_server).await;
    assert_eq!(read().await.gist(), (200, "CIRCUIT_OPEN"));
    reload(&gate, &at(&second, breaker)).await;
    assert_eq!(read().await.gist(), (200, "succeeded"));
}

#[tokio::test]
async fn a_removed_child_answers_its_last_call_and_is_then_closed() {
    let script = include_str!("server.sh").replace(
        "do sleep 0.05; done ;;",
        r#"do sleep 0.05; done; reply '"result":{"content":[]}' ;;"#,
    );
    let setup = Setup::new().file("server.sh", &script);
    let gate = connected(setup.config("upstreams.up.command = ['sh', 'server.sh']")).await;
    let (agent, path) = (gate.agent(), |name| gate.setup.path(name));
    let call = agent
        .post("/v1/calls?wait=0", json!({"name": "up_stall"}))
        .await;
    eventually("the stall", async || path("stalled").exists().then_some(())).await;

    reload(&gate, "# none").await;
    std::fs::remove_file(path("stalled")).unwrap();
    assert_eq!(agent.outcome(&call).await["status"], "succeeded");
    eventually("its end", async || path("closed").exists().then_some(())).await;
}

#[tokio::test]
async fn a_reload_warns_of_a_program_that_is_not_found() {
    let gate = Setup::new().config("# none").start().await;
    let config = "
        [upstreams]
        found.command = ['true']
        mistyped.command = ['ture']
        relative.command = ['./true']
        unreached = { command = ['true'], env.PATH = 'nowhere' }";
    let reloaded = try_reload(&gate, config).await;
    let warning = |name| format!("upstreams.{name}.command: its program is not found");
    assert_eq!(
        reloaded["warnings"],
        json!(["mistyped", "relative", "unreached"].map(warning))
    );
}
