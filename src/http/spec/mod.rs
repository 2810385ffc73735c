//! The OpenAPI document, generated from the handlers. `openapi.yaml` is a copy that a test keeps current.

mod schemas;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::App;
use super::problem::{Problem, ProblemCode};
use crate::model::ToolDefinition;

#[derive(OpenApi)]
#[openapi(
    info(description = "Approves, validates and dispatches an LLM agent's tool calls. Whatever the model should read is 200, \
        failures included. A call that has not ended is 202. An error of the calling program is an RFC 9457 problem."),
    security(("key" = [])),
    components(schemas(Problem))
)]
struct Frame;

pub fn frame() -> utoipa::openapi::OpenApi {
    Frame::openapi()
}

/// The handlers' own descriptions, and what holds for all of them.
pub fn document() -> Value {
    let mut document = json!(super::api().into_openapi());
    let problem = |description| {
        let schema = json!({ "$ref": "#/components/schemas/Problem" });
        json!({ "description": description, "content": { "application/problem+json": { "schema": schema } } })
    };
    let common = json!({ "components": {
        "securitySchemes": { "key": { "type": "http", "scheme": "bearer", "description": "Each operation lists the roles that may use it." } },
        "responses": {
            "Problem": problem("An error of the calling program"),
            "Unavailable": problem("The server cannot take the request now"),
        },
    } });
    crate::config::strict::merge(&mut document, common);
    let paths = document
        .get_mut("paths")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|paths| paths.values_mut());
    let operations = paths
        .filter_map(Value::as_object_mut)
        .flat_map(|path| path.values_mut());
    for operation in operations {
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
    document
}

/// With the address of this gate, if it has a public one.
fn served(app: &App) -> Value {
    let mut document = document();
    if let Some(url) = app.settings.public_url() {
        let (origin, path) = (
            url.origin().ascii_serialization(),
            app.settings.public_path(),
        );
        document["servers"] = json!([{ "url": origin + &path }]);
    }
    document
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
    let text = serde_saphyr::to_string(&Plain(&served(&app)))
        .map_err(|error| ProblemCode::InternalError.because(error))?;
    Ok(([(CONTENT_TYPE, "application/yaml")], text).into_response())
}

/// This document, as JSON
#[utoipa::path(get, path = "/openapi.json", tag = "Service", security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
pub async fn openapi_json(State(app): State<App>) -> Response {
    super::response::json(&served(&app))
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
