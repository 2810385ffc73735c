mod bedrock;
mod ending;
mod unread;

use serde_json::json;

use super::*;

/// A turn of one call to `f`, with `@` for its arguments.
fn template(format: Format) -> &'static str {
    match format {
        Format::Native => r#"{"calls":[{"name":"f","arguments":@}]}"#,
        Format::Openai => {
            r#"{"role":"assistant","content":null,"function_call":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":@}}]}"#
        }
        Format::OpenaiResponses => {
            r#"{"output":[{"type":"reasoning"},{"type":"function_call","call_id":"1","name":"f","arguments":@}]}"#
        }
        Format::Anthropic => {
            r#"{"role":"assistant","content":[{"type":"server_tool_use","id":"0","name":"web_search"},{"type":"tool_use","id":"1","name":"f","input":@}]}"#
        }
        Format::Gemini => {
            r#"{"candidates":[{"content":{"parts":[{"text":"hm","function_call":null},{"function_call":{"id":null,"name":"f","args":@}}]}}]}"#
        }
        Format::Ollama => {
            r#"{"message":{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":@}}]}}"#
        }
        Format::Bedrock => {
            r#"{"output":{"message":{"role":"assistant","content":[{"text":"hm"},{"toolUse":{"toolUseId":"1","name":"f","input":@}}]}}}"#
        }
        Format::Mcp => {
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"f","arguments":@}}"#
        }
    }
}

fn read_turn(format: Format, body: &str) -> Result<Turn<'_>, FormatError> {
    super::read_turn(format, serde_json::from_str(body).unwrap())
}

fn read_all(format: Format, body: &str) -> Result<Vec<TurnCall<'_>>, FormatError> {
    read_turn(format, body)?.calls()
}

fn rejection(format: Format, body: &Value) -> String {
    read_all(format, &body.to_string()).unwrap_err().to_string()
}

#[test]
fn arguments_arrive_exactly_as_sent() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(5000), "]".repeat(5000));
    for format in Format::ALL {
        for arguments in [
            r#"{"a":1, "a":1.10e400}"#,
            r#"{"\ud800":"\ud800"}"#,
            r#""{\"a\":""#,
            "[]",
            &deep,
        ] {
            let body = template(format).replace('@', arguments);
            let calls = read_all(format, &body).unwrap();
            assert_eq!(calls.len(), 1, "{format}");
            assert_eq!(
                (calls[0].name.as_str(), &*calls[0].arguments),
                ("f", arguments)
            );
        }
    }
}

#[test]
fn every_format_names_every_other() {
    for actual in Format::ALL {
        let body = template(actual).replace(
            '@',
            if actual == Format::Openai {
                r#""{}""#
            } else {
                "{}"
            },
        );
        for asked in Format::ALL.into_iter().filter(|&asked| asked != actual) {
            let error = read_all(asked, &body).unwrap_err().to_string();
            assert!(
                error.ends_with(&format!("?format={actual}")),
                "{actual} as {asked}: {error}"
            );
        }
    }
}

#[test]
fn a_turn_without_calls_is_empty() {
    for (format, body) in [
        (Format::Native, json!({"calls": []})),
        (
            Format::Openai,
            json!({"role": "assistant", "content": "hi", "tool_calls": null}),
        ),
        (Format::Openai, json!({"choices": []})),
        (
            Format::OpenaiResponses,
            json!([{"type": "message"}, {"type": "web_search_call"}]),
        ),
        (
            Format::Anthropic,
            json!({"role": "assistant", "content": "hi"}),
        ),
        (
            Format::Gemini,
            json!({"promptFeedback": {"blockReason": "SAFETY"}}),
        ),
        (
            Format::Gemini,
            json!({"candidates": [{"finish_reason": "SAFETY", "content": null}]}),
        ),
        (Format::Gemini, json!({"role": "model", "parts": null})),
        (
            Format::Ollama,
            json!({"message": {"role": "assistant", "content": "hi"}, "done": true}),
        ),
        (Format::Mcp, json!([])),
    ] {
        assert!(
            read_all(format, &body.to_string()).unwrap().is_empty(),
            "{body}"
        );
    }
}

