//! `--print-settings`: what makes an agent run the hook.

use std::io::Write;
use std::path::Path;

use clap::ValueEnum;
use serde_json::json;

use super::agent::Agent;
use super::client::Client;
use super::{BLOCK, Fault, Hook, PRINTED_TIMEOUT};

/// Seconds between the hook's deadline and the agent's: to start a shell, and to cancel the call.
const MARGIN: u32 = 30;

pub fn print(hook: &Hook) -> Result<(), Fault> {
    let timeout = hook.timeout.unwrap_or(PRINTED_TIMEOUT);
    let (command, limit) = (command(hook, timeout)?, timeout + MARGIN);
    // The shell blocks the call if the program is missing or killed.
    let guarded = format!("{command} || exit {BLOCK}");
    let entry = match hook.agent {
        Agent::ClaudeCode | Agent::Codex => json!({ "hooks": [
            { "type": "command", "command": guarded, "timeout": limit, "onFailure": "block" },
        ] }),
        Agent::Gemini => json!({ "hooks": [
            { "name": "toolgate", "type": "command", "command": guarded, "timeout": limit * 1000 },
        ] }),
        Agent::Cursor => json!({ "command": command, "timeout": limit, "failClosed": true }),
    };
    let mut settings = json!({ "hooks": { hook.agent.event_name(): [entry] } });
    if hook.agent == Agent::Cursor {
        settings["version"] = 1.into();
    }
    writeln!(std::io::stdout(), "{settings:#}")?;

    let place = match hook.agent {
        Agent::ClaudeCode => "~/.claude/settings.json",
        Agent::Codex => "~/.codex/hooks.json, then trust the hook with /hooks in Codex",
        Agent::Gemini => "~/.gemini/settings.json",
        Agent::Cursor => "~/.cursor/hooks.json",
    };
    let mut stderr = std::io::stderr();
    writeln!(stderr, "Merge this into {place}.")?;
    if hook.gate.key_file.is_none() {
        let advice =
            "If the gate has keys, add --key-file: an agent may hide TOOLGATE_KEY from its hooks.";
        writeln!(stderr, "{advice}")?;
    }
    Ok(())
}

/// It depends on neither the agent's folder nor its environment.
fn command(hook: &Hook, timeout: u32) -> Result<String, Fault> {
    // A faulty address or key is reported now, and not by the first tool call.
    let client = Client::new(&hook.gate)?;
    let agent = hook.agent.to_possible_value().unwrap_or_default();
    let mut command = format!(
        "{} hook {} --url {} --timeout {timeout}",
        quote_path(&std::env::current_exe()?)?,
        agent.get_name(),
        quote(client.url()),
    );
    if let Some(path) = &hook.gate.key_file {
        command += &format!(" --key-file {}", quote_path(path)?);
    }
    Ok(command)
}

fn quote_path(path: &Path) -> Result<String, Fault> {
    let path = std::path::absolute(path)?;
    let text = path.to_str();
    Ok(quote(text.ok_or_else(|| {
        format!("{} is not UTF-8", path.display())
    })?))
}

/// For a POSIX shell. `$` is parted from what follows, or Gemini CLI would expand it even in quotes.
fn quote(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/:._-".contains(&byte);
    if word.bytes().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''"))
}
