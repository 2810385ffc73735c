//! Registering, listing and removing tools.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::auth::{Admin, Anyone};
use super::body::JsonBody;
use super::extract::{Query, Segment, scope};
use super::listings::{self, Shape};
use super::problem::{Problem, ProblemCode};
use super::response::{in_room, json, json_text, keeping};
use crate::config::{NAME_RULE, Role, is_name, strict};
use crate::identity::Caller;
use crate::model::{SourceKind, ToolDefinition};
use crate::provider::{self, Format};
use crate::registry::{BreakerReport, ChangeError, Naming, Tool, UnreadableTool};
use crate::runtime::Stage;
use crate::schema::Warning;

/// What is reported beside a tool's definition.
#[derive(Serialize, ToSchema)]
pub struct ToolReport<'a> {
    /// What a call gives as its `name`.
    name: &'a str,
    /// Rises with each change of the definition.
    version: i64,
    /// `api`; or `file` or `upstream`, for a tool that these routes cannot change.
    #[schema(value_type = String)]
    source: SourceKind,
    /// What was rewritten in its schemas, or looks wrong. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<Vec<Warning>>,
}

/// A tool. Only admins are shown its `executor`, since an agent could call that directly.
#[derive(Serialize, ToSchema)]
#[schema(as = Tool)]
pub struct ToolView<'a> {
    #[serde(flatten)]
    report: ToolReport<'a>,
    #[serde(flatten)]
    definition: ToolDefinition,
}

impl<'a> ToolView<'a> {
    pub fn new(tool: &'a Tool, caller: &Caller, warnings: Option<Vec<Warning>>) -> Self {
        let mut definition = tool.definition.clone();
        definition
            .executor
            .take_if(|_| !caller.acts_as(Role::Admin));
        Self {
            report: ToolReport {
                name: &tool.name,
                version: tool.version,
                source: tool.origin.kind(),
                warnings,
            },
            definition,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ToolList<T: ToSchema> {
    /// As they are now in force.
    pub tools: Vec<T>,
}

#[derive(Serialize, ToSchema)]
pub struct NativeToolList<'a, T: ToSchema> {
    /// Each a `Tool`, or in the shape of `format`.
    pub tools: Vec<T>,
    /// For an admin, without `format`: the stored tools that are set aside. Absent if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub unreadable: Vec<&'a UnreadableTool>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    /// The provider whose SDK the list is for.
    #[param(inline)]
    format: Option<Format>,
    /// A named filter that narrows the key's tools further.
    filter: Option<String>,
}

/// List the tools that this key may call
#[utoipa::path(get, path = "/v1/tools", tag = "Tools",
    security(("key" = ["agent"]), ("key" = ["approver"]), ("key" = ["admin"])),
    params(ListQuery),
    responses((status = 200, description = "Tools, or with `format` what that provider's SDK takes as `tools`", body = inline(NativeToolList<Value>))))]
pub async fn list_tools(
    State(app): State<App>,
    Anyone(caller): Anyone,
    Query(query): Query<ListQuery>,
) -> Result<Response, Problem> {
    let scope = scope(&app, caller, query.filter.as_deref())?;
    let shape = match query.format.unwrap_or_default() {
        Format::Native => Shape::Native,
        format => Shape::Provider(format),
    };
    let (text, room) = listings::get(&app, &scope, shape).await?;
    Ok(json_text(keeping(text, room)))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    /// The provider whose shape the definitions have.
    #[param(inline)]
    format: Option<Format>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportRequest {
    /// Definitions in the provider's shape; natively, each with its `name`.
    tools: Vec<Value>,
    /// Any part of a `ToolDefinition`, for the tools that do not give it.
    #[schema(value_type = Option<Object>)]
    defaults: Option<Map<String, Value>>,
}

/// Register many tools
///
/// All of them, or none. In a provider's format, a tool of a namespace whose own name is taken becomes `NAMESPACE.NAME`.
#[utoipa::path(post, path = "/v1/tools", tag = "Tools",
    security(("key" = ["admin"])),
    params(ImportQuery), request_body = ImportRequest,
    responses((status = 200, description = "The registered tools", body = inline(ToolList<ToolView>))))]
pub async fn import_tools(
    State(app): State<App>,
    Admin(caller): Admin,
    Query(query): Query<ImportQuery>,
    body: JsonBody,
) -> Result<Response, Problem> {
    let (value, format) = (body.value(&app).await?, query.format.unwrap_or_default());
    let naming = match format {
        Format::Native => Naming::Exact,
        _ => Naming::ByNamespace,
    };
    let read = || read_import(&value, format);
    let tools = app.cpu.run(body.bytes.len(), false, read).await?;
    let registered = app.tools.register(&caller, tools, naming).await?;
    let views = registered
        .iter()
        .map(|(done, warnings)| ToolView::new(&done.tool, &caller, Some(warnings.clone())));
    Ok(json(&ToolList {
        tools: views.collect(),
    }))
}

