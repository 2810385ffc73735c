//! A collector that keeps the spans that it is sent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use prost::Message;
use tokio::net::TcpListener;

use crate::support::*;

#[derive(Clone, Debug)]
pub struct Span {
    pub name: String,
    pub trace: String,
    pub id: String,
    /// Empty for a root.
    pub parent: String,
    pub is_error: bool,
    /// With those of its resource.
    pub attributes: HashMap<String, String>,
}

impl Span {
    pub fn get(&self, key: &str) -> &str {
        self.attributes.get(key).map_or("", String::as_str)
    }

    pub fn traceparent(&self) -> String {
        format!("00-{}-{}-01", self.trace, self.id)
    }
}

#[derive(Default)]
pub struct Received {
    pub spans: Vec<Span>,
    pub requests: Vec<(HeaderMap, Bytes)>,
}

pub struct Collector {
    pub url: String,
    pub received: Arc<Mutex<Received>>,
}

impl Collector {
    /// Under `/refusing` it answers 401, and under `/hanging` never.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::<Mutex<Received>>::default();
        let route = |status: Option<StatusCode>| {
            let received = Arc::clone(&received);
            post(async move |headers: HeaderMap, body: Bytes| {
                received.lock().unwrap().keep(headers, body);
                match status {
                    Some(status) => status,
                    None => std::future::pending().await,
                }
            })
        };
        let routes = axum::Router::new()
            .route("/v1/traces", route(Some(StatusCode::OK)))
            .route("/refusing/v1/traces", route(Some(StatusCode::UNAUTHORIZED)))
            .route("/hanging/v1/traces", route(None));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, received }
    }

    /// A gate that exports at once.
    pub fn setup(&self) -> Setup {
        (Setup::new().env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url))
            .env("OTEL_BSP_SCHEDULE_DELAY", "10")
    }

    pub fn spans(&self) -> Vec<Span> {
        self.received.lock().unwrap().spans.clone()
    }

    /// Waits for at least `count` spans. A shutdown gives the last ones only a second.
    pub async fn received(&self, count: usize) {
        eventually("spans", async || {
            (self.spans().len() >= count).then_some(())
        })
        .await;
    }

    /// Waits for the spans of the call `id`, which must be these, in this order.
    pub async fn spans_of<const N: usize>(&self, id: &str, names: [&str; N]) -> [Span; N] {
        let spans = eventually("spans", async || {
            let mut spans = self.spans();
            spans.retain(|span| span.get("gen_ai.tool.call.id") == id);
            (spans.len() >= N).then_some(spans)
        })
        .await;
        assert_eq!(spans.iter().map(|it| &it.name).collect::<Vec<_>>(), names);
        spans.try_into().unwrap()
    }
}

impl Received {
    fn keep(&mut self, headers: HeaderMap, body: Bytes) {
        let request = ExportTraceServiceRequest::decode(body.clone()).unwrap();
        self.requests.push((headers, body));
        for group in request.resource_spans {
            let resource = group.resource.unwrap().attributes;
            let spans = group.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.spans.extend(spans.map(|span| Span {
                name: span.name,
                trace: hex::encode(span.trace_id),
                id: hex::encode(span.span_id),
                parent: hex::encode(span.parent_span_id),
                is_error: span.status.is_some_and(|status| status.code == 2),
                attributes: resource.iter().chain(&span.attributes).map(entry).collect(),
            }));
        }
    }
}

fn entry(attribute: &KeyValue) -> (String, String) {
    let value = match attribute.value.clone().unwrap().value.unwrap() {
        any_value::Value::StringValue(text) => text,
        any_value::Value::IntValue(number) => number.to_string(),
        other => panic!("{other:?}"),
    };
    (attribute.key.clone(), value)
}
