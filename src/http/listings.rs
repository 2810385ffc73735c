//! The text of a list of tools, built once for each catalog and each way of seeing it.

use std::sync::Arc;

use axum::body::Bytes;
use serde_json::Value;

use super::App;
use super::problem::{Problem, ProblemCode};
use super::tools::{NativeToolList, ToolList, ToolView};
use crate::config::Role;
use crate::identity::Scope;
use crate::provider::{self, Format, Listed};
use crate::registry::{Catalog, Tool};
use crate::runtime::{Room, Stage};

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Native,
    Provider(Format),
    /// The array of a `tools/list` result.
    McpResult,
}

/// The text, and room for sending it.
pub async fn get(app: &App, scope: &Scope, shape: Shape) -> Result<(Bytes, Room), Problem> {
    app.upstreams.await_first_tools().await;
    let caller = &scope.caller;
    let build = |catalog: Arc<Catalog>| async move {
        // Others will be given this text, so it must not follow a filter from before a reload.
        let today = (catalog.access.scope_today(scope))
            .filter(|today| view_of(today, shape) == view_of(scope, shape))
            .ok_or_else(|| ProblemCode::Unavailable.because("the key has just been changed"))?;
        let text = build(app, &catalog, &today, shape).await;
        text.map_err(|error| ProblemCode::InternalError.because(error))
    };
    let text = app.tools.listing(view_of(scope, shape), build).await?;
    let room = app
        .budget
        .take(caller.account(Stage::Row), text.len())
        .await?;
    Ok((text, room))
}

/// All that decides what a list holds, besides the catalog.
fn view_of(scope: &Scope, shape: Shape) -> String {
    let view = (
        shape,
        scope.caller.acts_as(Role::Admin),
        &scope.caller.principal.filter,
        scope.filter_name(),
        scope.executors_only,
    );
    format!("{view:?}")
}

async fn build(
    app: &App,
    catalog: &Catalog,
    scope: &Scope,
    shape: Shape,
) -> serde_json::Result<Vec<u8>> {
    let (tools, validator) = (catalog.visible(scope).map(Arc::as_ref), &app.validator);
    match shape {
        Shape::Native => {
            let render = || {
                let is_admin = scope.caller.acts_as(Role::Admin);
                serde_json::to_vec(&NativeToolList {
                    tools: (tools.map(|tool| ToolView::new(tool, &scope.caller, None))).collect(),
                    unreadable: catalog.unreadable().filter(|_| is_admin).collect(),
                })
            };
            app.cpu.run(0, true, render).await
        }
        Shape::Provider(format) => {
            let render = validator.with_standard_schemas(tools, |tools| {
                serde_json::to_vec(&ToolList {
                    tools: entries(format, tools),
                })
            });
            render.await
        }
        Shape::McpResult => {
            // Through rmcp's type, so that nothing is listed which its clients would refuse.
            let render = validator.with_standard_schemas(tools, |tools| {
                let tools: Vec<rmcp::model::Tool> =
                    serde_json::from_value(entries(Format::Mcp, tools).into())?;
                serde_json::to_vec(&tools)
            });
            render.await
        }
    }
}

/// `tools`, each with its standard input and output schema, in a provider's shape.
fn entries(format: Format, tools: Vec<(&Tool, &str, Option<&str>)>) -> Vec<Value> {
    let listed = tools
        .into_iter()
        .map(|(tool, parameters, output_schema)| Listed {
            name: &tool.name,
            description: &tool.definition.description,
            parameters,
            output_schema,
            idempotent: tool.definition.idempotent,
            pinned: tool.pinned(),
        });
    provider::listing(format, &listed.collect::<Vec<_>>())
}
