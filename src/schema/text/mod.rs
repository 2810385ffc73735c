//! Reading JSON text.
//!
//! Text is unambiguous only if every parser would read the same value from it: no repeated key, no
//! half of a surrogate pair, no key that `serde_json` reserves. Such text is scanned once and never
//! becomes a tree. Anything else goes to the lenient reader, which repairs it or says why not.

mod arguments;
mod canonical;
mod extract;
mod lenient;
mod request;
mod scan;

pub use arguments::{Arguments, ONE_OBJECT, Parsed, Repaired, canonical, compact};
pub use canonical::{Style, push_string, rewritten, without_spacing};
pub use lenient::repair_json;
pub use request::{RequestError, ShapeError, read_call, read_call_with};
pub use scan::{Node, bytes, elements, is_unambiguous, member, members, pointer_to, raw, scan};

use serde_json::Value;

use super::{change::Kind, report::Issue};

/// The deepest nesting that the scanner reads.
pub const MAX_NESTING: usize = 127;

/// Why [`read_value`] rejected a text.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    /// The text is malformed, nested too deeply, or read differently by different parsers.
    #[error("{}", with_path(.0))]
    Invalid(Issue),
    #[error(transparent)]
    Deserialize(#[from] serde_json::Error),
}

fn with_path(issue: &Issue) -> String {
    match issue.path.as_str() {
        "" => issue.message.clone(),
        path => format!("{path}: {}", issue.message),
    }
}

/// Reads JSON text strictly. A key repeated with the same value is unambiguous, and is accepted.
pub fn read_value(json_text: &str) -> Result<Value, JsonError> {
    check_text(json_text)?;
    Ok(serde_json::from_str(json_text)?)
}

/// Checks the text as [`read_value`] does, without building a value.
pub fn check_text(json_text: &str) -> Result<(), JsonError> {
    with_value(json_text, MAX_NESTING, |_| ()).map_err(JsonError::Invalid)
}

/// Calls `f` with the value in `text`, if it is unambiguous or only repeats a key with the same
/// value.
pub fn with_value<R>(text: &str, nesting: usize, f: impl FnOnce(Node) -> R) -> Result<R, Issue> {
    let document = scan(text.as_bytes());
    if let Ok(document) = &document
        && is_unambiguous(document.root(), nesting)
    {
        return Ok(f(document.root()));
    }
    let repaired = repair_json(text, nesting)?;
    match document {
        Ok(document)
            if repaired
                .changes
                .iter()
                .all(|change| change.kind == Kind::RepeatedKey) =>
        {
            Ok(f(document.root()))
        }
        other => Err(repaired.issue(text, other.err())),
    }
}
