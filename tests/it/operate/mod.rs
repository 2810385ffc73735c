//! The operator's commands, backups, and what follows a restore.

mod backup;
mod deciding;
mod faults;
mod listing;
mod reload;
mod restore;
mod status;

use std::process::{Command, Stdio};

use crate::support::*;

const HELD: (u16, &str) = (202, "pending_approval");
const UNKNOWN: (u16, &str) = (200, "OUTCOME_UNKNOWN");
const NO_SUCH_ID: &str = "call_00000000000000000000000000000000";

#[derive(Debug)]
pub struct Ran {
    code: i32,
    bytes: Vec<u8>,
    out: String,
    err: String,
}

impl Ran {
    /// Checks the exit code, and that either output holds each of `words`.
    #[track_caller]
    pub fn says(self, code: i32, words: &[&str]) -> Self {
        let has = |word: &&str| self.out.contains(word) || self.err.contains(word);
        assert!(
            self.code == code && words.iter().all(has),
            "expected {code} and {words:?}, got {}:\n{}\n{}",
            self.code,
            self.out,
            self.err
        );
        self
    }

    fn json_lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| line.parse().unwrap()).collect()
    }
}

/// Off the test's own thread, which serves the executor.
async fn finish(mut command: Command) -> Ran {
    let output = tokio::task::spawn_blocking(move || command.stdin(Stdio::null()).output());
    let output = output.await.unwrap().unwrap();
    Ran {
        code: output.status.code().unwrap(),
        out: String::from_utf8_lossy(&output.stdout).into_owned(),
        err: String::from_utf8(output.stderr).unwrap(),
        bytes: output.stdout,
    }
}

fn command(gate: &Gate, key: &str, words: &[&str]) -> Command {
    let mut command = gate.setup.command();
    command.env("TOOLGATE_URL", format!("http://{}/", gate.address));
    command.env("TOOLGATE_KEY", format!("{key}-token"));
    command.args(words);
    command
}

pub async fn run(gate: &Gate, key: &str, words: &[&str]) -> Ran {
    finish(command(gate, key, words)).await
}

/// A command that needs no running gate.
async fn run_in(setup: &Setup, words: &[&str]) -> Ran {
    let mut command = setup.command();
    command.args(words);
    finish(command).await
}

async fn stored(gate: &Gate, id: &str) -> Reply {
    gate.admin().get(&format!("/v1/calls/{id}")).await
}

/// `pay` needs one approval, and `refund` two of finance.
async fn office(setup: Setup, more: &str) -> (Gate, Executor) {
    let executor = Executor::start().await;
    let config = format!(
        "keys.ann = {{ role = 'approver', groups = ['finance'], token = 'ann-token' }}
        keys.bob = {{ role = 'approver', groups = ['finance'], token = 'bob-token' }}
        tools.pay = {{ approval = {{}}, parameters.properties.amount.type = 'number', executor.url = 'EXECUTOR/' }}
        tools.refund.executor.url = 'EXECUTOR/'
        tools.lose.executor.url = 'EXECUTOR/drop'
        rules.two = {{ tools = ['refund'], then = 'hold', approvers = ['finance'], quorum = 2 }}
        {more}"
    );
    let setup = setup.config(&config.replace("EXECUTOR", &executor.url("")));
    (setup.start().await, executor)
}
