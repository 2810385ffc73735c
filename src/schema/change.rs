//! The kinds of repair, and how each is worded.

use super::{
    params::Params,
    report::{Path, Repair, one_line, to_fix},
};

/// A call that needs more repairs than this is not repaired at all, because every repair must be
/// reported.
pub const MAX_CHANGES: usize = 10_000;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
#[cfg_attr(test, derive(utoipa::ToSchema), schema(rename_all = "snake_case"))]
pub enum Kind {
    CodeFence,
    Prose,
    DoubleEncoding,
    GluedObject,
    PythonLiteral,
    RawNewline,
    TrailingComma,
    SurplusBracket,
    RepeatedKey,
    ParsedString,
    IntegerToString,
    ObjectToString,
    ValueToList,
    ObjectToList,
    ListToObject,
    FlattenedKey,
    EmptyOptional,
    KeyStyle,
    EnumCase,
    EnumSpelling,
    WrapperKey,
    WholeNumber,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The repair's name, a description of what it did, and advice for the model if its issues do
    /// not already give it.
    fn words(self) -> (&'static str, &'static str, Option<&'static str>) {
        match self {
            Self::CodeFence => (
                "code_fence",
                "removed a Markdown fence",
                Some("leave out the Markdown fence"),
            ),
            Self::Prose => (
                "prose",
                "removed text around the object",
                Some("leave out the text around the object"),
            ),
            Self::DoubleEncoding => (
                "double_encoding",
                "decoded JSON that was encoded twice",
                Some("encode the object once, not twice"),
            ),
            Self::GluedObject => (
                "glued_object",
                "removed an empty or identical object in front",
                Some("send one object only"),
            ),
            Self::PythonLiteral => (
                "python_literal",
                "rewrote Python literals as JSON",
                Some("write JSON, with double quotes, true, false and null"),
            ),
            Self::RawNewline => (
                "raw_newline",
                "escaped line breaks or tabs in a string",
                Some("write line breaks and tabs in strings as \\n and \\t"),
            ),
            Self::TrailingComma => (
                "trailing_comma",
                "removed a trailing comma",
                Some("leave out the trailing comma"),
            ),
            Self::SurplusBracket => (
                "surplus_bracket",
                "removed surplus braces or brackets",
                Some("leave out the surplus braces or brackets"),
            ),
            Self::RepeatedKey => (
                "repeated_key",
                "removed a key repeated with the same value",
                None,
            ),
            Self::ParsedString => (
                "parsed_string",
                "read the JSON value that the string held",
                Some("send the value itself, without quotes around it"),
            ),
            Self::IntegerToString => (
                "integer_to_string",
                "wrote the integer as a string",
                Some("put the value in quotes"),
            ),
            Self::ObjectToString => (
                "object_to_string",
                "wrote the object as JSON text",
                Some("send the JSON as a string"),
            ),
            Self::ValueToList => (
                "value_to_list",
                "put the value in a list",
                Some("put the value in a list"),
            ),
            Self::ObjectToList => (
                "object_to_list",
                "read the list that the object stood for",
                Some("send the items directly in [ ], without keys"),
            ),
            Self::ListToObject => (
                "list_to_object",
                "read an empty list as an empty object",
                None,
            ),
            Self::FlattenedKey => (
                "flattened_key",
                "nested the value of the key",
                Some("send nested objects and lists, not a path such as"),
            ),
            Self::EmptyOptional => (
                "empty_optional",
                "left out an optional that was null or empty",
                Some("leave out an optional property that has no value"),
            ),
            Self::KeyStyle => ("key_style", "renamed the key", None),
            Self::EnumCase => ("enum_case", "corrected the letter case", None),
            Self::EnumSpelling => ("enum_spelling", "wrote the value as it is listed", None),
            Self::WrapperKey => (
                "wrapper_key",
                "removed the wrapper key",
                Some("send the properties directly, without the wrapper key"),
            ),
            Self::WholeNumber => (
                "whole_number",
                "wrote a whole number without its fraction",
                None,
            ),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub kind: Kind,
    pub path: String,
    /// The key that was renamed or removed, on one line.
    key: Option<String>,
}

impl Change {
    pub fn new(kind: Kind, path: &Path) -> Self {
        Self {
            kind,
            path: path.pointer(),
            key: None,
        }
    }

    /// For a change to text that was found at `path`.
    pub fn below(self, path: &Path) -> Self {
        Self {
            path: path.pointer() + &self.path,
            ..self
        }
    }

    pub fn of_key(kind: Kind, path: &Path, key: &str) -> Self {
        Self {
            key: Some(one_line(key, 80).into_owned()),
            ..Self::new(kind, path)
        }
    }

    /// What follows the words of its kind.
    fn subject(&self) -> String {
        (self.key.as_ref()).map_or_else(String::new, |key| format!(" '{key}'"))
    }
}

impl From<Change> for Repair {
    fn from(change: Change) -> Self {
        let (kind, done, _) = change.kind.words();
        Self {
            kind: kind.to_owned(),
            message: format!("{done}{}", change.subject()),
            path: change.path,
            params: change.key.map(|key| Params::default().with("key", key)),
        }
    }
}

/// One line that tells a model how to make these changes itself.
pub fn hint(changes: &[Change]) -> Option<String> {
    let mut seen = Vec::new();
    let mut steps = Vec::new();
    for change in changes {
        if let (_, _, Some(advice)) = change.kind.words()
            && !seen.contains(&change.kind)
        {
            seen.push(change.kind);
            let alone = changes
                .iter()
                .filter(|other| other.kind == change.kind)
                .count()
                == 1;
            let place = match change.path.as_str() {
                "" => String::new(),
                path if alone => format!(" ({path})"),
                path => format!(" ({path} and others)"),
            };
            steps.push(format!("{advice}{}{place}", change.subject()));
        }
    }
    to_fix(&steps)
}
