//! MCP: the gate's own endpoint, and the servers behind it.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{ImportFilter, Secret};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// How long `tools/call` waits before it answers that the call is pending.
    pub wait_ms: u32,
    /// How long after its end a pending call's result can be collected.
    pub collect_ms: u64,
}

impl Default for Mcp {
    fn default() -> Self {
        Self {
            // The TypeScript clients give up after 60 s.
            wait_ms: 45_000,
            collect_ms: 60 * 60 * 1000,
        }
    }
}

/// An MCP server whose tools the gate imports.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Upstream {
    /// A secret, because its path or query may hold a credential.
    pub url: Option<Secret>,
    pub headers: BTreeMap<String, Secret>,
    /// A program and its arguments, for a server on stdio.
    pub command: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    /// Where `command` runs: the config file's folder.
    #[serde(skip)]
    pub folder: PathBuf,
    /// Goes before each tool's name. By default the upstream's name and `_`.
    pub prefix: Option<String>,
    /// Selects tools by the server's own names, without `prefix`.
    pub filter: ImportFilter,
    /// The deadline of a call.
    pub timeout_ms: NonZeroU32,
    /// Whether a call's context is sent along, in `_meta`.
    pub forward_context: bool,
    /// How often the tools are listed again.
    pub refresh_ms: NonZeroU32,
    /// Fields of a tool's definition, for every tool.
    pub defaults: Map<String, Value>,
    /// Overrides `defaults` for the tools that the server marks as read-only.
    pub read_only: Map<String, Value>,
    /// Overrides `defaults` and `read_only` for single tools, by the server's name for a tool or
    /// the gate's.
    pub tools: BTreeMap<String, Map<String, Value>>,
}

impl Upstream {
    /// What goes before each tool's name, if the upstream is called `name`.
    pub fn prefix(&self, name: &str) -> String {
        self.prefix.clone().unwrap_or_else(|| format!("{name}_"))
    }

    /// Whether one connection can serve both: they differ at most in the tools that they give.
    pub fn has_same_server(&self, other: &Self) -> bool {
        (&self.url, &self.headers) == (&other.url, &other.headers)
            && (&self.command, &self.env) == (&other.command, &other.env)
            && (self.timeout_ms, self.forward_context) == (other.timeout_ms, other.forward_context)
    }

    /// The settings that choose and shape its tools. They hold no secret.
    pub fn tool_settings(&self) -> Value {
        json!({
            "prefix": self.prefix,
            "filter": self.filter,
            "defaults": self.defaults,
            "read_only": self.read_only,
            "tools": self.tools,
        })
    }
}

impl Default for Upstream {
    fn default() -> Self {
        Self {
            url: None,
            headers: BTreeMap::new(),
            command: Vec::new(),
            env: BTreeMap::new(),
            folder: PathBuf::new(),
            prefix: None,
            filter: ImportFilter::default(),
            timeout_ms: const { NonZeroU32::new(30_000).unwrap() },
            forward_context: false,
            refresh_ms: const { NonZeroU32::new(60_000).unwrap() },
            defaults: Map::new(),
            read_only: Map::new(),
            tools: BTreeMap::new(),
        }
    }
}
