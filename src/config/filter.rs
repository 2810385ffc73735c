//! Filters that choose tools by name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize, Serializer};
use wildmatch::WildMatch;

/// A tool passes when it meets every condition that is given. With `IMPORTED`, it judges the names
/// that a server or a document gives, which may have spaces, slashes and braces.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Filter<const IMPORTED: bool = false> {
    #[serde(default)]
    allow: Option<Names<IMPORTED>>,
    #[serde(default)]
    deny: Names<IMPORTED>,
    #[serde(default)]
    pattern: Option<Pattern<IMPORTED>>,
    #[serde(default)]
    all: Vec<Self>,
    #[serde(default)]
    any: Option<Vec<Self>>,
}

pub type ImportFilter = Filter<true>;

impl<const IMPORTED: bool> Filter<IMPORTED> {
    pub fn passes(&self, name: &str) -> bool {
        self.passes_as(&[name])
    }

    /// For a tool with several names, of which an entry may give any.
    pub fn passes_as(&self, names: &[&str]) -> bool {
        let passes = |filter: &Self| filter.passes_as(names);
        let lists = |list: &Names<IMPORTED>| names.iter().any(|name| list.contains(name));
        self.allow.as_ref().is_none_or(lists)
            && !lists(&self.deny)
            && (self.pattern.as_ref()).is_none_or(|it| names.iter().any(|name| it.0.matches(name)))
            && self.all.iter().all(passes)
            && self.any.as_ref().is_none_or(|any| any.iter().any(passes))
    }

    /// The entries, at any depth, that match none of `names`.
    pub fn unmatched(&self, names: &[&str]) -> Vec<String> {
        let lists = self.allow.iter().chain([&self.deny]);
        let pattern = self.pattern.iter().map(|pattern| pattern.0.pattern());
        let own = lists
            .flat_map(Names::entries)
            .chain(pattern)
            .filter(|entry| {
                let entry = WildMatch::new(entry);
                !names.iter().any(|name| entry.matches(name))
            });
        let inner = self.all.iter().chain(self.any.iter().flatten());
        own.chain(inner.flat_map(|filter| filter.unmatched(names)))
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Pattern<const IMPORTED: bool>(WildMatch);

#[derive(Debug, thiserror::Error)]
#[error("{pattern:?} can match no tool: write a name, with `*` and `?` as wildcards")]
struct InvalidPattern {
    pattern: String,
}

impl<const IMPORTED: bool> TryFrom<String> for Pattern<IMPORTED> {
    type Error = InvalidPattern;

    /// Rejects a pattern that no tool name can match. Otherwise a regular expression in `deny`
    /// would silently hide nothing. A colon is for agents' own tools, such as Cursor's `MCP:search`.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let can_match = |byte| {
            super::is_name_byte(byte)
                || matches!(byte, b'*' | b'?' | b':')
                || (IMPORTED && matches!(byte, b' ' | b'/' | b'{' | b'}' | 0x80..))
        };
        if text.bytes().all(can_match) {
            Ok(Self(WildMatch::new(&text)))
        } else {
            Err(InvalidPattern { pattern: text })
        }
    }
}

/// Tools' names, and patterns of them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Vec<Pattern<IMPORTED>>")]
pub struct Names<const IMPORTED: bool = false> {
    exact: BTreeSet<String>,
    patterns: Vec<Pattern<IMPORTED>>,
}

impl<const IMPORTED: bool> From<Vec<Pattern<IMPORTED>>> for Names<IMPORTED> {
    fn from(entries: Vec<Pattern<IMPORTED>>) -> Self {
        let (patterns, exact): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .partition(|entry| entry.0.pattern().contains(['*', '?']));
        Self {
            exact: exact.iter().map(|entry| entry.0.pattern()).collect(),
            patterns,
        }
    }
}

impl<const IMPORTED: bool> Serialize for Pattern<IMPORTED> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.pattern().serialize(serializer)
    }
}

impl<const IMPORTED: bool> Serialize for Names<IMPORTED> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries())
    }
}

impl<const IMPORTED: bool> Names<IMPORTED> {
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
        assert!(toml::from_str::<ImportFilter>("deny = ['^pay$']").is_err());
    }

    #[test]
    fn an_imported_tool_is_chosen_by_any_of_its_names() {
        assert!(toml::from_str::<Filter>("deny = ['repos/delete']").is_err());
        for (text, passes) in [
            ("deny = ['repos/*']", false),
            ("deny = ['repos_delete']", false),
            ("allow = ['repos/delete']", true),
            ("pattern = 'repos_*'", true),
            ("allow = ['repos get']", false),
        ] {
            let filter: ImportFilter = toml::from_str(text).unwrap();
            assert_eq!(
                filter.passes_as(&["repos/delete", "repos_delete"]),
                passes,
                "{text}"
            );
        }
    }
}
