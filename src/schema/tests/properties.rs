//! Seeded random schemas, values and damaged text.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::*;
use crate::schema::text::{is_unambiguous, scan};
use crate::schema::{FailureKind, read_call};

const KEYS: [&str; 10] = [
    "a", "b", "user_id", "userId", "input", "item", "0", "a.b", "a[0]", "b</k>",
];
const SCALARS: &str = r#"[null, true, 0, 1, -2, 2.5, 3.0, 1e2, 12345678901234567890123, "", "a", "A", "1", "3.0", "true", "é\"\n", "null", "True", " a\n", "[1]", "{\"a\":1}"]"#;

fn pick<T: Clone>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())].clone()
}

fn object(rng: &mut Rng, mut member: impl FnMut(&mut Rng) -> Value) -> Value {
    (0..rng.usize(..4))
        .map(|_| (pick(rng, &KEYS).to_owned(), member(rng)))
        .collect::<Map<_, _>>()
        .into()
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 1 } else { 5 }) {
        3 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        4 => object(rng, |rng| value(rng, depth - 1)),
        _ => pick(rng, &serde_json::from_str::<Vec<Value>>(SCALARS).unwrap()),
    }
}

fn schema(rng: &mut Rng, depth: usize) -> Value {
    let subschema = |rng: &mut Rng| schema(rng, depth.saturating_sub(1));
    let keyword = |rng: &mut Rng| match rng.usize(..if depth == 0 { 9 } else { 20 }) {
        0..4 => {
            json!({"type": pick(rng, &["string", "integer", "number", "boolean", "array", "object", "null"])})
        }
        4 => json!({"enum": [value(rng, 1), value(rng, 0)]}),
        5 => {
            json!({pick(rng, &["minimum", "exclusiveMaximum", "multipleOf", "minLength", "maxItems", "minProperties"]): rng.u8(1..4)})
        }
        6 => json!({"required": [pick(rng, &KEYS)]}),
        7 => pick(
            rng,
            &[
                json!({"uniqueItems": true}),
                json!({"pattern": "^[a-z]"}),
                json!({"dependentRequired": {"a": ["b"]}}),
            ],
        ),
        8 => {
            json!({pick(rng, &["additionalProperties", "unevaluatedProperties", "unevaluatedItems"]): false})
        }
        9..12 => json!({"properties": object(rng, subschema)}),
        12..15 => {
            json!({pick(rng, &["anyOf", "oneOf", "allOf", "prefixItems"]): [subschema(rng), subschema(rng)]})
        }
        15..18 => {
            json!({pick(rng, &["items", "items", "contains", "not", "additionalProperties", "propertyNames"]): subschema(rng)})
        }
        18 => json!({"if": subschema(rng), "then": subschema(rng), "else": subschema(rng)}),
        _ => json!({"patternProperties": {"^user": {"$ref": "#"}}}),
    };
    (0..rng.usize(1..3))
        .flat_map(|_| keyword(rng).as_object().unwrap().clone())
        .collect::<Map<_, _>>()
        .into()
}

/// Calls `check` with each schema, as written and compiled, and some arguments for it.
fn for_calls(seed: u64, mut check: impl FnMut(&Value, &Schema, &[Value])) {
    let (mut rng, schemas) = (
        Rng::with_seed(seed),
        Schemas::new(&Limits {
            validation_ms: 60_000,
            ..Limits::default()
        }),
    );
    for _ in 0..400 {
        let written = json!({"properties": object(&mut rng, |rng| schema(rng, 2)), "allOf": [schema(&mut rng, 1)]});
        let calls: Vec<_> = (0..25)
            .map(|_| object(&mut rng, |rng| value(rng, 2)))
            .collect();
        check(
            &written,
            &schemas
                .compile(&Source::new(&written.to_string(), Options::default()))
                .unwrap(),
            &calls,
        );
    }
}

