//! Accepts connections. `axum::serve` would set no header timeout and no cap on connections.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::http::HeaderValue;
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::BufWriter;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::io::InspectReader;
use tokio_util::task::TaskTracker;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use super::keep_alive::{HeadTimer, KeepAlive};
use super::location::without_public_path;
use super::origin::{SameSite, Sites};
use super::routes::router;
use super::{App, problem};

/// After a failed accept, which mostly means that file descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Below this size, head and body are joined: a plain write costs less than a vectored one.
const SHORT_REPLY_BYTES: usize = 1024;

const HEAD_BYTES: usize = 32 * 1024;

/// A connection keeps its buffer, outside the budget. So only the first few may have one that takes
/// a large body in a single read. That of the others holds just a request's head.
const LARGE_BUFFERS: usize = 64;
const LARGE_BUFFER_BYTES: usize = 128 * 1024;

/// Serves until shutdown, and then until the open connections have ended.
pub async fn serve(listener: TcpListener, app: App) {
    let http = &app.settings.http;
    let sites = Arc::new(Sites::new(&app.settings));
    let public_path: Arc<str> = app.settings.public_path().into();
    let service = ServiceBuilder::new()
        .layer(SetResponseHeaderLayer::overriding(
            X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        ))
        .layer(CatchPanicLayer::custom(problem::panicked))
        .layer_fn(|inner| SameSite {
            inner,
            sites: Arc::clone(&sites),
        })
        .map_request(move |request| without_public_path(request, &public_path))
        .service(router(Arc::clone(&app)));
    let keep_alive = Arc::new(KeepAlive::new(http));
    let mut builder = http1::Builder::new();
    builder
        .max_header_size(HEAD_BYTES)
        .header_read_timeout(keep_alive.header_timeout);
    let permits = Arc::new(Semaphore::new(http.max_connections as usize));
    // Apart from the calls' tasks, so that a slow client does not keep the database.
    let connections = TaskTracker::new();

    while let Some(Some((stream, permit))) = app
        .tasks
        .draining
        .run_until_cancelled(accept(&listener, &permits, &keep_alive.is_full))
        .await
    {
        let timer = HeadTimer::new(Arc::clone(&keep_alive));
        builder.timer(timer.clone());
        builder.max_buf_size(match connections.len() < LARGE_BUFFERS {
            true => LARGE_BUFFER_BYTES,
            false => HEAD_BYTES,
        });
        let stream = InspectReader::new(stream, move |bytes| timer.note_read(bytes));
        let mut stream = TimeoutWriter::new(BufWriter::with_capacity(SHORT_REPLY_BYTES, stream));
        stream.set_timeout(Some(Duration::from_millis(http.body_timeout_ms.into())));
        let connection = builder.serve_connection(
            TokioIo::new(Box::pin(stream)),
            TowerToHyperService::new(service.clone()),
        );
        // A token of its own, since each poll of a shared one would take the same lock.
        let draining = app.tasks.draining.child_token();
        connections.spawn(async move {
            let (mut connection, _permit) = (pin!(connection), permit);
            if draining
                .run_until_cancelled(connection.as_mut())
                .await
                .is_none()
            {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// At the cap, new connections wait in the system's backlog.
async fn accept(
    listener: &TcpListener,
    permits: &Arc<Semaphore>,
    is_full: &AtomicBool,
) -> Option<(TcpStream, OwnedSemaphorePermit)> {
    is_full.store(permits.available_permits() == 0, Relaxed);
    let permit = Arc::clone(permits).acquire_owned().await.ok()?;
    is_full.store(false, Relaxed);
    loop {
        match listener
            .accept()
            .await
            .and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream))
        {
            Ok(stream) => return Some((stream, permit)),
            Err(error) => {
                tracing::warn!(%error, "a connection could not be accepted");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}
