use serde_json::{Value, json};

use super::{
    dialects::{as_parameters, warnings, with_drafts},
    *,
};

fn found(schema: &Schema) -> String {
    let lines: Vec<_> = (schema.warnings().iter())
        .filter(|warning| warning.message.contains("can satisfy"))
        .map(|it| {
            format!(
                "{} {}",
                it.path,
                it.message.replace(" can satisfy this schema", "")
            )
        })
        .collect();
    lines.join(" // ")
}

#[test]
fn a_property_that_nothing_satisfies_is_reported_with_a_fix() {
    assert_table(
        r##"
        {"type":"array","enum":["a"]} | /a nothing: its type is array, but 'enum' allows only string values; to limit the items, move 'enum' into 'items'
        {"type":"integer","enum":["1"]} | /a nothing: its type is integer, but 'enum' allows only string values; remove the quotes, or change the type
        {"type":"string","const":1} | /a nothing: its type is string, but 'const' allows only integer values; add quotes, or change the type
        {"type":"string","const":null} | /a nothing: its type is string, but 'const' allows only null values; correct 'type' or 'const'
        {"anyOf":[{"type":"null"},{"type":"array","enum":["a"]}]} | /a nothing but null: its type is array, but 'enum' allows only string values; to limit the items, move 'enum' into 'items'
        {"enum":[]} | /a nothing: 'enum' is empty; list the values, or remove it
        {"enum":[1],"const":2} | /a nothing: 'enum' and another 'const' have no value in common; list the values in one place
        {"enum":["abc"],"maxLength":2} | /a nothing: 'maxLength' rules out what 'enum' allows; correct one of them
        {"type":"number","minimum":5,"maximum":1} | /a nothing: 'minimum' 5 is more than 'maximum' 1; correct one of them
        {"type":"number","exclusiveMinimum":1,"maximum":1.0} | /a nothing: no number lies between 'exclusiveMinimum' 1 and 'maximum' 1.0; widen the range
        {"type":"integer","minimum":0.1,"exclusiveMaximum":1} | /a nothing: no integer lies between 'minimum' 0.1 and 'exclusiveMaximum' 1; widen the range
        {"$ref":"#/$defs/Short","minLength":3} | /a nothing: 'minLength' 3 is more than 'maxLength' 2; correct one of them
        {"type":"array","minItems":2,"prefixItems":[{}],"items":false} | /a nothing: 'minItems' 2 is more than the 1 that 'items': false allows; correct one of them
        {"type":"object","allOf":[{"$ref":"#/$defs/Short"}]} | /a nothing: its type must be both object and string; keep one, or list alternatives in 'anyOf'
        {"type":"object","properties":{"name":{}},"required":["nmae"],"additionalProperties":false} | /a nothing: 'nmae' (did you mean 'name'?) is required, but 'additionalProperties': false forbids it; add it to the 'properties' beside that, or take it out of 'required'
        {"any_of":[{"items":{"enum":[]}}],"nullable":true} | /a/any_of/0/items nothing: 'enum' is empty; list the values, or remove it
        {"allOf":[{"properties":{"b":{"const":1}}},{"properties":{"b":{"minimum":2}}}]} | /a/allOf/1/properties/b nothing: 'minimum' rules out what 'const' allows; correct one of them
        "##,
        |row| {
            let defs = r#""$defs":{"Short":{"type":"string","maxLength":2}}"#;
            let schema = format!(r#"{{"properties":{{"a":{}}},{defs}}}"#, row[0]);
            found(&compile(&schema)).replacen("/properties", "", 1)
        },
    );
}

#[test]
fn arguments_are_known_to_be_an_object() {
    let closed = r#"{"required":["a"],"additionalProperties":false}"#;
    assert!(found(&as_parameters(closed)).contains("'a' is required"));
    assert_eq!(warnings(&compile(closed)), "none");
    assert!(found(&as_parameters(r#"{"type":"array"}"#)).contains("always an object"));
}

#[test]
fn what_is_satisfiable_or_meant_is_not_reported() {
    for schema in [
        "false",
        r#"{"not":{}}"#,
        r#"{"type":"null"}"#,
        r#"{"type":["string","null"],"enum":[null]}"#,
        r#"{"anyOf":[{"not":{}},{"type":"string"}]}"#,
        r#"{"anyOf":[{"not":{}},{"type":"null"}]}"#,
        r#"{"type":"string","anyOf":[{"type":"string"},{"type":"null"}]}"#,
        r#"{"type":"array","enum":[[]],"items":false}"#,
        r#"{"type":"integer","enum":["a",1.0]}"#,
        r#"{"type":["string","number"],"minimum":2,"maximum":1}"#,
        r#"{"type":"integer","exclusiveMinimum":0.99999999999999999999,"maximum":1}"#,
        r#"{"not":{"properties":{"a":{"enum":[]}}},"if":{"enum":[]}}"#,
        r#"{"type":"object","required":["x1"],"patternProperties":{"^x":{}},"additionalProperties":false}"#,
        r##"{"type":"string","$ref":"#/$defs/A","$defs":{"A":{},"Unused":{"enum":[]}}}"##,
        r##"{DRAFT_7,"type":"string","$ref":"#"}"##,
    ] {
        let schema =
            with_drafts(&format!(r#"{{"items":{schema}}}"#)).replace("#/$defs", "#/items/$defs");
        assert_eq!(found(&compile(&schema)), "", "{schema}");
    }
}

fn random_schema(random: &mut fastrand::Rng, values: &[Value], depth: usize) -> Value {
    let mut schema = json!({});
    for _ in 0..random.usize(1..5) {
        let mut pick =
            |names: &'static str| random.choice(names.split(' ').collect::<Vec<_>>()).unwrap();
        let types = "string integer number array object null";
        let kinds = json!([pick(types), pick(types)]);
        let bound = pick("minimum maximum exclusiveMinimum exclusiveMaximum");
        let size = pick("minLength maxLength minItems maxItems minProperties maxProperties");
        let (union, name) = (pick("allOf anyOf oneOf"), pick("a b"));
        let (keyword, value) = match random.usize(..11) {
            0 | 1 => ("type", kinds[0].clone()),
            2 => ("type", kinds),
            3 => (
                "enum",
                json!([random.choice(values), random.choice(values)]),
            ),
            4 | 5 => (bound, json!(f64::from(random.u8(..5)) / 2.0)),
            6 => (size, json!(random.u8(..3))),
            7 => ("required", json!([name])),
            8 => ("additionalProperties", json!(false)),
            _ if depth == 0 => ("properties", json!({ name: {} })),
            _ => (
                union,
                (0..2)
                    .map(|_| random_schema(random, values, depth - 1))
                    .collect(),
            ),
        };
        schema[keyword] = value;
    }
    schema
}

#[test]
fn no_value_passes_a_schema_that_is_reported() {
    let values = json!([null, true, -1, 0, 0.25, 0.5, 1, 1.5, 2, 3, "", "a", "éé", [], [1], [1, 2],
        {}, {"a": 1}, {"b": 1}, {"a": 1, "b": 1}]);
    let values = values.as_array().unwrap();
    let (mut random, mut reported) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let written = random_schema(&mut random, values, 2).to_string();
        let schema = compile(&written);
        let found = found(&schema);
        if found.starts_with(" nothing") {
            reported += 1;
            let skipped = usize::from(found.starts_with(" nothing but null"));
            for value in &values[skipped..] {
                assert!(
                    !schema.matches(&value.to_string()),
                    "{written} {value}: {found}"
                );
            }
        }
    }
    assert!(reported > 50, "{reported}");
}

#[test]
fn a_large_schema_is_examined_to_its_end_and_reports_are_few() {
    let mut schema =
        json!({"$defs": {"Big": {"type": "string", "enum": (0..3000).collect::<Vec<_>>()}}});
    for index in 0..3000 {
        schema["properties"][format!("p{index}")] = json!({"type": "string"});
    }
    for index in 0..60 {
        schema["properties"][format!("q{index}")] = json!({"$ref": "#/$defs/Big"});
    }
    let schema = compile(&schema.to_string());
    assert_eq!(schema.warnings().len(), 50);
    assert_eq!(schema.warnings()[0].path, "/properties/q0");
}
