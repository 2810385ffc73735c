//! Corrects the schemas that utoipa derives, where they differ from what serde reads and writes.

use serde_json::{Map, Value, json};

const COMPONENTS: &str = "#/components/schemas/";
const ANY_JSON: &str = "#/components/schemas/Json";

/// A tool's definition, in which null stands for any optional field that is left out.
const NULL_IS_ABSENT: [&str; 4] = ["ToolDefinition", "Executor", "Approval", "BreakerSettings"];

pub fn correct(document: &mut Value) {
    let derived = document["components"]["schemas"].clone();
    visit(document, &|schema| {
        join_parts(schema, &derived);
        unwrap_optional_json(schema);
        lift_description(schema);
        bound_unsigned(schema);
    });
    let text = document.to_string();
    if let Some(schemas) = document["components"]["schemas"].as_object_mut() {
        schemas.retain(|name, _| text.contains(&format!("\"{COMPONENTS}{name}\"")));
        for name in NULL_IS_ABSENT {
            schemas.get_mut(name).map(admit_nulls);
        }
    }
}

/// Every object in `value`, each before those within it.
fn visit(value: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    match value {
        Value::Object(members) => {
            change(members);
            members.values_mut().for_each(|each| visit(each, change));
        }
        Value::Array(items) => items.iter_mut().for_each(|each| visit(each, change)),
        _ => {}
    }
}

/// Flattened structs become one object. As `allOf`, a closed part would refuse the others' fields.
fn join_parts(schema: &mut Map<String, Value>, components: &Value) {
    let Some(Value::Array(parts)) = schema.shift_remove("allOf") else {
        return;
    };
    let resolve = |part: &Value| {
        let name = part["$ref"]
            .as_str()
            .and_then(|to| to.strip_prefix(COMPONENTS));
        let part = name.map_or(part, |name| &components[name]);
        let mut part = part.as_object().cloned().unwrap_or_default();
        join_parts(&mut part, components);
        part.shift_remove("additionalProperties");
        part
    };
    let mut parts: Vec<_> = parts.iter().map(resolve).collect();
    // utoipa puts what is flattened first, even a part that is wholly optional.
    parts.sort_by_key(|part| !part.contains_key("required"));
    for part in parts {
        for (keyword, value) in part {
            match (schema.get_mut(&keyword), value) {
                (Some(Value::Object(own)), Value::Object(more)) => own.extend(more),
                (Some(Value::Array(own)), Value::Array(more)) => own.extend(more),
                (Some(_), _) => {}
                (None, value) => drop(schema.insert(keyword, value)),
            }
        }
    }
}

/// Any JSON includes null, which would match both sides of "one of `Json` and null", and so fail.
fn unwrap_optional_json(schema: &mut Map<String, Value>) {
    let first = schema.get("oneOf").and_then(|choices| choices.get(0));
    let any = first.filter(|first| first["$ref"] == ANY_JSON);
    if let Some(Value::Object(any)) = any.cloned() {
        schema.shift_remove("oneOf");
        schema.extend(any);
    }
}

/// An optional field's description is derived inside its first choice, where viewers do not look.
fn lift_description(schema: &mut Map<String, Value>) {
    let choices = schema.get_mut("oneOf").and_then(Value::as_array_mut);
    if let Some([Value::Object(first), second]) = choices.map(Vec::as_mut_slice)
        && second["type"] == "null"
        && let Some(description) = first.shift_remove("description")
    {
        schema.entry("description").or_insert(description);
    }
}

/// A `u32` is derived as an `int32` with a minimum and no maximum.
fn bound_unsigned(schema: &mut Map<String, Value>) {
    let is_unsigned = schema.get("format").is_some_and(|format| format == "int32")
        && schema.contains_key("minimum");
    if is_unsigned && !schema.contains_key("maximum") {
        schema.insert("format".into(), "int64".into());
        schema.insert("maximum".into(), u32::MAX.into());
    }
}

fn admit_nulls(object: &mut Value) {
    let required = object["required"].as_array().cloned().unwrap_or_default();
    let fields = object["properties"].as_object_mut().into_iter().flatten();
    for (_, field) in fields.filter(|(name, _)| !required.contains(&json!(name))) {
        let Some(field) = field.as_object_mut() else {
            continue;
        };
        if let Some(kind) = field.get_mut("type").filter(|kind| kind.is_string()) {
            *kind = json!([kind, "null"]);
        } else if field.get("$ref").is_some_and(|to| to != ANY_JSON) {
            let to = field.shift_remove("$ref");
            field.insert("oneOf".into(), json!([{ "$ref": to }, { "type": "null" }]));
        }
    }
}
