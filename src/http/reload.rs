//! Reloading the configuration.

use axum::extract::State;
use axum::response::Response;

use super::App;
use super::auth::Admin;
use super::problem::Problem;
use super::response::json;
use crate::app::{Reloaded, Trigger};

/// Reload the configuration
///
/// This replica reads its config file, tool files, API documents and secret files again, and puts all of it in force or none.
#[utoipa::path(post, path = "/v1/reload", tag = "Service", security(("key" = ["admin"])),
    responses(
        (status = 200, description = "It is in force", body = Reloaded),
        (status = 422, description = "`INVALID_CONFIGURATION`, with `faults`. Nothing has changed.", body = Problem, content_type = "application/problem+json")))]
pub async fn reload(State(app): State<App>, Admin(caller): Admin) -> Result<Response, Problem> {
    let trigger = Trigger::Request(caller.principal.clone());
    Ok(json(&app.reload(trigger).await?))
}
