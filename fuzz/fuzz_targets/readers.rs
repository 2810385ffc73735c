//! Feeds text to the readers of requests, arguments, patterns and schemas.
//!
//! An input is `TEXT`, `PATTERN<tab>TEXT` or `SCHEMA<tab>TEXT`. Run it with
//! `cargo fuzz run -s none readers -- -max_total_time=600 -max_len=1024`.

#![no_main]
// Only part of the module's interface is called from here.
#![allow(dead_code, unused_imports)]

#[path = "../../src/config/limits.rs"]
mod config;
#[path = "../../src/schema/mod.rs"]
mod schema;

use std::sync::LazyLock;

use schema::{Arguments, Options, Schema, Schemas, Source};
use serde_json::{Value, json};

static SCHEMAS: LazyLock<Schemas> = LazyLock::new(|| {
    Schemas::new(&config::Limits {
        cached_validators: 16,
        ..Default::default()
    })
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (head, text) = input.split_once('\t').unwrap_or(("{}", input));
    let (written, text) = if head.starts_with('{') {
        (head.to_owned(), text.to_owned())
    } else {
        (
            json!({"additionalProperties": {"pattern": head}}).to_string(),
            json!({"a": text}).to_string(),
        )
    };
    let options = Options {
        formats: true,
        is_parameters: true,
        reject_unknown: input.len() % 7 == 0,
        ..Options::default()
    };
    if let Ok(schema) = SCHEMAS.compile(&Source::new(&written, options)) {
        check(
            &schema,
            Arguments::from_json(&json!(text).to_string()),
            &text,
        );
        let _ = schema::read_call(
            format!(r#"{{"name":"t","arguments":{text}}}"#).as_bytes(),
            |_, arguments| {
                check(&schema, arguments, arguments.as_sent());
            },
        );
    }
});

fn check(schema: &Schema, arguments: Arguments, text: &str) {
    let plain = schema.check(arguments, false);
    let repaired = schema.check(arguments, true);
    assert!(plain.repairs.is_empty());
    for failure in [&plain.failure, &repaired.failure].into_iter().flatten() {
        assert!(!failure.issues.is_empty());
        assert!(
            failure
                .issues
                .iter()
                .all(|issue| !issue.message.contains('\n') && !issue.path.contains('\n'))
        );
        assert!(
            failure
                .suggested
                .as_deref()
                .is_none_or(|suggested| schema.matches(suggested))
        );
    }
    let Some(result) = repaired.arguments else {
        return;
    };
    let value: Value = serde_json::from_str(&result).expect("what is sent on is JSON");
    assert!(value.is_object() && schema::check_text(&result).is_ok());
    // Repairing the text of JSON that a parser already reads must give what that parser gave.
    if let Ok(original @ Value::Object(_)) = serde_json::from_str(text)
        && repaired
            .repairs
            .iter()
            .all(|repair| repair.kind == "repeated_key")
    {
        assert_eq!(value, original);
    }
    if repaired.failure.is_none() {
        assert!(schema.matches(&result));
    }
    if plain.failure.is_none() {
        assert!(repaired.repairs.iter().all(|it| it.kind == "whole_number"));
    }
}
