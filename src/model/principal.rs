//! Who made a call, a decision or a change, as they were at that time.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use super::Claimed;
use crate::config::Role;

#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Principal {
    /// A key's name, or `ISSUER#SUBJECT`.
    pub name: String,
    /// None on a server without keys, and in records from before format 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// The name of the filter that limits its tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// Who authenticated it. None for a key of the gate's own configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// What that issuer said of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed: Option<Claimed>,
}

impl Principal {
    /// A key of which only the name is known.
    pub fn named(name: String) -> Arc<Self> {
        Arc::new(Self {
            name,
            ..Self::default()
        })
    }

    /// None for a key, which is shown by its name.
    pub fn display_name(&self) -> Option<&str> {
        Some(&self.claimed.as_ref()?.display_name)
    }

    /// Whether both are one person, whatever their groups were at the time.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.issuer, &self.name) == (&other.issuer, &other.name)
    }

    /// Reads a principal, or the bare name that formats before 4 stored in its place.
    pub(super) fn deserialize_or_name<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<Self>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Name(String),
            Whole(Arc<Principal>),
        }
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Name(name) => Self::named(name),
            Stored::Whole(principal) => principal,
        })
    }
}
