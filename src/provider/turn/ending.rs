//! How a provider says that a turn ended, and what that means for its calls.
//!
//! Only the reasons that are known to end a whole turn let its calls run. Providers keep adding
//! others, and their SDKs run no call after one that they do not know.

use serde_json::value::RawValue;

use super::{bedrock, locate::RESPONSES_CALLS};
use crate::model::printable;
use crate::provider::{
    Format, FormatError,
    object::{Object, is_listed, same_key},
};

/// The reasons that mean a turn finished: the providers' own, those of compatible servers, and
/// Gemini's as protobuf numbers.
const FINISHED: &str = "stop tool_calls function_call tool_use end_turn finish_reason_unspecified \
    tool_call eos eos_token stop_sequence complete completed null none 0 1";

pub enum Ending {
    Finished,
    /// The turn reached a limit. Only its last part can be incomplete.
    Limit {
        why: Unfinished,
        cuts_last_call: bool,
    },
    Unfinished(Unfinished),
}

/// The member and the value that say that a turn did not finish.
pub struct Unfinished {
    member: &'static str,
    pub reason: String,
}

impl Unfinished {
    pub fn describe(&self) -> String {
        format!(
            "the provider ended it with {} '{}'",
            self.member, self.reason
        )
    }
}

/// `body` is the object that `json` holds.
pub fn ending(format: Format, json: &RawValue, body: Object) -> Result<Ending, FormatError> {
    match format {
        Format::Openai | Format::Ollama => {
            let choice = last(&body, "choices");
            match reason(choice.as_ref().unwrap_or(&body), "finish_reason")? {
                Some(why) if same_key(&why.reason, "length") => Ok(Ending::Limit {
                    why,
                    cuts_last_call: true,
                }),
                None => Ok(classify(reason(&body, "done_reason")?)),
                found => Ok(classify(found)),
            }
        }
        Format::Anthropic => message(&body, "stop_reason", || {
            ends_in(&body, "content", &["tool_use"])
        }),
        Format::Bedrock => message(&body, "stopReason", || bedrock::ends_in_call(json)),
        Format::Gemini => {
            let candidate = last(&body, "candidates");
            match (candidate, body.object("promptFeedback")?) {
                (None, Some(feedback)) => Ok(classify(reason(&feedback, "blockReason")?)),
                (candidate, _) => Ok(classify(reason(
                    &candidate.unwrap_or(body),
                    "finishReason",
                )?)),
            }
        }
        Format::OpenaiResponses => response(&body),
        Format::Native | Format::Mcp => Ok(Ending::Finished),
    }
}

fn message(
    body: &Object,
    member: &'static str,
    ends_in_call: impl Fn() -> bool,
) -> Result<Ending, FormatError> {
    let is_limit = |reason: &str| match reason {
        "max_tokens" | "model_context_window_exceeded" => true,
        "stop_sequence" => ends_in_call(),
        _ => false,
    };
    Ok(match reason(body, member)? {
        Some(why) if is_limit(&why.reason) => Ending::Limit {
            why,
            cuts_last_call: ends_in_call(),
        },
        found => classify(found),
    })
}

fn response(body: &Object) -> Result<Ending, FormatError> {
    if body.is("status", "in_progress") || body.is("status", "queued") {
        return Err(FormatError::StreamFragment);
    }
    let details = body.object("incomplete_details")?;
    let details = details.filter(|_| body.is("status", "incomplete"));
    match details
        .map(|details| reason(&details, "reason"))
        .transpose()?
        .flatten()
    {
        Some(why) if why.reason == "max_output_tokens" => Ok(Ending::Limit {
            why,
            cuts_last_call: ends_in(body, "output", &RESPONSES_CALLS),
        }),
        // The user's next input interrupted the response between two items, so no call is
        // incomplete.
        Some(why) if why.reason == "steered" => Ok(Ending::Finished),
        Some(why) => Ok(Ending::Unfinished(why)),
        None => Ok(classify(reason(body, "status")?)),
    }
}

fn last<'a>(body: &Object<'a>, key: &str) -> Option<Object<'a>> {
    Object::parse(body.array(key).ok()??.pop()?)
}

/// Whether the last of `parts` is of one of these types.
fn ends_in(body: &Object, parts: &str, types: &[&str]) -> bool {
    last(body, parts).is_some_and(|part| types.iter().any(|kind| part.is("type", kind)))
}

fn reason(holder: &Object, member: &'static str) -> Result<Option<Unfinished>, FormatError> {
    let given = holder.text(member)?.filter(|reason| !reason.is_empty());
    Ok(given.map(|reason| Unfinished {
        member,
        reason: printable(&reason, 64),
    }))
}

pub fn is_finished(reason: &str) -> bool {
    // Python writes an enum as `FinishReason.STOP`.
    let word = reason.rsplit('.').next().unwrap_or_default();
    is_listed(&word.replace('-', "_"), FINISHED)
}

fn classify(found: Option<Unfinished>) -> Ending {
    found
        .filter(|found| !is_finished(&found.reason))
        .map_or(Ending::Finished, Ending::Unfinished)
}
