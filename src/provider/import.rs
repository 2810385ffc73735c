//! A provider's tool definitions, read into native ones.
//!
//! Members that only the provider reads (`strict`, `cache_control`) are ignored. One whose loss
//! would let a call through unchecked (a schema under another key, `approval`) is rejected.
//! Schemas stay in the provider's dialect, which [`crate::schema`] reads.

use serde_json::{Map, Value};

use super::object::{is_listed, same_key};
use super::{Format, FormatError};
use crate::model::printable;
use crate::schema::{Keywords, each_schema};

type Fields = Map<String, Value>;

/// What a schema's root can demand of arguments. Not `dependencies`, which metadata may have too.
const CONSTRAINTS: &str = "properties required additionalProperties patternProperties \
    unevaluatedProperties propertyNames minProperties maxProperties dependentRequired \
    dependentSchemas $ref $dynamicRef allOf anyOf oneOf not if";

/// Each tool's name and native fields.
pub fn import(format: Format, tools: Vec<Value>) -> Result<Vec<(String, Fields)>, FormatError> {
    let mut imported = Vec::with_capacity(tools.len());
    read_list(format, "tools", tools, &mut imported)?;
    Ok(imported)
}

/// Detects the format of a file that names none. If its entries disagree, [`import`] reports that.
pub fn likeliest_format(tools: &[Value]) -> Format {
    let mut detected = tools
        .iter()
        .filter_map(|tool| formats_of(tool.as_object()?).first());
    detected.next().copied().unwrap_or_default()
}

fn read_list(
    format: Format,
    key: &str,
    tools: Vec<Value>,
    into: &mut Vec<(String, Fields)>,
) -> Result<(), FormatError> {
    tools.into_iter().enumerate().try_for_each(|(index, tool)| {
        read_entry(format, tool, into).map_err(|error| error.at(format!("{key}[{index}]")))
    })
}

