//! A sidecar that approves, validates and dispatches an LLM agent's tool calls.
//!
//! The product is the binary and its HTTP API. The modules are listed in layers, from the top down.
//! A module imports only from the layers below its own, which `tests/it/layers.rs` checks.

mod cli;

mod http;

mod app;

mod audit;
mod grants;
mod pipeline;
mod setup;
mod tools;

mod notify;
mod sso;
mod upstream;

mod telemetry;
mod validation;

mod registry;

mod dispatch;
mod identity;
mod policy;
mod provider;
mod store;

mod model;

mod runtime;
mod schema;

mod config;

pub use cli::run;
