//! The coding agents, and how each wants to be answered.

use serde_json::{Map, Value, json};

use super::BLOCK;
use super::verdict::Verdict;

type Arguments = Map<String, Value>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
}

impl Agent {
    pub fn event_name(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Codex => "PreToolUse",
            Self::Gemini => "BeforeTool",
            Self::Cursor => "preToolUse",
        }
    }

    /// Whether the agent, given `edited` in an answer, is known to run exactly that.
    pub fn can_apply(self, tool: &str, sent: &Arguments, edited: &Arguments) -> bool {
        let keeps_keys = sent.keys().all(|key| edited.contains_key(key));
        match self {
            Self::ClaudeCode => true,
            Self::Codex if tool.starts_with("mcp__") => true,
            // Its shell and patch tools take `command` from an edit, and ignore the rest.
            Self::Codex => {
                let is_taken = |(key, value): (&String, &Value)| match key.as_str() {
                    "command" => value.is_string(),
                    _ => sent.get(key) == Some(value),
                };
                ["Bash", "apply_patch"].contains(&tool) && keeps_keys && edited.iter().all(is_taken)
            }
            // It is documented to merge an edit into the original.
            Self::Gemini => keeps_keys,
            Self::Cursor => false,
        }
    }

    pub fn denial_code(self) -> u8 {
        match self {
            // The code still blocks if a shell's profile has spoilt standard output.
            Self::ClaudeCode | Self::Codex => BLOCK,
            // Gemini CLI reports any other code as a broken hook. Cursor promises to read the reason only with 0.
            Self::Gemini | Self::Cursor => 0,
        }
    }

    pub fn answer(self, verdict: &Verdict) -> String {
        let permission = |decision: &str, mut fields: Value| {
            fields["hookEventName"] = self.event_name().into();
            fields["permissionDecision"] = decision.into();
            json!({ "hookSpecificOutput": fields })
        };
        let answer = match (self, verdict) {
            (Self::ClaudeCode | Self::Codex, Verdict::Deny(reason)) => {
                permission("deny", json!({ "permissionDecisionReason": reason }))
            }
            (Self::ClaudeCode | Self::Codex, Verdict::Edit { arguments, note }) => permission(
                "allow",
                json!({ "updatedInput": arguments, "additionalContext": note }),
            ),
            (Self::ClaudeCode, Verdict::Approve) => permission("allow", json!({})),
            // To Codex, `allow` without an edit is an error.
            (Self::Codex, Verdict::Approve) => json!({}),
            (Self::ClaudeCode | Self::Codex | Self::Gemini, Verdict::NoObjection) => json!({}),

            (Self::Gemini, Verdict::Deny(reason)) => {
                json!({ "decision": "deny", "reason": reason })
            }
            (Self::Gemini, Verdict::Edit { arguments, note }) => json!({
                "decision": "allow",
                "systemMessage": note,
                "hookSpecificOutput": { "hookEventName": self.event_name(), "tool_input": arguments },
            }),
            (Self::Gemini, Verdict::Approve) => json!({ "decision": "allow" }),

            (Self::Cursor, Verdict::Deny(reason) | Verdict::Edit { note: reason, .. }) => {
                json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
            }
            // Cursor blocks an answer without a permission.
            (Self::Cursor, Verdict::Approve | Verdict::NoObjection) => {
                json!({ "permission": "allow" })
            }
        };
        to_ascii(&answer)
    }
}

/// Gemini CLI decodes each chunk of a long answer by itself, which breaks a character in two.
fn to_ascii(json: &Value) -> String {
    let mut text = String::new();
    for unit in json.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => text.push(byte.into()),
            _ => text.push_str(&format!("\\u{unit:04x}")),
        }
    }
    text
}
