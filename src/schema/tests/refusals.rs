use super::{dialects::with_drafts, *};

fn refusal(schema: &str) -> String {
    let error = try_compile(&with_drafts(schema), Options::default()).err();
    error.map_or_else(String::new, |it| format!("{} {}", it.pointer, it.message))
}

#[test]
fn a_refusal_names_the_fault_at_any_depth_and_in_any_draft() {
    let places = [
        (
            r#""items":{"anyOf":[{},{"additionalProperties":{"items":[FAULT]}}]}"#,
            "/items/anyOf/1/additionalProperties/items/0",
        ),
        (
            r#""dependencies":{"a":{"properties":{"items":FAULT}}}"#,
            "/dependencies/a/properties/items",
        ),
        (
            r#""patternProperties":{"\\Aa":FAULT}"#,
            r"/patternProperties/\Aa",
        ),
        (
            r##""items":{"$ref":"#/components/A"},"components":{"A":FAULT}"##,
            "/components/A",
        ),
    ];
    for draft in ["DRAFT_4,", "DRAFT_7,", ""] {
        for (place, pointer) in places {
            assert_table(
                r#"
                {"minimum":"low"} | /minimum 'minimum' must be a number, not "low"
                {"minLength":-1} | /minLength 'minLength' must be a whole number, 0 or more, not -1
                {"required":{"a":true}} | /required 'required' must be a list of property names, not an object
                {"required":["a",1]} | /required/1 each name in 'required' must be a string, not 1
                {"enum":"a"} | /enum 'enum' must be a list of one or more values, not "a"
                {"properties":[{}]} | /properties 'properties' must be an object that maps each name to a schema, not a list
                {"properties":{"a":"string"}} | /properties/a the property 'a' must be a schema, not "string"; for a value of that type, write {"type": "string"}
                {"properties":{"required":["a"]}} | /properties/required the property 'required' must be a schema, not a list; the keyword 'required' belongs beside 'properties', not inside it
                {"anyOf":{}} | /anyOf 'anyOf' must be a list of one or more schemas, not an object
                {"items":[{},5]} | /items/1 each entry of this list must be a schema, not 5
                {"dependencies":{"a":["b",1]}} | /dependencies/a/1 each name in 'dependencies' must be a string, not 1
                {"type":{"type":"string"}} | /type 'type' must be the name of a type, not an object; a property named 'type' belongs in 'properties'
                "#,
                |row| {
                    let found = refusal(&format!("{{{draft}{}}}", place.replace("FAULT", row[0])));
                    let below = found.strip_prefix(pointer).map(str::to_owned);
                    below.unwrap_or(format!("elsewhere: {found}"))
                },
            );
        }
    }
    assert_eq!(
        refusal(r#"{DRAFT_4,"items":{"items":true}}"#),
        "/items/items 'items' must be a schema, not true; in draft 4 a schema is always an object"
    );
}
