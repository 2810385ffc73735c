//! Which of a source's tools each entry of its `tools` table is for.
//!
//! An entry names a tool as its source does, or as the gate lists it. Where that leaves a doubt
//! about an entry that asks for approval, more tools need approval, never fewer.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::names::Naming;

type Fields = Map<String, Value>;

#[derive(Default)]
pub struct Overrides {
    /// By the source's own names.
    pub by_tool: BTreeMap<String, Fields>,
    /// The entries that match no tool, and whether each asks for approval.
    pub unmatched: Vec<(String, bool)>,
    /// The tools for which it is not clear which approval is meant.
    ambiguous: BTreeSet<String>,
    pub warnings: Vec<String>,
}

impl Overrides {
    /// `names` has the gate's name for each of the source's own.
    pub fn new(
        entries: &BTreeMap<String, Fields>,
        naming: &Naming,
        names: &BTreeMap<&str, String>,
    ) -> Self {
        let owners: BTreeMap<_, _> = names.iter().map(|(own, name)| (&**name, *own)).collect();
        let plain: Vec<_> = names.keys().map(|own| (*own, naming.plain(own))).collect();
        let mut overrides = Self::default();
        for (entry, fields) in entries {
            let (prefixed, asks) = (
                format!("{}{entry}", naming.prefix),
                asks_for_approval(fields),
            );
            let meant = (names.get_key_value(entry.as_str()).map(|(own, _)| own))
                .or_else(|| owners.get(entry.as_str()))
                .or_else(|| owners.get(prefixed.as_str()));
            let Some(meant) = meant else {
                overrides.unmatched.push((entry.clone(), asks));
                continue;
            };
            overrides.apply(meant, fields);
            for (other, name) in &plain {
                if asks && other != meant && [entry, &prefixed].contains(&name) {
                    let why = format!("tools.{entry} is also the gate's name for it");
                    overrides.mark_ambiguous(other, &why);
                }
            }
        }
        overrides
    }

    /// Whether every call to the tool needs approval, whatever its settings say. An entry that asks
    /// for approval and matches no tool may have been meant for any.
    pub fn must_hold(&self, tool: &str) -> bool {
        self.unmatched.iter().any(|(_, asks)| *asks) || self.ambiguous.contains(tool)
    }

    fn apply(&mut self, tool: &str, fields: &Fields) {
        let applied = self.by_tool.entry(tool.to_owned()).or_default();
        let disagree = matches!((applied.get("approval"), fields.get("approval")), (Some(a), Some(b)) if a != b);
        applied.extend(fields.clone());
        if disagree {
            self.mark_ambiguous(tool, "two entries of `tools` give it different approvals");
        }
    }

    fn mark_ambiguous(&mut self, tool: &str, why: &str) {
        self.ambiguous.insert(tool.to_owned());
        self.warnings.push(format!(
            "every call to the tool {tool} needs approval: {why}"
        ));
    }
}

fn asks_for_approval(fields: &Fields) -> bool {
    let approval = fields.get("approval");
    approval.is_some_and(|approval| !approval.is_null() && approval["required"] != false)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_takes_either_name_and_in_doubt_every_call_is_held() {
        let names = ["delete", "read", "up_read"].map(|own| (own, format!("up_{own}")));
        let mut names = BTreeMap::from(names);
        // The first is pinned, and the server has come to list the second too.
        names.extend(["a/b", "a_b"].map(|own| (own, "up_a_b".into())));
        names.insert("x/y", "up_x_y".into());
        let (prefix, filter) = ("up_".into(), &Default::default());
        let naming = Naming { prefix, filter };
        let (asks, free) = (
            json!({"approval": {"unless": {}}}),
            json!({"approval": {"required": false}}),
        );
        for (entries, applied, held) in [
            (json!({"delete": asks}), "delete", ""),
            (json!({"up_delete": asks}), "delete", ""),
            (json!({"up_delete": free}), "delete", ""),
            (json!({"delete": asks, "up_delete": asks}), "delete", ""),
            (
                json!({"delete": asks, "up_delete": free}),
                "delete",
                "delete",
            ),
            (
                json!({"delete": free, "up_delete": asks}),
                "delete",
                "delete",
            ),
            (json!({"up_read": asks}), "up_read", "read"),
            (json!({"up_read": free}), "up_read", ""),
            (json!({"x/y": asks}), "x/y", ""),
            (json!({"x_y": asks}), "x/y", ""),
            (json!({"up_x_y": asks}), "x/y", ""),
            (json!({"a_b": asks}), "a_b", "a/b"),
            (json!({"up_a_b": asks}), "a_b", "a/b"),
            (json!({"typo": free}), "", ""),
            (json!({"typo": asks}), "", "a/b a_b delete read up_read x/y"),
        ] {
            let table = serde_json::from_value(entries.clone()).unwrap();
            let found = Overrides::new(&table, &naming, &names);
            let those = |test: &dyn Fn(&str) -> bool| {
                let names = names.keys().copied().filter(|name| test(name));
                names.collect::<Vec<_>>().join(" ")
            };
            assert_eq!(
                those(&|name| found.by_tool.contains_key(name)),
                applied,
                "{entries}"
            );
            assert_eq!(those(&|name| found.must_hold(name)), held, "{entries}");
        }
    }
}
