//! Runs the real binary, and talks to it over sockets.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]

mod support;

mod admission;
mod approvals;
mod approver_filters;
mod audit;
mod batches;
mod changes;
mod cli;
mod configuration;
mod dispatch;
mod faults;
mod filters;
mod formats;
mod greedy;
mod hard_input;
mod hook;
mod impact;
mod inbound;
mod keys;
mod layers;
mod listing_warnings;
mod mcp_server;
mod mcp_upstreams;
mod mcp_waits;
mod namespaces;
mod notifications;
mod observability;
mod openapi;
mod operate;
mod outbound;
mod policy;
mod problems;
mod record_once;
mod reloading;
mod repeated_calls;
mod reports;
mod rest;
mod results;
mod schemas;
mod sso;
mod stats;
mod tools;
mod traces;
mod turns;
mod ui;
mod unknown_tools;
mod validation;
mod waiting;
