//! What both sides of MCP share.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// Marks a property whose value a client repeats as a header.
pub const MIRROR_KEYWORD: &str = "x-mcp-header";

/// A tool as an MCP server lists it: all that is pinned, and all that is passed on.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpTool {
    /// The server's own, without the gate's prefix.
    pub name: String,
    /// A name for people.
    pub title: Option<String>,
    /// What a model is told of the tool.
    pub description: Option<String>,
    /// The JSON Schema of the arguments.
    pub input_schema: Value,
    /// The JSON Schema of a result's `structuredContent`.
    pub output_schema: Option<Value>,
    /// The server's hints, such as `readOnlyHint`.
    pub annotations: Option<Value>,
}

impl McpTool {
    pub fn is_read_only(&self) -> bool {
        let hints = self.annotations.as_ref();
        hints.is_some_and(|hints| hints["readOnlyHint"] == true)
    }
}

/// A result's content blocks as text. A block without any is named by its kind.
pub fn result_text(result: &Value) -> String {
    let line = |block: &Value| {
        let inner = block.get("resource").unwrap_or(block);
        if let Some(text) = inner["text"].as_str() {
            return text.to_owned();
        }
        let kind = block["type"].as_str().unwrap_or_default();
        let about = inner["uri"].as_str().or(inner["mimeType"].as_str());
        format!("[{kind}: {}]", about.unwrap_or_default())
    };
    let blocks = result["content"].as_array().into_iter().flatten();
    blocks.map(line).collect::<Vec<_>>().join("\n")
}
