//! Reading a request `{"name", "arguments"}`.
//!
//! An error inside `arguments` makes the call invalid, never the request.

use std::borrow::Cow;

use jsonschema::json::Node as _;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{
    arguments::Arguments,
    scan::{all_members, raw, scan},
};
use crate::schema::{
    nearest::meant,
    report::{did_you_mean, quoted},
};

const OWN_FIELDS: [&str; 2] = ["name", "arguments"];

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the body is not valid JSON: {0}")]
    Malformed(serde_json::Error),
    #[error(transparent)]
    Field(#[from] ShapeError),
}

/// Why a body that is valid JSON is not `{"name", "arguments"}`.
#[derive(Debug, thiserror::Error)]
pub enum ShapeError {
    #[error(r#"the body must be a JSON object: {{"name", "arguments"}}"#)]
    NotAnObject,
    #[error(
        "unknown field {}{}; expected 'name'{} and 'arguments'",
        quoted(.field),
        did_you_mean(meant(.field, OWN_FIELDS.iter().chain(.extra).copied())),
        .extra.iter().map(|name| format!(", '{name}'")).collect::<String>()
    )]
    UnknownField {
        field: String,
        extra: Vec<&'static str>,
    },
    #[error("the field '{0}' is given twice")]
    DuplicateField(String),
    #[error("missing field 'name'")]
    MissingName,
    #[error("the field 'name' must be a string")]
    NameNotAString,
}

/// Calls `f` with the name and the arguments. A usual request is scanned once, here.
pub fn read_call<R>(
    body: &[u8],
    f: impl FnOnce(&str, Arguments<'_>) -> R,
) -> Result<R, RequestError> {
    read_call_with(body, [], |name, arguments, []| f(name, arguments))
}

/// Like [`read_call`], for a request that may have `extra` fields. `f` also gets the text of each
/// that is there and is not null.
pub fn read_call_with<R, const N: usize>(
    body: &[u8],
    extra: [&'static str; N],
    f: impl FnOnce(&str, Arguments<'_>, [Option<&str>; N]) -> R,
) -> Result<R, RequestError> {
    if let Ok(document) = scan(body) {
        let (mut name, mut arguments, mut others) = (None, None, [None; N]);
        let is_well_formed = all_members(document.root(), |key, value| {
            match key {
                "name" => name = value.as_string(),
                "arguments" => arguments = Some(value),
                _ if value.is_null() => {}
                _ => match slot_of(key, extra, &mut others) {
                    Some(slot) => *slot = Some(raw(value)),
                    None => return false,
                },
            }
            true
        });
        if is_well_formed && let Some(name) = name {
            let arguments = arguments.map_or(Arguments::from_json(""), Arguments::from_node);
            return Ok(f(&name, arguments, others));
        }
    }
    let (name, arguments, others) = read_fields(body, extra)?;
    Ok(f(&name, Arguments::from_json(arguments), others))
}

fn slot_of<'s, T, const N: usize>(
    key: &str,
    names: [&str; N],
    slots: &'s mut [T; N],
) -> Option<&'s mut T> {
    (names.into_iter().zip(slots)).find_map(|(name, slot)| (name == key).then_some(slot))
}

/// The slow path. Reads the fields without parsing their values, to tell an error in the request
/// from one in the arguments.
fn read_fields<'b, const N: usize>(
    body: &'b [u8],
    extra: [&'static str; N],
) -> Result<(String, &'b str, [Option<&'b str>; N]), RequestError> {
    let Fields::<N>(fields) =
        serde_json::from_slice(body).map_err(|error| match error.is_data() {
            true => ShapeError::NotAnObject.into(),
            false => RequestError::Malformed(error),
        })?;
    let (mut own, mut others) = ([None; 2], [None; N]);
    for (key, value) in fields {
        let slot = slot_of(&key, OWN_FIELDS, &mut own).or(slot_of(&key, extra, &mut others));
        let Some(slot) = slot else {
            let (field, extra) = (key.into_owned(), extra.into());
            return Err(ShapeError::UnknownField { field, extra }.into());
        };
        if slot.replace(value).is_some() {
            return Err(ShapeError::DuplicateField(key.into_owned()).into());
        }
    }
    let [name, arguments] = own;
    let name = name.ok_or(ShapeError::MissingName)?;
    let name = serde_json::from_str(name).map_err(|_| ShapeError::NameNotAString)?;
    Ok((name, arguments.unwrap_or_default(), others))
}

/// The first fields of a request that may have `N` extra ones, less any other than its own that are
/// null. One more than are allowed is enough to report an unknown or repeated one.
struct Fields<'a, const N: usize>(Vec<(Cow<'a, str>, &'a str)>);

impl<'de, const N: usize> Deserialize<'de> for Fields<'de, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, const N: usize> Visitor<'de> for Fields<'de, N> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<Cow<str>, &RawValue>()? {
            let counts = value.get() != "null" || OWN_FIELDS.contains(&&*key);
            if counts && self.0.len() <= OWN_FIELDS.len() + N {
                self.0.push((key, value.get()));
            }
        }
        Ok(self)
    }
}
