//! Tools, calls, their states, and what a model is told about them.

mod alias;
mod call;
mod callback_token;
mod change;
mod content;
mod context;
mod error;
mod grant;
mod head;
mod id;
mod json;
mod mcp;
mod method;
mod own_tool;
mod principal;
mod report;
mod restore;
mod review;
mod subject;
mod time;
mod tool;
mod total;
mod trace;
mod transition;
mod viewer;

pub use alias::alias;
pub use call::{
    Batch, BatchPosition, Call, Choice, Decision, Outcome, Resolution, State, Status, Unhandled,
};
pub use callback_token::CallbackToken;
pub use change::{Change, ChangeAction, SourceKind};
pub use content::Wording;
pub use context::{Context, ContextError};
pub use error::{CallError, ErrorCode, Repeated};
pub use grant::Grant;
pub use head::CallHead;
pub use id::IdKind;
pub use json::Json;
pub use mcp::{MIRROR_KEYWORD, McpTool, result_text};
pub use method::Method;
pub use own_tool::OwnTool;
pub use principal::Principal;
pub use report::{Report, Reporter, Reporting};
pub use restore::Restore;
pub use review::{AppliedRule, GrantUse, Need, NeedView, Remember, Review, Vote};
pub use subject::{Claimed, Names, Subject};
pub use time::Timestamp;
pub use tool::{
    Approval, BreakerSettings, Completion, Executor, ToolDefinition, UnknownArguments, WebhookBody,
};
pub use total::{Total, TotalEntry};
pub use trace::{SpanRef, TraceContext};
pub use transition::{IdempotencyKey, Precondition, Release, Transition};
pub use viewer::{Viewer, admits};

use crate::config::MAX_NAME_BYTES;

/// Text from outside, made fit for one line of a message, a log or an index.
pub fn printable(text: &str, max_chars: usize) -> String {
    let mut characters = text.chars().map(|c| {
        if c.is_control() {
            char::REPLACEMENT_CHARACTER
        } else {
            c
        }
    });
    let mut line: String = characters.by_ref().take(max_chars).collect();
    if characters.next().is_some() {
        line.push('…');
    }
    line
}

/// A tool's name from outside, as it is stored and shown. No valid name is changed.
pub fn printable_name(name: &str) -> String {
    printable(name, MAX_NAME_BYTES)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> ring::digest::Digest {
    ring::digest::digest(&ring::digest::SHA256, bytes.as_ref())
}

/// A short key for an index, in place of text that may be long or hold any character.
pub fn short_digest(text: impl AsRef<[u8]>) -> String {
    let mut digest = hex::encode(sha256(text));
    digest.truncate(32);
    digest
}
