//! A reader for almost-JSON, which writes out the JSON that was meant.
//!
//! It repairs only what is unambiguous, and copies numbers digit for digit. It never closes what
//! was left open: text that ends early is reported as cut off.

use std::{borrow::Cow, collections::HashMap, ops::Range};

use serde::de::IgnoredAny;

use super::{
    arguments::Repaired,
    canonical::{Style, push_string, rewritten},
    scan::{RESERVED_PREFIX, scan},
};
use crate::schema::{
    change::{Change, Kind, MAX_CHANGES},
    params::{Message, Reason},
    report::{Issue, Path, one_line, quoted},
};

const HALF_SURROGATE: &str =
    "half of a surrogate pair; write the character itself or both \\u escapes";
const TYPOGRAPHIC: &str = "typographic quotes (“ ”) are not JSON; put straight double quotes (\") around keys and strings";
const TYPOGRAPHIC_QUOTES: [char; 8] = ['“', '”', '„', '‘', '’', '«', '»', '＂'];

/// Reads text that holds one value and nothing else.
pub fn repair_json(text: &str, nesting: usize) -> Result<Repaired, Issue> {
    let mut reader = LenientReader::new(text, nesting);
    let value = reader.read()?;
    if !reader.rest().is_empty() {
        let why = Message::because(Reason::TrailingText, "unexpected text after the value");
        return Err(reader.failure(&Path::Root, why));
    }
    Ok(Repaired {
        text: value,
        changes: reader.changes,
    })
}

/// Whether two JSON texts differ only in spacing, escapes and key order.
pub fn same_value(a: &str, b: &str) -> bool {
    let spelling = |text: &str| {
        scan(text.as_bytes())
            .ok()
            .map(|document| rewritten(document.root(), Style::SortedKeys))
    };
    a == b || spelling(a).is_some_and(|a| Some(a) == spelling(b))
}

pub struct LenientReader<'t> {
    text: &'t str,
    at: usize,
    nesting: usize,
    out: String,
    pub changes: Vec<Change>,
}

impl<'t> LenientReader<'t> {
    pub fn new(text: &'t str, nesting: usize) -> Self {
        Self {
            text,
            at: 0,
            nesting,
            out: String::new(),
            changes: Vec::new(),
        }
    }

    pub fn rest(&self) -> &'t str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// Reads one value and the white space around it.
    pub fn read(&mut self) -> Result<String, Issue> {
        self.value(&Path::Root, 0)?;
        self.peek();
        Ok(std::mem::take(&mut self.out))
    }

    /// Records a change to the text as a whole, once.
    pub fn note(&mut self, kind: Kind) {
        if !self.noted(kind) {
            self.changes.insert(0, Change::new(kind, &Path::Root));
        }
    }

    fn noted(&self, kind: Kind) -> bool {
        self.changes
            .iter()
            .take_while(|change| change.kind != Kind::RepeatedKey)
            .any(|change| change.kind == kind)
    }

    /// The issue for an error at the current position. At the end of the text, it says that the
    /// text was cut off.
    pub fn failure(&self, path: &Path, why: Message) -> Issue {
        let before = self.text.get(..self.at).unwrap_or(self.text);
        let line = before.matches('\n').count() + 1;
        let column = before
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .chars()
            .count()
            + 1;
        let place = format!("at line {line} column {column}");
        let message = match self.rest() {
            _ if self.is_at_typographic_quote() => Message::because(
                Reason::TypographicQuotes,
                format!("invalid JSON {place}: {TYPOGRAPHIC}"),
            ),
            rest if rest.trim_end().trim_matches('`').is_empty() => Message::because(
                Reason::CutOff,
                format!(
                    "the JSON text is cut off (truncated) {place}; send the whole of it, shorter if need be"
                ),
            ),
            rest => {
                let near = one_line(rest, 16);
                why.between(&format!("invalid JSON {place}, near `{near}`: "), "")
                    .with("near", near)
            }
        };
        // The path of a value that is nested too deeply would fill the message.
        Issue::new(
            one_line(&path.pointer(), 200).into_owned(),
            "parse",
            message.with("line", line).with("column", column),
        )
    }

    /// Whether such a quote stands where a string should start, or should have ended.
    fn is_at_typographic_quote(&self) -> bool {
        let before = self.text.get(..self.at).unwrap_or_default();
        let before = before.strip_suffix('"').unwrap_or(before);
        let string = before.trim_end_matches([',', ':', '}', ']', ' ', '\n', '\r', '\t']);
        let is_punctuated = before.trim_end().len() > string.len();
        // Text that was cut off may end in a quotation too.
        let is_whole = !self.rest().is_empty() || before.trim_end().ends_with('}');
        self.rest().starts_with(TYPOGRAPHIC_QUOTES)
            || is_whole && is_punctuated && string.ends_with(TYPOGRAPHIC_QUOTES)
    }

