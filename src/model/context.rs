//! Who a call is for, as the calling program says. A model and an approver cannot change it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::sync::Arc;

use percent_encoding::percent_decode;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::schema::quoted;

const MAX_ENTRIES: usize = 32;
/// Of all names and values together, unescaped.
const MAX_BYTES: usize = 4096;

const USER: &str = "user";
const SESSION: &str = "session";

/// At most 32 entries and 4 KiB. `user` and `session` are searchable; other names are free.
/// In a request, null means "not given".
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[schema(value_type = BTreeMap<String, Option<String>>)]
pub struct Context(Arc<BTreeMap<String, String>>);

/// No message quotes a value.
#[derive(Debug, thiserror::Error)]
pub enum ContextError {
    #[error("the context has more than {MAX_ENTRIES} entries")]
    TooMany,
    #[error("the context is larger than the limit of {MAX_BYTES} bytes")]
    TooLarge,
    #[error("the context has an entry without a name")]
    Unnamed,
    #[error("the context has {} twice", quoted(.0))]
    Repeated(String),
    #[error("the context has {}; write it as '{}'", quoted(.0), .1)]
    Misspelt(String, &'static str),
    #[error("the context must be an object of strings")]
    NotAnObject,
    #[error("the context's {} must be a string", quoted(.0))]
    NotAString(String),
    #[error("the context must be form-encoded, as in user=u_17&session=s9, but {0}")]
    Malformed(&'static str),
    #[error(
        "the context is given twice: send one `Toolgate-Context` header, or the field `context`"
    )]
    GivenTwice,
}

impl Context {
    pub const HEADER: &str = "toolgate-context";

    /// Reads `user=u_17&session=s9`. None if there is no entry.
    pub fn from_form(form: &[u8]) -> Result<Option<Self>, ContextError> {
        let mut entries = Entries::default();
        let pairs = form.trim_ascii().split(|byte| *byte == b'&');
        for pair in pairs.filter(|pair| !pair.is_empty()) {
            let mut parts = pair.splitn(2, |byte| *byte == b'=');
            let (Some(name), Some(value)) = (parts.next(), parts.next()) else {
                return Err(ContextError::Malformed("an entry has no `=`"));
            };
            // Base64's padding is harmless. Any other `=` is of entries joined by `,` or `;`.
            let mut unpadded = value.iter().rev().skip_while(|byte| **byte == b'=');
            if unpadded.any(|byte| *byte == b'=') {
                return Err(ContextError::Malformed(
                    "a value holds `=`; join entries with `&`",
                ));
            }
            entries.add(decode(name)?, decode(value)?)?;
        }
        Ok(entries.finish())
    }

    /// Reads a JSON object of strings, in which null means "not given". None if there is no entry.
    pub fn from_json(text: &str) -> Result<Option<Self>, ContextError> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let entries = reader.deserialize_map(Entries::default());
        Ok(entries.map_err(|_| ContextError::NotAnObject)??.finish())
    }

    /// The name that `name` is a wrong spelling of. No context has such an entry.
    pub fn misspelt(name: &str) -> Option<&'static str> {
        let is_meant = |known: &&str| name != *known && name.trim().eq_ignore_ascii_case(known);
        [USER, SESSION].into_iter().find(is_meant)
    }

    /// Holds nothing that a header may not.
    pub fn to_form(&self) -> String {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(self.entries()).finish()
    }

    /// The same for equal contexts, whatever their order.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn user(&self) -> Option<&str> {
        self.0.get(USER).map(String::as_str)
    }

    pub fn session(&self) -> Option<&str> {
        self.0.get(SESSION).map(String::as_str)
    }
}

