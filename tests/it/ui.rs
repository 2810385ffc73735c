//! The inbox's files and routes. tests/e2e/test_inbox.py drives it in a browser.

use crate::support::*;

async fn gate_that_holds() -> Gate {
    let gate = Gate::start().await;
    let tool =
        json!({"description": "Create a file", "parameters": create_file_schema(), "approval": {}});
    gate.register("create_file", tool).await;
    gate
}

#[tokio::test]
async fn every_file_is_served_without_a_key_under_a_strict_policy() {
    let gate = Gate::start().await;
    let mut served = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/http/ui")).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_name().unwrap().to_str().unwrap();
        let path = match name {
            "inbox.html" => "/ui".to_owned(),
            "docs.html" => "/docs".to_owned(),
            "mod.rs" | "tsconfig.json" | "types.d.ts" | "admin.d.ts" => continue,
            _ => format!("/ui/{name}"),
        };
        let reply = gate.anonymous().get(&path).await;
        assert_eq!(
            reply.text,
            std::fs::read_to_string(&file).unwrap(),
            "{path}"
        );
        let policy = reply.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
        assert!(!policy.contains("unsafe"));
        served += 1;
    }
    assert!(served > 2);
}

#[tokio::test]
async fn the_root_and_trailing_slashes_lead_to_the_pages() {
    let gate = Gate::start().await;
    for (path, page) in [("/", "/ui"), ("/ui/", "/ui"), ("/docs/", "/docs")] {
        let (reached, meant) = (
            gate.anonymous().get(path).await,
            gate.anonymous().get(page).await,
        );
        assert_eq!((reached.status, reached.text), (200, meant.text));
    }
}

#[tokio::test]
async fn only_an_approver_reads_the_inbox_and_never_from_another_site() {
    let gate = gate_that_holds().await;
    let call = gate.agent().call("create_file", good()).await;
    for path in [
        "/v1/inbox".to_owned(),
        format!("/v1/approvals/{}", call.id()),
    ] {
        assert_eq!(gate.anonymous().get(&path).await.status, 401);
        assert_eq!(gate.agent().get(&path).await.status, 403);
        assert_eq!(gate.approver().get(&path).await.status, 200);
    }
    let elsewhere = gate
        .approver()
        .header("origin", "https://elsewhere.example");
    assert_eq!(
        elsewhere.approve(&call).await.gist(),
        (403, "ORIGIN_NOT_ALLOWED")
    );
}

#[tokio::test]
async fn a_poll_stays_small_however_many_and_large_the_calls() {
    let gate = gate_that_holds().await;
    let (agent, approver) = (gate.agent(), gate.approver());
    let mut ids = Vec::new();
    for length in [1_000_000].into_iter().chain([5000; 51]) {
        let arguments = json!({"path": "a.txt", "content": "x".repeat(length)});
        ids.push(json!(agent.call("create_file", arguments).await.id()));
    }
    let first = approver.get("/v1/inbox").await;
    assert!(first.text.len() < 25_000, "{}", first.text.len());
    assert_eq!(
        (&first["held"], &first["key"]),
        (&json!(52), &json!("approver"))
    );
    assert_eq!(first["calls"][0]["preview"], Value::Null);
    let preview = first["calls"][1]["preview"].as_str().unwrap();
    assert!(preview.starts_with(r#"{"path":"a.txt""#) && preview.len() == 200);

    let cursor = first["next_cursor"].as_str().unwrap();
    let second = approver.get(&format!("/v1/inbox?cursor={cursor}")).await;
    assert_eq!(second["next_cursor"], Value::Null);
    let rows = [&first, &second]
        .into_iter()
        .flat_map(|page| page["calls"].as_array().unwrap());
    assert_eq!(rows.map(|row| row["id"].clone()).collect::<Vec<_>>(), ids);
}

#[tokio::test]
async fn a_watched_call_reports_a_new_schema_and_a_decision() {
    let gate = gate_that_holds().await;
    let (call, approver) = (
        gate.agent().call("create_file", bad()).await,
        gate.approver(),
    );
    let (poll, read) = (
        format!("/v1/inbox?decided=true&watch={}", call.id()),
        format!("/v1/approvals/{}", call.id()),
    );
    let watched = async || approver.get(&poll).await["watched"].as_i64().unwrap();
    let (at_first, shown) = (watched().await, approver.get(&read).await);
    assert_eq!(watched().await, at_first);
    assert_eq!(shown["description"], "Create a file");
    assert_eq!(shown["validation"]["ok"], false);

    gate.register("create_file", json!({"approval": {}})).await;
    let after_the_schema = watched().await;
    assert!(after_the_schema > at_first);
    assert_eq!(approver.get(&read).await["validation"]["ok"], true);

    approver.decide(&call, json!({"decision": "deny"})).await;
    assert!(watched().await > after_the_schema);
    let history = approver.get(&poll).await;
    assert_eq!(history["calls"][0]["decision"], "deny");
    assert_eq!(history["calls"][0]["decided_by"], "approver");
    assert_eq!(approver.get(&read).await["validation"], Value::Null);
}

#[tokio::test]
async fn every_code_of_a_problem_or_an_error_is_worded_in_chinese() {
    let gate = Gate::start().await;
    let api = gate.anonymous().get("/openapi.json").await.body;
    let script = gate.anonymous().get("/ui/zh-codes.js").await.text;
    for schema in ["ProblemCode", "ErrorCode"] {
        for code in api["components"]["schemas"][schema]["enum"]
            .as_array()
            .unwrap()
        {
            let entry = format!("\n  {}: ", code.as_str().unwrap());
            assert!(
                script.contains(&entry),
                "src/http/ui/zh-codes.js lacks {code}"
            );
        }
    }
}
