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
        {"properties":{"c":{"contains":{"const":"rm"},"minContains":0,"maxContains":0}}} | [{"c":["ls"]},{"c":["rm"]},{"c":[["rm"]]}] | ynn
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

#[test]
fn a_key_that_differs_from_a_name_only_in_letter_case_is_never_exempt() {
    assert_table(
        r##"
        {} | {"properties":{"sku":{"const":1}}} | [{"sku":1},{"sku":1,"SKU":2},{"sku":1,"ſku":2},{"sku":1,"s\u212au":2},{"sku":1,"s_ku":2}] | ynnny
        {"required":["id"]} | {} | [{"id":1},{"id":1,"Id":2},{"İd":2},{"other":{"ID":1}}] | ynny
        {"properties":{"id":{},"ID":{}}} | {"required":["id"]} | [{"id":1,"ID":2},{"id":1,"Id":2}] | yn
        {"properties":{"n":{}}} | {"properties":{"N":{"const":1}}} | [{"N":1,"n":2}] | n
        {} | {"properties":{"a":{"items":{"properties":{"n":{"const":1}}}}}} | [{"a":[{"n":1}]},{"a":[{"n":1},{"n":1,"N":2}]},{"a":[],"N":2}] | yny
        {"additionalProperties":{"$ref":"#/$defs/A"},"$defs":{"A":{"anyOf":[{"properties":{"n":{}}},{"type":"null"}]}}} | {} | [{"x":{"n":1}},{"x":{"N":1}}] | yn
        {"properties":{"a":{"prefixItems":[{"required":["n"]}]}}} | {} | [{"a":[{"N":1}]},{"a":[{},{"N":1}]}] | ny
        {} | {"not":{"properties":{"force":{"const":true}}}} | [{"force":false},{"force":false,"Force":true}] | yn
        "##,
        |row| {
            let strict = Options {
                require_named: true,
                ..Options::default()
            };
            let (parameters, unless) = (compile(row[0]), compile_with(row[1], strict));
            marks(row[2], |arguments| unless.exempts(arguments, &parameters))
        },
    );
}
