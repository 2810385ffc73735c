use reqwest::Method;

use crate::support::*;

/// Each operation of the OpenAPI document, and the roles that it names; none if it takes no key.
async fn operations(gate: &Gate) -> Vec<(Method, String, Option<Vec<Value>>)> {
    let document = gate.anonymous().get("/openapi.json").await;
    let mut operations = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let parts = path
            .split('/')
            .map(|part| if part.starts_with('{') { "a" } else { part });
        let path = parts.collect::<Vec<_>>().join("/");
        for (method, operation) in methods.as_object().unwrap() {
            let choices = operation["security"].as_array().expect(&path);
            let roles = choices.iter().map(|choice| choice["key"].get(0).cloned());
            operations.push((
                method.to_uppercase().parse().unwrap(),
                path.clone(),
                roles.collect(),
            ));
        }
    }
    operations
}

#[tokio::test]
async fn each_route_takes_its_roles_only() {
    let gate = Gate::start().await;
    let operations = operations(&gate).await;
    let open = operations.iter().filter(|(.., roles)| roles.is_none());
    let open: Vec<_> = open.map(|(_, path, _)| path.as_str()).collect();
    assert_eq!(
        open,
        [
            "/.well-known/oauth-protected-resource/mcp",
            "/healthz",
            "/readyz",
            "/openapi.yaml",
            "/openapi.json"
        ]
    );
    for (method, path, allowed) in &operations {
        let Some(allowed) = allowed else {
            // That is there only with `[oidc]`.
            let expected = if path.starts_with("/.well-known/") {
                404
            } else {
                200
            };
            assert_eq!(gate.anonymous().get(path).await.status, expected);
            continue;
        };
        let status = async |client: Client| {
            client
                .try_send(method.clone(), path, "")
                .await
                .unwrap()
                .status
        };
        assert_eq!(
            (
                status(gate.anonymous()).await,
                status(gate.key("wrong")).await
            ),
            (401, 401),
            "{method} {path}"
        );
        for role in ["admin", "agent", "approver"] {
            assert_eq!(
                status(gate.key(role)).await != 403,
                allowed.contains(&role.into()),
                "{role} at {method} {path}"
            );
        }
    }
    assert_eq!(
        gate.anonymous()
            .header("authorization", "bearer  agent-token")
            .get("/v1/tools")
            .await
            .status,
        200
    );
}

#[tokio::test]
async fn an_agent_sees_its_own_calls_only() {
    let gate = Setup::new()
        .config("[keys.other]\nrole = 'agent'\ntoken = 'other-token'")
        .start()
        .await;
    gate.register("guarded", json!({"approval": {}})).await;
    let path = format!(
        "/v1/calls/{}",
        gate.agent().call("guarded", json!({})).await.id()
    );
    assert_eq!(gate.key("other").get(&path).await.status, 404);
    assert_eq!(
        gate.key("other")
            .post(&format!("{path}/cancel"), "")
            .await
            .status,
        404
    );
    assert_eq!(
        (
            gate.agent().get(&path).await.status,
            gate.approver().get(&path).await.status
        ),
        (202, 202)
    );
}

#[tokio::test]
async fn an_admin_cannot_approve_its_own_call() {
    let gate = Gate::start().await;
    gate.register("guarded", json!({"approval": {}})).await;
    let (own, other) = (
        gate.admin().call("guarded", json!({})).await,
        gate.agent().call("guarded", json!({})).await,
    );
    assert_eq!(gate.admin().approve(&own).await.gist(), (403, "FORBIDDEN"));
    assert_eq!(gate.admin().approve(&other).await.gist(), (200, "cleared"));
}

#[tokio::test]
async fn without_keys_one_caller_holds_all_roles_and_is_warned() {
    let gate = Setup::without_keys().start().await;
    let anyone = gate.anonymous();
    assert_eq!(
        anyone
            .put("/v1/tools/guarded", json!({"approval": {}}))
            .await
            .status,
        201
    );
    assert_eq!(
        anyone
            .approve(&anyone.call("guarded", json!({})).await)
            .await
            .gist(),
        (200, "cleared")
    );
    assert!(gate.log().contains("no keys are set"));
}

#[tokio::test]
async fn without_keys_only_loopback_is_served() {
    let refusal = Setup::without_keys()
        .env("TOOLGATE_LISTEN", "0.0.0.0:0")
        .refusal()
        .await;
    assert!(refusal.contains("TOOLGATE_ADMIN_TOKEN"), "{refusal}");
}
