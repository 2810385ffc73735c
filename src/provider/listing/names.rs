//! The property names that Anthropic rejects. A listing cannot rename them, so their author is told.

use serde_json::Value;

use super::parameters::adapt;
use crate::model::printable;
use crate::provider::Format;
use crate::schema::{Warning, child};

const MAX_LENGTH: usize = 64;
const MAX_WARNINGS: usize = 20;

/// `parameters` is standard JSON Schema text. Anthropic checks only the listed root's `properties`.
pub fn rejected_names(parameters: &str) -> Vec<Warning> {
    let listed = adapt(Format::Anthropic, parameters);
    let names = listed["properties"].as_object().into_iter().flatten();
    let mut rejected = (names.map(|(name, _)| name))
        .filter(|name| !is_accepted(name))
        .peekable();
    if rejected.peek().is_none() {
        return Vec::new();
    }
    let registered: Value = serde_json::from_str(parameters).unwrap_or_default();
    let warning = |name: &String| Warning {
        path: match registered["properties"].get(name) {
            Some(_) => child("/properties", name),
            // It has moved up from a branch.
            None => String::new(),
        },
        message: format!(
            "Anthropic refuses every request that lists the property name '{}': \
             use 1 to {MAX_LENGTH} ASCII letters, digits, '_', '.' or '-'",
            printable(name, 2 * MAX_LENGTH)
        ),
    };
    rejected.take(MAX_WARNINGS).map(warning).collect()
}

fn is_accepted(name: &str) -> bool {
    (1..=MAX_LENGTH).contains(&name.len())
        && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_names_at_the_listed_root_are_judged() {
        let (longest, too_long) = ("x".repeat(64), "x".repeat(65));
        let schema = json!({
            "properties": {"a/b": {}, "é": {}, "": {}, &too_long: {}, longest: {}, "a.B-9_": {"properties": {"$top": {}}}},
            "anyOf": [{"properties": {"ids[]": {}}}],
        });
        let warnings = rejected_names(&schema.to_string());
        let paths: Vec<_> = warnings
            .iter()
            .map(|it| it.path.replace("/properties", ""))
            .collect();
        assert_eq!(paths, ["/a~1b", "/é", "/", &format!("/{too_long}"), ""]);
        assert!(warnings[4].message.contains("'ids[]'"));
    }
}
