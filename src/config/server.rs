//! Who may connect, and for how long.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// `Host` names besides `localhost`, IP addresses and `public_url`'s; `*` and `?` are wildcards.
    pub allowed_hosts: Vec<String>,
    /// `Origin` values besides the server's own and `public_url`'s.
    pub allowed_origins: Vec<String>,
    pub max_connections: u32,
    pub max_long_polls: u32,
    /// From a request's first byte, or from connecting.
    pub header_timeout_ms: u32,
    /// Between requests. It is never less than `header_timeout_ms`, and only that at `max_connections`.
    pub idle_timeout_ms: u32,
    /// For a whole request body, and for a client that stops reading its answer.
    pub body_timeout_ms: u32,
    /// Serves `/metrics` without a key.
    pub open_metrics: bool,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            max_connections: 8192,
            max_long_polls: 4096,
            header_timeout_ms: 15_000,
            // Longer than the 60 s for which load balancers commonly keep a connection.
            idle_timeout_ms: 75_000,
            body_timeout_ms: 15_000,
            open_metrics: false,
        }
    }
}
