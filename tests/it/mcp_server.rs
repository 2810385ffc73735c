//! The gate as an MCP server.

use reqwest::Method;

use crate::support::*;

const STATELESS: &str = "2026-07-28";

pub async fn rpc(client: &Client, method: &str, params: Value) -> Value {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    client.post("/mcp", message).await.body
}

/// The result of a call.
pub async fn call(client: &Client, name: &str, arguments: Value) -> Value {
    let params = json!({"name": name, "arguments": arguments});
    let answer = rpc(client, "tools/call", params).await;
    assert!(answer["result"].is_object(), "{answer}");
    answer["result"].clone()
}

fn call_text(name: &str, arguments: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{name}","arguments":{arguments}}}}}"#
    )
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

pub fn about<'a>(result: &'a Value, field: &str) -> &'a str {
    result["_meta"]["toolgate/call"][field].as_str().unwrap()
}

fn names(listing: &Value) -> Vec<&str> {
    let tools = listing["result"]["tools"].as_array().unwrap().iter();
    tools.map(|tool| tool["name"].as_str().unwrap()).collect()
}

/// A gate with the tool `write`, which has `fields` and by default answers at once.
pub async fn gate_with(setup: Setup, executor: &Executor, mut fields: Value) -> Gate {
    let gate = setup.start().await;
    fields["parameters"] = create_file_schema();
    if fields["executor"].is_null() {
        fields["executor"] = executor.at("/");
    }
    gate.register("write", fields).await;
    gate
}

fn impatient() -> Setup {
    Setup::new().env("TOOLGATE_MCP_WAIT_MS", "50")
}

pub async fn held(gate: &Gate) -> Vec<Value> {
    let list = async || gate.approver().get("/v1/approvals").await["calls"].clone();
    let some = async || list().await.as_array().filter(|c| !c.is_empty()).cloned();
    eventually("a held call", some).await
}

/// Decides, and waits for the call to end.
pub async fn decide(gate: &Gate, id: &Value, ruling: Value) {
    let path = format!("/v1/approvals/{}?wait=50", id.as_str().unwrap());
    assert_eq!(gate.approver().post(&path, ruling).await.status, 200);
}

pub async fn approve_the_held_call(gate: &Gate) {
    let held = held(gate).await;
    assert_eq!(held.len(), 1);
    decide(gate, &held[0]["id"], json!({"decision": "approve"})).await;
}

#[tokio::test]
async fn every_handshake_version_is_served_without_a_session() {
    let gate = Gate::start().await;
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
        let reply = gate.agent().post("/mcp", message).await;
        assert_eq!(reply["result"]["protocolVersion"], version, "{reply:?}");
        assert!(!reply.headers.contains_key("mcp-session-id"));
    }
    assert_eq!(gate.agent().get("/mcp").await.status, 405);
}

