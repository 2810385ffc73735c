//! Definitions that were left below the root. In the tables, `@A` is a reference to `#/$defs/A`.

use super::{
    dialects::{warnings, with_drafts},
    *,
};

fn expanded(schema: &str) -> String {
    ["A", "B"].iter().fold(with_drafts(schema), |schema, name| {
        schema.replace(
            &format!("@{name}"),
            &format!(r##""$ref":"#/$defs/{name}""##),
        )
    })
}

#[test]
fn a_reference_finds_the_nearest_definition_or_the_only_one() {
    assert_table(
        r##"
        {"items":{"items":{@A,"$defs":{"A":{"type":"array","items":{@A}}}}}} | [[[[[]]]],[[[1]]]] | yn
        {DRAFT_7,"items":{"$ref":"#/definitions/A","definitions":{"A":{"const":1}}}} | [[1],[2]] | yn
        {"properties":{"a":{"$defs":{"A":{"const":1}}},"b":{@A}}} | [{"b":1},{"b":2}] | yn
        {"prefixItems":[{@A,"$defs":{"A":{"const":1}}},{@A,"$defs":{"A":{"const":2}}}]} | [[1,2],[1,1],[2,2]] | ynn
        {"items":{"$defs":{"A":{"const":1}},"prefixItems":[{@A},{@A,"$defs":{"A":{"const":2}}}]}} | [[[1,2]],[[1,1]]] | yn
        {"prefixItems":[{@A,"$defs":{"A":{@B},"B":{"const":1}}},{@A,"$defs":{"A":{@B},"B":{"const":2}}}]} | [[1,2],[1,1],[2,2]] | ynn
        {"prefixItems":[{@A,"$defs":{"A":{"patternProperties":{"\\Aa":false}}}},{@A,"$defs":{"A":{"patternProperties":{"\\Aa":false}}}},{@A}]} | [[{},{},{"b":1}],[{},{},{"a":1}]] | yn
        {"items":{@A,"$defs":{"A":{"items":{@B},"$defs":{"B":{"type":"STRING","nullable":true}}}}}} | [[["a",null]],[[1]]] | yn
        {"any_of":[{"ref":"#/defs/A/any_of/1","defs":{"A":{"any_of":[{},{"const":1}]}}}]} | [1,2] | yn
        {"prefixItems":[{@A,"$defs":{"A":{"const":1}}},{"$ref":"#/prefixItems/0/$defs/A"}]} | [[1,1],[1,2]] | yn
        {"items":{DRAFT_4,"items":{@A},"$defs":{"A":{"minimum":1,"exclusiveMinimum":true}}}} | [[[2]],[[1]]] | yn
        {"$defs":{"A":{"const":1}},"items":{@A,"$defs":{"A":{"const":2}}}} | [[1],[2]] | yn
        {"items":{"$id":"https://example.com/a",@A,"$defs":{"A":{"const":2}}}} | [[1],[2]] | ny
        "##,
        |row| {
            let schema = compile(&expanded(row[0]));
            // What a provider is given must mean the same, and need no rewriting.
            let listed = compile(schema.standard());
            assert_eq!(listed.standard(), schema.standard());
            assert_eq!(verdicts(&listed, row[1]), verdicts(&schema, row[1]));
            verdicts(&schema, row[1])
        },
    );
}

#[test]
fn equal_definitions_become_one_and_different_ones_get_free_names() {
    assert_table(
        r##"
        {"anyOf":[{@A,"$defs":{"A":{"const":1}}},{@A,"$defs":{"A":{"const":1}}}]} | {"anyOf":[{"$ref":"#/$defs/A"},{"$ref":"#/$defs/A"}],"$defs":{"A":{"const":1}}}
        {"$defs":{"A_2":{}},"anyOf":[{@A,"$defs":{"A":{"const":1}}},{@A,"$defs":{"A":{"const":2}}}]} | {"$defs":{"A_2":{},"A":{"const":1},"A_3":{"const":2}},"anyOf":[{"$ref":"#/$defs/A"},{"$ref":"#/$defs/A_3"}]}
        "##,
        |row| compile(&expanded(row[0])).standard().to_owned(),
    );
    assert_eq!(
        warnings(&compile(&expanded(r#"{"items":{@A,"$defs":{"A":{}}}}"#))),
        "/items/$defs/A moved to '/$defs/A': references to it start from the root"
    );
}

#[test]
fn an_unclear_reference_is_refused_and_faults_keep_their_place() {
    assert_table(
        r##"
        {"anyOf":[{"$defs":{"A":{"const":1}}},{"$defs":{"A":{"const":2}}},{@A}]} | is ambiguous | /anyOf/2/$ref
        {"anyOf":[{"$defs":{"A":{@B},"B":{"const":1}}},{"$defs":{"A":{@B},"B":{"const":2}}},{@A}]} | is ambiguous | /anyOf/2/$ref
        {"anyOf":[{"$id":"https://example.com/a","$defs":{"A":{}}},{@A}]} | points to nothing | /anyOf/1/$ref
        {"items":{@A,"$defs":{"A":{"min_items":-1}}}} | 0 or more | /items/$defs/A/min_items
        "##,
        |row| {
            let error = try_compile(&expanded(row[0]), Options::default())
                .err()
                .unwrap();
            assert!(error.message.contains(row[1]), "{error:?}");
            error.pointer
        },
    );
}
