use crate::support::*;

async fn page(gate: &Gate, query: &str) -> Reply {
    let reply = gate.admin().get(&format!("/v1/calls?{query}")).await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply
}

fn ids(page: &Reply) -> Vec<&str> {
    let calls = page["calls"].as_array().unwrap().iter();
    calls.map(|call| call["id"].as_str().unwrap()).collect()
}

fn time(value: &Value) -> jiff::Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_record_tells_who_asked_what_ran_who_decided_and_when() {
    let (mut gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("pay", json!({})).await;
    let tool = json!({
        "parameters": {"properties": {"cents": {"type": "integer"}}},
        "executor": executor.at("/"), "approval": {}, "repair": true, "idempotent": true,
    });
    gate.register("pay", tool).await;
    executor.refuse_next(1);
    let call = gate.agent().call("pay", json!({"cents": "500"})).await;
    let edit: Value = r#"{"cents":12345678901234567890123}"#.parse().unwrap();
    let decision = json!({"decision": "approve", "reason": "agreed by phone", "arguments": edit});
    gate.approver().decide(&call, decision).await;
    gate.agent().outcome(&call).await;
    gate.register("pay", json!({})).await;
    gate.restart().await;

    let record = &page(&gate, "").await["calls"][0];
    let expected = json!({
        "id": call.id(), "name": "pay", "agent": "agent", "status": "succeeded",
        "sent_arguments": {"cents": "500"}, "arguments": edit, "tool_version": 2, "attempts": 2,
        "output": {"answer": "from the executor"},
        "decision": {"decision": "approve", "by": "approver", "reason": "agreed by phone",
                     "edited": true, "at": record["decision"]["at"]},
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&record[field], value, "{field}");
    }
    assert_eq!(record["repairs"][0]["path"], "/cents");
    let times = ["/created_at", "/decision/at", "/started_at", "/ended_at"];
    let times = times.map(|place| time(record.pointer(place).unwrap()));
    assert!(times.is_sorted(), "{record}");
}

#[tokio::test]
async fn calls_that_were_turned_away_are_recorded_and_bare_validations_are_not() {
    let gate = Gate::start().await;
    gate.register("look", json!({})).await;
    gate.agent().validate("look", json!({})).await;
    let repeated = r#"{"a":1,"a":2}"#;
    let request = format!(r#"{{"name":"look","arguments":{repeated}}}"#);
    gate.agent().post("/v1/calls", request).await;
    gate.agent().call("x' OR '1'='1", good()).await;

    let all = page(&gate, "").await;
    let [unknown, unread] = &all["calls"].as_array().unwrap()[..] else {
        panic!("expected two calls in {all:?}")
    };
    assert_eq!(unknown["error"]["code"], "UNKNOWN_TOOL");
    assert_eq!(unknown["sent_arguments"], good());
    assert_eq!(unread["sent_arguments"], repeated);
    assert_eq!(unread["attempts"], 0);
    let named = page(&gate, "name=x'+OR+'1'%3D'1").await;
    assert_eq!(named["calls"], json!([unknown]));
}

#[tokio::test]
async fn filters_select_alone_and_together() {
    let config = "keys.bot = { role = 'agent', token = 'bot-token' }";
    let gate = Setup::new().config(config).start().await;
    let executor = Executor::start().await;
    let statuses = [
        ("cleared", json!({})),
        ("pending_approval", json!({"approval": {}})),
        ("rejected", json!({"parameters": {"required": ["a"]}})),
        ("succeeded", json!({"executor": executor.at("/")})),
        ("failed", json!({"executor": executor.at("/status/400")})),
        ("unknown", json!({"executor": executor.at("/drop")})),
        ("running", json!({"executor": executor.at("/blocked")})),
    ];
    let mut calls = Vec::new();
    for (status, tool) in statuses {
        gate.register(status, tool).await;
        for agent in ["agent", "bot"] {
            let wait = if status == "running" { "?wait=0" } else { "" };
            let (client, path) = (gate.key(agent), format!("/v1/calls{wait}"));
            let call = client.post(&path, json!({"name": status})).await;
            calls.insert(0, (call.id().to_owned(), status, agent));
        }
    }
    let matching = |status: Option<&str>, agent: Option<&str>| -> Vec<&str> {
        (calls.iter())
            .filter(|call| status.is_none_or(|s| s == call.1) && agent.is_none_or(|a| a == call.2))
            .map(|call| call.0.as_str())
            .collect()
    };
    for &(_, status, agent) in &calls {
        let (both, either) = (Some(status), Some(agent));
        for (query, expected) in [
            (format!("name={status}"), matching(both, None)),
            (format!("status={status}"), matching(both, None)),
            (format!("agent={agent}"), matching(None, either)),
            (
                format!("name={status}&agent={agent}"),
                matching(both, either),
            ),
            (
                format!("status={status}&agent={agent}"),
                matching(both, either),
            ),
            (format!("status={status}&name=other"), vec![]),
        ] {
            assert_eq!(ids(&page(&gate, &query).await), expected, "{query}");
        }
    }
}

#[tokio::test]
async fn since_includes_its_moment_and_until_does_not() {
    let gate = Gate::start().await;
    let call = gate.agent().call("look", json!({})).await;
    let made = time(&page(&gate, "").await["calls"][0]["created_at"]);
    let after = made + jiff::SignedDuration::from_millis(1);
    let in_china = made.display_with_offset(jiff::tz::offset(8));
    for (query, is_listed) in [
        (format!("since={made}&until={after}"), true),
        (format!("since={in_china}&until={after}"), true),
        (format!("since={after}"), false),
        (format!("until={made}"), false),
    ] {
        let expected = Vec::from_iter(is_listed.then_some(call.id()));
        assert_eq!(ids(&page(&gate, &query).await), expected, "{query}");
    }
}

#[tokio::test]
async fn the_cursor_passes_each_call_once_while_new_ones_arrive() {
    let gate = Gate::start().await;
    let turn = ["a", "b"].repeat(9).into_iter();
    let turn: Vec<_> = turn.map(|name| json!({"name": name})).collect();
    let batch = (gate.agent().post("/v1/batches", json!({"calls": turn}))).await;
    let mut expected: Vec<_> = ids(&batch).into_iter().step_by(2).collect();
    expected.reverse();

    let mut query = "name=a&limit=3".to_owned();
    for (index, three) in expected.chunks(3).enumerate() {
        let found = page(&gate, &query).await;
        assert_eq!(ids(&found), three);
        assert_eq!(found["calls"][0]["batch_id"], batch.id());
        let cursor = found["next_cursor"].as_str();
        assert_eq!(cursor.is_none(), index == 2);
        query = format!("name=a&limit=3&cursor={}", cursor.unwrap_or_default());
        gate.agent().call("a", json!({})).await;
    }
}

#[tokio::test]
async fn a_bad_query_is_refused_by_name_and_only_admins_may_ask() {
    let gate = Gate::start().await;
    for (name, value) in [
        ("status", "done"),
        ("since", "yesterday"),
        ("until", "2026-01-31T09:00:00"),
        ("cursor", "2"),
        ("limit", "1001"),
        ("tool", "pay"),
    ] {
        let reply = gate.admin().get(&format!("/v1/calls?{name}={value}")).await;
        assert!(
            reply.status == 400 && reply.text.contains(name),
            "{reply:?}"
        );
    }
    for client in [gate.agent(), gate.approver()] {
        assert_eq!(client.get("/v1/calls").await.status, 403);
    }
}
