use std::io::Write;
use std::process::Stdio;

use crate::support::*;

const YAML: &str = "\
tools:
  add:
    description: |
      Adds two numbers.
    parameters:
      type: object
      properties:
        a: { type: integer }
      required: [a]
";
const JSON: &str = r#"{
  "tools": [{
    "name": "add",
    "parameters": {
      "type": "object",
      "properties": {
        "a": {"type": "integer"}
      },
      "required": ["a"]
    }
  }]
}
"#;
const TOML: &str = r#"[tools.add]
description = """
Adds two numbers.
"""
[tools.add.parameters]
type = "object"
required = ["a"]
properties.a = { type = "integer" }
"#;
/// Each file's name and text, and the line on which `a` is declared.
const FILES: [(&str, &str, usize); 3] = [
    ("tools.yaml", YAML, 8),
    ("tools.json", JSON, 7),
    ("tools.toml", TOML, 8),
];
const VALID: &str = r#"{"name":"add","arguments":{"a":1}}"#;
const INVALID: &str = r#"{"name":"add","arguments":"{\"a\":[]}"}"#;

#[derive(Debug, PartialEq)]
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn verdicts(&self) -> Vec<Value> {
        let lines = self.stdout.lines();
        lines.map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    fn assert(&self, code: i32, words: &str) {
        let is_said = self.stdout.contains(words) || self.stderr.contains(words);
        assert!(self.code == code && is_said, "{words}: {self:?}");
    }
}

