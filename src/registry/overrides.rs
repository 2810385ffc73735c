//! Which of an upstream's tools each entry of its `tools` table is for.
//!
//! An entry names a tool as its server does, or as the gate lists it. Where that leaves a doubt
//! about an entry that asks for approval, more tools need approval, never fewer.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

type Fields = Map<String, Value>;

#[derive(Default)]
pub struct Overrides {
    /// By the server's own names.
    pub by_tool: BTreeMap<String, Fields>,
    /// Whether an entry that asks for approval matches no tool, and so may have been meant for any.
    pub all_need_approval: bool,
    pub warnings: Vec<String>,
}

impl Overrides {
    /// `names` are the server's own.
    pub fn new(entries: &BTreeMap<String, Fields>, prefix: &str, names: &BTreeSet<&str>) -> Self {
        let mut overrides = Self::default();
        // Those that ask for approval come last, so that no other entry for the tool undoes that.
        let (guarding, others): (Vec<_>, Vec<_>) = entries
            .iter()
            .partition(|(_, fields)| asks_for_approval(fields));
        for (entry, fields) in others.into_iter().chain(guarding) {
            let own = names.get(entry.as_str()).copied();
            let listed = entry
                .strip_prefix(prefix)
                .and_then(|name| names.get(name).copied());
            let asks = asks_for_approval(fields);
            match (own, listed) {
                (Some(own), Some(listed)) if own != listed && asks => {
                    overrides.lay(own, fields.clone());
                    let approval = fields
                        .clone()
                        .into_iter()
                        .filter(|(key, _)| key == "approval");
                    overrides.lay(listed, approval);
                    overrides.warnings.push(format!(
                        "tools.{entry} is the server's name for one tool and the gate's for another, so both need approval"
                    ));
                }
                (Some(name), _) | (None, Some(name)) => overrides.lay(name, fields.clone()),
                (None, None) if asks => {
                    overrides.all_need_approval = true;
                    overrides.warnings.push(format!(
                        "tools.{entry} asks for approval but names no tool that is offered, so every tool of this upstream needs approval"
                    ));
                }
                (None, None) => overrides
                    .warnings
                    .push(format!("tools.{entry} names no tool that is offered")),
            }
        }
        overrides
    }

    fn lay(&mut self, tool: &str, fields: impl IntoIterator<Item = (String, Value)>) {
        self.by_tool
            .entry(tool.to_owned())
            .or_default()
            .extend(fields);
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

    fn matched(entries: Value) -> (Value, bool) {
        let names = BTreeSet::from(["delete", "read", "up_read"]);
        let found = Overrides::new(&serde_json::from_value(entries).unwrap(), "up_", &names);
        (json!(found.by_tool), found.all_need_approval)
    }

    #[test]
    fn an_entry_takes_either_name_and_in_doubt_asks_for_approval() {
        let (held, free) = (
            json!({"approval": {}}),
            json!({"approval": {"required": false}}),
        );
        for (entries, expected) in [
            (json!({"delete": held}), json!({"delete": held})),
            (json!({"up_delete": held}), json!({"delete": held})),
            (json!({"up_delete": free}), json!({"delete": free})),
            (
                json!({"delete": held, "up_delete": free}),
                json!({"delete": held}),
            ),
            (
                json!({"delete": free, "up_delete": held}),
                json!({"delete": held}),
            ),
            (
                json!({"up_read": held}),
                json!({"read": held, "up_read": held}),
            ),
            (json!({"up_read": free}), json!({"up_read": free})),
            (json!({"typo": free}), json!({})),
        ] {
            assert_eq!(matched(entries), (expected, false));
        }
        assert_eq!(matched(json!({"typo": held})), (json!({}), true));
    }
}
