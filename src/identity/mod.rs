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
            filters: filters
                .map(|(name, filter)| (name.clone(), Arc::new(filter.clone())))
                .collect(),
            mapping: (settings.oidc.as_ref()).map(|oidc| Mapping::new(oidc, self.mapping.as_ref())),
            ..Self::default()
        };
        for (name, key) in &settings.keys {
            let Some(mut caller) = access.caller_of_key(name, key) else {
                continue;
            };
            if let Some(old) = self.key(name) {
                caller.rate_limiter.continue_from(&old.rate_limiter);
            }
            let caller = Arc::new(caller);
            for token in key.tokens() {
                let token = TokenDigest::of(token.as_bytes());
                access.by_token.insert(token, Arc::clone(&caller));
            }
            access.by_name.insert(name.clone(), caller);
        }
        if settings.is_open() {
            let caller = Arc::new(Caller {
                principal: Principal::named(ANONYMOUS.into()),
                rate_limiter: RateLimiter::default(),
                max_pending: None,
                has_own_tools: true,
                filter: None,
            });
            access.by_name.insert(ANONYMOUS.into(), Arc::clone(&caller));
            access.anonymous = Some(caller);
        }
        access
    }

    /// None if the key's filter does not exist.
    fn caller_of_key(&self, name: &str, key: &Key) -> Option<Caller> {
        let filter = match &key.filter {
            Some(name) => Some(Arc::clone(self.filters.get(name)?)),
            None => None,
        };
        Some(Caller {
            principal: Arc::new(Principal {
                name: name.to_owned(),
                role: Some(key.role),
                groups: key.groups.clone(),
                filter: key.filter.clone(),
                ..Principal::default()
            }),
            rate_limiter: RateLimiter::new(key.rate_limit),
            max_pending: key.max_pending.map(|count| count.get().into()),
            has_own_tools: key.own_tools,
            filter,
        })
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