fn read_entry(
    format: Format,
    entry: Value,
    into: &mut Vec<(String, Fields)>,
) -> Result<(), FormatError> {
    let Value::Object(mut entry) = entry else {
        return Err(FormatError::NotAnObject);
    };
    if let &[found, ..] = formats_of(&entry)
        && !formats_of(&entry).contains(&format)
    {
        return Err(FormatError::WrongFormat {
            found,
            asked: format,
        });
    }
    let group = match format {
        Format::Native => {
            into.push((take_name(&mut entry)?, entry));
            return Ok(());
        }
        Format::Gemini => Some("functionDeclarations"),
        Format::OpenaiResponses => Some("tools"),
        _ => None,
    };
    reject_settings(&entry)?;
    if let Some(key) = group
        && let Some(Value::Array(tools)) = take_sole(&mut entry, key)?
    {
        let first = into.len();
        read_list(format, key, tools, into)?;
        if let (Format::OpenaiResponses, Some(namespace)) = (format, take(&mut entry, "name")) {
            for (_, fields) in into.iter_mut().skip(first) {
                fields.entry("namespace").or_insert(namespace.clone());
            }
        }
        return Ok(());
    }
    let is_lone = entry.values().filter(|member| !member.is_null()).count() == 1;
    let (function, wrapper) = match format {
        Format::Anthropic => ("custom", "function"),
        // A cache point stands among the tools, and is none.
        Format::Bedrock if is_lone && take(&mut entry, "cachePoint").is_some() => {
            return Ok(());
        }
        Format::Bedrock if take(&mut entry, "systemTool").is_some() => {
            return Err(FormatError::UnsupportedToolType(r#""systemTool""#.into()));
        }
        Format::Bedrock => ("function", "toolSpec"),
        _ => ("function", "function"),
    };
    if let Some(kind) = take(&mut entry, "type").filter(|kind| kind != function) {
        return Err(FormatError::UnsupportedToolType(kind.to_string()));
    }
    if let Some(Value::Object(function)) = take_sole(&mut entry, wrapper)? {
        reject_settings(&function)?;
        reject_stray_schema(format, &entry)?;
        entry = function;
    }
    into.push((take_name(&mut entry)?, native_fields(format, entry)?));
    Ok(())
}

/// The formats that an entry can be in, likeliest first; empty if its shape does not tell.
fn formats_of(entry: &Fields) -> &'static [Format] {
    let has = |key| has(entry, key);
    let kind = entry.get("type").and_then(Value::as_str);
    if has("function") {
        &[Format::Openai, Format::Ollama]
    } else if has("functionDeclarations") || has("parametersJsonSchema") {
        &[Format::Gemini]
    } else if entry.contains_key("input_schema") {
        &[Format::Anthropic, Format::Mcp]
    } else if has("inputSchema") {
        &[Format::Mcp, Format::Anthropic]
    } else if matches!(kind, Some("function" | "namespace")) {
        &[Format::OpenaiResponses]
    } else if has("parameters") {
        &[
            Format::Native,
            Format::Openai,
            Format::OpenaiResponses,
            Format::Gemini,
            Format::Ollama,
        ]
    } else if !has("name")
        && ["toolSpec", "systemTool", "cachePoint"]
            .into_iter()
            .any(has)
    {
        &[Format::Bedrock]
    } else {
        &[]
    }
}

fn native_fields(format: Format, mut function: Fields) -> Result<Fields, FormatError> {
    let (input_keys, output_keys): (&[&str], &[&str]) = match format {
        Format::Anthropic | Format::Mcp => (&["inputSchema"], &["outputSchema"]),
        Format::Gemini => (
            &["parametersJsonSchema", "parameters"],
            &["responseJsonSchema", "response"],
        ),
        Format::Bedrock => (&["inputSchema"], &[]),
        _ => (&["parameters"], &["outputSchema"]),
    };
    let mut parameters = take_schema(&mut function, input_keys)?;
    let output_schema = take_schema(&mut function, output_keys)?;
    if format == Format::Bedrock {
        parameters = parameters.map(bedrock_schema).transpose()?;
    }
    if format == Format::Ollama
        && let Some(schema) = &mut parameters
    {
        each_schema(schema, &mut split_union);
    }
    if parameters.is_none() {
        reject_stray_schema(format, &function)?;
    }
    let description = take(&mut function, "description");
    Ok([
        ("description", description),
        ("parameters", parameters),
        ("output_schema", output_schema),
    ]
    .into_iter()
    .filter_map(|(field, value)| Some((field.to_owned(), value?)))
    .collect())
}

fn bedrock_schema(mut input_schema: Value) -> Result<Value, FormatError> {
    let schema = (input_schema.as_object_mut()).and_then(|union| take(union, "json"));
    schema.ok_or_else(|| FormatError::WrongType {
        key: "inputSchema".into(),
        expected: "an object with the schema under `json`",
    })
}

fn reject_stray_schema(format: Format, unread: &Fields) -> Result<(), FormatError> {
    let is_schema = |key: &str, value: &Value| {
        // Bedrock wraps a schema in `json`.
        let wrapped = value.get("json").into_iter();
        let mut objects = wrapped.chain([value]).filter_map(Value::as_object);
        objects.any(|members| {
            (members.keys()).any(|name| key == "properties" || is_listed(name, CONSTRAINTS))
        })
    };
    match unread.iter().find(|(key, value)| is_schema(key, value)) {
        Some((key, _)) => Err(FormatError::MisplacedSchema {
            key: key.clone(),
            format,
        }),
        None => Ok(()),
    }
}

fn take_schema(
    function: &mut Fields,
    keys: &'static [&'static str],
) -> Result<Option<Value>, FormatError> {
    let mut schemas = (keys.iter()).filter_map(|key| take_sole(function, key).transpose());
    match (schemas.next(), schemas.next()) {
        (schema, None) => schema.transpose(),
        _ => Err(FormatError::ConflictingSchemas(keys)),
    }
}

/// Ollama's Python client writes the type of `str | int` as `string, integer`.
fn split_union(keywords: &mut Keywords) {
    if let Some(written) = keywords.get_mut("type")
        && let Some(names) = written.as_str().filter(|names| names.contains(','))
    {
        *written = names.split(',').map(str::trim).collect();
    }
}

