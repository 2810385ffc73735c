//! Moves the patterns that OpenAI rejects from a schema's keywords to its descriptions.
//!
//! The listed schema must accept all that the registered one does. A subschema that accepts more
//! makes `not`, `if`, `oneOf` and `maxContains` accept less, so those give way too.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::portable::is_portable;
use crate::schema::{Keywords, each_schema, local_target};

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// These reject whatever a removed keyword used to cover.
const UNEVALUATED: [&str; 2] = ["unevaluatedProperties", "unevaluatedItems"];

pub fn drop_rejected(schema: &mut Value) {
    let places = places(schema);
    let mut has_any = false;
    each_at(schema, &places, &mut |keywords| {
        has_any |= has_rejected(keywords);
    });
    if !has_any {
        return;
    }
    let mut is_reshaped = false;
    each_at(schema, &places, &mut |keywords| {
        is_reshaped |= relax_conditions(keywords) | drop_key_patterns(keywords);
        if let Some(pattern) = rejected_pattern(keywords) {
            let note = format!("Must match the regular expression {pattern}");
            keywords.shift_remove("pattern");
            describe(keywords, &note);
        }
    });
    if is_reshaped {
        drop_dependants(schema, &places);
    }
}

/// Pointers to the root and to what references lead to, which may be under any key, such as
/// OpenAPI's `components`. Each sorts before those within it.
fn places(schema: &mut Value) -> BTreeSet<String> {
    let (mut found, mut unvisited) = (BTreeSet::new(), vec![String::new()]);
    while let Some(place) = unvisited.pop() {
        if !found.contains(&place)
            && let Some(target) = schema.pointer_mut(&place)
        {
            each_schema(target, &mut |keywords| {
                unvisited.extend(keywords.get("$ref").and_then(pointer));
            });
            found.insert(place);
        }
    }
    found
}

fn each_at(schema: &mut Value, places: &BTreeSet<String>, visit: &mut impl FnMut(&mut Keywords)) {
    for place in places {
        if let Some(target) = schema.pointer_mut(place) {
            each_schema(target, visit);
        }
    }
}

fn pointer(reference: &Value) -> Option<String> {
    local_target(reference.as_str()?)
}

fn rejected_pattern(keywords: &Keywords) -> Option<&str> {
    let pattern = keywords.get("pattern")?.as_str();
    pattern.filter(|pattern| !is_portable(pattern))
}

fn has_rejected(keywords: &Keywords) -> bool {
    let by_key = keywords.get("patternProperties").and_then(Value::as_object);
    rejected_pattern(keywords).is_some()
        || by_key.is_some_and(|schemas| !schemas.keys().all(|key| is_portable(key)))
}

/// Whether the schemas under `keyword` may come to accept more. A reference is assumed to.
fn may_widen(keywords: &mut Keywords, keyword: &str) -> bool {
    let mut may = false;
    if let Some(schema) = keywords.get_mut(keyword) {
        each_schema(schema, &mut |inner| {
            let mut indirect = REFERENCES.iter().chain(&UNEVALUATED);
            may |= has_rejected(inner) || indirect.any(|&key| inner.contains_key(key));
        });
    }
    may
}

/// Says whether a subschema was moved or removed.
fn relax_conditions(keywords: &mut Keywords) -> bool {
    let is_renamed = !keywords.contains_key("anyOf") && may_widen(keywords, "oneOf");
    if is_renamed && let Some(branches) = keywords.shift_remove("oneOf") {
        keywords.insert("anyOf".into(), branches);
    }
    let mut removed = Keywords::new();
    for (condition, dependants) in [
        ("not", &["not"][..]),
        ("if", &["if", "then", "else"]),
        ("oneOf", &["oneOf"]),
        ("contains", &["maxContains"]),
    ] {
        if may_widen(keywords, condition) {
            removed.extend((dependants.iter()).filter_map(|&key| keywords.shift_remove_entry(key)));
        }
    }
    let is_removed = !removed.is_empty();
    if is_removed {
        let note = format!("Must also satisfy {}", Value::from(removed));
        describe(keywords, &note);
    }
    is_renamed || is_removed
}

/// Removes the rejected entries of `patternProperties`, and says whether there were any.
fn drop_key_patterns(keywords: &mut Keywords) -> bool {
    let Some(Value::Object(by_key)) = keywords.get_mut("patternProperties") else {
        return false;
    };
    let (kept, rejected): (Keywords, Keywords) =
        (std::mem::take(by_key).into_iter()).partition(|(key, _)| is_portable(key));
    *by_key = kept;
    if rejected.is_empty() {
        return false;
    }
    if by_key.is_empty() {
        keywords.shift_remove("patternProperties");
    }
    for (key, schema) in &rejected {
        let note = format!(
            "A property whose name matches the regular expression {key} must satisfy {schema}"
        );
        describe(keywords, &note);
    }
    // The properties that those entries matched have become additional ones.
    if let Some(additional) = keywords.get_mut("additionalProperties")
        && *additional != true
    {
        let own = Some(additional.take()).filter(|own| *own != false);
        let choices: Vec<_> = own.into_iter().chain(rejected.into_values()).collect();
        *additional = json!({"anyOf": choices});
    }
    true
}

/// Removes the keywords that may have relied on a subschema that has moved or gone.
fn drop_dependants(schema: &mut Value, places: &BTreeSet<String>) {
    each_at(schema, places, &mut |keywords| {
        keywords.retain(|key, _| !UNEVALUATED.contains(&key.as_str()));
    });
    // A pointer into `additionalProperties` may now lead to another schema than it did.
    let is_intact = |place: &&String| {
        schema.pointer(place).is_some() && !place.contains("/additionalProperties/")
    };
    let intact: BTreeSet<_> = places.iter().filter(is_intact).collect();
    each_at(schema, places, &mut |keywords| {
        keywords.retain(|key, value| {
            !REFERENCES.contains(&key.as_str())
                || pointer(value).is_some_and(|place| intact.contains(&place))
        });
    });
}

fn describe(keywords: &mut Keywords, note: &str) {
    match keywords.get_mut("description") {
        Some(Value::String(text)) if !text.is_empty() => text.extend(["\n", note]),
        _ => drop(keywords.insert("description".into(), note.into())),
    }
}
