//! The formats that are asserted: those of draft 2020-12, whatever draft a schema names.

use std::sync::OnceLock;

use jsonschema::{Validator, json::Node as _};
use serde_json::Value;

use super::metered::{Metered, MeteredText};
use crate::schema::{
    budget,
    text::{self, Node},
};

/// Each name, with an example where models go wrong without one.
const FORMATS: [(&str, Option<&str>); 19] = [
    ("date", Some("2025-01-31")),
    ("date-time", Some("2025-01-31T09:30:00Z")),
    ("duration", Some("P1DT2H30M")),
    ("email", None),
    ("hostname", None),
    ("idn-email", None),
    ("idn-hostname", None),
    ("ipv4", None),
    ("ipv6", None),
    ("iri", None),
    ("iri-reference", None),
    ("json-pointer", Some("/items/0")),
    ("regex", None),
    ("relative-json-pointer", None),
    ("time", Some("09:30:00Z")),
    ("uri", Some("https://example.com/page")),
    ("uri-reference", None),
    ("uri-template", None),
    ("uuid", None),
];

static VALIDATORS: [OnceLock<Option<Box<Validator<MeteredText>>>>; FORMATS.len()] =
    [const { OnceLock::new() }; FORMATS.len()];

#[derive(Clone, Copy)]
pub struct Format(usize);

impl Format {
    pub fn names() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|(name, _)| *name)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::names().position(|known| known == name).map(Self)
    }

    pub fn name(self) -> &'static str {
        FORMATS[self.0].0
    }

    pub fn example(self) -> Option<&'static str> {
        FORMATS[self.0].1
    }

    pub fn is_valid(self, value: Node) -> bool {
        /// The checks of `regex` and `idn-*` take more than linear time, so their input is limited.
        /// No real value comes near the limit.
        const MAX_PARSED_BYTES: usize = 16 * 1024;
        if !value.is_string() {
            return true;
        }
        let text = text::bytes(value);
        if text.len() > MAX_PARSED_BYTES
            && (self.name() == "regex" || self.name().starts_with("idn-"))
        {
            return budget::stop(budget::StopReason::TooLong(text.as_ptr().addr()));
        }
        let validator = VALIDATORS[self.0].get_or_init(|| {
            let schema = serde_json::json!({ "format": self.name() });
            jsonschema::options_for()
                .offline()
                .should_validate_formats(true)
                .build(&schema)
                .ok()
                .map(Box::new)
        });
        let passes = |value: Node| {
            (validator.as_ref()).is_some_and(|it| it.is_valid(Metered::new(value, false)))
        };
        let passes_unreserved = || {
            let string = Value::from(self.without_reserved_hyphens(&value.as_string()?)?);
            text::with_value(&string.to_string(), 1, passes).ok()
        };
        budget::spend(text.len()) && (passes(value) || passes_unreserved() == Some(true))
    }

    /// The validator refuses hyphens in a label's third and fourth places, which IDNA reserves.
    /// RFC 1123 allows them, and hosts such as `db--eu.example.com` exist. So this gives the string
    /// with a letter for the first of the two, unless the label claims to be Punycode.
    fn without_reserved_hyphens(self, string: &str) -> Option<String> {
        let start = match self.name() {
            "hostname" | "idn-hostname" => 0,
            "email" | "idn-email" => string.rfind('@')? + 1,
            _ => return None,
        };
        let (local, host) = string.split_at(start);
        // Far longer than any host name, even one that is not in ASCII.
        if host.len() > 4096 || !host.contains("--") {
            return None;
        }
        let labels = host.split('.').map(|label| {
            let mut label = label.to_ascii_lowercase();
            if label.is_ascii() && label.get(2..4) == Some("--") && !label.starts_with("xn") {
                label.replace_range(2..3, "a");
            }
            label
        });
        Some(local.to_owned() + &labels.collect::<Vec<_>>().join("."))
    }
}
