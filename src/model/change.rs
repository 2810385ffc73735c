//! The record of a change to a tool or to the configuration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{IdKind, Json, Principal, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeAction {
    Created,
    Replaced,
    Deleted,
    BreakerReset,
    Reloaded,
    ReloadRefused,
}

/// Where a tool is defined.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    Api,
    File,
    Upstream,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub id: String,
    pub at: Timestamp,
    /// None for what no key asked for: reading the files at start or on a signal, or an upstream's first listing.
    pub by: Option<Arc<Principal>>,
    pub action: ChangeAction,
    pub tool: String,
    pub version: i64,
    pub source: SourceKind,
    /// The new definition, without its secrets.
    pub definition: Option<Json>,
}

impl Change {
    pub fn new(action: ChangeAction, tool: &str, version: i64, source: SourceKind) -> Self {
        let (id, at) = IdKind::Change.generate();
        Self {
            id,
            at,
            by: None,
            action,
            tool: tool.to_owned(),
            version,
            source,
            definition: None,
        }
    }
}