#[test]
fn the_one_scan_path_agrees_with_the_value_path_and_explains_every_failure() {
    for_calls(1, |written, schema, calls| {
        let reference = jsonschema::validator_for(written).unwrap();
        for call in calls {
            for sent in [
                call.to_string(),
                format!("{call:#}"),
                as_string(&call.to_string()),
            ] {
                let body = format!(r#"{{"name":"t","arguments":{sent}}}"#);
                let found = read_call(body.as_bytes(), |_, arguments| {
                    schema.check(arguments, false).failure
                })
                .unwrap();
                assert_eq!(
                    found.is_none(),
                    reference.is_valid(call),
                    "{written} {call}"
                );
                assert!(!lines(found).contains("[schema]"), "{written} {call}");
            }
        }
    });
}

#[test]
fn a_suggestion_always_validates_and_repair_is_idempotent() {
    let mut suggestions = 0;
    for_calls(2, |written, schema, calls| {
        for call in calls.iter().map(Value::to_string) {
            let Some(suggested) = failure(schema, &call).and_then(|failure| failure.suggested)
            else {
                continue;
            };
            suggestions += 1;
            assert!(
                jsonschema::is_valid(written, &serde_json::from_str(&suggested).unwrap()),
                "{written} {call}"
            );
            assert_eq!(
                schema
                    .check(Arguments::from_json(&call), true)
                    .arguments
                    .unwrap(),
                suggested
            );
            assert_eq!(
                schema.check(Arguments::from_json(&suggested), true).repairs,
                [],
                "{written} {call}"
            );
        }
    });
    assert!(suggestions > 50, "{suggestions}");
}

#[test]
fn the_values_of_a_valid_call_never_change() {
    for_calls(3, |written, schema, calls| {
        for call in calls
            .iter()
            .map(Value::to_string)
            .filter(|call| schema.matches(call))
        {
            assert_eq!(
                schema
                    .check(Arguments::from_json(&call), false)
                    .arguments
                    .unwrap(),
                call
            );
            let repaired = schema
                .check(Arguments::from_json(&call), true)
                .arguments
                .unwrap();
            assert_eq!(
                repaired.replace("3.0", "3"),
                call.replace("3.0", "3"),
                "{written}"
            );
        }
    });
}

#[test]
fn text_that_is_cut_off_or_repeats_a_key_with_another_value_is_never_read() {
    let (mut rng, open) = (Rng::with_seed(4), compile("null"));
    let is_rejected = |text: &str| {
        open.check(Arguments::from_json(&as_string(text)), true)
            .failure
            .is_some_and(|failure| failure.kind == FailureKind::Parse)
    };
    for _ in 0..500 {
        let call =
            json!({"first": value(&mut rng, 3), "last": object(&mut rng, |rng| value(rng, 1))});
        let text = if rng.bool() {
            call.to_string()
        } else {
            format!("{call:#}")
        };
        assert!(
            is_rejected(&text[..text.floor_char_boundary(rng.usize(1..text.len()))]),
            "{text}"
        );
        for (at, key) in text
            .match_indices(r#""a":"#)
            .chain(text.match_indices(r#""last":"#))
        {
            let again = if rng.bool() {
                key.replace('a', r"\u0061")
            } else {
                key.to_owned()
            };
            assert!(
                is_rejected(&format!("{}{again}7,{}", &text[..at], &text[at..])),
                "{text}"
            );
        }
    }
}

#[test]
fn a_repeated_key_is_found_under_any_spacing_and_no_other_key_is_taken_for_one() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..5000 {
        let keys: Vec<_> = (0..rng.usize(1..5))
            .map(|_| pick(&mut rng, &["", "a", r"\u0061", "b", r#"\""#, ":"]))
            .collect();
        let members = keys.iter().map(|key| {
            let [a, b, c] = [(); 3].map(|()| pick(&mut rng, &["", "", " ", "\r\n\t"]));
            let value = pick(&mut rng, &["0", r#""""#, r#""\"""#, r#"{"a":0}"#, "[]"]);
            format!(r#"{a}"{key}"{b}:{c}{value}"#)
        });
        let text = format!("{{{}}}", members.collect::<Vec<_>>().join(","));
        let distinct = serde_json::from_str::<Map<_, _>>(&text).unwrap().len();
        let document = scan(text.as_bytes()).unwrap();
        assert_eq!(
            is_unambiguous(document.root(), 2),
            distinct == keys.len(),
            "{text}"
        );
    }
}
