use super::*;
use crate::schema::{FailureKind, RequestError, canonical, read_call, read_value};

/// The repaired text and the kinds of repair, or else the issue.
fn repaired(text: &str) -> String {
    let arguments = as_string(&text.replace('⏎', "\n"));
    let verdict = compile("null").check(Arguments::from_json(&arguments), true);
    let kinds: Vec<_> = verdict
        .repairs
        .iter()
        .map(|repair| format!(" {}", repair.kind))
        .collect();
    verdict.arguments.map_or_else(
        || lines(verdict.failure),
        |text| text.into_owned() + &kinds.concat(),
    )
}

#[test]
fn unambiguous_text_is_repaired() {
    assert_table(
        r#"
        ⏎ | {}
        null | {}
        {"a": 1.50} | {"a": 1.50}
        ```json⏎{"a": "```"}⏎``` | {"a":"```"} code_fence
        ```{"a":1}``` | {"a":1} code_fence
        Here's the call: {"a":"}"} Hope that helps! | {"a":"}"} prose
        Sure:⏎```json⏎{"a":1}⏎```⏎Done. | {"a":1} prose code_fence
        <tool_call>{"a":1}</tool_call> | {"a":1} prose
        "{\"a\": 1E2}" | {"a":1E2} double_encoding
        "\"{\\\"a\\\":1}\"" | {"a":1} double_encoding double_encoding
        {\"a\": 1} | {"a":1} double_encoding
        {} {}{"a":1} | {"a":1} glued_object
        {"a":1}{"a": 1} | {"a":1} glued_object
        {'a': 'it\'s "True"', 'b': (None, False), 'c': "\x41"} | {"a":"it's \"True\"","b":[null,false],"c":"A"} python_literal
        {"a":"x⏎y"} | {"a":"x\ny"} raw_newline
        {"a":{"b":1}}} | {"a":{"b":1}} surplus_bracket
        {"a":1}⏎]}<|call|> | {"a":1} prose surplus_bracket
        {{"a":{{"b":1}}}} | {"a":{"b":1}} surplus_bracket
        [ ] | {} list_to_object
        {"a":[",]",],} | {"a":[",]"]} trailing_comma
        {"a":{"x":1,"y":2},"\u0061":{"y":2,"x":1}} | {"a":{"x":1,"y":2}} repeated_key
        "#,
        |row| repaired(row[0]),
    );
}

#[test]
fn text_that_would_need_a_guess_is_explained_and_not_repaired() {
    assert_table(
        r#"
        {"a":"x | cut off | rejected
        {"a":[1,2 | cut off | rejected
        {"a":1, | cut off | rejected
        {"a":tr | cut off | rejected
        {"a":"\u00 | cut off | rejected
        {"a":{"b":1} | cut off | rejected
        ```json⏎{"a":{"b":1}⏎``` | cut off | rejected
        "{\"a\":1 | cut off | rejected
        "{\"a\":1" | cut off | rejected
        {}{"a":1 | cut off | rejected
        {"a":1}{"a":2} | two different | rejected
        {"a":1} force: true | exactly one | rejected
        {"a":1}⏎limit=5 | exactly one | rejected
        {"a":1} limit=-5 | exactly one | rejected
        {"a":1} rate=.5 | exactly one | rejected
        {"a":1} line2: 5 | exactly one | rejected
        {"a":1} or {"a":2} | exactly one | rejected
        {"a":1},"b":2} | after the object | rejected
        {"a":{"b":1}}},"c":2} | after the object | rejected
        {"a":1}} force: true | after the object | rejected
        {{"a":1},{"a":2}} | expected '}' | rejected
        {“a”: 1} | typographic | rejected
        {"a": ‘x’} | typographic | rejected
        {"a": "x”} | typographic | rejected
        {"a": "x”, "b": 1} | typographic | rejected
        {"a": "he said “hi” | cut off | rejected
        {"a": "he said “hi”, | cut off | rejected
        town=Ghent | not JSON: send the arguments as one JSON object | rejected
        <town>Ghent</town> | not JSON | rejected
        {"a":1}, b: 2 | after the object | rejected
        "b": {"a":1} | after the value | rejected
        [{"a":1} | cut off | rejected
        [1,{"a":1}] | not array | rejected
        5 | not number | rejected
        "a" | not string | rejected
        {"a":1,"a":1.0} | duplicate key 'a' | rejected
        {"b":[{"a":1,"\u0061":2}]} | /b/0[parse] duplicate key 'a' | rejected
        {'a':1,"a":2} | duplicate key 'a' | rejected
        {"a":"C:\dir"} | line 1 column 9 | rejected
        {"a":"\ud83c"} | surrogate | rejected
        {"a":"say "hi""} | must be escaped | rejected
        {a:1} | key in double quotes | rejected
        {"a":NaN} | expected a value | rejected
        {"a":007} | not a JSON number | rejected
        {"a":[1,,2]} | expected a value | rejected
        {'a':(1)} | parentheses | rejected
        {"a":{"$serde_json::private::Number":"1"}} | reserved | rejected
        "#,
        |row| {
            Some(repaired(row[0]))
                .filter(|answer| !answer.contains(row[1]))
                .unwrap_or_else(|| "rejected".to_owned())
        },
    );
}

#[test]
fn without_opting_in_repaired_text_is_only_suggested() {
    let schema = compile(r#"{"properties":{"a":{"type":"integer"}}}"#);
    let found = failure(&schema, &as_string("{'a': '1'}")).unwrap();
    assert_eq!(
        (found.kind, found.suggested.as_deref()),
        (FailureKind::Parse, Some(r#"{"a":1}"#))
    );
    assert_eq!(
        failure(&schema, &as_string("{'a': 'x'}"))
            .unwrap()
            .suggested,
        None
    );
}

#[test]
fn an_error_belongs_to_the_arguments_or_to_the_request() {
    let deep = format!(
        r#"{{"name":"t","arguments":{{"a":{}{}}}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    assert_table(
        &format!(
            r#"
            {{"arguments": {{"a": 1}} ,"name":"t","id":null}} | t {{"a": 1}}
            {{"name":"t"}} | t {{}}
            {{"name":"t","arguments":{{"a":1,"a":2}}}} | t parse failure
            {{"name":"t","arguments":{{"a":"\udc00"}}}} | t parse failure
            {{"name":"t","arguments":"{{\"a\":\"\ud800\"}}"}} | t parse failure
            {{"name":"t","arguments":[1]}} | t parse failure
            {deep} | t parse failure
            {{"name":"t","argumnts":{{}}}} | unknown field 'argumnts' (did you mean 'arguments'?); expected 'name' and 'arguments'
            {{"name":"t","n\u0061me":"u"}} | the field 'name' is given twice
            {{"name":"t","arguments":{{}},"arguments":{{}}}} | the field 'arguments' is given twice
            {{"name":1}} | the field 'name' must be a string
            {{}} | missing field 'name'
            {{"name":"t", | malformed
            "#
        ),
        |row| {
            let check = |name: &str, arguments: Arguments| {
                format!(
                    "{name} {}",
                    compile("null")
                        .check(arguments, true)
                        .arguments
                        .as_deref()
                        .unwrap_or("parse failure")
                )
            };
            match read_call(row[0].as_bytes(), check) {
                Ok(answer) => answer,
                Err(RequestError::Field(error)) => error.to_string(),
                Err(RequestError::Malformed(_)) => "malformed".to_owned(),
            }
        },
    );
}

#[test]
fn all_spellings_of_the_same_arguments_have_one_canonical_text() {
    let spelling = |raw: &str| canonical(Arguments::from_json(raw));
    assert_eq!(
        spelling(r#"{"b": 1.0, "\u0061": "\/"}"#),
        r#"{"a":"/","b":1.0}"#
    );
    assert_eq!(
        spelling(&as_string(r#"{"a":"/", "b":1.0}"#)),
        r#"{"a":"/","b":1.0}"#
    );
    assert_eq!(spelling(""), "{}");
    assert_eq!(spelling(r#"{"a":1,"a":2}"#), r#"{"a":1,"a":2}"#);
}

#[test]
fn other_json_is_read_strictly() {
    assert_eq!(
        read_value(r#"{"a":1,"a":1}"#).unwrap(),
        serde_json::json!({"a": 1})
    );
    for text in [
        r#"{"a":1,"a":2}"#,
        "[1,]",
        "{'a':1}",
        r#""\ud800""#,
        "",
        r#"{"$serde_json::private::Number":"x"}"#,
    ] {
        assert!(read_value(text).is_err(), "{text}");
    }
}
