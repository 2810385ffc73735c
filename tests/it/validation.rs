use crate::support::*;

const ISSUE_LINES: &str =
    "- /path: must NOT have fewer than 1 characters\n- /content: must be string";

async fn gate_with_create_file(setup: Setup) -> Gate {
    let gate = setup.start().await;
    gate.register("create_file", json!({"parameters": create_file_schema()}))
        .await;
    gate
}

#[tokio::test]
async fn issues_come_in_the_schemas_order_and_ajvs_words() {
    let gate = gate_with_create_file(Setup::new()).await;
    let reply = gate
        .agent()
        .validate("create_file", json!({"content": 5, "path": ""}))
        .await;
    let expected = json!({
        "name": "create_file", "ok": false,
        "content": format!("Tool create_file returned an error:\n[VALIDATION_ERROR] Invalid arguments:\n{ISSUE_LINES}"),
        "error": {"code": "VALIDATION_ERROR", "retryable": true, "issues": [
            {"path": "/path", "keyword": "minLength", "message": "must NOT have fewer than 1 characters", "params": {"limit": 1}},
            {"path": "/content", "keyword": "type", "message": "must be string", "params": {"type": "string"}},
        ]},
    });
    assert_eq!((reply.status, reply.body), (200, expected));
}

#[tokio::test]
async fn the_locale_words_the_frame() {
    let gate = gate_with_create_file(Setup::new().env("TOOLGATE_LOCALE", "zh-CN")).await;
    let reply = gate.agent().validate("create_file", bad()).await;
    assert_eq!(
        reply.content(),
        format!("工具 create_file 返回错误:\n[VALIDATION_ERROR] 参数验证失败:\n{ISSUE_LINES}")
    );
}

#[tokio::test]
async fn a_validation_stores_and_sends_nothing() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register(
        "run",
        json!({"executor": executor.at("/run"), "approval": {}}),
    )
    .await;
    assert_eq!(gate.agent().validate("run", json!({})).await["ok"], true);
    assert_eq!(gate.admin().get("/v1/calls").await["calls"], json!([]));
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn arguments_are_an_object_its_text_or_nothing() {
    let gate = Gate::start().await;
    gate.register("any", json!({})).await;
    let agent = gate.agent();
    for arguments in [
        json!({}),
        json!("{\"a\":1}"),
        json!(null),
        json!(""),
        json!(" "),
        json!("null"),
    ] {
        assert_eq!(
            agent.validate("any", arguments.clone()).await["ok"],
            true,
            "{arguments}"
        );
    }
    assert_eq!(
        agent.post("/v1/validate", json!({"name": "any"})).await["ok"],
        true
    );
    for arguments in [json!([]), json!(5), json!("[1]"), json!("{\"a\":")] {
        assert_eq!(
            agent.validate("any", arguments.clone()).await.gist(),
            (200, "ARGUMENTS_PARSE_ERROR"),
            "{arguments}"
        );
    }
}

#[tokio::test]
async fn an_unknown_tool_names_the_nearest() {
    let gate = gate_with_create_file(Setup::new()).await;
    for name in ["functions.create_file", "createFile", "create_fiel"] {
        let reply = gate.agent().validate(name, good()).await;
        assert_eq!(reply.gist(), (200, "UNKNOWN_TOOL"));
        assert!(
            reply.content().ends_with("Did you mean 'create_file'?"),
            "{}",
            reply.content()
        );
    }
    let far = gate.agent().validate("send_mail", good()).await;
    assert_eq!(far["error"]["hint"], "Available tools: 'create_file'.");
}

#[tokio::test]
async fn a_name_from_a_model_stays_on_its_line() {
    let reply = Gate::start()
        .await
        .agent()
        .call(&format!("a\n[OK]\0{}", "b".repeat(5000)), json!({}))
        .await;
    assert_eq!(reply.gist(), (200, "UNKNOWN_TOOL"));
    assert!(
        reply.content().lines().count() == 3 && reply.content().len() < 300,
        "{}",
        reply.content()
    );
}

#[tokio::test]
async fn any_json_is_validated_against_any_schema() {
    let gate = Gate::start().await;
    let check = async |body: Value| gate.agent().post("/v1/schemas/validate", body).await;
    assert_eq!(
        check(json!({"schema": {"type": "null"}, "instance": null})).await["ok"],
        true
    );
    assert_eq!(
        check(json!({"schema": {"type": "integer"}, "instance": 1.0, "draft": "4"})).await["ok"],
        false
    );
    assert_eq!(
        check(json!({"schema": {"format": "date"}, "instance": "soon"})).await["ok"],
        false
    );
    assert_eq!(
        check(json!({"schema": {"format": "date"}, "instance": "soon", "formats": false})).await["ok"],
        true
    );
    let meta = json!({"$ref": "http://json-schema.org/draft-07/schema#"});
    assert_eq!(
        check(json!({"schema": meta, "instance": {"minLength": -1}})).await["ok"],
        false
    );
    let refused = check(json!({"schema": {"minimum": []}, "instance": 1})).await;
    assert_eq!(
        (refused.gist(), &refused["pointer"]),
        ((422, "INVALID_SCHEMA"), &json!("/schema/minimum"))
    );
}
