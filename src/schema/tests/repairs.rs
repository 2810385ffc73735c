use super::*;

/// What becomes of `value` as the required property `v`: its new text, `same` or `none`.
fn repaired(row: &[&str]) -> String {
    let schema = compile(&format!(
        r#"{{"properties":{{"v":{}}},"required":["v"],"$defs":{{"N":{{"type":"integer"}}}}}}"#,
        row[0]
    ));
    let arguments = format!(r#"{{"v":{}}}"#, row[1]);
    let verdict = schema.check(Arguments::from_json(&arguments), true);
    let text = verdict.arguments.unwrap();
    assert_eq!(verdict.repairs.is_empty(), text == arguments, "{row:?}");
    match (verdict.failure, verdict.repairs.is_empty()) {
        (Some(_), _) => "none".to_owned(),
        (None, true) => "same".to_owned(),
        (None, false) => text[5..text.len() - 1].to_owned(),
    }
}

#[test]
fn unambiguous_values_are_repaired() {
    assert_table(
        r##"
        {"type":"integer"} | "12345678901234567890123" | 12345678901234567890123
        {"type":"number"} | " -1.50 " | -1.50
        {"type":"integer"} | "3.0" | 3
        {"type":"integer"} | 3.00 | 3
        {"type":"boolean"} | "TRUE" | true
        {"enum":[1,2]} | "2" | 2
        {"type":["integer","null"]} | "null" | null
        {"type":"array","items":{"$ref":"#/$defs/N"}} | "[\"1\", 2.0]" | [1,2]
        {"type":"array","items":{"type":"string"}} | "['a', 'b']" | ["a","b"]
        {"type":"array","items":{"type":"string"}} | "5" | ["5"]
        {"type":"array","items":{"type":"integer"}} | "5" | [5]
        {"type":"array","items":{"enum":["red"]}} | "Red" | ["red"]
        {"type":"array","items":{"properties":{"a":{"type":"integer"}}}} | {"a":"1"} | [{"a":1}]
        {"type":"array","items":{"type":"object"}} | "{\"a\":1,\"b\":2}" | [{"a":1,"b":2}]
        {"type":"object"} | "\"{\\\"a\\\":1}\"" | {"a":1}
        {"type":"string","contentMediaType":"application/json"} | {"b": 1.0, "a": "\u00e9"} | "{\"b\":1.0,\"a\":\"é\"}"
        {"enum":["Été"]} | "éTÉ" | "Été"
        {"prefixItems":[{"type":"boolean"}],"items":{"type":"number"}} | ["true","1"] | [true,1]
        {"properties":{"a":{"type":"integer"},"b":{"minLength":1},"c":{"type":"string"}}} | {"a":null,"b":"","c":""} | {"c":""}
        {"properties":{"a":{"anyOf":[{"type":"integer"},{"type":"null"}]}}} | {"a":""} | {}
        {"properties":{"user_id":{"type":"integer"},"last_name":{}},"required":["user_id"]} | {"UserID":"1","last-name":2} | {"user_id":1,"last_name":2}
        {"properties":{"a":{"type":"integer"}},"required":["a"]} | {"input":{"params":"{\"a\":\"1\"}"}} | {"a":1}
        {"required":["a"]} | {"V":{"a":1}} | {"a":1}
        {"additionalProperties":false} | {"arguments":{}} | {}
        {"additionalProperties":{"type":"integer"}} | {"x":"1"} | {"x":1}
        {"anyOf":[{"$ref":"#/$defs/N"},{"type":"null"}]} | 3.0 | 3
        {"anyOf":[{"type":"integer"},{"type":"array","items":{"type":"integer"}}]} | "5" | 5
        {"oneOf":[{"properties":{"t":{"const":"a"},"x":{"type":"string"}}},{"properties":{"t":{"const":"b"},"x":{"type":"integer"}}}]} | {"t":"B","x":"1"} | {"t":"b","x":1}
        {"allOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{"type":"boolean"}}}],"unevaluatedProperties":false} | {"a":"1","b":"true"} | {"a":1,"b":true}
        {"properties":{"t":{"enum":["n"]}},"if":{"properties":{"t":{"const":"n"}}},"then":{"properties":{"x":{"type":"integer"}}}} | {"t":"N","x":"1"} | {"t":"n","x":1}
        "##,
        repaired,
    );
}

#[test]
fn valid_values_are_left_alone_and_nothing_is_guessed() {
    assert_table(
        r#"
        {"type":"number"} | 3.0 | same
        {"type":"integer"} | 1e3 | same
        {"anyOf":[{"type":"integer"},{"type":"number"}]} | 3.0 | same
        {"type":["string","integer"]} | "5" | same
        {"properties":{"a_b":{"type":"integer"}}} | {"aB":"1"} | same
        {"type":"integer"} | 3.5 | none
        {"anyOf":[{"properties":{"id":{"type":"integer"},"id_a":{"type":"string"},"id_b":{"type":"string"}}},{"properties":{"id":{"type":"string"},"id_a":{"type":"integer"},"id_b":{"type":"integer"}}}]} | {"id":"1","id_a":"2","id_b":"3"} | none
        {"type":"integer"} | "3.5" | none
        {"type":"integer"} | "007" | none
        {"type":"integer"} | "1,000" | none
        {"type":"integer"} | "10.000" | none
        {"type":"array","items":{"type":"string"}} | "a; b" | none
        {"properties":{"a":{}},"additionalProperties":false} | {"not":{"a":1}} | none
        {"type":"integer","maximum":3} | "5" | none
        {"type":"integer"} | null | none
        {"type":"integer"} | [1] | none
        {"type":"number"} | "NaN" | none
        {"type":"boolean"} | "yes" | none
        {"type":"boolean"} | 1 | none
        {"type":"string"} | ["a"] | none
        {"enum":["ab","AB"]} | "Ab" | none
        {"type":"array","items":{"type":"string"}} | "a, b" | none
        {"type":"array","items":{"type":"string"}} | "[\"a\", \"b" | none
        {"type":"array","items":{"type":"string"}} | "" | none
        {"type":"string"} | {"v":"x"} | none
        {"type":"array","items":{"type":"string"}} | "{\"a\":1" | none
        {"type":"array"} | null | none
        {"items":{"type":"array"}} | [1,2] | none
        {"anyOf":[{"type":"string"},{"type":"object","required":["a"]}]} | {"b":1} | none
        {"anyOf":[{"enum":["all"]},{"type":"array"}]} | "al" | none
        {"type":"array"} | "{\"a\":1" | none
        {"type":"array","items":{"type":"object"}} | {"rows":[{}]} | none
        {"type":"object"} | "{\"a\":1,\"a\":2}" | none
        {"anyOf":[{"type":"integer"},{"type":"array","items":{"type":"string"}}]} | "5" | none
        {"properties":{"a_b":{}},"additionalProperties":false} | {"aB":1,"a_b":2} | none
        {"properties":{"a_b":{}},"required":["a_b"]} | {"aB":1,"A-B":2} | none
        {"properties":{"a_b":{},"ab":{}},"additionalProperties":false} | {"aB":1} | none
        {"properties":{"path":{}},"additionalProperties":false} | {"paht":1} | none
        {"required":["a"]} | {"input":{"a":1},"b":2} | none
        {"properties":{"a":{}},"additionalProperties":false} | {"filter":{}} | none
        {"anyOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{"type":"integer"}}}]} | {"a":"1","b":"2"} | none
        "#,
        repaired,
    );
}

#[test]
fn a_scalar_becomes_the_string_that_it_spells_and_no_other() {
    assert_table(
        r#"
        {"type":"string"} | 2024 | "2024"
        {"type":["string","null"]} | -7 | "-7"
        {"type":"string"} | 9007199254740993 | "9007199254740993"
        {"type":"array","items":{"type":"string"}} | [71,"72"] | ["71","72"]
        {"anyOf":[{"type":"string"},{"type":"array","items":{"type":"string"}}]} | 5 | "5"
        {"type":"string"} | 1234567890123456800 | none
        {"type":"string"} | 1234567890123456768 | none
        {"type":"string"} | 1.6001 | none
        {"type":"string"} | 2.0 | none
        {"type":"string"} | 1e3 | none
        {"type":"string"} | true | none
        {"type":"string","pattern":"^\\d{5}$"} | 2134 | none
        {"type":["string","boolean"]} | 1 | none
        {"anyOf":[{"type":"string"},{"type":"integer","maximum":3}]} | 5 | none
        {"type":"string","enum":["True","False","dontcare"]} | true | "True"
        {"anyOf":[{"const":"true"},{"const":"false"}]} | false | "false"
        {"enum":["True","true"]} | true | none
        {"enum":["yes","no"]} | true | none
        {"enum":["1","2"]} | 2 | "2"
        {"enum":["1.5","2.0"]} | 1.5 | "1.5"
        {"enum":["3.1","3.10"]} | 3.1 | none
        {"enum":["3.9","3.10"]} | 3.1 | none
        {"enum":["1","01"]} | 1 | none
        "#,
        repaired,
    );
}

#[test]
fn quotes_padding_and_tags_go_from_names_but_never_from_text() {
    assert_table(
        r#"
        {"enum":["shut"]} | " shut\n" | "shut"
        {"const":"shut"} | "'Shut'" | "shut"
        {"enum":["shut"]} | "“shut”" | "shut"
        {"enum":["shut"]} | "<|\"|>shut<|\"|>" | "shut"
        {"enum":["ab","AB"]} | "\"AB\"" | "AB"
        {"type":"array","items":{"enum":["a"]}} | ["a</item>\n"] | ["a"]
        {"type":"integer"} | "9</arg_value>" | 9
        {"enum":[1,2]} | "\"2\"" | 2
        {"enum":["shut"]} | "shut</v><w>1" | none
        {"enum":["shut"]} | "<not>shut</not>" | none
        {"type":"integer"} | "<del>5</del>" | none
        {"enum":["shut",""]} | "<none>" | none
        {"enum":["shut"]} | "'shut\"" | none
        {"type":"string","maxLength":3} | " two\n" | none
        {"required":["a_b"]} | {"a_b</arg_key>":1} | {"a_b":1}
        {"required":["a_b"]} | {"\n<arg_key>aB":1} | {"a_b":1}
        {"required":["a"]} | {"<parameter=a":1} | {"a":1}
        {"required":["a"]} | {"<parameter name=\"a\">":1} | {"a":1}
        {"required":["a"]} | {"<a>":1} | {"a":1}
        {"required":["a"]} | {"\"a\":":1} | {"a":1}
        {"required":["a"]} | {"a>":1} | none
        {"required":["a"]} | {"a<arg_key":1} | none
        {"required":["a"]} | {"a</arg_key>":"<arg_value>x"} | none
        {"required":["a"]} | {"b</arg_key>a":1} | none
        {"properties":{"a":{}},"additionalProperties":false} | {"a":1,"a</k>":2} | none
        "#,
        repaired,
    );
}

#[test]
fn a_word_for_null_is_nothing_only_where_it_cannot_be_a_value() {
    assert_table(
        r#"
        {"properties":{"a":{"enum":["x"]},"b":{"type":"integer"},"c":{"type":"array"}}} | {"a":"null","b":"None","c":"undefined"} | {}
        {"type":["integer","null"]} | "NULL" | null
        {"properties":{"a":{"type":"string","format":"date"}}} | {"a":"Null"} | {}
        {"properties":{"a":{"type":"string"},"b":{"type":"integer"}}} | {"a":"null","b":"1"} | {"a":"null","b":1}
        {"properties":{"a":{"enum":["none","gzip"]}}} | {"a":"None"} | {"a":"none"}
        {"properties":{"a":{"enum":["gzip"]}}} | {"a":"none"} | none
        {"properties":{"a":{"anyOf":[{"enum":["none","all"]},{"type":"null"}]}}} | {"a":"None"} | none
        {"properties":{"a":{"enum":["IS_NULL","NOT_NULL"]}}} | {"a":"NULL"} | none
        {"properties":{"surname":{"type":"string","minLength":5}}} | {"surname":"Null"} | none
        {"enum":["x"]} | "null" | none
        "#,
        repaired,
    );
}

#[test]
fn a_list_is_read_from_the_shapes_that_xml_and_php_give_it() {
    assert_table(
        r#"
        {"type":"array","items":{"type":"integer"}} | {"item":["1",2]} | [1,2]
        {"type":"array","items":{"type":"string"}} | {"item":"Paris, France"} | ["Paris, France"]
        {"type":"array","items":{"type":"object"}} | {"item":{"a":1}} | [{"a":1}]
        {"type":"array","items":{"type":"object"}} | {"items":[{}]} | [{}]
        {"type":"array","items":{"type":"array"}} | {"item":[{"item":[1,2]},{"0":3}]} | [[1,2],[3]]
        {"properties":{"herbs":{"type":"array"}}} | {"herbs":{"herbs":{"herb":["a"]}}} | {"herbs":["a"]}
        {"type":["array","null"],"items":{"type":"object"}} | {"1":{"b":2},"0":{"a":1}} | [{"a":1},{"b":2}]
        {"type":"array","items":{"properties":{"item":{"type":"string"}}}} | {"item":"milk"} | [{"item":"milk"}]
        {"properties":{"orders":{"type":"array"}}} | {"orders":{"order":"asc"}} | {"orders":[{"order":"asc"}]}
        {"type":"array"} | {} | []
        {"type":"object"} | "[]" | {}
        {"type":"array","items":{"type":"integer"}} | "{\"item\":[1]}" | [1]
        {"type":"array","items":{"type":"string"}} | "{\"item\":[\"a\"]}" | none
        {"type":"object"} | [] | {}
        {"type":["array","object"]} | {"0":1} | same
        {"type":"object","required":["a"]} | [] | none
        {"type":"object"} | [1] | none
        {"type":"array","items":{"type":"string"}} | {"1":"a","2":"b"} | none
        {"type":"array","items":{"type":"object"}} | {"0":{},"2":{}} | none
        {"type":"array","items":{"type":"string"}} | {"0":"a","01":"b"} | none
        {"type":"array","items":{"type":"string"}} | {"item":["a"],"more":true} | none
        {"type":"array","items":{"type":"string"}} | {"exclude":["a"]} | none
        {"type":"array","items":{"type":"string"}} | {"item":""} | none
        "#,
        repaired,
    );
}

#[test]
fn a_key_that_spells_a_path_is_nested_if_it_has_one_reading() {
    const TRIP: &str = r#"{"required":["legs"],"properties":{"tags":{"type":"array"},"more":{"type":"object"},
        "legs":{"type":"array","items":{"type":"object","properties":{"days":{"type":"integer"},"x.y":{}}}}}}"#;
    assert_table(
        r#"
        TRIP | {"legs[1].days":"2","k":0,"legs.0.days":1,"legs[0][x.y]":3} | {"legs":[{"days":1,"x.y":3},{"days":2}],"k":0}
        TRIP | {"legs[0].x.y":1,"more.a":2,"tags[]":["t"],"other.b":3} | {"legs":[{"x.y":1}],"more":{"a":2},"tags":["t"],"other.b":3}
        {"required":["l"],"properties":{"l":{"type":"array"}},"allOf":[{"properties":{"l":{"minItems":1}}}]} | {"l[0]":"x"} | {"l":["x"]}
        TRIP | {"legs":[],"more.a":2} | same
        TRIP | {"legs[1].days":1} | none
        TRIP | {"legs[99999999999].days":1} | none
        TRIP | {"legs[0].days":1,"legs.0.days":2} | none
        TRIP | {"legs[0]":{},"legs[0].days":2} | none
        TRIP | {"legs[0].days":1,"more.a.b":2} | none
        TRIP | {"legs[0.days":1} | none
        {"properties":{"a":{"anyOf":[{"properties":{"b":{"required":["c"]}}},{"type":"null"}]}},"additionalProperties":false} | {"a.b.c":1} | {"a":{"b":{"c":1}}}
        {"properties":{"a":{}},"additionalProperties":false} | {"a":{"b":1},"a.c":2} | none
        {"properties":{"a":{},"a.b":{}},"additionalProperties":false} | {"a.b.c":1} | none
        {"properties":{"a":{"type":"integer"}},"required":["a"]} | {"a.gt":1} | none
        "#,
        |row| repaired(&[&row[0].replace("TRIP", TRIP), row[1]]),
    );
}

#[test]
fn an_object_becomes_text_only_where_the_schema_shows_a_document() {
    assert_table(
        r#"
        content | {} | [{"a":1},[{"a":1}],{},{"type":"string","value":"x"},[{"type":"text","text":"x"}],{"value":"x"},{"content":"x"}] | yynnnnn
        mail | {} | [{"a":1},{},{"type":"string","value":"x"},[{"id":"71"}]] | nnnn
        ids | {"type":"array","items":{"type":"string"}} | [[{"id":"71"}]] | n
        requestBody | {} | [{"a":1}] | y
        config_json | {} | [{"a":1}] | y
        json_data | {} | [{"a":1}] | y
        content_type | {} | [{"a":1}] | n
        json_path | {} | [{"a":1}] | n
        antibody | {} | [{"a":1}] | n
        body | {"contentMediaType":"text/html"} | [{"a":1}] | n
        content | {"contentEncoding":"base64"} | [{"a":1}] | n
        body | {"description":"Plain text, not JSON"} | [{"a":1}] | n
        v | {"contentMediaType":"application/ld+json"} | [{"a":1}] | y
        v | {"description":"A JSON-encoded filter"} | [{"a":1}] | y
        v | {"description":"The file's new contents."} | [{"a":1}] | y
        v | {"description":"Key-value pairs, as a JSON string"} | [{"a":1}] | y
        v | {"description":"Settings as JSON","anyOf":[{"type":"string"},{"type":"null"}]} | [{"a":1}] | y
        v | {"description":"Path to the JSON document"} | [{"a":1}] | n
        v | {"description":"The JSON file to read"} | [{"a":1}] | n
        document | {"description":"The id of the document"} | [{"a":1}] | n
        v | {"description":"Email address to send the JSON report to"} | [{"a":1}] | n
        v | {"description":"Table to load the JSON into"} | [{"a":1}] | n
        v | {"description":"Content language, such as en"} | [{"a":1}] | n
        v | {"description":"Subject line (not the body)"} | [{"a":1}] | n
        v | {"description":"A JSON path"} | [{"a":1}] | n
        v | {"description":"The address of whoever is sent the content"} | [{"a":1}] | n
        "#,
        |row| {
            let mut property = serde_json::json!({"type": "string"});
            let given: serde_json::Map<_, _> = serde_json::from_str(row[1]).unwrap();
            property.as_object_mut().unwrap().extend(given);
            let schema = compile(&format!(r#"{{"properties":{{"{}":{property}}}}}"#, row[0]));
            marks(row[2], |value| {
                let sent = format!(r#"{{"{}":{value}}}"#, row[0]);
                schema
                    .check(Arguments::from_json(&sent), true)
                    .failure
                    .is_none()
            })
        },
    );
}

#[test]
fn a_wrapper_around_all_arguments_goes_unless_its_key_has_a_meaning() {
    let schema = compile(r#"{"required":["path"]}"#);
    let is_unwrapped = |key: &str| {
        let sent = format!(r#"{{"{key}":{{"path":"a"}}}}"#);
        schema
            .check(Arguments::from_json(&sent), true)
            .failure
            .is_none()
    };
    for key in ["data", "create_note", "CreateFileArgs"] {
        assert!(is_unwrapped(key), "{key}");
    }
    for key in ["not", "$not", "dry_run", "dryRun", "Exclude"] {
        assert!(!is_unwrapped(key), "{key}");
    }
}

#[test]
fn each_repair_is_reported_and_without_opting_in_only_suggested() {
    let schema = compile(
        r#"{"properties":{"a_b":{"items":{"type":"integer"}},"c":{"type":"string"}},"additionalProperties":false}"#,
    );
    let sent = r#"{"aB":[1,"2"],"c":null}"#;
    let applied = schema.check(Arguments::from_json(sent), true);
    let repairs: Vec<_> = applied
        .repairs
        .iter()
        .map(|repair| format!("{} {}", repair.path, repair.kind))
        .collect();
    assert_eq!(
        repairs,
        [
            "/a_b key_style",
            "/a_b/1 parsed_string",
            "/c empty_optional"
        ]
    );
    let suggested = schema.check(Arguments::from_json(sent), false);
    assert_eq!(
        (suggested.arguments.as_deref(), suggested.repairs.len()),
        (Some(sent), 0)
    );
    assert_eq!(
        suggested.failure.unwrap().suggested.as_deref(),
        applied.arguments.as_deref()
    );
}

#[test]
fn a_call_that_needs_more_repairs_than_can_be_reported_gets_none() {
    let schema = compile(r#"{"additionalProperties":{"items":{"type":"integer"}}}"#);
    for (item, valid) in [("3.0", true), (r#""3""#, false)] {
        let sent = format!(r#"{{"a":[{}]}}"#, [item; 10_010].join(","));
        let verdict = schema.check(Arguments::from_json(&sent), true);
        assert_eq!(
            (
                verdict.arguments.as_deref(),
                verdict.repairs.len(),
                verdict.failure.is_none()
            ),
            (Some(&*sent), 0, valid)
        );
    }
}
