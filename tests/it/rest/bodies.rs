use super::*;

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

#[tokio::test]
async fn json_and_text_are_sent_as_they_were_validated() {
    let mut paths = json!({
        "/json": with_body("json", "application/json", json!({})),
        "/patch": with_body("patch", "application/merge-patch+json", json!({})),
        "/any": with_body("any", "*/*", json!({"schema": {"type": "object"}})),
        "/text": with_body("text", "text/markdown", json!({})),
    });
    let content = &mut paths["/json"]["post"]["requestBody"]["content"];
    *content = json!({"application/xml": {}, FORM: {}, "application/json": {}});
    let content = &mut paths["/patch"]["post"]["requestBody"]["content"];
    *content = json!({"application/json-patch+json": {}, "application/merge-patch+json": {}});
    let api = Api::start(&document(paths), "").await;
    let list = r#"[{"z":19.990,"a":12345678901234567890123}]"#;
    for (tool, body, media_type, text) in [
        ("json", list, "application/json", list),
        ("json", r#""a""#, "application/json", r#""a""#),
        (
            "patch",
            r#"{"a":null}"#,
            "application/merge-patch+json",
            r#"{"a":null}"#,
        ),
        ("any", "{}", "application/json", "{}"),
        (
            "text",
            r##""# é\n""##,
            "text/markdown; charset=utf-8",
            "# é\n",
        ),
    ] {
        let sent = api.sent(tool, format!(r#"{{"body":{body}}}"#)).await;
        assert_eq!(
            (&*sent.headers["content-type"], &*sent.text),
            (media_type, text)
        );
    }
    (api.refuses("text", json!({"body": {}}), "must be string")).await;

    let sent = api.sent("json", "{}").await;
    assert_eq!(
        (&*sent.method, &*sent.headers["content-length"]),
        ("POST", "0")
    );
    assert!(!sent.headers.contains_key("content-type"));
}

#[tokio::test]
async fn a_form_follows_its_encoding() {
    let content = json!({
        "schema": {"properties": {"amount": {}, "tags": {}, "ids": {}, "items": {}, "address": {}, "rest": {}}},
        "encoding": {"ids": {"explode": false}, "items": {"style": "deepObject"}, "rest": {"style": "form"}},
    });
    let api = Api::start(&document(json!({"/f": with_body("f", FORM, content)})), "").await;
    let body = r#"{"amount":1.50,"tags":["a&b","c"],"ids":[1,2],"items":[{"price":"p"}],"address":{"a":1},"none":null,"x y":true}"#;
    let sent = api.sent("f", format!(r#"{{"body":{body}}}"#)).await;
    assert_eq!(sent.headers["content-type"], FORM);
    assert_eq!(
        sent.text,
        "amount=1.50&tags=a%26b&tags=c&ids=1,2&items%5B0%5D%5Bprice%5D=p&address=%7B%22a%22%3A1%7D&x%20y=true"
    );
    for (body, words) in [
        (
            json!({"rest": {"amount": 9}}),
            "/body/rest: must NOT have property 'amount'",
        ),
        (json!({"amount[]": 9}), "must NOT have property 'amount[]'"),
        (
            json!({"items": {"a][b": 1}}),
            "must NOT have property 'a][b'",
        ),
        (json!({"k".repeat(1000): vec![0; 1000]}), "must be shorter"),
        (json!([1]), "/body: must be object"),
    ] {
        api.refuses("f", json!({"body": body}), words).await;
    }
}

#[tokio::test]
async fn multipart_has_text_fields_and_no_files() {
    let schema =
        json!({"properties": {"note": {}, "photo": {"type": "string", "format": "binary"}}});
    let content = json!({"schema": {"$ref": "#/components/schemas/Form"}});
    let mut document = document(json!({"/m": with_body("m", MULTIPART, content)}));
    document["components"] = json!({"schemas": {"Form": schema}});
    let api = Api::start(&document, "").await;
    let schema = &api.tool("m").await["parameters"];
    assert_eq!(keys(&schema["properties"]["body"]["properties"]), ["note"]);
    (api.gate.logged("the field 'photo' takes a file")).await;

    let body = json!({"note": "é\r\n--x", "n": [1, 2], "o": {"a": 1}});
    let sent = api.sent("m", json!({"body": body})).await;
    let boundary = sent.headers["content-type"].strip_prefix("multipart/form-data; boundary=");
    let field = "--B\r\nContent-Disposition: form-data; name=";
    assert_eq!(
        sent.text.replace(boundary.unwrap(), "B"),
        format!(
            "{field}\"note\"\r\n\r\né\r\n--x\r\n{field}\"n\"\r\n\r\n1\r\n{field}\"n\"\r\n\r\n2\r\n\
             {field}\"o\"\r\nContent-Type: application/json\r\n\r\n{{\"a\":1}}\r\n--B--\r\n"
        )
    );
    let forged = json!({"body": {"a\"; filename=\"b": 1}});
    api.refuses("m", forged, "cannot have such a name").await;
}

#[tokio::test]
async fn swagger_has_its_body_among_the_parameters() {
    let field = |name| json!({"name": name, "in": "formData", "type": "array", "items": {}, "required": true});
    let body = json!({"name": "pet", "in": "body", "required": true, "schema": {"$ref": "#/definitions/Pet"}});
    let mut document = swagger(json!({
        "/j": {"post": {"operationId": "json", "parameters": [body], "produces": ["application/xml", "application/json"]}},
        "/f": {"post": {"operationId": "form", "parameters": [field("a")]}},
        "/m": {"post": {"operationId": "parts", "parameters": [field("a")], "consumes": [MULTIPART]}},
    }));
    document["consumes"] = json!(["application/json"]);
    document["definitions"] =
        json!({"Pet": {"properties": {"age": {"type": "integer", "x-nullable": true}}}});
    let api = Api::start(&document, "").await;
    let sent = api.sent("json", json!({"body": {"age": null}})).await;
    assert_eq!(
        (&*sent.text, &*sent.headers["accept"]),
        (r#"{"age":null}"#, "application/json")
    );
    let arguments = json!({"body": {"a": [1, 2]}});
    assert_eq!(api.sent("form", &arguments).await.text, "a=1,2");
    assert!((api.sent("parts", &arguments).await.text).contains("name=\"a\"\r\n\r\n1,2\r\n"));
    for tool in ["json", "form"] {
        api.refuses(tool, json!({}), "required property 'body'")
            .await;
    }
}
