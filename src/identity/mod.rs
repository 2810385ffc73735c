//! Keys, the callers that they stand for, and what each caller may see.

mod caller;
mod mapping;
mod token;

use std::collections::HashMap;
use std::sync::Arc;

pub use caller::{Caller, Scope};
pub use mapping::MappedSubject;
use mapping::Mapping;
pub use token::TokenDigest;

use crate::config::{Filter, Key, Role, Settings};
use crate::model::{Call, Principal, Subject};
use crate::runtime::RateLimiter;

/// The one caller of a server without keys.
const ANONYMOUS: &str = "anonymous";

#[derive(Default)]
pub struct Access {
    by_name: HashMap<String, Arc<Caller>>,
    by_token: HashMap<TokenDigest, Arc<Caller>>,
    anonymous: Option<Arc<Caller>>,
    filters: HashMap<String, Arc<Filter>>,
    mapping: Option<Mapping>,
}

impl Access {
    pub fn new(settings: &Settings) -> Self {
        Self::default().reloaded(settings)
    }

    /// What follows this one. A key keeps what it has used of an unchanged rate limit.
    pub fn reloaded(&self, settings: &Settings) -> Self {
        let filters = settings.filters.iter();
        let mut access = Self {
            by_name: HashMap::new(),
            by_token: HashMap::new(),
            anonymous: None,
            filters: filters
                .map(|(name, filter)| (name.clone(), Arc::new(filter.clone())))
                .collect(),
            mapping: (settings.oidc.as_ref()).map(|oidc| Mapping::new(oidc, self.mapping.as_ref())),
        };
        for (name, key) in &settings.keys {
            let principal = Principal {
                name: name.clone(),
                role: Some(key.role),
                groups: key.groups.clone(),
                filter: key.filter.clone(),
                ..Principal::default()
            };
            if let Some(mut caller) = access.caller(principal.into(), Some(key)) {
                if let (Some(new), Some(old)) = (Arc::get_mut(&mut caller), self.key(name)) {
                    new.rate_limiter.continue_from(&old.rate_limiter);
                }
                for token in key.tokens() {
                    let token = TokenDigest::of(token.as_bytes());
                    access.by_token.insert(token, Arc::clone(&caller));
                }
                access.by_name.insert(name.clone(), caller);
            }
        }
        if settings.is_open() {
            let principal = Principal::named(ANONYMOUS.into());
            access.anonymous = access.caller(principal, None);
            let named = access.anonymous.clone();
            access
                .by_name
                .extend(named.map(|caller| (ANONYMOUS.into(), caller)));
        }
        access
    }

    /// None if the principal's filter does not exist.
    fn caller(&self, principal: Arc<Principal>, key: Option<&Key>) -> Option<Arc<Caller>> {
        let filter = match &principal.filter {
            Some(name) => Some(Arc::clone(self.filters.get(name)?)),
            None => None,
        };
        Some(Arc::new(Caller {
            rate_limiter: RateLimiter::new(key.and_then(|key| key.rate_limit)),
            max_pending: key.and_then(|key| Some(key.max_pending?.get().into())),
            has_own_tools: key.map_or(principal.role.is_none(), |key| key.own_tools),
            principal,
            filter,
        }))
    }

    pub fn authenticate(&self, token: &TokenDigest) -> Option<&Arc<Caller>> {
        self.by_token.get(token)
    }

    /// The caller of a server without keys.
    pub fn anonymous(&self) -> Option<&Arc<Caller>> {
        self.anonymous.as_ref()
    }

    /// None if there is no filter of that name.
    pub fn scope(&self, caller: Arc<Caller>, filter: Option<&str>) -> Option<Scope> {
        let filter = match filter {
            Some(name) => Some((name.to_owned(), Arc::clone(self.filters.get(name)?))),
            None => None,
        };
        Some(Scope {
            filter,
            ..caller.into()
        })
    }

    /// Whether a key or a mapping for that name, and the filter if one is given, are configured here.
    pub fn knows(&self, key: &str, filter: Option<&str>) -> bool {
        let is_mapped = || self.mapping.as_ref().is_some_and(|it| it.may_cover(key));
        (self.by_name.contains_key(key) || is_mapped())
            && filter.is_none_or(|name| self.filters.contains_key(name))
    }

    pub fn key(&self, name: &str) -> Option<&Arc<Caller>> {
        self.by_name.get(name)
    }

    /// A stored principal as it is today; none if its key, its mapping or its filter is gone.
    ///
    /// A key is looked up again, so that removing or narrowing it applies to what it has begun.
    /// An issuer's subject is mapped again, from what the issuer said at the time.
    pub fn today(&self, principal: &Arc<Principal>) -> Option<Arc<Caller>> {
        match principal.issuer {
            None => self.key(&principal.name).cloned(),
            Some(_) => self.map(&Subject::of(principal)?),
        }
    }

    /// `scope` under these keys and filters; none if one of its own is gone.
    pub fn scope_today(&self, scope: &Scope) -> Option<Scope> {
        Some(Scope {
            executors_only: scope.executors_only,
            ..self.scope(self.today(&scope.caller.principal)?, scope.filter_name())?
        })
    }

    /// What the agent of a stored call sees today; none if its key or a filter is gone.
    pub fn scope_of(&self, call: &Call) -> Option<Scope> {
        Some(Scope {
            executors_only: call.executors_only,
            ..self.scope(self.today(&call.agent)?, call.filter.as_deref())?
        })
    }

    /// Whether one who approved a call to `tool` could do so today, with every group that it had.
    pub fn still_approves(&self, approver: &Arc<Principal>, tool: &str) -> bool {
        self.today(approver).is_some_and(|now| {
            let is_kept = |group| now.principal.groups.contains(group);
            now.acts_as(Role::Approver) && now.passes(tool) && approver.groups.iter().all(is_kept)
        })
    }
}
