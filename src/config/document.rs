//! Files as JSON values. Errors give the line but never quote it, since it may hold a secret.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", .path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: io::Error,
}

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    /// Holds only the parser's message, because its error also quotes the line.
    #[error("line {line}: {message}{hint}")]
    Toml {
        line: usize,
        message: String,
        hint: SpaceHint,
    },
    #[error("not valid JSON: {cause}{hint}")]
    Json {
        cause: serde_json::Error,
        hint: SpaceHint,
    },
    #[error("{cause}{hint}")]
    Yaml {
        cause: Box<serde_saphyr::Error>,
        hint: SpaceHint,
    },
}

/// The line and character of a non-ASCII space near a syntax error, such as one pasted from a web
/// page. Displays as nothing if there is none.
#[derive(Debug)]
pub struct SpaceHint(Option<(usize, char)>);

impl SpaceHint {
    /// Searches `line` and the line before it.
    fn near(text: &str, line: usize) -> Self {
        let mut near = (1..=line).zip(text.lines()).skip(line.saturating_sub(2));
        Self(near.find_map(|(number, text)| {
            let space = text.chars().find(|c| c.is_whitespace() && !c.is_ascii())?;
            Some((number, space))
        }))
    }
}

impl fmt::Display for SpaceHint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((line, space)) = self.0 else {
            return Ok(());
        };
        let code = u32::from(space);
        write!(
            f,
            " (line {line} holds U+{code:04X}, which only looks like a space)"
        )
    }
}

pub fn read_text(path: &Path) -> Result<String, ReadError> {
    let text = std::fs::read_to_string(path).map_err(|cause| ReadError {
        path: path.to_owned(),
        cause,
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn parse_toml(text: &str) -> Result<Value, ParseError> {
    // TOML lets a parser keep CRLF inside multi-line strings. Normalise it, so that a tool's
    // definition does not depend on the line endings of its file.
    let text = text.replace("\r\n", "\n");
    let mut document = toml::from_str(&text).map_err(|error| {
        let line = line_at(&text, error.span().map_or(0, |span| span.start));
        ParseError::Toml {
            line,
            message: error.message().to_owned(),
            hint: SpaceHint::near(&text, line),
        }
    })?;
    dates_to_text(&mut document);
    Ok(document)
}

/// Turns TOML dates into strings: JSON has no date type, and serde would present them as tables.
fn dates_to_text(value: &mut Value) {
    match (toml::value::Datetime::deserialize(&*value), value) {
        (Ok(date), value) => *value = date.to_string().into(),
        (_, Value::Object(members)) => members.values_mut().for_each(dates_to_text),
        (_, Value::Array(items)) => items.iter_mut().for_each(dates_to_text),
        _ => {}
    }
}

pub fn parse_json(text: &str) -> Result<Value, ParseError> {
    serde_json::from_str(text).map_err(|cause| ParseError::Json {
        hint: SpaceHint::near(text, cause.line()),
        cause,
    })
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

pub fn parse_yaml(text: &str) -> Result<Value, ParseError> {
    read_yaml(text, yaml_options())
}

/// For an API's document, which may have millions of nodes, and odd values in examples that nobody reads.
pub fn parse_large_yaml(text: &str) -> Result<Value, ParseError> {
    let (mut options, mut budget) = (yaml_options(), serde_saphyr::Budget::default());
    // A node takes at least a byte of the text, unless an alias repeats it.
    budget.max_nodes += text.len();
    budget.max_events += 2 * text.len();
    budget.enforce_alias_anchor_ratio = false;
    options.budget = Some(budget);
    options.null_as_string = true;
    options.non_finite_float_policy = serde_saphyr::NonFiniteFloatPolicy::AsString;
    read_yaml(text, options)
}

fn yaml_options() -> serde_saphyr::Options {
    // Strict, so that `enum: [yes, no]` and a property named `y` stay text.
    serde_saphyr::options! { strict_booleans: true, with_snippet: false }
}

fn read_yaml(text: &str, options: serde_saphyr::Options) -> Result<Value, ParseError> {
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(0, |place| place.line());
        ParseError::Yaml {
            cause: Box::new(error),
            hint: SpaceHint::near(text, line as usize),
        }
    })
}
