//! Says in plain words what a place in a schema should have held.

use serde_json::Value;

use super::keywords::{self, Holds};
use crate::schema::{
    graph::Types,
    report::{one_line, quoted},
};

const SCHEMA: &str = "a schema";

/// What is wrong with `found`, which the meta-schema refused at the end of `steps`. None if that
/// is no place that a keyword defines.
pub fn fault(steps: &[String], found: &Value) -> Option<String> {
    let (keyword, below) = last_keyword(steps)?;
    let (subject, wanted) = match below {
        [] => (quoted(keyword), of_keyword(keyword, found)?),
        [name] if keyword == "properties" => (format!("the property {}", quoted(name)), SCHEMA),
        [name] if is_by_name(keyword) => (
            format!("{} in '{keyword}'", quoted(name)),
            match keyword {
                "dependentRequired" => "a list of property names",
                "dependencies" => "a schema or a list of one or more property names",
                _ => SCHEMA,
            },
        ),
        [_] if keywords::holds(keyword) == Some(Holds::Schemas) => {
            ("each entry of this list".to_owned(), SCHEMA)
        }
        _ if keyword == "required" || keyword.starts_with("dependen") => {
            (format!("each name in '{keyword}'"), "a string")
        }
        _ => return None,
    };
    let mut message = format!("{subject} must be {wanted}, not {}", shown(found));
    match found {
        _ if wanted != SCHEMA => {}
        Value::String(name) if Types::named(&name.to_lowercase()).is_some() => {
            message += &format!("; for a value of that type, write {{\"type\": {found}}}")
        }
        Value::Bool(_) => message += "; in draft 4 a schema is always an object",
        Value::Array(list) if list.first().is_some_and(Value::is_object) => {
            message += "; put alternatives in 'anyOf'"
        }
        _ => {}
    }
    if let ("properties", [name]) = (keyword, below)
        && keywords::holds(name).is_some()
    {
        message += &format!("; the keyword '{name}' belongs beside 'properties', not inside it");
    }
    Some(message)
}

/// The last step that is a keyword rather than a name or an index, and the steps after it.
fn last_keyword(mut steps: &[String]) -> Option<(&str, &[String])> {
    loop {
        let (keyword, below) = steps.split_first()?;
        let is_index = |step: &String| step.parse::<usize>().is_ok();
        let to_subschema = match keywords::holds(keyword) {
            // A reference can lead below any other key, as into OpenAPI's `components`.
            None => 0,
            Some(Holds::Schemas) => usize::from(below.first().is_some_and(is_index)),
            Some(Holds::NamedSchemas) if !below.get(1).is_some_and(is_index) => 1,
            _ => below.len(),
        };
        match below.get(to_subschema..) {
            Some(rest @ [_, ..]) => steps = rest,
            _ => return Some((keyword, below)),
        }
    }
}

fn is_by_name(keyword: &str) -> bool {
    keyword == "dependentRequired" || keywords::holds(keyword) == Some(Holds::NamedSchemas)
}

fn of_keyword(keyword: &str, found: &Value) -> Option<&'static str> {
    Some(match (keyword, keywords::holds(keyword)?) {
        ("allOf" | "anyOf" | "oneOf" | "prefixItems", _) => "a list of one or more schemas",
        (_, Holds::Schemas) => SCHEMA,
        ("dependencies" | "dependentRequired", _) => {
            "an object that maps a property's name to what it requires"
        }
        (_, Holds::NamedSchemas) => "an object that maps each name to a schema",
        ("exclusiveMinimum" | "exclusiveMaximum", _) if found.is_number() => {
            "true or false in draft 4"
        }
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _) => "a number",
        ("multipleOf", _) => "a number above 0",
        (_, Holds::Number) => "a whole number, 0 or more",
        (_, Holds::Flag) => "true or false",
        ("type", _) => "the name of a type, or a list of one or more",
        ("enum", _) => "a list of one or more values",
        ("required", _) => "a list of property names",
        ("$anchor" | "$dynamicAnchor", _) => "a name of letters, digits, '-', '_' and '.'",
        ("pattern" | "$id" | "id" | "$schema" | "$ref", _) if !found.is_string() => "a string",
        _ => return None,
    })
}

fn shown(value: &Value) -> String {
    match value {
        Value::Array(list) if list.is_empty() => "an empty list".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        _ => one_line(&value.to_string(), 80).into_owned(),
    }
}
