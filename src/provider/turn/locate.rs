//! Where each format keeps its calls, among the text, reasoning and provider-run tools of a turn.

use serde_json::value::RawValue;

use super::bedrock;
use crate::provider::{
    Format, FormatError,
    object::{Object, items},
};

/// The types of the Responses items that the gate runs.
pub const RESPONSES_CALLS: [&str; 2] = ["function_call", "custom_tool_call"];

/// The calls of a turn, or `None` if the body is not a turn of this format.
pub type Located<'a> = Result<Option<Vec<&'a RawValue>>, FormatError>;

/// `object` is `body`, if that is one.
pub fn locate<'a>(format: Format, body: &'a RawValue, object: Option<Object<'a>>) -> Located<'a> {
    match (format, object) {
        (Format::Mcp, _) => Ok(mcp(body)),
        (Format::Bedrock, _) => bedrock::locate(body),
        (Format::OpenaiResponses, None) => Ok(items(body).and_then(responses)),
        (Format::OpenaiResponses, Some(body)) => Ok(body.array("output")?.and_then(responses)),
        (_, None) => Ok(None),
        (Format::Native, Some(body)) => body.array("calls"),
        (Format::Openai | Format::Ollama, Some(body)) => chat(format, body),
        (Format::Anthropic, Some(body)) => anthropic(&body),
        (Format::Gemini, Some(body)) => gemini(body),
    }
}

fn matches(json: &RawValue, test: impl Fn(&Object) -> bool) -> bool {
    Object::parse(json).is_some_and(|object| test(&object))
}

fn keep(mut parts: Vec<&RawValue>, is_call: impl Fn(&Object) -> bool) -> Vec<&RawValue> {
    parts.retain(|part| matches(part, &is_call));
    parts
}

/// The single entry of `choices` or `candidates`. Several are rejected: they are alternative turns,
/// and running them all would repeat their effects.
fn only<'a>(
    key: &'static str,
    alternatives: &[&'a RawValue],
) -> Result<Option<Object<'a>>, FormatError> {
    match alternatives {
        [] => Ok(None),
        [one] => Object::parse(one)
            .map(Some)
            .ok_or(FormatError::AlternativeNotAnObject(key)),
        many => Err(FormatError::SeveralAlternatives {
            key,
            count: many.len(),
        }),
    }
}

fn chat(format: Format, mut body: Object<'_>) -> Located<'_> {
    if let Some(choices) = body.array("choices")? {
        match (format, only("choices", &choices)?) {
            (Format::Ollama, _) => return Ok(None),
            (_, None) => return Ok(Some(Vec::new())),
            (_, Some(choice)) if choice.has("delta") && !choice.has("message") => {
                return Err(FormatError::StreamFragment);
            }
            (_, Some(choice)) => body = choice,
        }
    }
    let message = body.object("message")?.unwrap_or(body);
    let calls = message.array("tool_calls")?;
    if calls.as_ref().is_none_or(Vec::is_empty)
        && let Some(deprecated) = message.get("function_call")?
    {
        return Ok((format == Format::Openai).then(|| vec![deprecated]));
    }
    let Some(calls) = calls else {
        return Ok(message.is("role", "assistant").then(Vec::new));
    };
    let foreign = |call: &Object| chat_dialect(call).is_some_and(|dialect| dialect != format);
    let all_foreign = !calls.is_empty() && calls.iter().all(|call| matches(call, foreign));
    Ok((!all_foreign).then_some(calls))
}

/// Tells an OpenAI call from an Ollama one, since both use the same envelope. Compatible servers
/// may mix the two styles, which gives `None`.
fn chat_dialect(call: &Object) -> Option<Format> {
    let arguments = call.object("function").ok()??.get("arguments").ok()??.get();
    if arguments.starts_with('"') && call.has("id") {
        Some(Format::Openai)
    } else if arguments.starts_with('{') && !(call.has("type") && call.has("id")) {
        Some(Format::Ollama)
    } else {
        None
    }
}

fn responses(output: Vec<&RawValue>) -> Option<Vec<&RawValue>> {
    // `function` and `tool_use` are the call types of other formats. Treating them as items to
    // ignore would silently drop the calls.
    let is_item = |item: &Object| {
        item.has("type") && !item.is("type", "function") && !item.is("type", "tool_use")
    };
    let is_call = |item: &Object| RESPONSES_CALLS.iter().any(|kind| item.is("type", kind));
    output
        .iter()
        .all(|item| matches(item, is_item))
        .then(|| keep(output, is_call))
}

fn anthropic<'a>(message: &Object<'a>) -> Located<'a> {
    let from_model = message.is("role", "assistant");
    Ok(match message.get("content")?.and_then(items) {
        Some(blocks) if from_model || !message.has("role") => {
            Some(keep(blocks, |block| block.is("type", "tool_use")))
        }
        _ => from_model.then(Vec::new),
    })
}

fn gemini(mut body: Object<'_>) -> Located<'_> {
    if let Some(candidates) = body.array("candidates")? {
        match only("candidates", &candidates)? {
            Some(candidate) => body = candidate,
            None => return Ok(Some(Vec::new())),
        }
    }
    // A blocked prompt has no candidate, and a blocked candidate no content.
    let stopped = body.has("promptFeedback") || (body.has("finishReason") && !body.has("message"));
    let content = body.get("content")?.and_then(Object::parse).unwrap_or(body);
    Ok(match content.array("parts")? {
        Some(parts) => Some(keep(parts, |part| part.has("functionCall"))),
        None => (stopped || content.is("role", "model")).then(Vec::new),
    })
}

fn mcp(body: &RawValue) -> Option<Vec<&RawValue>> {
    let is_params = |call: &Object| {
        call.has("name") && !["type", "role", "method"].iter().any(|key| call.has(key))
    };
    let is_call = |call: &Object| call.is("method", "tools/call") || is_params(call);
    let calls = items(body).unwrap_or_else(|| vec![body]);
    calls
        .iter()
        .all(|call| matches(call, is_call))
        .then_some(calls)
}
