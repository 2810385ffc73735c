//! MCP servers as executors.

mod budget;
mod calls;
mod context;
mod images;
mod listing;
mod names;
mod overrides;
mod pins;
mod refusals;
mod reloading;
mod server;
mod stdio;
mod traces;

use crate::mcp_server::{call, text};
use crate::support::*;
use server::Server;

/// The upstream `up` at `server`, with `more` in its table.
fn setup(server: &Server, more: &str) -> Setup {
    let url = &server.url;
    Setup::new().config(&format!("[upstreams.up]\nurl = '{url}'\n{more}"))
}

async fn connected(setup: Setup) -> Gate {
    let gate = setup.start().await;
    in_state(&gate, "connected").await;
    gate
}

/// The report on the one upstream, once it `holds`.
async fn report(gate: &Gate, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let read = async || gate.admin().get("/v1/upstreams").await["upstreams"][0].clone();
    eventually(what, async || Some(read().await).filter(&holds)).await
}

async fn in_state(gate: &Gate, state: &str) -> Value {
    report(gate, state, |report| report["state"] == state).await
}

#[tokio::test]
async fn faulty_settings_are_named_at_the_start() {
    let config = "
        [executors]
        allow = ['public']
        [upstreams.both]
        url = 'http://localhost/'
        command = ['sh']
        [upstreams.near]
        url = 'http://127.0.0.1/'
        [upstreams.typo]
        command = ['sh']
        prefix = 'a b'
        defaults = { aproval = {} }
        tools.x.approval.unless = { type = 'nothing' }";
    let said = Setup::new().config(config).refusal().await;
    for fault in [
        "upstreams.both: give either `url`",
        "upstreams.near: url: the address is not allowed",
        "upstreams.typo: in its name and `prefix`",
        "upstreams.typo: defaults: aproval",
        "upstreams.typo: tools.x: /approval/unless",
    ] {
        assert!(said.contains(fault), "{fault} is not in {said}");
    }
}

#[tokio::test]
async fn names_pass_the_allow_list_and_neither_redirects_nor_proxies_are_followed() {
    let (server, other) = (Server::start([]).await, Server::start([]).await);
    let by_name = server.url.replace("127.0.0.1", "localhost");
    let config = format!("executors.allow = ['public']\nupstreams.up.url = '{by_name}'");
    let gate = Setup::new().config(&config).start().await;
    let error = in_state(&gate, "down").await["error"].to_string();
    assert!(error.contains("executors.allow"), "{error}");
    assert!(!format!("{error}{}", gate.log()).contains("secret-path"));
    assert_eq!(server.script().requests, 0);

    server.script().redirect_to = Some(other.url.clone());
    let proxied = setup(&server, "")
        .env("http_proxy", &other.url)
        .env("no_proxy", "")
        .env("NO_PROXY", "");
    in_state(&proxied.start().await, "down").await;
    assert_ne!(server.script().requests, 0);
    assert_eq!(other.script().requests, 0);
}

#[tokio::test]
async fn a_command_that_is_missing_or_silent_holds_nothing_up() {
    for (command, state) in [
        ("['./missing']", "down"),
        ("['sh', '-c', 'cat >/dev/null; true']", "connecting"),
    ] {
        let config = format!("upstreams.up.command = {command}");
        let gate = Setup::new().config(&config).start().await;
        in_state(&gate, state).await;
        assert_eq!(gate.anonymous().get("/readyz").await.status, 200);
    }
}

#[tokio::test]
async fn a_child_gets_no_secrets_is_restarted_and_is_closed_at_shutdown() {
    let config = "[upstreams.up]\ncommand = ['sh', 'server.sh']\nenv.GIVEN = { env = 'MEANT' }";
    let setup = Setup::new()
        .file("etc/server.sh", include_str!("server.sh"))
        .file("etc/gate.toml", config)
        .env("TOOLGATE_CONFIG", "etc/gate.toml")
        .env("TOOLGATE_LOG", "trace")
        .env("MEANT", "for-the-child")
        .env("WEBHOOK_SECRET", "for-the-gate");
    let mut gate = connected(setup).await;
    let agent = gate.agent();
    let reply = call(&agent, "up_env", json!({"word": "private"})).await;
    let seen = text(&reply);
    assert!(seen.contains("GIVEN=for-the-child") && seen.contains("PATH="));
    assert!(!seen.contains("TOOLGATE_") && !seen.contains("for-the-gate"));

    let crashed = agent.call("up_crash", json!({})).await;
    assert_eq!(crashed["status"], "unknown", "{crashed:?}");
    let restarted = async || (gate.log().matches("is connected").count() == 2).then_some(());
    eventually("a new process", restarted).await;
    assert_eq!(agent.call("up_env", json!({})).await["ok"], true);
    let crashes = std::fs::read_to_string(gate.setup.path("etc/crashes"));
    assert_eq!(crashes.unwrap(), "crashed\n");

    gate.signal("TERM");
    assert!(gate.exit_status().await.success());
    assert!(gate.setup.path("etc/closed").exists());
    let log = gate.log();
    assert!(
        !log.contains("private") && !log.contains("for-the"),
        "{log}"
    );
}

#[tokio::test]
async fn a_stateless_server_is_an_upstream_too() {
    let (inner, executor) = (Gate::start().await, Executor::start().await);
    let schema = json!({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    let tool = json!({"parameters": schema, "executor": executor.at("/")});
    inner.register("deploy", tool).await;
    let config = format!(
        "[upstreams.up]\nurl = 'http://{}/mcp'\nheaders.Authorization = 'Bearer agent-token'",
        inner.address
    );
    let gate = connected(Setup::new().config(&config)).await;
    let arguments = json!({"region": "eu"});
    let reply = gate.agent().call("up_deploy", arguments.clone()).await;
    assert_eq!(reply.content(), Executor::ANSWER);
    assert_eq!(executor.arguments(), [arguments]);

    drop(inner);
    let reply = gate.agent().call("up_deploy", json!({})).await;
    assert!(reply.content().contains("was not sent"), "{reply:?}");
}

#[tokio::test]
async fn what_a_provider_would_refuse_in_an_upstreams_tools_is_logged() {
    let mut tools: Vec<_> = (0..129).map(|n| server::tool(&format!("t{n}"))).collect();
    tools[7]["inputSchema"]["properties"] = json!({"$skip": {}});
    let server = Server::start(tools).await;
    let gate = connected(setup(&server, "")).await;
    gate.logged("tool up_t7: /parameters/properties/$skip: Anthropic refuses")
        .await;
    gate.logged("a listing without a filter has 129 tools")
        .await;
}
