//! The event that an agent writes to standard input.

use std::io::{self, Read};
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Fault;
use super::agent::Agent;

const MAX_MIB: u64 = 64;
const READ_TIME: Duration = Duration::from_secs(10);

pub struct Event {
    pub tool: String,
    /// As the agent wrote them, so that the gate judges what would run.
    pub arguments: Box<RawValue>,
    pub session: Option<String>,
    pub folder: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Fields {
    hook_event_name: String,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    session_id: Option<String>,
    cwd: Option<String>,
    // Cursor's own.
    conversation_id: Option<String>,
    workspace_roots: Option<Vec<String>>,
}

impl Event {
    pub fn parse(input: &str, agent: Agent) -> Result<Self, Fault> {
        let fields: Fields = serde_json::from_str(input.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("standard input is not a hook's event: {error}"))?;
        let (found, expected) = (fields.hook_event_name, agent.event_name());
        if found != expected {
            return Err(format!(
                "the event is {found:?}, not {expected:?}: the hook is set up for another event or agent"
            )
            .into());
        }
        let roots = fields.workspace_roots.into_iter().flatten();
        Ok(Self {
            tool: fields.tool_name.ok_or("the event has no tool_name")?,
            arguments: fields.tool_input.ok_or("the event has no tool_input")?,
            session: fields.conversation_id.or(fields.session_id),
            folder: (fields.cwd.into_iter().chain(roots)).find(|folder| !folder.is_empty()),
        })
    }
}

pub async fn read_input() -> Result<String, Fault> {
    tokio::time::timeout(READ_TIME, tokio::task::spawn_blocking(read_to_end))
        .await
        .map_err(|_| format!("standard input did not end within {READ_TIME:?}"))??
        .map_err(|error| format!("standard input cannot be read: {error}").into())
}

fn read_to_end() -> io::Result<String> {
    let (mut stdin, mut bytes) = (io::stdin().lock(), Vec::new());
    (&mut stdin).take(MAX_MIB << 20).read_to_end(&mut bytes)?;
    // The rest is read too: an agent that cannot write it takes the hook for failed.
    if bytes.len() as u64 == MAX_MIB << 20 && io::copy(&mut stdin, &mut io::sink())? > 0 {
        return Err(io::Error::other(format!("it is larger than {MAX_MIB} MiB")));
    }
    String::from_utf8(bytes).map_err(io::Error::other)
}
