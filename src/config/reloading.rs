//! Which settings a reload puts in force, and which need a restart.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Settings;

impl Settings {
    /// What a gate that runs with `self` has after reloading `new`.
    pub fn reloaded(&self, new: Self) -> Self {
        Self {
            tool_files: new.tool_files,
            keys: new.keys,
            filters: new.filters,
            rules: new.rules,
            notifications: new.notifications,
            upstreams: new.upstreams,
            apis: new.apis,
            tools: new.tools,
            oidc: (self.oidc.as_ref()).map(|running| running.reloaded(new.oidc)),
            ..self.clone()
        }
    }

    /// The names of the tables that a reload of `new` adds, changes or removes.
    pub fn changed_by(&self, new: &Self) -> Vec<String> {
        let map = (self.oidc_map() != new.oidc_map()).then(|| "oidc.map".to_owned());
        [
            differing("keys", &self.keys, &new.keys),
            differing("filters", &self.filters, &new.filters),
            differing("rules", &self.rules, &new.rules),
            differing("notifications", &self.notifications, &new.notifications),
            differing("upstreams", &self.upstreams, &new.upstreams),
            differing("apis", &self.apis, &new.apis),
            map.into_iter().collect(),
        ]
        .concat()
    }

    /// The names of the settings in `new` that a reload leaves as they are in `self`.
    pub fn needing_restart(&self, new: &Self) -> Vec<String> {
        let mut names = Vec::new();
        let reloaded = self.reloaded(new.clone());
        differing_leaves("", &json!(reloaded), &json!(new), &mut names);
        names.extend((reloaded.oidc != new.oidc).then(|| "oidc".to_owned()));
        names
    }
}

/// The names that only one of the maps has, or for which they differ, each after `section`.
pub fn differing<K: Ord + AsRef<str>, V: PartialEq>(
    section: &str,
    old: &BTreeMap<K, V>,
    new: &BTreeMap<K, V>,
) -> Vec<String> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    (names.into_iter())
        .filter(|name| old.get(name) != new.get(name))
        .map(|name| format!("{section}.{}", name.as_ref()))
        .collect()
}

fn differing_leaves(path: &str, old: &Value, new: &Value, names: &mut Vec<String>) {
    match (old, new) {
        (Value::Object(members), Value::Object(_)) => {
            for (key, member) in members {
                differing_leaves(&format!("{path}.{key}"), member, &new[key], names);
            }
        }
        _ if old != new => names.push(path.trim_start_matches('.').to_owned()),
        _ => {}
    }
}