fn reject_settings(entry: &Fields) -> Result<(), FormatError> {
    let settings = [
        "approval",
        "executor",
        "breaker",
        "rate_limit",
        "max_in_flight",
        "idempotent",
        "record_once",
        "sequential",
        "repair",
        "formats",
        "unknown_arguments",
    ];
    let is_setting = |(key, value): &(&String, &Value)| {
        let is_meant =
            |setting: &&str| *key == setting || (same_key(key, setting) && !value.is_null());
        settings.iter().any(is_meant)
    };
    match entry.iter().find(is_setting) {
        Some((key, _)) => Err(FormatError::MisplacedSetting(printable(key, 64))),
        None => Ok(()),
    }
}

fn take_name(function: &mut Fields) -> Result<String, FormatError> {
    match take(function, "name") {
        Some(Value::String(name)) => Ok(name),
        _ => Err(FormatError::MissingName),
    }
}

/// Whether there is a member that is not null, in either key casing.
fn has(fields: &Fields, key: &str) -> bool {
    (fields.iter()).any(|(name, value)| same_key(name, key) && !value.is_null())
}

/// Like [`take`], for a member that must not be lost to another spelling of its key.
fn take_sole(fields: &mut Fields, key: &str) -> Result<Option<Value>, FormatError> {
    let taken = take(fields, key);
    let differs = |value: &Value| !value.is_null() && Some(value) != taken.as_ref();
    match (fields.iter()).any(|(name, value)| same_key(name, key) && differs(value)) {
        true => Err(FormatError::DuplicateMember(key.into())),
        false => Ok(taken),
    }
}

