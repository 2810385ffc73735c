//! `TOOLGATE_*` variables. Their names follow from the settings: `limits.issues` is
//! `TOOLGATE_LIMITS_ISSUES`. With `_FILE` added, a variable names a file that holds the value.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::{Files, Role, Settings};

const PREFIX: &str = "TOOLGATE_";
pub const CONFIG_VARIABLE: &str = "TOOLGATE_CONFIG";
/// What the hook and the client packages read. They may share a shell with the server.
const CLIENT_VARIABLES: [&str; 2] = ["TOOLGATE_URL", "TOOLGATE_KEY"];

#[derive(Default)]
pub struct Environment {
    /// For each variable: its name, the dotted name of its setting, and a table to merge over the
    /// config file.
    pub layers: Vec<(String, String, Value)>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

enum Target {
    Setting {
        name: String,
        default: Value,
    },
    /// A key's role, and its field.
    Token(Role, &'static str),
}

pub fn read(
    variables: impl IntoIterator<Item = (String, String)>,
    files: &mut Files,
) -> Environment {
    let targets = targets();
    let mut environment = Environment::default();
    let variables: BTreeMap<_, _> = variables.into_iter().collect();
    for (variable, text) in variables.clone() {
        if !variable.starts_with(PREFIX)
            || variable == CONFIG_VARIABLE
            || CLIENT_VARIABLES.contains(&&*variable)
        {
            continue;
        }
        let in_file = variable
            .strip_suffix("_FILE")
            .and_then(|plain| targets.get(plain));
        let twin = format!("{variable}_FILE");
        let (target, text) = match (targets.get(&variable), in_file) {
            (Some(_), _) if variables.contains_key(&twin) && !targets.contains_key(&twin) => {
                let warning = format!("{variable} is ignored, since {twin} is set too");
                environment.warnings.push(warning);
                continue;
            }
            (Some(target), _) => (target, Ok(text)),
            (None, Some(target)) => (target, files.read_text(Path::new(&text))),
            (None, None) => {
                environment.note_unknown(&variable, targets.keys());
                continue;
            }
        };
        match text {
            Ok(text) => {
                let (name, layer) = target.layer(text.trim());
                environment.layers.push((variable, name, layer));
            }
            Err(error) => environment.errors.push(format!("{variable}: {error}")),
        }
    }
    environment
}

impl Environment {
    /// A name close to a known one is an error, because a misspelt token variable would leave the
    /// server without authentication. Other names only get a warning, because Kubernetes sets
    /// `TOOLGATE_PORT` and similar variables for a service named toolgate.
    fn note_unknown<'a>(&mut self, variable: &str, mut known: impl Iterator<Item = &'a String>) {
        let is_near = |name: &&String| {
            let max_edits = if name.len() > PREFIX.len() + 4 { 2 } else { 1 };
            strsim::damerau_levenshtein(name, &variable.to_uppercase()) <= max_edits
        };
        match known.find(is_near) {
            Some(near) => self
                .errors
                .push(format!("{variable}: unknown setting; did you mean {near}?")),
            None => self.warnings.push(format!("{variable} is not a setting")),
        }
    }
}

fn targets() -> BTreeMap<String, Target> {
    let mut targets = BTreeMap::new();
    let mut pending = vec![(String::new(), json!(Settings::default()))];
    while let Some((name, default)) = pending.pop() {
        if let Value::Object(members) = default {
            let prefix = if name.is_empty() { name } else { name + "." };
            pending.extend(
                members
                    .into_iter()
                    .map(|(key, value)| (format!("{prefix}{key}"), value)),
            );
        } else {
            let variable = format!("{PREFIX}{}", name.replace('.', "_").to_uppercase());
            targets.insert(variable, Target::Setting { name, default });
        }
    }
    for role in Role::ALL {
        for field in ["token", "previous_token"] {
            let variable = format!("{PREFIX}{}_{field}", role.name()).to_uppercase();
            targets.insert(variable, Target::Token(role, field));
        }
    }
    targets
}

impl Target {
    fn layer(&self, text: &str) -> (String, Value) {
        let (name, value) = match self {
            Self::Token(role, field) => (
                format!("keys.{}", role.name()),
                json!({ "role": role, *field: text }),
            ),
            Self::Setting { name, default } => (name.clone(), typed_like(default, text)),
        };
        let layer = name
            .rsplit('.')
            .fold(value, |inner, key| json!({ key: inner }));
        (name, layer)
    }
}

/// Text that does not fit the setting's type stays text, and is reported when the settings are read.
fn typed_like(default: &Value, text: &str) -> Value {
    match default {
        Value::Array(_) => text
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .collect(),
        Value::Bool(_) => text
            .to_lowercase()
            .parse::<bool>()
            .map_or_else(|_| text.into(), Value::from),
        Value::Number(_) => text
            .parse::<u64>()
            .map_or_else(|_| text.into(), Value::from),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_wins_over_the_plain_variable_in_either_order() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "zh").unwrap();
        let plain = ("TOOLGATE_LOCALE".to_owned(), "en".to_owned());
        let filed = (
            "TOOLGATE_LOCALE_FILE".to_owned(),
            file.path().display().to_string(),
        );
        for variables in [[plain.clone(), filed.clone()], [filed, plain]] {
            let found = read(variables, &mut Files::default());
            let layers: Vec<_> = found.layers.into_iter().map(|it| it.2).collect();
            assert_eq!(layers, [json!({"locale": "zh"})]);
            let warning = "TOOLGATE_LOCALE is ignored, since TOOLGATE_LOCALE_FILE is set too";
            assert_eq!(found.warnings, [warning]);
        }
    }
}
