//! Filters that choose tools by name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize, Serializer};
use wildmatch::WildMatch;

/// A tool passes when it meets every condition that is given.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    allow: Option<Names>,
    deny: Names,
    pattern: Option<Pattern>,
    all: Vec<Filter>,
    any: Option<Vec<Filter>>,
}

impl Filter {
    pub fn passes(&self, name: &str) -> bool {
        let passes = |filter: &Filter| filter.passes(name);
        self.allow.as_ref().is_none_or(|names| names.contains(name))
            && !self.deny.contains(name)
            && self
                .pattern
                .as_ref()
                .is_none_or(|pattern| pattern.0.matches(name))
            && self.all.iter().all(passes)
            && self.any.as_ref().is_none_or(|any| any.iter().any(passes))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(WildMatch);

#[derive(Debug, thiserror::Error)]
#[error("{pattern:?} can match no tool: write a name, with `*` and `?` as wildcards")]
struct InvalidPattern {
    pattern: String,
}

impl TryFrom<String> for Pattern {
    type Error = InvalidPattern;

    /// Rejects a pattern that no tool name can match. Otherwise a regular expression in `deny`
    /// would silently hide nothing. A colon is for agents' own tools, such as Cursor's `MCP:search`.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text
            .bytes()
            .all(|byte| super::is_name_byte(byte) || matches!(byte, b'*' | b'?' | b':'))
        {
            Ok(Self(WildMatch::new(&text)))
        } else {
            Err(InvalidPattern { pattern: text })
        }
    }
}

/// Tools' names, and patterns of them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<Pattern>")]
pub struct Names {
    exact: BTreeSet<String>,
    patterns: Vec<Pattern>,
}

impl From<Vec<Pattern>> for Names {
    fn from(entries: Vec<Pattern>) -> Self {
        let (patterns, exact): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .partition(|entry| entry.0.pattern().contains(['*', '?']));
        Self {
            exact: exact.iter().map(|entry| entry.0.pattern()).collect(),
            patterns,
        }
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.pattern().serialize(serializer)
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries())
    }
}

impl Names {
    pub fn entries(&self) -> impl Iterator<Item = String> {
        let patterns = self.patterns.iter().map(|pattern| pattern.0.pattern());
        self.exact.iter().cloned().chain(patterns)
    }

    pub fn has_wildcards(&self) -> bool {
        !self.patterns.is_empty()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.exact.contains(name) || self.patterns.iter().any(|pattern| pattern.0.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passing(filter: &str) -> Vec<&'static str> {
        let filter: Filter = toml::from_str(filter).unwrap();
        ["read_file", "read_mail", "write_file", "pay"]
            .into_iter()
            .filter(|name| filter.passes(name))
            .collect()
    }

    #[test]
    fn conditions_combine() {
        assert_eq!(passing("allow = ['pay', 'write_*']"), ["write_file", "pay"]);
        assert_eq!(passing("deny = ['pay', '*_file']"), ["read_mail"]);
        assert_eq!(
            passing("pattern = 'read_*'\ndeny = ['read_mail']"),
            ["read_file"]
        );
        assert_eq!(
            passing("all = [{pattern = '*_file'}, {deny = ['write_file']}]"),
            ["read_file"]
        );
        assert_eq!(
            passing("any = [{allow = ['pay']}, {pattern = '*mail'}]"),
            ["read_mail", "pay"]
        );
    }

    #[test]
    fn empty_lists_pass_nothing() {
        assert!(passing("allow = []").is_empty());
        assert!(passing("any = []").is_empty());
    }

    #[test]
    fn a_regular_expression_is_rejected() {
        assert!(toml::from_str::<Filter>("deny = ['^pay$']").is_err());
    }
}
