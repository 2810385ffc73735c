//! `toolgate validate`: the verdicts of `/v1/validate` and of the rules, offline. One call is in
//! memory at a time.

mod call_lines;
mod checker;

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use super::CommandResult;
use super::setup::ConfigFile;
use crate::config::ConfigErrors;
use crate::http::{RulesView, VerdictView};
use crate::model::Wording;
use crate::setup::Findings;
use call_lines::CallLines;
use checker::{Action, Asker, Checked, Checker, NotACall};

/// Validate calls against tool files and rules, offline
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  toolgate validate --tools tools.json --call '{"name":"create_file","arguments":{"path":"a"}}'
  toolgate validate --tools tools/ calls.jsonl
  toolgate validate --config toolgate.toml --json < calls.jsonl
  toolgate validate --config policy.toml --agent trainee --context user=u_17 calls.jsonl

A call is {"name", "arguments", "context"?}, as for POST /v1/calls. No database and no secret is needed.
With rules, an agent or a context, it also says whether each call would run, be held or be denied.

Exit codes: 0 if every call is valid; 1 if any is invalid or denied, or any line is broken; 2 if it could not run."#)]
pub struct Validate {
    #[command(flatten)]
    file: ConfigFile,
    /// A tool file (JSON, YAML or TOML) or a folder of them; may be repeated
    #[arg(long, short, value_name = "PATH")]
    tools: Vec<PathBuf>,
    /// A JSON Lines file of calls, or a file of one call [default: standard input]
    #[arg(value_name = "CALLS")]
    calls: Option<PathBuf>,
    /// One call, instead of a file
    #[arg(long, value_name = "JSON", conflicts_with = "calls")]
    call: Option<String>,
    #[command(flatten)]
    asker: Asker,
    /// Print every verdict as a line of JSON, rather than the failures as text
    #[arg(long)]
    json: bool,
}

struct Job {
    checker: Checker,
    wording: Wording,
    max_bytes: usize,
}

#[derive(Default)]
struct Tally {
    valid: u64,
    invalid: u64,
    broken: u64,
    /// These two are among the valid.
    held: u64,
    denied: u64,
}

#[derive(Serialize)]
struct Line<'a> {
    line: u64,
    #[serde(flatten)]
    verdict: VerdictView<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<Action>,
    #[serde(flatten)]
    rules: Option<RulesView<'a>>,
}

impl Tally {
    fn add(&mut self, checked: &Result<Checked, NotACall>) {
        let Ok(checked) = checked else {
            self.broken += 1;
            return;
        };
        let action = checked.action();
        let is_denied = action == Some(Action::Deny);
        match checked.verdict.error.is_none() || is_denied {
            true => self.valid += 1,
            false => self.invalid += 1,
        }
        self.held += u64::from(action == Some(Action::Hold) && checked.verdict.error.is_none());
        self.denied += u64::from(is_denied);
    }
}

