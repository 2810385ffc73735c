//! OpenAPI's inheritance and discriminators, in the terms of JSON Schema.

use serde_json::{Value, json};

use super::document::{Document, entries, list};
use super::properties::{self, COMBINATIONS};
use super::variant::Variant;
use crate::schema::Keywords;

const UNIONS: [&str; 2] = ["oneOf", "anyOf"];

fn last_part(reference: &str) -> &str {
    reference.rsplit('/').next().unwrap_or_default()
}

/// Ties each branch to the tags that choose it. Servers go by the tag alone, so authors do not keep
/// the branches apart, and `oneOf` would refuse what matches two.
pub fn read_discriminator(document: &Document, keywords: &mut Keywords) {
    let discriminator = keywords.shift_remove("discriminator").unwrap_or_default();
    let Some(property) = discriminator["propertyName"].as_str() else {
        return;
    };
    if !keywords.contains_key("anyOf")
        && let Some(branches) = keywords.shift_remove("oneOf")
    {
        keywords.insert("anyOf".into(), branches);
    }
    let branches = keywords.get_mut("anyOf").and_then(Value::as_array_mut);
    for branch in branches.into_iter().flatten() {
        let Some(name) = branch["$ref"].as_str().map(last_part) else {
            continue;
        };
        let leads_here = |target: &Value| target.as_str().map(last_part) == Some(name);
        let mapped = entries(&discriminator["mapping"]).filter(|(_, target)| leads_here(target));
        let mut tags: Vec<_> = mapped.map(|(tag, _)| tag).collect();
        let schemas =
            properties::declared(document, branch, &["allOf"]).filter(|(own, _)| *own == property);
        let mut parts = schemas.flat_map(|(_, schema)| document.closure(schema, &["allOf"]));
        if tags.is_empty() {
            // Without a mapping, the branch's own values are likelier right than its name.
            let lists_others = |it: &Value| {
                it.get("enum")
                    .is_some_and(|all| list(all).all(|tag| tag != name))
            };
            if parts.any(|it| it.get("const").is_some() || lists_others(it)) {
                continue;
            }
            tags.push(name);
        } else if parts
            .any(|it| matches!(it["type"].as_str(), Some("integer" | "number" | "boolean")))
        {
            // A mapping's keys are always text.
            continue;
        }
        drop(parts);
        *branch = json!({"allOf": [branch], "properties": {property: {"enum": tags}}, "required": [property]});
    }
}

/// Ends the cycle of a parent that lists its children, each of which includes it. `schema` is a copy
/// of `source`.
pub fn untangle(document: &Document, source: &Value, schema: &mut Value, is_base: bool) {
    let leads_back = |part: &Value| {
        let reached = document.closure(part, COMBINATIONS);
        reached.into_iter().any(|it| std::ptr::eq(it, source))
    };
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    if is_base {
        keywords
            .retain(|key, value| !(UNIONS.contains(&key.as_str()) && list(value).any(leads_back)));
    }
    let parents = keywords.get_mut("allOf").and_then(Value::as_array_mut);
    for parent in parents.into_iter().flatten().filter(|it| leads_back(it)) {
        if parent["$ref"].is_string()
            && let Some(parent) = parent.as_object_mut()
        {
            Variant::change(parent, |variant| variant.is_base = true);
        }
    }
}
