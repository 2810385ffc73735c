//! Tools declared in the config file, and in the JSON, YAML and TOML files that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::config::{
    NAME_RULE, Settings, is_name, parse_toml, parse_yaml, read_text, resolve_secrets, strict,
};
use crate::dispatch::AllowList;
use crate::model::ToolDefinition;
use crate::provider::{self, Format};
use crate::registry::{Origin, Tool};
use crate::schema;

pub struct Declared {
    name: String,
    file: PathBuf,
    definition: ToolDefinition,
}

impl Declared {
    pub fn place(&self) -> String {
        place(&self.file, &self.name)
    }

    pub fn into_tool(self, allow_list: &AllowList) -> Tool {
        let file = self
            .file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Tool::new(self.name, Origin::File(file), self.definition, allow_list)
    }
}

fn place(file: &Path, name: &str) -> String {
    format!("{}: tool {name}", file.display())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolFile {
    /// A table by name, or a list in the shape of `format`.
    tools: Value,
    defaults: Option<Map<String, Value>>,
    format: Option<Format>,
}

/// Takes the tools out of `settings`, reads its `tool_files`, and adds what is wrong to `faults`.
pub fn read(
    settings: &mut Settings,
    config_file: Option<&Path>,
    faults: &mut Vec<String>,
) -> impl Iterator<Item = Declared> + use<> {
    let inline = config_file.map(|file| {
        (
            file.to_owned(),
            Ok(json!({ "tools": std::mem::take(&mut settings.tools) })),
        )
    });
    let files = settings
        .tool_files
        .iter()
        .flat_map(|path| files_at(path))
        .map(|file| {
            let document = parse(&file);
            (file, document)
        });
    let mut declared = BTreeMap::<String, Declared>::new();
    for (file, document) in inline.into_iter().chain(files) {
        let entries = document.and_then(|document| {
            entries(document).map_err(|fault| format!("{}: {fault}", file.display()))
        });
        for (name, mut fields) in entries
            .map_err(|fault| faults.push(fault))
            .unwrap_or_default()
        {
            let mut own = resolve_secrets(
                &mut fields,
                ToolDefinition::SECRET_PLACES,
                file.parent().unwrap_or(&file),
            );
            let (definition, misread) = strict::read_all(fields);
            own.extend(misread.iter().map(ToString::to_string));
            own.extend((!is_name(&name)).then(|| NAME_RULE.to_owned()));
            own.extend(
                declared
                    .get(&name)
                    .map(|first| format!("it is declared in {} too", first.file.display())),
            );
            faults.extend(
                own.iter()
                    .map(|fault| format!("{}: {fault}", place(&file, &name))),
            );
            if own.is_empty() {
                declared.insert(
                    name.clone(),
                    Declared {
                        name,
                        file: file.clone(),
                        definition,
                    },
                );
            }
        }
    }
    declared.into_values()
}

type Parser = fn(&str) -> Result<Value, String>;

fn parser_for(file: &Path) -> Option<Parser> {
    match file.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "json" => Some(schema::read_value),
        "yaml" | "yml" => Some(parse_yaml),
        "toml" => Some(parse_toml),
        _ => None,
    }
}

/// The tool files in a folder, less hidden ones; or the path itself.
fn files_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return vec![path.to_owned()];
    };
    let shown = entries
        .flatten()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut files: Vec<_> = shown
        .map(|entry| entry.path())
        .filter(|file| parser_for(file).is_some())
        .collect();
    files.sort();
    files
}

fn parse(file: &Path) -> Result<Value, String> {
    let text = read_text(file)?;
    let parser = parser_for(file)
        .ok_or_else(|| "expected a name that ends in .json, .yaml, .yml or .toml".to_owned());
    parser
        .and_then(|parser| parser(&text))
        .map_err(|fault| format!("{}: {fault}", file.display()))
}

/// Each tool's name and fields. A bare list, or one tool with its `name`, stands for `tools`.
fn entries(document: Value) -> Result<Vec<(String, Value)>, String> {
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
    } = strict::read(&document).map_err(|fault| fault.to_string())?;
    let named: Vec<(String, Value)> = match tools {
        Value::Object(by_name) => by_name.into_iter().collect(),
        Value::Array(list) => {
            let imported = provider::import(format.unwrap_or_default(), list)
                .map_err(|error| error.to_string())?;
            imported
                .into_iter()
                .map(|(name, fields)| (name, fields.into()))
                .collect()
        }
        _ => return Err("tools: expected a list, or a table by name".into()),
    };
    let defaults = Value::from(defaults);
    Ok(named
        .into_iter()
        .map(|(name, fields)| (name, ToolDefinition::combine(fields, &defaults)))
        .collect())
}
