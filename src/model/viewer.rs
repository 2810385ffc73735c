//! Which calls an approver may see.

use crate::config::Filter;

/// Whether someone in `groups` belongs to `audience`. An empty audience is everyone.
pub fn admits(audience: &[String], groups: &[String]) -> bool {
    audience.is_empty() || audience.iter().any(|group| groups.contains(group))
}

#[derive(Clone, Copy)]
pub struct Viewer<'a> {
    pub filter: Option<&'a Filter>,
    pub groups: &'a [String],
}

impl Viewer<'_> {
    /// `tool` is none for a call that found no tool. A filter hides such a call, since the name
    /// that it asked for may be the alias of a hidden tool.
    pub fn sees(self, tool: Option<&str>, audience: &[String]) -> bool {
        let passes = |filter: &Filter| tool.is_some_and(|tool| filter.passes(tool));
        self.filter.is_none_or(passes) && admits(audience, self.groups)
    }
}
