//! Finding the place in a schema that an error is about.

use referencing::{Error, UriError};
use serde_json::Value;

use super::Id;
use crate::schema::{
    pointer::child,
    report::{SchemaError, quoted},
};

pub const REMOTE: &str = "is remote, and nothing is fetched; put the schema in $defs";

/// The address of the value that each subschema was read from.
pub struct Origins(Vec<usize>);

impl Origins {
    pub fn of<'r>(values: impl Iterator<Item = &'r Value>) -> Self {
        Self(values.map(address).collect())
    }

    /// None for a subschema of a meta-schema. `root` must not have moved since the graph was built.
    pub fn pointer(&self, id: Id, root: &Value) -> Option<String> {
        let wanted = *self.0.get(id)?;
        if address(root) == wanted {
            return Some(String::new());
        }
        find(root, &|_, value| address(value) == wanted)
    }
}

fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// The pointer of the first value that is `wanted`, given its key.
pub fn find(value: &Value, wanted: &dyn Fn(&str, &Value) -> bool) -> Option<String> {
    let within = |key: &str, value: &Value| {
        let below = if wanted(key, value) {
            String::new()
        } else {
            find(value, wanted)?
        };
        Some(child("", key) + &below)
    };
    match value {
        Value::Object(members) => members.iter().find_map(|(key, value)| within(key, value)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, value)| within(&index.to_string(), value)),
        _ => None,
    }
}

/// Converts an error of the registry. It names the URI that failed but not where the schema uses
/// it, so this searches for that place.
pub fn registry_error(root: &Value, error: &Error) -> SchemaError {
    let named = named_in(error);
    let is_cause = |key: &str, value: &Value| {
        let address = value
            .as_str()
            .unwrap_or_default()
            .split('#')
            .next()
            .unwrap_or_default()
            .trim_start_matches(['.', '/']);
        matches!(key, "$ref" | "$dynamicRef" | "$id")
            && !address.is_empty()
            && named.iter().any(|name| name.ends_with(address))
    };
    let pointer = find(root, &is_cause).unwrap_or_default();
    let message = match (error, root.pointer(&pointer).and_then(Value::as_str)) {
        (Error::Unretrievable { uri, .. }, written) => {
            format!("$ref {} {REMOTE}", quoted(written.unwrap_or(uri)))
        }
        _ => error.to_string(),
    };
    SchemaError::new(pointer, message)
}

/// The URIs, or the parts of one, that an error is about.
fn named_in(error: &Error) -> Vec<&str> {
    match error {
        Error::InvalidUri(UriError::Resolve { uri, base, .. }) => vec![uri, base.as_str()],
        Error::InvalidUri(UriError::Parse { uri, .. })
        | Error::Unretrievable { uri, .. }
        | Error::CircularMetaschema { uri }
        | Error::UnknownSpecification { specification: uri } => vec![uri],
        Error::PointerToNowhere { pointer } | Error::InvalidPercentEncoding { pointer, .. } => {
            vec![pointer]
        }
        Error::InvalidArrayIndex { pointer, index, .. } => vec![pointer, index],
        Error::NoSuchAnchor { anchor } | Error::InvalidAnchor { anchor } => vec![anchor],
    }
}
