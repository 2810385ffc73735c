//! What a document's operations are called, and which of them the settings choose.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::document::Entry;
use crate::config::Api;
use crate::schema::{did_you_mean, meant, quoted};
use crate::upstream::names::Naming;
use crate::upstream::overrides::Overrides;

pub struct Named<'d> {
    pub entry: Entry<'d>,
    /// Its id or, without one of its own, its method and path.
    pub own: String,
    /// The gate's name for it.
    pub name: String,
    pub is_selected: bool,
}

pub struct Selection<'d> {
    pub operations: Vec<Named<'d>>,
    pub overrides: Overrides,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

fn own_names(entries: &[Entry]) -> Vec<String> {
    let mut uses = HashMap::<_, usize>::new();
    (entries.iter()).for_each(|entry| *uses.entry(entry.id()).or_default() += 1);
    let own = |entry: &Entry| match entry.id() {
        Some(id) if uses.get(&Some(id)) == Some(&1) => id.to_owned(),
        _ => format!("{} {}", entry.method.to_lowercase(), entry.path),
    };
    entries.iter().map(own).collect()
}

impl<'d> Selection<'d> {
    pub fn new(entries: Vec<Entry<'d>>, api: &Api, naming: &Naming) -> Self {
        let own = own_names(&entries);
        let names = naming.names(own.iter().map(String::as_str));
        let overrides = Overrides::new(&api.tools, naming, &names);
        let named = |(entry, own): (Entry<'d>, &String)| {
            let name = names.get(own.as_str())?.clone();
            let plain = naming.plain(own);
            let spellings = [
                own,
                naming.bare(&name),
                naming.bare(&plain),
                entry.id().unwrap_or(own),
            ];
            let has_tag =
                |tags: &Vec<String>| entry.tags().any(|own| tags.iter().any(|it| it == own));
            Some(Named {
                is_selected: api.filter.passes_as(&spellings)
                    && api.tags.as_ref().is_none_or(has_tag),
                own: own.clone(),
                name,
                entry,
            })
        };
        let operations: Vec<_> = entries.into_iter().zip(&own).filter_map(named).collect();
        Self {
            errors: unmatched_overrides(&overrides, &names),
            warnings: [
                overrides.warnings.clone(),
                unmatched_choices(&operations, api, naming),
            ]
            .concat(),
            operations,
            overrides,
        }
    }
}

fn unmatched_overrides(overrides: &Overrides, names: &BTreeMap<&str, String>) -> Vec<String> {
    let describe = |(entry, _): &(String, bool)| {
        let known = names.iter().flat_map(|(own, name)| [*own, name]);
        format!(
            "tools.{entry} names no operation{}",
            did_you_mean(meant(entry, known))
        )
    };
    overrides.unmatched.iter().map(describe).collect()
}

/// A misspelt entry of `deny` would let in what it was meant to keep out.
fn unmatched_choices(operations: &[Named], api: &Api, naming: &Naming) -> Vec<String> {
    let names = (operations.iter()).flat_map(|it| {
        [
            &it.own,
            naming.bare(&it.name),
            it.entry.id().unwrap_or(&it.own),
        ]
    });
    let names: Vec<_> = names.collect();
    let of_filter = api.filter.unmatched(&names).into_iter().map(|entry| {
        let near = did_you_mean(meant(&entry, names.iter().copied()));
        format!("filter: {} matches no operation's id{near}", quoted(&entry))
    });
    let tags: BTreeSet<_> = operations.iter().flat_map(|it| it.entry.tags()).collect();
    let unknown = api
        .tags
        .iter()
        .flatten()
        .filter(|tag| !tags.contains(tag.as_str()));
    let of_tags = unknown.map(|tag| {
        let near = did_you_mean(meant(tag, tags.iter().copied()));
        format!("tags: no operation has the tag {}{near}", quoted(tag))
    });
    of_filter.chain(of_tags).collect()
}
