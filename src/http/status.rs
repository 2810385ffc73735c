//! The gate at a glance.

use axum::extract::State;
use axum::response::Response;

use super::App;
use super::auth::Admin;
use super::response::json;
use crate::app::GateStatus;

/// Read the gate's status
///
/// The database, breakers, upstreams, the backlog and unknown calls. It answers 200 while the database is down, with what it knows.
#[utoipa::path(get, path = "/v1/status", tag = "Service",
    security(("key" = ["admin"])),
    responses((status = 200, description = "The status, good or bad", body = GateStatus)))]
pub async fn get_status(State(app): State<App>, _: Admin) -> Response {
    json(&app.status().await)
}
