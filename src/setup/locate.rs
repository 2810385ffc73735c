//! Finds the line of a value in a file. Parsers report positions only in their errors, so the file
//! is parsed again by a visitor that fails on purpose when it reaches the value.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::config::line_at;

pub fn in_json(text: &str, path: &[String]) -> Option<usize> {
    let mut reader = serde_json::Deserializer::from_str(text);
    Some(Seek(path).deserialize(&mut reader).err()?.line())
}

pub fn in_yaml(text: &str, path: &[String]) -> Option<usize> {
    let error =
        serde_saphyr::with_deserializer_from_str(text, |reader| Seek(path).deserialize(reader));
    error.err()?.location()?.line().try_into().ok()
}

pub fn in_toml(text: &str, path: &[String]) -> Option<usize> {
    let error = Seek(path)
        .deserialize(toml::Deserializer::parse(text).ok()?)
        .err()?;
    Some(line_at(text, error.span()?.start))
}

/// The path of the tool `name` in `document`, followed by as many of `steps` as it has.
pub fn tool_path(document: &Value, name: &str, steps: &[String]) -> Option<Vec<String>> {
    let (mut path, mut value) = match document.get("tools").and_then(|tools| tools.get(name)) {
        Some(tool) => (vec!["tools".to_owned(), name.to_owned()], tool),
        None => named(document, name)?,
    };
    for step in steps {
        let Some(inner) = value
            .get(step)
            .or_else(|| value.get(step.parse::<usize>().ok()?))
        else {
            break;
        };
        path.push(step.clone());
        value = inner;
    }
    Some(path)
}

/// Searches at any depth for the object with this `name`, because providers nest a tool in lists
/// and wrappers of their own.
fn named<'v>(value: &'v Value, name: &str) -> Option<(Vec<String>, &'v Value)> {
    let within = |step: String, inner| {
        let (mut path, tool) = named(inner, name)?;
        path.insert(0, step);
        Some((path, tool))
    };
    match (value, value.get("name")) {
        (_, Some(own)) if own == name => Some((Vec::new(), value)),
        (Value::Object(members), _) => members
            .iter()
            .find_map(|(key, inner)| within(key.clone(), inner)),
        (Value::Array(items), _) => (0..)
            .zip(items)
            .find_map(|(index, inner)| within(format!("{index}"), inner)),
        _ => None,
    }
}

struct Seek<'p>(&'p [String]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        // At the target, ask for a scalar, so that the parser reports the start of a table rather
        // than a position inside it.
        match self.0 {
            [] => reader.deserialize_bool(self),
            _ => reader.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value on the path")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (step, rest) = self.0.split_first().ok_or_else(|| Error::custom("here"))?;
        while let Some(key) = members.next_key::<String>()? {
            if key == *step {
                return members.next_value_seed(Seek(rest));
            }
            members.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (step, rest) = self.0.split_first().ok_or_else(|| Error::custom("here"))?;
        for _ in 0..step.parse().unwrap_or(0_usize) {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Seek(rest)).map(drop)
    }
}