impl Validate {
    pub fn run(self) -> CommandResult {
        let mut job = self.job()?;
        let (input, bar) = self.open()?;
        let mut tally = Tally::default();
        let ending = self.report(&mut job, input, &bar, &mut tally);
        bar.finish_and_clear();
        let Tally {
            valid,
            invalid,
            broken,
            held,
            denied,
        } = tally;
        let has_failed = invalid + broken + denied > 0;
        match ending {
            Ok(()) => {
                let rules = match job.checker.is_dry_run() {
                    true => format!(" (held: {held}, denied: {denied})"),
                    false => String::new(),
                };
                let summary =
                    format!("valid: {valid}{rules}, invalid: {invalid}, broken lines: {broken}");
                let _ = writeln!(io::stderr(), "{summary}");
                Ok(ExitCode::from(u8::from(has_failed)))
            }
            // The reader has seen enough, and the calls that were not looked at are not known to be valid.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                Ok(ExitCode::from(if has_failed { 1 } else { 2 }))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn job(&self) -> Result<Job, Box<dyn Error>> {
        let (Findings { setup, errors, .. }, schemas) = self.file.examine(json!({}), &self.tools);
        if !errors.is_empty() {
            return Err(ConfigErrors(errors).into());
        }
        if setup.tools.is_empty() {
            return Err("there are no tools: name their files with --tools or in --config".into());
        }
        Ok(Job {
            wording: Wording::new(&setup.settings),
            max_bytes: setup.settings.limits.request_bytes,
            checker: Checker::new(setup, schemas, &self.asker)?,
        })
    }

    /// The bar draws itself only on a terminal.
    fn open(&self) -> Result<(Box<dyn Read + '_>, ProgressBar), Box<dyn Error>> {
        let path = self.calls.as_deref().filter(|path| *path != Path::new("-"));
        let (input, size): (Box<dyn Read>, _) = match (&self.call, path) {
            (Some(call), _) => return Ok((Box::new(call.as_bytes()), ProgressBar::hidden())),
            (None, Some(path)) => {
                let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
                let (about, file) =
                    opened.map_err(|error| format!("{}: {error}", path.display()))?;
                if about.is_dir() {
                    return Err(format!("{}: expected a file of calls", path.display()).into());
                }
                (Box::new(file), about.is_file().then_some(about.len()))
            }
            (None, None) if io::stdin().is_terminal() => {
                return Err("name a file of calls, pipe one in, or give --call".into());
            }
            (None, None) => (Box::new(io::stdin()), None),
        };
        let (bar, template) = match size {
            Some(size) => (
                ProgressBar::new(size),
                "{wide_bar} {bytes}/{total_bytes} {eta}",
            ),
            None => (ProgressBar::new_spinner(), "{spinner} {bytes}"),
        };
        let bar = bar
            .with_style(ProgressStyle::with_template(template)?)
            .with_finish(ProgressFinish::AndClear);
        Ok((Box::new(bar.wrap_read(input)), bar))
    }

    fn report(
        &self,
        job: &mut Job,
        input: impl Read,
        bar: &ProgressBar,
        tally: &mut Tally,
    ) -> io::Result<()> {
        let shares_screen = io::stdout().is_terminal();
        let mut output = BufWriter::new(io::stdout().lock());
        let mut calls = CallLines::new(input, job.max_bytes, self.call.is_some());
        while let Some((line, call)) = calls.next_call()? {
            let checked = call
                .map_err(NotACall::from)
                .and_then(|call| job.checker.check(call));
            tally.add(&checked);
            match self.render(line, &checked, job.wording)? {
                Some(text) if shares_screen => {
                    bar.suspend(|| writeln!(output, "{text}").and_then(|()| output.flush()))?
                }
                Some(text) => writeln!(output, "{text}")?,
                None => {}
            }
            // Whoever feeds calls one by one waits for each verdict.
            if calls.is_drained() {
                output.flush()?;
            }
        }
        output.flush()
    }

    fn render(
        &self,
        line: u64,
        checked: &Result<Checked, NotACall>,
        wording: Wording,
    ) -> serde_json::Result<Option<String>> {
        Ok(match (checked, self.json) {
            (Ok(checked), true) => {
                let line = Line {
                    line,
                    verdict: VerdictView::new(&checked.verdict, wording),
                    action: checked.action(),
                    rules: checked.call.as_ref().map(|call| (&call.review).into()),
                };
                // Arguments keep their own spacing, where a line break is never more than a space.
                Some(serde_json::to_string(&line)?.replace(['\r', '\n'], " "))
            }
            (Ok(checked @ Checked { verdict, .. }), false) => {
                let error =
                    (verdict.error.as_ref()).map(|error| wording.error(&verdict.name, error));
                let parts: Vec<_> = checked.describe().into_iter().chain(error).collect();
                (!parts.is_empty()).then(|| format!("line {line}: {}", parts.join("\n")))
            }
            (Err(problem), true) => Some(
                json!({ "line": line, "ok": false, "problem": problem.to_string() }).to_string(),
            ),
            (Err(problem), false) => Some(format!("line {line}: {problem}")),
        })
    }
}
