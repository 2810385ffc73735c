use super::*;

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

/// Definitions that each use the next, through `step`, which has `NEXT` for the reference.
fn chain(step: &str, length: usize) -> String {
    let definition = |at: usize| {
        format!(
            r#""d{at}":{}"#,
            step.replace("NEXT", &format!(r##"{{"$ref":"#/$defs/d{}"}}"##, at + 1))
        )
    };
    let definitions: Vec<_> = (0..length).map(definition).collect();
    format!(
        r##"{{"$ref":"#/$defs/d0","$defs":{{{},"d{length}":{{"type":"string"}}}}}}"##,
        definitions.join(",")
    )
}

#[test]
fn a_spent_budget_is_never_valid_even_under_not() {
    let schemas = Schemas::new(&Limits {
        validation_ms: 0,
        ..Limits::default()
    });
    for schema in [
        r#"{"items":{"minimum":0}}"#,
        r#"{"not":{"contains":{"const":2}}}"#,
    ] {
        let schema = schemas
            .compile(&Source::new(schema, Options::default()))
            .unwrap();
        assert!(schema.matches("[1]"));
        assert_eq!(
            schema.check_instance(&list("1", 50_000)).unwrap().issues[0].keyword,
            "limit"
        );
    }
}

#[test]
fn a_pattern_that_gives_up_fails_the_check_at_its_place() {
    let schema = compile(r#"{"properties":{"a":{"not":{"pattern":"^(a|a)*\\1(?<=b)$"}}}}"#);
    assert!(schema.is_costly() && schema.matches(r#"{"a":"aa"}"#));
    let found = |length: usize| {
        lines(schema.check_instance(&format!(r#"{{"a":"{}"}}"#, "a".repeat(length))))
    };
    assert!(
        found(60).starts_with("/a[pattern] must match pattern") && found(60).contains("gave up")
    );
    assert!(found(20_000).starts_with("/a[limit] is too long"));
    let keys = compile(r#"{"not":{"patternProperties":{"^(a|a)*\\1(?<=b)$":false}}}"#);
    assert!(!keys.matches(&format!(r#"{{"{}":1}}"#, "a".repeat(60))));
}

#[test]
fn references_that_double_on_one_value_are_rejected() {
    for step in [r#"{"allOf":[NEXT,NEXT]}"#, r#"{"anyOf":[NEXT,NEXT]}"#] {
        assert!(
            try_compile(&chain(step, 40), Options::default())
                .err()
                .unwrap()
                .message
                .contains("expands to more than")
        );
    }
    let by_property = compile(&chain(r#"{"properties":{"a":NEXT,"b":NEXT}}"#, 40));
    assert!(
        lines(by_property.check_instance(&format!("{}1{}", r#"{"a":"#.repeat(40), "}".repeat(40))))
            .ends_with("/a[type] must be string")
    );
}

#[test]
fn long_chains_and_deep_values_do_not_overflow_the_stack() {
    assert!(try_compile(&chain("NEXT", 5000), Options::default()).is_err());
    assert!(try_compile(&chain(r#"{"items":NEXT}"#, 5000), Options::default()).is_err());
    assert!(compile(&chain(r#"{"items":NEXT}"#, 1000)).matches("[[]]"));
    let recursive = chain(r#"{"anyOf":[NEXT,{"type":"null"}]}"#, 40).replace(
        r#"{"type":"string"}"#,
        r##"{"type":"array","items":{"$ref":"#"}}"##,
    );
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(127), "]".repeat(127));
    assert!(compile(&recursive).matches(&nested("null")));
    assert!(
        lines(compile(&recursive).check_instance(&nested("1"))).ends_with("must be array or null")
    );
    assert!(
        lines(failure(&compile("null"), &as_string(&"[".repeat(100_000))))
            .contains("nested more than 127 levels")
    );
}

#[test]
fn nested_unions_are_explained_in_polynomial_time() {
    let branch = |name: &str| {
        format!(r##"{{"type":"object","properties":{{"x":{{"$ref":"#"}},"{name}":{{}}}}}}"##)
    };
    let schema = compile(&format!(
        r#"{{"anyOf":[{},{},{}]}}"#,
        branch("a"),
        branch("b"),
        branch("c")
    ));
    let found =
        lines(schema.check_instance(&format!("{}1{}", r#"{"x":"#.repeat(60), "}".repeat(60))));
    assert_eq!(
        found,
        format!(
            "{}[type] must be object (keys: 'x', 'a', 'b', 'c')",
            "/x".repeat(60)
        )
    );
}

#[test]
fn huge_numbers_get_exact_answers() {
    assert!(compile(r#"{"items":{"multipleOf":0.01}}"#).matches(&list("3e9990", 1000)));
    assert_eq!(
        verdicts(
            &compile(r#"{"multipleOf":0.07}"#),
            "[0.21,7e999999999,1e999999999,0.211,0]"
        ),
        "yynny"
    );
    assert_eq!(
        verdicts(
            &compile(r#"{"maximum":100}"#),
            "[100.000000000000000000001,1e400,-1e400,1e2]"
        ),
        "nnyy"
    );
    let integers: Vec<_> = (0..10_000).map(|number| format!("1{number:030}")).collect();
    let unique = compile(r#"{"uniqueItems":true}"#);
    assert!(unique.matches(&format!("[{}]", integers.join(","))));
    assert!(!unique.matches(&format!("[{},1e30]", integers.join(","))));
}

#[test]
fn a_long_name_above_many_subschemas_is_rejected() {
    let schema = |count| {
        let (name, branches) = ("a".repeat(100_000), list("{}", count));
        format!(r#"{{"properties":{{"{name}":{{"allOf":{branches}}}}}}}"#)
    };
    assert!(compile(&schema(10)).matches("{}"));
    let error = try_compile(&schema(1000), Options::default()).err();
    assert!(error.unwrap().message.contains("very long names"));
}
