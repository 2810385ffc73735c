//! Files as JSON values. Errors give the line but never quote it, since it may hold a secret.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

pub fn read_text(path: &Path) -> Result<String, String> {
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn parse_toml(text: &str) -> Result<Value, String> {
    // TOML leaves line ends inside multi-line strings to the parser; a tool must not differ by them.
    let text = text.replace("\r\n", "\n");
    let mut document = toml::from_str(&text).map_err(|error| {
        let line = line_at(&text, error.span().map_or(0, |span| span.start));
        let note = false_space(&text, line);
        format!("line {line}: {}{note}", error.message())
    })?;
    dates_to_text(&mut document);
    Ok(document)
}

/// JSON has no dates, and serde hands TOML's over as tables.
fn dates_to_text(value: &mut Value) {
    match (toml::value::Datetime::deserialize(&*value), value) {
        (Ok(date), value) => *value = date.to_string().into(),
        (_, Value::Object(members)) => members.values_mut().for_each(dates_to_text),
        (_, Value::Array(items)) => items.iter_mut().for_each(dates_to_text),
        _ => {}
    }
}

pub fn parse_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .map_err(|error| format!("not valid JSON: {error}{}", false_space(text, error.line())))
}

/// Points out a space that is none, as pasted from a web page, on the faulty line or the one before.
fn false_space(text: &str, line: usize) -> String {
    let mut near = (1..=line).zip(text.lines()).skip(line.saturating_sub(2));
    let note = near.find_map(|(number, text)| {
        let space = text.chars().find(|c| c.is_whitespace() && !c.is_ascii())?;
        let code = u32::from(space);
        Some(format!(
            " (line {number} holds U+{code:04X}, which only looks like a space)"
        ))
    });
    note.unwrap_or_default()
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

pub fn parse_yaml(text: &str) -> Result<Value, String> {
    // Strict, so that `enum: [yes, no]` and a property named `y` stay text.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(0, |place| place.line());
        format!("{error}{}", false_space(text, line as usize))
    })
}
