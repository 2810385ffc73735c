use crate::support::*;

async fn guarded(approval: Value) -> (Gate, Executor) {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("guarded", json!({"parameters": create_file_schema(), "executor": executor.at("/run"), "approval": approval})).await;
    (gate, executor)
}

#[tokio::test]
async fn a_held_call_survives_a_kill_and_runs_once_approved() {
    let (mut gate, executor) = guarded(json!({})).await;
    let held = gate.agent().call("guarded", good()).await;
    assert_eq!(held.gist(), (202, "pending_approval"));
    assert_eq!(held.headers["location"], format!("/v1/calls/{}", held.id()));
    gate.restart().await;
    assert_eq!(gate.agent().approve(&held).await.gist(), (403, "FORBIDDEN"));
    assert!(executor.deliveries().is_empty());

    let decided = gate
        .approver()
        .post(
            &format!("/v1/approvals/{}?wait=50", held.id()),
            json!({"decision": "approve"}),
        )
        .await;
    assert_eq!(
        (decided.gist(), &decided["decision"]["by"]),
        ((200, "succeeded"), &json!("approver"))
    );
    assert_eq!(
        gate.approver().approve(&held).await.gist(),
        (409, "ALREADY_DECIDED")
    );
    assert_eq!(executor.arguments(), [good()]);
}