#[test]
fn what_is_no_turn_is_never_an_empty_one() {
    let conversation = json!([{"role": "assistant", "tool_calls": []}]);
    for format in Format::ALL {
        for body in [
            &json!({}),
            &json!(7),
            &json!({"error": {}}),
            &json!({"role": "user", "content": []}),
            &conversation,
        ] {
            assert!(
                rejection(format, body).contains(&format!("the {format} format takes")),
                "{body}"
            );
        }
    }
}

#[test]
fn an_error_of_the_program_is_named() {
    let call = json!({"type": "function", "function": {"name": "f", "arguments": "{}"}});
    let fragment = json!({"functionCall": {"name": "f", "willContinue": true}});
    for (format, body, cause) in [
        (
            Format::Openai,
            json!({"tool_calls": [call]}),
            "call 0: has no `id`",
        ),
        (
            Format::Openai,
            json!({"tool_calls": {}}),
            "`tool_calls` must be an array",
        ),
        (
            Format::Openai,
            json!({"tool_calls": [], "toolCalls": []}),
            "given twice",
        ),
        (
            Format::Openai,
            json!({"choices": [{}, {}]}),
            "2 alternatives",
        ),
        (
            Format::Openai,
            json!({"choices": [{"delta": {}}]}),
            "stream",
        ),
        (Format::Gemini, json!({"parts": [fragment]}), "stream"),
        (
            Format::Gemini,
            json!({"role": "assistant"}),
            "openai or anthropic or ollama",
        ),
        (
            Format::Native,
            json!({"calls": [{"name": "f", "args": {}}]}),
            "has `args` where",
        ),
    ] {
        let error = rejection(format, &body);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_broken_name_is_left_to_its_own_call() {
    let calls = read_all(
        Format::Native,
        r#"{"calls":[{"name":"\ud800"},{},{"name":"f"}]}"#,
    )
    .unwrap();
    let names: Vec<_> = calls.iter().map(|call| call.name.as_str()).collect();
    assert_eq!(names, [r#""\ud800""#, "", "f"]);
}

#[test]
fn arguments_that_are_misspelt_or_misplaced_are_not_taken_for_none() {
    for (format, call) in [
        (Format::Native, json!({"name": "f", "argumets": {"a": 1}})),
        (Format::Native, json!({"name": "f", "data": {"a": 1}})),
        (
            Format::Openai,
            json!({"id": "1", "function": {"name": "f"}, "arguments": "{}"}),
        ),
        (
            Format::Ollama,
            json!({"function": {"name": "f", "argument": {}}}),
        ),
    ] {
        let key = if format == Format::Native {
            "calls"
        } else {
            "tool_calls"
        };
        let error = rejection(format, &json!({key: [call]}));
        assert!(error.contains("`arguments` beside `name`"), "{error}");
    }
}

#[test]
fn a_call_is_a_repeat_only_with_the_same_id_tool_and_arguments() {
    let call =
        |id: Value, name, arguments: Value| json!({"id": id, "name": name, "arguments": arguments});
    let first = call(json!("1"), "f", json!({"a": 1, "b": 2}));
    for (calls, count) in [
        (json!([first, call(json!("2"), "f", json!({})), first]), 2),
        (
            json!([first, call(json!("1"), "f", json!(r#"{"b": 2, "a": 1}"#))]),
            1,
        ),
        (json!([first, call(json!("1"), "f", json!({"a": 1}))]), 2),
        (
            json!([first, call(json!("1"), "g", json!({"a": 1, "b": 2}))]),
            2,
        ),
        (json!(vec![call(json!(null), "f", json!({})); 2]), 2),
        (json!(vec![call(json!(""), "f", json!({})); 2]), 2),
    ] {
        let body = json!({"calls": calls}).to_string();
        assert_eq!(
            read_all(Format::Native, &body).unwrap().len(),
            count,
            "{body}"
        );
    }
}

#[test]
fn a_call_whose_type_or_status_is_given_twice_is_refused() {
    for (format, once, twice) in [
        (
            Format::Anthropic,
            r#""type":"tool_use""#,
            r#""type":"tool_use","type":"tool_use""#,
        ),
        (
            Format::OpenaiResponses,
            r#""call_id""#,
            r#""status":"incomplete","status":"incomplete","call_id""#,
        ),
    ] {
        let body = template(format).replace('@', "{}").replace(once, twice);
        let error = read_all(format, &body).unwrap_err().to_string();
        assert!(error.contains("is given twice"), "{error}");
    }
}
