//! Which tools a listing yields, however its server pages it.

use futures_util::future::join_all;

use super::server::{Server, tool};
use super::{connected, in_state, report, setup};
use crate::support::*;

type Pages = fn(Option<&str>) -> Value;

fn page(names: &[&str], next: Option<&str>) -> Value {
    let tools: Vec<_> = names.iter().map(|name| tool(name)).collect();
    json!({"result": {"tools": tools, "nextCursor": next}})
}

fn after(cursor: Option<&str>) -> String {
    format!("{}x", cursor.unwrap_or_default())
}

fn with_tasks(name: &str, support: &str) -> Value {
    let mut tool = tool(name);
    tool["execution"] = json!({"taskSupport": support});
    tool
}

#[tokio::test]
async fn every_cursor_is_followed_until_the_server_goes_in_circles() {
    let cases: [(&str, usize, Pages); 8] = [
        ("an empty cursor that leads on", 2, |cursor| match cursor {
            None => page(&["a"], Some("")),
            Some(_) => page(&["b"], None),
        }),
        ("one page, again and again", 2, |_| {
            page(&["a", "b"], Some(""))
        }),
        (
            "an empty cursor that starts over",
            3,
            |cursor| match cursor {
                None | Some("") => page(&["a"], Some("2")),
                Some(_) => page(&["b"], Some("")),
            },
        ),
        (
            "an empty cursor that is refused",
            2,
            |cursor| match cursor {
                None => page(&["a", "b"], Some("")),
                Some(_) => json!({"error": {"code": -32602, "message": "Invalid cursor"}}),
            },
        ),
        ("a last page that names itself", 3, |cursor| match cursor {
            None => page(&["a"], Some("2")),
            Some(_) => page(&["b"], Some("2")),
        }),
        ("an empty page on the way", 3, |cursor| match cursor {
            None => page(&["a"], Some("2")),
            Some("2") => page(&[], Some("3")),
            Some(_) => page(&["b"], None),
        }),
        ("one page under ever new cursors", 21, |cursor| {
            page(&["a", "b"], Some(&after(cursor)))
        }),
        ("empty pages without end", 21, |cursor| match cursor {
            None => page(&["a", "b"], Some("x")),
            Some(_) => page(&[], Some(&after(cursor))),
        }),
    ];
    let check = async |(case, requests, pages)| {
        let server = Server::start([]).await;
        server.script().pages = Some(pages);
        let gate = connected(setup(&server, "")).await;
        let report = in_state(&gate, "connected").await;
        assert_eq!(report["tools"], json!(["up_a", "up_b"]), "{case}");
        assert_eq!(
            server.script().times("tools/list").len(),
            requests,
            "{case}"
        );
    };
    join_all(cases.map(check)).await;
}

#[tokio::test]
async fn an_error_on_a_later_page_imports_no_part_of_the_list() {
    let server = Server::start([]).await;
    server.script().pages = Some(|cursor| match cursor {
        None => page(&["a"], Some("2")),
        Some(_) => json!({"error": {"code": -32603, "message": "Broken"}}),
    });
    let report = in_state(&setup(&server, "").start().await, "down").await;
    assert_eq!(report["error"], "MCP error -32603: Broken");
    assert_eq!(report["tools"], json!([]));
}

#[tokio::test]
async fn a_tool_that_requires_tasks_is_left_out_with_a_warning() {
    let warning = "the tool research is left out: it runs only as a task, and the gate does not pass tasks on";
    for lists_as_events in [false, true] {
        let server = Server::start([
            with_tasks("either", "optional"),
            with_tasks("research", "required"),
            with_tasks("hidden", "required"),
            with_tasks("plain", "forbidden"),
        ])
        .await;
        server.script().lists_as_events = lists_as_events;
        let more = "filter.deny = ['hidden']\ntools.research.approval = {}";
        let gate = connected(setup(&server, more)).await;
        let report = in_state(&gate, "connected").await;
        assert_eq!(report["tools"], json!(["up_either", "up_plain"]));
        assert_eq!(report["warnings"], json!([warning]));
        assert_eq!(report["changes"], json!([]));
        gate.logged("it runs only as a task").await;
        assert_eq!(gate.agent().call("up_plain", json!({})).await["ok"], true);
    }

    let on_stdio = Setup::new().file("server.sh", include_str!("server.sh"));
    let gate = connected(on_stdio.config("upstreams.up.command = ['sh', 'server.sh']")).await;
    let report = in_state(&gate, "connected").await;
    assert_eq!(report["warnings"], json!([warning]));
    assert!(!report["tools"].to_string().contains("research"));
}

#[tokio::test]
async fn a_pinned_tool_that_comes_to_require_tasks_is_a_change() {
    let server = Server::start([tool("research")]).await;
    let gate = connected(setup(&server, "refresh_ms = 1")).await;
    server.script().tools = vec![with_tasks("research", "required")];
    let report = report(&gate, "the change", |report| report["changes"] != json!([])).await;
    assert_eq!(report["changes"][0]["tool"], "up_research");
    assert_eq!(report["changes"][0]["offered"], Value::Null);
    assert!(report["warnings"][0].to_string().contains("only as a task"));
}
