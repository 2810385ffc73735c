//! Values listed twice, which mean nothing more but which meta-schemas and providers refuse.

use std::collections::HashSet;

use serde_json::Value;

use super::{MAX_WARNINGS, SchemaObject};
use crate::schema::{
    pointer::child,
    report::one_line,
    text::{self, MAX_NESTING, Style},
};

impl SchemaObject<'_> {
    pub(super) fn remove_repeats(&mut self) {
        for keyword in ["enum", "required", "dependencies", "dependentRequired"] {
            let at = self.pointer(keyword);
            let lists = match self.schema.get_mut(keyword) {
                Some(Value::Object(lists)) if keyword.starts_with("dependen") => lists
                    .iter_mut()
                    .map(|(name, list)| (child("", name), list))
                    .collect(),
                Some(list) => vec![(String::new(), list)],
                None => continue,
            };
            for (step, list) in lists {
                if let Some(repeated) = list.as_array_mut().and_then(keep_first_of_each)
                    && self.rewriter.warnings.len() <= MAX_WARNINGS
                {
                    let message = format!("{} is listed twice", one_line(&repeated, 80));
                    self.rewriter.warn(format!("{at}{step}"), message);
                }
            }
        }
    }
}

/// Returns the first value that was removed, as JSON text.
fn keep_first_of_each(list: &mut Vec<Value>) -> Option<String> {
    let (mut seen, mut repeated) = (HashSet::new(), None);
    list.retain(|value| {
        let written = value.to_string();
        // `1.0` repeats `1`, and the order of keys makes no difference.
        let by_value = |node: text::Node| text::rewritten(node, Style::ByValue);
        let respelt = (!value.is_string())
            .then(|| text::with_value(&written, MAX_NESTING, by_value).ok())
            .flatten();
        let is_new = seen.insert(respelt.unwrap_or_else(|| written.clone()));
        if !is_new {
            repeated.get_or_insert(written);
        }
        is_new
    });
    repeated
}
