//! The printed settings work as they are.

use super::*;

const KEY_FILE: &str = "it's a $HOME `key`";

/// The entry that holds the command, and the agent's time limit in seconds.
fn printed(gate: &Gate, agent: &str) -> (Value, u64) {
    let mut command = command(&gate.address, agent);
    command.args(["--print-settings", "--key-file", KEY_FILE]);
    let output = command.current_dir(gate.setup.path("")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && !text.contains("coder-token"),
        "{text}"
    );
    // Gemini CLI would expand it.
    assert!(!text.contains("$HOME"), "{text}");
    let settings: Value = text.parse().unwrap();
    let hooks = &settings["hooks"];
    let (entry, unit) = match agent {
        "cursor" => {
            let entry = &hooks["preToolUse"][0];
            assert!(
                settings["version"] == 1 && entry["failClosed"] == true,
                "{text}"
            );
            (entry, 1)
        }
        "gemini" => (&hooks["BeforeTool"][0]["hooks"][0], 1000),
        _ => (&hooks["PreToolUse"][0]["hooks"][0], 1),
    };
    (entry.clone(), entry["timeout"].as_u64().unwrap() / unit)
}

async fn in_shell(line: &str, input: String) -> Answer {
    let mut shell = with_pipes(Command::new("/bin/sh"));
    shell.args(["-c", line]).env_clear().current_dir("/");
    Hook::start(&mut shell, input).answer().await
}

async fn gate_with_key_file() -> Gate {
    let setup = Setup::new().file(KEY_FILE, "\u{feff}coder-token\r\n");
    setup.config(CONFIG).start().await
}

#[tokio::test]
async fn the_command_needs_no_environment_and_ends_before_the_agents_limit() {
    let gate = gate_with_key_file().await;
    for agent in AGENTS {
        let (entry, limit) = printed(&gate, agent);
        let line = entry["command"].as_str().unwrap();
        assert!(line.contains(" --timeout 900 ") && limit == 930, "{entry}");
        let answer = in_shell(line, event(agent, "Read", "{}")).await;
        answer.assert_no_objection(agent);
        let answer = in_shell(line, event(agent, "Delete", "{}")).await;
        answer.assert_denies(agent, "Nothing is deleted.");
    }
}

#[tokio::test]
async fn a_missing_program_blocks() {
    let gate = gate_with_key_file().await;
    for agent in ["claude-code", "codex", "gemini"] {
        let (entry, _) = printed(&gate, agent);
        let line = entry["command"]
            .as_str()
            .unwrap()
            .replacen(" hook ", ".gone hook ", 1);
        in_shell(&line, String::new()).await.assert_blocks(".gone");
    }
}

#[tokio::test]
async fn nothing_is_printed_for_a_key_file_that_is_not_there() {
    let mut command = command("127.0.0.1:0", "codex");
    command.args(["--print-settings", "--key-file", "missing"]);
    let answer = Hook::start(&mut command, "").answer().await;
    answer.assert_blocks("--key-file cannot be read");
    assert_eq!(answer.stdout, "");
}
