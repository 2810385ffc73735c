//! How a provider says that a turn ended, and what that means for its calls.
//!
//! Only the reasons that are known to end a whole turn let its calls run. Providers keep adding
//! others, and their SDKs run no call after one that they do not know.

use serde_json::value::RawValue;

use super::locate::streamed;
use crate::model::printable;
use crate::provider::{
    Format, FormatError,
    object::{Object, same_key},
};

/// The providers' own words, those of servers that imitate them, and Gemini's as protobuf numbers.
const FINISHED: &str = "stop tool_calls function_call tool_use end_turn finish_reason_unspecified \
    tool_call eos eos_token stop_sequence complete completed null none 0 1";

pub enum Ending {
    Finished,
    /// A limit ended it inside its last call. Those before it are whole.
    CutOff,
    Unfinished(Unfinished),
}

/// A turn whose calls must not run, with the member and the value that say so.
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

pub fn ending(format: Format, body: &RawValue) -> Result<Ending, FormatError> {
    let Some(body) = Object::parse(body) else {
        return Ok(Ending::Finished);
    };
    match format {
        Format::Openai | Format::Ollama => {
            let choice = last(&body, "choices");
            match reason(choice.as_ref().unwrap_or(&body), "finish_reason")? {
                Some(found) if same_key(&found.reason, "length") => Ok(Ending::CutOff),
                None => Ok(judge(reason(&body, "done_reason")?)),
                found => Ok(judge(found)),
            }
        }
        Format::Anthropic => {
            let limits = [
                "max_tokens",
                "model_context_window_exceeded",
                "stop_sequence",
            ];
            match limits.iter().any(|limit| body.is("stop_reason", limit)) {
                true => Ok(cut_off_in(&body, "content", &["tool_use"])),
                false => Ok(judge(reason(&body, "stop_reason")?)),
            }
        }
        Format::Gemini => {
            let candidate = last(&body, "candidates");
            match (candidate, body.object("promptFeedback")?) {
                (None, Some(feedback)) => Ok(judge(reason(&feedback, "blockReason")?)),
                (candidate, _) => Ok(judge(reason(&candidate.unwrap_or(body), "finishReason")?)),
            }
        }
        Format::OpenaiResponses => response(&body),
        Format::Native | Format::Mcp => Ok(Ending::Finished),
    }
}

fn response(body: &Object) -> Result<Ending, FormatError> {
    if body.is("status", "in_progress") || body.is("status", "queued") {
        return Err(streamed());
    }
    let details = body.object("incomplete_details")?;
    match details.filter(|details| details.has("reason") && body.is("status", "incomplete")) {
        Some(details) if details.is("reason", "max_output_tokens") => Ok(cut_off_in(
            body,
            "output",
            &["function_call", "custom_tool_call"],
        )),
        // The user's next input stopped it between two items.
        Some(details) if details.is("reason", "steered") => Ok(Ending::Finished),
        Some(details) => Ok(judge(reason(&details, "reason")?)),
        None => Ok(judge(reason(body, "status")?)),
    }
}

fn last<'a>(body: &Object<'a>, key: &str) -> Option<Object<'a>> {
    Object::parse(body.array(key).ok()??.pop()?)
}

/// For a turn that reached a limit, which cut a call only if that is the last of its parts.
fn cut_off_in(body: &Object, parts: &str, calls: &[&str]) -> Ending {
    match last(body, parts) {
        Some(part) if calls.iter().any(|call| part.is("type", call)) => Ending::CutOff,
        _ => Ending::Finished,
    }
}

fn reason(holder: &Object, member: &'static str) -> Result<Option<Unfinished>, FormatError> {
    let given = holder.text(member)?.filter(|reason| !reason.is_empty());
    Ok(given.map(|reason| Unfinished {
        member,
        reason: printable(&reason, 64),
    }))
}

fn judge(found: Option<Unfinished>) -> Ending {
    let is_finished = |found: &Unfinished| {
        // Python writes an enum as `FinishReason.STOP`.
        let word = found
            .reason
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .replace('-', "_");
        FINISHED.split(' ').any(|known| same_key(known, &word))
    };
    found
        .filter(|found| !is_finished(found))
        .map_or(Ending::Finished, Ending::Unfinished)
}