#[tokio::test]
async fn approval_comes_before_validation_and_shows_the_verdict() {
    let (gate, executor) = guarded(json!({})).await;
    let held = gate.agent().call("guarded", bad()).await;
    let listed = &gate.approver().get("/v1/approvals").await["calls"][0];
    assert_eq!(
        (
            &listed["arguments"],
            &listed["validation"]["error"]["issues"][0]["path"]
        ),
        (&bad(), &json!("/path"))
    );
    assert_eq!(
        gate.approver().approve(&held).await.gist(),
        (200, "VALIDATION_ERROR")
    );
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn the_tool_in_force_at_approval_judges() {
    let (gate, executor) = guarded(json!({})).await;
    let (first, second) = (
        gate.agent().call("guarded", good()).await,
        gate.agent().call("guarded", good()).await,
    );
    gate.register(
        "guarded",
        json!({"parameters": {"required": ["owner"]}, "executor": executor.at("/run")}),
    )
    .await;
    assert_eq!(
        gate.approver().approve(&first).await.gist(),
        (200, "VALIDATION_ERROR")
    );
    gate.admin().delete("/v1/tools/guarded").await;
    assert_eq!(
        gate.approver().approve(&second).await.gist(),
        (200, "UNKNOWN_TOOL")
    );
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn an_edit_is_validated_and_is_what_runs() {
    let (gate, executor) = guarded(json!({})).await;
    let (held, approver) = (gate.agent().call("guarded", bad()).await, gate.approver());
    let tried = approver
        .post(
            &format!("/v1/approvals/{}/validate", held.id()),
            json!({"arguments": good()}),
        )
        .await;
    assert_eq!(tried["ok"], true);
    let refused = approver
        .decide(
            &held,
            json!({"decision": "approve", "arguments": {"path": 1}}),
        )
        .await;
    assert_eq!(
        (refused.gist(), &refused["error"]["code"]),
        ((422, "INVALID_EDIT"), &json!("VALIDATION_ERROR"))
    );

    approver
        .decide(&held, json!({"decision": "approve", "arguments": good()}))
        .await;
    let outcome = gate.agent().outcome(&held).await;
    assert_eq!(
        (&outcome["arguments"], &outcome["decision"]["edited"]),
        (&good(), &json!(true))
    );
    assert!(
        outcome
            .content()
            .contains("An approver changed the arguments"),
        "{}",
        outcome.content()
    );
    assert_eq!(executor.arguments(), [good()]);
    assert_eq!(
        approver.get("/v1/approvals?decided=true").await["calls"][0]["sent_arguments"],
        bad()
    );
}

#[tokio::test]
async fn repairs_come_before_approval_and_never_after() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let parameters = json!({"properties": {"amount": {"type": "integer"}}});
    let approval = json!({"unless": {"properties": {"amount": {"maximum": 100}}}});
    gate.register("pay", json!({"parameters": parameters, "repair": true, "approval": approval, "executor": executor.at("/run")})).await;
    let held = gate.agent().call("pay", json!({"amount": "5000"})).await;
    assert_eq!(
        gate.approver().get("/v1/approvals").await["calls"][0]["arguments"],
        json!({"amount": 5000})
    );
    let edit = json!({"decision": "approve", "arguments": {"amount": "7"}});
    assert_eq!(gate.approver().decide(&held, edit).await.status, 422);
    gate.approver().approve(&held).await;
    assert_eq!(
        gate.agent().outcome(&held).await["repairs"][0]["path"],
        "/amount"
    );
    assert_eq!(executor.arguments(), [json!({"amount": 5000})]);
}

#[tokio::test]
async fn a_denial_wakes_the_waiting_agent_with_its_reason() {
    let (gate, executor) = guarded(json!({})).await;
    let (agent, approver) = (gate.agent(), gate.approver());
    let waiting = agent.post(
        "/v1/calls?wait=300",
        json!({"name": "guarded", "arguments": good()}),
    );
    let denying = async {
        let id = eventually("the call", async || {
            approver.get("/v1/approvals").await["calls"][0]["id"]
                .as_str()
                .map(String::from)
        })
        .await;
        approver
            .post(
                &format!("/v1/approvals/{id}"),
                json!({"decision": "deny", "reason": "wrong folder"}),
            )
            .await
    };
    let (outcome, _) = tokio::join!(waiting, denying);
    assert_eq!(outcome.gist(), (200, "APPROVAL_DENIED"));
    assert!(outcome.content().contains("wrong folder") && executor.deliveries().is_empty());
}

#[tokio::test]
async fn no_decision_means_no() {
    let (gate, executor) = guarded(json!({"timeout_ms": 50})).await;
    let held = gate.agent().call("guarded", good()).await;
    assert_eq!(
        gate.agent().outcome(&held).await.gist(),
        (200, "APPROVAL_TIMEOUT")
    );
    assert_eq!(gate.approver().approve(&held).await.status, 409);
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_call_that_outlives_its_tool_expires_as_an_unknown_tool() {
    let (gate, _executor) = guarded(json!({"timeout_ms": 3000})).await;
    let held = gate.agent().call("guarded", good()).await;
    gate.admin().delete("/v1/tools/guarded").await;
    assert_eq!(
        gate.agent().outcome(&held).await.gist(),
        (200, "UNKNOWN_TOOL")
    );
}

#[tokio::test]
async fn its_agent_cancels_a_held_call() {
    let (gate, _executor) = guarded(json!({})).await;
    let held = gate.agent().call("guarded", good()).await;
    let path = format!("/v1/calls/{}/cancel", held.id());
    assert_eq!(gate.approver().post(&path, "").await.status, 403);
    assert_eq!(
        gate.agent().post(&path, "").await.gist(),
        (200, "CANCELLED")
    );
    assert_eq!(gate.agent().post(&path, "").await.status, 409);
    assert_eq!(gate.approver().approve(&held).await.status, 409);
}

#[tokio::test]
async fn precheck_and_unless_spare_the_person() {
    let unless =
        json!({"properties": {"path": {"pattern": "^scratch/"}, "overwrite": {"const": false}}});
    let (gate, _executor) = guarded(json!({"precheck": true, "unless": unless})).await;
    let agent = gate.agent();
    assert_eq!(
        agent.call("guarded", bad()).await.gist(),
        (200, "VALIDATION_ERROR")
    );
    assert_eq!(
        agent
            .call(
                "guarded",
                json!({"path": "scratch/a", "content": "", "overwrite": false})
            )
            .await
            .gist(),
        (200, "succeeded")
    );
    assert_eq!(
        agent
            .call(
                "guarded",
                json!({"path": "etc/a", "content": "", "overwrite": false})
            )
            .await
            .status,
        202
    );
    assert_eq!(
        agent
            .call("guarded", json!({"path": "scratch/a", "content": ""}))
            .await
            .status,
        202,
        "a named property is missing"
    );
}

#[tokio::test]
async fn unreadable_arguments_are_not_shown_to_anyone() {
    let (gate, _executor) = guarded(json!({})).await;
    assert_eq!(
        gate.agent()
            .call("guarded", json!("{\"path\": "))
            .await
            .gist(),
        (200, "ARGUMENTS_PARSE_ERROR")
    );
}

#[tokio::test]
async fn an_edit_that_only_reorders_keys_is_an_edit_and_other_spacing_is_none() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register(
        "sort",
        json!({"executor": executor.at("/"), "approval": {}}),
    )
    .await;
    for (edit, sent, edited) in [
        (r#"{"by":{"b":-1,"a":1}}"#, r#"{"by":{"b":-1,"a":1}}"#, true),
        (
            r#"{ "by": {"a": 1, "b": -1} }"#,
            r#"{"by":{"a":1,"b":-1}}"#,
            false,
        ),
    ] {
        let held = gate
            .agent()
            .call("sort", json!({"by": {"a": 1, "b": -1}}))
            .await;
        let decision = json!({"decision": "approve", "arguments": edit});
        gate.approver().decide(&held, decision).await;
        assert_eq!(
            gate.agent().outcome(&held).await["decision"]["edited"],
            edited
        );
        assert!(executor.deliveries().pop().unwrap().text.contains(sent));
    }
}

#[tokio::test]
async fn a_key_in_another_letter_case_is_never_exempt() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let approval = json!({"unless": {"properties": {"amount": {"maximum": 100}}}});
    let parameters = json!({"properties": {"amount": {}, "payee": {}}});
    let tool =
        json!({"parameters": parameters, "approval": approval, "executor": executor.at("/")});
    gate.register("tip", tool).await;
    for (key, status) in [("Amount", 202), ("PAYEE", 202), ("note", 200)] {
        let reply = gate
            .agent()
            .call("tip", json!({"amount": 5, key: 5000}))
            .await;
        assert_eq!(reply.status, status, "{key}");
    }
    assert_eq!(executor.deliveries().len(), 1);
}
