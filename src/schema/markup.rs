//! What a chat template's tags and quotes leave behind in keys and strings.

use super::words::is_among;

const MAX_TAG_BYTES: usize = 64;
/// The opening tags of templates. Another, such as `<not>`, may have a meaning.
const OPENING_TAGS: &str = "arg_key arg_value arg argument key name value param parameter string item escape think tool_call";
const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];

/// Whether all of `text` is one tag without attributes, such as `</arg_key>` or `<|call|>`.
fn is_tag(text: &str) -> bool {
    let inner = text.strip_prefix('<').and_then(|it| it.strip_suffix('>'));
    inner.is_some_and(|inner| {
        text.len() <= MAX_TAG_BYTES
            && inner.starts_with(|c: char| c.is_alphabetic() || "/|｜".contains(c))
            && inner
                .chars()
                .all(|c| c.is_alphanumeric() || "/|｜▁_-:.\"".contains(c))
    })
}

fn leading_tag(text: &str) -> Option<&str> {
    let end = (text.bytes().take(MAX_TAG_BYTES)).position(|byte| byte == b'>')?;
    text.get(..=end).filter(|tag| is_tag(tag))
}

fn trailing_tag(text: &str) -> Option<&str> {
    let length = (text.bytes().rev().take(MAX_TAG_BYTES)).position(|byte| byte == b'<')?;
    text.get(text.len() - length - 1..).filter(|it| is_tag(it))
}

pub fn has_tag(text: &str) -> bool {
    (text.match_indices('<')).any(|(at, _)| text.get(at..).and_then(leading_tag).is_some())
}

/// `text` without the white space and a template's tags at its ends. Text that is only a tag stays.
pub fn untagged(mut text: &str) -> &str {
    let is_of_template = |tag: &&str| {
        let name = tag.trim_matches(['<', '>']);
        !name.starts_with(char::is_alphabetic) || is_among(name, OPENING_TAGS)
    };
    loop {
        text = text.trim();
        let rest = (leading_tag(text).filter(is_of_template))
            .and_then(|tag| text.strip_prefix(tag))
            .or_else(|| text.strip_suffix(trailing_tag(text).filter(is_of_template)?));
        match rest {
            Some(rest) if !rest.is_empty() => text = rest,
            _ => return text,
        }
    }
}

/// Like [`untagged`], and without one pair of quotes.
pub fn bare(text: &str) -> &str {
    let text = untagged(text);
    let unquoted = |(open, close): &(char, char)| text.strip_prefix(*open)?.strip_suffix(*close);
    QUOTES.iter().find_map(unquoted).map_or(text, str::trim)
}

/// The name in a key such as `city</arg_key>`, `<parameter=city>`, `<city>` or `"city":`.
pub fn bare_key(key: &str) -> &str {
    let key = bare(key.trim_end().trim_end_matches(':'));
    let attribute = (key.trim_start_matches('<').strip_prefix("parameter"))
        .and_then(|rest| rest.strip_prefix('=').or(rest.strip_prefix(" name=")));
    match attribute {
        Some(name) => bare(name.trim_end_matches('>')),
        None if is_tag(key) => key.trim_matches(['<', '>']),
        None => key,
    }
}

/// Whether a string runs on past its own end, and into the argument `name`.
///
/// A document may well hold `<title>` or `"title":`, so the markup has to be broken too.
pub fn swallows(text: &str, name: &str) -> bool {
    const MAX_PLACES: usize = 8;
    let is_named = |(before, after): &(&str, &str)| {
        before.ends_with(['"', '\'', '<', '=', '>']) && after.starts_with(['"', '\'', '>', '<'])
    };
    let is_broken = |(before, after): (&str, &str)| {
        let lead = before.trim_end_matches(['"', '\'']);
        let tag = lead.rsplit_once('<').map(|(_, tag)| tag);
        match tag.filter(|tag| tag.len() <= MAX_TAG_BYTES) {
            Some(tag) if tag.ends_with('=') && !tag.contains(['>', '\n']) => {
                tag.starts_with("parameter") || closes_unopened_tag(before)
            }
            Some(tag) if tag.is_empty() || tag.ends_with('>') => closes_unopened_tag(before),
            _ => {
                let lead = lead.trim_end();
                (after.starts_with("\":") || after.starts_with("':"))
                    && (lead.ends_with("\",") || lead.ends_with("',"))
                    && !before.contains('{')
            }
        }
    };
    (text.match_indices(name))
        .filter_map(|(at, _)| Some((text.get(..at)?, text.get(at + name.len()..)?)))
        .filter(is_named)
        .take(MAX_PLACES)
        .any(is_broken)
}

/// Whether the first closing tag in `text` has no opening one.
fn closes_unopened_tag(text: &str) -> bool {
    text.split_once("</").is_some_and(|(before, tag)| {
        let name = tag.split('>').next().unwrap_or_default();
        !before.contains(&format!("<{name}"))
    })
}
