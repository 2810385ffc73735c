//! `Location`, which begins with the path under which a proxy serves the gate.

use axum::http::header::LOCATION;
use axum::http::{Method, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use super::App;

/// 202, with the place to ask again.
pub fn accepted(app: &App, response: Response, collection: &str, id: &str) -> Response {
    let location = format!("{}/v1/{collection}/{id}", app.settings.public_path());
    (StatusCode::ACCEPTED, [(LOCATION, location)], response).into_response()
}

/// Lets a client that does not come through the proxy follow a `Location` too. No other route gets
/// a second address, which would lead around the proxy's own rules for paths.
pub fn without_public_path<B>(mut request: Request<B>, public_path: &str) -> Request<B> {
    if public_path.is_empty() || request.method() != Method::GET {
        return request;
    }
    let is_location =
        |rest: &&str| rest.starts_with("/v1/calls/") || rest.starts_with("/v1/batches/");
    let own = (request.uri().path_and_query())
        .and_then(|target| target.as_str().strip_prefix(public_path))
        .filter(is_location)
        .and_then(|rest| Uri::try_from(rest).ok());
    if let Some(own) = own {
        *request.uri_mut() = own;
    }
    request
}
