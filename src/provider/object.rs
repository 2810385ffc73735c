//! One level of a JSON object, read the way SDKs write it: a null member is an absent one, and
//! `function_call` is `functionCall`. Members stay unparsed, so an error inside one harms no other.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::FormatError;

#[derive(Clone)]
pub struct Object<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

/// A string that is copied only if it has an escape.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Whether two keys are the same but for snake or camel case.
pub fn same_key(a: &str, b: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes()
            .filter(|&b| b != b'_')
            .map(|b| b.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// Whether `word` is, by [`same_key`], one of the words of `list`.
pub fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| same_key(known, word))
}

/// The items of an array, or `None` for anything else.
pub fn items(json: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(json.get()).ok()
}

fn text_of(json: &RawValue) -> Cow<'_, str> {
    serde_json::from_str(json.get()).map_or(json.get().into(), |Text(text)| text)
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a RawValue) -> Option<Self> {
        serde_json::from_str(json.get()).ok()
    }

    fn members(&self, key: &str) -> impl Iterator<Item = &'a RawValue> {
        self.0
            .iter()
            .filter(move |(name, _)| same_key(name, key))
            .map(|&(_, json)| json)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| &**key)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &'a RawValue)> {
        self.0.iter().map(|(key, json)| (&**key, *json))
    }

    pub fn has(&self, key: &str) -> bool {
        self.members(key).next().is_some()
    }

    /// Whether the member is this string. If it is given twice, whether either is.
    pub fn is(&self, key: &str, expected: &str) -> bool {
        self.members(key).any(|json| text_of(json) == expected)
    }

    /// A member that is given twice is rejected: two readers might each take a different one.
    pub fn get(&self, key: &str) -> Result<Option<&'a RawValue>, FormatError> {
        let mut members = self.members(key);
        match (members.next(), members.next()) {
            (member, None) => Ok(member),
            _ => Err(FormatError::DuplicateMember(key.to_owned())),
        }
    }

    /// A string member, or the JSON text of one that is no well-formed string.
    pub fn text(&self, key: &str) -> Result<Option<String>, FormatError> {
        Ok(self.get(key)?.map(|json| text_of(json).into_owned()))
    }

    pub fn object(&self, key: &str) -> Result<Option<Self>, FormatError> {
        self.typed(key, "an object", Self::parse)
    }

    pub fn array(&self, key: &str) -> Result<Option<Vec<&'a RawValue>>, FormatError> {
        self.typed(key, "an array", items)
    }

    fn typed<T>(
        &self,
        key: &str,
        expected: &'static str,
        parse: impl Fn(&'a RawValue) -> Option<T>,
    ) -> Result<Option<T>, FormatError> {
        let mistyped = || FormatError::WrongType {
            key: key.to_owned(),
            expected,
        };
        self.get(key)?
            .map(|json| parse(json).ok_or_else(mistyped))
            .transpose()
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), member)) = map.next_entry::<_, Option<&RawValue>>()? {
            self.0.extend(member.map(|json| (key, json)));
        }
        Ok(self)
    }
}
