//! An MCP server over HTTP, with a session, that lists one tool a page and misbehaves on request.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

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
    /// The method of each message, and when it came.
    pub arrivals: Vec<(String, Instant)>,
    /// Answers an ended session with 400 and a null id, like the TypeScript SDK's examples.
    pub is_like_typescript: bool,
    /// Each is the answer to one message with that method: see [`refusal`].
    pub refusals: Vec<(&'static str, Value)>,
    /// Never answers.
    pub is_silent: bool,
    /// The `result` or `error` for a cursor, in place of `tools`.
    pub pages: Option<fn(Option<&str>) -> Value>,
    pub lists_as_events: bool,
}

impl Script {
    pub fn times(&self, method: &str) -> Vec<Instant> {
        let those = self.arrivals.iter().filter(|(it, _)| it == method);
        those.map(|(_, time)| *time).collect()
    }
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

/// A reply with the `status` and any `retry_after` of `how`. With `id`, its body is a JSON-RPC error
/// with that id, where "ours" stands for the request's and "none" for no id.
fn refusal(how: &Value, request: &Value) -> Response {
    let status = StatusCode::from_u16(how["status"].as_u64().unwrap() as u16).unwrap();
    let mut headers = HeaderMap::new();
    if let Some(wait) = how["retry_after"].as_str() {
        headers.insert("retry-after", wait.parse().unwrap());
    }
    let error =
        json!({"code": how["code"].as_i64().unwrap_or(-32000), "message": "Not at /secret-path"});
    let body = match how.get("id") {
        None => return (status, headers, "Cannot POST /secret-path").into_response(),
        Some(id) if id == "none" => json!({"jsonrpc": "2.0", "error": error}),
        Some(id) if id == "ours" => {
            let error = json!({"code": error["code"], "message": "No"});
            json!({"jsonrpc": "2.0", "id": request["id"], "error": error})
        }
        Some(id) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    };
    if how["is_untyped"] != true {
        headers.insert("content-type", "application/json".parse().unwrap());
    }
    (status, headers, axum::body::Body::from(body.to_string())).into_response()
}

/// A call's arguments say what to do: `result` or `error` is the answer, `stream` is the whole of an
/// event stream, `status` asks for a refusal, and `hang` never answers. With `as_event`, the answer
/// comes in a stream. `zeros` is the length of its text.
async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let message: Value = serde_json::from_str(&body).unwrap();
    let (params, method) = (&message["params"], message["method"].as_str().unwrap());
    let arguments = &params["arguments"];
    let (tools, session, pages, lists_as_events, is_silent) = {
        let mut script = script.lock().unwrap();
        script.requests += 1;
        script.arrivals.push((method.to_owned(), Instant::now()));
        if method == "tools/call" {
            script.calls.push((headers.clone(), body));
        }
        if let Some(url) = &script.redirect_to {
            return (StatusCode::TEMPORARY_REDIRECT, [("location", url.clone())]).into_response();
        } else if script.is_down {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        if let Some(at) = script.refusals.iter().position(|(it, _)| *it == method) {
            return refusal(&script.refusals.remove(at).1, &message);
        }
        let (given, session) = (headers.get("mcp-session-id"), script.session.to_string());
        if given.is_some_and(|given| *given != session) {
            return match script.is_like_typescript {
                true => refusal(&json!({"status": 400, "id": null}), &message),
                false => StatusCode::NOT_FOUND.into_response(),
            };
        }
        (
            script.tools.clone(),
            session,
            script.pages,
            script.lists_as_events,
            script.is_silent,
        )
    };
    if arguments["status"].is_u64() {
        return refusal(arguments, &message);
    } else if let Some(events) = arguments["stream"].as_str() {
        return ([("content-type", "text/event-stream")], events.to_owned()).into_response();
    } else if arguments["hang"] == true || is_silent {
        std::future::pending::<()>().await;
    }
    let mut reply = match method {
        _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => json!({"result": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scripted", "version": "1"},
        }}),
        "tools/list" if pages.is_some() => pages.unwrap()(params["cursor"].as_str()),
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
    if arguments["as_event"] == true || (lists_as_events && method == "tools/list") {
        let event = format!(": hello\n\nevent: message\ndata: {reply}\n\n");
        return ([("content-type", "text/event-stream")], event).into_response();
    }
    let headers = [
        ("content-type", "application/json"),
        ("mcp-session-id", &session),
    ];
    (headers, reply.to_string()).into_response()
}
