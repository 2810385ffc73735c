//! Answers one MCP request from the pipeline.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    self as mcp, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    Implementation, ListToolsResult, PaginatedRequestParams, ProgressToken, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::lift::Lifted;
use crate::http::App;
use crate::http::batches::messages;
use crate::http::problem::Problem;
use crate::http::tools::listing;
use crate::model::{ErrorCode, Wording};
use crate::pipeline::{Joined, McpRequest, PipelineError, RequestMeta, ToolCall};
use crate::provider::Format;

pub struct Handler {
    pub app: App,
    pub meta: RequestMeta,
    pub call: Option<Lifted>,
    pub began: Instant,
    pub wait: Option<Duration>,
    /// For an answer that is streamed: told when a call begins, with the client's progress token.
    pub on_call: Option<mpsc::Sender<Option<ProgressToken>>>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("toolgate", env!("CARGO_PKG_VERSION")))
    }

    fn get_tool(&self, name: &str) -> Option<mcp::Tool> {
        let schema = self.call.as_ref()?.mirroring_schema.clone()?;
        Some(mcp::Tool::new(name.to_owned(), "", schema))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some_and(|cursor| !cursor.is_empty())) {
            let message = "there is no such cursor: the first page holds every tool";
            return Err(ErrorData::invalid_params(message, None));
        }
        self.app.upstreams.await_first_tools().await;
        let catalog = self.app.tools.catalog();
        let tools = catalog.visible(&self.meta.scope).map(Arc::as_ref);
        let listed = self.app.validator.with_standard_schemas(tools, |tools| {
            serde_json::from_value(listing(Format::Mcp, tools).into())
        });
        listed
            .await
            .map(ListToolsResult::with_all_items)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        client: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(lifted) = &self.call else {
            let message = "`method`, `params`, `name` and `arguments` may each be given once";
            return Err(ErrorData::invalid_params(message, None));
        };
        let request = ToolCall {
            name: params.name.into_owned(),
            namespace: None,
            arguments: lifted.arguments.clone(),
            own_tool: None,
        };
        if let Some(on_call) = &self.on_call {
            let _ = on_call.try_send(client.meta.get_progress_token());
        }
        let mcp = McpRequest {
            id: client.id.to_string(),
            began: self.began,
            wait: self.wait,
        };
        let submitted = self
            .app
            .joiner
            .submit_or_join(self.meta.clone(), request, mcp);
        let joined = match client.ct.run_until_cancelled(submitted).await {
            Some(answer) => answer.map_err(to_mcp_error)?,
            None => return Err(ErrorData::internal_error("the client has gone", None)),
        };
        let render = || result(&joined, self.app.wording).map(Into::into);
        self.app.cpu.run(joined.call.bytes(), false, render).await
    }
}

fn to_mcp_error(error: PipelineError) -> ErrorData {
    let is_client_error = matches!(error, PipelineError::KeyReused);
    let problem = json!(Problem::from(error));
    let message = problem["detail"].as_str().unwrap_or_default().to_owned();
    if is_client_error {
        ErrorData::invalid_request(message, Some(problem))
    } else {
        ErrorData::internal_error(message, Some(problem))
    }
}

/// A pending call is flagged as an error: clients refuse a success that lacks its promised output.
fn result(joined: &Joined, wording: Wording) -> Result<CallToolResult, ErrorData> {
    let call = &joined.call;
    let code = call.outcome.error.as_ref().map(|error| error.code);
    let about = json!({"id": call.id, "status": call.state.status(), "code": code});
    if code == Some(ErrorCode::UnknownTool) {
        return Err(ErrorData::invalid_params(wording.call(call), Some(about)));
    }
    let message = messages(Format::Mcp, [(call, &Value::Null)].into_iter(), wording).pop();
    // An upstream's content block may be of a kind that no version of the protocol has.
    let mut result = serde_json::from_value(message.unwrap_or_default()).unwrap_or_else(|_| {
        let mut result = CallToolResult::success(vec![ContentBlock::text(wording.call(call))]);
        result.is_error = Some(!call.state.is_ok());
        result
    });
    if joined.can_ask_again {
        let text = format!("{}\n{}", wording.call(call), wording.ask_again());
        result.content = vec![ContentBlock::text(text)];
    }
    let meta = result.meta.get_or_insert_default();
    meta.insert("toolgate/call".into(), about);
    Ok(result)
}
