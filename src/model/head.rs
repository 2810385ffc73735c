//! A call without its long values: all that waiting for it, and deciding who may, takes.

use super::{Call, State, Timestamp};

#[derive(Clone, Debug)]
pub struct CallHead {
    pub id: String,
    /// The name of its key.
    pub agent: String,
    pub name: String,
    pub has_tool: bool,
    pub audience: Vec<String>,
    pub batch_id: Option<String>,
    pub is_sequential: bool,
    pub state: State,
    pub row_version: i64,
    pub has_claim: bool,
    pub was_started_by_agent: bool,
    pub expires_at: Option<Timestamp>,
    pub last_seen_at: Option<Timestamp>,
    /// About the size of the whole call.
    pub bytes: usize,
}

impl From<&Call> for CallHead {
    fn from(call: &Call) -> Self {
        Self {
            id: call.id.clone(),
            agent: call.agent.name.clone(),
            name: call.name.clone(),
            has_tool: call.tool().is_some(),
            audience: call.audience.clone(),
            batch_id: call.batch.as_ref().map(|at| at.batch_id.clone()),
            is_sequential: call.batch.as_ref().is_some_and(|at| at.sequential),
            state: call.state,
            row_version: call.row_version,
            has_claim: call.claim.is_some(),
            was_started_by_agent: call.was_started_by_agent(),
            expires_at: call.expires_at,
            last_seen_at: call.last_seen_at,
            bytes: call.bytes(),
        }
    }
}

impl CallHead {
    /// As [`Call::tool`].
    pub fn tool(&self) -> Option<&str> {
        self.has_tool.then_some(&self.name)
    }

    /// As [`Call::presence_id`].
    pub fn presence_id(&self) -> &str {
        self.batch_id.as_ref().unwrap_or(&self.id)
    }

    /// As [`Call::is_claimed`].
    pub fn is_claimed(&self) -> bool {
        self.state == State::Running && self.has_claim
    }

    /// Whether it waits for a person or a report, either of which may take long.
    pub fn is_parked(&self) -> bool {
        self.state == State::Held || (self.state == State::Running && !self.has_claim)
    }

    /// As [`Call::into_batch_view`].
    pub fn into_batch_view(mut self) -> Self {
        if self.was_started_by_agent {
            self.state = State::Cleared;
        }
        self
    }

    /// An answer for when the call cannot be read. It says only "ask again", so it has not ended.
    pub fn stand_in(&self) -> Call {
        Call {
            id: self.id.clone(),
            name: self.name.clone(),
            state: match self.state {
                State::Held => State::Held,
                _ => State::Running,
            },
            expires_at: self.expires_at,
            ..Call::default()
        }
    }
}
