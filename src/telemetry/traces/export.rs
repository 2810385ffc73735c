//! Takes finished spans to a collector, over OTLP. A call only puts them into a bounded queue, which
//! the SDK's own thread empties. What does not fit, or does not arrive, is dropped and logged.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::header::{HeaderMap, USER_AGENT};
use hyper::{Request, Response};
use opentelemetry::KeyValue;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::resource::TelemetryResourceDetector;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SpanData, SpanExporter, SpanProcessor,
};
use tokio::runtime::Handle;

use crate::config::{Secret, Traces, tls};
use crate::dispatch::{OWN_NAME, cause};

const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
const LOG_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Client(#[from] reqwest::Error),
    #[error(transparent)]
    Exporter(#[from] opentelemetry_otlp::ExporterBuildError),
}

pub struct Export {
    processor: Arc<BatchSpanProcessor>,
    queue_size: usize,
    tally: Arc<Tally>,
}

impl Export {
    pub fn start(settings: &Traces) -> Result<Self, ExportError> {
        let tally = Arc::<Tally>::default();
        let client = tls::direct_client(tls::client_config()?)
            .timeout(settings.timeout)
            .build()?;
        let transport = Transport {
            client,
            endpoint: settings.endpoint.clone(),
            headers: settings.headers.clone(),
            runtime: Handle::current(),
            tally: Arc::clone(&tally),
        };
        let otlp = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_protocol(Protocol::HttpBinary)
            // The transport has the real one, so that no error of the SDK can quote it.
            .with_endpoint("/")
            .with_timeout(settings.timeout)
            .with_http_client(transport)
            .build()?;
        let batches = BatchConfigBuilder::default()
            .with_scheduled_delay(settings.delay)
            .with_max_queue_size(settings.queue_size)
            .with_max_export_batch_size(settings.batch_size);
        let exporter = Exporter {
            otlp,
            tally: Arc::clone(&tally),
        };
        let mut processor = BatchSpanProcessor::new(exporter, batches.build());
        let attribute = |(key, value): (String, String)| KeyValue::new(key, value);
        let resource = Resource::builder_empty()
            .with_detector(Box::new(TelemetryResourceDetector))
            .with_attributes(settings.resource.iter().cloned().map(attribute));
        processor.set_resource(&resource.build());
        Ok(Self {
            processor: Arc::new(processor),
            queue_size: settings.queue_size,
            tally,
        })
    }

    pub fn send(&self, span: SpanData) {
        // The SDK would drop it too, but without a word.
        if self.tally.queued.fetch_add(1, Relaxed) >= self.queue_size {
            self.tally.queued.fetch_sub(1, Relaxed);
            self.tally.overflowed.fetch_add(1, Relaxed);
        } else {
            self.processor.on_end(span);
        }
    }

    pub async fn shut_down(&self) {
        let processor = Arc::clone(&self.processor);
        let flush = move || processor.shutdown_with_timeout(FLUSH_TIMEOUT);
        if !matches!(tokio::task::spawn_blocking(flush).await, Ok(Ok(()))) {
            tracing::warn!("the last spans could not be exported in time");
        }
    }
}

#[derive(Debug, Default)]
struct Tally {
    queued: AtomicUsize,
    /// Dropped from a full queue, since the last export.
    overflowed: AtomicUsize,
    losses: Mutex<Losses>,
}

#[derive(Debug, Default)]
struct Losses {
    /// Since the last line in the log.
    spans: usize,
    logged_at: Option<Instant>,
    /// Why the latest request failed.
    cause: String,
}

impl Tally {
    /// After each export, with the spans that it lost. Logs the first loss, and then one sum a minute.
    fn report(&self, failed: usize) {
        let Ok(mut losses) = self.losses.lock() else {
            return;
        };
        let overflowed = self.overflowed.swap(0, Relaxed);
        if failed == 0 && overflowed > 0 {
            losses.cause = "the queue is full; raise OTEL_BSP_MAX_QUEUE_SIZE".into();
        }
        losses.spans += failed + overflowed;
        if losses.spans > 0 && (losses.logged_at).is_none_or(|at| at.elapsed() >= LOG_INTERVAL) {
            let spans = std::mem::take(&mut losses.spans);
            losses.logged_at = Some(Instant::now());
            tracing::warn!(spans, error = losses.cause, "spans could not be exported");
        }
    }
}

#[derive(Debug)]
struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    tally: Arc<Tally>,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        self.tally.queued.fetch_sub(spans, Relaxed);
        let result = self.otlp.export(batch).await;
        self.tally.report(if result.is_ok() { 0 } else { spans });
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

/// The collector is the operator's own choice, so the allow-list for executors does not apply.
#[derive(Debug)]
struct Transport {
    client: reqwest::Client,
    endpoint: Secret,
    headers: HeaderMap,
    /// The SDK's thread has none.
    runtime: Handle,
    tally: Arc<Tally>,
}

#[async_trait::async_trait]
impl HttpClient for Transport {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (mut parts, body) = request.into_parts();
        parts.headers.insert(USER_AGENT, OWN_NAME);
        parts.headers.extend(self.headers.clone());
        let request = self.client.post(self.endpoint.expose());
        let request = request.headers(parts.headers).body(body);
        let answer = self.runtime.spawn(exchange(request)).await?;
        let answer = answer.map_err(|error| match error.is_timeout() {
            true => "the collector did not answer in time".to_owned(),
            false => cause(error.without_url()),
        });
        let failure = match &answer {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("the collector answered {}", response.status())),
            Err(cause) => Some(cause.clone()),
        };
        if let (Some(failure), Ok(mut losses)) = (failure, self.tally.losses.lock()) {
            losses.cause = failure;
        }
        Ok(answer?)
    }
}

/// The answer's body is read, so that the connection can be used again, and is not kept.
async fn exchange(request: reqwest::RequestBuilder) -> reqwest::Result<Response<Bytes>> {
    let mut reply = request.send().await?;
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = reply.status();
    *response.headers_mut() = std::mem::take(reply.headers_mut());
    while let Ok(Some(_)) = reply.chunk().await {}
    Ok(response)
}
