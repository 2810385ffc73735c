use super::*;

const NOWHERE: &str = "http://127.0.0.1:1";

fn shop() -> Value {
    document(json!({
        "/orders": {
            "get": {"operationId": "orders/list", "tags": ["orders"]},
            "post": {"operationId": "createOrder", "tags": ["orders"]},
        },
        "/orders/{id}": {"delete": {"tags": ["orders"]}, "summary": "One order"},
        "/a": {"get": {"operationId": "twice"}},
        "/b": {"get": {"operationId": "twice"}},
    }))
}

fn listed(text: &str) -> Vec<&str> {
    text.lines()
        .filter_map(|line| line.strip_prefix("  "))
        .collect()
}

#[test]
fn check_lists_the_tools_that_the_settings_choose() {
    let all = [
        "orders_list: GET /orders",
        "createOrder: POST /orders",
        "delete_orders_id: DELETE /orders/{id}",
        "get_a: GET /a",
        "get_b: GET /b",
    ];
    for (more, expected) in [
        ("", &all[..]),
        ("tags = ['orders']", &all[..3]),
        ("filter.deny = ['delete*', 'twice']", &all[..2]),
        ("filter.deny = ['delete /orders/{id}', 'get_?']", &all[..2]),
        ("filter.allow = ['orders/*']", &all[..1]),
        ("filter.allow = ['orders_list']", &all[..1]),
    ] {
        let (code, text) = check(&setup(&shop(), NOWHERE, more));
        assert_eq!((code, &*listed(&text)), (0, expected), "{text}");
        assert!(text.ends_with("errors: 0, warnings: 0\n"), "{text}");
    }
    let more = "defaults.approval = {}\nread_only.approval.required = false\ntools.'orders/list'.approval = {}";
    let (_, text) = check(&setup(&shop(), NOWHERE, more));
    let held: Vec<_> = (listed(&text)
        .iter()
        .filter_map(|it| it.strip_suffix(", needs approval")))
    .collect();
    assert_eq!(held, all[..3]);
}

#[tokio::test]
async fn a_misspelt_setting_is_reported_and_an_override_stops_the_start() {
    let log = setup(&shop(), NOWHERE, "tools.createOrdr.repair = true")
        .refusal()
        .await;
    assert!(
        log.contains("tools.createOrdr names no operation (did you mean 'createOrder'?)"),
        "{log}"
    );
    for (more, expected, words) in [
        (
            "filter.deny = ['CreateOrder']",
            0,
            "'CreateOrder' matches no operation's id (did you mean 'createOrder'?)",
        ),
        (
            "tags = ['order']",
            0,
            "no operation has the tag 'order' (did you mean 'orders'?)",
        ),
        ("defaults.aproval = {}", 1, "unknown field `aproval`"),
        (
            "headers.Content-Length = '1'",
            1,
            "headers.Content-Length: toolgate sets this header itself",
        ),
        (
            "[tools.createOrder]",
            1,
            "another tool is named createOrder",
        ),
    ] {
        let (code, text) = check(&setup(&shop(), NOWHERE, more));
        assert!(code == expected && text.contains(words), "{text}");
    }
}

#[test]
fn an_operation_that_cannot_be_expressed_spoils_no_other() {
    let json = |schema| with_body("t", "application/json", json!({"schema": schema}));
    let file =
        json!({"schema": {"properties": {"f": {"format": "binary"}, "a": {}}, "required": ["f"]}});
    let taking = |parameters| json!({"get": {"parameters": parameters}});
    let clash = [
        parameter("a", "query"),
        parameter("a", "header"),
        parameter("a_in_query", "query"),
    ];
    for (path, item, words) in [
        (
            "/t",
            json(json!({"items": {"$ref": "pets.yaml#/Pet"}})),
            "outside the document",
        ),
        ("/t", json(json!({"$ref": "#/gone"})), "not in the document"),
        ("/t", json(json!({"$ref": "#/loop"})), "/parameters/"),
        (
            "/t",
            json(json!({"pattern": "("})),
            "/parameters/properties/body/pattern",
        ),
        (
            "/t",
            with_body("t", "image/png", json!({})),
            "its body is image/png",
        ),
        (
            "/t",
            with_body("t", "text/xml", json!({"schema": {"type": "object"}})),
            "its body is text/xml",
        ),
        (
            "/t",
            with_body("t", "multipart/form-data", file),
            "uploads a file, in the field 'f'",
        ),
        ("/t", taking(json!([{"$ref": "#/loop"}])), "never ends"),
        ("/t", taking(json!([5])), "lacks `name` or `in`"),
        (
            "/t",
            taking(json!([parameter("a b", "header")])),
            "no header's name",
        ),
        (
            "/t",
            taking(json!([{"name": "a", "in": "query", "style": "odd"}])),
            "the style odd",
        ),
        ("/t", taking(json!(clash)), "would be named 'a_in_query'"),
        ("/t", json!({"trace": {}}), "its method is not supported"),
        ("/t", json!({"$ref": "t.yaml"}), "outside the document"),
        ("/{+name}", json!({"get": {}}), "spans several segments"),
        ("/../t", json!({"get": {}}), "its path cannot be used"),
        (
            "@elsewhere.invalid/",
            json!({"get": {}}),
            "its path cannot be used",
        ),
    ] {
        let mut document = document(json!({path: item, "/ok": {"get": {}}}));
        document["loop"] = json!({"$ref": "#/loop"});
        let (code, text) = check(&setup(&document, NOWHERE, ""));
        assert_eq!(
            (code, listed(&text)),
            (0, vec!["get_ok: GET /ok"]),
            "{text}"
        );
        assert!(
            text.contains("is skipped: ") && text.contains(words),
            "{words}: {text}"
        );
    }
}

