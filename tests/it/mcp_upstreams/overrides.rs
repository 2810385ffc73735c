//! An entry of an upstream's `tools` that asks for approval never leaves a tool unguarded.

use super::server::{Server, tool};
use super::{connected, in_state, report, setup};
use crate::support::*;

async fn statuses(gate: &Gate, names: &[&str]) -> Vec<u16> {
    let mut statuses = Vec::new();
    for name in names {
        statuses.push(gate.agent().call(name, json!({})).await.status);
    }
    statuses
}

#[tokio::test]
async fn an_entry_may_use_the_listed_name_or_name_a_tool_that_is_filtered_out() {
    let server = Server::start([tool("delete"), tool("drop"), tool("read")]).await;
    let more = "filter.deny = ['drop']\ntools.up_delete.approval = {}\ntools.drop.approval = {}";
    let gate = connected(setup(&server, more)).await;
    assert_eq!(statuses(&gate, &["up_delete", "up_read"]).await, [202, 200]);
    assert_eq!(in_state(&gate, "connected").await["warnings"], json!([]));
}

#[tokio::test]
async fn while_an_entry_that_asks_for_approval_matches_nothing_every_tool_needs_it() {
    let server = Server::start([tool("delete"), tool("read")]).await;
    let more = "refresh_ms = 1\ntools.remove.approval = {}\ntools.read.approval.unless = {}";
    let mut gate = connected(setup(&server, more)).await;
    for (is_down, state) in [(false, "connected"), (true, "down")] {
        server.script().is_down = is_down;
        gate.restart().await;
        let why = in_state(&gate, state).await["warnings"][0].clone();
        let why = why.as_str().unwrap();
        assert!(
            why.starts_with("tools.remove") && why.contains("every tool"),
            "{why}"
        );
        gate.logged(why).await;
        assert_eq!(statuses(&gate, &["up_delete", "up_read"]).await, [202, 202]);
    }
    assert!(server.script().calls.is_empty());

    server.script().is_down = false;
    server.script().tools.push(tool("remove"));
    let is_matched =
        |report: &Value| report["warnings"] == json!([]) && report["state"] == "connected";
    report(&gate, "a match", is_matched).await;
    assert_eq!(statuses(&gate, &["up_delete", "up_read"]).await, [200, 200]);

    server.script().tools.pop();
    let is_held = async || (statuses(&gate, &["up_delete"]).await == [202]).then_some(());
    eventually("approval again", is_held).await;
}
