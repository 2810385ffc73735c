//! A document's schemas as those of a tool: for requests only, with just the definitions that they reach.
//!
//! `nullable` and the other spellings of OpenAPI 3.0 are left to the gate's reading of dialects.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::document::{Document, Version};
use super::polymorphism::{read_discriminator, untangle};
use super::properties;
use super::skip::{ReferenceError, Skip};
use super::variant::{Reference, Variant};
use crate::model::Json;
use crate::schema::{Keywords, each_schema};

/// They say nothing about a request, or would change what a reference means.
const DROPPED: [&str; 12] = [
    "$anchor",
    "$defs",
    "$id",
    "$schema",
    "definitions",
    "example",
    "examples",
    "externalDocs",
    "id",
    "readOnly",
    "writeOnly",
    "xml",
];
/// What may stand beside `$ref` without constraining anything.
const ANNOTATIONS: [&str; 8] = [
    "default",
    "deprecated",
    "description",
    "nullable",
    "readOnly",
    "summary",
    "title",
    "x-nullable",
];

/// A schema that references lead to, converted once for all the tools that reach it.
struct Definition {
    text: String,
    references: Vec<Reference>,
}

pub struct Converter<'d> {
    document: &'d Document,
    max_bytes: usize,
    definitions: HashMap<Reference, Result<Rc<Definition>, ReferenceError>>,
    names: HashMap<Reference, String>,
    taken_names: HashSet<String>,
}

impl<'d> Converter<'d> {
    pub fn new(document: &'d Document, max_bytes: usize) -> Self {
        Self {
            document,
            max_bytes,
            definitions: HashMap::new(),
            names: HashMap::new(),
            taken_names: HashSet::new(),
        }
    }

    /// `root` with `$defs`. Its references are still the document's.
    pub fn bundle(&mut self, mut root: Value) -> Result<Json, Skip> {
        let mut pending = self.convert(&mut root);
        let (mut text, mut reached) = (root.to_string(), BTreeMap::new());
        let mut bytes = text.len();
        while let Some(reference) = pending.pop() {
            let name = self.name(&reference);
            if reached.contains_key(&name) {
                continue;
            }
            let definition = self.definition(reference)?;
            bytes += definition.text.len();
            if bytes > self.max_bytes {
                return Err(Skip::TooLarge);
            }
            pending.extend(definition.references.iter().cloned());
            reached.insert(name, definition);
        }
        if !reached.is_empty() {
            let members = (reached.iter()).map(|(name, it)| format!(r#""{name}":{}"#, it.text));
            text.pop();
            text += &format!(
                r#","$defs":{{{}}}}}"#,
                members.collect::<Vec<_>>().join(",")
            );
        }
        Ok(Json::from_text(text))
    }

    fn definition(&mut self, reference: Reference) -> Result<Rc<Definition>, ReferenceError> {
        if let Some(known) = self.definitions.get(&reference) {
            return known.clone();
        }
        let (document, variant) = (self.document, &reference.variant);
        let converted = document.target(&reference.uri).map(|source| {
            let mut schema = source.clone();
            untangle(document, source, &mut schema, variant.is_base);
            properties::remove(document, &mut schema, &variant.without);
            let references = self.convert(&mut schema);
            let text = schema.to_string();
            Rc::new(Definition { text, references })
        });
        self.definitions.insert(reference, converted.clone());
        converted
    }

    /// The name in `$defs`. It needs no escaping, in JSON or in a reference.
    fn name(&mut self, reference: &Reference) -> String {
        if let Some(name) = self.names.get(reference) {
            return name.clone();
        }
        let last = percent_decode_str(reference.uri.rsplit('/').next().unwrap_or_default());
        let last = last.decode_utf8_lossy();
        let stem = last.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c),
            "_",
        );
        let (mut name, mut count) = (stem.clone(), 1);
        while name.is_empty() || !self.taken_names.insert(name.clone()) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        self.names.insert(reference.clone(), name.clone());
        name
    }

    /// Returns the references that `schema` had.
    fn convert(&mut self, schema: &mut Value) -> Vec<Reference> {
        let mut references = Vec::new();
        each_schema(schema, &mut |keywords| {
            drop_ignored(self.document, keywords);
            let mut whole = Value::Object(std::mem::take(keywords));
            let read_only = properties::read_only(self.document, &whole);
            properties::remove(self.document, &mut whole, &read_only);
            if let Value::Object(rest) = whole {
                *keywords = rest;
            }
            let variant = Variant::take(keywords);
            keywords.retain(|key, _| {
                !DROPPED.contains(&key.as_str()) && (!key.starts_with("x-") || key == "x-nullable")
            });
            read_discriminator(self.document, keywords);
            if let Some(Value::String(written)) = keywords.get_mut("$ref") {
                let uri = std::mem::take(written);
                let reference = Reference { uri, variant };
                *written = format!("#/$defs/{}", self.name(&reference));
                references.push(reference);
            }
        });
        references
    }
}

/// Before OpenAPI 3.1, nothing beside a reference constrains.
fn drop_ignored(document: &Document, keywords: &mut Keywords) {
    if document.version != Version::OpenApi31 && keywords.contains_key("$ref") {
        keywords.retain(|key, _| {
            matches!(key.as_str(), "$ref" | Variant::KEYWORD) || ANNOTATIONS.contains(&key.as_str())
        });
    }
}

/// Puts what `schema` refers to in the place of its reference.
fn inline(document: &Document, schema: &mut Value) {
    let mut seen = HashSet::new();
    while let Some(keywords) = schema.as_object_mut()
        && let Some(reference) = keywords.get("$ref").and_then(Value::as_str)
        && let Ok(target @ Value::Object(_)) = document.target(reference)
        && seen.insert(reference.to_owned())
    {
        drop_ignored(document, keywords);
        if keywords
            .keys()
            .any(|key| key != "$ref" && !ANNOTATIONS.contains(&key.as_str()))
        {
            return;
        }
        keywords.shift_remove("$ref");
        let (beside, mut copy) = (std::mem::take(keywords), target.clone());
        untangle(document, target, &mut copy, false);
        copy.as_object_mut()
            .into_iter()
            .for_each(|all| all.extend(beside.clone()));
        *schema = copy;
    }
}

/// The schema of one argument. Models read a schema that stands in its place best.
pub fn argument(document: &Document, schema: &Value, description: &Value) -> Value {
    let mut schema = match schema {
        Value::Object(_) | Value::Bool(false) => schema.clone(),
        _ => json!({}),
    };
    inline(document, &mut schema);
    if let (Some(keywords), Value::String(_)) = (schema.as_object_mut(), description) {
        keywords.insert("description".into(), description.clone());
    }
    schema
}
