//! A model's turn, read into the calls that it makes.
//!
//! What the model wrote (a name, arguments) is not validated here, so a mistake there fails only
//! its own call. What the calling program wrote (the envelope, the ids) is validated, and a turn
//! whose calls are in another format is rejected rather than taken for a turn without calls.

mod bedrock;
mod ending;
mod locate;
#[cfg(test)]
mod tests;
mod unread;

use std::borrow::Cow;
use std::cell::OnceCell;

use serde_json::{Map, Value, value::RawValue};

use super::{
    Format, FormatError,
    object::{Object, same_key},
};
use crate::model::{Unhandled, printable};
use crate::schema::{Arguments, canonical, meant};
use ending::Ending;
use locate::locate;

const REPEATS: &str = "repeats";
/// For an array or object that an answer must repeat. It is kept as a tree, at many times its size.
const ECHOED_BYTES: usize = 1024;

/// One call of a turn.
#[derive(Debug)]
pub struct TurnCall<'a> {
    pub name: String,
    /// The Responses namespace or Anthropic toolset in which `name` is meant.
    pub namespace: Option<String>,
    /// The JSON of the arguments member, as sent unless it was cut off; `null` if it is absent.
    pub arguments: Cow<'a, str>,
    /// What an [`Answer`](super::Answer) needs to address its result.
    pub reference: Value,
}

/// A turn whose calls have been found. They can be counted before any is read.
pub struct Turn<'a> {
    format: Format,
    calls: Vec<&'a RawValue>,
    ending: Ending,
    pub unhandled: Vec<Unhandled>,
}

pub fn read_turn(format: Format, body: &RawValue) -> Result<Turn<'_>, FormatError> {
    let object = Object::parse(body);
    let calls = match locate(format, body, object.clone()) {
        Ok(Some(calls)) if !calls.is_empty() => calls,
        own => without_calls(format, body, own).map(|()| Vec::new())?,
    };
    let ending = object.map_or(Ok(Ending::Finished), |it| ending::ending(format, body, it))?;
    let mut unhandled = match format {
        Format::OpenaiResponses => unread::built_in_calls(body),
        _ => Vec::new(),
    };
    if let Ending::Unfinished(unfinished)
    | Ending::Limit {
        why: unfinished, ..
    } = &ending
    {
        for call in &mut unhandled {
            call.message = format!(
                "do not run it, as its turn did not finish: {}",
                unfinished.describe()
            );
        }
        unhandled.extend(calls.is_empty().then(|| Unhandled {
            r#type: unfinished.reason.clone(),
            id: None,
            message: format!("the turn did not finish: {}", unfinished.describe()),
        }));
    }
    Ok(Turn {
        format,
        calls,
        ending,
        unhandled,
    })
}

impl<'a> Turn<'a> {
    /// The number of calls, including repeats and unhandled calls.
    pub fn call_count(&self) -> usize {
        self.calls.len() + self.unhandled.len()
    }

    /// Why none of its calls may run.
    pub fn unfinished(&self) -> Option<String> {
        match &self.ending {
            Ending::Unfinished(unfinished) => Some(unfinished.describe()),
            Ending::Finished | Ending::Limit { .. } => None,
        }
    }

    /// The calls in order. A call that is repeated in the turn is returned once.
    pub fn calls(&self) -> Result<Vec<TurnCall<'a>>, FormatError> {
        let mut calls: Vec<TurnCall> = Vec::with_capacity(self.calls.len());
        // Each call's canonical arguments, computed only when two calls share an id.
        let mut canonical_texts: Vec<OnceCell<String>> = Vec::new();
        for (index, json) in self.calls.iter().enumerate() {
            let is_cut_off = matches!(
                self.ending,
                Ending::Limit {
                    cuts_last_call: true,
                    ..
                }
            ) && index + 1 == self.calls.len();
            let call = read_call(self.format, json, is_cut_off)
                .map_err(|error| error.at(format!("call {index}")))?;
            let canonical_arguments = OnceCell::new();
            let first = calls
                .iter()
                .zip(&canonical_texts)
                .position(|(first, cached)| {
                    first.shares_id_with(&call)
                        && cached.get_or_init(|| first.canonical_arguments())
                            == canonical_arguments.get_or_init(|| call.canonical_arguments())
                });
            match first.and_then(|position| calls.get_mut(position)) {
                Some(first) => first.reference[REPEATS] = (repeats(&first.reference) + 1).into(),
                None => {
                    calls.push(call);
                    canonical_texts.push(canonical_arguments);
                }
            }
        }
        Ok(calls)
    }
}

impl TurnCall<'_> {
    /// Whether both calls have the same id and tool. Calls without an id never match, because a
    /// model may intend to make the same call twice.
    fn shares_id_with(&self, other: &Self) -> bool {
        let id = &self.reference["id"];
        !id.is_null()
            && id != ""
            && *id == other.reference["id"]
            && (&self.name, &self.namespace) == (&other.name, &other.namespace)
    }

    fn canonical_arguments(&self) -> String {
        canonical(Arguments::from_json(&self.arguments))
    }
}

/// How many times the call of `reference` was repeated in its turn.
pub(super) fn repeats(reference: &Value) -> u64 {
    reference[REPEATS].as_u64().unwrap_or(0)
}

