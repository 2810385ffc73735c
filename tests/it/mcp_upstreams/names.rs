//! A tool whose own name the gate cannot use gets one that it can.

use super::server::{Server, tool};
use super::{connected, in_state, report, setup};
use crate::support::*;

#[tokio::test]
async fn a_rewritten_name_is_called_by_the_servers_own_and_outlasts_a_restart() {
    let names = [
        ("up_4d947325", "天气"),
        ("up_Get_Weather", "Get Weather"),
        ("up_a_b", "a_b"),
        ("up_a_b_c14cddc0", "a/b"),
        ("up_repos_get", "repos/get"),
    ];
    let server = Server::start(names.map(|(_, own)| tool(own))).await;
    let mut gate = connected(setup(&server, "")).await;
    for _ in 0..2 {
        let report = in_state(&gate, "connected").await;
        assert_eq!(report["tools"], json!(names.map(|(ours, _)| ours)));
        assert_eq!(report["changes"], json!([]));
        for (ours, own) in names {
            assert_eq!(gate.agent().call(ours, json!({})).await["output"], own);
        }
        server.script().tools.reverse();
        gate.restart().await;
    }
}

#[tokio::test]
async fn filters_and_entries_take_either_name() {
    let server = Server::start(["a/1", "a/2", "b/1", "b/2", "b/3", "c/1"].map(tool)).await;
    let more = "filter.deny = ['a/1', 'a_2']
        tools.'b/1'.approval = {}
        tools.b_2.approval = {}
        tools.up_b_3.approval = {}";
    let gate = connected(setup(&server, more)).await;
    let report = in_state(&gate, "connected").await;
    assert_eq!(
        report["tools"],
        json!(["up_b_1", "up_b_2", "up_b_3", "up_c_1"])
    );
    assert_eq!(report["warnings"], json!([]));
    for (name, status) in [
        ("up_b_1", 202),
        ("up_b_2", 202),
        ("up_b_3", 202),
        ("up_c_1", 200),
    ] {
        assert_eq!(
            gate.agent().call(name, json!({})).await.status,
            status,
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_new_tool_does_not_take_over_a_name_in_force() {
    let server = Server::start([tool("a/b")]).await;
    let gate = connected(setup(&server, "refresh_ms = 1")).await;
    server.script().tools.push(tool("a_b"));
    report(&gate, "the changes", |report| {
        report["changes"] != json!([])
    })
    .await;
    assert_eq!(
        gate.agent().call("up_a_b", json!({})).await["output"],
        "a/b"
    );
}
