//! A definition less some of its parts. It is written as a reference, so that it is made once and
//! may be part of a cycle, like any other.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::properties::Names;

/// No reference in a document has one.
const MARK: char = '\n';

#[derive(Default, Deserialize, Serialize)]
pub struct Variant {
    /// Properties that it lacks.
    pub without: Names,
    /// Whether it is a parent as its children inherit it: without the list of those children.
    pub is_base: bool,
}

/// The document's own reference within `reference`.
pub fn original(reference: &str) -> &str {
    reference.split(MARK).next().unwrap_or_default()
}

impl Variant {
    pub fn of(reference: &str) -> Self {
        let written = reference.split_once(MARK);
        (written.and_then(|(_, text)| serde_json::from_str(text).ok())).unwrap_or_default()
    }

    pub fn change(reference: &mut String, change: impl FnOnce(&mut Self)) {
        let mut variant = Self::of(reference);
        change(&mut variant);
        *reference = format!("{}{MARK}{}", original(reference), json!(variant));
    }
}
