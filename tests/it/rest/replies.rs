use super::*;

fn raw(status: u16, headers: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    )
}

async fn api(more: &str) -> Api {
    let both = |name: &str| json!({"get": {"operationId": format!("get_{name}")}, "post": {"operationId": format!("post_{name}")}});
    let paths = json!({"/raw": both("raw"), "/drop": both("drop"), "/t": both("t")});
    Api::start(&document(paths), more).await
}

#[tokio::test]
async fn only_get_and_head_are_sent_again_unless_the_config_says_otherwise() {
    let api = api("tools.get_t.idempotent = false\ntools.post_t.idempotent = true").await;
    for (tool, sends) in [("get_drop", 3), ("post_drop", 1)] {
        let before = api.executor.deliveries().len();
        assert_eq!(api.call(tool, "{}").await.gist(), (200, "OUTCOME_UNKNOWN"));
        assert_eq!(api.executor.deliveries().len() - before, sends, "{tool}");
    }
    for (tool, end) in [("get_t", "EXECUTION_FAILURE"), ("post_t", "succeeded")] {
        api.executor.refuse_next(1);
        assert_eq!(api.call(tool, "{}").await.gist(), (200, end));
    }
}

#[tokio::test]
async fn the_model_is_told_how_long_to_wait() {
    let api = api("").await;
    (api.gate
        .register("webhook", json!({"executor": api.executor.at("/raw")})))
    .await;
    (api.executor).answer_raw(raw(429, "retry-after: 7\r\n", "slow down"));
    for tool in ["get_raw", "post_raw", "webhook"] {
        let call = api.call(tool, "{}").await;
        assert_eq!(call["error"]["retry_after_ms"], 7000);
        assert!(
            call.content()
                .ends_with("HTTP 429: slow down\nTry again in 7 s."),
            "{call:?}"
        );
    }
    // The wait outlasts the deadline, so even a GET is sent once. A POST may have had its effect.
    (api.executor).answer_raw(raw(503, "retry-after: 3600\r\n", ""));
    for (tool, wait) in [("get_raw", json!(3_600_000)), ("post_raw", Value::Null)] {
        assert_eq!(api.call(tool, "{}").await["error"]["retry_after_ms"], wait);
    }
    assert_eq!(api.executor.deliveries().len(), 5);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let api = api("").await;
    let location = format!("location: {}\r\n", api.executor.url("/t"));
    api.executor.answer_raw(raw(307, &location, ""));
    assert_eq!(
        api.call("get_raw", "{}").await["error"]["message"],
        "HTTP 307"
    );
    assert_eq!(api.executor.deliveries().len(), 1);
}

#[tokio::test]
async fn a_reply_does_not_repeat_credentials() {
    let api =
        api("headers = { Authorization = 'Bearer s3cret/token', X-Tenant = 'acme-corp' }").await;
    let echo = r#"["s3cret/token","s3cret\/token","?t=s3cret%2Ftoken","acme-corp"]"#;
    api.executor.answer_raw(raw(200, "", echo));
    let expected = json!(["[redacted]", "[redacted]", "?t=[redacted]", "acme-corp"]);
    assert_eq!(api.call("get_raw", "{}").await["output"], expected);
    api.executor.answer_raw(raw(401, "", echo));
    let call = api.call("get_raw", "{}").await;
    assert_eq!(call.content().matches("[redacted]").count(), 4, "{call:?}");
}

#[tokio::test]
async fn the_breaker_and_the_context_are_those_of_any_tool() {
    let api = api("defaults.breaker.failures = 1\nforward_context = true").await;
    let agent = api.gate.agent().header("toolgate-context", "user=u_17");
    assert_eq!(
        agent.call("get_t", json!({})).await["output"],
        json!({"answer": "from the executor"})
    );
    assert_eq!(
        api.executor.deliveries()[0].headers["toolgate-context"],
        "user=u_17"
    );
    for end in ["OUTCOME_UNKNOWN", "CIRCUIT_OPEN"] {
        assert_eq!(api.call("post_drop", "{}").await.gist(), (200, end));
    }
}
