//! A sidecar that approves, validates and dispatches an LLM agent's tool calls.

mod provider;

mod schema;

mod config;

mod model;
