//! `toolgate check`: all that `serve` would refuse or warn about, without starting.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::CommandResult;
use super::setup::ConfigFile;
use crate::setup::Findings;

/// Check settings and tool files without starting
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolgate check --config toolgate.toml
  toolgate check tools/ extra.yaml
  toolgate check --config toolgate.toml --skip-secrets --strict

Nothing is connected to, and no database is opened.

Exit codes: 0 if all is well; 1 if there are errors; 2 if it could not run.")]
pub struct Check {
    #[command(flatten)]
    file: ConfigFile,
    /// Tool files (JSON, YAML or TOML) or folders of them, besides those of the config
    #[arg(value_name = "TOOLS")]
    tools: Vec<PathBuf>,
    /// Do not ask for the secrets, keys and programs that only the server's machine has
    #[arg(long)]
    skip_secrets: bool,
    /// Count warnings as errors
    #[arg(long)]
    strict: bool,
}

impl Check {
    pub fn run(self) -> CommandResult {
        for path in self.file.config.iter().chain(&self.tools) {
            path.metadata()
                .map_err(|error| format!("{}: {error}", path.display()))?;
        }
        let (findings, _) = self.file.examine(json!({}), &self.tools);
        let Findings {
            mut setup,
            mut errors,
            missing_secrets,
            listing,
        } = findings;
        if !self.skip_secrets {
            errors.extend(missing_secrets);
            setup.warnings.extend(setup.missing_programs());
        }
        let (tools, warnings) = (setup.tools.len(), setup.warnings);
        let lines = (listing.iter().map(|line| format!("{line}\n")))
            .chain(errors.iter().map(|error| format!("error: {error}\n")))
            .chain(warnings.iter().map(|text| format!("warning: {text}\n")));
        let summary = format!(
            "tools: {tools}, errors: {}, warnings: {}",
            errors.len(),
            warnings.len()
        );
        // The exit code stands even if nobody reads on.
        let _ = writeln!(std::io::stdout(), "{}{summary}", lines.collect::<String>());
        let has_failed = !errors.is_empty() || (self.strict && !warnings.is_empty());
        Ok(ExitCode::from(u8::from(has_failed)))
    }
}
