//! Who is asking: a key, an issuer's token or a session. A handler names the role that it needs in its signature.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};

use super::App;
use super::cookies::{Cookie, Site};
use super::problem::{Problem, ProblemCode};
use crate::config::Role;
use crate::identity::{Caller, TokenDigest};
use crate::model::Subject;
use crate::sso::{Sso, TokenError, is_jwt};

pub fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let credentials = headers.get(AUTHORIZATION)?.as_bytes();
    let (scheme, token) = credentials.split_at_checked("Bearer ".len())?;
    scheme
        .eq_ignore_ascii_case(b"Bearer ")
        .then(|| token.trim_ascii())
}

/// The caller, provided that it holds `role`, if one is given.
pub async fn authorize(
    app: &App,
    method: &Method,
    headers: &HeaderMap,
    role: Option<Role>,
) -> Result<Arc<Caller>, Problem> {
    let caller = match (known_caller(app, headers), &app.sso) {
        (Some(caller), _) => Ok(caller),
        // Boxed, so that the usual request does not carry this future.
        (None, Some(sso)) => Box::pin(identify(app, sso, method, headers)).await,
        (None, None) => Err(stranger(headers)),
    };
    let with_role = |caller: Arc<Caller>| match role.filter(|role| !caller.acts_as(*role)) {
        Some(role) => Err(
            ProblemCode::Forbidden.because(match caller.principal.issuer {
                None => format!("this needs a key with the role `{}`", role.name()),
                Some(_) => format!("this needs the role `{}`, from `oidc.map`", role.name()),
            }),
        ),
        None => Ok(caller),
    };
    caller.and_then(with_role).map_err(|problem| {
        let has_sign_in = app.sso.as_ref().is_some_and(|sso| sso.sign_in.is_some());
        problem.with_sign_in(has_sign_in.then(|| app.settings.inbox_url() + "/sign-in"))
    })
}

/// Whoever can be told without waiting: a key, or a token that has been verified.
fn known_caller(app: &App, headers: &HeaderMap) -> Option<Arc<Caller>> {
    let access = &app.in_force().access;
    if let Some(anonymous) = access.anonymous() {
        return Some(Arc::clone(anonymous));
    }
    let digest = TokenDigest::of(bearer_token(headers)?);
    match access.authenticate(&digest) {
        Some(caller) => Some(Arc::clone(caller)),
        None => access.map_once(&app.sso.as_ref()?.known(&digest)?.subject),
    }
}

fn stranger(headers: &HeaderMap) -> Problem {
    ProblemCode::Unauthorized.because(match bearer_token(headers) {
        Some(_) => "this key is not known",
        None => "send a key in the header `Authorization: Bearer KEY`",
    })
}

/// By a token or, if there is none, by a session.
async fn identify(
    app: &App,
    sso: &Sso,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Arc<Caller>, Problem> {
    let unmapped = |subject: &Subject| {
        ProblemCode::Forbidden.because(format!("{} has no role here", subject.name()))
    };
    if let Some(token) = bearer_token(headers).filter(|token| is_jwt(token)) {
        let bearer = sso.verify(token).await.map_err(|error| match error {
            TokenError::IssuerDown => ProblemCode::Unavailable.because(error),
            _ => ProblemCode::Unauthorized.because(error),
        })?;
        let caller = app.in_force().access.map_once(&bearer.subject);
        return caller.ok_or_else(|| unmapped(&bearer.subject.subject));
    }
    let site = Site::new(&app.settings)?;
    let cookie = site.read(Cookie::Session, headers);
    // A proxy in front may add an `Authorization` of another scheme, which is no key.
    let cookie = cookie.filter(|_| sso.sign_in.is_some() && bearer_token(headers).is_none());
    let cookie = cookie.ok_or_else(|| stranger(headers))?;
    site.ensure_own_page(method, headers)?;
    let subject = sso.session(cookie).await?;
    let subject =
        subject.ok_or_else(|| ProblemCode::Unauthorized.because("the session has ended"))?;
    app.in_force()
        .access
        .map(&subject)
        .ok_or_else(|| unmapped(&subject))
}

macro_rules! role_extractors {
    ($($name:ident: $role:expr),*) => {$(
        pub struct $name(pub Arc<Caller>);

        impl FromRequestParts<App> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
                let caller = authorize(app, &parts.method, &parts.headers, $role).await?;
                // For the body, which is read into this caller's room.
                parts.extensions.insert(Arc::clone(&caller));
                Ok(Self(caller))
            }
        }
    )*};
}

role_extractors!(Anyone: None, Agent: Some(Role::Agent), Approver: Some(Role::Approver), Admin: Some(Role::Admin));
