//! Tests of the schema layer through its own interface. Tables are lines of cells split by ` | `.

mod cache;
mod definitions;
mod dialects;
mod guards;
mod messages;
mod params;
mod patterns;
mod properties;
mod refusals;
mod repairs;
mod slips;
mod text;
mod unless;
mod unsatisfiable;

use std::sync::Arc;

use super::{Arguments, Failure, Options, Schema, SchemaError, Schemas, Source};
use crate::config::Limits;

fn try_compile(schema: &str, options: Options) -> Result<Arc<Schema>, SchemaError> {
    // A busy machine must not turn a right answer into one that ran out of time.
    let limits = Limits {
        validation_ms: 60_000,
        ..Limits::default()
    };
    Schemas::new(&limits).compile(&Source::new(schema, options))
}

fn compile_with(schema: &str, options: Options) -> Arc<Schema> {
    try_compile(schema, options).unwrap_or_else(|error| panic!("{schema} is rejected: {error:?}"))
}

fn compile(schema: &str) -> Arc<Schema> {
    compile_with(
        schema,
        Options {
            formats: true,
            ..Options::default()
        },
    )
}

fn failure(schema: &Schema, arguments: &str) -> Option<Failure> {
    schema.check(Arguments::from_json(arguments), false).failure
}

/// `text` as the string form of `arguments`.
fn as_string(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

fn lines(failure: Option<Failure>) -> String {
    let issues = failure.into_iter().flat_map(|failure| failure.issues);
    issues
        .map(|issue| format!("{}[{}] {}", issue.path, issue.keyword, issue.message))
        .collect::<Vec<_>>()
        .join(" // ")
}

/// Asserts that `answer` gives the last cell of each row from the cells before it.
fn assert_table(table: &str, answer: impl Fn(&[&str]) -> String) {
    let mut wrong = Vec::new();
    for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let cells: Vec<_> = row.split(" | ").collect();
        let (expected, given) = cells.split_last().unwrap();
        let found = answer(given);
        if found != *expected {
            wrong.push(format!("{row}\n    gave {found}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// For each value in a JSON list, `y` if it matches and `n` if not.
fn verdicts(schema: &Schema, values: &str) -> String {
    marks(values, |value| schema.matches(value))
}

fn marks(values: &str, holds: impl Fn(&str) -> bool) -> String {
    let values: Vec<&serde_json::value::RawValue> = serde_json::from_str(values).unwrap();
    values
        .iter()
        .map(|value| if holds(value.get()) { 'y' } else { 'n' })
        .collect()
}
