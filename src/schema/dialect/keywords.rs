//! The keywords that schemas use: what each holds, and in which drafts it has an effect.

use std::{collections::HashMap, sync::LazyLock};

use jsonschema::Draft::{self, Draft4, Draft6, Draft7, Draft201909, Draft202012};

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// A schema, or a list of them.
    Schemas,
    /// Schemas by name.
    NamedSchemas,
    Number,
    Flag,
    /// An annotation that the meta-schemas want as a string.
    Text,
    /// Anything at all, null included.
    Data,
    Other,
}

const KEYWORDS: [(Holds, Draft, &str); 18] = [
    (
        Holds::Schemas,
        Draft4,
        "items additionalItems additionalProperties allOf anyOf oneOf not",
    ),
    (Holds::Schemas, Draft6, "contains propertyNames"),
    (Holds::Schemas, Draft7, "if then else"),
    (
        Holds::Schemas,
        Draft201909,
        "unevaluatedItems unevaluatedProperties contentSchema",
    ),
    (Holds::Schemas, Draft202012, "prefixItems"),
    (
        Holds::NamedSchemas,
        Draft4,
        "properties patternProperties definitions $defs dependencies",
    ),
    (Holds::NamedSchemas, Draft201909, "dependentSchemas"),
    (
        Holds::Number,
        Draft4,
        "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties",
    ),
    (Holds::Number, Draft201909, "minContains maxContains"),
    (
        Holds::Flag,
        Draft4,
        "uniqueItems nullable readOnly writeOnly deprecated",
    ),
    (
        Holds::Text,
        Draft4,
        "title description $comment format contentEncoding contentMediaType",
    ),
    (Holds::Data, Draft4, "default"),
    (Holds::Data, Draft6, "const"),
    (
        Holds::Other,
        Draft4,
        "type enum required pattern examples example $schema $ref $id id",
    ),
    (
        Holds::Other,
        Draft201909,
        "dependentRequired $anchor $vocabulary $recursiveRef $recursiveAnchor",
    ),
    (Holds::Other, Draft202012, "$dynamicRef $dynamicAnchor"),
    // OpenAPI's and Gemini's annotations, known so that they raise no warning.
    (
        Holds::Other,
        Draft4,
        "discriminator externalDocs xml propertyOrdering",
    ),
    (Holds::Other, Draft4, "ref defs divisibleBy"),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    KEYWORDS.iter().flat_map(|(.., names)| names.split(' '))
}

fn entry(keyword: &str) -> Option<(Holds, Draft)> {
    static BY_NAME: LazyLock<HashMap<&str, (Holds, Draft)>> = LazyLock::new(|| {
        KEYWORDS
            .iter()
            .flat_map(|(holds, since, names)| names.split(' ').map(|name| (name, (*holds, *since))))
            .collect()
    });
    BY_NAME.get(keyword).copied()
}

pub fn holds(keyword: &str) -> Option<Holds> {
    entry(keyword).map(|(holds, _)| holds)
}

pub fn applies_in(keyword: &str, draft: Draft) -> bool {
    entry(keyword).is_some_and(|(_, since)| {
        if keyword.starts_with("$recursive") {
            draft == since
        } else {
            draft >= since
        }
    })
}

/// Whether a keyword can make a value invalid.
pub fn constrains(keyword: &str) -> bool {
    match holds(keyword) {
        Some(Holds::Schemas | Holds::NamedSchemas | Holds::Number) => {
            !matches!(keyword, "definitions" | "$defs" | "contentSchema")
        }
        _ => matches!(
            keyword,
            "type"
                | "enum"
                | "const"
                | "required"
                | "pattern"
                | "uniqueItems"
                | "dependentRequired"
                | "$dynamicRef"
                | "$recursiveRef"
        ),
    }
}

/// The drafts, with their addresses and the marks by which a loose spelling names them.
pub const DRAFTS: [(Draft, &str, &[&str]); 5] = [
    (
        Draft202012,
        "https://json-schema.org/draft/2020-12/schema",
        &["2020"],
    ),
    (
        Draft201909,
        "https://json-schema.org/draft/2019-09/schema",
        &["2019"],
    ),
    (
        Draft7,
        "http://json-schema.org/draft-07/schema#",
        &["draft07", "draft7"],
    ),
    (
        Draft6,
        "http://json-schema.org/draft-06/schema#",
        &["draft06", "draft6"],
    ),
    (
        Draft4,
        "http://json-schema.org/draft-04/schema#",
        &["draft04", "draft4", "draft05", "draft5"],
    ),
];
