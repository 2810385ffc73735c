use serde_json::{Value, json};
use utoipa::PartialSchema;

use super::*;
use crate::schema::{
    change::Kind,
    params::{KEYWORDS, Reason},
};

fn params(failure: Option<Failure>) -> String {
    let issues = failure.into_iter().flat_map(|failure| failure.issues);
    let each = issues.map(|issue| serde_json::to_string(&issue.params).unwrap());
    each.collect::<Vec<_>>().join(" // ")
}

fn of_instance(row: &[&str]) -> String {
    params(compile(row[0]).check_instance(row[1]))
}

#[test]
fn parameters_have_ajvs_names() {
    assert_table(
        r#"
        {"type":"string"} | 1 | {"type":"string"}
        {"type":["string","null"]} | 1 | {"type":["string","null"]}
        {"enum":["a",1.50,null]} | "b" | {"allowedValues":["a",1.50,null]}
        {"const":{"a":1}} | 1 | {"allowedValue":{"a":1}}
        {"const":null} | 1 | {"allowedValue":null}
        {"exclusiveMaximum":-1e21,"multipleOf":0.3} | 0.5 | {"comparison":"<","limit":-1e+21} // {"multipleOf":0.3}
        {"maximum":9007199254740993} | 9007199254740994 | {"comparison":"<=","limit":9007199254740993}
        {"maxLength":1,"pattern":"^\\d$","format":"date"} | "ab" | {"limit":1} // {"pattern":"^\\d$"} // {"format":"date","example":"2025-01-31"}
        {"uniqueItems":true} | [1,2,1] | {"i":2,"j":0}
        {"prefixItems":[{}],"items":false} | [1,2] | {"limit":1}
        {"contains":{"const":1},"maxContains":2} | [2] | {"minContains":1,"maxContains":2,"conditions":[{"allowedValues":[1]}]}
        {"dependentRequired":{"a":["b","c"]}} | {"a":1,"b":1} | {"property":"a","missingProperty":"c","depsCount":2,"deps":"b, c"}
        {"required":["a\"b"]} | {} | {"missingProperty":"a\"b"}
        {"additionalProperties":false} | {"a":1} | {"additionalProperty":"a","allowedKeys":[]}
        {"properties":{"a":{}},"patternProperties":{"^x":{}},"unevaluatedProperties":false} | {"zzz":1} | {"unevaluatedProperty":"zzz","allowedKeys":["a"],"allowedPatterns":["^x"]}
        {"propertyNames":{"maxLength":1}} | {"ab":1} | {"propertyName":"ab","cause":{"path":"","keyword":"maxLength","params":{"limit":1}}}
        {"oneOf":[{"required":["a"]},{"type":"null"},{}]} | {"a":1} | {"passingSchemas":[0,2],"conditions":[{"requiredKeys":["a"]},{"requiredKeys":[]}]}
        {"properties":{"a":false}} | {"a":1} | {}
        "#,
        of_instance,
    );
}

#[test]
fn what_a_message_adds_to_ajvs_is_in_its_parameters_too() {
    assert_table(
        r#"
        {"anyOf":[{"type":"integer"},{"const":"auto"}]} | true | {"allowedValues":["auto"],"type":"integer"}
        {"type":"object","properties":{"a":{},"b":{}},"required":["b"]} | 1 | {"type":"object","requiredKeys":["b"],"otherKeys":["a"]}
        {"type":"array"} | "[1]" | {"type":"array","reason":"encoded"}
        {"type":"array"} | "[1" | {"type":"array","reason":"broken_json","cause":{"path":"","keyword":"parse","params":{"reason":"cut_off","line":1,"column":3}}}
        {"type":"array","enum":["a"]} | ["a"] | {"reason":"unsatisfiable"}
        {"not":{"type":"integer","minimum":3}} | 4 | {"conditions":[{"type":"integer"},{"comparison":">=","limit":3}]}
        {"required":["order_id"]} | {"id":1} | {"missingProperty":"order_id","reason":"renamed","key":"id"}
        {"properties":{"to":{"required":["city"]}}} | {"to":{},"city":1} | {"missingProperty":"city","reason":"too_high","foundAt":""}
        {"properties":{"size":{}},"additionalProperties":false} | {"sise":1} | {"additionalProperty":"sise","reason":"misspelt","meant":"size"}
        {"anyOf":[{"required":["id","a"]},{"required":["id","b"]}]} | {} | {"missingProperty":"id"} // {"alternatives":[{"issues":[{"path":"","keyword":"required","params":{"missingProperty":"a"}}]},{"issues":[{"path":"","keyword":"required","params":{"missingProperty":"b"}}]}]}
        "#,
        of_instance,
    );
}

