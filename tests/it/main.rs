//! Runs the real binary, and talks to it over sockets.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]

mod support;

mod batches;
mod formats;
mod hard_input;
mod openapi;
mod schemas;
