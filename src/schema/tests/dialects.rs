use super::*;

const DRAFT_7: &str = r#""$schema":"http://json-schema.org/draft-07/schema#""#;

pub fn with_drafts(schema: &str) -> String {
    schema
        .replace("DRAFT_7", DRAFT_7)
        .replace("DRAFT_4", &DRAFT_7.replace("07", "04"))
}

pub fn as_parameters(schema: &str) -> Arc<Schema> {
    let options = Options {
        is_parameters: true,
        ..Options::default()
    };
    compile_with(schema, options)
}

pub fn warnings(schema: &Schema) -> String {
    let lines: Vec<_> = (schema.warnings().iter())
        .map(|warning| format!("{} {}", warning.path, warning.message))
        .collect();
    if lines.is_empty() {
        "none".to_owned()
    } else {
        lines.join(" // ")
    }
}

#[test]
fn dialects_are_read_as_their_authors_meant_them() {
    assert_table(
        r##"
        {"type":"string","nullable":true} | ["a",null,1] | yyn
        {"$schema":"https://json-schema.org/draft/2019-09/schema","type":"object","properties":{"a":{"$recursiveRef":"#","nullable":true}}} | [{"a":null},{"a":{}},{"a":1}] | yyn
        {"type":"string","nullable":false} | ["a",null] | yn
        {"type":"string","enum":["a"],"nullable":true} | ["a",null,"b"] | yyn
        {"nullable":true,"allOf":[{"$ref":"#/$defs/A"}],"$defs":{"A":{"type":"integer"}}} | [1,null,"a"] | yyn
        {DRAFT_7,"items":{"$ref":"#/definitions/A","nullable":true},"definitions":{"A":{"type":"integer"}}} | [[1],[null],["a"]] | yyn
        {"nullable":true,"oneOf":[{"type":"integer"}],"items":{"$ref":"#/oneOf/0"}} | [1,null,"a"] | yyn
        {"type_":"STRING","format_":"date","enum":[]} | ["2025-01-31","a",1] | ynn
        {"type":"ARRAY","items":{"type":"String"},"min_items":"1","maxItems":"2"} | [["a"],[],["a","b","c"],[1]] | ynnn
        {"any_of":[{"type":"INTEGER","minimum":"1.5"},{"type":"NULL"}],"max_length":null,"enum":null} | [2,null,1] | yyn
        {"type":"INTEGER","format":"enum","enum":["1","2"]} | [1,"1",3] | ynn
        {"type":"TYPE_UNSPECIFIED"} | [1] | y
        {"type":["string",null]} | ["a",null,1] | yyn
        {"properties":{"a":{"ref":"#/defs/A"}},"defs":{"A":{"type":"STRING"}}} | [{"a":"x"},{"a":1}] | yn
        {"properties":{"a":{"$ref":"#/components/schemas/A"}},"components":{"schemas":{"A":{"type":"string","nullable":true}}}} | [{"a":null},{"a":1}] | yn
        {"items":[{"type":"string"}],"additionalItems":false} | [["a"],[1],["a","b"]] | ynn
        {"properties":{"a":{"items":[{"type":"string"}]},"b":{"$ref":"#/properties/a/items/0"}}} | [{"b":"x"},{"b":1}] | yn
        {"minimum":1,"exclusiveMinimum":true,"maximum":3,"exclusiveMaximum":false} | [1,2,3,4] | nyyn
        {"$schema":"http://json-schema.org/draft-04/schema#","exclusiveMinimum":1,"required":[]} | [1,2] | ny
        {"dependencies":{"a":["b"],"c":{"required":["d"]}}} | [{"a":1},{"a":1,"b":1},{"c":1}] | nyn
        {"items":{"$ref":"#a"},"definitions":{"A":{"id":"#a","type":"string"}}} | [["x"],[1]] | yn
        {"$id":"#/root","items":{"$id":"#/items","type":"string"}} | [["x"],[1]] | yn
        {"$schema":"https://json-schema.org/draft-07/schema","items":[{"type":"string"}]} | [["x"],[1]] | yn
        {"$schema":"http://json-schema.org/draft/2020-12/schema#","prefixItems":[{"type":"string"}]} | [["x"],[1]] | yn
        {"$schema":" json-schema.org/Draft7/schema/","prefixItems":[{"type":"string"}]} | [[1]] | y
        {"$schema":"http://json-schema.org/schema#","type":"string"} | ["x",1] | yn
        {"properties":{"a":{"required":true,"properties":{"b":{"required":true}}},"c":{"required":false}},"required":["d"]} | [{"a":{"b":1},"d":1},{"a":{},"d":1},{"d":1},{"a":{"b":1}}] | ynnn
        {"properties":[],"required":null,"additionalProperties":"false","description":5} | [{},{"a":1}] | yn
        {"required":["a","a"]} | [{"a":1},{}] | yn
        {DRAFT_7,"format":"uuid"} | ["x","123e4567-e89b-12d3-a456-426614174000"] | ny
        {"format":"uint64"} | ["x"] | y
        {"items":{"$ref":"#/$defs/Page[My Item]é"},"$defs":{"Page[My Item]é":{"type":"string"}}} | [["x"],[1]] | yn
        {DRAFT_7,"items":{"$ref":"#/definitions/Box<a b>"},"definitions":{"Box<a b>":{"type":"string"}}} | [["x"],[1]] | yn
        {DRAFT_7,"pattern":"(?i)\\Aa\\Z"} | ["A","ab"] | yn
        {DRAFT_7,"patternProperties":{"(?i)\\Ax\\_\\d\\Z":{"type":"string"}},"additionalProperties":false} | [{"X_1":"a"},{"x_1":1},{"y":"a"}] | ynn
        {"$id":"https://example.com/a","items":{"$ref":"https://example.com/a#/$defs/A"},"$defs":{"A":{"pattern":"\\Aa"}}} | [["a"],["b"]] | yn
        {"patternProperties":{"^[^]$":{"pattern":"\\_"}}} | [{"a":"_"},{"a":"b"}] | yn
        {"$ref":"http://json-schema.org/draft-04/schema#"} | [{"type":"string"},{"type":1}] | yn
        {"$id":"Page<My Item>","type":"array","items":{"$ref":""}} | [[[]],[1]] | yn
        {"type":"string","x-nullable":true} | ["a",null,1] | yyn
        {"$ref":"#/$defs/A","x-nullable":"true","$defs":{"A":{"enum":[1]}}} | [1,null,2] | yyn
        {"type":"string","x-nullable":false} | ["a",null] | yn
        {"type":"string","x-nullable":true,"nullable":false} | ["a",null] | yn
        {"type":"any","maxLength":1} | ["a",null,{},"ab"] | yyyn
        {"items":{"type":["string","Any"]}} | [[1,null]] | y
        {DRAFT_4,"enum":["a","a",1,1.0,{"x":1,"y":2},{"y":2,"x":1},"1"]} | ["a",1,"1",{"x":1,"y":2},2] | yyyyn
        {DRAFT_4,"type":"INTEGER","enum":["1","1.0"]} | [1,2] | yn
        {DRAFT_7,"dependencies":{"a":["b","b"]}} | [{"a":1},{"a":1,"b":1}] | ny
        {"dependentRequired":{"a":["b","c","b"]}} | [{"a":1,"b":1},{"a":1,"b":1,"c":1}] | ny
        {"type":"null"} | [null,{}] | yn
        null | [1,{}] | yy
        "##,
        |row| verdicts(&compile(&with_drafts(row[0])), row[1]),
    );
}

