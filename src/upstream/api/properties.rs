//! The properties of an object whose schema may be spread over references and combinations.

use std::collections::BTreeSet;

use serde_json::Value;

use super::document::{Document, entries, list};
use super::variant::Variant;

pub type Names = BTreeSet<String>;

pub const COMBINATIONS: &[&str] = &["allOf", "anyOf", "oneOf"];

/// Each property's name and schema, in `schema` and in what it reaches through `keywords`.
pub fn declared<'d>(
    document: &'d Document,
    schema: &'d Value,
    keywords: &[&str],
) -> impl Iterator<Item = (&'d str, &'d Value)> + use<'d> {
    let parts = document.closure(schema, keywords).into_iter();
    parts.flat_map(|part| entries(&part["properties"]))
}

pub fn required<'d>(
    document: &'d Document,
    schema: &'d Value,
    keywords: &[&str],
) -> impl Iterator<Item = &'d str> + use<'d> {
    let parts = document.closure(schema, keywords).into_iter();
    (parts.flat_map(|part| list(&part["required"]))).filter_map(Value::as_str)
}

/// The properties that only the server sets.
pub fn read_only(document: &Document, schema: &Value) -> Names {
    let is_read_only = |property| {
        let parts = document.closure(property, &["allOf"]);
        let flag = parts.iter().find_map(|part| part["readOnly"].as_bool());
        flag.unwrap_or(false)
    };
    let found = declared(document, schema, &["allOf"]).filter(|(_, it)| is_read_only(it));
    found.map(|(name, _)| name.to_owned()).collect()
}

/// Takes `names` out of `properties` and `required`, in every part of `schema`.
pub fn remove(document: &Document, schema: &mut Value, names: &Names) {
    if names.is_empty() {
        return;
    }
    // A definition is shared, so where it would keep one of them, a variant stands in for it.
    if let Some(keywords) = schema.as_object_mut()
        && let Some(Value::String(reference)) = keywords.get("$ref")
        && let Ok(target) = document.target(reference)
    {
        let gone = read_only(document, target);
        let mentioned = (declared(document, target, COMBINATIONS).map(|(name, _)| name))
            .chain(required(document, target, COMBINATIONS));
        let kept = mentioned.filter(|name| names.contains(*name) && !gone.contains(*name));
        let kept: Names = kept.map(String::from).collect();
        if !kept.is_empty() {
            Variant::change(keywords, |variant| variant.without.extend(kept));
        }
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(all)) => all.retain(|name, _| !names.contains(name)),
            ("required", Value::Array(all)) => {
                all.retain(|name| name.as_str().is_none_or(|name| !names.contains(name)));
            }
            (keyword, Value::Array(parts)) if COMBINATIONS.contains(&keyword) => {
                for part in parts {
                    remove(document, part, names);
                }
            }
            _ => {}
        }
    }
}
