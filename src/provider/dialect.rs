//! Schemas as Gemini's and Ollama's SDKs write them, turned into standard JSON Schema.
//!
//! A validator ignores keywords that it does not know, so `min_items` left as it is would be a
//! constraint silently lost.

use serde_json::{Number, Value, json};

use super::{
    object::same_key,
    subschemas::{Keywords, each_schema, has_type},
};

/// 64-bit integers, which Gemini's JSON writes as strings.
const COUNTS: [&str; 6] = [
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "minProperties",
    "maxProperties",
];
const RESPELLED: [&str; 5] = [
    "anyOf",
    "additionalProperties",
    "propertyOrdering",
    "$defs",
    "$ref",
];

pub fn standardise(schema: &mut Value) {
    each_schema(schema, &mut |keywords| {
        *keywords = std::mem::take(keywords)
            .into_iter()
            .filter(|(keyword, value)| !value.is_null() || keyword == "const")
            .map(|(keyword, value)| respell(keyword, value))
            .collect();
        standardise_type(keywords);
        restore_numbers(keywords);
        if keywords.shift_remove("nullable") == Some(Value::Bool(true)) {
            admit_null(keywords);
        }
    });
}

fn respell(keyword: String, value: Value) -> (String, Value) {
    let value = match value
        .as_str()
        .and_then(|target| target.strip_prefix("#/defs/"))
    {
        Some(name) if same_key(keyword.trim_start_matches('$'), "ref") => {
            format!("#/$defs/{name}").into()
        }
        _ => value,
    };
    let standard = COUNTS
        .iter()
        .chain(&RESPELLED)
        .find(|known| same_key(known.trim_start_matches('$'), &keyword));
    (standard.map_or(keyword, |&known| known.into()), value)
}

/// Gemini writes `STRING`; Ollama writes a Python union as `string, integer`.
fn standardise_type(keywords: &mut Keywords) {
    let Some(Value::String(written)) = keywords.get("type") else {
        return;
    };
    let written = written.to_ascii_lowercase();
    match written
        .split(',')
        .map(str::trim)
        .collect::<Vec<_>>()
        .as_slice()
    {
        ["type_unspecified" | ""] => keywords.shift_remove("type"),
        [one] => keywords.insert("type".into(), json!(one)),
        several => keywords.insert("type".into(), json!(several)),
    };
}

fn restore_numbers(keywords: &mut Keywords) {
    let restore = |value: &mut Value| {
        if let Some(number) = value.as_str().and_then(|text| text.parse::<Number>().ok()) {
            *value = number.into();
        }
    };
    let numeric = (has_type(keywords, "integer") || has_type(keywords, "number"))
        && !has_type(keywords, "string");
    for (keyword, value) in keywords {
        match value {
            Value::Array(choices) if numeric && keyword == "enum" => {
                choices.iter_mut().for_each(restore)
            }
            count if COUNTS.contains(&keyword.as_str()) => restore(count),
            _ => {}
        }
    }
}

fn admit_null(keywords: &mut Keywords) {
    if let Some(target) = keywords.shift_remove("$ref") {
        if keywords.contains_key("anyOf") {
            keywords.insert("$ref".into(), target);
        } else {
            keywords.insert("anyOf".into(), json!([{"$ref": target}]));
        }
    }
    if let Some(single @ Value::String(_)) = keywords.get_mut("type") {
        *single = json!([single.take()]);
    }
    for (keyword, null) in [
        ("type", json!("null")),
        ("enum", Value::Null),
        ("anyOf", json!({"type": "null"})),
    ] {
        if let Some(Value::Array(choices)) = keywords.get_mut(keyword)
            && !choices.contains(&null)
        {
            choices.push(null);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_becomes_the_standard_one() {
        for (mut written, standard) in [
            (
                json!({"type": "ARRAY", "min_items": 1, "maxItems": "3", "items": null}),
                json!({"type": "array", "minItems": 1, "maxItems": 3}),
            ),
            (
                json!({"type": "INTEGER", "enum": ["1"], "nullable": true}),
                json!({"type": ["integer", "null"], "enum": [1, null]}),
            ),
            (
                json!({"type": "STRING", "enum": ["1"], "nullable": false}),
                json!({"type": "string", "enum": ["1"]}),
            ),
            (
                json!({"any_of": [{"type": "TYPE_UNSPECIFIED"}]}),
                json!({"anyOf": [{}]}),
            ),
            (
                json!({"type": "string, integer"}),
                json!({"type": ["string", "integer"]}),
            ),
            (
                json!({"ref": "#/defs/a", "nullable": true, "defs": {"a": {"type": "NUMBER"}}}),
                json!({"anyOf": [{"$ref": "#/$defs/a"}, {"type": "null"}], "$defs": {"a": {"type": "number"}}}),
            ),
        ] {
            standardise(&mut written);
            assert_eq!(written, standard);
        }
    }

    #[test]
    fn property_names_and_data_are_not_keywords() {
        let original = json!({
            "properties": {"ref": {"const": null}, "min_items": {}, "nullable": {}},
            "default": {"type": "BIG", "ref": null},
        });
        let mut schema = original.clone();
        standardise(&mut schema);
        assert_eq!(schema, original);
    }
}
