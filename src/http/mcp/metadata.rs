//! What an MCP client reads to find out where it signs in (RFC 9728).

use axum::extract::State;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::problem::{Problem, ProblemCode};
use crate::http::response::json;
use crate::sso::Sso;

#[derive(Serialize, ToSchema)]
struct ResourceMetadata<'a> {
    /// The address of `/mcp`.
    resource: String,
    /// The issuer whose tokens `/mcp` takes.
    authorization_servers: Vec<String>,
    /// Only `header`: a token goes in `Authorization`.
    bearer_methods_supported: &'a [&'a str],
    /// The setting `oidc.mcp_scopes`. Absent if that is empty.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    #[schema(required = false)]
    scopes_supported: &'a [String],
}

fn authorization_server(app: &App) -> Option<String> {
    app.sso.as_ref().and_then(Sso::authorization_server)
}

/// Where MCP clients sign in
///
/// Protected resource metadata (RFC 9728). 404 without the setting `oidc.audience`.
#[utoipa::path(get, path = "/.well-known/oauth-protected-resource/mcp", tag = "MCP", security(()),
    responses((status = 200, description = "The metadata of `/mcp`", body = ResourceMetadata)))]
pub async fn mcp_metadata(State(app): State<App>) -> Result<Response, Problem> {
    let server = authorization_server(&app)
        .ok_or_else(|| ProblemCode::NotFound.because("oidc.audience is not set"))?;
    Ok(json(&ResourceMetadata {
        resource: app.settings.base_url() + "/mcp",
        authorization_servers: vec![server],
        bearer_methods_supported: &["header"],
        scopes_supported: (app.settings.oidc.as_ref()).map_or(&[], |oidc| &oidc.mcp_scopes),
    }))
}

/// A 401 points to the metadata, if there is any.
pub fn refuse(app: &App, problem: Problem) -> Response {
    let mut response = problem.into_response();
    if response.status() == StatusCode::UNAUTHORIZED && authorization_server(app).is_some() {
        let url = app.settings.base_url() + "/.well-known/oauth-protected-resource/mcp";
        let challenge = HeaderValue::try_from(format!(r#"Bearer resource_metadata="{url}""#));
        if let Ok(challenge) = challenge {
            response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
    }
    response
}
