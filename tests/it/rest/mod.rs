//! REST APIs as tools: from a document, and by hand.

mod bodies;
mod by_hand;
mod guards;
mod import;
mod replies;
mod schemas;
mod styles;

use crate::support::*;

fn document(paths: Value) -> Value {
    json!({"openapi": "3.0.3", "info": {"title": "", "version": "1"}, "paths": paths})
}

fn swagger(paths: Value) -> Value {
    json!({"swagger": "2.0", "paths": paths})
}

fn parameter(name: &str, location: &str) -> Value {
    json!({"name": name, "in": location, "schema": {}})
}

fn with_body(id: &str, media_type: &str, content: Value) -> Value {
    json!({"post": {"operationId": id, "requestBody": {"content": {media_type: content}}}})
}

/// The API `api`, without a prefix. `more` are further lines of its table.
fn setup(document: &Value, base_url: &str, more: &str) -> Setup {
    let table = format!("[apis.api]\ndocument = 'api.json'\nbase_url = '{base_url}'\nprefix = ''");
    (Setup::new().file("api.json", &document.to_string())).config(&format!("{table}\n{more}"))
}

/// The exit code and the output of `toolgate check`.
fn check(setup: &Setup) -> (i32, String) {
    let output = setup.command().arg("check").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    (output.status.code().unwrap(), text)
}

struct Api {
    gate: Gate,
    executor: Executor,
}

impl Api {
    async fn start(document: &Value, more: &str) -> Self {
        let executor = Executor::start().await;
        let gate = setup(document, &executor.url(""), more).start().await;
        Self { gate, executor }
    }

    /// `arguments` is a JSON value, or its text.
    async fn call(&self, tool: &str, arguments: impl ToString) -> Reply {
        let body = format!(
            r#"{{"name":"{tool}","arguments":{}}}"#,
            arguments.to_string()
        );
        self.gate.agent().post("/v1/calls", body).await
    }

    /// The request that a call makes.
    async fn sent(&self, tool: &str, arguments: impl ToString) -> Delivery {
        let call = self.call(tool, arguments).await;
        assert_eq!(call.gist(), (200, "succeeded"), "{call:?}");
        let delivery = self.executor.deliveries().pop().unwrap();
        assert_eq!(delivery.headers["idempotency-key"], call.id());
        delivery
    }

    /// Asserts that the call is invalid, by either route, and that nothing is sent.
    async fn refuses(&self, tool: &str, arguments: Value, words: &str) {
        let sent = self.executor.deliveries().len();
        let verdict = self.gate.agent().validate(tool, arguments.clone()).await;
        for reply in [verdict, self.call(tool, &arguments).await] {
            assert_eq!(reply.gist(), (200, "VALIDATION_ERROR"), "{reply:?}");
            assert!(
                reply.content().contains(words),
                "{words}: {}",
                reply.content()
            );
        }
        assert_eq!(self.executor.deliveries().len(), sent);
    }

    async fn tool(&self, name: &str) -> Value {
        let reply = self.gate.admin().get(&format!("/v1/tools/{name}")).await;
        assert_eq!(reply.status, 200, "{name}: {}", self.gate.log());
        reply.body
    }
}

fn keys(object: &Value) -> Vec<&str> {
    object
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}
