//! Probes and metrics.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};

use super::App;
use super::auth::authorize;
use super::problem::{Problem, ProblemCode};
use crate::config::Role;

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "Service", security(()), responses((status = 200, description = "Alive", body = String)))]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Whether calls can be taken
///
/// 503 while the database does not answer or holds a commit, while a SQLite file is corrupt or its disk is full, and during shutdown.
#[utoipa::path(get, path = "/readyz", tag = "Service", security(()), responses((status = 200, description = "Ready", body = String)))]
pub async fn readiness(State(app): State<App>) -> Result<&'static str, Problem> {
    app.tasks.ensure_serving()?;
    match app.check_database().await? {
        Some(fault) => Err(ProblemCode::Unavailable.because(fault)),
        None => Ok("ok\n"),
    }
}

/// Prometheus metrics
///
/// For an admin, or for anyone with the setting `http.open_metrics`.
#[utoipa::path(get, path = "/metrics", tag = "Service",
    security(("key" = ["admin"])),
    responses((status = 200, description = "The text exposition", body = String)))]
pub async fn metrics(State(app): State<App>, headers: HeaderMap) -> Result<Response, Problem> {
    if !app.settings.http.open_metrics {
        authorize(&app, &Method::GET, &headers, Some(Role::Admin)).await?;
    }
    let text = app
        .render_metrics()
        .await
        .map_err(|error| ProblemCode::InternalError.because(error))?;
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response())
}
