//! The `arguments` of a call, in either form: an object, or a string of JSON text.

use std::{borrow::Cow, collections::BTreeSet};

use jsonschema::{JsonType, json::Node as _};

use super::{
    MAX_NESTING,
    canonical::{Style, rewritten},
    extract::extract_arguments,
    lenient::repair_json,
    scan::{Node, elements, is_unambiguous, raw, scan},
};
use crate::schema::{
    change::{Change, Kind},
    params::{Message, Reason},
    report::{Issue, Path},
};

/// How a message ends if the arguments are no object at all.
pub const ONE_OBJECT: &str = "send the arguments as one JSON object";

/// The `arguments` member of a call, as it was sent.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    json: &'a str,
    scanned: Option<Node<'a>>,
}

/// Repaired JSON text, and the changes that were made.
pub struct Repaired {
    pub text: String,
    pub changes: Vec<Change>,
}

impl Repaired {
    /// The issue that `text` had before the repair. `error` is the scanner's, if it had one.
    pub fn issue(&self, text: &str, error: Option<serde_json::Error>) -> Issue {
        let repeated = self
            .changes
            .iter()
            .find(|change| change.kind == Kind::RepeatedKey);
        match (error, repeated) {
            (Some(error), _) => {
                let kinds: BTreeSet<_> = self.changes.iter().map(|change| change.kind).collect();
                let message =
                    Message::because(Reason::Repairable, format!("invalid JSON: {error}"))
                        .with("line", error.line())
                        .with("column", column_in_characters(text, &error))
                        .with(
                            "repairs",
                            kinds.into_iter().map(Kind::name).collect::<Vec<_>>(),
                        );
                Issue::new(String::new(), "parse", message)
            }
            (None, Some(change)) => Issue::new(
                change.path.clone(),
                "parse",
                Message::because(Reason::DuplicateKey, "duplicate key; send each key once"),
            ),
            (None, None) => not_an_object(JsonType::String),
        }
    }
}

/// `serde_json` counts bytes, and a person counts characters.
fn column_in_characters(text: &str, error: &serde_json::Error) -> usize {
    let line = text.split('\n').nth(error.line().saturating_sub(1));
    let starts = line.unwrap_or_default().char_indices();
    starts
        .take_while(|(at, _)| *at < error.column())
        .count()
        .max(1)
}

pub enum Parsed<'a, R> {
    /// The text of an object that needs no repair, and the callback's result for it.
    Unambiguous(Cow<'a, str>, R),
    /// The repaired object, and the issue to report if repair is off.
    Repairable(Repaired, Issue),
    Unreadable(Issue),
}

impl<'a> Arguments<'a> {
    /// `raw` is the member's JSON text, or empty when it is absent.
    pub fn from_json(raw: &'a str) -> Self {
        let json = raw.trim_ascii();
        Self {
            json: if json.is_empty() { "null" } else { json },
            scanned: None,
        }
    }

    pub(super) fn from_node(node: Node<'a>) -> Self {
        Self {
            json: raw(node),
            scanned: Some(node),
        }
    }

    pub fn as_sent(&self) -> &'a str {
        self.json
    }

    /// Calls `f` with the object, if its text needs no repair.
    pub(in crate::schema) fn read<R>(
        self,
        nesting: usize,
        f: impl FnOnce(Node) -> R,
    ) -> Parsed<'a, R> {
        if let Some(node) = self.scanned
            && node.as_object().is_some()
            && is_unambiguous(node, nesting)
        {
            return Parsed::Unambiguous(Cow::Borrowed(self.json), f(node));
        }
        match self.text() {
            Ok(text) => read_text(text, nesting, f),
            Err(issue) => Parsed::Unreadable(issue),
        }
    }

    /// The text that should hold the object.
    fn text(self) -> Result<Cow<'a, str>, Issue> {
        if !self.json.starts_with('"') {
            return Ok(Cow::Borrowed(if self.json == "null" {
                "{}"
            } else {
                self.json
            }));
        }
        let text: String = serde_json::from_str(self.json).map_err(|error| {
            repair_json(self.json, MAX_NESTING).map_or_else(
                |issue| issue,
                |repaired| repaired.issue(self.json, Some(error)),
            )
        })?;
        Ok(match text.trim_start_matches('\u{feff}').trim() {
            "" | "null" => Cow::Borrowed("{}"),
            trimmed if trimmed.len() < text.len() => Cow::Owned(trimmed.to_owned()),
            _ => Cow::Owned(text),
        })
    }
}

