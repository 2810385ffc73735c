//! An approver's filter limits every list, count, read and decision.

use crate::support::*;

const CONFIG: &str = r#"
    keys.librarian = { role = "approver", token = "librarian-token", filter = "reading" }
    keys.keeper = { role = "admin", token = "keeper-token", filter = "reading" }
    filters.reading.pattern = "read_*"
"#;

async fn start() -> (Gate, Executor) {
    let gate = Setup::new().config(CONFIG).start().await;
    let executor = Executor::start().await;
    for name in ["pay", "read_mail"] {
        let tool = json!({"approval": {}, "executor": executor.at("/")});
        gate.register(name, tool).await;
    }
    (gate, executor)
}

/// The ids on every page of a listing. `path` ends in its query.
async fn ids(client: &Client, path: &str) -> Vec<Value> {
    let (mut ids, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("{path}{cursor}")).await;
        let calls = page["calls"].as_array().unwrap();
        ids.extend(calls.iter().map(|call| call["id"].clone()));
        let Some(next) = page["next_cursor"].as_str() else {
            return ids;
        };
        assert!(next.ends_with(calls.last().unwrap()["id"].as_str().unwrap()));
        cursor = format!("&cursor={next}");
    }
}

#[tokio::test]
async fn a_call_outside_the_filter_looks_like_none_and_cannot_be_decided() {
    let (gate, executor) = start().await;
    let (librarian, hidden) = (
        gate.key("librarian"),
        gate.agent().call("pay", json!({})).await,
    );
    let id = hidden.id();
    let edit = json!({"decision": "approve", "arguments": {"amount": 1}});
    for reply in [
        librarian.get(&format!("/v1/calls/{id}")).await,
        librarian.get(&format!("/v1/approvals/{id}")).await,
        librarian
            .post(&format!("/v1/approvals/{id}/validate"), "{}")
            .await,
        librarian.approve(&hidden).await,
        librarian.decide(&hidden, edit).await,
        librarian.decide(&hidden, json!({"decision": "deny"})).await,
    ] {
        assert_eq!(reply.gist(), (404, "NOT_FOUND"));
    }
    let watch = format!("/v1/inbox?watch={id}");
    assert!(librarian.get(&watch).await["watched"].is_null());
    assert!(gate.approver().get(&watch).await["watched"].is_number());

    let seen = gate.agent().call("read_mail", json!({"n": 1})).await;
    librarian.approve(&seen).await;
    assert_eq!(librarian.outcome(&seen).await.gist(), (200, "succeeded"));
    assert_eq!(executor.arguments(), [json!({"n": 1})]);

    for (names, status) in [(["read_mail", "pay"], 404), (["read_mail"; 2], 202)] {
        let turn = json!({"calls": names.map(|name| json!({"name": name}))});
        let batch = gate.agent().post("/v1/batches", turn).await;
        let path = format!("/v1/batches/{}", batch.id());
        assert_eq!(librarian.get(&path).await.status, status);
    }
}

#[tokio::test]
async fn lists_and_counts_hold_only_what_the_filter_passes_however_much_it_hides() {
    let (gate, _executor) = start().await;
    let (librarian, mut seen) = (gate.key("librarian"), Vec::new());
    for _ in 0..9 {
        let turn = json!({"calls": vec![json!({"name": "pay"}); 128]});
        let batch = gate.agent().post("/v1/batches", turn).await;
        let path = format!(
            "/v1/approvals/{}",
            batch["calls"][0]["id"].as_str().unwrap()
        );
        let denied = gate
            .approver()
            .post(&path, json!({"decision": "deny"}))
            .await;
        assert_eq!(denied.status, 200);
        seen.push(gate.agent().call("read_mail", json!({})).await);
    }
    // A held call outlives its tool, and so does the filter's verdict.
    gate.admin().delete("/v1/tools/read_mail").await;
    let mut expected: Vec<_> = seen.iter().map(|call| call["id"].clone()).collect();
    for path in [
        "/v1/approvals?limit=2",
        "/v1/approvals?limit=100",
        "/v1/inbox?decided=false",
    ] {
        assert_eq!(ids(&librarian, path).await, expected, "{path}");
    }
    assert_eq!(librarian.get("/v1/inbox").await["held"], 9);
    assert_eq!(gate.approver().get("/v1/inbox").await["held"], 9 * 128);

    for call in &seen {
        librarian.decide(call, json!({"decision": "deny"})).await;
    }
    expected.reverse();
    for path in [
        "/v1/approvals?decided=true&limit=2",
        "/v1/inbox?decided=true",
    ] {
        assert_eq!(ids(&librarian, path).await, expected, "{path}");
    }
}

#[tokio::test]
async fn an_admin_sees_and_denies_all_but_approves_only_within_its_filter() {
    let (gate, executor) = start().await;
    let (keeper, held) = (
        gate.key("keeper"),
        gate.agent().call("pay", json!({})).await,
    );
    assert_eq!(
        ids(&keeper, "/v1/approvals?limit=9").await,
        [held["id"].clone()]
    );
    assert_eq!(keeper.approve(&held).await.gist(), (403, "FORBIDDEN"));
    let denied = keeper.decide(&held, json!({"decision": "deny"})).await;
    assert_eq!(denied.gist(), (200, "APPROVAL_DENIED"));
    assert!(executor.deliveries().is_empty());
}
