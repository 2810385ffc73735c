use super::*;

#[test]
fn a_call_in_a_shape_that_is_not_read_is_rejected_in_every_format() {
    let input = json!({"a": 1});
    for body in [
        json!({"role": "assistant", "content": [{"type": "tool-call", "toolName": "f", "input": input}]}),
        json!([{"type": "tool-call", "toolName": "f", "input": input}]),
        json!({"role": "assistant", "parts": [{"type": "tool-f", "toolCallId": "1", "input": input}]}),
        json!({"parts": [{"part_kind": "tool-call", "tool_name": "f", "args": input}]}),
        json!({"role": "assistant", "content": [{"type": "tool_call", "name": "f", "args": input}]}),
        json!({"role": "assistant", "content": "", "tool_calls": [], "invalid_tool_calls": [{"name": "f"}]}),
        json!({"role": "assistant", "content": {"type": "tool_use", "id": "1", "name": "f"}}),
    ] {
        for format in Format::ALL {
            assert!(
                read_turn(format, &body.to_string()).is_err(),
                "{format}: {body}"
            );
        }
    }
}

#[test]
fn only_what_awaits_the_program_is_unhandled() {
    let item = |kind, id| json!({"type": kind, "call_id": id});
    let history = json!([{"parts": [{"functionCall": {"name": "f"}}]}]);
    for (format, body, kinds) in [
        (
            Format::OpenaiResponses,
            json!([item("apply_patch_call", "1"), item("computer_call", "2"), item("newer_call", "3"), {"type": "mcp_approval_request", "id": "4"}]),
            "apply_patch_call computer_call newer_call mcp_approval_request",
        ),
        (
            Format::OpenaiResponses,
            json!([item("shell_call", "1"), item("shell_call_output", "1"), {"type": "web_search_call", "id": "2"}, {"type": "tool_search_call", "call_id": "3", "execution": "server"}]),
            "",
        ),
        (
            Format::OpenaiResponses,
            json!({"status": "failed", "output": []}),
            "failed",
        ),
        (
            Format::Openai,
            json!({"choices": [{"finish_reason": "length", "message": {"role": "assistant"}}]}),
            "length",
        ),
        (
            Format::Anthropic,
            json!({"stop_reason": "max_tokens", "content": [{"type": "thinking"}]}),
            "max_tokens",
        ),
        (
            Format::Anthropic,
            json!({"stop_reason": "stop_sequence", "content": [{"type": "text"}]}),
            "",
        ),
        (
            Format::Gemini,
            json!({"promptFeedback": {"blockReason": "SAFETY"}}),
            "SAFETY",
        ),
        (
            Format::Gemini,
            json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [{"toolCall": {"id": "1"}}]}}], "automatic_function_calling_history": history}),
            "",
        ),
        (
            Format::Anthropic,
            json!({"stop_reason": "end_turn", "content": [{"type": "server_tool_use", "input": {"type": "tool_call"}}]}),
            "",
        ),
    ] {
        let body = body.to_string();
        let unhandled = read_turn(format, &body).unwrap().unhandled;
        let named: Vec<_> = unhandled.iter().map(|part| part.r#type.as_str()).collect();
        assert_eq!(named.join(" "), kinds);
    }
}
