use super::*;

fn adapted(format: Format, schema: &Value) -> Value {
    parameters::adapt(format, &schema.to_string())
}

#[test]
fn a_schema_that_no_provider_rejects_is_listed_unchanged() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"oneOf": {"oneOf": [{"const": 1}, {"format": "uri"}], "default": {"type": "array"}}},
        "additionalProperties": false,
    });
    for format in Format::ALL {
        assert_eq!(
            adapted(format, &schema).to_string(),
            schema.to_string(),
            "{format}"
        );
    }
}

#[test]
fn the_root_is_always_an_object() {
    for schema in [json!(true), json!({}), json!({"type": ["object", "null"]})] {
        assert_eq!(
            adapted(Format::Anthropic, &schema),
            json!({"type": "object"})
        );
        assert_eq!(
            adapted(Format::Openai, &schema),
            json!({"type": "object", "properties": {}})
        );
    }
}

#[test]
fn root_branches_give_up_their_properties_only_where_they_are_rejected() {
    let schema = json!({
        "type": "object",
        "allOf": [{"$ref": "#/$defs/base"}],
        "oneOf": [
            {"properties": {"kind": {"const": "a"}, "id": {"minimum": 1}}, "required": ["kind"]},
            {"properties": {"kind": {"const": "b"}, "size": {}}},
        ],
        "$defs": {"base": {"properties": {"id": {"type": "integer"}}, "required": ["id"], "allOf": [{"$ref": "#"}]}},
    });
    let flat = json!({
        "type": "object",
        "properties": {"id": {"type": "integer"}, "kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "size": {}},
        "required": ["id"],
        "$defs": schema["$defs"],
    });
    assert_eq!(adapted(Format::Anthropic, &schema), flat);
    assert_eq!(adapted(Format::Openai, &schema), flat);
    assert_eq!(adapted(Format::Bedrock, &schema), flat);
    assert_eq!(adapted(Format::Gemini, &schema), schema);
}

#[test]
fn a_branch_is_found_under_an_encoded_name() {
    let schema = json!({
        "anyOf": [{"$ref": "#/$defs/Page%5B%E4%B9%A6%5D"}],
        "$defs": {"Page[书]": {"properties": {"size": {}}}},
    });
    let listed = adapted(Format::Anthropic, &schema);
    assert_eq!(listed["properties"], json!({"size": {}}));
}

#[test]
fn a_reference_into_a_removed_branch_still_resolves() {
    let schema = json!({"anyOf": [
        {"properties": {"from": {"type": "string"}}},
        {"properties": {"to": {"$ref": "#/anyOf/0/properties/from"}}},
    ]});
    let listed = adapted(Format::Openai, &schema);
    let target = listed["properties"]["to"]["$ref"].as_str().unwrap();
    assert_eq!(
        listed.pointer(&target[1..]),
        Some(&json!({"type": "string"}))
    );
}

#[test]
fn rejected_forms_are_reworded() {
    for (format, property, reworded) in [
        (
            Format::Openai,
            json!({"type": "array"}),
            json!({"type": "array", "items": {}}),
        ),
        (
            Format::Anthropic,
            json!({"items": [{}], "additionalItems": false}),
            json!({"prefixItems": [{}], "items": false}),
        ),
        (
            Format::Anthropic,
            json!({"minimum": 0, "exclusiveMinimum": true}),
            json!({"exclusiveMinimum": 0}),
        ),
        (Format::Ollama, json!(true), json!({})),
        (Format::Mcp, json!(false), json!({"not": {}})),
    ] {
        assert_eq!(
            adapted(format, &json!({"properties": {"a": property}}))["properties"]["a"],
            reworded
        );
    }
}

#[test]
fn an_alias_is_used_only_where_the_name_is_forbidden() {
    let aliased = |name: &str| -> Vec<Format> {
        Format::ALL
            .into_iter()
            .filter(|&format| listed_name(format, name) != name)
            .collect()
    };
    assert_eq!(
        aliased("fs.read"),
        [
            Format::Openai,
            Format::OpenaiResponses,
            Format::Anthropic,
            Format::Bedrock
        ]
    );
    assert_eq!(
        aliased(&"x".repeat(65)),
        [Format::Openai, Format::OpenaiResponses, Format::Bedrock]
    );
    assert_eq!(aliased("2fa"), [Format::Gemini]);
}

#[test]
fn no_tools_make_no_gemini_group() {
    assert!(listing(Format::Gemini, &[]).is_empty());
}

#[test]
fn mcp_lists_an_output_schema_only_for_objects() {
    let listed = |output_schema| {
        entry(
            Format::Mcp,
            &Listed {
                pinned: None,
                name: "f",
                description: "",
                parameters: "{}",
                output_schema,
                idempotent: true,
            },
        )
    };
    assert_eq!(
        listed(Some(r#"{"type":"object"}"#))["outputSchema"],
        json!({"type": "object"})
    );
    assert_eq!(
        listed(Some(r#"{"type":"array"}"#)),
        json!({"name": "f", "inputSchema": {"type": "object"}, "annotations": {"idempotentHint": true}})
    );
}

const LETTERS: &str = r"^\p{L}+$";

#[test]
fn a_rejected_pattern_moves_to_the_description_for_openai_alone() {
    let data = json!({"pattern": LETTERS});
    let schema = |name: Value, nested: Value| {
        json!({"type": "object", "components": {"nested": nested}, "properties": {
            "name": name,
            "rows": {"type": "array", "items": {"anyOf": [nested, {"pattern": "^a"}]}},
            "map": {"propertyNames": nested, "patternProperties": {"^a": nested}},
            "far": {"$ref": "#/components/nested"},
            "pattern": {"enum": [data], "const": data, "default": data, "examples": [data]},
        }})
    };
    let registered = schema(
        json!({"description": "A name.", "pattern": LETTERS}),
        json!({"pattern": "^(?!x)"}),
    );
    let listed = schema(
        json!({"description": "A name.\nMust match the regular expression ^\\p{L}+$"}),
        json!({"description": "Must match the regular expression ^(?!x)"}),
    );
    for format in Format::ALL {
        let expected = match format {
            Format::Openai | Format::OpenaiResponses => &listed,
            _ => &registered,
        };
        assert_eq!(&adapted(format, &registered), expected, "{format}");
    }
}

#[test]
fn properties_of_a_rejected_key_pattern_stay_allowed_and_typed() {
    let schema =
        json!({"patternProperties": {LETTERS: {"type": "integer"}}, "additionalProperties": false});
    assert_eq!(
        adapted(Format::Openai, &schema),
        json!({
            "type": "object",
            "properties": {},
            "additionalProperties": {"anyOf": [{"type": "integer"}]},
            "description": r#"A property whose name matches the regular expression ^\p{L}+$ must satisfy {"type":"integer"}"#,
        })
    );
}

#[test]
fn dropping_a_pattern_never_rejects_what_the_registered_schema_accepts() {
    let (letters, digits) = (json!({"pattern": LETTERS}), json!({"pattern": r"^\d+$"}));
    let (by_key, defined) = (json!({LETTERS: {}}), json!({"$ref": "#/$defs/letters"}));
    let conditions = [
        letters.clone(),
        defined,
        json!({"not": letters}),
        json!({"oneOf": [letters, digits]}),
        json!({"oneOf": [letters, digits], "anyOf": [{"minLength": 1}]}),
        json!({"if": letters, "then": {"maxLength": 1}, "else": {"minLength": 2}}),
        json!({"contains": letters, "maxContains": 1}),
        json!({"propertyNames": letters}),
        json!({"patternProperties": {LETTERS: letters}, "additionalProperties": false}),
        json!({"patternProperties": by_key, "additionalProperties": {"type": "integer"}}),
        json!({"allOf": [{"patternProperties": by_key}], "unevaluatedProperties": false}),
        json!({"if": {"prefixItems": [letters]}, "unevaluatedItems": false}),
        json!({"$ref": "#/$defs/choice/oneOf/1"}),
        json!({"$ref": "#inner"}),
    ];
    let values = json!(["é", "ab", "12", "-", ["é"], ["1"], ["é", "1"], {"é": "é"}, {"é": "1"}, {"1": 1}, {"1": "a"}]);
    let negated = conditions.clone().map(|schema| json!({"not": schema}));
    for property in conditions.iter().chain(&negated) {
        let schema = json!({"properties": {"a": property}, "$defs": {
            "letters": letters,
            "choice": {"oneOf": [letters, digits], "not": {"$anchor": "inner", "pattern": "^(?=a)"}},
        }});
        let mut listed = adapted(Format::Openai, &schema);
        let [real, loose] = [&schema, &listed].map(|it| jsonschema::validator_for(it).unwrap());
        let calls = (values.as_array().unwrap().iter()).map(|value| json!({"a": value}));
        let valid: Vec<_> = calls.filter(|call| real.is_valid(call)).collect();
        assert!(!valid.is_empty(), "{property}");
        for call in valid {
            assert!(loose.is_valid(&call), "{call} fails {listed}");
        }
        crate::schema::each_schema(&mut listed, &mut |keywords| {
            keywords.shift_remove("description");
        });
        let text = listed.to_string();
        assert!(!text.contains("p{L}") && !text.contains("(?="), "{text}");
    }
}