fn read_import(body: &Value, format: Format) -> Result<Vec<(String, ToolDefinition)>, Problem> {
    let ImportRequest { tools, defaults } = strict::read(body)?;
    let (defaults, mut seen, mut read) = (Value::from(defaults), HashSet::new(), Vec::new());
    for (name, fields) in provider::import(format, tools)? {
        let definition =
            read_tool(&name, fields.into(), &defaults).map_err(|problem| problem.in_tool(&name))?;
        let namespace = (definition.namespace.clone()).filter(|_| format != Format::Native);
        if !seen.insert((name.clone(), namespace)) {
            let twice = ProblemCode::InvalidRequest.because("the name is given twice");
            return Err(twice.in_tool(&name));
        }
        read.push((name, definition));
    }
    Ok(read)
}

fn read_tool(name: &str, fields: Value, defaults: &Value) -> Result<ToolDefinition, Problem> {
    if !is_name(name) {
        return Err(ProblemCode::InvalidRequest.because(NAME_RULE));
    }
    if fields
        .get("name")
        .is_some_and(|given| !given.is_null() && *given != name)
    {
        return Err(ProblemCode::InvalidRequest
            .because("`name` differs from the name in the path")
            .at("/name"));
    }
    Ok(ToolDefinition::read(fields, defaults)?)
}

/// Register or replace a tool
///
/// A changed definition gets the next version, and is in force when this answers.
#[utoipa::path(put, path = "/v1/tools/{name}", tag = "Tools",
    security(("key" = ["admin"])),
    params(("name" = String, Path)), request_body = ToolDefinition,
    responses((status = 201, description = "Registered", body = ToolView), (status = 200, description = "Replaced", body = ToolView)))]
pub async fn put_tool(
    State(app): State<App>,
    Admin(caller): Admin,
    Segment(name): Segment,
    body: JsonBody,
) -> Result<Response, Problem> {
    let definition = read_tool(&name, body.value(&app).await?, &Value::Null)?;
    let (done, warnings) = app
        .tools
        .register(&caller, vec![(name, definition)], Naming::Exact)
        .await?
        .pop()
        .ok_or(ChangeError::NotFound)?;
    let status = if done.is_new {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    Ok((
        status,
        json(&ToolView::new(&done.tool, &caller, Some(warnings))),
    )
        .into_response())
}

/// Read a tool
#[utoipa::path(get, path = "/v1/tools/{name}", tag = "Tools",
    security(("key" = ["agent"]), ("key" = ["approver"]), ("key" = ["admin"])),
    params(("name" = String, Path)),
    responses((status = 200, description = "The tool", body = ToolView)))]
pub async fn get_tool(
    State(app): State<App>,
    Anyone(caller): Anyone,
    Segment(name): Segment,
) -> Result<Response, Problem> {
    let tool = app.tools.find(Arc::clone(&caller), &name)?;
    let room = (app
        .budget
        .take(caller.account(Stage::Row), tool.definition.bytes()))
    .await?;
    let view = ToolView::new(&tool, &caller, Some(app.validator.warnings(&tool).await));
    Ok(in_room(json(&view), &room))
}

/// Delete a tool
///
/// Its held calls end as `UNKNOWN_TOOL` if they are approved.
#[utoipa::path(delete, path = "/v1/tools/{name}", tag = "Tools",
    security(("key" = ["admin"])),
    params(("name" = String, Path)),
    responses((status = 204, description = "Deleted")))]
pub async fn delete_tool(
    State(app): State<App>,
    Admin(caller): Admin,
    Segment(name): Segment,
) -> Result<StatusCode, Problem> {
    app.tools.delete(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read a tool's circuit breaker
///
/// Each replica has its own.
#[utoipa::path(get, path = "/v1/tools/{name}/breaker", tag = "Tools",
    security(("key" = ["admin"])),
    params(("name" = String, Path)),
    responses((status = 200, description = "The breaker", body = BreakerReport)))]
pub async fn get_breaker(
    State(app): State<App>,
    Admin(caller): Admin,
    Segment(name): Segment,
) -> Result<Response, Problem> {
    Ok(json(
        &app.tools.find(caller, &name)?.admission.breaker_report(),
    ))
}

/// Close a tool's circuit breaker
#[utoipa::path(delete, path = "/v1/tools/{name}/breaker", tag = "Tools",
    security(("key" = ["admin"])),
    params(("name" = String, Path)),
    responses((status = 200, description = "The closed breaker", body = BreakerReport)))]
pub async fn reset_breaker(
    State(app): State<App>,
    Admin(caller): Admin,
    Segment(name): Segment,
) -> Result<Response, Problem> {
    let tool = app.tools.reset_breaker(caller, &name).await?;
    Ok(json(&tool.admission.breaker_report()))
}
