//! Answers one MCP request from the pipeline.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rmcp::model::{
    self as mcp, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    Implementation, JsonObject, ListToolsResult, PaginatedRequestParams, ProgressToken, RequestId,
    RequestMetaObject, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::answer::Attachment;
use crate::http::App;
use crate::http::batch_answer::message;
use crate::http::listings::{self, Shape};
use crate::http::problem::Problem;
use crate::identity::Scope;
use crate::model::{ErrorCode, Json, TraceContext, Wording};
use crate::pipeline::{Joined, McpRequest, PipelineError, RequestMeta, ToolCall};
use crate::provider::Format;

pub struct Handler {
    pub app: App,
    pub scope: Scope,
    /// Taken when the call is made, so that its wait holds neither its arguments nor their room.
    pub call: Mutex<Option<(RequestMeta, Json)>>,
    /// See [`super::lift::Lifted`].
    pub mirroring_schema: Option<JsonObject>,
    pub attachment: Arc<OnceLock<Attachment>>,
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
        let schema = self.mirroring_schema.clone()?;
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
        let listing = listings::get(&self.app, &self.scope, Shape::McpResult);
        let (tools, room) = listing.await.map_err(internal_error)?;
        let _ = self.attachment.set(Attachment {
            tools: Some(tools),
            room,
        });
        Ok(ListToolsResult::with_all_items(Vec::new()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        client: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let called = self.call(&client.id, params.name.into_owned(), &client.meta);
        match client.ct.run_until_cancelled(Box::pin(called)).await {
            Some(result) => result.map(Into::into),
            None => Err(ErrorData::internal_error("the client has gone", None)),
        }
    }
}

impl Handler {
    pub async fn call(
        &self,
        id: &RequestId,
        name: String,
        client: &RequestMetaObject,
    ) -> Result<CallToolResult, ErrorData> {
        let Some((mut meta, arguments)) = self.call.lock().ok().and_then(|mut call| call.take())
        else {
            let message = "`method`, `params`, `name` and `arguments` may each be given once";
            return Err(ErrorData::invalid_params(message, None));
        };
        // Before the headers, which may name only the span of the HTTP request.
        let field = |name: &str| client.get(name).and_then(Value::as_str);
        let trace = field(TraceContext::TRACEPARENT)
            .and_then(|parent| TraceContext::read(parent, field(TraceContext::TRACESTATE)));
        meta.trace = trace.unwrap_or(meta.trace);
        let request = ToolCall {
            name,
            namespace: None,
            arguments,
            own_tool: None,
        };
        if let Some(on_call) = &self.on_call {
            let _ = on_call.try_send(client.get_progress_token());
        }
        let mcp = McpRequest {
            id: id.to_string(),
            began: self.began,
            wait: self.wait,
        };
        let submitted = self.app.joiner.submit_or_join(meta, request, mcp);
        let joined = submitted.await.map_err(to_mcp_error)?;
        let room = joined.call.room.clone();
        let _ = self.attachment.set(Attachment { tools: None, room });
        let render = || result(&joined, self.app.wording);
        self.app.cpu.run(joined.call.bytes(), false, render).await
    }
}

fn to_mcp_error(error: PipelineError) -> ErrorData {
    let code = match error {
        PipelineError::KeyReused => mcp::ErrorCode::INVALID_REQUEST,
        _ => mcp::ErrorCode::INTERNAL_ERROR,
    };
    ErrorData {
        code,
        ..internal_error(error.into())
    }
}

fn internal_error(problem: Problem) -> ErrorData {
    let problem = json!(problem);
    let message = problem["detail"].as_str().unwrap_or_default().to_owned();
    ErrorData::internal_error(message, Some(problem))
}

/// A pending call is flagged as an error: clients refuse a success that lacks its promised output.
fn result(joined: &Joined, wording: Wording) -> Result<CallToolResult, ErrorData> {
    let call = &joined.call;
    let code = call.outcome.error.as_ref().map(|error| error.code);
    let about = json!({"id": call.id, "status": call.state.status(), "code": code});
    if code == Some(ErrorCode::UnknownTool) {
        return Err(ErrorData::invalid_params(wording.call(call), Some(about)));
    }
    let message = message(Format::Mcp, call, &Value::Null, wording, &mut 0);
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
