//! Calls whose result comes in a later request: from the agent that ran the tool, or from an
//! executor that calls back.

use serde::{Deserialize, Serialize};

use super::{Call, Json, Outcome, State, Timestamp};

/// Who may report a call's result.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reporter {
    /// The call's own agent, which has started it.
    Agent {
        cleared_at: Option<Timestamp>,
        /// The start's `Idempotency-Key`.
        start_key: Option<String>,
    },
    /// Whoever has one of the call's callback tokens. There is one for each claim.
    Callback { token_digests: Vec<String> },
}

/// A result, as its reporter gave it.
pub struct Report {
    pub has_succeeded: bool,
    pub output: Option<Json>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Reporting {
    pub reporter: Reporter,
    /// Of the report that ended the call, so that a repeat of it can be told from another.
    pub report_digest: Option<String>,
}

impl From<Reporter> for Reporting {
    fn from(reporter: Reporter) -> Self {
        Self {
            reporter,
            report_digest: None,
        }
    }
}

impl Call {
    pub fn reporter(&self) -> Option<&Reporter> {
        Some(&self.reporting.as_ref()?.reporter)
    }

    pub fn was_started_by_agent(&self) -> bool {
        matches!(self.reporter(), Some(Reporter::Agent { .. }))
    }

    /// Whether it is running with no process of the gate at work on it, so that a restart changes nothing.
    pub fn awaits_report(&self) -> bool {
        self.state == State::Running && self.claim.is_none()
    }

    /// The digests of its callback tokens.
    pub fn token_digests(&self) -> &[String] {
        match self.reporter() {
            Some(Reporter::Callback { token_digests }) => token_digests,
            _ => &[],
        }
    }

    /// The call as its batch shows it. For a batch, clearing is the end.
    pub fn into_batch_view(self) -> Self {
        let Some(&Reporter::Agent { cleared_at, .. }) = self.reporter() else {
            return self;
        };
        Self {
            state: State::Cleared,
            started_at: None,
            ended_at: cleared_at,
            outcome: Outcome::default(),
            resolution: None,
            reporting: None,
            ..self
        }
    }
}
