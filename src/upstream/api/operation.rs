//! One operation as a tool's description and schema, and the plan of its requests.

use std::sync::Arc;

use hyper::header::HeaderValue;
use serde_json::{Map, json};

use super::body::{self, is_json};
use super::document::{Document, Entry, entries, list};
use super::parameters::{self, Argument, Credentials};
use super::properties::Names;
use super::schemas::Converter;
use super::skip::Skip;
use crate::config::Api;
use crate::dispatch::rest::{BODY, Operation, Parameter, Routes, Template, TemplateError};
use crate::model::{Json, Method};

/// Every tool's description is sent with every request to the model.
const DESCRIPTION_BYTES: usize = 600;

pub struct Translated {
    pub operation: Operation,
    pub parameters: Json,
    /// Optional fields that take a file, and so are not offered.
    pub files: Names,
}

pub struct Translator<'d> {
    document: &'d Document,
    api: &'d Api,
    base_path: &'d str,
    credentials: Credentials,
    routes: Arc<Routes>,
    converter: Converter<'d>,
}

fn target(base_path: &str, entry: &Entry) -> Result<Template, TemplateError> {
    match entry.path.starts_with('/') {
        true => Template::parse(&format!("{base_path}{}", entry.path)),
        false => Err(TemplateError::Path),
    }
}

impl<'d> Translator<'d> {
    /// `all` are the document's operations, also those that are not selected.
    pub fn new(
        document: &'d Document,
        all: &[Entry],
        api: &'d Api,
        base_path: &'d str,
        schema_bytes: usize,
    ) -> Self {
        let route = |entry: &Entry| Method::named(entry.method).zip(target(base_path, entry).ok());
        Self {
            document,
            api,
            base_path,
            credentials: Credentials::new(document, api),
            routes: Arc::new(all.iter().filter_map(route).collect()),
            converter: Converter::new(document, schema_bytes),
        }
    }

    pub fn translate(&mut self, entry: &Entry<'d>) -> Result<Translated, Skip> {
        let (document, credentials) = (self.document, &self.credentials);
        let method = Method::named(entry.method).ok_or(Skip::Method)?;
        let mut target = target(self.base_path, entry)?;
        for (key, value) in &self.api.query {
            target.add_to_query(key, value.expose());
        }
        let mut declared = parameters::declared(document, entry)?;
        declared.retain(|it| !credentials.has(it.name, &it.place));
        let arguments = parameters::arguments(document, &declared, &target)?;
        let body = body::read(document, entry, &declared, credentials)?;

        let (mut properties, mut required, mut parameters) = (Map::new(), Vec::new(), Vec::new());
        let names = argument_names(&arguments, body.is_some());
        for (argument, name) in arguments.into_iter().zip(names) {
            if properties.insert(name.clone(), argument.schema).is_some() {
                return Err(Skip::Clash(name));
            }
            required.extend(argument.is_required.then(|| name.clone()));
            parameters.push(Parameter {
                argument: name,
                name: argument.name,
                location: argument.location,
                style: argument.style,
                is_required: argument.is_required,
            });
        }
        let mut files = Names::new();
        let body = body.map(|argument| {
            properties.insert(BODY.into(), argument.schema);
            required.extend(argument.body.is_required.then(|| BODY.into()));
            files = argument.files;
            argument.body
        });
        // An argument is one whatever its schema says: `readOnly` is about a body's properties.
        for schema in properties.values_mut().filter_map(|it| it.as_object_mut()) {
            schema.insert("readOnly".into(), false.into());
        }
        let mut root = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            root["required"] = required.into();
        }
        root["additionalProperties"] = false.into();
        Ok(Translated {
            operation: Operation {
                method,
                target,
                parameters,
                body,
                takes_others: false,
                credential_keys: credentials.keys(),
                accept: accept(document, entry),
                routes: Arc::clone(&self.routes),
            },
            parameters: self.converter.bundle(root)?,
            files,
        })
    }
}

/// Names that clash gain their location. The body keeps its name.
fn argument_names(arguments: &[Argument], has_body: bool) -> Vec<String> {
    let name = |Argument { name, location, .. }: &Argument| {
        let uses = arguments.iter().filter(|other| other.name == *name).count();
        match uses > 1 || (has_body && name == BODY) {
            true => format!("{name}_in_{}", location.name()),
            false => name.clone(),
        }
    };
    arguments.iter().map(name).collect()
}

/// The JSON that a success may be, since some servers prefer XML unless they are asked.
fn accept(document: &Document, entry: &Entry) -> Option<HeaderValue> {
    let successes = entries(&entry.operation["responses"])
        .filter(|(status, _)| status.starts_with('2'))
        .filter_map(|(_, response)| document.resolve(response).ok())
        .flat_map(|response| entries(&response["content"]).map(|(media_type, _)| media_type));
    let produces = entry
        .operation
        .get("produces")
        .unwrap_or(&document.root["produces"]);
    let mut offered = successes.chain(list(produces).filter_map(|it| it.as_str()));
    offered
        .find(|it| is_json(it) && !it.contains('*'))?
        .try_into()
        .ok()
}

/// Its summary, and as much of its description as fits, up to the end of a sentence if it can.
pub fn description(entry: &Entry) -> String {
    let text = |key| entry.operation[key].as_str().unwrap_or_default().trim();
    let (summary, details) = (text("summary"), text("description"));
    let mut whole = match (summary, details) {
        ("", "") => entry.route(),
        (_, "") => summary.to_owned(),
        _ if details.starts_with(summary) => details.to_owned(),
        _ => format!("{summary}\n\n{details}"),
    };
    if entry.operation["deprecated"] == true {
        whole.insert_str(0, "Deprecated. ");
    }
    if whole.len() <= DESCRIPTION_BYTES {
        return whole;
    }
    let (fitting, _) = whole.split_at(whole.floor_char_boundary(DESCRIPTION_BYTES - "…".len()));
    let ends = ["\n", ". ", "。"].map(|end| fitting.rfind(end).map(|at| at + end.len()));
    match ends
        .into_iter()
        .flatten()
        .max()
        .filter(|end| *end > DESCRIPTION_BYTES / 4)
    {
        Some(end) => fitting.split_at(end).0.trim_end().to_owned(),
        None => format!("{fitting}…"),
    }
}
