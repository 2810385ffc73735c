//! A tool's schema, without what a provider rejects. Only [`root`] and [`patterns`] drop
//! constraints; the rewrites here keep the meaning.

use serde_json::{Map, Value, json};

use super::{patterns, root};
use crate::provider::Format;
use crate::schema::{Keywords, each_schema};

pub fn adapt(format: Format, text: &str) -> Value {
    let mut schema = serde_json::from_str(text).unwrap_or(Value::Bool(true));
    expand_boolean(&mut schema);
    let openai = matches!(format, Format::Openai | Format::OpenaiResponses);
    // Bedrock passes the schema on to its models, Anthropic's among them.
    let anthropic = matches!(format, Format::Anthropic | Format::Bedrock);
    if openai {
        root::flatten(
            &mut schema,
            &["allOf", "anyOf", "oneOf", "enum", "const", "not"],
        );
        patterns::drop_rejected(&mut schema);
    } else if anthropic {
        root::flatten(&mut schema, &["allOf", "anyOf", "oneOf"]);
    }

    let mut modernised = false;
    each_schema(&mut schema, &mut |keywords| {
        if openai || anthropic {
            modernised |= modernise(keywords);
        }
        if openai && has_type(keywords, "array") {
            keywords.entry("items").or_insert_with(|| json!({}));
        }
        if matches!(format, Format::Ollama | Format::Mcp) {
            expand_boolean_members(keywords);
        }
    });

    if let Some(root) = schema.as_object_mut() {
        // Arguments are always an object, whatever else the schema would allow.
        root.insert("type".into(), "object".into());
        if openai {
            root.entry("properties").or_insert_with(|| json!({}));
        }
        if modernised {
            root.shift_remove("$schema");
        }
    }
    schema
}

/// Writes the schemas `true` and `false` as objects.
fn expand_boolean(schema: &mut Value) {
    if let Value::Bool(accepts) = *schema {
        *schema = if accepts {
            json!({})
        } else {
            json!({"not": {}})
        };
    }
}

/// Ollama and the MCP clients deserialize `properties` and `anyOf` entries into structs, so a
/// boolean schema fails there.
fn expand_boolean_members(keywords: &mut Keywords) {
    let properties = keywords
        .get_mut("properties")
        .and_then(Value::as_object_mut);
    properties
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(expand_boolean);
    keywords
        .get_mut("anyOf")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .for_each(expand_boolean);
}

/// Rewrites the forms of older drafts that 2020-12 forbids, and says whether there were any.
fn modernise(keywords: &mut Keywords) -> bool {
    let mut changed = keywords.get("items").is_some_and(Value::is_array);
    if changed {
        rename(keywords, "items", "prefixItems");
        rename(keywords, "additionalItems", "items");
    }
    for (bound, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        if let Some(&Value::Bool(is_exclusive)) = keywords.get(exclusive) {
            keywords.shift_remove(exclusive);
            if is_exclusive {
                rename(keywords, bound, exclusive);
            }
            changed = true;
        }
    }
    changed
}

fn rename(keywords: &mut Keywords, from: &str, to: &str) {
    if let Some(value) = keywords.shift_remove(from) {
        keywords.insert(to.into(), value);
    }
}

/// Whether `type` is `name` or lists it.
fn has_type(keywords: &Keywords, name: &str) -> bool {
    match keywords.get("type") {
        Some(Value::Array(names)) => names.iter().any(|listed| listed == name),
        single => single.is_some_and(|single| single == name),
    }
}