fn read_text<R>(text: Cow<'_, str>, nesting: usize, f: impl FnOnce(Node) -> R) -> Parsed<'_, R> {
    let error = match scan(text.as_bytes()) {
        Ok(document) => match document.root().json_type() {
            JsonType::Object if is_unambiguous(document.root(), nesting) => {
                let result = f(document.root());
                return Parsed::Unambiguous(text, result);
            }
            JsonType::Object | JsonType::String => None,
            // PHP has one empty array for both.
            JsonType::Array if elements(document.root()).next().is_none() => {
                let repaired = Repaired {
                    text: "{}".to_owned(),
                    changes: vec![Change::new(Kind::ListToObject, &Path::Root)],
                };
                return Parsed::Repairable(repaired, not_an_object(JsonType::Array));
            }
            other => return Parsed::Unreadable(not_an_object(other)),
        },
        Err(error) => Some(error),
    };
    match repair_to_object(&text, nesting, 3) {
        Ok(repaired) => {
            let issue = repaired.issue(&text, error);
            Parsed::Repairable(repaired, issue)
        }
        Err(_) if is_plain_text(&text) => Parsed::Unreadable(Issue::new(
            String::new(),
            "parse",
            Message::because(
                Reason::NotJson,
                format!("the text is not JSON: {ONE_OBJECT}"),
            ),
        )),
        Err(issue) => Parsed::Unreadable(issue),
    }
}

/// Whether the text neither opens like JSON nor has an object anywhere.
fn is_plain_text(text: &str) -> bool {
    !text.contains('{') && !text.starts_with('[') && scan(text.as_bytes()).is_err()
}

/// Repairs `text` into an object, through at most `layers` of needless encoding.
fn repair_to_object(text: &str, nesting: usize, layers: usize) -> Result<Repaired, Issue> {
    // Text that was encoded twice may have lost its outer quotes: `{\"a\": 1}`.
    let lost_quotes = text
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with("\\\""));
    let mut outer = match lost_quotes.then(|| repair_json(&format!("\"{text}\""), nesting)) {
        Some(Ok(string)) => string,
        _ => extract_arguments(text, nesting)?,
    };
    if outer.text.starts_with('{') {
        return Ok(outer);
    }
    match serde_json::from_str::<String>(&outer.text) {
        Ok(inner) if layers > 0 && inner.contains('{') => {
            let inner = repair_to_object(&inner, nesting, layers - 1)?;
            outer
                .changes
                .push(Change::new(Kind::DoubleEncoding, &Path::Root));
            outer.changes.extend(inner.changes);
            Ok(Repaired {
                text: inner.text,
                changes: outer.changes,
            })
        }
        _ => Err(not_an_object(
            scan(outer.text.as_bytes())
                .map_or(JsonType::String, |document| document.root().json_type()),
        )),
    }
}

fn not_an_object(found: JsonType) -> Issue {
    Issue::new(
        String::new(),
        "type",
        Message::new(format!("must be object, not {found}: {ONE_OBJECT}"))
            .with("type", "object")
            .with("sentType", found.to_string()),
    )
}

/// The same text for every spelling of the same arguments. Malformed or ambiguous arguments are
/// returned as sent.
pub fn canonical(arguments: Arguments<'_>) -> String {
    serialize(arguments, Style::SortedKeys)
}

/// Like [`canonical`], but keys keep their order.
pub fn compact(arguments: Arguments<'_>) -> String {
    serialize(arguments, Style::Compact)
}

fn serialize(arguments: Arguments<'_>, style: Style) -> String {
    match arguments.read(MAX_NESTING, |object| rewritten(object, style)) {
        Parsed::Unambiguous(_, text) => text,
        _ => arguments.json.to_owned(),
    }
}
