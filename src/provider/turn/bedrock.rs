//! Where Bedrock's Converse keeps its calls. A block has no `type`: its one member names its kind.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::locate::Located;
use crate::provider::{
    FormatError,
    object::{Object, is_listed, items},
};

/// The kinds of block that tell a message's bare content from any other array.
const BLOCKS: &str = "text toolUse toolResult reasoningContent citationsContent image";
const STREAM_EVENTS: &str =
    "messageStart contentBlockStart contentBlockDelta contentBlockStop messageStop";

pub fn locate(body: &RawValue) -> Located<'_> {
    if Object::parse(body).is_some_and(|event| has_any(&event, STREAM_EVENTS)) {
        return Err(FormatError::StreamFragment);
    }
    Ok(blocks(body)?.map(calls))
}

/// Whether the last block is a call for the gate.
pub fn ends_in_call(body: &RawValue) -> bool {
    let blocks = blocks(body).ok().flatten().unwrap_or_default();
    let last = blocks.last().map(|(json, _)| *json);
    (calls(blocks).pop().zip(last)).is_some_and(|(call, last)| std::ptr::eq(call, last))
}

type Blocks<'a> = Vec<(&'a RawValue, Object<'a>)>;

/// The blocks of a response, of its `output`, of the message or of its `content`.
fn blocks(body: &RawValue) -> Result<Option<Blocks<'_>>, FormatError> {
    let Some(mut message) = Object::parse(body) else {
        let is_content = |blocks: &Blocks| {
            blocks.is_empty() || blocks.iter().any(|(_, block)| has_any(block, BLOCKS))
        };
        return Ok(untyped(body).filter(is_content));
    };
    for key in ["output", "message"] {
        message = message.get(key)?.and_then(Object::parse).unwrap_or(message);
    }
    let from_model = message.is("role", "assistant") || !message.has("role");
    Ok((message.get("content")?.filter(|_| from_model)).and_then(untyped))
}

/// None if any item is another format's block, or a message.
fn untyped(content: &RawValue) -> Option<Blocks<'_>> {
    let block = |json| {
        let block = Object::parse(json).filter(|block| !has_any(block, "type role"))?;
        Some((json, block))
    };
    items(content)?.into_iter().map(block).collect()
}

/// Leaves out the tools that Bedrock runs itself. An SDK that predates their `type` drops it, but
/// their results are in the same message.
fn calls(blocks: Blocks<'_>) -> Vec<&RawValue> {
    let id = |block: &Object, kind| block.object(kind).ok()??.text("toolUseId").ok()?;
    let answered: HashSet<_> = (blocks.iter())
        .filter_map(|(_, block)| id(block, "toolResult"))
        .collect();
    let is_servers = |block: &Object| {
        matches!(block.object("toolUse"), Ok(Some(call)) if call.is("type", "server_tool_use"))
            || id(block, "toolUse").is_some_and(|id| answered.contains(&id))
    };
    (blocks.into_iter())
        .filter(|(_, block)| block.has("toolUse") && !is_servers(block))
        .map(|(json, _)| json)
        .collect()
}

fn has_any(object: &Object, keys: &str) -> bool {
    object.keys().any(|key| is_listed(key, keys))
}