/// Stricter than a browser's decoder, which would turn different mistakes into one user.
fn decode(text: &[u8]) -> Result<String, ContextError> {
    let is_escape = |after: &[u8]| matches!(after, [high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit());
    if !text.split(|byte| *byte == b'%').skip(1).all(is_escape) {
        return Err(ContextError::Malformed("a `%` starts no escape"));
    }
    let unplussed = |byte: &u8| if *byte == b'+' { b' ' } else { *byte };
    let text: Vec<_> = text.iter().map(unplussed).collect();
    String::from_utf8(percent_decode(&text).collect())
        .map_err(|_| ContextError::Malformed("it is not UTF-8"))
}

#[derive(Default)]
struct Entries {
    by_name: BTreeMap<String, String>,
    bytes: usize,
}

impl Entries {
    fn add(&mut self, name: String, value: String) -> Result<(), ContextError> {
        self.bytes += name.len() + value.len();
        if self.bytes > MAX_BYTES {
            return Err(ContextError::TooLarge);
        }
        if self.by_name.len() == MAX_ENTRIES {
            return Err(ContextError::TooMany);
        }
        if let Some(known) = Context::misspelt(&name) {
            return Err(ContextError::Misspelt(name, known));
        }
        match self.by_name.entry(name) {
            Entry::Occupied(earlier) => Err(ContextError::Repeated(earlier.remove_entry().0)),
            Entry::Vacant(place) if place.key().is_empty() => Err(ContextError::Unnamed),
            Entry::Vacant(place) => {
                place.insert(value);
                Ok(())
            }
        }
    }

    fn finish(mut self) -> Option<Context> {
        // As a program sends a variable that is not set. It must not pass for somebody.
        (self.by_name)
            .retain(|name, value| !(value.is_empty() && [USER, SESSION].contains(&&**name)));
        (!self.by_name.is_empty()).then(|| Context(self.by_name.into()))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Result<Self, ContextError>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut outcome = Ok(());
        // Read to its end even after an error, as serde_json requires.
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            outcome = outcome.and_then(|()| match serde_json::from_str(value.get()) {
                Ok(Some(value)) => self.add(name, value),
                Ok(None) => Ok(()),
                Err(_) => Err(ContextError::NotAString(name)),
            });
        }
        Ok(outcome.map(|()| self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(read: Result<Option<Context>, ContextError>) -> String {
        read.map_or_else(
            |error| error.to_string(),
            |read| serde_json::to_string(&read).unwrap(),
        )
    }

    #[test]
    fn a_form() {
        let many: Vec<_> = (0..33).map(|at| format!("k{at}=v")).collect();
        for (form, expected) in [
            ("user=u_17&session=s9", r#"{"session":"s9","user":"u_17"}"#),
            (
                " a=x+y%26%3D%0A&&b=&c=QQ==&d=é\r\n",
                r#"{"a":"x y&=\n","b":"","c":"QQ==","d":"é"}"#,
            ),
            ("", "null"),
            ("user=&session=", "null"),
            ("user", "has no `=`"),
            ("user=a; session=b", "join entries with `&`"),
            ("user=50%", "starts no escape"),
            ("user=%FF", "not UTF-8"),
            ("=a", "without a name"),
            ("user=a&%75ser=a", "'user' twice"),
            ("User=a", "write it as 'user'"),
            ("user=a& session=b", "write it as 'session'"),
            (&many[1..].join("&"), r#""k32":"v""#),
            (&many.join("&"), "more than 32"),
            (&format!("a={}", "%41".repeat(4095)), "AAA"),
            (&format!("a={}", "A".repeat(4096)), "4096 bytes"),
        ] {
            let read = shown(Context::from_form(form.as_bytes()));
            assert!(read.contains(expected), "{form}: {read}");
        }
    }

    #[test]
    fn an_object() {
        for (json, expected) in [
            (r#"{"user":"u","session":null}"#, r#"{"user":"u"}"#),
            ("{}", "null"),
            (r#"{"user":17,"a":"b"}"#, "'user' must be a string"),
            (r#"{"user":"a","user":"b"}"#, "'user' twice"),
            (r#""user=a""#, "an object of strings"),
            ("[]", "an object of strings"),
        ] {
            let read = shown(Context::from_json(json));
            assert!(read.contains(expected), "{json}: {read}");
        }
    }

    #[test]
    fn any_text_survives_as_a_header() {
        let context = Context::from_json(r#"{"a b&=":"+%\r\n\u0000=é😀"}"#).unwrap();
        let form = context.as_ref().unwrap().to_form();
        assert!(form.bytes().all(|byte| byte.is_ascii_graphic()), "{form}");
        assert_eq!(Context::from_form(form.as_bytes()).unwrap(), context);
    }
}
