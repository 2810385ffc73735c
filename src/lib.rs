//! A sidecar that approves, validates and dispatches an LLM agent's tool calls.
//!
//! The product is the binary and its HTTP API. Each module imports only those listed after it.

mod cli;

mod http;

mod provider;

mod pipeline;

mod dispatch;
mod registry;

mod store;

mod model;

mod schema;

mod config;

pub use cli::run;
