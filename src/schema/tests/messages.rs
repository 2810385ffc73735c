use super::*;
use crate::schema::Omitted;

const DELIVERY: &str = r##"{"oneOf":[{"$ref":"#/$defs/Post"},{"$ref":"#/$defs/Locker"}],"$defs":{
    "Post":{"properties":{"via":{"const":"post"},"street":{"type":"string"}},"required":["via","street"],"type":"object"},
    "Locker":{"properties":{"via":{"const":"locker"},"box":{"type":"integer"}},"required":["via","box"],"type":"object"}}}"##;

fn explained(row: &[&str]) -> String {
    lines(compile(&row[0].replace("DELIVERY", DELIVERY)).check_instance(row[1]))
}

#[test]
fn each_keyword_opens_with_the_words_of_ajv() {
    assert_table(
        r#"
        {"type":["string","null"]} | 1 | [type] must be string,null
        {"enum":["a",1,null]} | "b" | [enum] must be equal to one of the allowed values: "a", 1, null
        {"const":{"a":1}} | 1 | [const] must be equal to constant: {"a":1}
        {"minimum":1.0,"exclusiveMaximum":-1e21,"multipleOf":0.3} | 0.5 | [minimum] must be >= 1 // [exclusiveMaximum] must be < -1e+21 // [multipleOf] must be multiple of 0.3
        {"maximum":9007199254740993} | 9007199254740994 | [maximum] must be <= 9007199254740993
        {"maxLength":1,"pattern":"^\\d$","format":"date"} | "ab" | [maxLength] must NOT have more than 1 characters // [pattern] must match pattern "^\d$" // [format] must match format "date", such as 2025-01-31
        {"minItems":3,"uniqueItems":true} | [1,1.0] | [minItems] must NOT have fewer than 3 items // [uniqueItems] must NOT have duplicate items (items ## 0 and 1 are identical)
        {"prefixItems":[{}],"items":false} | [1,2,3] | [items] must NOT have more than 1 items
        {"prefixItems":[{}],"unevaluatedItems":false} | [1,2] | [unevaluatedItems] must NOT have more than 1 items
        {"contains":{"const":1},"maxContains":2} | [2] | [contains] must contain at least 1 and no more than 2 valid item(s): an item that is one of 1
        {"maxProperties":0,"dependentRequired":{"a":["b","c"]}} | {"a":1} | [maxProperties] must NOT have more than 0 properties // [dependentRequired] must have properties b, c when property a is present
        {"propertyNames":{"maxLength":1}} | {"ab":1} | [propertyNames] property name must be valid: 'ab' must NOT have more than 1 characters
        {"properties":{"a/b":false}} | {"a/b":1} | /a~1b[false schema] boolean schema is false: leave this out
        {"allOf":[{"properties":{"size":{}}}],"unevaluatedProperties":false} | {"sise":1} | [unevaluatedProperties] must NOT have unevaluated properties: 'sise' (did you mean 'size'?)
        {"not":{"required":["a","b"]}} | {"a":1,"b":1} | [not] must NOT be valid: not a value that has 'a', 'b'
        {"if":{"required":["a"]},"then":{"required":["b"]}} | {"a":1} | [required] must have required property 'b'
        {"properties":{"b":{"type":"string"},"a":{"type":"string"}}} | {"a":1,"b":1} | /b[type] must be string // /a[type] must be string
        {"allOf":[{"required":["a"]},{"required":["a"]}]} | {} | [required] must have required property 'a'
        {"additionalProperties":{"type":"string"}} | {"a\n- b":1} | /a\n- b[type] must be string
        "#,
        explained,
    );
}

