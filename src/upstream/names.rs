//! The gate's names for tools that a server or a document names.
//!
//! A name depends on the tool's own alone, so it is the same on every replica and in every release.
//! Only where two would be the same does a rewritten one gain a hash.

use std::collections::{BTreeMap, HashMap};

use crate::config::{ImportFilter, MAX_NAME_BYTES, NAME_RULE, is_name};
use crate::model::sha256;

const HASH_BYTES: usize = 4;

#[derive(Debug, thiserror::Error)]
#[error("in its name and `prefix`: {NAME_RULE}")]
pub struct NameError;

/// The names of the tools of one source.
pub struct Naming<'a> {
    pub prefix: String,
    pub filter: &'a ImportFilter,
}

impl Naming<'_> {
    /// Fails if `source` is no name, or if the prefix can start none.
    pub fn check(&self, source: &str) -> Result<(), NameError> {
        (is_name(source) && self.is_kept("x"))
            .then_some(())
            .ok_or(NameError)
    }

    /// By the tools' own names.
    pub fn names<'n>(&self, own: impl IntoIterator<Item = &'n str>) -> BTreeMap<&'n str, String> {
        let mut names: BTreeMap<_, _> =
            (own.into_iter().map(|own| (own, self.plain(own)))).collect();
        let mut uses = HashMap::<String, usize>::new();
        (names.values()).for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        for (own, name) in &mut names {
            if uses.get(name) != Some(&1) && !self.is_kept(own) {
                *name = self.hashed(own);
            }
        }
        names
    }

    /// Whether `name` is the gate's for `own`, beside some tools or other.
    pub fn may_give(&self, own: &str, name: &str) -> bool {
        name == self.plain(own) || (!self.is_kept(own) && name == self.hashed(own))
    }

    /// The filter may name a tool as its source does, or as the gate does without the prefix.
    pub fn selects(&self, own: &str, name: &str) -> bool {
        (self.filter).passes_as(&[own, self.bare(name), self.bare(&self.plain(own))])
    }

    pub fn bare<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix(&self.prefix).unwrap_or(name)
    }

    fn is_kept(&self, own: &str) -> bool {
        is_name(&format!("{}{own}", self.prefix))
    }

    /// The name of `own` where no other tool would have it too.
    pub fn plain(&self, own: &str) -> String {
        if self.is_kept(own) {
            return format!("{}{own}", self.prefix);
        }
        let name = self.rewritten(own);
        let keeps_letters = own.is_ascii() && name != self.prefix;
        match keeps_letters && is_name(&name) {
            true => name,
            false => self.hashed(own),
        }
    }

    /// Each run of characters that a name cannot have becomes one `_`, or nothing at either end.
    fn rewritten(&self, own: &str) -> String {
        let words = own.split(|c: char| !is_name(c.encode_utf8(&mut [0; 4])));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        format!("{}{}", self.prefix, words.join("_"))
    }

    fn hashed(&self, own: &str) -> String {
        let hash = hex::encode(&sha256(own).as_ref()[..HASH_BYTES]);
        let mut stem = self.rewritten(own);
        stem.truncate(stem.floor_char_boundary(MAX_NAME_BYTES - 1 - hash.len()));
        format!("{}_{hash}", stem.trim_end_matches('_'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(own: &[&str]) -> Vec<String> {
        let (prefix, filter) = ("up_".into(), &ImportFilter::default());
        let naming = Naming { prefix, filter };
        let names = naming.names(own.iter().copied());
        assert!(
            names
                .iter()
                .all(|(own, name)| is_name(name) && naming.may_give(own, name))
        );
        own.iter().map(|own| names[own].clone()).collect()
    }

    #[test]
    fn the_spelling_never_changes() {
        assert_eq!(
            names(&[
                "a.b-c",
                "repos/get",
                "Get  Weather",
                "get /pets/{id}",
                "天气"
            ]),
            [
                "up_a.b-c",
                "up_repos_get",
                "up_Get_Weather",
                "up_get_pets_id",
                "up_4d947325"
            ]
        );
    }

    #[test]
    fn of_names_that_would_be_the_same_only_the_rewritten_ones_give_way() {
        assert_eq!(
            names(&["a/b", "a_b", "a b"]),
            ["up_a_b_c14cddc0", "up_a_b", "up_a_b_c8687a08"]
        );
        let long = "x".repeat(200);
        let both = names(&[&format!("{long}a"), &format!("{long}b")]);
        assert_ne!(both[0], both[1]);
    }
}