#[tokio::test]
async fn a_stateless_call_must_match_its_headers() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let schema = json!({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    let tool = json!({"parameters": schema, "executor": executor.at("/")});
    gate.register("deploy", tool).await;
    let params = json!({"name": "deploy", "arguments": {"region": "eu"}, "_meta": {
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": {},
    }});
    let client = |region| {
        gate.agent()
            .header("mcp-protocol-version", STATELESS)
            .header("mcp-method", "tools/call")
            .header("mcp-name", "deploy")
            .header("mcp-param-region", region)
    };
    let refused = rpc(&client("us"), "tools/call", params.clone()).await;
    assert_eq!(refused["error"]["code"], -32020, "{refused}");
    let lister =
        (gate.agent().header("mcp-protocol-version", STATELESS)).header("mcp-method", "tools/list");
    let listed = rpc(&lister, "tools/list", json!({"_meta": params["_meta"]})).await;
    assert_eq!(listed["result"]["cacheScope"], "private", "{listed}");
    let answer = rpc(&client("eu"), "tools/call", params).await;
    assert_eq!(answer["result"]["resultType"], "complete", "{answer}");
    assert_eq!(executor.arguments(), [json!({"region": "eu"})]);
}

/// A session's id means nothing to the gate, but makes it leave the request to rmcp.
#[tokio::test]
async fn a_call_gets_the_answer_that_rmcp_would_give() {
    let executor = Executor::start().await;
    let setup = Setup::new().env("TOOLGATE_IDENTICAL_TRIES", "0");
    let gate = gate_with(setup, &executor, json!({})).await;
    let meta = |version: &str| json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}});
    let message = |name: &str, arguments: Value, meta: Value| {
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        json!({"jsonrpc": "2.0", "id": "7", "method": "tools/call", "params": params})
    };
    let valid = |meta| message("write", good(), meta);
    let with = |key: &str, value: Value| {
        let mut message = valid(json!({}));
        message[key] = value;
        message
    };
    let messages = [
        valid(json!({"progressToken": 1})),
        valid(Value::Null),
        valid(json!(7)),
        valid(meta(STATELESS)),
        valid(meta("2025-11-25")),
        valid(meta("2099-01-01")),
        valid(json!({"io.modelcontextprotocol/protocolVersion": STATELESS})),
        message("write", json!({}), meta(STATELESS)),
        message("other", json!({}), meta(STATELESS)),
        message("other", json!({}), json!({})),
        with("id", json!(1.5)),
        with("id", Value::Null),
        with("jsonrpc", json!("1.0")),
        with("result", json!({})),
        with("params", json!(["write", {}])),
    ];
    let version = |version| ("mcp-protocol-version", version);
    let (method, name) = (("mcp-method", "tools/call"), ("mcp-name", "write"));
    let header_sets: [&[_]; 8] = [
        &[],
        &[version("2025-11-25")],
        &[version("2025-01-01")],
        &[version(STATELESS)],
        &[version(STATELESS), method, name],
        &[version(STATELESS), method, ("mcp-name", "other")],
        &[version(STATELESS), ("mcp-method", "tools/list"), name],
        &[version("2099-01-01"), method, name],
    ];
    let (plain, in_session) = (gate.agent(), gate.agent().header("mcp-session-id", "1"));
    let mut succeeded = 0;
    for headers in header_sets {
        for message in &messages {
            let answer = async |client: &Client| {
                let add = |client: Client, (name, value): &(&'static str, &str)| {
                    client.header(name, value)
                };
                let client = headers.iter().fold(client.clone(), add);
                let mut reply = client.post("/mcp", message).await;
                for id in ["/result/_meta/toolgate~1call/id", "/error/data/id"] {
                    reply.body.pointer_mut(id).map(Value::take);
                }
                (
                    reply.status,
                    reply.headers.get("content-type").cloned(),
                    reply.body,
                )
            };
            let (usual, rmcps) = (answer(&plain).await, answer(&in_session).await);
            assert_eq!(usual, rmcps, "{headers:?} {message}");
            succeeded += usize::from(usual.2["result"]["isError"] == false);
        }
    }
    assert!(succeeded >= 5, "{succeeded}");
}

#[tokio::test]
async fn keys_origins_and_limits_hold() {
    let setup = Setup::new().env("TOOLGATE_LIMITS_REQUEST_BYTES", "500");
    let gate = setup.start().await;
    let message = call_text("write", "{}");
    let foreign = gate.agent().header("origin", "https://other.example");
    for (client, message, status) in [
        (gate.anonymous(), &message, 401),
        (gate.approver(), &message, 403),
        (foreign, &message, 403),
        (gate.agent(), &" ".repeat(501), 413),
    ] {
        assert_eq!(client.post("/mcp", message).await.status, status);
    }
    let broken = gate.agent().post("/mcp", "{").await;
    assert_eq!(broken["error"]["code"], -32700);
}

