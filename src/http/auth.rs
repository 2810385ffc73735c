//! Bearer keys. A handler names the role that it needs in its signature.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::App;
use super::problem::{Problem, ProblemCode};
use crate::config::Role;
use crate::pipeline::Pipeline;
use crate::registry::Caller;

/// Tokens meet only as digests, compared in constant time.
#[derive(Eq)]
struct TokenDigest([u64; 4]);

impl TokenDigest {
    fn of(token: &[u8]) -> Self {
        let digest = Sha256::digest(token);
        let mut words = [0; 4];
        words
            .iter_mut()
            .zip(digest.as_chunks().0)
            .for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
        Self(words)
    }
}

impl PartialEq for TokenDigest {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Hash for TokenDigest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0[0].hash(state);
    }
}

pub struct Keys {
    callers: HashMap<TokenDigest, Arc<Caller>>,
    anonymous: Option<Arc<Caller>>,
}

impl Keys {
    pub fn new(pipeline: &Pipeline) -> Self {
        let callers = pipeline.settings.keys.iter().filter_map(|(name, key)| {
            Some((
                TokenDigest::of(key.token.expose().as_bytes()),
                Arc::clone(pipeline.access.caller(name)?),
            ))
        });
        Self {
            callers: callers.collect(),
            anonymous: pipeline.access.anonymous().cloned(),
        }
    }

    /// The caller, provided that it holds `role`, if one is given.
    pub fn authorize(
        &self,
        headers: &HeaderMap,
        role: Option<Role>,
    ) -> Result<Arc<Caller>, Problem> {
        if let Some(anonymous) = &self.anonymous {
            return Ok(Arc::clone(anonymous));
        }
        let credentials = headers
            .get(AUTHORIZATION)
            .and_then(|value| value.as_bytes().split_at_checked("Bearer ".len()));
        let Some((_, token)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "))
        else {
            return Err(ProblemCode::Unauthorized
                .because("send a key in the header `Authorization: Bearer KEY`"));
        };
        let caller = self.callers.get(&TokenDigest::of(token.trim_ascii()));
        let caller =
            caller.ok_or_else(|| ProblemCode::Unauthorized.because("this key is not known"))?;
        match role.filter(|role| !caller.acts_as(*role)) {
            Some(role) => Err(ProblemCode::Forbidden
                .because(format!("this needs a key with the role `{}`", role.name()))),
            None => Ok(Arc::clone(caller)),
        }
    }
}

macro_rules! role_extractors {
    ($($name:ident: $role:expr),*) => {$(
        pub struct $name(pub Arc<Caller>);

        impl FromRequestParts<App> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
                app.keys.authorize(&parts.headers, $role).map(Self)
            }
        }
    )*};
}

role_extractors!(Anyone: None, Agent: Some(Role::Agent), Approver: Some(Role::Approver), Admin: Some(Role::Admin));