fn run_with(setup: &Setup, arguments: &str, input: &[u8]) -> Run {
    let mut child = (setup.command().args(arguments.split(' ')))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that fails early reads nothing.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn run(setup: &Setup, arguments: &str) -> Run {
    run_with(setup, arguments, b"")
}

fn with_tools() -> Setup {
    Setup::without_keys().file("tools.yaml", YAML)
}

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn every_command_explains_itself() {
    for command in ["", "serve ", "check ", "validate ", "healthcheck "] {
        let help = run(&Setup::new(), &format!("{command}--help"));
        help.assert(0, format!("Examples:\n  toolgate {command}").trim_end());
        help.assert(0, "Exit codes: 0");
    }
    run(&Setup::new(), "chek").assert(2, "check");
}

#[test]
fn check_passes_sound_files_and_opens_no_database() {
    let setup = with_tools().config("tool_files = ['tools.yaml']");
    run(&setup, "check --strict").assert(0, "tools: 1, errors: 0, warnings: 0");
    assert!(!setup.path("toolgate.db").exists());
    run(&setup, "check absent.json").assert(2, "absent.json");
}

#[test]
fn check_fails_on_a_warning_only_when_strict() {
    let setup = Setup::new().file("tools.yaml", &YAML.replace("required", "requierd"));
    run(&setup, "check tools.yaml").assert(0, "warning: tools.yaml: tool add: ");
    run(&setup, "check tools.yaml --strict").assert(1, "errors: 0, warnings: 1");
}

#[test]
fn check_warns_of_a_folder_without_tool_files() {
    let setup = Setup::new().file("tools/deeper/add.yaml", YAML);
    run(&setup, "check tools --strict").assert(1, "tools holds no tool file");
}

#[test]
fn check_can_do_without_the_secrets_of_the_server() {
    let setup = Setup::new().config(
        "keys.bot = { role = 'agent', token = { env = 'UNSET_TOKEN' } }
         notifications.chat = { format = 'slack', url = { env = 'UNSET_URL' } }",
    );
    run(&setup, "check").assert(1, "the variable UNSET_TOKEN is not set");
    run(&setup, "check --skip-secrets").assert(0, "errors: 0");
}

#[test]
fn a_fault_in_a_tool_file_is_named_with_its_line() {
    for (name, text, line) in FILES {
        let misspelt = text.replace("integer", "wibble");
        let unreadable = (text.replace("integer }", "integer ]")).replace("\"integer\"", "@");
        for broken in [misspelt, unreadable] {
            for saved in [as_on_windows(&broken), broken] {
                let found = run(&Setup::new().file(name, &saved), &format!("check {name}"));
                found.assert(1, &format!("error: {name}: "));
                found.assert(1, &format!("line {line}"));
            }
        }
    }
}

#[test]
fn a_fault_in_the_config_file_is_named_with_its_line() {
    let setup = Setup::new().config("locale = 'en'\n\nlog = info\n");
    run(&setup, "check").assert(1, "toolgate.toml: line 3: ");
    let setup = Setup::new().config("locale = 'en'\n[tools.pay]\naproval = {}\n");
    run(&setup, "check").assert(1, "toolgate.toml: line 3: tool pay: aproval");
}

#[test]
fn a_slip_in_a_tool_file_gets_one_line_that_names_its_cause() {
    let space = "line 1 holds U+00A0";
    let slips = [
        ("a.toml", "[tools\u{a0}.a]", space),
        ("a.yaml", "tools:\u{a0}a\n  b: c\n", space),
        ("a.json", "{\"tools\":\u{a0}[]}", space),
        ("a.yaml", " \n", "the file is empty"),
        ("a.json", r#"{"name":"a\nb\u001b[31m"}"#, "a name is"),
        (
            "a.json",
            r#"{"name":"a","max_in_flight":5.0}"#,
            "a whole number",
        ),
        (
            "a.json",
            r#"{"name":"a","executor":{"secret":hunter2}}"#,
            "line 1",
        ),
        (
            "a.json",
            r#"{"name":"a","description":"hunter2","description":""}"#,
            "description",
        ),
    ];
    for (name, text, cause) in slips {
        let found = run(&Setup::new().file(name, text), &format!("check {name}"));
        found.assert(1, cause);
        assert_eq!(found.stdout.lines().count(), 2, "{found:?}");
        assert!(
            !found.stdout.contains("hunter2") && !found.stdout.contains('\u{1b}'),
            "{found:?}"
        );
    }
}

#[test]
fn a_date_in_toml_is_its_text() {
    let setup = Setup::new().config("tools.book.parameters.properties.day.enum = [2026-01-31]");
    let call = r#"{"name":"book","arguments":{"day":"2026-01-31"}}"#;
    run(&setup, &format!("validate --call {call}")).assert(0, "valid: 1");
}

#[test]
fn a_log_filter_that_would_silence_the_log_is_refused() {
    let check = |filter| run(&Setup::new().env("TOOLGATE_LOG", filter), "check");
    check("warning").assert(1, "log (TOOLGATE_LOG): expected");
    check("WARN,toolgate=debug").assert(0, "errors: 0");
}

#[test]
fn files_saved_on_windows_read_like_clean_ones() {
    let calls = format!("{VALID}\n\n  \n{INVALID}\n");
    let validate = |name: &str, tools: &str, calls: &str| {
        let setup = Setup::new().file(name, tools).file("calls.jsonl", calls);
        run(&setup, &format!("validate -t {name} calls.jsonl --json"))
    };
    let clean = validate("tools.yaml", YAML, &calls);
    clean.assert(1, "valid: 1, invalid: 1, broken lines: 0");
    assert_eq!(clean.verdicts()[1]["line"], 4);
    for (name, text, _) in FILES {
        assert_eq!(
            validate(name, &as_on_windows(text), &as_on_windows(&calls)),
            clean
        );
    }
}

#[test]
fn validate_takes_one_call_from_a_flag_or_spread_over_a_file() {
    let setup = with_tools().file("call.json", "{\n  \"name\": \"add\"\n}\n");
    let valid = run(&setup, &format!("validate -t tools.yaml --call {VALID}"));
    assert_eq!((valid.code, valid.stdout.as_str()), (0, ""));
    assert_eq!(valid.stderr, "valid: 1, invalid: 0, broken lines: 0\n");
    run(&setup, &format!("validate -t tools.yaml --call {INVALID}"))
        .assert(1, "- /a: must be integer");
    run(&setup, "validate -t tools.yaml call.json").assert(1, "required property 'a'");
}

#[test]
fn a_broken_line_is_named_and_the_rest_are_judged() {
    let setup = with_tools().env("TOOLGATE_LIMITS_REQUEST_BYTES", "100");
    let long = format!(r#"{{"name":"{}"}}"#, "x".repeat(500));
    let stray = r#"{"the body": 1}"#;
    let calls = [VALID, "{\"name\":", &long, "[1]", stray, VALID].join("\n");
    let found = run_with(&setup, "validate -t tools.yaml", calls.as_bytes());
    found.assert(1, "line 2: the call is not valid JSON");
    found.assert(1, "line 3: the call is larger than the limit of 100 bytes");
    found.assert(1, "line 4: the call must be a JSON object");
    found.assert(1, "a value at column 8");
    found.assert(1, "line 5: unknown field 'the body'");
    found.assert(1, "valid: 2, invalid: 0, broken lines: 4");
}

#[test]
#[cfg(unix)]
fn an_error_in_a_named_pipe_is_reported_without_its_line() {
    let setup = Setup::new();
    let pipe = setup.path("tools.yaml");
    let made = std::process::Command::new("mkfifo").arg(&pipe).status();
    assert!(made.unwrap().success());
    std::thread::spawn(|| std::fs::write(pipe, "tools:\n  add:\n    aproval: {}\n"));
    run(&setup, "validate -t tools.yaml").assert(2, "tools.yaml: tool add: ");
}

#[test]
fn validate_exits_with_2_when_it_cannot_run() {
    let setup = with_tools().file("broken.json", "{");
    run(&setup, "validate").assert(2, "there are no tools");
    run(&setup, "validate -t broken.json").assert(2, "broken.json");
    run(&setup, "validate -t tools.yaml absent.jsonl").assert(2, "absent.jsonl");
    run(&setup, "validate -t tools.yaml --filter nope").assert(2, "--filter");
    run(&setup, "validate -t tools.yaml").assert(2, "the input is empty");
    let array = format!("[\n{VALID}\n]");
    run_with(&setup, "validate -t tools.yaml", array.as_bytes()).assert(2, "not a JSON array");
    let utf16: Vec<_> = VALID.encode_utf16().flat_map(u16::to_le_bytes).collect();
    run_with(&setup, "validate -t tools.yaml", &utf16).assert(2, "UTF-8");
}

#[test]
fn validate_sees_only_what_a_filter_passes() {
    let setup = with_tools().config("filters.none = { deny = ['*'] }");
    let arguments = format!("validate -t tools.yaml --filter none --call {VALID}");
    run(&setup, &arguments).assert(1, "UNKNOWN_TOOL");
}

#[tokio::test]
async fn validate_gives_the_verdicts_of_the_server() {
    let setup = Setup::new().file("tools.yaml", &format!("{YAML}    repair: true\n"));
    let gate = setup.config("tool_files = ['tools.yaml']").start().await;
    let calls = [
        VALID,
        INVALID,
        r#"{"name":"add","arguments":{"a":"12345678901234567890"}}"#,
        r#"{"name":"add","arguments":{"a":1,"a":2}}"#,
        r#"{"name":"ad"}"#,
    ];
    let offline = run_with(&gate.setup, "validate --json", calls.join("\n").as_bytes());
    assert_eq!(offline.verdicts().len(), calls.len(), "{offline:?}");
    for ((call, verdict), line) in calls.iter().zip(offline.verdicts()).zip(1..) {
        let mut served = gate.agent().post("/v1/validate", call).await.body;
        served["line"] = line.into();
        assert_eq!(verdict, served);
    }
}

#[tokio::test]
async fn healthcheck_tells_a_ready_server_from_any_other() {
    let mut gate = Gate::start().await;
    let arguments = format!("healthcheck --listen {}", gate.address);
    run(&gate.setup, &arguments).assert(0, "");
    let everywhere = gate.address.replace("127.0.0.1", "0.0.0.0");
    run(
        &Setup::new().env("TOOLGATE_LISTEN", &everywhere),
        "healthcheck",
    )
    .assert(0, "");
    let second = format!("serve --listen {}", gate.address);
    run(&gate.setup, &second).assert(2, "cannot listen on");
    gate.signal("TERM");
    assert_eq!(gate.exit_status().await.code(), Some(0));

    let unready = Executor::start().await;
    let address = unready.url("").replace("http://", "");
    unready.refuse_next(1);
    let probe = move || run(&Setup::new(), &format!("healthcheck --listen {address}"));
    (tokio::task::spawn_blocking(probe).await.unwrap()).assert(1, "503");
    run(&gate.setup, "healthcheck --listen nowhere").assert(1, "listen");
}
