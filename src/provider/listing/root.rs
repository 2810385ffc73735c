//! Removes the keywords that OpenAI and Anthropic reject at the root of a schema.
//!
//! A model cannot pass a property that it was never shown, so those of the removed branches move up
//! to the root. The gate still enforces the rule that joined them.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::schema::{Keywords, each_schema, local_target};

/// The definition that keeps removed keywords when a `$ref` points into them.
const REMOVED: &str = "removed_from_root";
/// How many branches and references deep properties are looked for.
const MAX_DEPTH: usize = 16;

pub fn flatten(schema: &mut Value, rejected: &[&str]) {
    if !rejected
        .iter()
        .any(|&keyword| schema.get(keyword).is_some())
    {
        return;
    }
    let mut found = Found::default();
    found.gather(schema, schema, true, 0);
    let (properties, required) = found.finish();
    let Some(root) = schema.as_object_mut() else {
        return;
    };
    let removed: Keywords = rejected
        .iter()
        .filter_map(|&keyword| root.shift_remove_entry(keyword))
        .collect();
    if !properties.is_empty() {
        root.insert("properties".into(), properties.into());
    }
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
    keep_targets(schema, removed.into(), rejected);
}

fn keep_targets(schema: &mut Value, mut removed: Value, rejected: &[&str]) {
    let repoint = |schema: &mut Value| {
        let mut any = false;
        each_schema(schema, &mut |keywords| {
            if let Some(Value::String(target)) = keywords.get_mut("$ref")
                && let Some(path) = target.strip_prefix("#/")
                && path
                    .split('/')
                    .next()
                    .is_some_and(|keyword| rejected.contains(&keyword))
            {
                *target = format!("#/$defs/{REMOVED}/{path}");
                any = true;
            }
        });
        any
    };
    if repoint(schema)
        && let Some(root) = schema.as_object_mut()
        && let Value::Object(definitions) = root.entry("$defs").or_insert_with(|| json!({}))
    {
        repoint(&mut removed);
        definitions.insert(REMOVED.into(), removed);
    }
}

#[derive(Default)]
struct Found<'a> {
    /// Each property's schemas, and whether each holds for every call or only in some branch.
    properties: Vec<(&'a str, &'a Value, bool)>,
    required: Vec<&'a str>,
    followed: HashSet<&'a str>,
}

impl<'a> Found<'a> {
    fn gather(&mut self, root: &'a Value, schema: &'a Value, always: bool, depth: usize) {
        if depth > MAX_DEPTH {
            return;
        }
        let properties = schema["properties"].as_object().into_iter().flatten();
        self.properties
            .extend(properties.map(|(name, property)| (name.as_str(), property, always)));
        if always {
            self.required.extend(
                schema["required"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str),
            );
        }
        if let Some(reference) = schema["$ref"].as_str()
            && self.followed.insert(reference)
            && let Some(target) = local_target(reference).and_then(|it| root.pointer(&it))
        {
            self.gather(root, target, always, depth + 1);
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for branch in schema[keyword].as_array().into_iter().flatten() {
                self.gather(root, branch, always && keyword == "allOf", depth + 1);
            }
        }
    }

    fn finish(mut self) -> (Keywords, Vec<String>) {
        let certain: HashSet<_> = self
            .properties
            .iter()
            .filter(|found| found.2)
            .map(|found| found.0)
            .collect();
        let mut seen = HashSet::new();
        let mut properties = Map::new();
        for (name, schema, always) in self.properties {
            if always == certain.contains(name)
                && seen.insert((name, schema))
                && let Value::Array(schemas) = properties.entry(name).or_insert_with(|| json!([]))
            {
                schemas.push(schema.clone());
            }
        }
        for (name, schemas) in &mut properties {
            *schemas = match schemas.as_array().map(Vec::as_slice) {
                Some([only]) => only.clone(),
                _ if certain.contains(name.as_str()) => json!({"allOf": schemas}),
                _ => json!({"anyOf": schemas}),
            };
        }
        let mut named = HashSet::new();
        self.required.retain(|&name| named.insert(name));
        (
            properties,
            self.required.into_iter().map(str::to_owned).collect(),
        )
    }
}
