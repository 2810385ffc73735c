//! The operator's commands, which speak to a running gate.
//!
//! Whatever the gate answers may have been written by a model, so all of it goes through [`text`].

mod call;
mod decide;
mod list;
mod reload;
mod session;
mod status;
mod table;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use super::CommandResult;
use super::gate::Fault;

#[derive(clap::Subcommand)]
pub enum Operation {
    Status(status::Status),
    Held(list::Held),
    Show(decide::Show),
    Approve(decide::Approve),
    Deny(decide::Deny),
    Audit(list::Audit),
    Resolve(decide::Resolve),
    Reload(reload::Reload),
}

impl Operation {
    pub fn run(self) -> CommandResult {
        let outcome = match self {
            Self::Status(command) => command.run(),
            Self::Held(command) => command.run(),
            Self::Show(command) => command.run(),
            Self::Approve(command) => command.run(),
            Self::Deny(command) => command.run(),
            Self::Audit(command) => command.run(),
            Self::Resolve(command) => command.run(),
            Self::Reload(command) => command.run(),
        };
        let (code, message) = match outcome {
            Ok(()) => return Ok(ExitCode::SUCCESS),
            Err(Stop::Negative(lines)) => (1, lines),
            Err(Stop::Fault(fault)) => (2, vec![format!("error: {fault}")]),
        };
        message.iter().for_each(|line| tell(&text::plain(line)));
        Ok(ExitCode::from(code))
    }
}

/// Why a command does not exit with 0.
enum Stop {
    /// It ran, and the answer is no. These lines say why.
    Negative(Vec<String>),
    /// It could not do its work.
    Fault(Fault),
}

impl Stop {
    fn negative(line: impl Into<String>) -> Self {
        Self::Negative(vec![line.into()])
    }
}

impl<E: Into<Fault>> From<E> for Stop {
    fn from(fault: E) -> Self {
        Self::Fault(fault.into())
    }
}

/// Writes lines to standard output. False if nobody reads on, as after `| head`, which is no error.
fn print(lines: &str) -> Result<bool, Stop> {
    let mut stdout = io::stdout().lock();
    match (stdout.write_all(lines.as_bytes())).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(format!("standard output cannot be written: {error}").into()),
    }
}

/// A line for the user that is no part of the result.
fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
