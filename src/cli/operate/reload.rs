//! `toolgate reload`: has a running gate read its settings again.

use std::time::Duration;

use serde::Deserialize;

use super::Stop;
use super::session::{Session, SessionFlags};
use super::text::plain;

/// Have a running gate read its settings and tool files again
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate reload
  toolgate reload --url https://gate.example.com --json

It needs an admin's key, and reloads only the replica that answers.

Exit codes: 0 if the settings are in force, or wait for a restart; 1 if they have faults; 2 if it could not run.")]
pub struct Reload {
    #[command(flatten)]
    session: SessionFlags,
}

#[derive(Deserialize)]
#[serde(expecting = "the report of a reload")]
struct Report {
    changed: Vec<String>,
    needs_restart: Vec<String>,
    warnings: Vec<String>,
}

impl Reload {
    pub(super) fn run(self) -> Result<(), Stop> {
        let session = Session::open(&self.session)?;
        let check = "toolgate reload";
        let answer = session.post("/v1/reload", None::<&()>, Duration::ZERO, check)?;
        session.print(&answer, Report::describe)
    }
}

impl Report {
    fn describe(&self) -> String {
        let mut lines = String::new();
        if self.changed.is_empty() {
            lines += "Nothing has changed.\n";
        }
        for (label, items) in [
            ("changed", &self.changed),
            ("needs a restart", &self.needs_restart),
            ("warning", &self.warnings),
        ] {
            lines.extend(items.iter().map(|it| format!("{label}: {}\n", plain(it))));
        }
        lines
    }
}
