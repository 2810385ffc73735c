//! The commands, and the wiring of the layers below.

mod healthcheck;
mod serve;
mod setup;
mod tool_files;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Approves, validates and dispatches an LLM agent's tool calls.
#[derive(Parser)]
#[command(name = "toolgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Serve),
    Healthcheck(healthcheck::Healthcheck),
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(serve) => serve.run(),
        Command::Healthcheck(healthcheck) => Ok(healthcheck.run()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

/// An error here means that the command could not do its work.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;