    fn cut_off(&mut self, path: &Path) -> Issue {
        self.at = self.text.len();
        self.failure(path, Message::default())
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.at += self
            .rest()
            .bytes()
            .take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'))
            .count();
        self.rest().bytes().next()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn value(&mut self, path: &Path, depth: usize) -> Result<(), Issue> {
        match self.peek() {
            Some(b'{' | b'[' | b'(') if depth >= self.nesting => Err(self.failure(
                &Path::Root,
                Message::because(
                    Reason::Nesting,
                    format!("nested more than {} levels deep", self.nesting),
                )
                .with("limit", self.nesting),
            )),
            Some(b'{') => self.object(path, depth + 1),
            Some(b'[') => self.list(b']', path, depth + 1),
            Some(b'(') => self.list(b')', path, depth + 1),
            Some(b'"' | b'\'') => {
                let string = self.string(path)?;
                push_string(&mut self.out, &string);
                Ok(())
            }
            _ => self.word(path),
        }
    }

    /// After a member or an item: whether another follows.
    fn continues(&mut self, close: u8, path: &Path) -> Result<bool, Issue> {
        let comma = self.eat(b',');
        match (comma, self.eat(close)) {
            (true, true) => self.note(Kind::TrailingComma),
            (true, false) => return Ok(true),
            (false, true) => {}
            (false, false) => {
                let (reason, cause) = match self.out.ends_with('"') {
                    true => (
                        Reason::UnescapedQuote,
                        "; a quote inside a string must be escaped",
                    ),
                    false => (Reason::ExpectedMark, ""),
                };
                let close = char::from(close);
                let why = Message::because(reason, format!("expected ',' or '{close}'{cause}"));
                return Err(self.failure(path, why.with("expected", [',', close])));
            }
        }
        Ok(false)
    }

    fn list(&mut self, close: u8, path: &Path, depth: usize) -> Result<(), Issue> {
        self.at += 1;
        self.out.push('[');
        let mut index = 0;
        let mut more = !self.eat(close);
        while more {
            self.out.push_str(if index == 0 { "" } else { "," });
            self.value(&Path::Index(path, index), depth)?;
            if close == b')' && index == 0 && self.peek() == Some(close) {
                return Err(self.failure(
                    path,
                    Message::because(Reason::Parentheses, "JSON has no parentheses"),
                ));
            }
            index += 1;
            more = self.continues(close, path)?;
        }
        if close == b')' {
            self.note(Kind::PythonLiteral);
        }
        self.out.push(']');
        Ok(())
    }

    fn object(&mut self, path: &Path, depth: usize) -> Result<(), Issue> {
        self.at += 1;
        // A format string doubles its braces.
        if self.peek() == Some(b'{') {
            self.value(path, depth)?;
            self.note(Kind::SurplusBracket);
            let why =
                || Message::because(Reason::ExpectedMark, "expected '}'").with("expected", ['}']);
            return (self.eat(b'}').then_some(())).ok_or_else(|| self.failure(path, why()));
        }
        self.out.push('{');
        let mut seen: HashMap<Cow<str>, Range<usize>> = HashMap::new();
        let mut more = !self.eat(b'}');
        while more {
            let key = self.key(path)?;
            let member_start = self.out.len();
            self.out.push_str(if seen.is_empty() { "" } else { "," });
            push_string(&mut self.out, &key);
            self.out.push(':');
            let start = self.out.len();
            self.value(&Path::Key(path, &key), depth)?;
            if let Some(first) = seen.get(&key) {
                let same = same_value(&self.out[first.clone()], &self.out[start..]);
                if !same || self.changes.len() >= MAX_CHANGES {
                    let (reason, how) = match same {
                        true => (Reason::DuplicateKey, ""),
                        false => (Reason::ConflictingKey, " with different values"),
                    };
                    let message =
                        format!("duplicate key {}{how}; send each key once", quoted(&key));
                    let message = Message::because(reason, message).with_key("key", &key);
                    return Err(Issue::new(path.pointer(), "parse", message));
                }
                self.out.truncate(member_start);
                self.changes
                    .push(Change::new(Kind::RepeatedKey, &Path::Key(path, &key)));
            } else {
                seen.insert(key, start..self.out.len());
            }
            more = self.continues(b'}', path)?;
        }
        self.out.push('}');
        Ok(())
    }

    fn key(&mut self, path: &Path) -> Result<Cow<'t, str>, Issue> {
        if !matches!(self.peek(), Some(b'"' | b'\'')) {
            return Err(self.failure(
                path,
                Message::because(Reason::ExpectedKey, "expected a key in double quotes"),
            ));
        }
        let key = self.string(path)?;
        if key.starts_with(RESERVED_PREFIX) {
            let message = format!("the key {} is reserved", quoted(&key));
            let message = Message::because(Reason::ReservedKey, message).with_key("key", &key);
            return Err(Issue::new(path.pointer(), "parse", message));
        }
        if !self.eat(b':') {
            let why = Message::because(Reason::ExpectedMark, "expected ':' after the key");
            return Err(self.failure(path, why.with("expected", [':'])));
        }
        Ok(key)
    }

