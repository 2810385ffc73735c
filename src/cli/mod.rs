//! The commands, and the wiring of the layers below.

mod call_lines;
mod check;
mod checker;
mod healthcheck;
mod locate;
mod serve;
mod setup;
mod tool_files;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Approves, validates and dispatches an LLM agent's tool calls.
#[derive(Parser)]
#[command(
    name = "toolgate",
    version,
    after_help = "Examples:
  toolgate serve --config toolgate.toml
  toolgate check --config toolgate.toml
  toolgate validate --tools tools.json calls.jsonl

Exit codes: 0 if all is well; 1 if errors or invalid calls were found; 2 if the command could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(serve::Serve),
    Check(check::Check),
    Validate(validate::Validate),
    Healthcheck(healthcheck::Healthcheck),
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(serve) => serve.run(),
        Command::Check(check) => check.run(),
        Command::Validate(validate) => validate.run(),
        Command::Healthcheck(healthcheck) => Ok(healthcheck.run()),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(2)
    })
}

/// An error here means that the command could not do its work.
type CommandResult = Result<ExitCode, Box<dyn std::error::Error>>;
