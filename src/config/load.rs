//! Merges the sources of settings, and reports every error in one run.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Files, ParseError, ReadError, Settings, environment, parse_toml, resolve_secrets, strict,
};

const SECRET_PATHS: &[&str] = &[
    "database_url",
    "keys.*.token",
    "keys.*.previous_token",
    "notifications.*.url",
    "notifications.*.secret",
    "oidc.client_secret",
    "upstreams.*.url",
    "upstreams.*.headers.*",
    "upstreams.*.env.*",
    "apis.*.base_url",
    "apis.*.headers.*",
    "apis.*.query.*",
];

/// Everything that is wrong with the configuration, one line each.
#[derive(Debug, thiserror::Error)]
pub struct ConfigErrors(pub Vec<String>);

impl fmt::Display for ConfigErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the configuration is not valid:")?;
        self.0.iter().try_for_each(|error| write!(f, "\n- {error}"))
    }
}

/// If `errors` is not empty, `settings` holds only what could be read. That is enough to look for
/// further errors, but not to run.
#[derive(Debug)]
pub struct Loaded {
    pub settings: Settings,
    pub errors: Vec<String>,
    /// Secrets that could not be read. These are errors, except for a command that uses no secret.
    pub missing_secrets: Vec<String>,
    pub warnings: Vec<String>,
    pub files: Files,
}

/// `flags` is a table in the shape of the file.
pub fn load(
    file: Option<&Path>,
    variables: impl IntoIterator<Item = (String, String)>,
    flags: Value,
) -> Loaded {
    let mut files = Files::default();
    let variables: Vec<_> = variables.into_iter().collect();
    let mut environment = environment::read(variables.iter().cloned(), &mut files);
    let mut errors = environment.errors;
    let mut document = file
        .map_or(Ok(json!({})), |path| read_file(path, &mut files))
        .unwrap_or_else(|error| {
            errors.push(error.to_string());
            json!({})
        });
    let mut variable_of = HashMap::new();
    for (variable, name, layer) in environment.layers {
        strict::merge(&mut document, layer);
        variable_of.insert(name, variable);
    }
    variable_of.retain(|name, _| flags.get(name).is_none());
    strict::merge(&mut document, flags);
    let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
    let unresolved = resolve_secrets(&mut document, SECRET_PATHS, folder, &mut files);
    errors.extend(unresolved.malformed.iter().map(ToString::to_string));

    let (mut settings, field_errors): (Settings, _) = strict::read_all(document);
    settings.traces = super::traces::read(&variables, &mut environment.warnings);
    for path in &mut settings.tool_files {
        *path = folder.join(&*path);
    }
    for path in (settings.apis.values_mut()).filter_map(|api| api.document.as_mut()) {
        *path = folder.join(&*path);
    }
    for upstream in settings.upstreams.values_mut() {
        folder.clone_into(&mut upstream.folder);
    }
    let mut missing_secrets: Vec<_> = unresolved.missing.iter().map(ToString::to_string).collect();
    if let Some(oidc) = &mut settings.oidc {
        oidc.resolve_paths(folder);
        missing_secrets.extend(oidc.missing_files());
    }
    let field_errors = field_errors
        .into_iter()
        .map(|error| (error.path.join("."), error.message));
    errors.extend(
        field_errors
            .chain(settings.errors())
            .map(|(name, message)| match variable_of.get(&name) {
                Some(variable) => format!("{name} ({variable}): {message}"),
                None => format!("{name}: {message}"),
            }),
    );
    Loaded {
        settings,
        errors,
        missing_secrets,
        warnings: environment.warnings,
        files,
    }
}

#[derive(Debug, thiserror::Error)]
enum ConfigFileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{}: {cause}", .path.display())]
    Parse { path: PathBuf, cause: ParseError },
}

fn read_file(path: &Path, files: &mut Files) -> Result<Value, ConfigFileError> {
    parse_toml(&files.read_text(path)?).map_err(|cause| ConfigFileError::Parse {
        path: path.to_owned(),
        cause,
    })
}
