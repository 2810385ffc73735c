//! The commands about one call: `show`, `approve`, `deny` and `resolve`.

use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;

use super::Stop;
use super::call::{Call, CallError, RESTORED, parse_id};
use super::session::{Answer, Session, SessionFlags};
use super::text::{json_block, plain};

/// Show one call, with all of its arguments
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate show call_0198c5e6a1b27c3d8e4f5a6b7c8d9e0f

It needs an approver's key.

Exit codes: 0 if it is shown; 1 if this key sees no such call; 2 if it could not run.")]
pub struct Show {
    /// The call's id, or a link to it
    #[arg(value_parser = parse_id)]
    id: String,
    #[command(flatten)]
    session: SessionFlags,
}

/// Approve a held call
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate approve call_0198c5e6a1b27c3d8e4f5a6b7c8d9e0f
  toolgate approve call_0198c5e6a1b27c3d8e4f5a6b7c8d9e0f --revision 0 --reason 'ticket 512' --wait 60

It needs an approver's key. On a terminal it shows the call and asks. A script gives --revision instead.

Exit codes: 0 if the approval is recorded, also while the call needs more; 1 if it is not, or the call
has ended without success; 2 if it could not run.")]
pub struct Approve {
    /// The call's id, or a link to it
    #[arg(value_parser = parse_id)]
    id: String,
    /// Approve without asking, if the call still has this revision, as `show` gave it
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u32>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Run it with these arguments instead: a JSON object, or @FILE. Earlier approvals are discarded
    #[arg(long, value_name = "JSON", value_parser = parse_object)]
    arguments: Option<Box<RawValue>>,
    /// Let the approval count for later calls of the same session, if a rule allows that
    #[arg(long)]
    remember: bool,
    /// Wait this long for the call to end
    #[arg(long, value_name = "SECONDS", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=300))]
    wait: u64,
    #[command(flatten)]
    session: SessionFlags,
}

/// Deny a held call
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate deny call_0198c5e6a1b27c3d8e4f5a6b7c8d9e0f --reason 'Use the staging account'

It needs an approver's key. One denial ends the call.

Exit codes: 0 if it is denied; 1 if it is not held; 2 if it could not run.")]
pub struct Deny {
    /// The call's id, or a link to it
    #[arg(value_parser = parse_id)]
    id: String,
    /// Why; the model reads it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    session: SessionFlags,
}

/// Settle an unknown call, once its executor's records tell whether it ran
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate resolve call_0198c5e6a1b27c3d8e4f5a6b7c8d9e0f succeeded --output '{\"refund\":\"r_81\"}'
  toolgate resolve call_0198c5e6a1b27c3d8e4f5a6b7c8d9e0f failed --reason 'Not in the ledger'

It needs an admin's key. Nothing is sent to the executor.

Exit codes: 0 if it is settled; 1 if it is not unknown; 2 if it could not run.")]
pub struct Resolve {
    /// The call's id, or a link to it
    #[arg(value_parser = parse_id)]
    id: String,
    /// Whether it took effect
    #[arg(ignore_case = true)]
    status: Finding,
    /// The output of a call that succeeded: JSON, or @FILE
    #[arg(long, value_name = "JSON", value_parser = parse_json)]
    output: Option<Box<RawValue>>,
    /// How that was found out; the model reads it if the call failed
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    session: SessionFlags,
}

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Finding {
    Succeeded,
    Failed,
}

#[derive(Default, Serialize)]
struct Decision<'a> {
    decision: &'static str,
    reason: Option<&'a str>,
    arguments: Option<&'a RawValue>,
    revision: Option<u32>,
    remember: bool,
}

#[derive(Serialize)]
struct Resolution<'a> {
    status: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a RawValue>,
    reason: Option<&'a str>,
}

fn parse_json(given: &str) -> Result<Box<RawValue>, String> {
    let text = match given.strip_prefix('@') {
        Some(path) => std::fs::read_to_string(path).map_err(|error| error.to_string())?,
        None => given.to_owned(),
    };
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("not JSON: {error}"))
}

/// The gate would take `null` for no edit, and run the arguments that were to be replaced.
fn parse_object(given: &str) -> Result<Box<RawValue>, String> {
    Some(parse_json(given)?)
        .filter(|json| json.get().starts_with('{'))
        .ok_or("expected a JSON object".into())
}

