//! `toolgate hook`, run as a coding agent runs it.

mod answers;
mod example;
mod faults;
mod settings;

use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::support::*;

const AGENTS: [&str; 4] = ["claude-code", "codex", "gemini", "cursor"];
const CONFIG: &str = r#"
keys.coder = { role = "agent", own_tools = true, token = "coder-token" }
rules.held = { tools = ["Bash", "mcp__*"], then = "hold" }
rules.denied = { tools = ["Delete"], then = "deny", message = "Nothing is deleted." }
"#;

async fn start_gate() -> Gate {
    Setup::new().config(CONFIG).start().await
}

/// `arguments` is a JSON value, or text that is sent as it is.
fn event(agent: &str, tool: &str, arguments: impl ToString) -> String {
    let own = match agent {
        "cursor" => {
            r#""hook_event_name":"preToolUse","conversation_id":"s9","cwd":"","workspace_roots":["/project"]"#
        }
        "gemini" => r#""hook_event_name":"BeforeTool","session_id":"s9","cwd":"/project""#,
        _ => {
            r#""hook_event_name":"PreToolUse","session_id":"s9","cwd":"/project","tool_use_id":"t1""#
        }
    };
    let (tool, arguments) = (json!(tool), arguments.to_string());
    format!(r#"{{{own},"transcript_path":null,"tool_name":{tool},"tool_input":{arguments}}}"#)
}

/// The hook for the gate at `address`, with pipes and the key `coder`.
fn command(address: &str, agent: &str) -> Command {
    static BINARY: LazyLock<OsString> =
        LazyLock::new(|| Setup::new().command().get_program().into());
    let mut command = Command::new(&*BINARY);
    (command.args(["hook", agent]).env_clear())
        .env("TOOLGATE_URL", format!("http://{address}"))
        .env("TOOLGATE_KEY", "coder-token");
    with_pipes(command)
}

fn with_pipes(mut command: Command) -> Command {
    (command.stdin(Stdio::piped()))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

struct Hook(Child);

impl Hook {
    fn start(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command.spawn().unwrap();
        // An agent that cannot write all of its event runs the call.
        (child.stdin.take().unwrap().write_all(input.as_ref())).unwrap();
        Self(child)
    }

    fn ask(gate: &Gate, agent: &str, tool: &str, arguments: impl ToString) -> Self {
        Self::start(
            &mut command(&gate.address, agent),
            event(agent, tool, arguments),
        )
    }

    async fn answer(mut self) -> Answer {
        let status = eventually("the hook to exit", async || self.0.try_wait().unwrap()).await;
        let (stdout, stderr) = (text(self.0.stdout.take()), text(self.0.stderr.take()));
        Answer {
            code: status.code(),
            json: stdout.parse().unwrap_or_default(),
            stdout,
            stderr,
        }
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn text(pipe: Option<impl Read>) -> String {
    pipe.map_or_else(String::new, |pipe| std::io::read_to_string(pipe).unwrap())
}

#[derive(Debug)]
struct Answer {
    code: Option<i32>,
    /// Null if standard output is not JSON.
    json: Value,
    stdout: String,
    stderr: String,
}

impl Answer {
    #[track_caller]
    fn assert(&self, json: Value) {
        assert_eq!((self.code, &self.json, &*self.stderr), (Some(0), &json, ""));
    }

    #[track_caller]
    fn assert_no_objection(&self, agent: &str) {
        self.assert(match agent {
            "cursor" => json!({"permission": "allow"}),
            _ => json!({}),
        });
    }

    /// Every agent takes this for a denial, whatever is on standard output.
    #[track_caller]
    fn assert_blocks(&self, words: &str) {
        assert!(
            self.code == Some(2) && self.stderr.contains(words),
            "{words}: {self:?}"
        );
    }

    #[track_caller]
    fn assert_denies(&self, agent: &str, words: &str) {
        let reason = self.stderr.trim_end();
        let (codes, json) = match agent {
            "gemini" => (&[0, 2][..], json!({"decision": "deny", "reason": reason})),
            "cursor" => (
                &[0, 2][..],
                json!({"permission": "deny", "user_message": reason, "agent_message": reason}),
            ),
            _ => (
                &[2][..],
                json!({"hookSpecificOutput": {"hookEventName": "PreToolUse",
                    "permissionDecision": "deny", "permissionDecisionReason": reason}}),
            ),
        };
        assert_eq!(self.json, json);
        assert!(
            codes.contains(&self.code.unwrap()) && reason.contains(words),
            "{words}: {self:?}"
        );
    }
}

/// The one call that is held, as an approver sees it.
async fn held(gate: &Gate) -> Reply {
    let id = eventually("a held call", async || {
        let list = gate.approver().get("/v1/approvals").await;
        assert!(list["calls"][1].is_null(), "{list:?}");
        list["calls"][0]["id"].as_str().map(str::to_owned)
    });
    gate.approver()
        .get(&format!("/v1/calls/{}", id.await))
        .await
}

async fn decide(gate: &Gate, decision: Value) {
    let reply = gate.approver().decide(&held(gate).await, decision).await;
    assert_eq!(reply.status, 200, "{reply:?}");
}
