//! Reads the settings, and the tools and rules that they declare, and reports all that is wrong in one run.

mod examine;
mod locate;
mod syntax;
mod tool_files;

use std::path::PathBuf;

use serde_json::Value;

use crate::config::{self, ConfigErrors, Files, Loaded, Settings};
use crate::dispatch::lacks_program;
use crate::model::printable;
use crate::policy::Policy;
use crate::registry::Tool;

const MESSAGE_CHARS: usize = 2000;

/// Where the settings come from, besides the environment.
#[derive(Default)]
pub struct Source {
    pub file: Option<PathBuf>,
    /// A table in the shape of the file.
    pub flags: Value,
}

#[derive(Default)]
pub struct Setup {
    pub settings: Settings,
    pub tools: Vec<Tool>,
    pub policy: Policy,
    pub warnings: Vec<String>,
    /// All that was read.
    pub files: Files,
}

/// With `errors`, `setup` holds only what could be read.
pub struct Findings {
    pub setup: Setup,
    pub errors: Vec<String>,
    /// What stops a server, but not a look at its files from another machine.
    pub missing_secrets: Vec<String>,
    /// The tools that each API's document gives.
    pub listing: Vec<String>,
}

impl Setup {
    /// Warnings that hold only on this machine. None names the program, which may be a whole
    /// command line with a secret.
    pub fn missing_programs(&self) -> Vec<String> {
        let lacking = (self.settings.upstreams.iter()).filter(|(_, own)| lacks_program(own));
        let warning = |name| format!("upstreams.{name}.command: its program is not found");
        lacking
            .map(|(name, _)| printable(&warning(name), MESSAGE_CHARS))
            .collect()
    }
}

impl Findings {
    /// What keeps a server from using `setup`.
    pub fn take_faults(&mut self) -> Option<ConfigErrors> {
        let faults = self.errors.drain(..).chain(self.missing_secrets.drain(..));
        Some(ConfigErrors(faults.collect())).filter(|faults| !faults.0.is_empty())
    }
}

impl Source {
    pub fn load(&self) -> Loaded {
        let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
        config::load(
            self.file.as_deref(),
            std::env::vars_os().map(|(name, value)| (text(name), text(value))),
            self.flags.clone(),
        )
    }
}