#[tokio::test]
async fn filtered_tools_and_those_without_an_executor_are_unknown() {
    let executor = Executor::start().await;
    let setup = Setup::new().config("[filters.none]\nallow = []");
    let gate = gate_with(setup, &executor, json!({})).await;
    gate.register("writes", json!({})).await;
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let agent = gate.agent();
    assert_eq!(names(&agent.post("/mcp", &list).await.body), ["write"]);
    assert!(names(&agent.post("/mcp?filter=none", &list).await.body).is_empty());

    for (path, name) in [("/mcp", "writes"), ("/mcp?filter=none", "write")] {
        let reply = agent.post(path, call_text(name, "{}")).await;
        assert_eq!(reply["error"]["code"], -32602, "{reply:?}");
        assert_eq!(reply["error"]["data"]["code"], "UNKNOWN_TOOL");
    }
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn faults_in_arguments_are_the_calls_own_and_digits_are_kept() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor, json!({})).await;
    let agent = gate.agent();
    let invalid = call(&agent, "write", bad()).await;
    assert_eq!(invalid["isError"], true);
    let verdict = agent.validate("write", bad()).await;
    assert_eq!(text(&invalid), verdict.content());

    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(500), "]".repeat(500));
    for arguments in [r#"{"a":1,"a":2}"#, r#"{"a":"\ud800"}"#, &deep] {
        let reply = agent.post("/mcp", call_text("write", arguments)).await;
        assert_eq!(about(&reply["result"], "code"), "ARGUMENTS_PARSE_ERROR");
    }
    let twice = call_text("write", &format!(r#"{},"arguments":{}"#, bad(), good()));
    assert!(agent.post("/mcp", twice).await["error"].is_object());
    assert!(executor.deliveries().is_empty());

    let exact = r#"{"n":123456789012345678901234567890.10E+2}"#;
    gate.register("any", json!({"executor": executor.at("/")}))
        .await;
    let reply = agent.post("/mcp", call_text("any", exact)).await;
    assert_eq!(text(&reply["result"]), Executor::ANSWER);
    assert!(executor.deliveries()[0].text.contains(exact));
}

#[tokio::test]
async fn a_held_call_is_joined_and_collected_once_across_restarts() {
    let executor = Executor::start().await;
    let setup = impatient().config("[keys.other]\nrole = 'agent'\ntoken = 'other-token'");
    let mut gate = gate_with(setup, &executor, json!({"approval": {}})).await;
    let first = call(&gate.agent(), "write", good()).await;
    assert_eq!(first["isError"], true);
    assert_eq!(about(&first, "status"), "pending_approval");
    assert!(text(&first).contains("again with the same arguments"));

    gate.restart().await;
    let reordered = json!({"content": good()["content"], "path": good()["path"]});
    let joined = call(&gate.agent(), "write", reordered).await;
    assert_eq!(about(&joined, "id"), about(&first, "id"));
    approve_the_held_call(&gate).await;

    gate.restart().await;
    let others = call(&gate.key("other"), "write", good()).await;
    assert_eq!(about(&others, "status"), "pending_approval");
    let collected = call(&gate.agent(), "write", good()).await;
    assert_eq!(text(&collected), Executor::ANSWER);
    let next = call(&gate.agent(), "write", good()).await;
    assert_eq!(about(&next, "status"), "pending_approval");
    assert_ne!(about(&next, "id"), about(&first, "id"));
    assert_eq!(executor.arguments(), [good()]);
}

#[tokio::test]
async fn identical_calls_that_arrive_together_are_held_as_one() {
    let executor = Executor::start().await;
    let gate = gate_with(impatient(), &executor, json!({"approval": {}})).await;
    let agent = gate.agent();
    futures_util::future::join_all((0..16).map(|_| call(&agent, "write", good()))).await;
    assert_eq!(held(&gate).await.len(), 1);
}

#[tokio::test]
async fn an_approval_within_the_wait_answers_the_first_request() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor, json!({"approval": {}})).await;
    let agent = gate.agent();
    for runs in 1..=2 {
        let (result, ()) =
            tokio::join!(call(&agent, "write", good()), approve_the_held_call(&gate));
        assert_eq!(text(&result), Executor::ANSWER);
        assert_eq!(executor.deliveries().len(), runs);
    }
}

