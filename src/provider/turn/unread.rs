//! Detects calls that the gate cannot read or run. If they were ignored, the turn would look like a
//! final answer.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::locate::RESPONSES_CALLS;
use crate::model::{Unhandled, printable};
use crate::provider::{
    Format,
    object::{Object, is_listed, items, same_key},
};

/// The members that lead from a reply to its parts. Others hold tools, history or a model's own JSON.
const ENVELOPES: &str = "choices candidates output message content parts additional_kwargs";
const MAX_DEPTH: usize = 8;
/// What other SDKs and frameworks name a call, as a member or as a part's type.
const CALL_WORDS: &str = "tool_use tool_call function_call tool_invocation tool_request \
    dynamic_tool invalid_tool_call";
/// The Responses items that the program must answer, unless the provider has.
const BUILT_IN_CALLS: &str = "shell_call local_shell_call apply_patch_call computer_call \
    mcp_approval_request";

fn is_call_word(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word).replace('-', "_");
    is_listed(&singular, CALL_WORDS)
}

/// The key or type tag of a call in an unsupported shape, in a turn where `format` found no call.
pub fn foreign_call(format: Format, body: &RawValue) -> Option<String> {
    search(format, body, MAX_DEPTH).map(|word| printable(&word, 64))
}

fn search(format: Format, json: &RawValue, depth: usize) -> Option<String> {
    let below = depth.checked_sub(1)?;
    let Some(object) = Object::parse(json) else {
        return (items(json)?.into_iter()).find_map(|item| search(format, item, below));
    };
    let mut tags = ["type", "kind", "part_kind"]
        .into_iter()
        .filter_map(|key| object.text(key).ok()?);
    // Vercel's UI messages name a part after its tool.
    let is_named_part = |tag: &str| tag.starts_with("tool-") && object.has("input");
    tags.find(|tag| is_call_word(tag) || is_named_part(tag))
        .or_else(|| {
            object.entries().find_map(|(key, value)| {
                if is_call_word(key) && !is_run_by_provider(format, key) {
                    holds_objects(value).then(|| key.to_owned())
                } else {
                    is_listed(key, ENVELOPES).then(|| search(format, value, below))?
                }
            })
        })
}

/// Gemini's `toolCall` always is. So is a `toolUse` of Bedrock's that was not taken for a call.
fn is_run_by_provider(format: Format, key: &str) -> bool {
    match format {
        Format::Gemini => same_key(key, "toolCall"),
        Format::Bedrock => same_key(key, "toolUse"),
        _ => false,
    }
}

fn holds_objects(json: &RawValue) -> bool {
    let parts = items(json).unwrap_or_else(|| vec![json]);
    (parts.into_iter().filter_map(Object::parse)).any(|part| part.keys().next().is_some())
}

/// The calls to Responses' built-in tools that the program has to run and answer itself.
pub fn built_in_calls(body: &RawValue) -> Vec<Unhandled> {
    let output = match Object::parse(body) {
        Some(response) => response.array("output").ok().flatten(),
        None => items(body),
    };
    let read = |item| {
        let item = Object::parse(item)?;
        let text = |key| item.text(key).ok().flatten();
        let (kind, call_id) = (text("type")?, text("call_id"));
        // An item of a type that is not in the list also needs an answer if it has a `call_id`.
        let wants_answer = BUILT_IN_CALLS.split(' ').any(|known| known == kind)
            || kind.ends_with("_call")
                && call_id.is_some()
                && !RESPONSES_CALLS.contains(&kind.as_str())
                && kind != "clock_call"
                && !item.is("execution", "server");
        Some((kind, call_id.or_else(|| text("id")), wants_answer))
    };
    let output: Vec<_> = output.into_iter().flatten().filter_map(read).collect();
    let answers = output.iter().filter(|(kind, ..)| kind.ends_with("_output"));
    let answered: HashSet<_> = answers.filter_map(|(_, id, _)| id.as_ref()).collect();
    let open = output.iter().filter(|(_, id, wants_answer)| {
        *wants_answer && id.as_ref().is_none_or(|id| !answered.contains(id))
    });
    open.map(|(kind, id, _)| Unhandled {
        r#type: printable(kind, 64),
        id: id.clone(),
        message: "the gate does not run this kind of call: answer it yourself".into(),
    })
    .collect()
}