#[test]
fn a_parse_error_has_its_reason_and_its_place_in_characters() {
    let schema = compile(r#"{"required":["town"]}"#);
    assert_table(
        r#"
        {"城市":"北京",} | {"reason":"repairable","line":1,"column":12,"repairs":["trailing_comma"]}
        {"城市":1，"b":2} | {"reason":"expected_mark","expected":[",","}"],"near":"，\"b\":2}","line":1,"column":8}
        {"a": “x”} | {"reason":"typographic_quotes","line":1,"column":7}
        {"a":1,"a":2} | {"reason":"conflicting_key","key":"a"}
        Ghent | {"reason":"not_json","requiredKeys":["town"]}
        [1] | {"type":"object","sentType":"array","requiredKeys":["town"]}
        "#,
        |row| params(failure(&schema, &as_string(row[0]))),
    );
}

#[test]
fn only_a_repair_of_a_key_has_parameters() {
    let schema = compile(r#"{"required":["room_id"],"properties":{"room_id":{"type":"integer"}}}"#);
    let verdict = schema.check(Arguments::from_json(r#"{"roomId":"5"}"#), true);
    let mut found: Vec<_> = (verdict.repairs.iter())
        .map(|it| json!([it.kind, it.params]).to_string())
        .collect();
    found.sort();
    assert_eq!(
        found,
        [
            r#"["key_style",{"key":"roomId"}]"#,
            r#"["parsed_string",null]"#
        ]
    );
}

#[test]
fn parameters_are_bounded_and_say_how_much_they_leave_out() {
    let long = "x".repeat(20_000);
    let values: Vec<_> = (0..2000).map(|number| format!("region-{number}")).collect();
    let first = |schema: Value, value: Value| {
        let failure = compile(&schema.to_string()).check_instance(&value.to_string());
        serde_json::to_value(&failure.unwrap().issues[0].params).unwrap()
    };
    let many = first(json!({"enum": values}), json!("Region_1999"));
    let listed = many["allowedValues"].as_array().unwrap();
    assert!(listed.len() < 60 && listed[0] == "region-1999");
    assert_eq!(many["allowedValuesOmitted"], 2000 - listed.len());
    assert_eq!(
        first(json!({"enum": [long, "a"]}), json!("b")),
        json!({"allowedValues": ["a"], "allowedValuesOmitted": 1})
    );
    assert_eq!(first(json!({"const": long}), json!("b")), json!({}));
    let digits: Value = format!("0.{}", "3".repeat(200)).parse().unwrap();
    assert!(first(json!({"minimum": digits}), json!(0))["limit"].is_string());
    let key = first(json!({"additionalProperties": false}), json!({&long: 1}));
    assert!(key.to_string().len() < 200, "{key}");
    let branch = |n| json!({"required": (0..30).map(|m| format!("{n}-{m}-{}", &long[..300])).collect::<Vec<_>>()});
    let tie = first(
        json!({"anyOf": (0..12).map(branch).collect::<Vec<_>>()}),
        json!({}),
    );
    assert!(tie.to_string().len() < 9000 && tie["alternativesOmitted"] == 4);
}

fn variants<T: PartialSchema>() -> Vec<String> {
    serde_json::from_value(json!(T::schema())["enum"].take()).unwrap()
}

/// The keys of the object `table` in a script.
fn entries(script: &str, table: &str) -> Vec<String> {
    let (_, rest) = script.split_once(&format!("const {table} = {{")).unwrap();
    let lines = rest.lines().take_while(|line| *line != "};");
    let keys = lines.filter_map(|line| Some(line.strip_prefix("  ")?.split_once(": ")?.0));
    keys.filter(|key| !key.starts_with([' ', '/']))
        .map(|key| key.trim_matches('"').to_owned())
        .collect()
}

#[test]
fn every_keyword_reason_and_repair_is_worded_in_chinese_and_documented() {
    let issues = include_str!("../../http/ui/zh-issues.js");
    let repairs = include_str!("../../http/ui/zh-repairs.js");
    let manual = include_str!("../../../docs/errors-and-repairs.md");
    let keywords = KEYWORDS.iter().map(|it| (*it).to_owned()).collect();
    for (mut names, mut worded) in [
        (keywords, entries(issues, "KEYWORDS")),
        (variants::<Reason>(), entries(issues, "REASONS")),
        (variants::<Kind>(), entries(repairs, "REPAIRS")),
    ] {
        names.sort();
        worded.sort();
        assert_eq!(names, worded, "src/http/ui/zh-*.js must word each");
        for name in names {
            assert!(
                manual.contains(&format!("`{name}`")),
                "{name} is not documented"
            );
        }
    }
}
