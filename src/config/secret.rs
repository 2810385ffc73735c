//! Values that must not reach a log or a reply.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// Prints and serialises as a placeholder; reading the value takes a deliberate call.
#[derive(Clone, PartialEq, Deserialize, ToSchema)]
#[schema(description = "Shown as `[redacted]`. Sending that back keeps the stored value.")]
pub struct Secret(String);

impl Secret {
    const PLACEHOLDER: &str = "[redacted]";

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn is_placeholder(&self) -> bool {
        self.0 == Self::PLACEHOLDER
    }

    pub(super) fn serialize_exposed<S: Serializer>(
        &self,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl From<&str> for Secret {
    fn from(value: &str) -> Self {
        Self(value.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::PLACEHOLDER)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(Self::PLACEHOLDER)
    }
}

/// Replaces `{ env = "NAME" }` and `{ file = "path" }` with their values at `places`: dotted paths
/// in which `*` is any key. Only files get this, or the API could be used to read the machine.
/// Returns what could not be read.
pub fn resolve_secrets(document: &mut Value, places: &[&str], folder: &Path) -> Vec<String> {
    let mut faults = Vec::new();
    for place in places {
        let steps: Vec<&str> = place.split('.').collect();
        resolve_at(document, &steps, "", folder, &mut faults);
    }
    faults
}

fn resolve_at(
    value: &mut Value,
    steps: &[&str],
    path: &str,
    folder: &Path,
    faults: &mut Vec<String>,
) {
    let Value::Object(members) = value else {
        return;
    };
    let Some((step, rest)) = steps.split_first() else {
        *value = Value::String(fetch(members, folder).unwrap_or_else(|fault| {
            faults.push(format!("{}: {fault}", path.trim_start_matches('.')));
            // Any text will do, so that this place is not reported again for its type.
            path.to_owned()
        }));
        return;
    };
    for (key, member) in members
        .iter_mut()
        .filter(|(key, _)| *step == "*" || key == step)
    {
        resolve_at(member, rest, &format!("{path}.{key}"), folder, faults);
    }
}

fn fetch(reference: &Map<String, Value>, folder: &Path) -> Result<String, String> {
    let only = |key| {
        reference
            .get(key)
            .and_then(Value::as_str)
            .filter(|_| reference.len() == 1)
    };
    let text = match (only("env"), only("file")) {
        (Some(name), _) => {
            std::env::var(name).map_err(|_| format!("the variable {name} is not set"))?
        }
        (_, Some(file)) => super::read_text(&folder.join(file))?,
        _ => return Err(r#"expected text, { env = "NAME" } or { file = "path" }"#.into()),
    };
    Ok(text.trim().to_owned())
}