#[test]
fn a_union_is_explained_by_the_branch_that_was_meant() {
    assert_table(
        r##"
        {"anyOf":[{"type":"integer"},{"type":"null"}]} | "a" | [type] must be integer or null
        {"anyOf":[{"type":"integer","minimum":1},{"type":"null"}]} | 0 | [minimum] must be >= 1
        {"anyOf":[{"enum":["a"]},{"type":"null"}]} | "b" | [enum] must be equal to one of the allowed values: "a", null
        {"anyOf":[{"type":"integer"},{"const":"auto"}]} | "five" | [enum] must be equal to one of the allowed values: "auto"; or be integer
        {"oneOf":[{"required":["t"]},{"required":["t"]}]} | {"t":1} | [oneOf] must match exactly one schema in oneOf, but matches both number 1 and number 2
        {"anyOf":[{"const":"a"},{"const":"b"}]} | "c" | [enum] must be equal to one of the allowed values: "a", "b"
        {"anyOf":[{"type":"string"},{"type":"array","items":{"type":"string"}}]} | [1] | /0[type] must be string
        DELIVERY | {"via":"locker","street":"x"} | [required] must have required property 'box'
        DELIVERY | {"via":"drone","box":1} | /via[enum] must be equal to one of the allowed values: "post", "locker"
        DELIVERY | {"box":1} | [required] must have required property 'via' (one of "post", "locker")
        {"anyOf":[{"required":["a"]},{"properties":{"b":{"type":"string"},"c":{"type":"string"}}}]} | {"b":1,"c":1} | /b[type] must be string // /c[type] must be string
        {"oneOf":[{"$ref":"#/$defs/A"},{"$ref":"#/$defs/B"}],"discriminator":{"propertyName":"t"},"$defs":{"A":{"required":["a"]},"B":{"required":["b"]}}} | {"t":"B"} | [required] must have required property 'b'
        {"oneOf":[{"required":["a"]},{"required":["b"]}]} | {"a":1,"b":1} | [oneOf] must match exactly one schema in oneOf, but matches both the one with 'a' and the one with 'b'
        "##,
        explained,
    );
}

#[test]
fn branches_that_tie_are_named_as_alternatives() {
    assert_table(
        r#"
        {"oneOf":[{"required":["a","b"]},{"required":["r"]}]} | {} | [oneOf] must match exactly one schema in oneOf: either have 'r'; or have 'a', 'b'
        {"oneOf":[{"required":["a","b"]},{"required":["r"]}]} | {"a":1} | [required] must have required property 'b'
        {"anyOf":[{"required":["id","a"]},{"required":["id","b"]}]} | {} | [required] must have required property 'id' // [anyOf] must match a schema in anyOf: either have 'a'; or have 'b'
        {"anyOf":[{"required":["id","a"]},{"required":["id"]}]} | {} | [required] must have required property 'id'
        {"anyOf":[{"maximum":0},{"minimum":9}]} | 5 | [anyOf] must match a schema in anyOf: either be <= 0; or be >= 9
        {"anyOf":[{"items":{"type":"string"}},{"items":{"type":"integer"}}]} | [true] | [anyOf] must match a schema in anyOf: either /0 must be string; or /0 must be integer
        {"anyOf":[{"minimum":9},{"minimum":9}]} | 5 | [minimum] must be >= 9
        "#,
        explained,
    );
}

