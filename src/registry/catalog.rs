//! The tools at one revision, with the keys and rules that were in force with them. Its maps share
//! structure with earlier ones, so a change costs the same however many tools there are.

use std::collections::BTreeMap;
use std::sync::Arc;

use rpds::RedBlackTreeMapSync;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Tool, ToolSource};
use crate::identity::{Access, Scope};
use crate::model::alias;
use crate::policy::Policy;

/// A stored tool that this version cannot read. It is not in force, and can be replaced or deleted.
#[derive(Serialize, ToSchema)]
pub struct UnreadableTool {
    /// For `PUT` or `DELETE /v1/tools/{name}`.
    pub name: String,
    /// Of the stored definition.
    pub version: i64,
    /// The MCP server that it came from.
    pub upstream: Option<String>,
    /// Why it cannot be read.
    pub reason: String,
}

#[derive(Clone, Default)]
pub struct Catalog {
    pub revision: i64,
    /// Here, so that no call is judged by the tools of one configuration and the rules of another.
    pub access: Arc<Access>,
    pub policy: Arc<Policy>,
    /// By name.
    pub(super) upstreams: Arc<BTreeMap<String, Arc<dyn ToolSource>>>,
    tools: RedBlackTreeMapSync<String, Arc<Tool>>,
    /// The spellings that providers are given for names which they forbid.
    names_by_alias: RedBlackTreeMapSync<String, String>,
    unreadable: RedBlackTreeMapSync<String, UnreadableTool>,
    /// Of deleted tools too, and whether they are.
    stored_versions: RedBlackTreeMapSync<String, (i64, bool)>,
}

impl FromIterator<Tool> for Catalog {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        let mut catalog = Self::default();
        tools.into_iter().for_each(|tool| catalog.insert(tool));
        catalog
    }
}

impl Catalog {
    pub fn under(self, access: Arc<Access>, policy: Arc<Policy>) -> Self {
        Self {
            access,
            policy,
            ..self
        }
    }

    /// False if a reload lies between the two.
    pub fn has_same_configuration(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.policy, &other.policy)
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name)
    }

    /// The tool of that name or alias, unless it is hidden from `scope`.
    pub fn find(&self, name: &str, scope: &Scope) -> Option<&Arc<Tool>> {
        self.resolve(name).filter(|tool| tool.is_visible_to(scope))
    }

    /// The tool of that name or alias.
    pub fn resolve(&self, name: &str) -> Option<&Arc<Tool>> {
        (self.get(name)).or_else(|| self.get(self.names_by_alias.get(name)?))
    }

    /// In the order of their names.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.values()
    }

    pub fn visible<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a Arc<Tool>> {
        self.all().filter(|tool| tool.is_visible_to(scope))
    }

    pub fn len(&self) -> usize {
        self.tools.size()
    }

    pub fn unreadable(&self) -> impl Iterator<Item = &UnreadableTool> {
        self.unreadable.values()
    }

    pub fn is_unreadable(&self, name: &str) -> bool {
        self.unreadable.contains_key(name)
    }

    pub(super) fn set_aside(&mut self, tool: UnreadableTool) {
        self.remove(&tool.name);
        self.unreadable.insert_mut(tool.name.clone(), tool);
    }

    pub(super) fn stored_version(&self, name: &str) -> i64 {
        (self.stored_versions.get(name)).map_or(0, |(version, _)| *version)
    }

    /// Of deleted tools too.
    pub(super) fn stored_names(&self) -> impl Iterator<Item = &String> {
        self.stored_versions.keys()
    }

    pub fn is_deleted(&self, name: &str) -> bool {
        matches!(self.stored_versions.get(name), Some((_, true)))
    }

    pub(super) fn note_stored_version(&mut self, name: &str, version: i64, is_deleted: bool) {
        (self.stored_versions).insert_mut(name.to_owned(), (version, is_deleted));
    }

    pub fn insert(&mut self, tool: Tool) {
        self.unreadable.remove_mut(&tool.name);
        if let Some(alias) = alias(&tool.name) {
            self.names_by_alias.insert_mut(alias, tool.name.clone());
        }
        self.tools.insert_mut(tool.name.clone(), Arc::new(tool));
    }

    /// Gives each tool of a catalog that nobody has seen yet its breaker and limits in `earlier`.
    pub(super) fn keep_admissions(&mut self, earlier: &Self) {
        for old in earlier.all() {
            if let Some(new) = self.tools.get_mut(&old.name).and_then(Arc::get_mut) {
                new.keep_admission(old);
            }
        }
    }

    pub(super) fn remove(&mut self, name: &str) {
        if let Some(alias) = alias(name) {
            self.names_by_alias.remove_mut(&alias);
        }
        self.tools.remove_mut(name);
        self.unreadable.remove_mut(name);
    }
}
