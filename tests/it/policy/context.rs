//! Who a call is for.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::mcp_server::{about, call, rpc};

#[tokio::test]
async fn it_reaches_the_record_and_the_envelope_from_every_way_in() {
    let office = Office::open("").await;
    let context = json!({"user": "u 17&é", "session": "s9", "free": ""});
    let agent = office.agent_for("user=u+17%26%C3%A9&session=s9&free=");
    let body = json!({"name": "refund", "context": context});
    let ids = [
        agent.call("refund", json!({})).await.id().to_owned(),
        office.agent().post("/v1/calls", body).await.id().to_owned(),
        column(
            &agent.post("/v1/batches", turn(&[("refund", 1)])).await["calls"],
            "id",
        )[0]
        .to_owned(),
        about(&call(&agent, "refund", json!({})).await, "id").to_owned(),
    ];
    for (id, sent) in ids.iter().zip(office.executor.received(4).await) {
        assert_eq!(office.record(id).await["context"], context);
        assert_eq!(sent.body()["context"], context);
        assert!(!sent.headers.contains_key("toolgate-context"));
    }

    // What a model writes among the arguments is no context.
    let plain = office
        .agent()
        .call("refund", json!({"context": context}))
        .await;
    assert_eq!(office.record(plain.id()).await["context"], Value::Null);
    assert_eq!(office.executor.deliveries()[4].body().get("context"), None);
}

#[tokio::test]
async fn an_executor_that_asks_gets_the_header() {
    let tool =
        "tools.told.executor = { url = 'EXECUTOR/', body = 'arguments', forward_context = true }";
    let office = Office::open(tool).await;
    let body = json!({"name": "told", "context": {"user": "a\r\nb: c&é", "session": "s"}});
    assert_eq!(office.agent().post("/v1/calls", body).await.gist(), RAN);
    assert_eq!(office.ask("told", 1).await.gist(), RAN);
    let sent = office.executor.deliveries();
    let form = "session=s&user=a%0D%0Ab%3A+c%26%C3%A9";
    assert_eq!(sent[0].headers["toolgate-context"], form);
    assert_eq!(sent[0].body(), json!({}));
    assert_eq!(sent[1].headers.get("toolgate-context"), None);
}

