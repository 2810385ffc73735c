//! What the schema layer tells its callers.
//!
//! Every message is one line. Text that a model wrote enters it only through [`one_line`], which
//! shortens it and escapes control characters.

use std::{borrow::Cow, fmt::Write};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::params::{KEYWORDS, Message, Params};
use super::pointer::child;

/// Why a schema was rejected.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct SchemaError {
    /// A JSON Pointer into the schema as its author wrote it.
    pub pointer: String,
    pub message: String,
}

impl SchemaError {
    pub(super) fn new(pointer: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            message: message.into(),
        }
    }
}

/// Something in a schema that was rewritten, or that its author may not have meant.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Warning {
    /// A JSON Pointer into the schema.
    pub path: String,
    /// For the schema's author.
    pub message: String,
}

/// One thing that is wrong with the arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Issue {
    /// A JSON Pointer into the arguments.
    pub path: String,
    /// The JSON Schema keyword that failed, or `parse`, `limit` or `request`.
    pub keyword: String,
    /// In English, as the model reads it.
    pub message: String,
    /// The message's facts, to word it in another language. An earlier version stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<Params>,
}

impl Issue {
    pub fn new(path: String, keyword: &'static str, message: Message) -> Self {
        debug_assert!(KEYWORDS.contains(&keyword), "{keyword} is not in KEYWORDS");
        Self {
            path,
            keyword: keyword.to_owned(),
            message: message.text,
            params: Some(message.params),
        }
    }

    pub(super) fn append(&mut self, note: Message) {
        self.message += &note.text;
        self.params = Some(self.params.take().unwrap_or_default().and(note.params));
    }

    /// This issue as a parameter of another, whose message already has its words.
    pub(super) fn nested(&self) -> Params {
        Params::default()
            .with("path", &self.path)
            .with("keyword", &self.keyword)
            .with("params", &self.params)
    }

    /// The message without the part that depends on the rest of the value. It goes by the
    /// words, since a stored issue may have nothing else.
    pub fn gist(&self) -> &str {
        let message = self.message.as_str();
        let end = match self.keyword.as_str() {
            "enum" | "propertyNames" | "anyOf" | "oneOf" => message.find(": "),
            "type" => [", not a", ", one of", ", but"]
                .iter()
                .filter_map(|it| message.find(it))
                .min(),
            "uniqueItems" => message.find(" ("),
            "required" | "additionalProperties" | "unevaluatedProperties" => {
                message.find("' (").map(|quote| quote + 1)
            }
            _ => None,
        };
        end.and_then(|end| message.get(..end)).unwrap_or(message)
    }
}

/// One change made to the arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Repair {
    /// A JSON Pointer into the repaired arguments.
    pub path: String,
    /// Stable, such as `code_fence`, `trailing_comma` or `parsed_string`.
    pub kind: String,
    /// What was done, in English.
    pub message: String,
    /// The `key` that was renamed, nested or removed. Other kinds of repair have no parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<Params>,
}

/// Issues past the limit of one message.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Omitted {
    /// How many were left out.
    pub count: usize,
    /// False when counting ran out of time, so that `count` is a lower bound.
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    Parse,
    Invalid,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// Never empty.
    pub issues: Vec<Issue>,
    pub omitted: Option<Omitted>,
    /// JSON text of an object that passes.
    pub suggested: Option<String>,
    /// A closing line, where the issues do not already say what to change.
    pub hint: Option<String>,
}

impl Failure {
    pub fn new(kind: FailureKind, issues: Vec<Issue>) -> Self {
        Self {
            kind,
            issues,
            omitted: None,
            suggested: None,
            hint: None,
        }
    }
}

#[derive(Debug)]
pub struct Verdict<'a> {
    /// The JSON text that was validated; `None` only for [`FailureKind::Parse`].
    pub arguments: Option<Cow<'a, str>>,
    /// The repairs that were applied.
    pub repairs: Vec<Repair>,
    pub failure: Option<Failure>,
}

/// A path into a value. It lives on the stack, and becomes a string only when it is reported.
#[derive(Clone, Copy)]
pub enum Path<'p> {
    Root,
    Key(&'p Path<'p>, &'p str),
    Index(&'p Path<'p>, usize),
}

impl Path<'_> {
    pub fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Key(parent, key) => child(parent.pointer(), &one_line(key, 128)),
            Self::Index(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

/// At most `max` characters of `text`, on one line.
pub fn one_line(text: &str, max: usize) -> Cow<'_, str> {
    let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    if text.len() <= max && !text.contains(breaks_line) {
        return Cow::Borrowed(text);
    }
    let mut line = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(max) {
        match character {
            '\n' | '\r' | '\t' => line.extend(character.escape_default()),
            c if breaks_line(c) => _ = write!(line, "\\u{:04x}", u32::from(c)),
            c => line.push(c),
        }
    }
    if characters.next().is_some() {
        line.push('…');
    }
    Cow::Owned(line)
}

/// A name in single quotes, as Ajv prints it.
pub fn quoted(name: &str) -> String {
    format!("'{}'", one_line(name, 80))
}

/// The closing words of a message about a typo, if there is a candidate.
pub fn did_you_mean(meant: Option<&str>) -> String {
    meant.map_or_else(String::new, |name| {
        format!(" (did you mean {}?)", quoted(name))
    })
}

/// The closing line of a message, if there are any steps.
pub fn to_fix(steps: &[String]) -> Option<String> {
    (!steps.is_empty()).then(|| format!("To fix: {}.", steps.join("; ")))
}
