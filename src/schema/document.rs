//! Whether a string in a schema holds a document, so that an object sent for it means its JSON text.
//! For any other string, such as an address or an id, that would be a guess.

use serde_json::Value;

/// Wherever they stand in a description, these say that the value is JSON text.
const ENCODED: &str = "json stringified";
/// After "JSON", these leave no doubt, whatever came before.
const TEXT: &str = "string text encoded";
/// These say so at the end of a name, or at the start of a description.
const DOCUMENT: &str = "content contents body payload";
/// The value only points to a document, or is a part of one.
const REFERENCE: &str = "id ids identifier path paths pointer url uri link name names filename key \
    field type hash format file files";
const NEGATION: &str = "not no non never without";
/// "The file's new content" still starts with what it is.
const LEADING_WORDS: usize = 5;
const READ_WORDS: usize = 100;

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ')
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// The words of a text or of a name, in any style.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_alphanumeric());
        let end = rest
            .chars()
            .zip(rest.char_indices().skip(1))
            .find(|(last, (_, next))| {
                !next.is_alphanumeric() || last.is_lowercase() && next.is_uppercase()
            });
        let word;
        (word, rest) = rest.split_at(end.map_or(rest.len(), |(_, (at, _))| at));
        Some(word).filter(|word| !word.is_empty())
    })
}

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

/// A word for a reference outweighs its neighbours: "Path to the JSON" is a path, and so is "A JSON path".
fn by_description(description: &str) -> Option<bool> {
    let words: Vec<_> = words(description).take(READ_WORDS).collect();
    let is = |index: usize, list| words.get(index).is_some_and(|word| is_among(word, list));
    let mut is_reference = false;
    for index in 0..words.len() {
        if is(index, ENCODED) && (1..=2).any(|back| is(index.wrapping_sub(back), NEGATION)) {
            return Some(false);
        }
        let is_document = is(index, ENCODED) || is(index, DOCUMENT) && index < LEADING_WORDS;
        if is(index, ENCODED) && (is(index + 1, TEXT) || is(index.wrapping_sub(1), "as"))
            || is_document && !is_reference && !is(index + 1, REFERENCE)
        {
            return Some(true);
        }
        // A file may be named, or it may be what the content is of.
        is_reference |= is(index, REFERENCE) && !is(index, "file files");
    }
    None
}

/// `content` and `request_body` are documents; `content_type` and `json_path` are not.
pub fn by_name(name: &str) -> bool {
    let words: Vec<_> = words(name).take(READ_WORDS).collect();
    match words[..] {
        [.., last]
            if [ENCODED, DOCUMENT, "document"]
                .iter()
                .any(|list| is_among(last, list)) =>
        {
            true
        }
        [first, last] => is_among(first, ENCODED) && is_among(last, "data text string str"),
        _ => false,
    }
}
