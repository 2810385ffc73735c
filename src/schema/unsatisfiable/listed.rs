//! Whether any value that `enum` or `const` lists can pass the other rules.

use serde_json::Value;

use super::range::Ranges;
use crate::schema::{
    budget,
    decimal::Decimal,
    graph::{Rule, Types},
};

/// `allowed` are the types that the value may have.
pub fn check(rules: &[&Rule], allowed: Types, ranges: &Ranges) -> Result<(), String> {
    let mut lists = rules.iter().filter_map(|rule| match rule {
        Rule::Enum(keyword, values) => Some((*keyword, values)),
        _ => None,
    });
    if lists.clone().any(|(_, values)| values.is_empty()) {
        return Err("'enum' is empty; list the values, or remove it".to_owned());
    }
    let Some((keyword, values)) = lists.next() else {
        return Ok(());
    };
    let mut typed = (values.iter())
        .take_while(|_| budget::spend(1))
        .filter(|value| !value.is_null() && allowed.intersects(Types::of_value(value)))
        .peekable();
    if typed.peek().is_none() {
        return Err(wrong_type(keyword, values, allowed));
    }
    let mut excluded_by = "";
    for value in typed {
        let lacks = |values: &[Value]| {
            budget::spend(values.len()) && !values.iter().any(|other| may_equal(value, other))
        };
        let other_list = || lists.clone().find(|(_, values)| lacks(values));
        match ranges.excluding(value).or_else(|| Some(other_list()?.0)) {
            Some(keyword) => excluded_by = keyword,
            None => return Ok(()),
        }
    }
    Err(match excluded_by {
        "enum" | "const" => format!(
            "'{keyword}' and another '{excluded_by}' have no value in common; list the values in one place"
        ),
        _ => format!("'{excluded_by}' rules out what '{keyword}' allows; correct one of them"),
    })
}

fn wrong_type(keyword: &str, values: &[Value], allowed: Types) -> String {
    budget::spend(values.len());
    let found: Types = values.iter().map(Types::of_value).collect();
    let mut texts = values.iter().filter_map(Value::as_str).peekable();
    let is_quoted = |text: &str| {
        serde_json::from_str(text).is_ok_and(|value| allowed.intersects(Types::of_value(&value)))
    };
    let fix = if allowed.intersects(Types::ARRAY) {
        format!("to limit the items, move '{keyword}' into 'items'")
    } else if texts.peek().is_some() && texts.all(is_quoted) {
        "remove the quotes, or change the type".to_owned()
    } else if allowed.intersects(Types::STRING) && found.intersects(Types::NUMBER | Types::BOOLEAN)
    {
        "add quotes, or change the type".to_owned()
    } else {
        format!("correct 'type' or '{keyword}'")
    };
    format!(
        "its type is {}, but '{keyword}' allows only {} values; {fix}",
        allowed.names().join(" or "),
        found.names().join(" or ")
    )
}

/// Containers are not compared, since equal ones can be spelt differently.
fn may_equal(first: &Value, second: &Value) -> bool {
    match (first, second) {
        (Value::Number(first), Value::Number(second)) => Decimal::new(first.as_str())
            .compare(Decimal::new(second.as_str()))
            .is_eq(),
        (Value::Array(_), Value::Array(_)) | (Value::Object(_), Value::Object(_)) => true,
        _ => first == second,
    }
}
