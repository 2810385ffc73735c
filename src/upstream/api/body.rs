//! An operation's request body: the media type to send, and its schema.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::document::{Document, Entry, Version, entries, list};
use super::parameters::{self, Credentials, Declared, swagger_schema, swagger_style};
use super::properties::{self, COMBINATIONS, Names};
use super::schemas::argument;
use super::skip::Skip;
use crate::dispatch::rest::{Body, Encoding, Layout, Location, Style};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// In the order of preference.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Kind {
    Json,
    OtherJson,
    /// Kubernetes offers it beside merge patches, under a schema that fits only those.
    JsonPatch,
    Form,
    Multipart,
    Text,
}

pub struct BodyArgument {
    pub body: Body,
    pub schema: Value,
    /// Optional fields that take a file, and so are not offered.
    pub files: Names,
}

/// A body in one media type.
struct Choice<'d> {
    media_type: &'d str,
    schema: Value,
    /// Of a form's fields, those that have one.
    styles: BTreeMap<String, Style>,
}

fn essence(media_type: &str) -> String {
    let essence = media_type.split(';').next().unwrap_or_default();
    essence.trim().to_ascii_lowercase()
}

pub fn is_json(media_type: &str) -> bool {
    let essence = essence(media_type);
    essence.ends_with("/json") || essence.ends_with("+json")
}

/// None if the operation has no body.
pub fn read(
    document: &Document,
    entry: &Entry,
    declared: &[Declared],
    credentials: &Credentials,
) -> Result<Option<BodyArgument>, Skip> {
    let (choices, is_required) = match document.version {
        Version::Swagger2 => swagger_choices(document, entry, declared)?,
        _ => choices(document, &entry.operation["requestBody"])?,
    };
    if choices.is_empty() {
        return Ok(None);
    }
    let offered: Vec<_> = choices.iter().map(|choice| choice.media_type).collect();
    let sendable = (choices.into_iter()).filter_map(|it| Some((kind(document, &it)?, it)));
    let best = sendable.min_by_key(|(kind, _)| *kind);
    let (kind, mut choice) = best.ok_or_else(|| Skip::MediaType(offered.join(" or ")))?;
    let written = choice.media_type.trim();
    let mut files = Names::new();
    let (media_type, encoding) = match kind {
        Kind::OtherJson if written.contains('*') => (JSON.into(), Encoding::Json),
        Kind::Json | Kind::OtherJson | Kind::JsonPatch => (written.into(), Encoding::Json),
        Kind::Text => {
            if let Some(keywords) = choice.schema.as_object_mut()
                && !keywords
                    .keys()
                    .any(|key| COMBINATIONS.contains(&key.as_str()))
            {
                keywords.entry("type").or_insert("string".into());
            }
            let essence = essence(written).replace("/*", "/plain");
            (format!("{essence}; charset=utf-8"), Encoding::Text)
        }
        Kind::Form | Kind::Multipart => {
            files = file_fields(document, &choice.schema)?;
            let fields = fields(document, &mut choice, &files, credentials);
            match kind {
                Kind::Form => (FORM.into(), Encoding::Form(fields)),
                _ => (MULTIPART.into(), Encoding::Multipart(fields)),
            }
        }
    };
    let body = Body {
        media_type,
        encoding,
        is_required,
    };
    let schema = choice.schema;
    Ok(Some(BodyArgument {
        body,
        schema,
        files,
    }))
}

/// None if the body cannot be written in that media type.
fn kind(document: &Document, choice: &Choice) -> Option<Kind> {
    let parts = document.closure(&choice.schema, COMBINATIONS);
    let is_structured = parts.iter().any(|part| {
        let is = |name| part["type"] == name || list(&part["type"]).any(|it| it == name);
        is("object") || is("array") || part.get("properties").is_some()
    });
    let is_binary = parts.iter().any(|part| is_file(part));
    let is_string = parts.iter().any(|part| part["type"] == "string");
    let essence = essence(choice.media_type);
    match essence.as_str() {
        _ if !choice
            .media_type
            .bytes()
            .all(|it| matches!(it, b' '..=b'~')) =>
        {
            None
        }
        JSON => Some(Kind::Json),
        "*/*" | "application/*" => (!is_binary).then_some(Kind::OtherJson),
        "application/json-patch+json" => Some(Kind::JsonPatch),
        FORM => Some(Kind::Form),
        MULTIPART => Some(Kind::Multipart),
        other if is_json(other) => Some(Kind::OtherJson),
        _ if is_structured => None,
        other if other.starts_with("text/") || other.ends_with("xml") => Some(Kind::Text),
        "application/octet-stream" => None,
        other if other.starts_with("application/") && is_string && !is_binary => Some(Kind::Text),
        _ => None,
    }
}