    /// A number or a literal.
    fn word(&mut self, path: &Path) -> Result<(), Issue> {
        let rest = self.rest();
        let length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        let word = &rest[..length];
        let json = match word {
            "true" | "True" => "true",
            "false" | "False" => "false",
            "null" | "None" => "null",
            _ if !word.starts_with(char::is_alphabetic)
                && serde_json::from_str::<IgnoredAny>(word).is_ok() =>
            {
                word
            }
            _ if length == rest.len() && !self.out.is_empty() => return Err(self.cut_off(path)),
            _ if word.starts_with(|c: char| !c.is_alphabetic()) => {
                return Err(self.failure(
                    path,
                    Message::because(Reason::BadNumber, "not a JSON number"),
                ));
            }
            _ => {
                return Err(self.failure(
                    path,
                    Message::because(Reason::ExpectedValue, "expected a value"),
                ));
            }
        };
        if json != word {
            self.note(Kind::PythonLiteral);
        }
        self.out.push_str(json);
        self.at += length;
        Ok(())
    }

    fn string(&mut self, path: &Path) -> Result<Cow<'t, str>, Issue> {
        let quote = if self.rest().starts_with('"') {
            b'"'
        } else {
            b'\''
        };
        if quote == b'\'' {
            self.note(Kind::PythonLiteral);
        }
        self.at += 1;
        let mut string = Cow::Borrowed("");
        loop {
            let rest = self.rest();
            let plain = rest
                .bytes()
                .take_while(|byte| *byte != quote && *byte != b'\\' && *byte >= b' ')
                .count();
            string += &rest[..plain];
            self.at += plain;
            match rest.as_bytes().get(plain) {
                Some(b'\\') => string.to_mut().push(self.escape(path)?),
                Some(byte @ (b'\n' | b'\r' | b'\t')) => {
                    self.note(Kind::RawNewline);
                    string.to_mut().push(char::from(*byte));
                    self.at += 1;
                }
                Some(byte) if *byte == quote => {
                    self.at += 1;
                    return Ok(string);
                }
                _ => {
                    let why = "a control character in a string must be escaped";
                    return Err(self.failure(path, Message::because(Reason::ControlCharacter, why)));
                }
            }
        }
    }

    fn escape(&mut self, path: &Path) -> Result<char, Issue> {
        const BROKEN: &str = "invalid escape; write a backslash as \\\\";
        let rest = self.rest();
        let python = self.noted(Kind::PythonLiteral);
        let hex = |range: Range<usize>| {
            let digits = rest
                .get(range)
                .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
            u32::from_str_radix(digits, 16).ok()
        };
        let (code, length) = match rest.as_bytes().get(1) {
            Some(byte @ (b'"' | b'\\')) => (Some(u32::from(*byte)), 2),
            Some(b'b') => (Some(8), 2),
            Some(b't') => (Some(9), 2),
            Some(b'n') => (Some(10), 2),
            Some(b'f') => (Some(12), 2),
            Some(b'r') => (Some(13), 2),
            // Python keeps the backslash of `\/` and JSON drops it.
            Some(b'/') if !python => (Some(u32::from('/')), 2),
            Some(b'\'') if python => (Some(u32::from('\'')), 2),
            Some(b'x') if python => (hex(2..4), 4),
            Some(b'U') if python => (hex(2..10), 10),
            Some(b'u') => match (hex(2..6), rest.get(6..8), hex(8..12)) {
                (Some(high @ 0xD800..=0xDBFF), Some("\\u"), Some(low @ 0xDC00..=0xDFFF)) => (
                    Some(0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00)),
                    12,
                ),
                (unit, ..) => (unit, 6),
            },
            _ => (None, 2),
        };
        if let Some(character) = code.and_then(char::from_u32) {
            self.at += length;
            return Ok(character);
        }
        if rest.len() < 12 && !rest.contains(['"', '\'']) {
            return Err(self.cut_off(path));
        }
        Err(self.failure(
            path,
            if code.is_some() {
                Message::because(Reason::HalfSurrogate, HALF_SURROGATE)
            } else {
                Message::because(Reason::BadEscape, BROKEN)
            },
        ))
    }
}
