//! From the validator's refusal of a schema to the fault that caused it.

use jsonschema::{ValidationError, error::ValidationErrorKind};
use serde_json::Value;

use crate::schema::{
    dialect,
    graph::find,
    pointer::{child, steps},
    report::{SchemaError, one_line},
};

/// `schema` has the real patterns, where the validator may have seen placeholders.
pub fn to_schema_error(error: &ValidationError, schema: &Value) -> SchemaError {
    let error = deepest(error);
    let mut pointer = error.instance_path().to_string();
    // Where no meta-schema looks, as in `components`, the validator names the keyword but not the
    // entry in it.
    let found = error.instance().as_ref();
    let holder = schema.pointer(&pointer).filter(|holder| *holder != found);
    pointer.extend(holder.and_then(|holder| find(holder, &|_, value| value == found)));
    let steps = real_steps(&pointer, schema);
    let message = dialect::fault(&steps, found).unwrap_or_else(|| {
        let place = one_line(steps.last().map_or("schema", String::as_str), 80);
        let found = found.to_string();
        let why = error.masked_with(one_line(&found, 80)).to_string();
        format!("invalid {place}: {}", one_line(&why, 300))
    });
    let pointer = steps.iter().fold(String::new(), |at, step| child(at, step));
    SchemaError::new(pointer, message)
}

/// A meta-schema says "a schema or a list of them" with a union, and the validator blames the
/// union for any fault below it. The branch that got furthest is the one that the author meant.
fn deepest<'e, 'i>(error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    let (ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }) =
        error.kind()
    else {
        return error;
    };
    let firsts = context.iter().filter_map(|branch| branch.first());
    firsts
        .map(deepest)
        .max_by_key(|error| error.instance_path().as_str().len())
        .unwrap_or(error)
}

/// The keys along a pointer, with each placeholder for a pattern read back.
fn real_steps(pointer: &str, mut value: &Value) -> Vec<String> {
    let decoded = |key: &str| String::from_utf8(hex::decode(key).ok()?).ok();
    let steps = steps(pointer).map(|key| {
        let key = decoded(&key)
            .filter(|pattern| value.get(&key).is_none() && value.get(pattern).is_some())
            .unwrap_or(key);
        value = value.pointer(&child("", &key)).unwrap_or(&Value::Null);
        key
    });
    steps.collect()
}
