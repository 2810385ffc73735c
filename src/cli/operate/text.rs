//! Text from the gate, made fit for a terminal. A character that could move the cursor, reorder a
//! line or hide is written as its JSON escape, so that a reader sees it and a parser loses nothing.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use crate::model::Timestamp;

/// Deeper levels are indented no further, so that the output grows only with the input.
const MAX_INDENT: usize = 16;

/// Controls, line and paragraph separators, and Unicode's default-ignorable code points.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

fn push(out: &mut String, character: char) {
    match character {
        '\n' => out.push_str("\\n"),
        '\t' => out.push_str("\\t"),
        _ if is_unsafe(character) => {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        }
        _ => out.push(character),
    }
}

/// All of `text`, on one line.
pub fn plain(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    text.chars().for_each(|it| push(&mut line, it));
    line
}

/// As [`plain`], cut to `columns` of a terminal.
pub fn brief(text: &str, columns: usize) -> String {
    // Combining marks take no column, so their number needs a bound of its own.
    let end = text.char_indices().nth(2 * columns);
    let mut line = plain(end.map_or(text, |(at, _)| &text[..at]));
    if end.is_none() && line.width() <= columns {
        return line;
    }
    let ends: Vec<_> = line.char_indices().map(|(at, _)| at).collect();
    let fitting = ends.partition_point(|end| line[..*end].width() < columns);
    line.truncate(ends[..fitting].last().copied().unwrap_or_default());
    line + "…"
}

/// JSON text without its spacing.
pub fn json_line(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    tokens(json).for_each(|token| push_token(&mut out, token));
    out
}

/// JSON text with a line for each member and item.
pub fn json_block(json: &str) -> String {
    let (mut out, mut depth, mut last) = (String::new(), 0_usize, "");
    for token in tokens(json) {
        let (has_opened, closes) = (matches!(last, "{" | "["), matches!(token, "}" | "]"));
        depth = (depth + usize::from(has_opened)).saturating_sub(closes.into());
        if last == "," || has_opened != closes {
            out += "\n";
            out += &"  ".repeat(depth.min(MAX_INDENT));
        } else if last == ":" {
            out += " ";
        }
        push_token(&mut out, token);
        last = token;
    }
    out
}

/// Whole strings, and each other character but spacing. No tree is built, so digits and the order
/// of keys stay, at any depth.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = match rest.chars().next()? {
            '"' => string_length(rest),
            other => other.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let end = text.bytes().position(|byte| {
        let ends = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    end.map_or(text.len(), |at| at + 1)
}

/// A string is spelt anew, since `\u0072\u006d` would hide `rm` from an approver.
fn push_token(out: &mut String, token: &str) {
    let respell = || serde_json::to_string(&serde_json::from_str::<String>(token).ok()?).ok();
    let respelt = token.contains('\\').then(respell).flatten();
    (respelt.as_deref().unwrap_or(token).chars()).for_each(|it| push(out, it));
}

/// In UTC, to the second.
pub fn moment(time: Timestamp) -> String {
    jiff::Timestamp::from_millisecond(time.0).map_or(String::new(), |it| format!("{it:.0}"))
}

pub fn between(earlier: Timestamp, later: Timestamp) -> String {
    period(later.0.saturating_sub(earlier.0).max(0).unsigned_abs())
}

/// A length of time in its largest unit, such as `3m`.
pub fn period(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_its_value_whatever_characters_it_holds() {
        let text: String = ('\0'..='\u{3200}')
            .chain('\u{e0000}'..='\u{e0100}')
            .collect();
        let value = serde_json::json!({ &text: [text, "\\", "\""] });
        for written in [json_line, json_block].map(|write| write(&format!("{value:#}"))) {
            assert!(!written.chars().any(|it| it != '\n' && is_unsafe(it)));
            assert_eq!(written.parse::<serde_json::Value>().unwrap(), value);
        }
    }

    #[test]
    fn a_block_shows_letters_and_keeps_digits() {
        let json = "{\"a\":\r[1.50, {}, []],\t\"\\u0072m\": \"\\ud800\"}";
        let lines = "{\n  \"a\": [\n    1.50,\n    {},\n    []\n  ],\n  \"rm\": \"\\ud800\"\n}";
        assert_eq!(json_block(json), lines);
    }

    #[test]
    fn a_cut_counts_columns() {
        assert_eq!(brief("你好世界", 8), "你好世界");
        assert_eq!(brief("你好世界", 6), "你好…");
        assert_eq!(brief("a\nb", 4), "a\\nb");
        assert!(brief(&"\u{301}".repeat(1000), 4).chars().count() < 10);
    }
}
