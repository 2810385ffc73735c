//! Verdicts that store and send nothing.

use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::Agent;
use super::body::JsonBody;
use super::calls::CallRequest;
use super::extract::{Query, scope};
use super::problem::{Problem, ProblemCode};
use super::response::{in_room, json};
use super::views::VerdictView;
use crate::model::Json;
use crate::schema::{Draft, Options};
use crate::validation::ValidationResult;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FilterQuery {
    /// A named filter that narrows the key's tools further.
    filter: Option<String>,
}

/// Validate a call
///
/// The verdict alone: nothing is stored or sent, and nobody is asked.
#[utoipa::path(post, path = "/v1/validate", tag = "Validation",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    params(FilterQuery), request_body = CallRequest,
    responses((status = 200, description = "The verdict, valid or not", body = VerdictView)))]
pub async fn validate_call(
    State(app): State<App>,
    Agent(caller): Agent,
    Query(query): Query<FilterQuery>,
    body: JsonBody,
) -> Result<Response, Problem> {
    let result = app
        .tools
        .validate(&scope(&app, caller, query.filter.as_deref())?, &body.bytes)
        .await?;
    Ok(in_room(
        json(&VerdictView::new(&result, app.wording)),
        &body.room,
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InstanceRequest {
    /// A JSON Schema. It is not stored.
    schema: Json,
    /// The JSON value to judge.
    instance: Json,
    /// For a schema without `$schema`.
    draft: Option<Draft>,
    /// Whether `format` is checked; true unless given.
    formats: Option<bool>,
}

/// Validate any JSON against any schema
#[utoipa::path(post, path = "/v1/schemas/validate", tag = "Validation",
    security(("key" = ["agent"]), ("key" = ["admin"])),
    request_body = InstanceRequest,
    responses((status = 200, description = "The verdict, valid or not", body = VerdictView)))]
pub async fn validate_instance(
    State(app): State<App>,
    _: Agent,
    body: JsonBody,
) -> Result<Response, Problem> {
    let InstanceRequest {
        schema,
        instance,
        draft,
        formats,
    } = body.fields(&app).await?;
    let options = Options {
        draft,
        formats: formats.unwrap_or(true),
        ..Options::default()
    };
    let failure = (app.validator.check_any(&schema, options, &instance))
        .await
        .map_err(|error| {
            let pointer = format!("/schema{}", error.pointer);
            ProblemCode::InvalidSchema
                .because(format!("{pointer}: {}", error.message))
                .at(&pointer)
        })?;
    let result = ValidationResult {
        name: String::new(),
        arguments: None,
        repairs: Vec::new(),
        error: failure.map(Into::into),
        is_unsendable: false,
    };
    Ok(in_room(
        json(&VerdictView::new(&result, app.wording)),
        &body.room,
    ))
}
