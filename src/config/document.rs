//! Files as JSON values. Errors give the line but never quote it, since it may hold a secret.

use std::path::Path;

use serde_json::Value;

pub fn read_text(path: &Path) -> Result<String, String> {
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn parse_toml(text: &str) -> Result<Value, String> {
    // TOML leaves line ends inside multi-line strings to the parser; a tool must not differ by them.
    let text = text.replace("\r\n", "\n");
    toml::from_str(&text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        format!("line {}: {}", line_at(&text, start), error.message())
    })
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
    serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())
}