#[test]
fn a_valid_schema_keeps_its_meaning_its_names_and_its_data() {
    for schema in [
        r#"{"properties":{"nullable":{"type":"string"},"min_items":{},"type":{},"required":{},"ref":{}},"required":["type"]}"#,
        r#"{"const":{"type":"STRING","nullable":true},"default":{"min_items":"1"},"enum":[{"items":[]}],"examples":[{"type":"X"}]}"#,
        r#"{"type":"integer","enum":["1",1],"default":null}"#,
        r#"{"properties":{"required":true,"a":{"properties":{"required":true}}}}"#,
    ] {
        assert_eq!(compile(schema).standard(), schema);
        assert!(compile(schema).warnings().is_empty(), "{schema}");
    }
    let siblings = format!(
        r##"{{{DRAFT_7},"items":{{"$ref":"#/definitions/A","maximum":1}},"definitions":{{"A":{{}}}}}}"##
    );
    assert!(compile(&siblings).matches("[5]"));
}

#[test]
fn warnings_name_the_place_as_it_was_written() {
    assert_table(
        r#"
        {"any_of":[{"type":"STRING"}]} | /any_of read 'any_of' as 'anyOf' // /any_of/0/type read the type "STRING" as "string"
        {"type":"string","minLenght":1} | /minLenght 'minLenght' is not a keyword and has no effect (did you mean 'minLength'?)
        {"type":"string","format":"datetime"} | /format the format 'datetime' is unknown and is not checked (did you mean 'date-time'?)
        {"path":{"type":"string"}} | /path 'path' is not a keyword and has no effect; a property belongs in 'properties' //  this schema constrains nothing: any arguments pass
        {"minimum":1,"x-order":1,"visible":[]} | none
        {"items":{"type":"any"}} | /items/type ignored 'type': 'any' allows every type
        {"enum":[1,1],"dependencies":{"a":["b","b"]}} | /enum 1 is listed twice // /dependencies/a "b" is listed twice
        {"type":"string","x-nullable":true} | /x-nullable read 'x-nullable' as 'nullable' // /x-nullable read 'nullable' as also allowing null
        "#,
        |row| warnings(&compile(row[0])),
    );
}

