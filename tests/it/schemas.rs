//! Dialects, messages and repairs over HTTP. The tables of cases are in `src/schema/tests`.

use crate::support::*;

fn book_room() -> Value {
    json!({
        "type": "object",
        "properties": {"seats": {"type": "integer"}, "size": {"enum": ["small", "large"]}},
        "required": ["seats"],
    })
}

#[tokio::test]
async fn a_dialect_is_registered_with_warnings_and_enforced() {
    let gate = Gate::start().await;
    let parameters = json!({"type": "OBJECT", "properties": {"tags": {"type": "ARRAY", "min_items": "1", "nullable": true}}});
    let reply = gate
        .admin()
        .put("/v1/tools/tag", json!({"parameters": parameters}))
        .await;
    assert_eq!(reply.status, 201, "{reply:?}");
    let warnings = reply.body["warnings"].to_string();
    assert!(
        warnings.contains("/properties/tags/min_items") && warnings.contains("nullable"),
        "{warnings}"
    );
    for (tags, ok) in [(json!(null), true), (json!([1]), true), (json!([]), false)] {
        assert_eq!(
            gate.agent()
                .validate("tag", json!({"tags": tags}))
                .await
                .body["ok"],
            ok
        );
    }
}

#[tokio::test]
async fn a_bad_schema_is_refused_by_name_and_nothing_is_fetched() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let remote = executor.url("/schema.json");
    for (keyword, cause) in [
        ("$ref", "#/$defs/Gone"),
        ("$ref", "#/properties/a"),
        ("$ref", &remote),
        ("type", "dict"),
    ] {
        let reply = gate
            .admin()
            .put(
                "/v1/tools/bad",
                json!({"parameters": {"properties": {"a": {keyword: cause}}}}),
            )
            .await;
        assert_eq!(reply.status, 422, "{reply:?}");
        assert!(
            reply.text.contains(cause) && reply.text.contains(&format!("/properties/a/{keyword}")),
            "{reply:?}"
        );
    }
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_repair_is_suggested_by_default_and_applied_on_request() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let (sent, repaired) = (
        json!({"seats": "5", "size": "LARGE"}),
        json!({"seats": 5, "size": "large"}),
    );
    gate.register(
        "book_room",
        json!({"parameters": book_room(), "executor": executor.at("/run")}),
    )
    .await;
    let reply = gate.agent().call("book_room", sent.clone()).await;
    assert_eq!(
        reply.content(),
        "Tool book_room returned an error:\n[VALIDATION_ERROR] Invalid arguments:\n- /seats: must be integer\n\
         - /size: must be equal to one of the allowed values: \"small\", \"large\"\n\
         To fix: send the value itself, without quotes around it (/seats)."
    );
    assert_eq!(reply.body["error"]["suggested_arguments"], repaired);
    assert!(executor.deliveries().is_empty());

    gate.register(
        "book_room",
        json!({"parameters": book_room(), "executor": executor.at("/run"), "repair": true}),
    )
    .await;
    let reply = gate
        .agent()
        .call("book_room", json!(format!("```json\n{sent}\n```")))
        .await;
    let kinds: Vec<_> = reply.body["repairs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|repair| &repair["kind"])
        .collect();
    assert_eq!(kinds, ["code_fence", "parsed_string", "enum_case"]);
    assert_eq!(executor.arguments(), [repaired]);
}

#[tokio::test]
async fn the_approver_sees_the_repaired_values_that_will_run() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let approval = json!({"unless": {"properties": {"seats": {"maximum": 10}}}});
    gate.register("book_room", json!({"parameters": book_room(), "executor": executor.at("/run"), "repair": true, "approval": approval})).await;
    let held = gate
        .agent()
        .call("book_room", json!({"seats": "12345678901234567890123"}))
        .await;
    assert_eq!(held.status, 202, "{held:?}");
    let repaired = r#"{"seats":12345678901234567890123}"#;
    assert!(
        gate.approver()
            .get("/v1/approvals")
            .await
            .text
            .contains(repaired)
    );
    gate.approver().approve(&held).await;
    gate.agent().outcome(&held).await;
    assert!(executor.deliveries()[0].text.contains(repaired));
}

#[tokio::test]
async fn parameters_are_read_as_an_object_and_a_hopeless_property_is_reported() {
    let gate = Gate::start().await;
    let (admin, agent) = (gate.admin(), gate.agent());
    let nothing = json!({"parameters": {"type": "null"}});
    assert_eq!(admin.put("/v1/tools/ping", nothing).await.status, 201);
    assert_eq!(agent.validate("ping", json!({})).await.body["ok"], true);

    let tags = json!({"parameters": {"properties": {"tags": {"type": "array", "enum": ["a"]}}}});
    let reply = admin.put("/v1/tools/tag", tags).await;
    assert_eq!(reply.status, 201, "{reply:?}");
    assert_eq!(
        reply.body["warnings"][0]["path"],
        "/parameters/properties/tags"
    );
    assert!(reply.text.contains("move 'enum' into 'items'"), "{reply:?}");
}
