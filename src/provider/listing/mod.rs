//! Tools as each provider's SDK takes them. One tool that a provider rejects fails the whole
//! request, so names and schemas are adapted, and only where that provider needs it.

mod names;
mod parameters;
mod patterns;
mod portable;
mod root;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::{Format, messages::without_nulls};
use crate::model::{McpTool, alias};
pub use names::rejected_names;

/// What a model is told about a tool.
pub struct Listed<'a> {
    /// The real name.
    pub name: &'a str,
    pub description: &'a str,
    /// Standard JSON Schema text.
    pub parameters: &'a str,
    pub output_schema: Option<&'a str>,
    pub idempotent: bool,
    /// The definition from its MCP server, which supplies the title and the hints.
    pub pinned: Option<&'a McpTool>,
}

/// The value of the SDK's `tools`.
pub fn listing(format: Format, tools: &[Listed<'_>]) -> Vec<Value> {
    let entries = tools.iter().map(|tool| entry(format, tool)).collect();
    match format {
        Format::Gemini if !tools.is_empty() => vec![json!({"functionDeclarations": entries})],
        _ => entries,
    }
}

fn entry(format: Format, tool: &Listed) -> Value {
    let name = listed_name(format, tool.name);
    let description = Some(tool.description).filter(|text| !text.is_empty());
    let schema = match parameters::adapt(format, tool.parameters) {
        schema if format == Format::Bedrock => json!({"json": schema}),
        schema => schema,
    };
    let function =
        |key: &str| without_nulls(json!({"name": name, "description": description, key: schema}));
    match format {
        Format::Native => function("parameters"),
        Format::Openai | Format::Ollama => {
            json!({"type": "function", "function": function("parameters")})
        }
        Format::Anthropic => function("input_schema"),
        Format::Bedrock => json!({"toolSpec": function("inputSchema")}),
        Format::Gemini => function("parametersJsonSchema"),
        // Without `strict: false`, OpenAI turns strict mode on where it can, which makes every
        // optional property required.
        Format::OpenaiResponses => without_nulls(
            json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false}),
        ),
        Format::Mcp => without_nulls(json!({
            "name": name,
            "description": description,
            "inputSchema": schema,
            "outputSchema": tool.output_schema.filter(|text| describes_object(text)).map(|text| parameters::adapt(format, text)),
            "title": tool.pinned.and_then(|pinned| pinned.title.as_ref()),
            "annotations": hints(tool),
        })),
    }
}

fn hints(tool: &Listed) -> Value {
    let pinned = tool.pinned.and_then(|pinned| pinned.annotations.as_ref());
    let mut hints = pinned
        .filter(|hints| hints.is_object())
        .cloned()
        .unwrap_or_default();
    if tool.idempotent {
        hints["idempotentHint"] = true.into();
    }
    hints
}

/// MCP clients before 2026-07-28 reject a listing with any other kind of output schema.
fn describes_object(schema: &str) -> bool {
    serde_json::from_str::<Value>(schema).is_ok_and(|schema| schema["type"] == "object")
}

/// Real names are 1 to 128 of letters, digits, `_`, `-` and `.`.
pub fn listed_name(format: Format, name: &str) -> String {
    let forbidden = match format {
        Format::Openai | Format::OpenaiResponses | Format::Bedrock => {
            name.contains('.') || name.len() > 64
        }
        Format::Anthropic => name.contains('.'),
        Format::Gemini => !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'),
        Format::Native | Format::Ollama | Format::Mcp => false,
    };
    forbidden
        .then(|| alias(name))
        .flatten()
        .unwrap_or_else(|| name.to_owned())
}
