//! Spellings that no draft has: Gemini's, OpenAPI's, and those of schemas written by hand.

use std::collections::HashSet;

use serde_json::{Number, Value, json};

use super::{
    Keywords, SchemaObject,
    keywords::{self, Holds},
};
use crate::schema::{
    graph::Types,
    nearest::meant,
    pointer::child,
    report::{SchemaError, did_you_mean, one_line, quoted},
    words::folded,
};

impl SchemaObject<'_> {
    /// Rewrites keywords in snake case or without their `$`, and removes those that an SDK
    /// serialised as null.
    pub(super) fn normalize_keywords(&mut self) {
        let standard = |key: &str, value: &Value| match key {
            "ref" => value
                .as_str()
                .filter(|reference| reference.starts_with('#'))
                .map(|_| "$ref"),
            "defs" => value.is_object().then_some("$defs"),
            // Swagger 2 has `nullable` only as an extension.
            "x-nullable" => (flag(value) == Some(true)).then_some("nullable"),
            // Python's protobuf classes avoid the names of built-ins.
            "type_" => Some("type"),
            "format_" => Some("format"),
            _ if key.trim_matches('_').contains('_') && !key.contains(char::is_uppercase) => {
                keywords::names().find(|name| folded(name).eq(folded(key)))
            }
            _ => None,
        };
        let is_unset = |key: &str, value: &Value| {
            value.is_null()
                && keywords::holds(standard(key, value).unwrap_or(key))
                    .is_some_and(|holds| holds != Holds::Data)
        };
        let unset: Vec<_> = self
            .schema
            .iter()
            .filter(|(key, value)| is_unset(key, value))
            .map(|(key, _)| key.clone())
            .collect();
        if let Some(first) = unset.first() {
            self.warn(
                first,
                format!("ignored keywords that are null: {}", unset.join(", ")),
            );
            self.schema.retain(|key, value| !is_unset(key, value));
        }
        let misspelt: Vec<_> = self
            .schema
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), standard(key, value)?)))
            .take(100)
            .collect();
        for (key, keyword) in misspelt {
            if self.schema.contains_key(keyword) {
                self.warn(&key, format!("ignored '{key}': '{keyword}' is given too"));
            } else {
                self.rename(&key, keyword);
            }
        }
    }

    /// Unquotes limits and flags, and removes annotations of the wrong type.
    pub(super) fn normalize_values(&mut self) {
        let known: Vec<_> = self
            .schema
            .keys()
            .filter_map(|key| Some((key.clone(), keywords::holds(key)?)))
            .collect();
        for (keyword, holds) in known {
            let Some(value) = self.schema.get_mut(&keyword) else {
                continue;
            };
            let meant = match (holds, &*value) {
                (Holds::Number, Value::String(text)) => text
                    .trim()
                    .parse::<Number>()
                    .map(Value::Number)
                    .ok()
                    .or_else(|| flag(value).map(Value::Bool)),
                (Holds::Flag | Holds::Schemas, Value::String(_)) => flag(value).map(Value::Bool),
                // PHP writes an empty map as an empty list.
                (Holds::NamedSchemas, Value::Array(list)) if list.is_empty() => Some(json!({})),
                _ => None,
            };
            if let Some(meant) = meant {
                let message = format!("read {value} as {meant}");
                *value = meant;
                self.warn(&keyword, message);
                continue;
            }
            match (holds, keyword.as_str(), &*value) {
                (Holds::Text, _, value) if !value.is_string() => {
                    self.drop(&keyword, "it is not a string")
                }
                (_, "examples", value) if !value.is_array() => {
                    self.drop(&keyword, "it is not a list")
                }
                (Holds::Flag, name, value) if name != "uniqueItems" && !value.is_boolean() => {
                    self.drop(&keyword, "it is not a boolean")
                }
                _ => {}
            }
        }
    }

    pub(super) fn normalize_types(&mut self) -> Result<(), SchemaError> {
        let Some(written) = self.schema.get("type").cloned() else {
            return Ok(());
        };
        if written == "TYPE_UNSPECIFIED" {
            self.drop("type", "it is unspecified");
            return Ok(());
        }
        if written.is_object() {
            let message = "'type' must be the name of a type, not an object; a property named 'type' belongs in 'properties'";
            return Err(SchemaError::new(self.pointer("type"), message));
        }
        let mut names = Vec::new();
        for (index, name) in written
            .as_array()
            .map_or(std::slice::from_ref(&written), Vec::as_slice)
            .iter()
            .enumerate()
        {
            // YAML reads an unquoted `null` in the list as the value.
            let name = name
                .as_str()
                .map_or_else(|| name.to_string(), str::to_owned);
            let lower = name.to_lowercase();
            if Types::named(&lower).is_none() && lower != "any" {
                let pointer = if written.is_array() {
                    format!("{}/{index}", self.pointer("type"))
                } else {
                    self.pointer("type")
                };
                return Err(SchemaError::new(pointer, unknown_type(&name, &lower)));
            }
            if !names.contains(&lower) {
                names.push(lower);
            }
        }
        if names.iter().any(|name| name == "any") {
            self.drop("type", "'any' allows every type");
            return Ok(());
        }
        let standard = if written.is_array() {
            json!(names)
        } else {
            json!(names.first())
        };
        let rewritten = standard != written;
        if rewritten {
            self.warn(
                "type",
                format!(
                    "read the type {} as {standard}",
                    one_line(&written.to_string(), 80)
                ),
            );
            self.schema.insert("type".to_owned(), standard);
        }
        let is_gemini = rewritten
            || self
                .schema
                .get("format")
                .is_some_and(|format| format == "enum");
        if is_gemini && self.schema.get("enum") == Some(&json!([])) {
            self.drop("enum", "an empty list is how Gemini's SDKs leave it unset");
        }
        if is_gemini
            && names
                .iter()
                .all(|name| name == "integer" || name == "number")
        {
            self.unquote_enum();
        }
        Ok(())
    }

    /// Some generators describe a function that takes nothing as type null, which no call could be.
    pub(super) fn read_null_parameters(&mut self) {
        if self.rewriter.is_parameters
            && self.at.is_empty()
            && let Some(written) = self.schema.get_mut("type")
            && (*written == "null" || *written == json!(["null"]))
        {
            *written = json!("object");
            self.schema.entry("properties").or_insert(json!({}));
            self.warn(
                "type",
                "read the type null as an object: arguments are always one",
            );
        }
    }

    /// Gemini lists the values of a numeric enum as strings.
    fn unquote_enum(&mut self) {
        let unquoted = |value: &Value| value.as_str()?.parse::<Number>().ok().map(Value::Number);
        if let Some(Value::Array(values)) = self.schema.get_mut("enum")
            && let Some(numbers) = values.iter().map(unquoted).collect::<Option<Vec<_>>>()
        {
            *values = numbers;
            self.warn("enum", "read the quoted values as numbers");
        }
    }

    /// Rewrites `required` given as a flag on a property, or as a single name.
    pub(super) fn normalize_required(&mut self) {
        match self.schema.get("required") {
            // A property's `required: true` was already added to the list of its parent object.
            Some(value) if flag(value).is_some() => {
                let holder = self.at.rsplit('/').nth(1);
                let message = if holder == Some("properties") {
                    "read as the object's list of required properties"
                } else {
                    "ignored: it is a flag outside a property"
                };
                self.warn("required", format!("'required' {message}"));
                self.schema.shift_remove("required");
            }
            Some(Value::String(name)) => {
                self.schema.insert("required".to_owned(), json!([name]));
                self.warn("required", "read the name as a list of one");
            }
            _ => {}
        }
        let properties = self
            .schema
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        let flagged: Vec<_> = properties
            .filter(|(_, property)| flag(&property["required"]) == Some(true))
            .map(|(name, _)| json!(name))
            .collect();
        if !flagged.is_empty() {
            self.schema.entry("required").or_insert_with(|| json!([]));
        }
        if let Some(Value::Array(names)) = self.schema.get_mut("required") {
            let listed: HashSet<_> = names.iter().cloned().collect();
            names.extend(flagged.into_iter().filter(|name| !listed.contains(name)));
        }
    }

    /// Rewrites `nullable: true` so that null passes, whatever else the schema says.
    pub(super) fn rewrite_nullable(&mut self) {
        const MAY_REJECT_NULL: [&str; 11] = [
            "$ref",
            "$dynamicRef",
            "$recursiveRef",
            "allOf",
            "anyOf",
            "oneOf",
            "not",
            "const",
            "if",
            "then",
            "else",
        ];
        if self.schema.shift_remove("nullable") != Some(Value::Bool(true)) {
            return;
        }
        self.warn("nullable", "read 'nullable' as also allowing null");
        for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
            match self.schema.get_mut(keyword) {
                Some(Value::Array(list)) if !list.contains(&null) => list.push(null),
                Some(name @ Value::String(_)) if keyword == "type" && *name != null => {
                    *name = json!([name, "null"])
                }
                _ => {}
            }
        }
        let mut non_null = Keywords::new();
        for keyword in MAY_REJECT_NULL {
            if let Some(value) = self.schema.shift_remove(keyword) {
                self.rewriter
                    .moves
                    .add(self.pointer(keyword), child("/anyOf/0", keyword));
                non_null.insert(keyword.to_owned(), value);
            }
        }
        if !non_null.is_empty() {
            non_null.extend(self.schema.shift_remove_entry("discriminator"));
            self.schema
                .insert("anyOf".to_owned(), json!([non_null, { "type": "null" }]));
        }
    }
}

fn flag(value: &Value) -> Option<bool> {
    value
        .as_bool()
        .or_else(|| value.as_str()?.to_ascii_lowercase().parse().ok())
}

fn unknown_type(name: &str, lower: &str) -> String {
    let known = Types::NAMED.map(|(name, _)| name);
    let near = match lower {
        "str" | "text" => Some("string"),
        "int" | "long" => Some("integer"),
        "float" | "double" => Some("number"),
        "list" | "tuple" => Some("array"),
        "dict" | "map" => Some("object"),
        _ => meant(lower, known),
    };
    format!(
        "unknown type {}{}; the types are {}",
        quoted(name),
        did_you_mean(near),
        known.join(", ")
    )
}
