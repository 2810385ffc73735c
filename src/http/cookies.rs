//! The two cookies of signing in, and the requests for which a session's counts.

use axum::http::header::{COOKIE, ORIGIN};
use axum::http::{HeaderMap, HeaderValue, Method};
use url::Url;

use super::problem::{Problem, ProblemCode};
use crate::config::Settings;
use crate::model::short_digest;

#[derive(Clone, Copy)]
pub enum Cookie {
    /// Ties the provider's answer to the browser that asked for it.
    SignIn,
    Session,
}

/// Where browsers reach the gate.
pub struct Site(Url);

impl Site {
    pub fn new(settings: &Settings) -> Result<Self, Problem> {
        let url = Url::parse(&settings.base_url());
        url.map(Self)
            .map_err(|error| ProblemCode::InternalError.because(error))
    }

    fn is_secure(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// A browser lets no other host set a `__Host-` cookie. It does not tell ports apart, so the
    /// digest keeps two gates on one host out of each other's way.
    fn name(&self, cookie: Cookie) -> String {
        let prefix = match (self.is_secure(), self.0.path()) {
            (true, "/") => "__Host-",
            (true, _) => "__Secure-",
            (false, _) => "",
        };
        let purpose = match cookie {
            Cookie::SignIn => "sign-in",
            Cookie::Session => "session",
        };
        let digest = short_digest(self.0.as_str());
        format!("{prefix}toolgate-{purpose}-{}", &digest[..8])
    }

    /// Only a value of the shape that the gate gives out.
    pub fn read<'h>(&self, cookie: Cookie, headers: &'h HeaderMap) -> Option<&'h str> {
        let start = self.name(cookie) + "=";
        // As bytes, since another program's cookie on this host may hold any.
        let lines = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes);
        let mut pairs = lines.flat_map(|line| line.split(|byte| *byte == b';'));
        let value = pairs.find_map(|pair| pair.trim_ascii().strip_prefix(start.as_bytes()))?;
        let is_ours = value.len() == 64 && value.iter().all(u8::is_ascii_hexdigit);
        str::from_utf8(value).ok().filter(|_| is_ours)
    }

    /// The value of a `Set-Cookie` header.
    pub fn set(&self, cookie: Cookie, value: &str, seconds: u64) -> String {
        // Only the first must come along when the provider sends the browser back. A page that a
        // link opens asks for its data itself.
        let same_site = match cookie {
            Cookie::SignIn => "Lax",
            Cookie::Session => "Strict",
        };
        let secure = if self.is_secure() { "; Secure" } else { "" };
        format!(
            "{}={value}; Path={}; Max-Age={seconds}; HttpOnly; SameSite={same_site}{secure}",
            self.name(cookie),
            self.0.path()
        )
    }

    /// `SameSite` lets through a neighbouring host or port, and `http.allowed_origins` is only for
    /// those who bring a key.
    pub fn ensure_own_page(&self, method: &Method, headers: &HeaderMap) -> Result<(), Problem> {
        let is_own = match (headers.get("sec-fetch-site"), headers.get(ORIGIN)) {
            (Some(site), _) => site == "same-origin" || (site == "none" && method.is_safe()),
            (None, Some(origin)) => *origin == self.0.origin().ascii_serialization(),
            (None, None) => method.is_safe(),
        };
        is_own.then_some(()).ok_or_else(|| {
            ProblemCode::OriginNotAllowed.because("a session counts only for the gate's own pages")
        })
    }
}
