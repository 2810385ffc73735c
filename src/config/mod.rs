//! Settings: built-in defaults, then a TOML file, then the environment, then flags.

mod addresses;
mod apis;
mod by_name;
mod check;
mod document;
mod environment;
mod files;
mod filter;
mod keys;
mod limits;
mod load;
mod location;
mod notifications;
mod oidc;
mod reloading;
mod rules;
mod secret;
mod server;
pub mod strict;
pub mod tls;
mod traces;
mod upstreams;

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use addresses::{AddressClass, AddressRule, Executors};
pub use apis::Api;
pub use document::{
    ParseError, ReadError, line_at, parse_json, parse_large_yaml, parse_toml, parse_yaml, read_text,
};
pub use environment::CONFIG_VARIABLE;
pub use files::Files;
pub use filter::{Filter, ImportFilter, Names};
pub use keys::{Key, RateLimit, Role};
pub use limits::Limits;
pub use load::{ConfigErrors, Loaded, load};
pub use notifications::{Notification, NotificationFormat, Trigger};
pub use oidc::{Issuer, MapEntry, Oidc, is_secure_url};
pub use reloading::differing;
pub use rules::{Effect, Rule};
pub use secret::{Secret, resolve_secrets};
pub use server::Http;
pub use traces::{Sampling, Traces};
pub use upstreams::{Mcp, Upstream};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub listen: String,
    #[serde(serialize_with = "Secret::serialize_exposed")]
    pub database_url: Secret,
    /// How long PostgreSQL may take over one read, write or commit, connecting included.
    pub database_timeout_ms: NonZeroU32,
    /// The size of the pool for PostgreSQL.
    pub database_connections: NonZeroU16,
    pub locale: Locale,
    /// From this try of one rejected call on, a model is told to ask the user. With 0, repeats are
    /// not noticed.
    pub identical_tries: u32,
    pub log: String,
    pub log_format: LogFormat,
    /// Where people reach this server, when that is not its listening address.
    pub public_url: Option<String>,
    pub retention_ms: u64,
    /// How long past its deadline a claim stays valid, for writing the result.
    pub lease_margin_ms: u32,
    /// How long a replica leaves a call to the others, when it lacks that call's tool or key.
    pub handover_ms: u32,
    pub shutdown_grace_ms: u32,
    pub tool_files: Vec<PathBuf>,
    /// Whether a change of the files reloads them.
    pub watch: bool,
    pub http: Http,
    pub limits: Limits,
    pub executors: Executors,
    pub mcp: Mcp,
    /// From the `OTEL_*` variables alone.
    #[serde(skip)]
    pub traces: Option<Traces>,
    #[serde(skip_serializing)]
    pub keys: BTreeMap<String, Key>,
    #[serde(skip_serializing)]
    pub filters: BTreeMap<String, Filter>,
    #[serde(skip_serializing)]
    pub oidc: Option<Oidc>,
    #[serde(skip_serializing)]
    pub rules: BTreeMap<String, Rule>,
    #[serde(skip_serializing)]
    pub notifications: BTreeMap<String, Notification>,
    #[serde(skip_serializing)]
    pub upstreams: BTreeMap<String, Upstream>,
    #[serde(skip_serializing)]
    pub apis: BTreeMap<String, Api>,
    /// Tool definitions by name, read together with those of `tool_files`.
    #[serde(skip_serializing)]
    pub tools: Map<String, Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8470".into(),
            database_url: Secret::from("sqlite:toolgate.db"),
            database_timeout_ms: const { NonZeroU32::new(5_000).unwrap() },
            database_connections: const { NonZeroU16::new(16).unwrap() },
            locale: Locale::En,
            identical_tries: 3,
            log: "info".into(),
            log_format: LogFormat::Text,
            public_url: None,
            retention_ms: 7 * 24 * 60 * 60 * 1000,
            lease_margin_ms: 5_000,
            handover_ms: 60_000,
            // Longer than a tool's default deadline, so that calls in flight can finish.
            shutdown_grace_ms: 35_000,
            tool_files: Vec::new(),
            watch: false,
            http: Http::default(),
            limits: Limits::default(),
            executors: Executors::default(),
            mcp: Mcp::default(),
            traces: None,
            keys: BTreeMap::new(),
            filters: BTreeMap::new(),
            oidc: None,
            rules: BTreeMap::new(),
            notifications: BTreeMap::new(),
            upstreams: BTreeMap::new(),
            apis: BTreeMap::new(),
            tools: Map::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Locale {
    En,
    Zh,
}

#[derive(Debug, thiserror::Error)]
#[error("expected `en` or `zh`")]
pub struct UnknownLocale;

impl TryFrom<String> for Locale {
    type Error = UnknownLocale;

    /// Only the language counts, so `zh-CN` and `en_US.UTF-8` are understood.
    fn try_from(tag: String) -> Result<Self, Self::Error> {
        match tag.to_ascii_lowercase().split(['-', '_']).next() {
            Some("en") => Ok(Self::En),
            Some("zh") => Ok(Self::Zh),
            _ => Err(UnknownLocale),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

/// Whether `name` may name a tool, a key, a filter, a rule or a group.
pub fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_name_byte)
}

pub const MAX_NAME_BYTES: usize = 128;
pub const NAME_RULE: &str = "a name is 1 to 128 letters, digits, `_`, `-` and `.`";

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}
