use crate::support::*;

const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

#[tokio::test]
async fn only_a_changed_definition_gets_the_next_version() {
    let mut gate = Gate::start().await;
    let put = async |gate: &Gate, description: &str| {
        let reply = gate
            .admin()
            .put("/v1/tools/note", json!({"description": description}))
            .await;
        (reply.status, reply["version"].as_i64().unwrap())
    };
    assert_eq!(put(&gate, "one").await, (201, 1));
    assert_eq!(put(&gate, "one").await, (200, 1));
    assert_eq!(put(&gate, "two").await, (200, 2));
    assert_eq!(gate.admin().delete("/v1/tools/note").await.status, 204);
    assert_eq!(
        gate.admin().delete("/v1/tools/note").await.gist(),
        (404, "NOT_FOUND")
    );
    gate.restart().await;
    assert_eq!(gate.agent().get("/v1/tools/note").await.status, 404);
    assert_eq!(put(&gate, "one").await, (201, 3));
}

#[tokio::test]
async fn tools_survive_a_kill_with_their_digits() {
    let mut gate = Gate::start().await;
    let tool = r#"{"parameters":{"properties":{"b":{"maximum":18446744073709551616},"a":{}}}}"#;
    assert_eq!(gate.admin().put("/v1/tools/big", tool).await.status, 201);
    gate.restart().await;
    assert!(
        gate.agent()
            .get("/v1/tools")
            .await
            .text
            .contains(&tool[1..tool.len() - 1])
    );
    let reply = gate
        .agent()
        .post(
            "/v1/validate",
            r#"{"name":"big","arguments":{"b":18446744073709551617}}"#,
        )
        .await;
    assert_eq!(reply["ok"], false);
}

#[tokio::test]
async fn a_replaced_schema_is_in_force_at_once_and_equal_ones_compile_once() {
    let gate = Gate::start().await;
    gate.register("moving", json!({"parameters": {"required": ["a"]}}))
        .await;
    gate.register("twin", json!({"parameters": {"required": ["a"]}}))
        .await;
    assert_eq!(
        gate.agent().validate("moving", json!({"a": 1})).await["ok"],
        true
    );
    gate.register("moving", json!({"parameters": {"required": ["b"]}}))
        .await;
    assert_eq!(
        gate.agent().validate("moving", json!({"a": 1})).await["ok"],
        false
    );
    assert!(
        gate.admin()
            .get("/metrics")
            .await
            .text
            .contains("\ntoolgate_validator_compiles_total 2\n")
    );
}

#[tokio::test]
async fn a_refused_definition_names_its_place_and_changes_nothing() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("kept", json!({"description": "as it was"}))
        .await;
    let cases = [
        (
            json!({"parameters": {"properties": {"a": {"minimum": []}}}}),
            422,
            "/parameters/properties/a/minimum",
        ),
        (
            json!({"parameters": {"$ref": executor.url("/schema")}}),
            422,
            "/parameters/$ref",
        ),
        (
            json!({"output_schema": {"type": "wibble"}}),
            422,
            "/output_schema/type",
        ),
        (
            json!({"approval": {"unless": {"required": 5}}}),
            422,
            "/approval/unless/required",
        ),
        (
            json!({"executor": {"url": "ftp://localhost/"}}),
            422,
            "/executor/url",
        ),
        (
            json!({"executor": {"url": executor.url("/"), "secret": "not base64!"}}),
            422,
            "/executor/secret",
        ),
        (
            json!({"executor": {"url": executor.url("/"), "headers": {"Webhook-Id": "x"}}}),
            422,
            "/executor/headers/Webhook-Id",
        ),
        (
            json!({"executor": {"url": executor.url("/"), "secret": {"env": "HOME"}}}),
            400,
            "/executor/secret",
        ),
        (json!({"aproval": {"required": true}}), 400, "/aproval"),
        (
            json!({"approval": {"requried": true}}),
            400,
            "/approval/requried",
        ),
        (
            json!({"approval": {"timeout_ms": 0}}),
            400,
            "/approval/timeout_ms",
        ),
        (json!({"approval": [false]}), 400, "/approval"),
        (json!({"breaker": []}), 400, "/breaker"),
        (json!({"name": "other"}), 400, "/name"),
    ];
    for (tool, status, pointer) in cases {
        let reply = gate.admin().put("/v1/tools/kept", &tool).await;
        assert_eq!(
            (reply.status, reply["pointer"].as_str()),
            (status, Some(pointer)),
            "{tool}: {}",
            reply.text
        );
    }
    assert_eq!(
        gate.admin()
            .put("/v1/tools/no%20spaces", json!({}))
            .await
            .status,
        400
    );
    assert_eq!(
        gate.admin().get("/v1/tools/kept").await["description"],
        "as it was"
    );
    assert!(executor.deliveries().is_empty(), "a reference was fetched");
}

#[tokio::test]
async fn nulls_mean_not_given() {
    let gate = Gate::start().await;
    gate.register("tidy", json!({"description": null, "executor": null, "repair": null, "approval": {"required": null}})).await;
    assert_eq!(
        gate.agent().call("tidy", json!({})).await.gist(),
        (202, "pending_approval")
    );
}

#[tokio::test]
async fn secrets_are_hidden_and_kept_for_the_same_url_only() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let fields = json!({"url": executor.url("/run"), "secret": SECRET, "headers": {"X-Key": "header-secret"}});
    let put = gate
        .admin()
        .put("/v1/tools/run", json!({"executor": fields}))
        .await;
    let mut read = gate.admin().get("/v1/tools/run").await.body;
    for text in [
        put.text,
        read.to_string(),
        gate.admin().get("/v1/tools").await.text,
        gate.log(),
    ] {
        assert!(
            !text.contains(&SECRET[6..]) && !text.contains("header-secret"),
            "{text}"
        );
    }
    assert_eq!(
        gate.agent().get("/v1/tools/run").await["executor"],
        Value::Null
    );

    read["description"] = json!("edited");
    assert_eq!(gate.admin().put("/v1/tools/run", &read).await["version"], 2);
    gate.agent().call("run", json!({})).await;
    let headers = &executor.deliveries()[0].headers;
    assert!(headers["x-key"] == "header-secret" && headers.contains_key("webhook-signature"));

    read["executor"]["url"] = json!(executor.url("/elsewhere"));
    assert_eq!(
        gate.admin().put("/v1/tools/run", &read).await.gist(),
        (422, "INVALID_EXECUTOR")
    );
}

#[tokio::test]
async fn defaults_lend_no_exemption_from_approval_and_no_credentials_to_another_origin() {
    let (gate, home, other) = (
        Gate::start().await,
        Executor::start().await,
        Executor::start().await,
    );
    let defaults = json!({
        "approval": {"required": false, "unless": {}},
        "executor": {"url": home.at("/")["url"], "headers": {"x-key": "for-home"}},
    });
    let tools = json!([
        {"name": "guarded", "approval": {}},
        {"name": "near", "executor": {"url": home.at("/near")["url"]}},
        {"name": "far", "executor": {"url": other.at("/")["url"]}},
    ]);
    let body = json!({"tools": tools, "defaults": defaults});
    assert_eq!(gate.admin().post("/v1/tools", body).await.status, 200);
    assert_eq!(gate.agent().call("guarded", json!({})).await.status, 202);
    for (name, executor, has_key) in [("near", &home, true), ("far", &other, false)] {
        gate.agent().call(name, json!({})).await;
        assert_eq!(
            executor.deliveries()[0].headers.contains_key("x-key"),
            has_key
        );
    }
}
