use super::*;

/// A gate with a tool for each method, named after it, whose URL ends in `path`.
async fn tools(path: &str) -> Api {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    for method in ["get", "DELETE", "Put"] {
        let executor = json!({"url": executor.url(path), "method": method});
        (gate.register(&method.to_lowercase(), json!({"executor": executor}))).await;
    }
    Api { gate, executor }
}

#[tokio::test]
async fn braces_are_filled_and_the_other_arguments_are_the_query_or_the_body() {
    let mut api = tools("/orders/{id}/v{n}.json?key=s3cret&q={q}").await;
    let arguments = r#"{"id":"a/b","n":2,"q":"x&y","tags":[1,2],"where":{"a":1.50},"none":null}"#;
    let target = "/orders/a%2Fb/v2.json?key=s3cret&q=x%26y";
    for method in ["GET", "DELETE"] {
        let sent = api.sent(&method.to_lowercase(), arguments).await;
        assert_eq!(
            sent.path,
            format!("{target}&tags=1&tags=2&where%5Ba%5D=1.50")
        );
        assert_eq!((&*sent.method, &*sent.text), (method, ""));
    }
    api.gate.restart().await;
    let sent = api.sent("put", arguments).await;
    assert_eq!((&*sent.method, &*sent.path), ("PUT", target));
    assert_eq!(
        sent.text,
        r#"{"tags":[1,2],"where":{"a":1.50},"none":null}"#
    );
    assert_eq!(sent.headers["content-type"], "application/json");

    (api.refuses("get", json!({"n": 1, "q": ""}), "required property 'id'")).await;
    (api.refuses(
        "put",
        json!({"id": "..", "n": 1, "q": ""}),
        "/id: must NOT be '.'",
    ))
    .await;
    let with_key = json!({"id": 1, "n": 1, "q": "", "KEY": "mine"});
    api.refuses("get", with_key, "another parameter").await;
}

#[tokio::test]
async fn two_values_cannot_make_a_dot_segment_together() {
    let api = tools("/a/.{x}").await;
    api.refuses("get", json!({"x": ["."]}), "'..'").await;
    assert_eq!(api.sent("get", json!({"x": "env"})).await.path, "/a/.env");
}

#[tokio::test]
async fn a_get_is_idempotent_unless_it_says_otherwise_and_may_be_signed() {
    let api = tools("").await;
    let executor =
        json!({"url": api.executor.url("/t"), "method": "GET", "secret": secret(SIGNING_KEY)});
    (api.gate
        .register("once", json!({"executor": executor, "idempotent": false})))
    .await;
    for (tool, idempotent) in [("get", true), ("delete", false), ("once", false)] {
        assert_eq!(api.tool(tool).await["idempotent"], idempotent, "{tool}");
    }
    assert!(api.sent("once", "{}").await.is_signed_with(SIGNING_KEY));
    assert_eq!(api.sent("get", "{}").await.path, "/");
}

#[tokio::test]
async fn a_url_that_will_not_work_as_meant_is_refused_or_draws_a_warning() {
    let gate = Setup::new()
        .env("TOOLGATE_PUBLIC_URL", "http://127.0.0.1:1")
        .start()
        .await;
    let put = async |executor: Value| {
        gate.admin()
            .put("/v1/tools/t", json!({"executor": executor}))
            .await
    };
    for (url, words) in [
        ("http://{host}/a", "no argument chooses a host"),
        ("http://127.0.0.1:1{rest}", "no argument chooses a host"),
        ("http://127.0.0.1:1/a?{key}=1", "or a key"),
        ("http://127.0.0.1:1/{id", "needs a name"),
        ("http://127.0.0.1:1/a/../{id}", "as a segment"),
    ] {
        let reply = put(json!({"url": url, "method": "GET"})).await;
        assert!(
            reply.status == 422 && reply.text.contains(words),
            "{reply:?}"
        );
    }
    let url = "http://127.0.0.1:1/{id}";
    for (executor, words) in [
        (json!({"url": url, "method": "TRACE"}), "expected GET"),
        (
            json!({"url": url, "method": "POST", "completion": "callback"}),
            "no `method`",
        ),
    ] {
        let reply = put(executor).await;
        assert!(
            reply.status >= 400 && reply.text.contains(words),
            "{reply:?}"
        );
    }
    for (method, words) in [
        (None, "set executor.method"),
        (Some("GET"), "needs the argument 'id'"),
    ] {
        let warning = &put(json!({"url": url, "method": method})).await["warnings"][0];
        assert_eq!(warning["path"], "/executor/url");
        assert!(
            warning["message"].as_str().unwrap().contains(words),
            "{warning}"
        );
    }
}
