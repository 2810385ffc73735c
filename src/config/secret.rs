//! Values that must not reach a log or a reply.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Files, ReadError};

/// Prints and serialises as a placeholder; reading the value takes a deliberate call.
#[derive(Clone, PartialEq, Deserialize, ToSchema)]
#[schema(description = "Shown as `[redacted]`. Sending that back keeps the stored value.")]
pub struct Secret(String);

impl Secret {
    pub const PLACEHOLDER: &str = "[redacted]";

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

/// A secret that could not be read, with the dotted path of its setting.
#[derive(Debug, thiserror::Error)]
#[error("{setting}: {cause}")]
pub struct SecretError {
    setting: String,
    cause: FetchError,
}

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error(r#"expected text, {{ env = "NAME" }} or {{ file = "path" }}"#)]
    MalformedReference,
    #[error("the variable {0} is not set")]
    UnsetVariable(String),
    #[error(transparent)]
    File(#[from] ReadError),
}

/// The secrets that could not be read.
#[derive(Default)]
pub struct Unresolved {
    /// The reference itself is wrong.
    pub malformed: Vec<SecretError>,
    /// This machine lacks the variable or the file.
    pub missing: Vec<SecretError>,
}

/// Replaces `{ env = "NAME" }` and `{ file = "path" }` with their values at `places`: dotted paths
/// in which `*` is any key. Use this only on local files. On API input, it would let a client read
/// the server's files and environment.
pub fn resolve_secrets(
    document: &mut Value,
    places: &[&str],
    folder: &Path,
    files: &mut Files,
) -> Unresolved {
    let mut unresolved = Unresolved::default();
    for place in places {
        let steps: Vec<&str> = place.split('.').collect();
        resolve_at(document, &steps, "", folder, files, &mut unresolved);
    }
    unresolved
}

fn resolve_at(
    value: &mut Value,
    steps: &[&str],
    path: &str,
    folder: &Path,
    files: &mut Files,
    unresolved: &mut Unresolved,
) {
    let Value::Object(members) = value else {
        return;
    };
    let Some((step, rest)) = steps.split_first() else {
        let cause = match fetch(members, folder, files) {
            Ok(text) => return *value = text.trim().into(),
            Err(cause) => cause,
        };
        let errors = match cause {
            FetchError::MalformedReference => &mut unresolved.malformed,
            FetchError::UnsetVariable(_) | FetchError::File(_) => &mut unresolved.missing,
        };
        let setting = path.trim_start_matches('.').to_owned();
        errors.push(SecretError { setting, cause });
        *value = placeholder_for(path).into();
        return;
    };
    for (key, member) in members
        .iter_mut()
        .filter(|(key, _)| *step == "*" || key == step)
    {
        resolve_at(
            member,
            rest,
            &format!("{path}.{key}"),
            folder,
            files,
            unresolved,
        );
    }
}

/// A well-formed value to put in place of a secret that could not be read, so that later checks do
/// not report the same setting again.
fn placeholder_for(path: &str) -> &str {
    match path.rsplit('.').next() {
        Some("database_url") => "sqlite:",
        Some("url" | "base_url") => "https://unread.invalid/",
        Some("secret") => "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
        _ => path,
    }
}

fn fetch(
    reference: &Map<String, Value>,
    folder: &Path,
    files: &mut Files,
) -> Result<String, FetchError> {
    let only = |key| {
        reference
            .get(key)
            .and_then(Value::as_str)
            .filter(|_| reference.len() == 1)
    };
    match (only("env"), only("file")) {
        (Some(name), _) => {
            std::env::var(name).map_err(|_| FetchError::UnsetVariable(name.to_owned()))
        }
        (None, Some(file)) => Ok(files.read_text(&folder.join(file))?),
        (None, None) => Err(FetchError::MalformedReference),
    }
}