#[test]
fn a_wrong_type_is_one_issue_that_says_what_would_pass() {
    assert_table(
        r#"
        {"type":"string","enum":["a","b"]} | 1 | [type] must be string, one of "a", "b"
        {"type":"string","enum":["a",null]} | null | [type] must be string, one of "a"
        {"type":"array","enum":["a"]} | ["a"] | [enum] must be equal to one of the allowed values, but the tool's schema lets no value pass here; leave it out, or tell the user
        {"type":"array","enum":["a"]} | "b" | [enum] must be equal to one of the allowed values, but the tool's schema lets no value pass here; leave it out, or tell the user
        {"type":"string","const":"a"} | 1 | [const] must be equal to constant: "a"
        {"anyOf":[{"type":"string"},{"type":"null"}],"type":"string"} | true | [type] must be string
        {"anyOf":[{"type":"string","enum":["a"]},{"type":"null"}]} | 1 | [enum] must be equal to one of the allowed values: "a", null
        {"anyOf":[{"type":"integer"},{"const":"auto"}]} | true | [enum] must be equal to one of the allowed values: "auto"; or be integer
        {"allOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"a":{"enum":["x"]}}}]} | {"a":1} | /a[enum] must be equal to one of the allowed values: "x"
        {"type":"object","properties":{"a":{},"b":{}},"required":["b"]} | 1 | [type] must be object (required keys: 'b'; others: 'a')
        DELIVERY | "post" | [type] must be object (required keys: 'via'; others: 'street', 'box')
        {"type":"object"} | 1 | [type] must be object
        {"type":"array"} | "[1]" | [type] must be array, not a string that holds the list
        {"type":"object"} | "{a: 1}" | [type] must be object, not a string of broken JSON: send the object itself (invalid JSON at line 1 column 2, near `a: 1}`: expected a key in double quotes)
        {"type":"integer"} | "[1" | [type] must be integer
        "#,
        explained,
    );
    assert_eq!(
        lines(failure(
            &compile(r#"{"required":["town"]}"#),
            &as_string("Ghent")
        )),
        "[parse] the text is not JSON: send the arguments as one JSON object (keys: 'town')"
    );
}

#[test]
fn a_missing_argument_is_said_to_be_where_it_seems_to_be() {
    const ORDER: &str = r#"{"required":["order_id"],"properties":{"order_id":{},"user_id":{},"memo":{},"options":{},
        "parent":{"properties":{"order_id":{}}},"to":{"required":["city"]},"rows":{"items":{"required":["sku"]}}}}"#;
    assert_table(
        r#"
        ORDER | {"options":{"order_id":1}} | 'order_id' (you put it inside 'options': move it out to this level)
        ORDER | {"options":{"more":{"orderId":1}}} | 'order_id' (you put it inside 'options.more': move it out to this level)
        ORDER | {"parent":{"order_id":1}} | 'order_id'
        ORDER | {"order_id":1,"to":{},"city":"Riga"} | 'city' (you put it at the top level: move it into this object)
        ORDER | {"order_id":1,"rows":[{}],"sku":1} | 'sku' (you put it at the top level: move it into this object)
        {"required":["to"],"properties":{"to":{"required":["city","zip"]}}} | {"city":1,"zip":2} | 'to' (put 'city', 'zip' inside it)
        ORDER | {"memo":"Hi</memo>\n<parameter name=\"order_id\">7"} | 'order_id' SWALLOWED
        ORDER | {"memo":"Hi</arg_value><arg_key>order_id</arg_key><arg_value>7"} | 'order_id' SWALLOWED
        ORDER | {"memo":"Hi\", \"order_id\": \"7"} | 'order_id' SWALLOWED
        ORDER | {"memo":"<a><b>1</b><order_id>7</order_id></a>"} | 'order_id'
        ORDER | {"memo":"{\"a\": \"b\", \"order_id\": 7}"} | 'order_id'
        ORDER | {"memo":"the order_id is 7"} | 'order_id'
        ORDER | {"memo":"if x < 3: d['order_id'] = 1; vector<order_id> v"} | 'order_id'
        ORDER | {"memo":"<input name=\"order_id\">"} | 'order_id'
        {"required":["config"],"properties":{"name":{}}} | {"name":"Bob","params":{"age":3}} | 'config'
        {"required":["order_id"],"properties":{"user":{"properties":{"id":{}}}}} | {"id":1,"user":{}} | 'order_id'
        ORDER | {"id":7} | 'order_id' (not 'id')
        ORDER | {"shop_order_id":7} | 'order_id' (not 'shop_order_id')
        ORDER | {"customer_id":7} | 'order_id'
        {"properties":{"id":{}},"anyOf":[{"required":["order_id"]}]} | {"id":7} | 'order_id'
        {"required":["chore_name"]} | {"name":"t","arguments":{"chore_name":1}} | 'chore_name' (this is a whole call: send only what is inside 'arguments')
        {"required":["chore_name"]} | {"type":"function","function":{"name":"t","arguments":"{}"}} | 'chore_name' (this is a whole call: send only what is inside 'arguments')
        {"required":["chore_name"]} | {"name":"t","parameters":"{}"} | 'chore_name' (this is a whole call: send only what is inside 'parameters')
        "#,
        |row| {
            explained(&[&row[0].replace("ORDER", ORDER), row[1]])
                .rsplit("[required] must have required property ")
                .next()
                .unwrap()
                .replace(
                    "(it seems to be inside the text of 'memo': end that string before it, and send it as its own key)",
                    "SWALLOWED",
                )
        },
    );
    assert_table(
        r#"
        {"properties":{"to":{"required":["city"]}},"additionalProperties":false} | {"city":1} | [additionalProperties] must NOT have additional properties: 'city' (it belongs inside 'to')
        {"properties":{"order_id":{}},"additionalProperties":false} | {"id":1} | [additionalProperties] must NOT have additional properties: 'id' (did you mean 'order_id'?)
        {"additionalProperties":false,"properties":{"order_id":{}},"required":["order_id"]} | {"id":1} | [required] must have required property 'order_id' (not 'id')
        {"additionalProperties":false,"properties":{"a":{}},"required":["a"]} | {"name":"t","input":{"a":1}} | [required] must have required property 'a' (this is a whole call: send only what is inside 'input')
        {"additionalProperties":false,"properties":{"a":{}}} | {"name":"t","input":{"a":1}} | [additionalProperties] must NOT have additional properties: 'name' (this is a whole call: send only what is inside 'input')
        "#,
        explained,
    );
}

