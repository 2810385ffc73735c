use super::*;

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// An API whose tool `t` has the body `schema`.
async fn api(version: &str, schema: Value, schemas: Value) -> Api {
    let content = json!({"schema": schema});
    let mut document = document(json!({"/t": with_body("t", "application/json", content)}));
    document["openapi"] = version.into();
    document["components"] = json!({"schemas": schemas});
    Api::start(&document, "").await
}

#[tokio::test]
async fn a_tool_has_the_definitions_that_it_reaches_and_no_others() {
    let schemas = json!({
        "Tree": {"$id": "https://example.com/tree", "x-internal": 1, "properties": {
            "children": {"type": "array", "items": reference("Tree")},
            "page": reference("Page%5BItem%5D"),
            "owner": {"allOf": [reference("Owner")], "readOnly": true},
            "example": {"type": "string", "example": {"$id": "x", "$ref": "nowhere"}, "default": {"$ref": "data"}},
        }},
        "Page[Item]": {"properties": {"n": {"$ref": "#/components/schemas/Owner/properties/age"}}},
        "Owner": {"properties": {"age": {"type": "integer", "nullable": true, "minimum": 0, "exclusiveMinimum": true}}},
        "Broken": {"$ref": "other.yaml"},
    });
    let api = api("3.0.0", reference("Tree"), schemas).await;
    let schema = &api.tool("t").await["parameters"];
    assert_eq!(keys(&schema["$defs"]), ["Page_Item_", "Tree", "age"]);
    let body = &schema["properties"]["body"];
    assert_eq!(keys(body), ["properties"]);
    assert_eq!(
        body["properties"]["example"],
        json!({"type": "string", "default": {"$ref": "data"}})
    );
    let nested = |n: Value| json!({"body": {"children": [{"children": [{"page": {"n": n}}]}]}});
    api.sent("t", nested(Value::Null)).await;
    (api.refuses(
        "t",
        nested(0.into()),
        "/body/children/0/children/0/page/n: must be > 0",
    ))
    .await;
}

#[tokio::test]
async fn a_read_only_property_is_neither_offered_nor_required() {
    let schemas = json!({
        "Id": {"type": "integer", "readOnly": true},
        "Base": {"properties": {"id": reference("Id"), "name": {}}, "required": ["id", "name"]},
        "Needs": {"required": ["id", "at", "kind"]},
    });
    let own = json!({"properties": {"at": {"readOnly": true}, "kind": {"writeOnly": true}}, "required": ["id"]});
    let schema = json!({"allOf": [reference("Base"), reference("Needs"), own]});
    let api = api("3.0.0", schema, schemas).await;
    let text = api.tool("t").await["parameters"].to_string();
    assert!(
        !text.contains(r#""id""#) && !text.contains(r#""at""#),
        "{text}"
    );
    api.sent("t", json!({"body": {"name": 1, "kind": 1}})).await;
    (api.refuses(
        "t",
        json!({"body": {"name": 1}}),
        "required property 'kind'",
    ))
    .await;
}

#[tokio::test]
async fn a_keyword_beside_a_reference_counts_only_from_version_3_1() {
    let mut short = reference("Text");
    short["maxLength"] = 1.into();
    for (version, is_valid) in [("3.0.3", true), ("3.1.0", false)] {
        for (schema, body) in [
            (short.clone(), json!("ab")),
            (json!({"items": short}), json!(["ab"])),
        ] {
            let api = api(
                version,
                schema,
                json!({"Text": {"type": "string", "maxLength": 5}}),
            )
            .await;
            let verdict = api.gate.agent().validate("t", json!({"body": body})).await;
            assert_eq!(verdict["ok"], is_valid, "{version} {body}");
        }
    }
}

#[tokio::test]
async fn a_cycle_may_make_a_property_read_only() {
    let parent =
        json!({"allOf": [reference("Node"), {"properties": {"name": {"readOnly": true}}}]});
    let node =
        json!({"properties": {"name": {"type": "string"}, "parent": parent}, "required": ["name"]});
    let api = api("3.0.0", reference("Node"), json!({"Node": node})).await;
    api.sent(
        "t",
        json!({"body": {"name": "a", "parent": {"parent": {}}}}),
    )
    .await;
    api.refuses(
        "t",
        json!({"body": {"parent": {}}}),
        "/body: must have required property 'name'",
    )
    .await;
}

#[tokio::test]
async fn the_discriminator_chooses_the_branch_even_where_each_includes_its_parent() {
    let child = |own: Value| json!({"allOf": [reference("Pet"), {"properties": own}]});
    let schemas = json!({
        "Pet": {
            "properties": {"kind": {"type": "string"}, "age": {"type": "integer"}},
            "oneOf": [reference("Cat"), reference("Dog"), reference("Bird")],
            "discriminator": {"propertyName": "kind", "mapping": {"hound": "#/components/schemas/Dog"}},
        },
        "Cat": child(json!({"lives": {"maximum": 9}})),
        "Dog": child(json!({})),
        "Bird": child(json!({"kind": {"enum": ["bird"]}})),
    });
    let api = api("3.0.0", json!({"items": reference("Pet")}), schemas).await;
    let pets =
        json!([{"kind": "Cat", "lives": 9}, {"kind": "hound", "lives": 10}, {"kind": "bird"}]);
    api.sent("t", json!({"body": pets})).await;
    for (pet, words) in [
        (
            json!({"kind": "Cat", "lives": 10}),
            "/body/0/lives: must be <= 9",
        ),
        (json!({"kind": "Fish"}), r#""Cat", "hound", "bird""#),
        (
            json!({"kind": "hound", "age": "old"}),
            "/body/0/age: must be integer",
        ),
    ] {
        api.refuses("t", json!({"body": [pet]}), words).await;
    }
}
