//! Tools declared in the config file, and in the JSON, YAML and TOML files that it names.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::locate::tool_path;
use super::syntax::{Syntax, SyntaxError};
use crate::config::{
    Files, NAME_RULE, ReadError, Settings, is_name, read_text, resolve_secrets, strict,
};
use crate::dispatch::WebhookSettings;
use crate::model::ToolDefinition;
use crate::provider::{self, Format, FormatError};
use crate::registry::{Catalog, Origin, Tool};

/// Only this many errors get a line number, because finding one parses the file again.
const MAX_LOCATED_ERRORS: usize = 50;

/// Why no tool could be read from a file.
#[derive(Debug, thiserror::Error)]
enum ToolFileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{}: {cause}", .file.display())]
    Content { file: PathBuf, cause: ContentError },
}

#[derive(Debug, thiserror::Error)]
enum ContentError {
    #[error("the file is empty")]
    Empty,
    #[error("expected a name that ends in .json, .yaml, .yml or .toml")]
    UnknownExtension,
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error(transparent)]
    Field(#[from] strict::FieldError),
    #[error("tools: expected a list, or a table by name")]
    ToolsNotAListOrTable,
    #[error(transparent)]
    Import(#[from] FormatError),
}

impl ContentError {
    fn in_file(self, file: &Path) -> ToolFileError {
        ToolFileError::Content {
            file: file.to_owned(),
            cause: self,
        }
    }
}

/// Where a tool is declared.
pub struct Place {
    file: PathBuf,
    name: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: tool {}", self.file.display(), self.name)
    }
}

impl Place {
    fn line(&self, steps: &[String]) -> Option<usize> {
        // Opening a pipe again would wait for another writer.
        if !self.file.is_file() {
            return None;
        }
        // The config file is always TOML, whatever its extension.
        let syntax = Syntax::of(&self.file).unwrap_or(Syntax::Toml);
        let text = read_text(&self.file).ok()?;
        let path = tool_path(&syntax.parse(&text).ok()?, &self.name, steps)?;
        syntax.line_of(&text, &path)
    }
}

pub struct Declared {
    /// The name in `place`, possibly prefixed with the tool's namespace.
    name: String,
    place: Place,
    definition: ToolDefinition,
}