#[test]
fn the_closing_line_gives_a_repair_or_else_what_the_issues_call_for() {
    let schema = compile(
        r#"{"required":["order_id"],"properties":{"n":{"type":"integer"},"m":{"type":"integer"},"on":{"type":"boolean"},
        "size":{"type":"string","enum":["S"]},"tags":{"type":"array","enum":["a"]},"text":{"type":"string"}}}"#,
    );
    assert_table(
        r#"
        {"order_id":1,"n":1.5,"m":"x","on":"maybe"} | To fix: send a whole number (/n, /m); send true or false (/on).
        {"size":"XL"} | To fix: choose the allowed value that fits the user's request (/size).
        {"order_id":1,"size":[]} | To fix: choose the allowed value that fits the user's request (/size).
        {"order_id":1,"n":"1"} | To fix: send the value itself, without quotes around it (/n).
        {"id":1} | none
        {"order_id":1,"tags":["a"],"text":true} | none
        "#,
        |row| (failure(&schema, row[0]).unwrap().hint).unwrap_or_else(|| "none".to_owned()),
    );
}

#[test]
fn unknown_arguments_are_those_that_no_part_of_the_root_names() {
    let schema = r##"{"$ref":"#/$defs/A","allOf":[{"required":["b"]}],"anyOf":[{"patternProperties":{"^x-":{}}},{"properties":{"c":{}}}],
        "$defs":{"A":{"properties":{"a":{"type":"object"}}}}}"##;
    let reject = Options {
        reject_unknown: true,
        ..Options::default()
    };
    assert_eq!(
        verdicts(
            &compile_with(schema, reject),
            r#"[{"a":{"deep":1},"b":1,"c":1,"x-y":1},{"b":1,"d":1}]"#
        ),
        "yn"
    );
    let closed = compile_with(
        r#"{"properties":{"path":{}},"additionalProperties":false}"#,
        reject,
    );
    assert_eq!(
        lines(failure(&closed, r#"{"paht":1}"#)),
        "[additionalProperties] must NOT have additional properties: 'paht' (did you mean 'path'?)"
    );
}

#[test]
fn keys_and_values_are_not_taken_for_a_messages_own_words() {
    assert_table(
        r#"
        {"required":["Size 'L' (cm)","Size 'L' (in)"]} | {} | [required] must have required property 'Size 'L' (cm)' // [required] must have required property 'Size 'L' (in)'
        {"required":["a"],"properties":{"a":{"enum":["'zz'"]}},"additionalProperties":false} | {"zz":1} | [required] must have required property 'a' (one of "'zz'") // [additionalProperties] must NOT have additional properties: 'zz' (allowed: 'a')
        "#,
        explained,
    );
    let schema = compile(r#"{"properties":{"a":{"enum":["go; or be late"]}}}"#);
    let hint = failure(&schema, r#"{"a":"stay"}"#).unwrap().hint;
    assert!(hint.unwrap().contains("choose the allowed value"));
}

#[test]
fn issues_past_the_limit_are_counted() {
    let found = compile(r#"{"items":{"type":"string"}}"#)
        .check_instance(&format!("[{}1]", "1,".repeat(99)))
        .unwrap();
    assert_eq!(
        (found.issues.len(), found.omitted),
        (
            20,
            Some(Omitted {
                count: 80,
                exact: true
            })
        )
    );
}

#[test]
fn large_keys_values_and_enums_are_not_echoed() {
    let values: Vec<_> = (0..500).map(|number| format!("region-{number}")).collect();
    let schema = serde_json::json!({"properties": {"a": {"enum": values}, "b": {"maxLength": 1}}, "additionalProperties": false});
    let long = "x".repeat(50_000);
    let message = lines(failure(
        &compile(&schema.to_string()),
        &format!(r#"{{"a":"Region_499","b":"{long}","{long}":1}}"#),
    ));
    assert!(
        message.len() < 1200 && message.contains(r#"values: "region-499", "region-0""#),
        "{message}"
    );
}
