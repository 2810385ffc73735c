use super::*;

#[test]
fn leaving_something_out_or_changing_its_type_never_matches() {
    assert_table(
        r##"
        {"properties":{"n":{"maximum":100}}} | [{"n":5},{"n":500},{},{"n":"5000"},{"n":null},{"n":[5000]}] | ynnnnn
        {"properties":{"n":{"type":["number","null"],"maximum":100}}} | [{"n":null},{}] | yn
        {"properties":{"a":{"properties":{"b":{"const":1}}}}} | [{"a":{"b":1}},{"a":{}},{"a":"x"},{"a":null}] | ynnn
        {"properties":{"a":{"items":{"properties":{"p":{"pattern":"^tmp/"}}}}}} | [{"a":[{"p":"tmp/x"}]},{"a":[{}]},{"a":{"p":"etc"}},{"a":[{"p":["etc"]}]}] | ynnn
        {"$ref":"#/$defs/A","$defs":{"A":{"allOf":[{"properties":{"a":{"const":1}}}]}}} | [{"a":1},{}] | yn
        {"anyOf":[{"properties":{"a":{"const":1}}},{"properties":{"b":{"const":1}}}]} | [{"a":1},{"b":1},{"a":2},{}] | yynn
        {"not":{"properties":{"force":{"const":true}},"required":["force"]}} | [{"force":false},{"force":true},{},{"force":"true"}] | ynnn
        {"not":{"anyOf":[{"properties":{"a":{"const":1}},"required":["a"]},{"required":["b"],"properties":{"b":{"const":1}}}]}} | [{"a":2,"b":2},{"a":2}] | yn
        {"properties":{"c":{"not":{"enum":["rm"]}}}} | [{"c":"ls"},{"c":"rm"},{"c":["rm"]},{}] | ynnn
        {"if":{"properties":{"env":{"const":"prod"}},"required":["env"]},"then":false} | [{"env":"dev"},{"env":"prod"},{}] | ynn
        {"oneOf":[{"required":["a"]},{"required":["b"]}]} | [{"a":1}] | n
        {"oneOf":[{"properties":{"t":{"const":1},"a":{}}},{"properties":{"t":{"const":2},"b":{}}}]} | [{"t":1,"a":0},{"t":1}] | yn
        {"dependentSchemas":{"a":false}} | [{}] | n
        "##,
        |row| {
            verdicts(
                &compile_with(
                    row[0],
                    Options {
                        require_named: true,
                        ..Options::default()
                    },
                ),
                row[1],
            )
        },
    );
}