fn read(session: &Session, id: &str) -> Result<Answer<Call>, Stop> {
    session.get(&format!("/v1/approvals/{id}"))
}

fn decide(session: &Session, id: &str, body: &Decision, wait: u64) -> Result<Answer<Call>, Stop> {
    let path = format!("/v1/approvals/{id}?wait={wait}");
    let check = format!("toolgate show {id}");
    session.post(&path, Some(body), Duration::from_secs(wait), &check)
}

/// One line that names the call, so that a wrong id is noticed.
fn report(verb: &str, call: &Call, rest: &str) -> String {
    plain(&format!("{verb} {} ({}){rest}.", call.id, call.name)) + "\n"
}

impl Show {
    pub(super) fn run(self) -> Result<(), Stop> {
        let session = Session::open(&self.session)?;
        session.print(&read(&session, &self.id)?, Call::describe)
    }
}

impl Approve {
    pub(super) fn run(self) -> Result<(), Stop> {
        let session = Session::open(&self.session)?;
        let revision = match self.revision {
            Some(revision) => revision,
            None => self.ask(&session)?,
        };
        let decision = Decision {
            decision: "approve",
            reason: self.reason.as_deref(),
            arguments: self.arguments.as_deref(),
            revision: Some(revision),
            remember: self.remember,
        };
        let answer = decide(&session, &self.id, &decision, self.wait)?;
        session.print(&answer, |call| match call.is_held() {
            true => {
                let needs = call
                    .unmet_needs()
                    .map(|it| plain(&format!("- {it}")) + "\n");
                report("Recorded your approval of", call, "; it is still held")
                    + &needs.collect::<String>()
            }
            false => report(
                "Approved",
                call,
                &format!("; its status is {}", call.status),
            ),
        })?;
        match &answer.value.error {
            Some(error) => Err(Stop::Negative(CallError::lines(error).collect())),
            None => Ok(()),
        }
    }

    /// Shows the call, and returns the revision that was shown if the user says yes to it.
    fn ask(&self, session: &Session) -> Result<u32, Stop> {
        let (stdin, mut stderr) = (io::stdin(), io::stderr());
        if !stdin.is_terminal() || !stderr.is_terminal() {
            let advice = "there is no terminal to ask on; read the call with `toolgate show`, and give its revision with --revision";
            return Err(advice.into());
        }
        let call = read(session, &self.id)?.value;
        if !call.is_held() {
            let why = format!("The call is not held: its status is {}.", call.status);
            return Err(Stop::negative(why));
        }
        let mut question = call.describe();
        if let Some(edit) = &self.arguments {
            question += &format!(
                "your arguments, in their place\n{}\n",
                json_block(edit.get())
            );
        }
        // Long arguments may have pushed the rest off the screen.
        question += "\n";
        question.extend(call.restored.then(|| format!("{RESTORED}\n")));
        question += &plain(&format!("Approve this call to {}? [y/N] ", call.name));
        stderr.write_all(question.as_bytes())?;
        let mut reply = Vec::new();
        stdin.lock().take(4096).read_until(b'\n', &mut reply)?;
        match reply.to_ascii_lowercase().trim_ascii() {
            b"y" | b"yes" if reply.ends_with(b"\n") => Ok(call.revision),
            _ => Err(Stop::negative("Not approved.")),
        }
    }
}

impl Deny {
    pub(super) fn run(self) -> Result<(), Stop> {
        let session = Session::open(&self.session)?;
        let decision = Decision {
            decision: "deny",
            reason: self.reason.as_deref(),
            ..Decision::default()
        };
        let answer = decide(&session, &self.id, &decision, 0)?;
        session.print(&answer, |call| report("Denied", call, ""))
    }
}

impl Resolve {
    pub(super) fn run(self) -> Result<(), Stop> {
        let session = Session::open(&self.session)?;
        let resolution = Resolution {
            status: self.status,
            output: self.output.as_deref(),
            reason: self.reason.as_deref(),
        };
        let path = format!("/v1/calls/{}/resolve", self.id);
        let check = format!("toolgate show {}", self.id);
        let answer = session.post(&path, Some(&resolution), Duration::ZERO, &check)?;
        session.print(&answer, |call: &Call| {
            report("Resolved", call, &format!(" as {}", call.status))
        })
    }
}
