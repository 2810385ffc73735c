//! The `--config` flag, and reading what it names.

use std::path::PathBuf;

use serde_json::Value;

use crate::config::{CONFIG_VARIABLE, Loaded};
use crate::schema::Schemas;
use crate::setup::{Findings, Source};

#[derive(clap::Args)]
pub struct ConfigFile {
    /// A TOML file of settings
    #[arg(long, short, value_name = "FILE", env = CONFIG_VARIABLE)]
    pub config: Option<PathBuf>,
}

impl ConfigFile {
    pub fn source(&self, flags: Value) -> Source {
        let file = self.config.clone();
        Source { file, flags }
    }

    pub fn settings(&self, flags: Value) -> Loaded {
        self.source(flags).load()
    }

    /// `tool_files` are read besides those that the settings name.
    pub fn examine(&self, flags: Value, tool_files: &[PathBuf]) -> (Findings, Schemas) {
        let source = self.source(flags);
        let mut loaded = source.load();
        loaded.settings.tool_files.extend_from_slice(tool_files);
        let schemas = Schemas::new(&loaded.settings.limits);
        (source.examine(loaded, &schemas), schemas)
    }
}

/// Those flags that were given, by their settings' names, as a table in the shape of the file.
pub fn flags<const N: usize>(all: [(&str, Option<String>); N]) -> Value {
    let given = |(name, value): (_, Option<_>)| Some((name, value?));
    all.into_iter().filter_map(given).collect()
}