#[test]
fn parameters_of_type_null_are_read_as_taking_nothing() {
    for kind in [r#""null""#, r#"["null"]"#, r#""NULL""#] {
        let schema = as_parameters(&format!(r#"{{"type":{kind}}}"#));
        assert_eq!(schema.standard(), r#"{"type":"object","properties":{}}"#);
        assert!(warnings(&schema).ends_with("as an object: arguments are always one"));
    }
    let inner = as_parameters(r#"{"properties":{"a":{"type":"null"}}}"#);
    assert_eq!(verdicts(&inner, r#"[{"a":null},{"a":{}}]"#), "yn");
}

#[test]
fn a_host_name_may_have_two_hyphens_anywhere_inside_a_label() {
    for draft in ["DRAFT_4,", "DRAFT_7,", ""] {
        assert_table(
            r#"
            hostname | ["db--eu.example.com","a.R3---sn.example","xn--bcher-kva.db--eu.de","XN--BCHER-KVA.de","db\u002d-eu"] | yyyyy
            hostname | ["db--.example.com","--db.com","db--eu..com","db--e_u.com","xn--x.com","db--é.com"] | nnnnnn
            idn-hostname | ["db--eu.bücher.de","db--é.de","db--eu.-a"] | ynn
            email | ["a@db--eu.example.com","ab--c@example.com","a@db--.com","a b@db--eu.com","db--eu.com"] | yynnn
            idn-email | ["é@db--eu.bücher.de","é@db--"] | yn
            "#,
            |row| {
                let schema = with_drafts(&format!(r#"{{{draft}"format":"{}"}}"#, row[0]));
                verdicts(&compile(&schema), row[1])
            },
        );
    }
}

#[test]
fn a_schema_that_cannot_be_compiled_is_rejected_with_its_place_and_cause() {
    assert_table(
        r##"
        {"properties":{"a":{"$ref":"#/$defs/Gone"}}} | '#/$defs/Gone' points to nothing | /properties/a/$ref
        {"items":{"$ref":"https://example.com/a.json#/x"}} | 'https://example.com/a.json#/x' is remote | /items/$ref
        {"items":{"$ref":"other.json"}} | 'other.json' is remote | /items/$ref
        {"$ref":"#"} | '#' is circular | /$ref
        {"items":{"$ref":"#/$defs/A"},"$defs":{"A":{"$ref":"#/$defs/B"},"B":{"allOf":[{"$ref":"#/$defs/A"}]}}} | '#/$defs/A' is circular | /$defs/B/allOf/0/$ref
        {"anyOf":[{},{"allOf":[{"$ref":"#"}]}]} | '#' is circular | /anyOf/1/allOf/0/$ref
        {"any_of":[{"type":["string","dict"]}]} | unknown type 'dict' (did you mean 'object'?) | /any_of/0/type/1
        {"any_of":[{"min_items":"many"}]} | "many" | /any_of/0/min_items
        {"items":[{"minimum":[]}]} | minimum | /items/0/minimum
        {"nullable":true,"allOf":[{"pattern":"("}]} | invalid pattern '(' | /allOf/0/pattern
        {"$schema":"https://example.com/meta"} | unknown $schema | /$schema
        "##,
        |row| {
            let error = try_compile(row[0], Options::default()).err().unwrap();
            if error.message.contains(row[1]) {
                error.pointer
            } else {
                error.message
            }
        },
    );
    assert!(try_compile(r#"{"type":"string","type":"object"}"#, Options::default()).is_err());
    assert!(try_compile("[]", Options::default()).is_err());
}