fn choices<'d>(document: &'d Document, body: &'d Value) -> Result<(Vec<Choice<'d>>, bool), Skip> {
    let body = document.resolve(body)?;
    let choice = |(media_type, content): (&'d str, &'d Value)| {
        let mut styles = BTreeMap::new();
        for (name, encoding) in entries(&content["encoding"]) {
            // Without one of these, a field is written as its content type says.
            if ["style", "explode", "allowReserved"]
                .iter()
                .any(|key| encoding.get(key).is_some())
            {
                styles.insert(
                    name.into(),
                    parameters::style(name, &Location::Query, encoding)?,
                );
            } else if encoding["contentType"].as_str().is_some_and(is_json) {
                styles.insert(name.into(), Style::new(Layout::Json, false));
            }
        }
        Ok(Choice {
            media_type,
            schema: argument(document, &content["schema"], &body["description"]),
            styles,
        })
    };
    let choices = entries(&body["content"])
        .map(choice)
        .collect::<Result<_, Skip>>()?;
    Ok((choices, body["required"] == true))
}

fn swagger_choices<'d>(
    document: &'d Document,
    entry: &Entry<'d>,
    declared: &[Declared],
) -> Result<(Vec<Choice<'d>>, bool), Skip> {
    let consumes = entry
        .operation
        .get("consumes")
        .unwrap_or(&document.root["consumes"]);
    let mut media_types: Vec<_> = list(consumes).filter_map(Value::as_str).collect();
    let (mut styles, mut required) = (BTreeMap::new(), Vec::new());
    let (schema, default) = match declared.iter().find(|it| it.place == "body") {
        Some(body) => {
            required.extend((body.fields["required"] == true).then_some(body.name));
            (swagger_schema(document, body.fields), JSON)
        }
        None => {
            let mut properties = Map::new();
            for Declared { name, fields, .. } in declared.iter().filter(|it| it.place == "formdata")
            {
                properties.insert((*name).into(), swagger_schema(document, fields));
                styles.insert((*name).to_owned(), swagger_style(name, fields)?);
                required.extend((fields["required"] == true).then_some(*name));
            }
            if properties.is_empty() {
                return Ok((Vec::new(), false));
            }
            media_types.retain(|it| [FORM, MULTIPART].contains(&essence(it).as_str()));
            let schema = json!({
                "type": "object",
                "properties": properties,
                "required": required,
                "additionalProperties": false,
            });
            (schema, FORM)
        }
    };
    if media_types.is_empty() {
        media_types.push(default);
    }
    let choices = media_types.into_iter().map(|media_type| Choice {
        media_type,
        schema: schema.clone(),
        styles: styles.clone(),
    });
    Ok((choices.collect(), !required.is_empty()))
}

fn is_file(schema: &Value) -> bool {
    let is_text = |it: &str| is_json(it) || it.starts_with("text/");
    let is_raw = schema["contentMediaType"]
        .as_str()
        .is_some_and(|it| !is_text(it))
        && schema.get("contentEncoding").is_none();
    is_raw || schema["format"] == "binary" || schema["type"] == "file"
}

/// Fails if the form is no use without them.
fn file_fields(document: &Document, schema: &Value) -> Result<Names, Skip> {
    let (files, texts): (Vec<_>, Vec<_>) = properties::declared(document, schema, COMBINATIONS)
        .partition(|(_, field)| {
            let parts = document.closure(field, &[COMBINATIONS, &["items"]].concat());
            parts.into_iter().any(is_file)
        });
    let files: Names = files.into_iter().map(|(name, _)| name.to_owned()).collect();
    let required =
        properties::required(document, schema, &["allOf"]).find(|it| files.contains(*it));
    match required.or(files
        .first()
        .map(String::as_str)
        .filter(|_| texts.is_empty()))
    {
        Some(name) => Err(Skip::File(name.to_owned())),
        None => Ok(files),
    }
}

/// The style of each field that the model gives. The others are taken out of the schema.
fn fields(
    document: &Document,
    choice: &mut Choice,
    files: &Names,
    credentials: &Credentials,
) -> BTreeMap<String, Style> {
    let names = properties::declared(document, &choice.schema, COMBINATIONS);
    let (left_out, kept): (Names, Names) = (names.map(|(name, _)| name.to_owned()))
        .partition(|name| files.contains(name) || credentials.has(name, "formdata"));
    properties::remove(document, &mut choice.schema, &left_out);
    let styled = |name: String| {
        let style = choice.styles.get(&name).copied();
        (name, style.unwrap_or(Style::new(Layout::Fields, true)))
    };
    kept.into_iter().map(styled).collect()
}
