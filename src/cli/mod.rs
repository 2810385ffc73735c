//! The commands, and the wiring of the layers below.

mod backup;
mod check;
mod gate;
mod healthcheck;
mod hook;
mod operate;
mod serve;
mod setup;
mod signals;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

/// Approves, validates and dispatches an LLM agent's tool calls.
#[derive(Parser)]
#[command(
    name = "toolgate",
    version,
    after_help = "Examples:
  toolgate serve --config toolgate.toml
  toolgate check --config toolgate.toml
  toolgate validate --tools tools.json calls.jsonl
  toolgate status
  toolgate hook claude-code --print-settings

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
    Hook(hook::Hook),
    #[command(flatten)]
    Operate(operate::Operation),
    Backup(backup::Backup),
    MarkRestored(backup::MarkRestored),
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if error.use_stderr()
            && std::env::args_os()
                .nth(1)
                .is_some_and(|word| word == "hook")
        {
            hook::discard_input();
        }
        error.exit()
    });
    let outcome = match cli.command {
        Command::Serve(serve) => serve.run(),
        Command::Check(check) => check.run(),
        Command::Validate(validate) => validate.run(),
        Command::Healthcheck(healthcheck) => Ok(healthcheck.run()),
        Command::Hook(hook) => hook.run(),
        Command::Operate(operation) => operation.run(),
        Command::Backup(backup) => backup.run(),
        Command::MarkRestored(mark) => mark.run(),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(2)
    })
}

type OwnRuntime = scopeguard::ScopeGuard<Runtime, fn(Runtime)>;

/// For a command that does one thing at a time. Dropping it waits for no blocking work, such as a
/// stuck read or name lookup.
fn runtime() -> std::io::Result<OwnRuntime> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    Ok(scopeguard::guard(runtime, Runtime::shutdown_background))
}

/// An error here means that the command could not do its work.
type CommandResult = Result<ExitCode, Box<dyn std::error::Error>>;
