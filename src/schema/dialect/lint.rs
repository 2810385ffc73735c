//! Warnings about what is kept as it is, but was probably not meant.

use jsonschema::Draft;
use serde_json::Value;

use super::{MAX_WARNINGS, SchemaObject, keywords};
use crate::schema::{
    engine::Format,
    nearest::meant,
    pattern::is_non_ecma,
    report::{did_you_mean, quoted},
};

impl SchemaObject<'_> {
    pub(super) fn lint(&mut self) {
        let room = (MAX_WARNINGS + 1).saturating_sub(self.rewriter.warnings.len());
        let warnings = self
            .schema
            .iter()
            .take(200)
            .filter_map(|(key, value)| Some((key.clone(), self.warning_for(key, value)?)));
        for (keyword, message) in warnings.take(room).collect::<Vec<_>>() {
            self.warn(&keyword, message);
        }
    }

    fn warning_for(&self, key: &str, value: &Value) -> Option<String> {
        let draft = self.dialect.draft;
        match (key, value) {
            _ if keywords::holds(key).is_none() => self.unknown(key, value),
            _ if keywords::constrains(key) && !keywords::applies_in(key, draft) => Some(format!(
                "'{key}' has no effect in the draft that this schema names"
            )),
            _ if keywords::constrains(key)
                && draft <= Draft::Draft7
                && self.schema.contains_key("$ref") =>
            {
                Some(format!(
                    "'{key}' has no effect beside '$ref' before draft 2019-09"
                ))
            }
            ("pattern", Value::String(source)) if source.starts_with("/^") => {
                Some("the slashes are part of the pattern, so nothing can match it".to_owned())
            }
            ("pattern", Value::String(source)) if is_non_ecma(source) => {
                Some(NON_ECMA_PATTERN.to_owned())
            }
            ("patternProperties", Value::Object(patterns))
                if patterns.keys().any(|source| is_non_ecma(source)) =>
            {
                Some(NON_ECMA_PATTERN.to_owned())
            }
            ("format", Value::String(name)) if Format::named(name).is_none() => Some(format!(
                "the format {} is unknown and is not checked{}",
                quoted(name),
                did_you_mean(meant(name, Format::names()))
            )),
            _ => None,
        }
    }

    fn unknown(&self, key: &str, value: &Value) -> Option<String> {
        if key.starts_with("x-") {
            return None;
        }
        if value.get("type").is_some() && !self.schema.contains_key("properties") {
            return Some(format!(
                "{} is not a keyword and has no effect; a property belongs in 'properties'",
                quoted(key)
            ));
        }
        let near = match key {
            "min" => Some("minimum"),
            "max" => Some("maximum"),
            "regex" => Some("pattern"),
            _ => meant(
                key,
                keywords::names().filter(|name| !self.schema.contains_key(*name)),
            ),
        };
        near.map(|_| {
            format!(
                "{} is not a keyword and has no effect{}",
                quoted(key),
                did_you_mean(near)
            )
        })
    }
}

const NON_ECMA_PATTERN: &str =
    "the pattern is not strict ECMA-262; it is read as Python, PCRE or a browser would read it";
