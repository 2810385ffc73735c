//! Signing in to the inbox and out of it. A browser comes here by itself, so a failure leads back to
//! the page, which has words for it. The cause is in the log.

use std::borrow::Cow;

use axum::Router;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, LOCATION, REFERRER_POLICY, SET_COOKIE};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, post};

use super::App;
use super::cookies::{Cookie, Site};
use super::problem::{Problem, ProblemCode};
use crate::model::printable;
use crate::sso::{Attempt, SignIn, Sso, new_secret};

/// How long a person may take at the provider.
const SIGN_IN_SECONDS: u64 = 30 * 60;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/ui/sign-in", get(begin))
        .route("/ui/callback", get(finish))
        .route("/ui/sign-out", post(sign_out))
}

fn configured(app: &App) -> Result<(&Sso, &SignIn, Site), Problem> {
    let found = (app.sso.as_ref()).and_then(|sso| Some((sso, sso.sign_in.as_ref()?)));
    let (sso, sign_in) =
        found.ok_or_else(|| ProblemCode::NotFound.because("oidc.client_id is not set"))?;
    Ok((sso, sign_in, Site::new(&app.settings)?))
}

/// Providers add parameters of their own, so unknown ones pass.
fn parameter<'u>(uri: &'u Uri, name: &str) -> Cow<'u, str> {
    let mut pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let found = pairs.find(|(key, _)| key == name);
    found.map(|(_, value)| value).unwrap_or_default()
}

fn redirect(to: &str, cookie: Option<String>) -> Response {
    let headers = [
        (LOCATION, to),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    let cookie = AppendHeaders(cookie.map(|value| (SET_COOKIE, value)));
    (StatusCode::SEE_OTHER, headers, cookie).into_response()
}

/// With the session's cookie, or with the page's word for why there is none.
fn to_inbox(app: &App, call: &str, outcome: Result<String, &str>) -> Response {
    let query = outcome.as_ref().err().map(|why| format!("?refused={why}"));
    // Even an empty fragment replaces one that the provider has left.
    let url = app.settings.inbox_url() + &query.unwrap_or_default() + "#" + call;
    redirect(&url, outcome.ok())
}

fn failed(error: impl ToString) -> &'static str {
    let error = printable(&error.to_string(), 500);
    tracing::warn!(%error, "a sign-in failed");
    "failed"
}

async fn begin(State(app): State<App>, uri: Uri, headers: HeaderMap) -> Result<Response, Problem> {
    let (_, sign_in, site) = configured(&app)?;
    let internal = |error| ProblemCode::InternalError.because(error);
    // Kept, since another tab may be signing in too.
    let known = site.read(Cookie::SignIn, &headers).map(String::from);
    let secret = known.map_or_else(new_secret, Ok).map_err(internal)?;
    let attempt = Attempt::begin(&secret, &parameter(&uri, "call")).map_err(internal)?;
    let cookie = site.set(Cookie::SignIn, &secret, SIGN_IN_SECONDS);
    Ok(match sign_in.authorization_url(&attempt).await {
        Ok(url) => redirect(url.as_str(), Some(cookie)),
        Err(error) => to_inbox(&app, &attempt.call, Err(failed(error))),
    })
}

async fn finish(State(app): State<App>, uri: Uri, headers: HeaderMap) -> Result<Response, Problem> {
    let (sso, sign_in, site) = configured(&app)?;
    let secret = site.read(Cookie::SignIn, &headers);
    let Some(attempt) = secret.and_then(|it| Attempt::resume(it, &parameter(&uri, "state"))) else {
        return Ok(to_inbox(&app, "", Err("stale")));
    };
    let outcome = async {
        match &*parameter(&uri, "error") {
            "" => {}
            "access_denied" => return Err("denied"),
            other => return Err(failed(format!("the provider answered {other:?}"))),
        }
        let code = parameter(&uri, "code");
        let subject = sign_in.redeem(&attempt, &code).await.map_err(failed)?;
        if app.in_force().access.map(&subject).is_none() {
            let (person, member_of) = (subject.name(), &subject.member_of);
            tracing::warn!(
                person,
                ?member_of,
                "no entry of oidc.map covers this person"
            );
            return Err("unmapped");
        }
        let value = sso.begin_session(&subject).await.map_err(failed)?;
        Ok(site.set(Cookie::Session, &value, sso.session_ms.div_ceil(1000)))
    };
    Ok(to_inbox(&app, &attempt.call, outcome.await))
}

async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response, Problem> {
    let (sso, _, site) = configured(&app)?;
    site.ensure_own_page(&Method::POST, &headers)?;
    if let Some(cookie) = site.read(Cookie::Session, &headers) {
        sso.sign_out(cookie).await?;
    }
    let removal = [(SET_COOKIE, site.set(Cookie::Session, "", 0))];
    Ok((StatusCode::NO_CONTENT, removal).into_response())
}
