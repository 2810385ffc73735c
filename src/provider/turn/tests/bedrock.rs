use super::*;

fn call(id: &str) -> Value {
    json!({"toolUse": {"toolUseId": id, "name": "f", "input": {"a": 1}}})
}

fn response(content: &Value, reason: &str) -> Value {
    json!({"output": {"message": {"role": "assistant", "content": content}}, "stopReason": reason})
}

#[test]
fn every_wrapping_gives_the_calls_that_bedrock_does_not_run_itself() {
    let others = [
        json!({"reasoningContent": {"reasoningText": {"text": "hm", "signature": "s"}}}),
        json!({"toolUse": {"toolUseId": "typed", "name": "f", "input": {}, "type": "server_tool_use"}}),
        call("answered"),
        json!({"toolResult": {"toolUseId": "answered", "content": []}}),
        json!({"text": "hm", "toolUse": null}),
    ];
    for ids in [&["1", "2"][..], &[]] {
        let content = (others.iter().cloned()).chain(ids.iter().map(|id| call(id)));
        let content: Value = content.collect();
        let whole = response(&content, "tool_use");
        for body in [
            &whole,
            &whole["output"],
            &whole["output"]["message"],
            &content,
        ] {
            let body = body.to_string();
            let calls = read_all(Format::Bedrock, &body).unwrap();
            let read: Vec<_> = calls.iter().map(|call| &call.reference["id"]).collect();
            assert_eq!(json!(read), json!(ids), "{body}");
        }
    }
}

#[test]
fn a_limit_cuts_off_only_a_call_that_ends_the_turn() {
    let (whole, cut) = (r#"{"a":1}"#, r#""{\"a\":1""#);
    for reason in [
        "max_tokens",
        "model_context_window_exceeded",
        "stop_sequence",
    ] {
        for (content, expected) in [
            (json!([call("1"), call("2")]), [whole, cut]),
            (json!([call("1"), call("2"), {"text": "h"}]), [whole, whole]),
        ] {
            let body = response(&content, reason).to_string();
            let calls = read_all(Format::Bedrock, &body).unwrap();
            let arguments: Vec<_> = calls.iter().map(|call| &*call.arguments).collect();
            assert_eq!(arguments, expected, "{body}");
        }
    }
    let body = response(&json!([{"text": "h"}]), "max_tokens").to_string();
    let unhandled = read_turn(Format::Bedrock, &body).unwrap().unhandled;
    assert_eq!(unhandled[0].r#type, "max_tokens");
}

#[test]
fn a_stream_or_a_broken_call_is_never_an_empty_turn() {
    let event =
        json!({"contentBlockStart": {"start": {"toolUse": {"toolUseId": "1", "name": "f"}}}});
    for (body, cause) in [
        (event.clone(), "fragment of a stream"),
        (json!([event]), "the bedrock format takes"),
        (
            json!([{"toolUse": {"name": "f", "input": {}}}]),
            "has no `toolUseId`",
        ),
        (json!([{"toolUse": "f"}]), "`toolUse` must be an object"),
        (
            json!([{"toolUse": {"toolUseId": "1", "name": "f", "args": {}}}]),
            "has `args` where",
        ),
        (
            json!({"role": "assistant", "content": call("1")}),
            "not bedrock",
        ),
    ] {
        let error = rejection(Format::Bedrock, &body);
        assert!(error.contains(cause), "{error}");
    }
}
