//! Bearer keys. A handler names the role that it needs in its signature.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;

use super::App;
use super::problem::{Problem, ProblemCode};
use crate::config::Role;
use crate::identity::Caller;

pub fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let credentials = headers.get(AUTHORIZATION)?.as_bytes();
    let (scheme, token) = credentials.split_at_checked("Bearer ".len())?;
    scheme
        .eq_ignore_ascii_case(b"Bearer ")
        .then(|| token.trim_ascii())
}

/// The caller, provided that it holds `role`, if one is given.
pub fn authorize(
    app: &App,
    headers: &HeaderMap,
    role: Option<Role>,
) -> Result<Arc<Caller>, Problem> {
    let access = &app.in_force().access;
    if let Some(anonymous) = access.anonymous() {
        return Ok(Arc::clone(anonymous));
    }
    let token = bearer_token(headers).ok_or_else(|| {
        ProblemCode::Unauthorized.because("send a key in the header `Authorization: Bearer KEY`")
    })?;
    let caller = access.authenticate(token);
    let caller =
        caller.ok_or_else(|| ProblemCode::Unauthorized.because("this key is not known"))?;
    match role.filter(|role| !caller.acts_as(*role)) {
        Some(role) => Err(ProblemCode::Forbidden
            .because(format!("this needs a key with the role `{}`", role.name()))),
        None => Ok(Arc::clone(caller)),
    }
}

macro_rules! role_extractors {
    ($($name:ident: $role:expr),*) => {$(
        pub struct $name(pub Arc<Caller>);

        impl FromRequestParts<App> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
                let caller = authorize(app, &parts.headers, $role)?;
                // For the body, which is read into this caller's room.
                parts.extensions.insert(Arc::clone(&caller));
                Ok(Self(caller))
            }
        }
    )*};
}

role_extractors!(Anyone: None, Agent: Some(Role::Agent), Approver: Some(Role::Approver), Admin: Some(Role::Admin));