/// Accepts a turn in which `format` found no calls only if it is of that format and no other finds any.
fn without_calls(format: Format, body: &RawValue, own: locate::Located) -> Result<(), FormatError> {
    let object = Object::parse(body);
    let others: Vec<(Format, usize)> = Format::ALL
        .into_iter()
        .filter(|&other| other != format)
        .filter_map(|other| Some((other, locate(other, body, object.clone()).ok()??.len())))
        .collect();
    if let Some(&(other, _)) = others.iter().find(|&&(_, calls)| calls > 0) {
        return Err(FormatError::WrongFormat {
            found: other,
            asked: format,
        });
    }
    let own = own?;
    if let Some(word) = unread::foreign_call(format, body) {
        return Err(FormatError::UnsupportedCall { word, format });
    }
    match (own, others.as_slice()) {
        (Some(_), _) => Ok(()),
        (None, &[(other, _)]) => Err(FormatError::WrongFormat {
            found: other,
            asked: format,
        }),
        (None, []) => Err(FormatError::NotATurn(format)),
        (None, several) => Err(FormatError::AmbiguousFormat {
            candidates: several.iter().map(|&(other, _)| other).collect(),
            asked: format,
        }),
    }
}

fn read_call(
    format: Format,
    json: &RawValue,
    is_cut_off: bool,
) -> Result<TurnCall<'_>, FormatError> {
    let call = Object::parse(json).ok_or(FormatError::NotAnObject)?;
    let (kind, status) = (call.text("type")?, call.text("status")?);
    let custom = matches!(kind.as_deref(), Some("custom" | "custom_tool_call"));
    let (wrapper, arguments) = match format {
        Format::Openai if custom => (call.object("custom")?, "input"),
        Format::Openai | Format::Ollama => (call.object("function")?, "arguments"),
        Format::OpenaiResponses if custom => (None, "input"),
        Format::Native | Format::OpenaiResponses => (None, "arguments"),
        Format::Anthropic => (None, "input"),
        Format::Gemini => (call.object("functionCall")?, "args"),
        Format::Mcp => (call.object("params")?, "arguments"),
        Format::Bedrock => (call.object("toolUse")?, "input"),
    };
    let function = wrapper.as_ref().unwrap_or(&call);
    if function.has("partialArgs")
        || function.is("willContinue", "true")
        || status.as_deref() == Some("in_progress")
    {
        return Err(FormatError::StreamFragment);
    }
    // Reject arguments under the wrong key. Ignoring them would run the tool with no arguments at
    // all.
    let is_misplaced = |key: &&str| {
        let is_stray =
            format == Format::Native && !["name", "id"].iter().any(|own| same_key(key, own));
        is_stray || meant(key, ["arguments", "args", "input", "parameters"]).is_some()
    };
    if !function.has(arguments)
        && let Some(key) = function.keys().chain(call.keys()).find(is_misplaced)
    {
        return Err(FormatError::MisplacedArguments {
            found: printable(key, 64),
            expected: arguments,
            format,
        });
    }

    let name = function.text("name")?.unwrap_or_default();
    let mut reference = address(
        format,
        if matches!(format, Format::Gemini | Format::Bedrock) {
            function
        } else {
            &call
        },
    )?;
    reference.insert("name".into(), name.as_str().into());
    if custom {
        reference.insert("custom".into(), true.into());
    }
    let is_incomplete = status.is_some_and(|status| match format {
        Format::OpenaiResponses => !status.is_empty() && !ending::is_finished(&status),
        _ => status == "incomplete",
    });
    let raw_arguments = function.get(arguments)?.map_or("null", RawValue::get);
    Ok(TurnCall {
        name,
        namespace: match format {
            Format::OpenaiResponses => call.text("namespace")?,
            Format::Anthropic => call.text("toolset_name")?,
            _ => None,
        },
        arguments: if is_cut_off || is_incomplete {
            unfinished(raw_arguments)
        } else {
            raw_arguments.into()
        },
        reference: reference.into(),
    })
}

/// Turns arguments that a token limit cut off into unterminated JSON text, so that they fail to
/// parse. A provider may close the object (as JSON or inside a string) or leave it blank, and
/// either would look like a complete call.
fn unfinished(raw_arguments: &str) -> Cow<'_, str> {
    let text = serde_json::from_str::<Option<String>>(raw_arguments).map(Option::unwrap_or_default);
    let open = match text.as_deref().map(str::trim) {
        Ok("" | "null") => Some(""),
        Ok(text) => text.ends_with('}').then(|| text.trim_end_matches('}')),
        Err(_) => raw_arguments.strip_suffix('}'),
    };
    // Empty text would be read as a valid call without arguments, so use `{` instead.
    let open = open.map(|open| if open.is_empty() { "{" } else { open });
    open.map_or(raw_arguments.into(), |open| {
        Value::from(open).to_string().into()
    })
}

/// The members of a call that its answer must repeat, with the provider's id as `id`.
fn address(format: Format, call: &Object) -> Result<Map<String, Value>, FormatError> {
    let (id, required, echoed): (_, _, &[&str]) = match format {
        // The deprecated `function_call` has a name of its own and no id.
        Format::Openai => ("id", !call.has("name"), &[]),
        Format::OpenaiResponses => ("call_id", true, &["namespace", "caller"]),
        Format::Anthropic => ("id", true, &["toolset_name"]),
        Format::Bedrock => ("toolUseId", true, &[]),
        Format::Native | Format::Gemini | Format::Ollama | Format::Mcp => ("id", false, &[]),
    };
    if required && !call.has(id) {
        return Err(FormatError::MissingId(id));
    }
    let mut address = Map::new();
    for (from, to) in echoed.iter().map(|&key| (key, key)).chain([(id, "id")]) {
        if let Some(json) = call.get(from)? {
            if json.get().len() > ECHOED_BYTES && json.get().starts_with(['[', '{']) {
                return Err(FormatError::LongMember {
                    key: from,
                    limit: ECHOED_BYTES,
                });
            }
            let value = serde_json::from_str(json.get())
                .map_err(|cause| FormatError::InvalidMember { key: from, cause })?;
            address.insert(to.into(), value);
        }
    }
    Ok(address)
}
