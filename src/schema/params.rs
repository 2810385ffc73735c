//! The facts of a message as data, so that a page can word them in another language.

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;
use utoipa::openapi::schema::{AdditionalProperties, ObjectBuilder};
use utoipa::openapi::{RefOr, Schema};

use super::report::one_line;
use super::topic::Topic;

/// Every keyword that an issue can have. A test checks that the page words each.
pub const KEYWORDS: &[&str] = &[
    "additionalItems",
    "additionalProperties",
    "anyOf",
    "const",
    "contains",
    "dependencies",
    "dependentRequired",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "false schema",
    "format",
    "items",
    "limit",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "oneOf",
    "parse",
    "pattern",
    "propertyNames",
    "request",
    "required",
    "schema",
    "type",
    "unevaluatedItems",
    "unevaluatedProperties",
    "uniqueItems",
];

/// What an issue says beyond its keyword. A test checks that the page words each.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    // A key that is missing or unexpected.
    Renamed,
    TooDeep,
    TooHigh,
    InText,
    Spilled,
    WholeCall,
    BelongsInside,
    Misspelt,
    LetterCase,
    // A value.
    Encoded,
    BrokenJson,
    Unsatisfiable,
    // A limit.
    Backtracked,
    OutOfTime,
    TooLongToCheck,
    // JSON text.
    Repairable,
    NotJson,
    CutOff,
    TypographicQuotes,
    TrailingText,
    TwoObjects,
    Nesting,
    ExpectedMark,
    ExpectedKey,
    ExpectedValue,
    UnescapedQuote,
    Parentheses,
    BadNumber,
    BadEscape,
    ControlCharacter,
    HalfSurrogate,
    DuplicateKey,
    ConflictingKey,
    ReservedKey,
    // A REST tool's request.
    EmptySegment,
    DotSegment,
    OtherRoute,
    BadHeader,
    Separator,
    LeftOut,
    NullItem,
    TakenKey,
    BadKey,
    TooLongToSend,
}

/// A JSON object, written as its members are added, which costs less than a map. No text stands for
/// `{}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Params(Vec<u8>);

impl Params {
    /// `name` needs no escaping.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.reopen();
        for part in ["\"", name, "\":"] {
            self.0.extend_from_slice(part.as_bytes());
        }
        // Neither a vector nor any value that is given here can fail.
        _ = serde_json::to_writer(&mut self.0, &value);
        self.0.push(b'}');
        self
    }

    /// A list, and the count of what was left out of it.
    pub fn with_list(self, name: &str, items: &[impl Serialize], omitted: usize) -> Self {
        match self.with(name, items) {
            params if omitted == 0 => params,
            params => params.with(&[name, "Omitted"].concat(), omitted),
        }
    }

    pub fn and(mut self, more: Self) -> Self {
        match more.0.split_first() {
            None => {}
            Some(_) if self.0.is_empty() => return more,
            Some((_, members)) => {
                self.reopen();
                self.0.extend_from_slice(members);
            }
        }
        self
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Makes the text ready for another member.
    fn reopen(&mut self) {
        match self.0.last_mut() {
            Some(brace) => *brace = b',',
            None => {
                self.0.reserve(64);
                self.0.push(b'{');
            }
        }
    }
}

impl Serialize for Params {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text: &[u8] = if self.0.is_empty() { b"{}" } else { &self.0 };
        serde_json::from_slice::<&RawValue>(text)
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Params {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Box::<RawValue>::deserialize(deserializer)?.get() {
            "{}" => Self::default(),
            text => Self(text.into()),
        })
    }
}

impl utoipa::PartialSchema for Params {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .description(Some(
                "The facts of a message, under Ajv's names where it has them. Long names and lists are cut as in the message.",
            ))
            .additional_properties(Some(AdditionalProperties::FreeForm(true)))
            .into()
    }
}

impl utoipa::ToSchema for Params {}

/// A message or a part of one, in English and as data.
#[derive(Default)]
pub struct Message {
    pub text: String,
    pub params: Params,
    pub(super) topic: Topic,
}

impl Message {
    pub fn new(text: impl Into<String>) -> Self {
        Self::of(text, Params::default())
    }

    pub(super) fn of(text: impl Into<String>, params: Params) -> Self {
        Self {
            text: text.into(),
            params,
            topic: Topic::Other,
        }
    }

    pub(super) fn about(self, topic: Topic) -> Self {
        Self { topic, ..self }
    }

    pub fn because(reason: Reason, text: impl Into<String>) -> Self {
        Self::new(text).with("reason", reason)
    }

    pub fn with(self, name: &str, value: impl Serialize) -> Self {
        Self {
            params: self.params.with(name, value),
            ..self
        }
    }

    /// For a key's name, which is cut as `quoted` cuts it.
    pub fn with_key(self, name: &str, key: &str) -> Self {
        self.with(name, one_line(key, 80))
    }

    /// The topic stays this one's.
    pub fn and(self, more: Self) -> Self {
        Self {
            text: self.text + &more.text,
            params: self.params.and(more.params),
            topic: self.topic,
        }
    }

    /// Puts words on both sides.
    pub fn between(self, before: &str, after: &str) -> Self {
        Self {
            text: [before, &self.text, after].concat(),
            ..self
        }
    }
}
