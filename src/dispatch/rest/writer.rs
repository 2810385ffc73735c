//! Text of a bounded size, into which values are escaped.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::schema::{Issue, Message, Reason, child, one_line, quoted};

/// Of an issue with a value that its place in the request cannot hold.
pub const KEYWORD: &str = "request";

const KEY_CHARS: usize = 128;

const STRICT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// Leaves the reserved characters, except those that end a pair or change its value.
#[rustfmt::skip]
const RESERVED: &AsciiSet = &STRICT
    .remove(b':').remove(b'/').remove(b'?').remove(b'@').remove(b'!').remove(b'$').remove(b'\'')
    .remove(b'(').remove(b')').remove(b'*').remove(b',').remove(b'=');
/// Many servers do not decode cookies, so no more is encoded than has to be.
#[rustfmt::skip]
const COOKIE: &AsciiSet = &percent_encoding::CONTROLS
    .add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');

/// Why a value cannot be sent. It is worded for the model.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("must NOT be empty: it is part of the URL's path")]
    Empty,
    #[error("must NOT be '.' or '..', or have '..' between slashes: it is part of the URL's path")]
    Dots,
    #[error("must NOT turn the URL's path into that of another operation")]
    OtherRoute,
    #[error(
        "must be one line of printable ASCII, with no space at either end: it is sent as a header"
    )]
    Header,
    #[error("must NOT have {0:?} inside an item: that separates the items in the request")]
    Separator(char),
    #[error(
        "must NOT be null or an empty list: it is required, and would be left out of the request"
    )]
    Nothing,
    #[error("must NOT have null as an item: the request has no way to write it")]
    Null,
    #[error("must NOT have property {}: the request would take it for another parameter", quoted(.0))]
    TakenKey(String),
    #[error("must NOT have property {}: a key in the request cannot have such a name", quoted(.0))]
    Key(String),
    #[error("must be shorter: its part of the request is limited to {0} bytes")]
    TooLong(usize),
}

impl Fault {
    pub fn at(self, path: String) -> Issue {
        let because = |reason| Message::because(reason, self.to_string());
        let message = match &self {
            Self::Empty => because(Reason::EmptySegment),
            Self::Dots => because(Reason::DotSegment),
            Self::OtherRoute => because(Reason::OtherRoute),
            Self::Header => because(Reason::BadHeader),
            Self::Separator(separator) => because(Reason::Separator).with("separator", separator),
            Self::Nothing => because(Reason::LeftOut),
            Self::Null => because(Reason::NullItem),
            Self::TakenKey(key) => because(Reason::TakenKey).with_key("key", key),
            Self::Key(key) => because(Reason::BadKey).with_key("key", key),
            Self::TooLong(limit) => because(Reason::TooLongToSend).with("limit", limit),
        };
        Issue::new(path, KEYWORD, message)
    }

    /// For the member `key` of the object at `path`.
    pub fn below(self, path: &str, key: &str) -> Issue {
        self.at(child(path, &one_line(key, KEY_CHARS)))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    Strict,
    /// OpenAPI's `allowReserved`.
    Reserved,
    Cookie,
    /// For headers and the parts of a multipart body.
    None,
}

impl Escape {
    /// Whether a `separator` inside an item is written differently from one between items.
    pub fn tells_apart(self, separator: char) -> bool {
        match self {
            Self::Strict => matches!(separator, ',' | ';' | '&' | '='),
            Self::Cookie => matches!(separator, ',' | ';'),
            Self::Reserved | Self::None => false,
        }
    }
}

pub fn percent_encoded(text: &str) -> String {
    utf8_percent_encode(text, STRICT).to_string()
}

/// The limit keeps a long key that is repeated for many items from filling the memory.
pub struct Writer {
    pub text: String,
    limit: usize,
}

impl Writer {
    pub fn new(limit: usize) -> Self {
        let text = String::new();
        Self { text, limit }
    }

    pub fn push(&mut self, text: &str) -> Result<(), Fault> {
        if self.text.len() + text.len() > self.limit {
            return Err(Fault::TooLong(self.limit));
        }
        self.text.push_str(text);
        Ok(())
    }

    /// Writes `separator` unless this is the start.
    pub fn separate(&mut self, separator: &str) -> Result<(), Fault> {
        self.push(if self.text.is_empty() { "" } else { separator })
    }

    pub fn escape(&mut self, text: &str, escape: Escape) -> Result<(), Fault> {
        let set = match escape {
            Escape::Strict => STRICT,
            Escape::Reserved => RESERVED,
            Escape::Cookie => COOKIE,
            Escape::None => return self.push(text),
        };
        utf8_percent_encode(text, set).try_for_each(|piece| self.push(piece))
    }
}
