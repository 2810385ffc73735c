//! Seeded random valid calls, damaged as parsers and proxies damage them. A repair must give back
//! the very call that was meant.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::*;

const NAMES: [&str; 5] = ["port", "days", "user_id", "owner.any", "legs"];

/// A schema, a value that passes it, and that value as it may arrive.
struct Sample {
    schema: Value,
    meant: Value,
    sent: Value,
}

fn sample(rng: &mut Rng, depth: usize) -> Sample {
    let scalar = |rng: &mut Rng, schema, meant: Value, slips: &[Value]| Sample {
        schema,
        sent: rng
            .choice(slips)
            .filter(|_| rng.bool())
            .unwrap_or(&meant)
            .clone(),
        meant,
    };
    let number = rng.i32(..);
    match rng.usize(..if depth == 0 { 5 } else { 9 }) {
        0 => scalar(
            rng,
            json!({"type": "string"}),
            json!(number.to_string()),
            &[json!(number)],
        ),
        1 => scalar(
            rng,
            json!({"type": "integer"}),
            json!(number),
            &[json!(format!("{number}</v>"))],
        ),
        2 => scalar(
            rng,
            json!({"enum": ["open", "shut"]}),
            json!("shut"),
            &[json!("Shut\n"), json!("\"shut\""), json!("shut</v>")],
        ),
        3 => scalar(
            rng,
            json!({"type": "string", "enum": ["True", "False"]}),
            json!("True"),
            &[json!(true)],
        ),
        // Free text is never touched, whatever it looks like.
        4 => {
            let text = rng.choice([" a\n", "null", "'a'", "a</v>", "[]"]).unwrap();
            scalar(rng, json!({"type": "string"}), json!(text), &[])
        }
        5 | 6 => list(rng, depth),
        _ => object(rng, depth),
    }
}

fn list(rng: &mut Rng, depth: usize) -> Sample {
    let (item, length) = (sample(rng, depth - 1), rng.usize(..3));
    let items = vec![item.sent; length];
    Sample {
        schema: json!({"type": "array", "items": item.schema}),
        meant: vec![item.meant; length].into(),
        sent: match rng.usize(..3) {
            0 => json!({"item": items}),
            1 => (0..).map(|index| index.to_string()).zip(items).collect(),
            _ => items.into(),
        },
    }
}

fn object(rng: &mut Rng, depth: usize) -> Sample {
    let (mut properties, mut meant, mut sent) = (Map::new(), Map::new(), Map::new());
    let count = rng.usize(..4);
    for name in rng.choose_multiple(NAMES, count) {
        let member = sample(rng, depth - 1);
        match rng.usize(..4) {
            0 => sent.extend([(format!("{name}</arg_key>"), member.sent)]),
            1 => flatten(name.to_owned(), &member.meant, &mut sent),
            _ => sent.extend([(name.to_owned(), member.sent)]),
        }
        properties.insert(name.to_owned(), member.schema);
        meant.insert(name.to_owned(), member.meant);
    }
    properties.insert("depth".to_owned(), json!({"enum": ["brief"]}));
    if rng.usize(..4) == 0 {
        sent.insert("depth".to_owned(), json!("null"));
    }
    Sample {
        schema: json!({"type": "object", "properties": properties, "required": meant.keys().collect::<Vec<_>>()}),
        meant: meant.into(),
        sent: if sent.is_empty() {
            json!([])
        } else {
            sent.into()
        },
    }
}

fn flatten(path: String, value: &Value, into: &mut Map<String, Value>) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            (members.iter()).for_each(|(key, it)| flatten(format!("{path}.{key}"), it, into))
        }
        Value::Array(items) if !items.is_empty() => (items.iter().enumerate())
            .for_each(|(index, it)| flatten(format!("{path}[{index}]"), it, into)),
        _ => into.extend([(path, value.clone())]),
    }
}

#[test]
fn a_repair_gives_back_the_call_that_was_meant() {
    let (mut rng, mut kinds, mut unrepaired) = (Rng::with_seed(6), HashSet::new(), 0);
    for _ in 0..600 {
        let Sample {
            schema,
            meant,
            sent,
        } = object(&mut rng, 3);
        let surplus = if sent.is_object() && rng.bool() {
            "}"
        } else {
            ""
        };
        let text = as_string(&format!("{sent}{surplus}"));
        let verdict = compile(&schema.to_string()).check(Arguments::from_json(&text), true);
        if verdict.failure.is_some() {
            // Tags in both a key and its string are the one slip here that has no safe reading.
            let is_scattered = |rest: &str| rest.split('"').next().unwrap().contains('<');
            let sent = sent.to_string();
            assert!(
                sent.split(r#"</arg_key>":""#).skip(1).any(is_scattered),
                "{schema} {sent}"
            );
            unrepaired += 1;
            continue;
        }
        let repaired: Value = serde_json::from_str(&verdict.arguments.unwrap()).unwrap();
        assert_eq!(repaired, meant, "{schema} {sent}");
        kinds.extend(verdict.repairs.into_iter().map(|repair| repair.kind));
    }
    assert!(unrepaired < 100, "{unrepaired}");
    for kind in "surplus_bracket integer_to_string object_to_list list_to_object flattened_key \
        enum_spelling key_style empty_optional parsed_string"
        .split(' ')
    {
        assert!(kinds.contains(kind), "{kind}");
    }
}
