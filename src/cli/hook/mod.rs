//! `toolgate hook`: asks the gate about a coding agent's tool call.
//!
//! These agents run the call when a hook fails or is late, so every fault ends as a denial.

mod agent;
mod client;
mod event;
mod interrupt;
mod settings;
mod verdict;

use std::io::{IsTerminal, Write};
use std::panic::{UnwindSafe, catch_unwind};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::gate::{Fault, GateFlags};
use super::{CommandResult, runtime};
use agent::Agent;
use client::{Call, Client};
use event::Event;
use verdict::Verdict;

/// Below Gemini CLI's own 60 seconds, for settings that were written by hand.
const DEFAULT_TIMEOUT: u32 = 50;
/// As long as a rule holds a call by default.
const PRINTED_TIMEOUT: u32 = 900;
const CANCEL_TIME: Duration = Duration::from_secs(3);
/// The one exit code that blocks the call in every agent.
const BLOCK: u8 = 2;

/// Ask the gate about a coding agent's tool call
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate hook claude-code --key-file ~/.config/toolgate/key --print-settings
  toolgate hook gemini --url https://gate.example.com --timeout 300 < event.json

The agent runs this command before each tool call, with the event on standard input.
Any fault denies the call.

Exit codes: 0 with an answer on standard output; 2 blocks the call.")]
pub struct Hook {
    agent: Agent,
    #[command(flatten)]
    gate: GateFlags,
    /// Deny the call after this long; keep it below the agent's own limit [default: 50; in printed settings, 900]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    timeout: Option<u32>,
    /// Print the agent's settings for this hook, and exit
    #[arg(long)]
    print_settings: bool,
}

impl Hook {
    pub fn run(self) -> CommandResult {
        if self.print_settings {
            settings::print(&self).map_err(|fault| fault.to_string())?;
            return Ok(ExitCode::SUCCESS);
        }
        let asked = without_panic(|| runtime()?.block_on(self.ask()));
        let (verdict, code) = match asked {
            Ok(denial @ Verdict::Deny(_)) => (denial, self.agent.denial_code()),
            Ok(verdict) => (verdict, 0),
            Err(fault) => (
                Verdict::Deny(format!("toolgate blocked this call: {fault}")),
                BLOCK,
            ),
        };
        if let Verdict::Deny(reason) = &verdict {
            let _ = writeln!(std::io::stderr(), "{reason}");
        }
        let mut stdout = std::io::stdout();
        writeln!(stdout, "{}", self.agent.answer(&verdict))
            .and_then(|()| stdout.flush())
            .map_err(|error| format!("toolgate's answer cannot be written: {error}"))?;
        Ok(code.into())
    }

    async fn ask(&self) -> Result<Verdict, Fault> {
        let seconds = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let deadline = sleep(Duration::from_secs(seconds.into()));
        let interrupted = interrupt::watch()?;
        let mut stop = pin!(async {
            tokio::select! {
                () = deadline => format!("the hook's {seconds} s ran out"),
                cause = interrupted => cause.to_owned(),
            }
        });
        let input = tokio::select! {
            input = event::read_input() => input?,
            cause = &mut stop => return Err(format!("{cause} before standard input ended").into()),
        };
        let event = Event::parse(&input, self.agent)?;
        let client = Client::new(&self.gate)?;
        let call = ended_call(&client, &event, stop).await?;
        Verdict::new(self.agent, &event, call)
    }
}

/// Submits the call and waits for its end. A call that is given up on is cancelled.
async fn ended_call(
    client: &Client,
    event: &Event,
    mut stop: impl Future<Output = String> + Unpin,
) -> Result<Call, Fault> {
    let mut submitted = pin!(client.submit(event));
    let call = tokio::select! {
        call = &mut submitted => call?,
        cause = &mut stop => {
            // The gate may hold the call already, and only its answer has the id.
            let cancel = async { client.cancel(&submitted.await?).await };
            let _ = timeout(CANCEL_TIME, cancel).await;
            return Err(format!("{cause} before the gate answered").into());
        }
    };
    if !call.is_held() {
        return Ok(call);
    }
    let mut outage = None;
    let ended = tokio::select! {
        ended = client.wait(&call, &mut outage) => Ok(ended),
        cause = stop => Err(cause),
    };
    let fault = match (ended, outage) {
        (Ok(Ok(ended)), _) => return Ok(ended),
        (Ok(Err(fault)), _) => fault,
        (Err(cause), None) => format!("{cause} before an approver decided").into(),
        (Err(cause), Some(outage)) => format!("{cause}, and {outage}").into(),
    };
    // If this fails, the gate withdraws the call by itself.
    let _ = timeout(CANCEL_TIME, client.cancel(&call)).await;
    Err(fault)
}

/// A panic's own exit code would let the call run.
fn without_panic(
    ask: impl FnOnce() -> Result<Verdict, Fault> + UnwindSafe,
) -> Result<Verdict, Fault> {
    catch_unwind(ask).unwrap_or_else(|_| Err("the hook panicked".into()))
}

/// Reads the event before a usage error, whose exit code blocks the call. An agent that cannot
/// write the event takes the hook for failed, whatever its exit code.
pub fn discard_input() {
    if !std::io::stdin().is_terminal()
        && let Ok(runtime) = runtime()
    {
        let _ = runtime.block_on(event::read_input());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_fault() {
        let fault = without_panic(|| panic!("a bug")).err().unwrap();
        assert_eq!(fault.to_string(), "the hook panicked");
    }
}
