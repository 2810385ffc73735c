//! Callers, and the tools that each of them sees.

use std::collections::HashMap;
use std::sync::Arc;

use super::Tool;
use crate::config::{Filter, Role, Settings};
use crate::dispatch::Limiter;
use crate::model::Call;

/// The one caller of a server without keys.
const ANONYMOUS: &str = "anonymous";

/// Ends the recorded filter of a scope with executors only. No filter's name can hold it.
const EXECUTORS_ONLY: &str = "+executor";

pub struct Caller {
    pub name: String,
    /// None on a server without keys, where the caller holds every role.
    pub role: Option<Role>,
    pub limiter: Limiter,
    filter: Option<Arc<NamedFilter>>,
}

impl Caller {
    pub fn acts_as(&self, role: Role) -> bool {
        self.role
            .is_none_or(|own| own == role || own == Role::Admin)
    }

    /// Whether its key's filter lets it use, or approve, the tool of that name.
    pub fn passes(&self, tool: &str) -> bool {
        (self.filter.as_ref()).is_none_or(|named| named.filter.passes(tool))
    }

    /// The filter that limits which calls it oversees. An admin's does not.
    pub fn call_filter(&self) -> Option<&Filter> {
        let named = self.filter.as_ref().filter(|_| !self.acts_as(Role::Admin));
        named.map(|named| &named.filter)
    }

    /// Whether it may read the calls of `agent` at all.
    pub fn oversees(&self, agent: &str) -> bool {
        self.name == agent || self.acts_as(Role::Approver)
    }

    pub fn may_read(&self, call: &Call) -> bool {
        // Without a version, the name is a model's own text, and may be a hidden tool's alias.
        let tool = call.tool_version.map(|_| call.name.as_str());
        self.may_read_call_of(&call.agent, tool)
    }

    /// `tool` is none for a call that was ended before its tool was found.
    pub fn may_read_call_of(&self, agent: &str, tool: Option<&str>) -> bool {
        let passes = |filter: &Filter| tool.is_some_and(|tool| filter.passes(tool));
        match self.acts_as(Role::Approver) {
            true => self.call_filter().is_none_or(passes),
            false => self.name == agent,
        }
    }
}

struct NamedFilter {
    name: String,
    filter: Filter,
}

/// A caller, narrowed by the filter that its request names.
#[derive(Clone)]
pub struct Scope {
    pub caller: Arc<Caller>,
    narrowing: Option<Arc<NamedFilter>>,
    executors_only: bool,
}

impl From<Arc<Caller>> for Scope {
    fn from(caller: Arc<Caller>) -> Self {
        Self {
            caller,
            narrowing: None,
            executors_only: false,
        }
    }
}

impl Scope {
    /// For a client that cannot run a cleared call itself.
    pub fn with_executors_only(self) -> Self {
        Self {
            executors_only: true,
            ..self
        }
    }

    pub fn sees(&self, tool: &Tool) -> bool {
        (tool.target.is_some() || !self.executors_only)
            && self.caller.passes(&tool.name)
            && (self.narrowing.as_ref()).is_none_or(|named| named.filter.passes(&tool.name))
    }

    /// What a call records, for [`Access::recorded_scope`] to read.
    pub fn filter_name(&self) -> Option<String> {
        let name = self.narrowing.as_ref().map(|named| named.name.clone());
        if self.executors_only {
            Some(name.unwrap_or_default() + EXECUTORS_ONLY)
        } else {
            name
        }
    }
}

pub struct Access {
    callers: HashMap<String, Arc<Caller>>,
    filters: HashMap<String, Arc<NamedFilter>>,
}

impl Access {
    pub fn new(settings: &Settings) -> Self {
        let named = |(name, filter): (&String, &Filter)| {
            (
                name.clone(),
                Arc::new(NamedFilter {
                    name: name.clone(),
                    filter: filter.clone(),
                }),
            )
        };
        let filters: HashMap<_, _> = settings.filters.iter().map(named).collect();
        let keyed = settings.keys.iter().map(|(name, key)| Caller {
            name: name.clone(),
            role: Some(key.role),
            limiter: Limiter::new(key.rate_limit),
            filter: key
                .filter
                .as_ref()
                .and_then(|name| filters.get(name))
                .cloned(),
        });
        let open = settings.keys.is_empty().then(|| Caller {
            name: ANONYMOUS.into(),
            role: None,
            limiter: Limiter::new(None),
            filter: None,
        });
        let callers = keyed
            .chain(open)
            .map(|caller| (caller.name.clone(), Arc::new(caller)))
            .collect();
        Self { callers, filters }
    }

    pub fn caller(&self, name: &str) -> Option<&Arc<Caller>> {
        self.callers.get(name)
    }

    /// The caller of a server without keys.
    pub fn anonymous(&self) -> Option<&Arc<Caller>> {
        self.caller(ANONYMOUS)
            .filter(|caller| caller.role.is_none())
    }

    /// None if there is no filter of that name.
    pub fn scope(&self, caller: Arc<Caller>, filter: Option<&str>) -> Option<Scope> {
        let narrowing = match filter {
            Some(name) => Some(self.filters.get(name)?.clone()),
            None => None,
        };
        Some(Scope {
            narrowing,
            ..caller.into()
        })
    }

    /// None if the key or the filter is gone.
    pub fn recorded_scope(&self, agent: &str, filter: Option<&str>) -> Option<Scope> {
        let caller = Arc::clone(self.caller(agent)?);
        match filter.and_then(|name| name.strip_suffix(EXECUTORS_ONLY)) {
            Some(name) => self
                .scope(caller, Some(name).filter(|name| !name.is_empty()))
                .map(Scope::with_executors_only),
            None => self.scope(caller, filter),
        }
    }
}