/// Removes a member that is not null, in either key casing.
fn take(fields: &mut Fields, key: &str) -> Option<Value> {
    let (written, _) = fields
        .iter()
        .find(|(name, value)| same_key(name, key) && !value.is_null())?;
    fields.shift_remove(&written.clone())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::provider::{Listed, listing};

    #[test]
    fn every_listing_imports_as_the_tool_that_it_lists() {
        let schema = json!({"type": "object", "properties": {"a": {"type": "string"}}});
        let parameters = &schema.to_string();
        for format in Format::ALL {
            let tool = Listed {
                pinned: None,
                name: "f",
                description: "d",
                parameters,
                output_schema: None,
                idempotent: false,
            };
            let (name, fields) = import(format, listing(format, &[tool])).unwrap().remove(0);
            assert_eq!(
                (name.as_str(), Value::from(fields)),
                ("f", json!({"description": "d", "parameters": schema}))
            );
        }
    }

    #[test]
    fn no_setting_of_a_definition_is_dropped_in_silence() {
        let read = ["description", "namespace", "parameters", "output_schema"];
        let schema = json!(<crate::model::ToolDefinition as utoipa::PartialSchema>::schema());
        for field in schema["properties"].as_object().unwrap().keys() {
            for spelling in [field.clone(), field.replace('_', "").to_uppercase()] {
                let entry = Fields::from_iter([(spelling, json!({}))]);
                assert_eq!(
                    reject_settings(&entry).is_ok(),
                    read.contains(&field.as_str()),
                    "{entry:?}"
                );
            }
        }
    }

    #[test]
    fn a_member_whose_loss_changes_nothing_is_ignored() {
        let schema = json!({"required": ["a"]});
        for tool in [
            json!({"name": "f", "schema": {"type": "object"}, "properties": {}}),
            json!({"name": "f", "cache_control": {"type": "ephemeral"}, "rateLimit": null}),
            json!({"name": "f", "input_schema": schema, "inputSchema": schema}),
        ] {
            assert_eq!(import(Format::Anthropic, vec![tool]).unwrap().len(), 1);
        }
    }

    #[test]
    fn bedrocks_cache_point_is_no_tool() {
        let tools = vec![
            json!({"cachePoint": {"type": "default"}}),
            json!({"toolSpec": {"name": "f"}}),
        ];
        let imported = import(likeliest_format(&tools), tools).unwrap();
        assert_eq!(imported, [("f".into(), Map::new())]);
    }

    #[test]
    fn a_namespace_is_flattened_into_tools_that_name_it() {
        let tools = json!([{"type": "function", "name": "a", "parameters": null}, {"type": "function", "name": "b"}]);
        let imported = import(
            Format::OpenaiResponses,
            vec![json!({"type": "namespace", "name": "n", "tools": tools})],
        );
        let fields = Map::from_iter([("namespace".into(), "n".into())]);
        assert_eq!(
            imported.unwrap(),
            [("a".into(), fields.clone()), ("b".into(), fields)]
        );
    }

    #[test]
    fn what_cannot_be_imported_whole_is_rejected_with_its_index() {
        let schema = json!({"properties": {}});
        for (format, tool, cause) in [
            (
                Format::Openai,
                json!({"name": "f", "schema": {"$ref": "#/$defs/a", "$defs": {"a": schema}}}),
                "under \"schema\"",
            ),
            (
                Format::Gemini,
                json!({"name": "f", "paramters": {"type": "OBJECT", "any_of": [schema]}}),
                "under \"paramters\"",
            ),
            (
                Format::Bedrock,
                json!({"toolSpec": {"name": "f", "schema": {"json": schema}}}),
                "under \"schema\"",
            ),
            (
                Format::Openai,
                json!({"name": "f", "properties": {"a": {}}}),
                "under \"properties\"",
            ),
            (
                Format::Gemini,
                json!({"functionDeclarations": [], "function_declarations": [{"name": "f"}]}),
                "`functionDeclarations` is given twice",
            ),
            (
                Format::Mcp,
                json!({"name": "f", "inputSchema": {}, "input_schema": schema}),
                "`inputSchema` is given twice",
            ),
            (
                Format::Openai,
                json!({"name": "f", "input_schema": schema}),
                "?format=anthropic",
            ),
            (
                Format::Native,
                json!({"name": "f", "inputSchema": schema}),
                "?format=mcp",
            ),
            (
                Format::Anthropic,
                json!({"name": "f", "parameters": schema}),
                "?format=native",
            ),
            (
                Format::Openai,
                json!({"function": {"name": "f", "paramters": schema}}),
                "under \"paramters\"",
            ),
            (
                Format::Openai,
                json!({"function": {"name": "f"}, "approval": {}}),
                "`approval` belongs",
            ),
            (
                Format::Openai,
                json!({"function": {"name": "f"}, "parameters": {"required": ["a"]}}),
                "under \"parameters\"",
            ),
            (
                Format::Anthropic,
                json!({"name": "f", "max_in_flight": 1}),
                "`max_in_flight` belongs",
            ),
            (
                Format::Anthropic,
                json!({"name": "bash", "type": "bash_20250124"}),
                "leave it out",
            ),
            (
                Format::Gemini,
                json!({"name": "f", "parameters": {}, "parameters_json_schema": {}}),
                "has both",
            ),
            (
                Format::Anthropic,
                json!({"toolSpec": {"name": "f"}}),
                "?format=bedrock",
            ),
            (
                Format::Bedrock,
                json!({"toolSpec": {"name": "f", "inputSchema": schema}}),
                "under `json`",
            ),
            (
                Format::Bedrock,
                json!({"toolSpec": {"name": "f", "parameters": schema}}),
                "under \"parameters\"",
            ),
            (
                Format::Bedrock,
                json!({"toolSpec": {"name": "f", "approval": {}}}),
                "`approval` belongs",
            ),
            (
                Format::Bedrock,
                json!({"systemTool": {"name": "nova_grounding"}}),
                "leave it out",
            ),
            (
                Format::Gemini,
                json!({"function_declarations": [{}]}),
                "functionDeclarations[0]: is not a function",
            ),
        ] {
            let error = import(format, vec![json!({"name": "fine"}), tool])
                .unwrap_err()
                .to_string();
            assert!(
                error.starts_with("tools[1]: ") && error.contains(cause),
                "{error}"
            );
        }
    }
}
