//! A tool that is not registered: its agent runs it, and sends its definition with each call.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Json, ToolDefinition};

/// A tool that the agent runs itself. A registered tool of the same name is used in its place.
#[derive(Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnTool {
    /// Shown to approvers, as the agent's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The JSON Schema of the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Json>,
    /// Whether repairs are applied rather than suggested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<bool>,
}

impl OwnTool {
    /// The `tool_version` of a call that it judged. Those of registered tools start at 1.
    pub const VERSION: i64 = 0;

    pub fn definition(&self) -> ToolDefinition {
        ToolDefinition {
            parameters: self.parameters.clone(),
            repair: self.repair.unwrap_or_default(),
            ..ToolDefinition::default()
        }
    }

    pub fn bytes(&self) -> usize {
        self.description.as_ref().map_or(0, String::len)
            + (self.parameters.as_ref()).map_or(0, |schema| schema.as_str().len())
    }
}
