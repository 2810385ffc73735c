//! A model's turn, read into the calls that it makes.
//!
//! What the model wrote (a name, arguments) is never judged here, so it can spoil only its own
//! call. What the calling program wrote (the envelope, the ids) is, and a turn whose calls are in
//! another format is refused rather than taken for a turn without calls.

mod locate;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde_json::{Map, Value, value::RawValue};

use super::{
    Format, FormatError,
    object::{Object, same_key},
};
use crate::model::printable;
use crate::schema::meant;
use locate::locate;

/// One call of a turn.
#[derive(Debug)]
pub struct TurnCall<'a> {
    pub name: String,
    /// The JSON of the arguments member, as sent unless it was cut off; `null` if it is absent.
    pub arguments: Cow<'a, str>,
    /// What [`messages`](super::messages) needs to address the answer.
    pub reference: Value,
}

/// The calls in `body`, in order. They can be counted before any is read.
pub fn read_turn(
    format: Format,
    body: &str,
) -> Result<impl ExactSizeIterator<Item = Result<TurnCall<'_>, FormatError>>, FormatError> {
    let body: &RawValue = serde_json::from_str(body)
        .map_err(|error| FormatError::new(format!("the body is not JSON: {error}")))?;
    let calls = match locate(format, body) {
        Ok(Some(calls)) if !calls.is_empty() => calls,
        own => without_calls(format, body, own).map(|()| Vec::new())?,
    };
    let cut_off = locate::ends_cut_off(format, body).then(|| calls.len().saturating_sub(1));
    let numbered = calls.into_iter().enumerate();
    Ok(numbered.map(move |(index, call)| {
        read_call(format, call, cut_off == Some(index)).map_err(|e| e.at(format!("call {index}")))
    }))
}

/// Accepts a turn in which `format` found no calls only if it is of that format and no other finds any.
fn without_calls(format: Format, body: &RawValue, own: locate::Located) -> Result<(), FormatError> {
    let others: Vec<(Format, usize)> = Format::ALL
        .into_iter()
        .filter(|&other| other != format)
        .filter_map(|other| Some((other, locate(other, body).ok()??.len())))
        .collect();
    if let Some(&(other, _)) = others.iter().find(|&&(_, calls)| calls > 0) {
        return Err(FormatError::looks_like(other, format));
    }
    match (own?, others.as_slice()) {
        (Some(_), _) => Ok(()),
        (None, &[(other, _)]) => Err(FormatError::looks_like(other, format)),
        (None, []) => Err(FormatError::new(format!(
            "the {format} format takes {}",
            expected(format)
        ))),
        (None, several) => {
            let names: Vec<_> = several.iter().map(|(other, _)| other.to_string()).collect();
            let names = names.join(" or ");
            Err(FormatError::new(format!(
                "this looks like the {names} format, not {format}: set ?format="
            )))
        }
    }
}

fn expected(format: Format) -> &'static str {
    match format {
        Format::Native => r#"{"calls": [{"name", "arguments"}]}"#,
        Format::Openai => "an assistant message, or a chat completion with `choices`",
        Format::OpenaiResponses => "a response with `output`, or that array",
        Format::Anthropic => "an assistant message with `content`",
        Format::Gemini => "the model's content with `parts`, or a response with `candidates`",
        Format::Ollama => "an assistant message, or a chat response with `message`",
        Format::Mcp => "a `tools/call` request or its params, or an array of them",
    }
}

fn read_call(
    format: Format,
    json: &RawValue,
    is_cut_off: bool,
) -> Result<TurnCall<'_>, FormatError> {
    let call = Object::parse(json).ok_or_else(|| FormatError::new("must be an object"))?;
    let custom = call.is("type", "custom") || call.is("type", "custom_tool_call");
    let (wrapper, arguments) = match format {
        Format::Openai if custom => (call.object("custom")?, "input"),
        Format::Openai | Format::Ollama => (call.object("function")?, "arguments"),
        Format::OpenaiResponses if custom => (None, "input"),
        Format::Native | Format::OpenaiResponses => (None, "arguments"),
        Format::Anthropic => (None, "input"),
        Format::Gemini => (call.object("functionCall")?, "args"),
        Format::Mcp => (call.object("params")?, "arguments"),
    };
    let function = wrapper.as_ref().unwrap_or(&call);
    if function.has("partialArgs")
        || function.is("willContinue", "true")
        || call.is("status", "in_progress")
    {
        return Err(locate::streamed());
    }
    // Ignoring these would run the tool with no arguments at all.
    let misplaced = function.keys().chain(call.keys()).find(|key| {
        let is_stray =
            format == Format::Native && !["name", "id"].iter().any(|own| same_key(key, own));
        is_stray || meant(key, ["arguments", "args", "input", "parameters"]).is_some()
    });
    if let Some(key) = misplaced.filter(|_| !function.has(arguments)) {
        let key = printable(key, 64);
        return Err(FormatError::new(format!(
            "has `{key}` where the {format} format has `{arguments}` beside `name`"
        )));
    }

    let name = function.text("name")?.unwrap_or_default();
    let mut reference = address(
        format,
        if format == Format::Gemini {
            function
        } else {
            &call
        },
    )?;
    reference.insert("name".into(), name.as_str().into());
    if custom {
        reference.insert("custom".into(), true.into());
    }
    let sent = function.get(arguments)?.map_or("null", RawValue::get);
    Ok(TurnCall {
        name,
        arguments: if is_cut_off || call.is("status", "incomplete") {
            unfinished(sent)
        } else {
            sent.into()
        },
        reference: reference.into(),
    })
}

/// Arguments that a token limit ended, as the unfinished text that they are. A provider closes the
/// object or leaves it blank, and either would pass for a whole call.
fn unfinished(sent: &str) -> Cow<'_, str> {
    let is_blank = serde_json::from_str::<Option<&str>>(sent)
        .is_ok_and(|text| text.unwrap_or_default().trim().is_empty());
    match sent.strip_suffix('}').or(is_blank.then_some("{")) {
        Some(open) => Value::from(open).to_string().into(),
        None => sent.into(),
    }
}

/// The members of a call that its answer must repeat, with the provider's id as `id`.
fn address(format: Format, call: &Object) -> Result<Map<String, Value>, FormatError> {
    let (id, required, echoed): (_, _, &[&str]) = match format {
        // The deprecated `function_call` has a name of its own and no id.
        Format::Openai => ("id", !call.has("name"), &[]),
        Format::OpenaiResponses => ("call_id", true, &["namespace", "caller"]),
        Format::Anthropic => ("id", true, &["toolset_name"]),
        Format::Native | Format::Gemini | Format::Ollama | Format::Mcp => ("id", false, &[]),
    };
    if required && !call.has(id) {
        return Err(FormatError::new(format!(
            "has no `{id}`, which its answer needs"
        )));
    }
    let mut address = Map::new();
    for (from, to) in echoed.iter().map(|&key| (key, key)).chain([(id, "id")]) {
        if let Some(json) = call.get(from)? {
            let value = serde_json::from_str(json.get())
                .map_err(|e| FormatError::new(format!("`{from}`: {e}")))?;
            address.insert(to.into(), value);
        }
    }
    Ok(address)
}
