//! A definition less some of its parts. It is reached by a reference, so that it is made once and
//! may be part of a cycle, like any other.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::properties::Names;
use crate::schema::Keywords;

#[derive(Clone, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Variant {
    /// Properties that it lacks.
    pub without: Names,
    /// Whether it is a parent as its children inherit it: without the list of those children.
    pub is_base: bool,
}

/// What becomes one entry of `$defs`.
#[derive(Clone, Eq, Hash, PartialEq)]
pub struct Reference {
    /// The `$ref`, as the document has it.
    pub uri: String,
    pub variant: Variant,
}

impl Variant {
    /// Holds the variant beside a `$ref`, until that schema is converted.
    pub const KEYWORD: &str = "x-toolgate-variant";

    pub fn take(keywords: &mut Keywords) -> Self {
        let written = keywords.shift_remove(Self::KEYWORD);
        (written.and_then(|it| Self::deserialize(it).ok())).unwrap_or_default()
    }

    /// Changes what the `$ref` among `keywords` stands for.
    pub fn change(keywords: &mut Keywords, change: impl FnOnce(&mut Self)) {
        let mut variant = Self::take(keywords);
        change(&mut variant);
        keywords.insert(Self::KEYWORD.into(), json!(variant));
    }
}
