//! Rules, as they are written. `policy` compiles them.

use std::num::{NonZeroU32, NonZeroU64};

use serde::{Deserialize, Serialize};
use serde_json::Number;
use utoipa::ToSchema;

use super::Names;

/// Holds or denies the calls that it applies to.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Names, with `*` and `?` as wildcards. All tools if left out.
    #[schema(value_type = Option<Vec<String>>)]
    pub tools: Option<Names>,
    /// A CEL expression. Always, if left out.
    pub when: Option<String>,
    /// Makes it apply only when a sum over recent calls is too high.
    pub total: Option<TotalLimit>,
    /// Any `deny` ends a call. Otherwise each `hold` is a need that must be met.
    pub then: Effect,
    /// Groups. Any approver, if left out.
    pub approvers: Option<Vec<String>>,
    /// How many different people must approve; 1 if left out.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub quorum: Option<NonZeroU32>,
    /// For the approvers of a held call, or the model of a denied one.
    pub message: Option<String>,
    /// How long a call that it holds may wait; 15 minutes if left out.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub timeout_ms: Option<NonZeroU32>,
    /// How long an approval may be remembered.
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub remember_ms: Option<NonZeroU64>,
    /// `enforce` if left out. An observed rule is recorded, and changes nothing.
    pub mode: Option<Mode>,
}

impl Rule {
    pub fn groups(&self) -> &[String] {
        self.approvers.as_deref().unwrap_or_default()
    }

    pub fn quorum(&self) -> u32 {
        self.quorum.map_or(1, NonZeroU32::get)
    }

    pub fn is_enforced(&self) -> bool {
        self.mode != Some(Mode::Observe)
    }
}

/// Makes a rule apply only when a sum over recent calls is too high.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TotalLimit {
    /// A CEL expression for what a call adds; 1 if left out.
    pub of: Option<String>,
    /// A CEL expression. Calls for which it has the same value share a total.
    pub per: Option<String>,
    /// How far back released calls count.
    #[schema(value_type = u64, minimum = 1)]
    pub window_ms: NonZeroU64,
    /// The rule applies when the sum, this call included, is greater.
    #[schema(value_type = f64, minimum = 0)]
    pub above: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Hold,
    Deny,
}

/// An observed rule is recorded, and changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Enforce,
    Observe,
}
