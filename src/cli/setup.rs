//! Reads the settings and the tools that they declare, and reports all that is wrong in one run.

use std::path::PathBuf;

use serde_json::Value;

use super::tool_files;
use crate::config::{self, CONFIG_VARIABLE, Faults, Loaded, Settings};
use crate::dispatch::AllowList;
use crate::registry::Tool;
use crate::schema::Schemas;

#[derive(clap::Args)]
pub struct ConfigFile {
    /// A TOML file of settings
    #[arg(long, short, value_name = "FILE", env = CONFIG_VARIABLE)]
    pub config: Option<PathBuf>,
}

pub struct Setup {
    pub settings: Settings,
    pub schemas: Schemas,
    pub tools: Vec<Tool>,
    pub warnings: Vec<String>,
}

impl ConfigFile {
    /// `flags` is a table in the shape of the file.
    pub fn settings(&self, flags: Value) -> Loaded {
        let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
        config::load(
            self.config.as_deref(),
            std::env::vars_os().map(|(name, value)| (text(name), text(value))),
            flags,
        )
    }

    pub fn setup(&self, flags: Value) -> Result<Setup, Faults> {
        let Loaded {
            mut settings,
            mut faults,
            mut warnings,
        } = self.settings(flags);
        let (schemas, allow_list) = (
            Schemas::new(&settings.limits),
            AllowList::new(&settings.executors),
        );
        let mut tools = Vec::new();
        for declared in tool_files::read(&mut settings, self.config.as_deref(), &mut faults) {
            let place = declared.place();
            let tool = declared.into_tool(&allow_list);
            match tool.verify(&schemas, &allow_list) {
                Ok(found) => warnings.extend(
                    found
                        .iter()
                        .map(|warning| format!("{place}: {}: {}", warning.path, warning.message)),
                ),
                Err(fault) => faults.push(format!("{place}: {fault}")),
            }
            tools.push(tool);
        }
        if faults.is_empty() {
            Ok(Setup {
                settings,
                schemas,
                tools,
                warnings,
            })
        } else {
            Err(Faults(faults))
        }
    }
}
