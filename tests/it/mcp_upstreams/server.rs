//! An MCP server over HTTP, with a session, that lists one tool a page and misbehaves on request.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use crate::support::*;

#[derive(Default)]
pub struct Script {
    pub tools: Vec<Value>,
    /// Answers 503 to everything.
    pub is_down: bool,
    pub redirect_to: Option<String>,
    /// Changing it ends the session.
    pub session: u32,
    /// Each `tools/call` that arrived, whatever became of it.
    pub calls: Vec<(HeaderMap, String)>,
    pub requests: usize,
}

pub struct Server {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "description": "As at first", "inputSchema": {"type": "object"}})
}

impl Server {
    pub async fn start(tools: impl IntoIterator<Item = Value>) -> Self {
        let script = Arc::new(Mutex::new(Script {
            tools: tools.into_iter().collect(),
            ..Script::default()
        }));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/secret-path", listener.local_addr().unwrap());
        let router = Router::new()
            .route("/secret-path", post(answer).get(resume))
            .with_state(Arc::clone(&script));
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { url, script }
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }
}

async fn resume(headers: HeaderMap) -> StatusCode {
    if headers.contains_key("last-event-id") {
        StatusCode::NOT_FOUND
    } else {
        StatusCode::METHOD_NOT_ALLOWED
    }
}

/// A call's arguments say what to do: `result` or `error` is the answer, `stream` is the whole of an
/// event stream, `status` is an HTTP status, and `hang` never answers. With `as_event`, the answer
/// comes in a stream. `zeros` is the length of its text.
async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let message: Value = serde_json::from_str(&body).unwrap();
    let (params, method) = (&message["params"], message["method"].as_str().unwrap());
    let arguments = &params["arguments"];
    let (tools, session) = {
        let mut script = script.lock().unwrap();
        script.requests += 1;
        if method == "tools/call" {
            script.calls.push((headers.clone(), body));
        }
        if let Some(url) = &script.redirect_to {
            return (StatusCode::TEMPORARY_REDIRECT, [("location", url.clone())]).into_response();
        } else if script.is_down {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        (script.tools.clone(), script.session.to_string())
    };
    let given = headers.get("mcp-session-id");
    if given.is_some_and(|given| *given != session) {
        return StatusCode::NOT_FOUND.into_response();
    } else if let Some(status) = arguments["status"].as_u64() {
        let status = StatusCode::from_u16(status as u16).unwrap();
        return (status, "Cannot POST /secret-path").into_response();
    } else if let Some(events) = arguments["stream"].as_str() {
        return ([("content-type", "text/event-stream")], events.to_owned()).into_response();
    } else if arguments["hang"] == true {
        std::future::pending::<()>().await;
    }
    let mut reply = match method {
        _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => json!({"result": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scripted", "version": "1"},
        }}),
        "tools/list" => {
            let page: usize = params["cursor"].as_str().map_or(0, |n| n.parse().unwrap());
            let next = (page + 1 < tools.len()).then(|| (page + 1).to_string());
            json!({"result": {"tools": Vec::from_iter(tools.get(page)), "nextCursor": next}})
        }
        "tools/call" if arguments["error"].is_object() => json!({"error": arguments["error"]}),
        "tools/call" if arguments["result"].is_object() => json!({"result": arguments["result"]}),
        "tools/call" if arguments["zeros"].is_u64() => {
            let text = "0".repeat(arguments["zeros"].as_u64().unwrap() as usize);
            json!({"result": {"content": [{"type": "text", "text": text}]}})
        }
        "tools/call" => json!({"result": {"content": [{"type": "text", "text": params["name"]}]}}),
        _ => return StatusCode::BAD_REQUEST.into_response(),
    };
    (reply["jsonrpc"], reply["id"]) = (json!("2.0"), message["id"].clone());
    if arguments["as_event"] == true {
        let event = format!(": hello\n\nevent: message\ndata: {reply}\n\n");
        return ([("content-type", "text/event-stream")], event).into_response();
    }
    let headers = [
        ("content-type", "application/json"),
        ("mcp-session-id", &session),
    ];
    (headers, reply.to_string()).into_response()
}
