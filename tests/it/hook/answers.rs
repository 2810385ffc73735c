//! Each outcome, in each agent's shape.

use super::*;

async fn edited(gate: &Gate, agent: &str, tool: &str, sent: Value, edit: &Value) -> Answer {
    let hook = Hook::ask(gate, agent, tool, sent);
    decide(gate, json!({"decision": "approve", "arguments": edit})).await;
    hook.answer().await
}

#[tokio::test]
async fn a_call_that_no_rule_holds_meets_no_objection() {
    let gate = start_gate().await;
    let arguments = r#"{"n":12345678901234567890.10,"text":"é"}"#;
    for agent in AGENTS {
        let input = format!("\u{feff}{}\r\n", event(agent, "Read", arguments));
        let mut command = command(&gate.address, agent);
        command.env("TOOLGATE_URL", format!("http://{}/\n", gate.address));
        let answer = Hook::start(&mut command, input).answer().await;
        answer.assert_no_objection(agent);
    }
    let calls = gate.admin().get("/v1/calls?session=s9").await;
    let calls = calls["calls"].as_array().unwrap();
    assert_eq!(calls.len(), AGENTS.len());
    for call in calls {
        let call = gate
            .admin()
            .get(&format!("/v1/calls/{}", call["id"].as_str().unwrap()))
            .await;
        assert_eq!(
            call["context"],
            json!({"session": "s9", "folder": "/project"})
        );
        assert!(
            call.text
                .contains(&format!(r#""sent_arguments":{arguments}"#)),
            "{call:?}"
        );
    }
}

#[tokio::test]
async fn a_key_that_is_given_twice_reaches_the_gate_twice() {
    let gate = start_gate().await;
    let hook = Hook::ask(&gate, "codex", "Read", r#"{"path":"a","path":"b"}"#);
    hook.answer()
        .await
        .assert_denies("codex", "ARGUMENTS_PARSE_ERROR");
}

#[tokio::test]
async fn a_denial_has_its_reason() {
    let gate = start_gate().await;
    for (agent, code) in AGENTS.into_iter().zip([2, 2, 0, 0]) {
        let answer = Hook::ask(&gate, agent, "Delete", "{}").answer().await;
        answer.assert_denies(agent, "Nothing is deleted.");
        assert_eq!(answer.code, Some(code));

        let hook = Hook::ask(&gate, agent, "Bash", "{}");
        decide(&gate, json!({"decision": "deny", "reason": "不行"})).await;
        hook.answer().await.assert_denies(agent, "不行");
    }
}

#[tokio::test]
async fn an_approval_lets_the_call_run_once() {
    let gate = start_gate().await;
    let allow = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}});
    let text = json!(r#"{"a": 1}"#);
    for (agent, tool, arguments, expected) in [
        ("claude-code", "mcp__files__write", json!({"a": 1}), allow),
        // The same event again is another call.
        ("codex", "mcp__files__write", json!({"a": 1}), json!({})),
        ("gemini", "Bash", json!({}), json!({"decision": "allow"})),
        ("cursor", "Bash", text, json!({"permission": "allow"})),
    ] {
        let hook = Hook::ask(&gate, agent, tool, arguments);
        decide(&gate, json!({"decision": "approve"})).await;
        hook.answer().await.assert(expected);
    }
}

#[tokio::test]
async fn an_edit_is_passed_on() {
    let gate = start_gate().await;
    let digits: Value = r#"{"n":1.50,"text":"é😀"}"#.parse().unwrap();
    let note = |edit: &Value| format!("(An approver changed the arguments to: {edit})");
    for (agent, tool, edit) in [
        ("claude-code", "Bash", &digits),
        ("codex", "Bash", &json!({"command": "ls"})),
        ("codex", "mcp__files__write", &digits),
    ] {
        let answer = edited(&gate, agent, tool, json!({"command": "rm a"}), edit).await;
        answer.assert(json!({"hookSpecificOutput": {"hookEventName": "PreToolUse",
            "permissionDecision": "allow", "updatedInput": edit, "additionalContext": note(edit)}}));
    }
    let answer = edited(&gate, "gemini", "Bash", json!({"n": 2}), &digits).await;
    answer.assert(json!({"decision": "allow", "systemMessage": note(&digits),
        "hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": digits}}));
    assert!(answer.stdout.is_ascii());
}

#[tokio::test]
async fn an_edit_that_the_agent_might_not_apply_is_a_denial_with_the_arguments() {
    let gate = start_gate().await;
    let sent = json!({"command": "rm a", "force": true});
    for (agent, edit) in [
        ("gemini", json!({"command": "rm a"})),
        ("codex", json!({"command": "rm a"})),
        ("codex", json!({"command": "rm a", "force": false})),
        ("codex", json!({"command": ["ls"], "force": true})),
        ("cursor", json!({"command": "ls", "force": true})),
    ] {
        let answer = edited(&gate, agent, "Bash", sent.clone(), &edit).await;
        answer.assert_denies(agent, &format!("exactly these: {edit}"));
    }
}

#[tokio::test]
async fn a_repair_does_not_pass_for_an_approval() {
    let gate = start_gate().await;
    let parameters = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    gate.register("Read", json!({"parameters": parameters, "repair": true}))
        .await;
    let answer = Hook::ask(&gate, "claude-code", "Read", r#"{"n":"5"}"#)
        .answer()
        .await;
    answer.assert_denies("claude-code", r#"exactly these: {"n":5}"#);
}

#[tokio::test]
async fn a_held_call_outlasts_a_restart_of_the_gate() {
    let mut gate = start_gate().await;
    let hook = Hook::ask(&gate, "gemini", "Bash", "{}");
    held(&gate).await;
    let setup = std::mem::replace(&mut gate.setup, Setup::new().on_sqlite());
    gate.setup = setup.env("TOOLGATE_LISTEN", &gate.address);
    gate.restart().await;
    decide(&gate, json!({"decision": "approve"})).await;
    hook.answer().await.assert(json!({"decision": "allow"}));
}

#[tokio::test]
async fn a_rule_can_name_any_agents_tool() {
    let rule = r#"rules.named = { tools = ["MCP:*", "mcp_db.eu_query"], then = "deny" }"#;
    let gate = Setup::new()
        .config(&format!("{CONFIG}{rule}"))
        .start()
        .await;
    for (agent, tool) in [("cursor", "MCP:write file"), ("gemini", "mcp_db.eu_query")] {
        let answer = Hook::ask(&gate, agent, tool, "{}").answer().await;
        answer.assert_denies(agent, "POLICY_DENIED");
    }
}
