//! Keeps web pages out. `Host` stops a page whose name was rebound to this machine, and `Origin` a
//! request from another site.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::http::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::response::{IntoResponse, Response};
use futures_util::future::Either;
use tower::Service;
use wildmatch::WildMatch;

use super::problem::{Problem, ProblemCode};
use crate::config::Settings;

/// Orchestrators probe these under any name.
const PROBES: [&str; 2] = ["/healthz", "/readyz"];

pub struct Sites {
    hosts: Vec<WildMatch>,
    origins: Vec<String>,
}

impl Sites {
    pub fn new(settings: &Settings) -> Self {
        let public = settings.public_url();
        let hosts = settings
            .http
            .allowed_hosts
            .iter()
            .map(|host| without_port(host));
        let origins = settings
            .http
            .allowed_origins
            .iter()
            .map(|origin| origin.trim_end_matches('/').to_owned());
        Self {
            hosts: hosts
                .chain(public.as_ref().and_then(|url| url.host_str()))
                .chain(["localhost"])
                .map(WildMatch::new_case_insensitive)
                .collect(),
            origins: origins
                .chain(
                    public
                        .as_ref()
                        .map(|url| url.origin().ascii_serialization()),
                )
                .collect(),
        }
    }

    fn check<B>(&self, request: &Request<B>) -> Result<(), Problem> {
        let header = |name| {
            request
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap_or("?"))
        };
        // No browser leaves the header out, and an address cannot be rebound.
        let host = header(HOST).unwrap_or("localhost");
        let name = without_port(host).trim_end_matches('.');
        let is_known = name.parse::<IpAddr>().is_ok()
            || self.hosts.iter().any(|allowed| allowed.matches(name));
        if !is_known && !PROBES.contains(&request.uri().path()) {
            return Err(ProblemCode::HostNotAllowed.because(format!(
                "the host `{name}` is neither that of the setting public_url nor in http.allowed_hosts"
            )));
        }
        let is_allowed = |origin: &str| {
            origin
                .split_once("://")
                .is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host))
                || self
                    .origins
                    .iter()
                    .any(|allowed| allowed.eq_ignore_ascii_case(origin))
        };
        match header(ORIGIN).filter(|origin| !is_allowed(origin)) {
            Some(origin) => Err(ProblemCode::OriginNotAllowed.because(format!(
                "the origin `{origin}` is neither that of the setting public_url nor in http.allowed_origins"
            ))),
            None => Ok(()),
        }
    }
}

fn without_port(authority: &str) -> &str {
    let parts = match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']'),
        None => authority.split_once(':'),
    };
    parts.map_or(authority, |(host, _)| host)
}

/// Answers requests from other sites itself, without allocating for the rest.
#[derive(Clone)]
pub struct SameSite<S> {
    pub inner: S,
    pub sites: Arc<Sites>,
}

impl<B, S: Service<Request<B>, Response = Response, Error = Infallible>> Service<Request<B>>
    for SameSite<S>
{
    type Response = Response;
    type Error = Infallible;
    type Future = Either<S::Future, Ready<Result<Response, Infallible>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        match self.sites.check(&request) {
            Ok(()) => Either::Left(self.inner.call(request)),
            Err(problem) => Either::Right(ready(Ok(problem.into_response()))),
        }
    }
}
