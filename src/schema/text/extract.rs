//! Finding the one object in a model's text.
//!
//! What is dropped around the object must be plain words. Anything there that could be a piece of
//! the arguments, such as a brace or a key, means that no repair is safe.

use super::{
    arguments::Repaired,
    lenient::{LenientReader, repair_json, same_value},
};
use crate::schema::{
    change::Kind,
    params::{Message, Reason},
    report::{Issue, Path},
};

/// Repairs text that should hold an object. The result may be another value, if that is all it holds.
pub fn extract_arguments(text: &str, nesting: usize) -> Result<Repaired, Issue> {
    let before = text.split_once('{').map(|(before, _)| before);
    let Some((before, lead)) = before.and_then(|before| Some((before, leading(before)?))) else {
        return repair_json(text, nesting);
    };
    let mut reader = LenientReader::new(text, nesting);
    reader.advance(before.len());
    let mut object = reader.read()?;
    while reader.rest().starts_with('{') {
        let next = reader.read()?;
        if object != "{}" && !same_value(&object, &next) {
            let message = "holds two different JSON objects; send one object for each call";
            let message = Message::because(Reason::TwoObjects, message);
            return Err(Issue::new(String::new(), "parse", message));
        }
        reader.note(Kind::GluedObject);
        object = next;
    }
    let surplus = |c: char| matches!(c, '}' | ']') || c.is_ascii_whitespace();
    let after = reader.rest().trim_start_matches(surplus);
    if after.len() < reader.rest().len() {
        reader.note(Kind::SurplusBracket);
    }
    // A comma or a quote after a brace too many shows that the object was closed too early.
    let is_clear = after.len() == reader.rest().len()
        || !after.starts_with([',', ')']) && !after.contains(['"', '\'']);
    let Some(trail) = trailing(after).filter(|_| is_clear) else {
        let why = "unexpected text after the object; send exactly one JSON object";
        return Err(reader.failure(&Path::Root, Message::because(Reason::TrailingText, why)));
    };
    for kind in lead.into_iter().chain(trail) {
        reader.note(kind);
    }
    Ok(Repaired {
        text: object,
        changes: reader.changes,
    })
}

fn leading(text: &str) -> Option<Vec<Kind>> {
    let is_head_of_json =
        text.trim_start().starts_with(['"', '\'']) || text.trim_end().ends_with('[');
    if is_head_of_json {
        None
    } else {
        surroundings(text)
    }
}

fn trailing(text: &str) -> Option<Vec<Kind>> {
    let goes_on = text.starts_with(['"', '\'', ':'])
        || text.starts_with(',') && text.contains([':', '=', '"', '\'']);
    if goes_on { None } else { surroundings(text) }
}

/// Whether `text` gives a name a literal value, as in `force: true` or `limit=5`.
fn assigns(text: &str) -> bool {
    text.match_indices([':', '=']).any(|(at, _)| {
        let (name, rest) = text.split_at(at);
        let value = rest.get(1..).unwrap_or_default().trim_start_matches(' ');
        let word = value
            .split(|c: char| !c.is_alphabetic())
            .next()
            .unwrap_or_default();
        // `line2` is a name, and the `10` of `10:30` is none.
        let stem =
            (name.trim_end_matches(' ')).trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        let unsigned = value.strip_prefix(['-', '+']).unwrap_or(value);
        let digits = unsigned.strip_prefix('.').unwrap_or(unsigned);
        stem.ends_with(char::is_alphabetic)
            && (digits.starts_with(|c: char| c.is_ascii_digit())
                || value.starts_with(['"', '\'', '['])
                || ["true", "false", "null", "none"]
                    .iter()
                    .any(|literal| literal.eq_ignore_ascii_case(word)))
    })
}

/// The kinds of repair that removing `text` counts as, or `None` if it may hold data.
fn surroundings(text: &str) -> Option<Vec<Kind>> {
    let mut kinds = Vec::new();
    let mut words = text;
    if let Some(at) = text.find("```").or_else(|| text.find("~~~")) {
        kinds.push(Kind::CodeFence);
        let (before, fence) = text.split_at(at);
        let after = fence
            .trim_start_matches(['`', '~'])
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        words = if before.trim().is_empty() {
            after
        } else {
            before
        };
    }
    let is_data = text.contains(['{', '}'])
        || text.contains("\":")
        || assigns(text)
        || text.matches('[').count() != text.matches(']').count()
        || !words.contains(char::is_alphabetic)
            && words.contains(|c: char| c.is_numeric() || c == '[');
    if !words.trim_matches([' ', '\n', '\r', '\t']).is_empty() {
        kinds.push(Kind::Prose);
    }
    (!is_data).then_some(kinds)
}
