//! The OpenAPI document, generated from the handlers. `openapi.yaml` is a copy that a test keeps current.

mod examples;
mod schemas;
mod webhook;

use std::sync::OnceLock;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::App;
use super::problem::{Problem, ProblemCode};
use super::routes::Description;
use crate::config::Settings;
use crate::model::ToolDefinition;

/// The handlers' own descriptions, and what holds for all of them.
pub fn document() -> Value {
    let mut document = json!(Description::openapi());
    let problem = |description| {
        let schema = json!({ "$ref": "#/components/schemas/Problem" });
        json!({ "description": description, "content": { "application/problem+json": { "schema": schema } } })
    };
    // A checkout may have given the file CRLF.
    let introduction: Vec<_> = include_str!("introduction.md").lines().collect();
    let common = json!({
        "info": { "description": introduction.join("\n") },
        "webhooks": { "executor": webhook::executor() },
        "x-placeholders": examples::placeholders(),
        "components": {
            "securitySchemes": { "key": { "type": "http", "scheme": "bearer", "description": "Each operation lists the roles that may use it." } },
            "responses": {
                "Problem": problem("An error of the calling program"),
                "Unavailable": problem("The server cannot take the request now"),
            },
        },
    });
    crate::config::strict::merge(&mut document, common);
    for (_, operation) in operations(&mut document) {
        for (status, name) in [("4XX", "Problem"), ("503", "Unavailable")] {
            operation["responses"][status] =
                json!({ "$ref": format!("#/components/responses/{name}") });
        }
        let parameters = operation
            .get_mut("parameters")
            .and_then(Value::as_array_mut);
        parameters
            .into_iter()
            .flatten()
            .for_each(complete_parameter);
    }
    schemas::correct(&mut document);
    // What `GET` reports beside a definition may be sent back with it.
    for field in ToolDefinition::REPORTED_FIELDS {
        document["components"]["schemas"]["ToolDefinition"]["properties"][field] =
            json!({ "description": "Ignored, except that a `name` must be the tool's own." });
    }
    // Last, since an example may hold a schema that is not to be corrected.
    for (path, operation) in operations(&mut document) {
        examples::add(path, operation);
    }
    document
}

/// Each operation, with its path.
fn operations(document: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    let paths = document.get_mut("paths").and_then(Value::as_object_mut);
    paths.into_iter().flatten().flat_map(|(path, methods)| {
        let methods = methods.as_object_mut().into_iter().flatten();
        methods.map(move |(_, operation)| (path, operation))
    })
}

/// With the address of this gate, if it has a public one.
fn served(settings: &Settings) -> Value {
    let mut document = document();
    if let Some(url) = settings.public_url() {
        let (origin, path) = (url.origin().ascii_serialization(), settings.public_path());
        document["servers"] = json!([{ "url": origin + &path }]);
    }
    document
}

// Each text is built once, since that takes milliseconds and needs no key. Only a restart changes
// the address in it.

fn yaml_text(settings: &Settings) -> Result<&'static str, Problem> {
    static TEXT: OnceLock<Result<String, String>> = OnceLock::new();
    let build = || serde_saphyr::to_string(&Plain(&served(settings))).map_err(|it| it.to_string());
    (TEXT.get_or_init(build).as_deref()).map_err(|error| ProblemCode::InternalError.because(error))
}

fn json_text(settings: &Settings) -> &'static str {
    static TEXT: OnceLock<String> = OnceLock::new();
    TEXT.get_or_init(|| served(settings).to_string())
}

/// A parameter follows the same rules on every route that takes it, unless it gives its own.
fn complete_parameter(parameter: &mut Value) {
    let pattern = match (parameter["in"].as_str(), parameter["name"].as_str()) {
        (Some("path"), Some("name")) => Some("^[A-Za-z0-9_.-]{1,128}$"),
        (Some("query"), Some("cursor")) => Some("^([0-9]{1,18}\\.call_[0-9a-f]{32})?$"),
        (Some("header"), Some("Idempotency-Key")) => Some("^[!-~]([ -~]{0,253}[!-~])?$"),
        (Some("header"), Some("Toolgate-Context")) => Some("^([^&=]+=[^&]*(&[^&=]+=[^&]*)*)?$"),
        _ => None,
    };
    if let Some(pattern) = pattern.filter(|_| parameter["schema"]["pattern"].is_null()) {
        parameter["schema"] = json!({ "type": "string", "pattern": pattern });
    }
    if parameter["in"] == "query" {
        parameter["allowEmptyValue"] = true.into();
    }
}

/// This document
#[utoipa::path(get, path = "/openapi.yaml", tag = "Service", security(()),
    responses((status = 200, description = "OpenAPI 3.1", content_type = "application/yaml")))]
pub async fn openapi_yaml(State(app): State<App>) -> Result<Response, Problem> {
    let text = yaml_text(&app.settings)?;
    Ok(([(CONTENT_TYPE, "application/yaml")], text).into_response())
}

/// This document, as JSON
#[utoipa::path(get, path = "/openapi.json", tag = "Service", security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
pub async fn openapi_json(State(app): State<App>) -> Response {
    super::response::json_text(json_text(&app.settings))
}

/// A value whose numbers any format can write: serde_json's exact ones suit JSON alone.
struct Plain<'a>(&'a Value);

impl serde::Serialize for Plain<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, Plain(value))))
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(Plain)),
            Value::Number(number) if number.is_i64() => number.as_i64().serialize(serializer),
            Value::Number(number) => number.as_f64().serialize(serializer),
            other => other.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_text_is_built_once() {
        let settings = &Settings::default();
        let yaml = || yaml_text(settings).ok().unwrap();
        assert!(std::ptr::eq(yaml(), yaml()));
        assert!(std::ptr::eq(json_text(settings), json_text(settings)));
    }
}
