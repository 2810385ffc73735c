//! A value stays in its place, and credentials are the config's alone.

use super::*;

#[tokio::test]
async fn a_value_that_would_leave_its_place_is_refused_before_anyone_is_asked() {
    let id = json!({"name": "id", "in": "path", "schema": {"type": "string", "maxLength": 50_000}});
    let parameters = json!([id, parameter("note", "header")]);
    let paths = json!({
        "/users/{id}": {"delete": {"operationId": "remove", "parameters": parameters}},
        "/users/all": {"delete": {"operationId": "remove_all"}},
        "/users/{id}/keys": {"delete": {"operationId": "remove_keys"}},
        "/users/me": {"get": {"operationId": "me"}},
    });
    let more = "defaults.approval = {}\nfilter.deny = ['remove_*']";
    let api = Api::start(&document(paths), more).await;
    for (id, words) in [
        ("", "/id: must NOT be empty"),
        (".", "/id: must NOT be '.' or '..'"),
        ("..", "/id: must NOT be '.' or '..'"),
        ("../../admin", "'..' between slashes"),
        ("a\\..\\b", "'..' between slashes"),
        ("all", "another operation"),
        ("ALL", "another operation"),
        ("all/", "another operation"),
        ("all.json", "another operation"),
        ("7/keys", "another operation"),
        (&"é".repeat(10_000), "/id: must be shorter"),
        // Against its schema too, which alone would have it held for a person to correct.
        (&"é".repeat(50_001), "must NOT have more than"),
    ] {
        api.refuses("remove", json!({"id": id}), words).await;
    }
    for note in ["a\r\nX-Admin: 1", "a\n", "\0", " a", "é"] {
        let arguments = json!({"id": "7", "note": note});
        (api.refuses("remove", arguments, "/note: must be one line")).await;
    }
    assert_eq!(
        api.gate.approver().get("/v1/approvals").await["calls"],
        json!([])
    );

    let (approver, held) = (
        api.gate.approver(),
        api.call("remove", json!({"id": "me"})).await,
    );
    assert_eq!(held.gist(), (202, "pending_approval"));
    let edit = json!({"decision": "approve", "arguments": {"id": ".."}});
    assert_eq!(
        approver.decide(&held, edit).await.gist(),
        (422, "INVALID_EDIT")
    );
    assert!(api.executor.deliveries().is_empty());
    approver.approve(&held).await;
    assert_eq!(
        api.gate.agent().outcome(&held).await.gist(),
        (200, "succeeded")
    );
    let sent = &api.executor.deliveries()[0];
    assert_eq!((&*sent.method, &*sent.path), ("DELETE", "/users/me"));
}

#[tokio::test]
async fn no_argument_sets_or_replaces_a_credential() {
    let headers = [
        "Authorization",
        "X_Tenant",
        "X-Key",
        "Host",
        "Content-Length",
        "Cookie",
        "X-HTTP-Method-Override",
    ];
    let mut parameters = headers.map(|name| parameter(name, "header")).to_vec();
    parameters.extend(["api_key", "token", "limit", "extra"].map(|name| parameter(name, "query")));
    parameters.extend(["session", "crumbs"].map(|name| parameter(name, "cookie")));
    let servers = json!([{"url": "http://elsewhere.invalid"}]);
    let operation = json!({"operationId": "t", "parameters": parameters, "servers": servers});
    let mut document = document(json!({"/t": {"get": operation}}));
    document["components"] = json!({"securitySchemes": {
        "a": {"type": "apiKey", "in": "header", "name": "x-key"},
        "b": {"type": "apiKey", "in": "query", "name": "token"},
    }});
    let more = "headers = { Authorization = 'Bearer s3cret-header', X-Tenant = 'a', Cookie = 'session=s3cret-cookie' }
        query.api_key = 's3cret query'";
    let api = Api::start(&document, more).await;
    let tool = api.tool("t").await;
    assert_eq!(
        keys(&tool["parameters"]["properties"]),
        ["limit", "extra", "crumbs"]
    );

    let sent = api
        .sent("t", json!({"limit": 5, "extra": {"a": 1}, "crumbs": "c"}))
        .await;
    assert_eq!(sent.path, "/t?api_key=s3cret%20query&limit=5&a=1");
    assert_eq!(sent.headers["authorization"], "Bearer s3cret-header");
    assert_eq!(sent.headers["cookie"], "session=s3cret-cookie; crumbs=c");
    for key in [
        "api_key",
        "API.KEY",
        "api_key[]",
        "token",
        "limit",
        "_method",
    ] {
        let arguments = json!({"extra": {key: "mine"}});
        api.refuses("t", arguments, "another parameter").await;
    }
    (api.refuses(
        "t",
        json!({"crumbs": {"session": "mine"}}),
        "another parameter",
    ))
    .await;
    (api.refuses(
        "t",
        json!({"Authorization": "mine"}),
        "additional properties",
    ))
    .await;

    let changes = api.gate.admin().get("/v1/changes").await;
    assert_eq!(changes.status, 200);
    for text in [
        tool.to_string(),
        changes.text,
        api.gate.log(),
        check(&api.gate.setup).1,
    ] {
        assert!(!text.contains("s3cret"), "{text}");
    }
}

#[tokio::test]
async fn an_argument_that_the_request_has_no_place_for_is_refused() {
    let paths = json!({"/t": {"get": {"operationId": "t"}}});
    let api = Api::start(&document(paths), "tools.t.parameters = { type = 'object' }").await;
    (api.refuses(
        "t",
        json!({"dry_run": true}),
        "additional properties: 'dry_run'",
    ))
    .await;
}

#[test]
fn the_base_url_is_required_and_must_be_allowed() {
    let document = document(json!({"/t": {"get": {}}}));
    for (base_url, words) in [
        (
            "shop.example.com",
            "base_url: expected a URL that starts with http",
        ),
        (
            "https://me:s3cret@shop.example.com",
            "must not hold credentials",
        ),
        ("https://shop.example.com/?key=s3cret", "goes into `query`"),
        ("https://shop.example.com/{version}", "braces"),
        ("http://127.0.0.1:1", "executors.allow"),
    ] {
        let setup = setup(&document, base_url, "").env("TOOLGATE_EXECUTORS_ALLOW", "public");
        let (code, text) = check(&setup);
        assert!(
            code == 1 && text.contains(words) && !text.contains("s3cret"),
            "{text}"
        );
    }
    let (code, text) = check(&Setup::new().config("[apis.shop]"));
    assert_eq!(code, 1);
    for words in ["base_url is required", "document is required"] {
        assert!(text.contains(&format!("apis.shop: {words}")), "{text}");
    }
}
