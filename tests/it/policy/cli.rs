//! Mistakes in rules are found early, and a policy can be tested without a server.

use super::*;

/// The exit code, the standard output and the standard error.
pub fn run(setup: &Setup, arguments: &str) -> (i32, String, String) {
    let output = setup.command().args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn with_rules(rules: &str) -> Setup {
    let text = format!("{KEYS}{TOOLS}{rules}").replace("SCHEMA", SCHEMA);
    Setup::new().config(&text.replace("EXECUTOR", "http://127.0.0.1"))
}

/// The rules `r0`, `r1` and so on.
fn numbered(cases: &[(&str, &str)]) -> String {
    let rule = |(n, (fields, _)): (usize, &(&str, &str))| format!("rules.r{n} = {{ {fields} }}\n");
    cases.iter().enumerate().map(rule).collect()
}

#[tokio::test]
async fn a_mistake_stops_the_start_with_the_rules_name_and_the_place() {
    let long = format!("then = 'deny', when = '\"{}\" == tool'", "x".repeat(4096));
    let of_meaning = [
        (
            "then = 'deny', when = 'arguments.amount >'",
            ".when: column 19: syntax error",
        ),
        (
            "then = 'deny', when = '1 < argument.amount'",
            ".when: column 5: unknown variable 'argument'",
        ),
        (
            "then = 'deny', when = 'sizeof(tool) > 1'",
            ".when: column 7: unknown function 'sizeof'",
        ),
        (
            "then = 'deny', when = 'agent.group == tool'",
            ".when: column 6: unknown field 'group'",
        ),
        (
            "then = 'deny', when = 'tool.matches(\"(\")'",
            ".when: column 13",
        ),
        (&long, ".when: "),
        (
            "then = 'deny', total = { of = 'amount', window_ms = 1, above = 1 }",
            ".total.of: column 1",
        ),
        (
            "then = 'deny', total = { per = 'user', window_ms = 1, above = 1 }",
            ".total.per: column 1",
        ),
        (
            "then = 'deny', total = { window_ms = 1, above = -1 }",
            ".total.above",
        ),
        ("then = 'deny', approvers = ['finance']", ".approvers"),
        ("then = 'hold', approvers = []", ".approvers"),
        ("then = 'hold', tools = []", ".tools"),
        (
            "then = 'hold', approvers = ['legal'], quorum = 3",
            ".quorum: 3 cannot be met",
        ),
        (
            "then = 'hold', approvers = ['trainees']",
            ".quorum: 1 cannot be met",
        ),
        // The filter of `narrow` keeps it from being the sixth.
        (
            "then = 'hold', tools = ['refund'], approvers = ['finance'], quorum = 6",
            ".quorum",
        ),
        (
            "then = 'hold', tools = ['ref*'], approvers = ['finance'], quorum = 7",
            ".quorum",
        ),
        ("then = 'hold', quorum = 2, remember_ms = 1", ".remember_ms"),
        (
            "then = 'hold', total = { window_ms = 1, above = 1 }, remember_ms = 1",
            ".remember_ms",
        ),
    ];
    let of_shape = [
        ("then = 'allow'", ".then: unknown variant"),
        ("then = 'hold', qourum = 2", ".qourum: unknown field"),
        ("then = 'hold', quorum = 0", ".quorum"),
        ("when = 'true'", ": missing field `then`"),
    ];
    for cases in [&of_meaning[..], &of_shape] {
        let setup = with_rules(&numbered(cases));
        let (code, checked, _) = run(&setup, "check");
        assert_eq!((code, run(&setup, "validate --call {}").0), (1, 2));
        for said in [checked, setup.refusal().await] {
            for (n, (_, place)) in cases.iter().enumerate() {
                assert!(
                    said.contains(&format!("rules.r{n}{place}")),
                    "r{n}{place} is not in {said}"
                );
            }
        }
    }
    let met =
        "rules.all = { then = 'hold', tools = ['mail'], approvers = ['finance'], quorum = 6 }";
    assert_eq!(run(&with_rules(met), "check --strict").0, 0);
}

#[test]
fn check_warns_of_rules_that_will_not_do_what_was_meant() {
    let cases = [
        (
            "then = 'deny', tools = ['refnud']",
            "'refnud' matches no tool",
        ),
        (
            "then = 'deny', tools = ['refund', 'x*']",
            "'x*' matches no tool",
        ),
        (
            "then = 'deny', tools = ['refund'], when = 'arguments.amuont > 1'",
            "reads arguments.amuont, which the schema of refund does not name",
        ),
        (
            "then = 'deny', tools = ['refund'], when = 'arguments[\"amount\"] > 1'",
            "reads arguments.amount, which the schema of refund does not require",
        ),
        (
            "then = 'deny', tools = ['credit'], total = { of = 'arguments.sum', window_ms = 1, above = 1 }",
            "reads arguments.sum",
        ),
        (
            "then = 'deny', when = '\"trainee\" in agent.groups'",
            "no key is in the group 'trainee'",
        ),
        ("then = 'hold', approvers = ['finance']", "no receiver"),
    ];
    let sound = "rules.sound = { then = 'deny', tools = ['ref*'], when = 'has(arguments.amount) && arguments.amount > 1' }
        notifications.hook.url = 'http://127.0.0.1/'";
    let setup = with_rules(&(numbered(&cases) + sound));
    let (code, said, _) = run(&setup, "check");
    for (n, (_, words)) in cases.iter().enumerate() {
        assert!(
            said.contains(&format!("warning: rules.r{n}: {words}")),
            "{words} is not in {said}"
        );
    }
    assert!(!said.contains("rules.sound"), "{said}");
    assert_eq!((code, run(&setup, "check --strict").0), (0, 1));
}

#[test]
fn check_warns_of_a_misspelt_name_that_is_tested_with_in() {
    let rule = "rules.r = { then = 'deny', tools = ['refund'], when = '\"amuont\" in arguments' }";
    let (_, said, _) = run(&with_rules(rule), "check");
    assert!(said.contains("rules.r: reads arguments.amuont"), "{said}");
}

const POLICY: &str = "
rules.money = { when = 'arguments.amount >= 50', then = 'hold', approvers = ['finance'], quorum = 2, message = 'Ask.' }
rules.trainees = { when = '\"trainees\" in agent.groups', then = 'deny', message = 'Not you.' }
rules.day = { total = { of = 'arguments.amount', per = 'context.user', window_ms = 60000, above = 60 }, then = 'deny' }
rules.watched = { tools = ['credit'], then = 'deny', mode = 'observe' }
";

fn line(tool: &str, sum: impl ToString) -> Value {
    json!({"name": tool, "arguments": amount(sum)})
}

#[test]
fn validate_says_what_would_happen_to_a_call_and_by_which_rule() {
    let setup = with_rules(POLICY);
    for (options, call, code, words) in [
        ("--context user=a", line("refund", 1), 0, "refund would run"),
        (
            "--context user=a",
            line("refund", 50),
            0,
            "held\n- money needs 2 people in finance: Ask.",
        ),
        (
            "--context user=a",
            line("guarded", 1),
            0,
            "held\n- the tool itself needs 1 person",
        ),
        (
            "--context user=a",
            line("credit", 1),
            0,
            "run\n- watched applies, and is only observed",
        ),
        ("--context user=a", line("refund", "[]"), 1, "invalid: 1"),
        (
            "--context user=a --agent trainee",
            line("refund", 1),
            1,
            "denied; rules that apply: trainees",
        ),
        (
            "--context user=a --agent other",
            line("refund", 1),
            0,
            "(held: 0, denied: 0)",
        ),
        (
            "--agent other",
            line("refund", 1),
            1,
            "day could not be evaluated",
        ),
        ("--agent nobody", line("refund", 1), 2, "--agent"),
        ("--agent fin1", line("refund", 1), 2, "--agent"),
        ("--context user", line("refund", 1), 2, "--context"),
    ] {
        let (exit, output, errors) = run(&setup, &format!("validate {options} --call {call}"));
        let said = output + &errors;
        assert!(
            exit == code && said.contains(words),
            "{options} {call}: {exit}, {said}"
        );
    }
    assert!(!setup.path("toolgate.db").exists());
}

#[test]
fn validate_carries_totals_from_line_to_line_and_takes_a_lines_own_context() {
    let of = |context| json!({"name": "refund", "arguments": amount(40), "context": context});
    let lines = [
        line("refund", 50),
        line("refund", 40),
        line("credit", 40),
        of(json!({"user": "b"})),
        of(json!({"user": 5})),
        line("absent", 1),
    ];
    let text: String = lines.map(|line| format!("{line}\n")).concat();
    let setup = with_rules(POLICY).file("calls.jsonl", &text);
    let (code, output, summary) = run(&setup, "validate --json --context user=a calls.jsonl");
    let verdicts: Value = output
        .lines()
        .map(|line| line.parse::<Value>().unwrap())
        .collect();
    assert_eq!(
        column(&verdicts, "action"),
        ["hold", "run", "deny", "run", "-", "reject"]
    );
    assert_eq!(verdicts[0]["needs"][0]["quorum"], 2);
    assert_eq!(verdicts[2]["error"]["code"], "POLICY_DENIED");
    assert_eq!(verdicts[2]["rules"], json!(["day"]));
    assert_eq!(verdicts[2]["observed_rules"], json!(["watched"]));
    assert!(
        verdicts[4]["problem"]
            .to_string()
            .contains("must be a string")
    );
    let expected = "valid: 4 (held: 1, denied: 1), invalid: 1, broken lines: 1\n";
    assert_eq!((code, &*summary), (1, expected));
}