#[tokio::test]
async fn parameters_are_arguments_of_their_own_names() {
    let shared = json!([{"$ref": "#/components/parameters/id"}, {"name": "n", "in": "query", "required": true}]);
    let own = json!([
        parameter("id", "query"),
        parameter("body", "header"),
        parameter("n", "query")
    ]);
    let mut item = with_body("t", "application/json", json!({}));
    (item["parameters"], item["post"]["parameters"]) = (shared, own);
    item["post"]["summary"] = "Does it".into();
    item["post"]["description"] = "At length. ".repeat(100).into();
    let mut document = document(json!({"/t/{id}/{forgotten}": item}));
    let id = json!({"name": "id", "in": "path", "description": "Which", "schema": {"type": "integer", "readOnly": true}});
    document["components"] = json!({"parameters": {"id": id}});
    let executor = Executor::start().await;
    let gate = setup(&document, &executor.url("/v2/"), "").start().await;
    let api = Api { gate, executor };

    let tool = api.tool("t").await;
    let description = format!("Does it\n\n{}", "At length. ".repeat(53).trim());
    assert_eq!(
        (&tool["description"], &tool["warnings"]),
        (&json!(description), &json!([]))
    );
    let schema = &tool["parameters"];
    let names = [
        "id_in_path",
        "forgotten",
        "id_in_query",
        "body_in_header",
        "n",
        "body",
    ];
    assert_eq!(keys(&schema["properties"]), names);
    assert_eq!(schema["required"], json!(names[..2]));
    assert_eq!(
        schema["properties"]["id_in_path"],
        json!({"type": "integer", "description": "Which"})
    );
    let arguments = json!({"id_in_path": 1, "forgotten": "f", "id_in_query": 2, "body_in_header": 3, "body": {"id": 4}});
    let sent = api.sent("t", arguments).await;
    assert_eq!(
        (&*sent.path, &*sent.headers["body"], &*sent.text),
        ("/v2/t/1/f?id=2", "3", r#"{"id":4}"#)
    );
    assert_eq!(api.gate.admin().delete("/v1/tools/t").await.status, 409);
}

#[test]
fn a_document_may_be_yaml_as_windows_saves_it() {
    let yaml = "openapi: 3.0\nservers: [{url: 'https://shop.example.com/v2'}]\npaths:\n  /t:\n    get:\n      responses:\n        200: {example: {null: .inf}}\n";
    let with = |name: &str, text: &str| {
        let config = format!("[apis.shop]\ndocument = '{name}'\nbase_url = '{NOWHERE}'");
        check(&Setup::new().file(name, text).config(&config))
    };
    let (code, text) = with(
        "api.YML",
        &format!("\u{feff}{}", yaml.replace('\n', "\r\n")),
    );
    assert_eq!((code, listed(&text)), (0, vec!["shop_get_t: GET /t"]));
    assert!(
        text.contains("paths start from /v2, and base_url has no path"),
        "{text}"
    );
    for (name, text, words) in [
        ("api.json", "{\n,", "api.json: not valid JSON"),
        (
            "api.yaml",
            "<html>",
            "api.yaml: expected OpenAPI 3 or Swagger 2",
        ),
    ] {
        let (code, text) = with(name, text);
        assert!(code == 1 && text.contains(words), "{text}");
    }
}