#[tokio::test]
async fn a_client_that_hung_up_collects_the_result_later() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor, json!({"approval": {}})).await;
    let (agent, message) = (gate.agent(), call_text("write", &good().to_string()));
    tokio::select! {
        reply = agent.try_send(Method::POST, "/mcp", message) => panic!("{reply:?}"),
        _ = held(&gate) => {}
    }
    approve_the_held_call(&gate).await;
    assert_eq!(text(&call(&agent, "write", good()).await), Executor::ANSWER);
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn a_result_that_nobody_came_for_is_not_given_to_a_much_later_call() {
    let executor = Executor::start().await;
    let setup = impatient().env("TOOLGATE_MCP_COLLECT_MS", "0");
    let mut gate = gate_with(setup, &executor, json!({"approval": {}})).await;
    call(&gate.agent(), "write", good()).await;
    approve_the_held_call(&gate).await;
    gate.restart().await;
    let later = call(&gate.agent(), "write", good()).await;
    assert_eq!(about(&later, "status"), "pending_approval");
}

#[tokio::test]
async fn a_call_that_outlasts_the_wait_is_joined() {
    let executor = Executor::start().await;
    let tool = json!({"executor": executor.at("/blocked")});
    let gate = gate_with(impatient(), &executor, tool).await;
    let agent = gate.agent();
    let first = call(&agent, "write", good()).await;
    assert_eq!(about(&first, "status"), "running");
    executor.release();
    let ended =
        async || Some(call(&agent, "write", good()).await).filter(|r| r["isError"] == false);
    let collected = eventually("the result", ended).await;
    assert_eq!(about(&collected, "id"), about(&first, "id"));
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn it_is_joined_also_if_its_client_hung_up_within_the_wait() {
    let executor = Executor::start().await;
    let tool = json!({"executor": executor.at("/blocked")});
    let setup = Setup::new().on_sqlite().env("TOOLGATE_MCP_WAIT_MS", "500");
    let gate = gate_with(setup, &executor, tool).await;
    let (agent, message) = (gate.agent(), call_text("write", &good().to_string()));
    tokio::select! {
        _ = agent.try_send(Method::POST, "/mcp", message) => {}
        _ = executor.received(1) => {}
    }
    // No route shows that a call can be joined, short of making another.
    let database = rusqlite::Connection::open(gate.setup.path("toolgate.db")).unwrap();
    let sql = "SELECT id FROM calls WHERE idempotency_key IS NOT NULL";
    let kept = async || database.query_row(sql, [], |row| row.get(0)).ok();
    let id: String = eventually("a call that can be joined", kept).await;
    assert_eq!(about(&call(&agent, "write", good()).await, "id"), id);
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn identical_calls_that_need_no_approval_stay_apart() {
    let executor = Executor::start().await;
    let exempt = json!({"unless": {"required": ["path"]}});
    let tool = json!({"executor": executor.at("/blocked"), "approval": exempt});
    let gate = gate_with(Setup::new(), &executor, tool).await;
    let agent = gate.agent();
    let release = async {
        executor.received(2).await;
        executor.release();
    };
    let write = || call(&agent, "write", good());
    let (one, two, ()) = tokio::join!(write(), write(), release);
    assert_ne!(about(&one, "id"), about(&two, "id"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_held_call_is_joined_and_collected_on_any_replica() {
    let (setup, executor) = (impatient(), Executor::start().await);
    let one = gate_with(setup.replica(), &executor, json!({"approval": {}})).await;
    let two = setup.replica().start().await;
    let (here, there) = (one.agent(), two.agent());
    let first = call(&here, "write", good()).await;
    let joined = call(&there, "write", good()).await;
    assert_eq!(about(&joined, "id"), about(&first, "id"));
    approve_the_held_call(&one).await;
    assert_eq!(text(&call(&there, "write", good()).await), Executor::ANSWER);
    let next = call(&here, "write", good()).await;
    assert_eq!(about(&next, "status"), "pending_approval");
    assert_eq!(executor.arguments(), [good()]);
}