impl Declared {
    pub fn into_tool(self, webhooks: &WebhookSettings) -> (Place, Tool) {
        let Self {
            name,
            place,
            definition,
        } = self;
        let origin = Origin::File(
            place
                .file
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
        );
        let tool = Tool::new(name, origin, definition, webhooks);
        (place, tool)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolFile {
    /// A table by name, or a list in the shape of `format`. Without `format`, the shape is detected
    /// from the entries.
    tools: Value,
    defaults: Option<Map<String, Value>>,
    format: Option<Format>,
}

/// Reads tools, and collects what is wrong with them.
pub struct Reader<'a> {
    pub errors: &'a mut Vec<String>,
    pub missing_secrets: &'a mut Vec<String>,
    pub files: &'a mut Files,
}

impl Reader<'_> {
    /// Takes the tools out of `settings`, and reads its `tool_files`.
    pub fn read(&mut self, settings: &mut Settings, config_file: Option<&Path>) -> Vec<Declared> {
        let inline = config_file.map(|file| {
            (
                file.to_owned(),
                Ok(json!({ "tools": std::mem::take(&mut settings.tools) })),
            )
        });
        let mut seen = HashSet::new();
        let files = settings
            .tool_files
            .iter()
            .flat_map(|path| files_at(path))
            .filter(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())))
            .map(|file| {
                let document = parse(&file, self.files);
                (file, document)
            });
        let mut found = Vec::new();
        for (file, document) in inline.into_iter().chain(files) {
            let entries = document
                .and_then(|document| entries(document).map_err(|error| error.in_file(&file)));
            let entries = entries.map_err(|error| self.errors.push(error.to_string()));
            for (name, fields) in entries.unwrap_or_default() {
                let file = file.clone();
                found.push((Place { file, name }, fields));
            }
        }
        let given = found
            .iter()
            .map(|(place, fields)| (place.name.as_str(), fields["namespace"].as_str()));
        let names = Catalog::default().names_for(&given.collect::<Vec<_>>());
        let mut declared = BTreeMap::<String, Declared>::new();
        for (name, (place, fields)) in names.into_iter().zip(found) {
            if let Some(first) = declared.get(&name) {
                let error = format!("it is declared in {} too", first.place.file.display());
                self.report(&place, &[], error);
            } else if let Some(definition) = self.definition(&name, &place, fields) {
                declared.insert(
                    name.clone(),
                    Declared {
                        name,
                        place,
                        definition,
                    },
                );
            }
        }
        declared.into_values().collect()
    }

    fn definition(
        &mut self,
        name: &str,
        place: &Place,
        mut fields: Value,
    ) -> Option<ToolDefinition> {
        let (errors_before, folder) = (
            self.errors.len(),
            place.file.parent().unwrap_or(&place.file),
        );
        let unresolved = resolve_secrets(
            &mut fields,
            ToolDefinition::SECRET_PLACES,
            folder,
            self.files,
        );
        self.missing_secrets.extend(
            unresolved
                .missing
                .iter()
                .map(|error| format!("{place}: {error}")),
        );
        for error in unresolved.malformed {
            self.report(place, &[], error);
        }
        if !is_name(name) {
            self.report(place, &[], NAME_RULE);
        }
        let (definition, field_errors) = strict::read_all(fields);
        for error in &field_errors {
            self.report(place, &error.path, error);
        }
        (self.errors.len() == errors_before).then_some(definition)
    }

    /// Records an error. `steps` is the path from the tool to the invalid field.
    pub fn report(&mut self, place: &Place, steps: &[String], error: impl fmt::Display) {
        let line = (self.errors.len() < MAX_LOCATED_ERRORS).then(|| place.line(steps));
        self.errors.push(match line.flatten() {
            Some(line) => format!(
                "{}: line {line}: tool {}: {error}",
                place.file.display(),
                place.name
            ),
            None => format!("{place}: {error}"),
        });
    }
}

/// The tool files in a folder, except hidden ones. If `path` is not a readable folder, `path`
/// itself.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return vec![path.to_owned()];
    };
    let shown = entries
        .flatten()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut files: Vec<_> = shown
        .map(|entry| entry.path())
        .filter(|file| Syntax::of(file).is_some())
        .collect();
    files.sort();
    files
}

fn parse(file: &Path, files: &mut Files) -> Result<Value, ToolFileError> {
    let text = files.read_text(file)?;
    let document = match Syntax::of(file) {
        _ if text.trim().is_empty() => Err(ContentError::Empty),
        Some(syntax) => syntax.parse(&text).map_err(Into::into),
        None => Err(ContentError::UnknownExtension),
    };
    document.map_err(|error| error.in_file(file))
}

/// Each tool's name and fields. A bare list, or one tool with its `name`, stands for `tools`.
fn entries(document: Value) -> Result<Vec<(String, Value)>, ContentError> {
    let document = match document {
        Value::Array(_) => json!({ "tools": document }),
        _ if document.get("name").is_some() && document.get("tools").is_none() => {
            json!({ "tools": [document] })
        }
        _ => document,
    };
    let ToolFile {
        tools,
        defaults,
        format,
    } = strict::read(&document)?;
    let named: Vec<(String, Value)> = match tools {
        Value::Object(by_name) => by_name.into_iter().collect(),
        Value::Array(list) => {
            let format = format.unwrap_or_else(|| provider::likeliest_format(&list));
            let imported = provider::import(format, list)?;
            imported
                .into_iter()
                .map(|(name, fields)| (name, fields.into()))
                .collect()
        }
        _ => return Err(ContentError::ToolsNotAListOrTable),
    };
    let defaults = Value::from(defaults);
    Ok(named
        .into_iter()
        .map(|(name, fields)| (name, ToolDefinition::combine(fields, &defaults)))
        .collect())
}
