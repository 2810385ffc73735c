use super::*;

#[test]
fn a_call_that_the_token_limit_ended_is_unfinished_text() {
    let arguments = |format, body: Value| -> Vec<String> {
        let body = body.to_string();
        let calls = read_all(format, &body).unwrap();
        calls
            .into_iter()
            .map(|call| call.arguments.into())
            .collect()
    };
    let block = json!({"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}});
    let message = |content| json!({"stop_reason": "max_tokens", "content": content});
    assert_eq!(
        arguments(Format::Anthropic, message(json!([block, block]))),
        [r#"{"a":1}"#, r#""{\"a\":1""#]
    );
    assert_eq!(
        arguments(Format::Anthropic, message(json!([block, {"type": "text"}]))),
        [r#"{"a":1}"#]
    );
    for (sent, read) in [
        ("", r#""{""#),
        ("{}", r#""{""#),
        ("{}}", r#""{""#),
        ("{ ", r#""{ ""#),
    ] {
        let call = json!({"id": "1", "function": {"name": "f", "arguments": sent}});
        let choice = json!({"finish_reason": "length", "message": {"tool_calls": [call]}});
        assert_eq!(
            arguments(Format::Openai, json!({"choices": [choice]})),
            [read]
        );
    }
    let output = |status| json!([{"type": "function_call", "status": status, "call_id": "1", "name": "f", "arguments": ""}]);
    for (status, read) in [
        ("incomplete", r#""{""#),
        ("failed", r#""{""#),
        ("completed", r#""""#),
    ] {
        assert_eq!(arguments(Format::OpenaiResponses, output(status)), [read]);
    }
    assert!(rejection(Format::OpenaiResponses, &output("in_progress")).contains("fragment"));
}

/// The turn of `template`, with `members` added to the object at `pointer`.
fn ended_with(format: Format, pointer: &str, members: &Value) -> String {
    let arguments = if format == Format::Openai {
        r#""{}""#
    } else {
        "{}"
    };
    let mut body: Value = serde_json::from_str(&template(format).replace('@', arguments)).unwrap();
    if format == Format::Openai {
        body = json!({"choices": [{"message": body}]});
    }
    let holder = body.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
    holder.extend(members.as_object().unwrap().clone());
    body.to_string()
}

#[test]
fn only_a_reason_that_is_known_to_finish_a_turn_lets_its_calls_run() {
    for (format, pointer, member, finished, unfinished) in [
        (
            Format::Openai,
            "/choices/0",
            "finish_reason",
            "stop tool_calls eos",
            "content_filter model_length error new",
        ),
        (
            Format::Anthropic,
            "",
            "stop_reason",
            "tool_use end_turn",
            "refusal schema_enforcement_failed server_timeout pause_turn compaction new",
        ),
        (
            Format::Gemini,
            "/candidates/0",
            "finishReason",
            "STOP FinishReason.STOP 1",
            "MAX_TOKENS SAFETY MALFORMED_FUNCTION_CALL FinishReason.OTHER 2",
        ),
        (
            Format::Bedrock,
            "",
            "stopReason",
            "tool_use end_turn",
            "guardrail_intervened content_filtered malformed_model_output malformed_tool_use new",
        ),
        (Format::Ollama, "", "done_reason", "stop", "length"),
        (
            Format::OpenaiResponses,
            "",
            "status",
            "completed",
            "failed cancelled incomplete",
        ),
    ] {
        for reason in finished.split(' ').chain([""]) {
            let body = ended_with(format, pointer, &json!({member: reason}));
            assert_eq!(
                read_turn(format, &body).unwrap().unfinished(),
                None,
                "{body}"
            );
        }
        for reason in unfinished.split(' ') {
            let body = ended_with(format, pointer, &json!({member: reason}));
            let why = read_turn(format, &body).unwrap().unfinished().unwrap();
            assert!(why.ends_with(&format!("{member} '{reason}'")), "{why}");
        }
    }
}

#[test]
fn an_incomplete_response_is_judged_by_its_reason() {
    let format = Format::OpenaiResponses;
    for (reason, is_unfinished, arguments) in [
        ("content_filter", true, "{}"),
        ("max_output_tokens", false, r#""{""#),
        ("steered", false, "{}"),
    ] {
        let members = json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
        let body = ended_with(format, "", &members);
        let turn = read_turn(format, &body).unwrap();
        assert_eq!(turn.unfinished().is_some(), is_unfinished, "{reason}");
        assert_eq!(turn.calls().unwrap()[0].arguments, arguments);
    }
    assert!(
        rejection(format, &json!({"status": "queued", "output": []})).contains("finished message")
    );
}