#[tokio::test]
async fn a_bad_one_is_a_400_that_names_the_cause() {
    let office = Office::open("").await;
    let entries = |count| Vec::from_iter((0..count).map(|n| format!("k{n}=v"))).join("&");
    let sized = |bytes: usize| format!("a={}", "x".repeat(bytes - 1));
    let refused = |reply: Reply, cause: &str| {
        assert!(
            reply.status == 400 && reply.text.contains(cause),
            "{cause}: {reply:?}"
        );
    };
    let params = json!({"name": "refund"});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let requests = [
        ("/v1/calls", params),
        ("/v1/batches", turn(&[("refund", 1)])),
        ("/mcp", message),
    ];
    for (form, cause) in [
        (&*entries(33), "32 entries"),
        (&sized(4097), "4096 bytes"),
        ("user", "form-encoded"),
        (r#"{"user":"u"}"#, "form-encoded"),
        ("user=%zz", "escape"),
        ("user=%FF", "UTF-8"),
        ("user=a&user=b", "twice"),
        ("=a", "without a name"),
    ] {
        for (path, body) in &requests {
            refused(office.agent_for(form).post(path, body).await, cause);
        }
    }
    let many = Value::from_iter((0..33).map(|n| (format!("k{n}"), "v"))).to_string();
    for (context, cause) in [
        (&*many, "32 entries"),
        (&json!({"a": "x".repeat(4096)}).to_string(), "4096 bytes"),
        (r#"{"user":17}"#, "must be a string"),
        (r#""user=a""#, "object of strings"),
        (r#"{"user":"a","user":"b"}"#, "twice"),
        (r#"{"user":"a"},"context":{"user":"b"}"#, "context"),
    ] {
        let body = format!(r#"{{"name":"refund","context":{context}}}"#);
        refused(office.agent().post("/v1/calls", body).await, cause);
    }
    let body = json!({"name": "refund", "context": {"user": "a"}});
    refused(
        office.agent_for("user=a").post("/v1/calls", body).await,
        "twice",
    );

    let mut stream = TcpStream::connect(&office.address).await.unwrap();
    let request = "POST /v1/calls HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
        authorization: Bearer agent-token\r\ncontent-type: application/json\r\ncontent-length: 17\r\n\
        toolgate-context: user=a\r\ntoolgate-context: session=b\r\n\r\n{\"name\":\"refund\"}";
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(
        answer.starts_with("HTTP/1.1 400") && answer.contains("twice"),
        "{answer}"
    );

    assert_eq!(office.admin().get("/v1/calls").await["calls"], json!([]));
    for form in [entries(32), sized(4096)] {
        assert_eq!(
            office
                .agent_for(&form)
                .call("refund", json!({}))
                .await
                .gist(),
            RAN
        );
    }
}

#[tokio::test]
async fn it_is_part_of_what_an_idempotency_key_stands_for() {
    let office = Office::open("").await;
    for (path, body) in [
        ("/v1/calls", json!({"name": "refund"})),
        ("/v1/batches", turn(&[("refund", 1)])),
    ] {
        let send = async |form| {
            let agent = office.agent_for(form).header("idempotency-key", path);
            agent.post(path, &body).await
        };
        let first = send("user=a&session=s").await;
        assert_eq!(send("session=s&user=%61").await.id(), first.id());
        for other in ["user=b&session=s", "user=a", "user=a&session=s&more=", ""] {
            assert_eq!(
                send(other).await.gist(),
                (422, "IDEMPOTENCY_KEY_REUSED"),
                "{other}"
            );
        }
    }
    let in_body = json!({"name": "refund", "context": {"user": "a", "session": "s"}});
    let agent = office.agent().header("idempotency-key", "/v1/calls");
    assert_eq!(agent.post("/v1/calls", in_body).await.gist(), RAN);
    assert_eq!(office.executor.deliveries().len(), 2);
}

#[tokio::test]
async fn over_mcp_another_context_is_another_call() {
    let office = Office::open("mcp.wait_ms = 1\nrules.all.then = 'hold'").await;
    let ask = async |form| call(&office.agent_for(form), "refund", amount(1)).await;
    let id = async |form| about(&ask(form).await, "id").to_owned();
    let first = id("user=a").await;
    assert_eq!(id("user=a").await, first);
    assert_ne!(id("user=b").await, first);
    assert_ne!(id("").await, first);

    // Nor does one user collect the result of another's call.
    office
        .approve("approver", &office.record(&first).await, json!({}))
        .await;
    assert_eq!(about(&ask("user=c").await, "status"), "pending_approval");
    assert_eq!(id("user=a").await, first);
}

#[tokio::test]
async fn an_approver_cannot_change_it() {
    let office = Office::open("").await;
    let held = office.agent_for("user=a").call("guarded", amount(1)).await;
    let forged = approval(json!({"context": {"user": "b"}}));
    assert_eq!(office.approver().decide(&held, forged).await.status, 400);
    let approver = office.approver().header("toolgate-context", "user=b");
    let edited = approver
        .decide(&held, approval(json!({"arguments": amount(2)})))
        .await;
    assert_eq!(
        (edited.gist(), &edited["context"]),
        (CLEARED, &json!({"user": "a"}))
    );
}

#[tokio::test]
async fn it_is_never_in_the_log_or_the_metrics() {
    let mut office = Office::open(
        "log = 'trace'
        mcp.wait_ms = 1
        tools.told.executor = { url = 'EXECUTOR/status/500', forward_context = true }
        rules.broken = { when = 'int(context.user) > 1', then = 'hold' }
        rules.sum = { total = { per = 'context.user', window_ms = 60000, above = 0 }, then = 'hold' }",
    )
    .await;
    let agent = office.agent_for("user=hush1&session=hush2&hush3=hush4");
    let held = agent.call("told", json!({})).await;
    assert_eq!(
        office.approve("fin1", &held, json!({})).await["status"],
        "failed"
    );
    agent.post("/v1/batches", turn(&[("refund", 1)])).await;
    rpc(&agent, "tools/call", json!({"name": "refund"})).await;
    office.agent_for("hush5").call("refund", json!({})).await;
    let found = office
        .admin()
        .get("/v1/calls?user=hush1&session=hush2")
        .await;
    assert_eq!(column(&found["calls"], "id").len(), 3);

    let metrics = office.admin().get("/metrics").await.text;
    office.signal("TERM");
    office.gate.exit_status().await;
    for text in [metrics, office.log()] {
        assert!(text.contains("told"));
        assert_eq!(text.lines().find(|line| line.contains("hush")), None);
    }
}

#[tokio::test]
async fn the_audit_trail_is_searched_by_user_session_code_and_rule() {
    let office = Office::open(
        "rules.large = { when = 'arguments.amount > 100', then = 'deny' }
        rules.largest = { when = 'arguments.amount > 1000', then = 'deny' }
        rules.medium = { when = 'arguments.amount == 50', then = 'hold' }
        rules.watched = { tools = ['credit'], then = 'deny', mode = 'observe' }",
    )
    .await;
    let long = "x".repeat(4000);
    let mut ids = Vec::new();
    for (key, context, tool, sum) in [
        ("agent", "user=a&session=s", "refund", "1"),
        ("agent", "user=a&session=s", "refund", "200"),
        ("other", "user=a&session=t", "credit", "2000"),
        ("agent", "user=b&session=s", "credit", "1"),
        ("agent", "user=a", "refund", "50"),
        ("other", "user=A&session=a", "refund", "[]"),
        ("agent", "", "refund", "200"),
        ("agent", "user=a%00%25", "refund", "1"),
        ("agent", &format!("user={long}1"), "refund", "1"),
        ("agent", &format!("user={long}2"), "refund", "1"),
    ] {
        let agent = office.key(key).header("toolgate-context", context);
        ids.push(agent.call(tool, amount(sum)).await.id().to_owned());
    }
    // A call's code is found once it has one.
    office
        .approver()
        .decide(&office.record(&ids[4]).await, denial())
        .await;

    for (query, expected) in [
        ("user=a", &[4, 2, 1, 0][..]),
        ("user=a%00%25", &[7]),
        ("user=%25", &[]),
        (&format!("user={long}1"), &[8]),
        ("session=s", &[3, 1, 0]),
        ("session=a", &[5]),
        ("user=a&session=s", &[1, 0]),
        ("code=POLICY_DENIED", &[6, 2, 1]),
        ("code=VALIDATION_ERROR", &[5]),
        ("code=APPROVAL_DENIED&rule=medium", &[4]),
        ("rule=large", &[6, 2, 1]),
        ("rule=largest", &[2]),
        ("rule=watched", &[3, 2]),
        ("rule=absent", &[]),
        ("rule=%00", &[]),
        ("rule=large&user=a", &[2, 1]),
        ("rule=large&name=refund", &[6, 1]),
        ("rule=watched&status=cleared", &[3]),
        ("user=a&agent=other", &[2]),
        ("user=a&status=rejected&name=refund", &[4, 1]),
        ("session=s&code=POLICY_DENIED&rule=large&agent=agent", &[1]),
        ("code=POLICY_DENIED&status=succeeded", &[]),
        ("user=a&since=2999-01-01T00:00:00Z", &[]),
        ("user=&session=&code=&rule=&agent=other", &[5, 2]),
    ] {
        for limit in [1, 100] {
            let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
            while let Some(after) = cursor {
                let path = format!("/v1/calls?{query}&limit={limit}&cursor={after}");
                let page = office.admin().get(&path).await;
                assert_eq!(page.status, 200, "{query}: {page:?}");
                let place = |id| ids.iter().position(|known| known == id).unwrap();
                found.extend(column(&page["calls"], "id").into_iter().map(place));
                cursor = page["next_cursor"].as_str().map(String::from);
            }
            assert_eq!(found, expected, "{query}, by {limit}");
        }
    }
    assert_eq!(office.admin().get("/v1/calls?code=NOPE").await.status, 400);
}
