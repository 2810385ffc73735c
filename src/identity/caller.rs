//! A caller, and which tools and calls it may see.

use std::sync::Arc;

use crate::config::{Filter, Role};
use crate::model::{Call, CallHead, Principal, Viewer, admits};
use crate::runtime::{Account, RateLimiter, Stage};

/// A principal that is making requests to this process.
pub struct Caller {
    pub principal: Arc<Principal>,
    pub rate_limiter: RateLimiter,
    /// How many of its calls may be held or queued.
    pub max_pending: Option<i64>,
    /// Whether its calls may bring their own tools.
    pub has_own_tools: bool,
    pub(super) filter: Option<Arc<Filter>>,
}

impl Caller {
    pub fn name(&self) -> &str {
        &self.principal.name
    }

    /// For its work at `stage`, within the budget.
    pub fn account(&self, stage: Stage) -> Account<'_> {
        Account::new(self.name(), stage)
    }

    /// True on a server without keys, where the one caller holds every role.
    pub fn is_anonymous(&self) -> bool {
        self.principal.role.is_none()
    }

    pub fn acts_as(&self, role: Role) -> bool {
        (self.principal.role).is_none_or(|own| own == role || own == Role::Admin)
    }

    /// Whether its filter lets it use, or approve, the tool of that name.
    pub fn passes(&self, tool: &str) -> bool {
        (self.filter.as_ref()).is_none_or(|filter| filter.passes(tool))
    }

    /// What limits the calls that it may read as an approver. Nothing does for an admin.
    pub fn viewer(&self) -> Option<Viewer<'_>> {
        (!self.acts_as(Role::Admin)).then(|| Viewer {
            filter: self.filter.as_deref(),
            groups: &self.principal.groups,
        })
    }

    /// Whether it is in one of the groups that `call` is for, if there are any.
    pub fn qualifies_for(&self, call: &Call) -> bool {
        admits(&call.audience, &self.principal.groups)
    }

    pub fn is_agent_of(&self, call: &Call) -> bool {
        self.principal.is_same(&call.agent)
    }

    /// Whether it may cancel the calls and batches of `agent`.
    pub fn may_cancel(&self, agent: &str) -> bool {
        self.name() == agent || self.acts_as(Role::Admin)
    }

    /// Whether it may read any calls of `agent`.
    pub fn oversees(&self, agent: &str) -> bool {
        self.name() == agent || self.acts_as(Role::Approver)
    }

    pub fn may_read(&self, call: &Call) -> bool {
        self.may_read_call_of(&call.agent.name, call.tool(), &call.audience)
    }

    pub fn may_read_head(&self, head: &CallHead) -> bool {
        self.may_read_call_of(&head.agent, head.tool(), &head.audience)
    }

    /// `tool` is none for a call that found no tool.
    pub fn may_read_call_of(&self, agent: &str, tool: Option<&str>, audience: &[String]) -> bool {
        match self.acts_as(Role::Approver) {
            true => self
                .viewer()
                .is_none_or(|viewer| viewer.sees(tool, audience)),
            false => self.name() == agent,
        }
    }
}

/// The tools that one request sees: its caller's, narrowed by the filter that it names.
#[derive(Clone)]
pub struct Scope {
    pub caller: Arc<Caller>,
    /// Set for a client that cannot run a cleared call itself.
    pub executors_only: bool,
    pub(super) filter: Option<(String, Arc<Filter>)>,
}

impl From<Arc<Caller>> for Scope {
    fn from(caller: Arc<Caller>) -> Self {
        Self {
            caller,
            executors_only: false,
            filter: None,
        }
    }
}

impl Scope {
    pub fn includes(&self, tool: &str, has_executor: bool) -> bool {
        (has_executor || !self.executors_only)
            && self.caller.passes(tool)
            && (self.filter.as_ref()).is_none_or(|(_, filter)| filter.passes(tool))
    }

    pub fn filter_name(&self) -> Option<&str> {
        self.filter.as_ref().map(|(name, _)| name.as_str())
    }
}
