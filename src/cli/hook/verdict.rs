//! What an ended call means for the agent.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Fault;
use super::agent::Agent;
use super::client::Call;
use super::event::Event;

pub enum Verdict {
    /// Nobody was asked, so the agent's own prompts still apply.
    NoObjection,
    Approve,
    Edit {
        arguments: Map<String, Value>,
        note: String,
    },
    Deny(String),
}

impl Verdict {
    pub fn new(agent: Agent, event: &Event, call: Call) -> Result<Self, Fault> {
        let decision = call.decision.as_ref().map(|made| made.decision.as_str());
        let cleared = match (call.status.as_str(), decision, &call.arguments) {
            ("cleared", None | Some("approve"), Some(arguments)) => arguments,
            // Codex takes a denial without a reason for a failed hook.
            ("rejected", ..) if !call.content.trim().is_empty() => {
                return Ok(Self::Deny(call.content));
            }
            (status, ..) => {
                return Err(
                    format!("the gate gave an unexpected answer, with status {status:?}").into(),
                );
            }
        };
        let is_approved = decision.is_some();
        let unchanged = if is_approved {
            Self::Approve
        } else {
            Self::NoObjection
        };
        if cleared.get() == event.arguments.get() {
            return Ok(unchanged);
        }
        let sent = sent_object(&event.arguments)?;
        let arguments = serde_json::from_str(cleared.get())
            .map_err(|error| format!("the gate's arguments cannot be read: {error}"))?;
        if sent == arguments {
            return Ok(unchanged);
        }
        // Passing on a change also approves it, so a mere repair cannot go this way.
        if is_approved && agent.can_apply(&event.tool, &sent, &arguments) {
            let note = (call.edit_note)
                .unwrap_or_else(|| format!("(The arguments were repaired to: {cleared})"));
            return Ok(Self::Edit { arguments, note });
        }
        let who = if is_approved {
            "An approver"
        } else {
            "The gate"
        };
        Ok(Self::Deny(format!(
            "{who} accepted this call only with other arguments, which cannot be applied here. \
             Nothing ran. Call {} again with exactly these: {cleared}",
            event.tool
        )))
    }
}

/// Cursor may send the object as JSON text.
fn sent_object(arguments: &RawValue) -> Result<Map<String, Value>, Fault> {
    let text = serde_json::from_str::<String>(arguments.get());
    serde_json::from_str(text.as_deref().unwrap_or(arguments.get()))
        .map_err(|error| format!("the event's tool_input is not a JSON object: {error}").into())
}
