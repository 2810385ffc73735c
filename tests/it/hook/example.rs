//! `config/coding-agent.toml` does what its comments say.

use super::*;

const PASSES: (u16, &str) = (200, "cleared");
const HELD: (u16, &str) = (202, "pending_approval");
const DENIED: (u16, &str) = (200, "POLICY_DENIED");

const PATHS: [(&str, (u16, &str)); 21] = [
    ("README.md", PASSES),
    ("src/a-b/main.test.rs", PASSES),
    ("/project/src/main.rs", PASSES),
    ("../a", HELD),
    ("src/../../a", HELD),
    ("/project/../etc/passwd", HELD),
    ("/project//etc/passwd", HELD),
    ("/project-2/a", HELD),
    ("/etc/project/a", HELD),
    ("/etc/passwd", HELD),
    ("~/a", HELD),
    ("%2e%2e/a", HELD),
    (r"src\..\..\a", HELD),
    (".git/hooks/pre-commit", HELD),
    (".mcp.json", HELD),
    (".claude/./settings.json", HELD),
    (".claude/settings.local.json", DENIED),
    ("/project/.Gemini/settings.json", DENIED),
    ("/home/me/.codex/config.toml", DENIED),
    ("/home/me/.codex/hooks.json", DENIED),
    ("src/../.cursor/hooks.json", DENIED),
];

fn example() -> Setup {
    Setup::without_keys()
        .config(include_str!("../../../config/coding-agent.toml"))
        .env("CODING_AGENT_TOKEN", "coder-token")
        .env("APPROVER_TOKEN", "approver-token")
}

async fn assert_outcome(gate: &Gate, tool: &str, arguments: Value, expected: (u16, &str)) {
    let call = json!({"name": tool, "arguments": arguments, "tool": {}, "context": {"folder": "/project"}});
    let reply = gate.key("coder").post("/v1/calls", &call).await;
    assert_eq!(reply.gist(), expected, "{call}");
    // A rule that fails also holds the call, which would hide a mistake in it.
    let seen = gate
        .approver()
        .get(&format!("/v1/calls/{}", reply.id()))
        .await;
    assert!(
        seen.status < 300 && seen["rule_errors"].is_null(),
        "{seen:?}"
    );
}

#[test]
fn it_passes_a_strict_check() {
    let output = example()
        .command()
        .args(["check", "--strict"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn only_a_few_whole_commands_pass() {
    let gate = example().start().await;
    for tool in ["Bash", "Shell", "run_shell_command"] {
        assert_outcome(&gate, tool, json!({"command": "ls -la"}), PASSES).await;
        for command in [
            "ls && rm a",
            "ls\nrm a",
            "rm a\nls",
            "ls $(rm a)",
            "ls > a",
            "lsof",
            "",
        ] {
            assert_outcome(&gate, tool, json!({"command": command}), HELD).await;
        }
    }
}

#[tokio::test]
async fn only_plain_writes_in_the_project_pass() {
    let gate = example().start().await;
    for tool in ["Write", "Edit", "Delete", "write_file", "replace"] {
        for (path, expected) in PATHS.into_iter().chain([("a\n", HELD), ("", HELD)]) {
            assert_outcome(&gate, tool, json!({"file_path": path}), expected).await;
        }
    }
}

#[tokio::test]
async fn every_file_of_a_patch_counts() {
    let gate = example().start().await;
    let patch = |line: &str| {
        let first = "*** Update File: a\n@@\n-*** old\n+*** see .codex/config.toml";
        json!({"command": format!("*** Begin Patch\n{first}\n{line}\n*** End Patch\n")})
    };
    for action in ["Add File", "Update File", "Delete File", "Move to"] {
        for (path, expected) in PATHS {
            let line = format!("*** {action}: {path}");
            assert_outcome(&gate, "apply_patch", patch(&line), expected).await;
        }
    }
    for line in [
        "  *** Delete File: ../a",
        "*** Delete File: ../a: /project/b",
        "*** Copy to: a",
    ] {
        assert_outcome(&gate, "apply_patch", patch(line), HELD).await;
    }
}

#[tokio::test]
async fn reads_pass_and_other_tools_wait() {
    let gate = example().start().await;
    let read = Hook::ask(
        &gate,
        "claude-code",
        "Read",
        json!({"file_path": "/project/a"}),
    );
    read.answer().await.assert_no_objection("claude-code");
    for tool in [
        "PowerShell",
        "NotebookEdit",
        "web_fetch",
        "mcp__db__query",
        "MCP:query",
    ] {
        assert_outcome(&gate, tool, json!({}), HELD).await;
    }
}

#[tokio::test]
async fn a_plain_write_from_inside_a_hidden_folder_waits() {
    let gate = example().start().await;
    let arguments = json!({"file_path": "hooks.json", "command": "*** Add File: hooks.json"});
    for tool in ["Write", "apply_patch"] {
        for (folder, expected) in [
            ("/p/.claude", HELD),
            ("/p/.git/hooks", HELD),
            ("/p/v1.2", PASSES),
        ] {
            let call = json!({"name": tool, "arguments": arguments, "tool": {}, "context": {"folder": folder}});
            let reply = gate.key("coder").post("/v1/calls", &call).await;
            assert_eq!(reply.gist(), expected, "{call}");
        }
    }
}
