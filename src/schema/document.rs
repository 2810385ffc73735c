//! Whether a string in a schema holds a document, so that an object sent for it means its JSON text.
//! For any other string, such as an address or an id, that would be a guess.

use serde_json::Value;

use super::words::{is_among, words};

const JSON: &str = "json stringified";
/// Beside "JSON", these say that the value itself is JSON text.
const BEFORE_JSON: &str = "as serialized serialised";
const AFTER_JSON: &str = "string text encoded serialized serialised formatted stringified";
/// What a document is called, at the end of a name or of a description's subject.
const DOCUMENT: &str = "content contents body payload";
/// The value only points to a document, or says something about one.
const REFERENCE: &str = "id ids identifier path paths pointer url uri link name names filename file files \
    key field type hash address email recipient";
const NEGATION: &str = "not no non never without";
/// These end a description's subject.
const LINKS: &str = "of to for in into from with as at on by that which where when whose or and";
const MAX_WORDS: usize = 100;

/// What a subschema's media type or description says; none if they do not tell.
pub fn by_annotations(schema: &Value) -> Option<bool> {
    let says = |keyword| Some(schema.get(keyword)?.as_str()?.to_ascii_lowercase());
    if says("contentEncoding").is_some() {
        return Some(false);
    }
    match says("contentMediaType").filter(|kind| !kind.starts_with("text/plain")) {
        // JSON is YAML too.
        Some(kind) => Some(kind.contains("json") || kind.contains("yaml")),
        None if says("format").is_some_and(|format| format == "json") => Some(true),
        None => by_description(schema.get("description")?.as_str()?),
    }
}

/// Decides mainly by the description's subject: "The file's content" is a document, but "Recipient
/// of the payload" is not.
fn by_description(description: &str) -> Option<bool> {
    let clause = description.split([',', '.', ';', ':', '(', '\n']).next()?;
    let subject = words(clause).take_while(|word| !is_among(word, LINKS));
    let subject: Vec<_> = subject.take(MAX_WORDS).collect();
    let ends_in = |list| subject.last().is_some_and(|last| is_among(last, list));
    let all: Vec<_> = words(description).take(MAX_WORDS).collect();
    let has_pair = |first, second| {
        (all.windows(2)).any(|pair| is_among(pair[0], first) && is_among(pair[1], second))
    };
    let is_negated = |three: &[&str]| is_among(three[0], NEGATION) && is_among(three[2], JSON);
    if ends_in(REFERENCE) || has_pair(NEGATION, JSON) || all.windows(3).any(is_negated) {
        return Some(false);
    }
    let is_document = ends_in(DOCUMENT)
        || subject.iter().any(|word| is_among(word, JSON))
        || has_pair(BEFORE_JSON, JSON)
        || has_pair(JSON, AFTER_JSON);
    is_document.then_some(true)
}

/// `content` and `request_body` are documents; `content_type` and `json_path` are not.
pub fn by_name(name: &str) -> bool {
    let words: Vec<_> = words(name).take(MAX_WORDS).collect();
    match words[..] {
        [.., last]
            if [JSON, DOCUMENT, "document"]
                .iter()
                .any(|list| is_among(last, list)) =>
        {
            true
        }
        [first, last] => is_among(first, JSON) && is_among(last, "data text string str"),
        _ => false,
    }
}
