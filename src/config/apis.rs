//! REST APIs whose operations the gate imports from an OpenAPI document.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{ImportFilter, Secret};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Api {
    pub document: Option<PathBuf>,
    /// Goes before each path. A document never chooses where credentials go.
    pub base_url: Option<String>,
    pub headers: BTreeMap<String, Secret>,
    /// Added to each request's query, for APIs that take their key there.
    pub query: BTreeMap<String, Secret>,
    /// Goes before each tool's name. By default the API's name and `_`.
    pub prefix: Option<String>,
    /// Selects operations by their ids.
    pub filter: ImportFilter,
    /// Selects the operations that have any of these.
    pub tags: Option<Vec<String>>,
    /// The deadline of a call.
    pub timeout_ms: NonZeroU32,
    pub forward_context: bool,
    /// Fields of a tool's definition, for every tool.
    pub defaults: Map<String, Value>,
    /// Overrides `defaults` for GET and HEAD.
    pub read_only: Map<String, Value>,
    /// Overrides both for single tools, by an operation's id or the gate's name.
    pub tools: BTreeMap<String, Map<String, Value>>,
}

impl Default for Api {
    fn default() -> Self {
        Self {
            document: None,
            base_url: None,
            headers: BTreeMap::new(),
            query: BTreeMap::new(),
            prefix: None,
            filter: ImportFilter::default(),
            tags: None,
            timeout_ms: const { NonZeroU32::new(30_000).unwrap() },
            forward_context: false,
            defaults: Map::new(),
            read_only: Map::new(),
            tools: BTreeMap::new(),
        }
    }
}
