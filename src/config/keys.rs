//! Bearer keys and what they may do.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Secret;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Admin,
    Agent,
    Approver,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Admin, Self::Agent, Self::Approver];

    pub fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Agent => "agent",
            Self::Approver => "approver",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub role: Role,
    pub token: Secret,
    /// Works too, while the key is rotated.
    pub previous_token: Option<Secret>,
    pub filter: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
    pub rate_limit: Option<RateLimit>,
    /// How many of its calls may be held or queued at once, on all replicas together.
    pub max_pending: Option<NonZeroU32>,
    /// Whether a call may bring the definition of a tool that the agent runs itself.
    #[serde(default)]
    pub own_tools: bool,
}

impl Key {
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        (std::iter::once(&self.token).chain(&self.previous_token)).map(Secret::expose)
    }
}

/// At most `calls` in a burst, refilled evenly over `per_ms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RateLimit {
    /// The largest burst.
    #[schema(value_type = u32, minimum = 1)]
    pub calls: NonZeroU32,
    /// How long a whole burst takes to refill.
    #[schema(value_type = u32, minimum = 1)]
    pub per_ms: NonZeroU32,
}
