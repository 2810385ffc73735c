//! Issue messages. Each starts with Ajv 8's wording, and then adds details that Ajv leaves out.

use std::collections::HashSet;

use jsonschema::json::Node as _;
use serde_json::Value;

use crate::schema::{
    decimal::Decimal,
    graph::{Bound, Graph, Id, Rule, Subschema, Types, Union},
    nearest::meant,
    report::{Issue, one_line, quoted},
    text::Node,
};

/// The keyword of a rule that looks at the value alone.
pub fn keyword(rule: &Rule) -> &'static str {
    match rule {
        Rule::Type { .. } => "type",
        Rule::Enum(keyword, _) => keyword,
        Rule::Bound(bound, _) => comparison(*bound).0,
        Rule::MultipleOf(_) => "multipleOf",
        Rule::Size(size, _) => size.keyword,
        Rule::Pattern(_) => "pattern",
        Rule::Format(_) => "format",
        _ => "false schema",
    }
}

pub fn assertion(rule: &Rule, value: Node) -> String {
    match rule {
        Rule::Type { names, .. } => ["must be ", names].concat(),
        Rule::Enum("const", constant) => format!(
            "must be equal to constant: {}",
            values(&constant.iter().collect::<Vec<_>>(), None)
        ),
        Rule::Enum(_, allowed) => among(&allowed.iter().collect::<Vec<_>>(), value),
        Rule::Bound(bound, limit) => format!("must be {} {}", comparison(*bound).1, number(limit)),
        Rule::MultipleOf(divisor) => format!("must be multiple of {}", number(divisor)),
        Rule::Size(size, limit) => {
            let side = if size.keyword.starts_with("max") {
                "more"
            } else {
                "fewer"
            };
            let unit = match size.of {
                Types::STRING => "characters",
                Types::ARRAY => "items",
                _ => "properties",
            };
            format!("must NOT have {side} than {limit} {unit}")
        }
        Rule::Pattern(pattern) => {
            format!("must match pattern \"{}\"", one_line(&pattern.source, 400))
        }
        Rule::Format(format) => {
            let example = format
                .example()
                .map(|example| format!(", such as {example}"))
                .unwrap_or_default();
            format!("must match format \"{}\"{example}", format.name())
        }
        _ => "boolean schema is false: leave this out".to_owned(),
    }
}

fn comparison(bound: Bound) -> (&'static str, &'static str) {
    match (bound.upper, bound.exclusive) {
        (false, false) => ("minimum", ">="),
        (false, true) => ("exclusiveMinimum", ">"),
        (true, false) => ("maximum", "<="),
        (true, true) => ("exclusiveMaximum", "<"),
    }
}

/// A limit as JavaScript prints it (`1.0` is `1`), unless that would round it.
fn number(text: &str) -> String {
    let printed = text
        .parse::<f64>()
        .ok()
        .filter(|float| float.is_finite())
        .map(|float| match float.abs() {
            0.0 => "0".to_owned(),
            1e-6..1e21 => float.to_string(),
            ..1.0 => format!("{float:e}"),
            _ => format!("{float:e}").replace('e', "e+"),
        });
    printed
        .filter(|printed| Decimal::new(printed).compare(Decimal::new(text)).is_eq())
        .unwrap_or_else(|| one_line(text, 80).into_owned())
}

pub fn among(allowed: &[&Value], value: Node) -> String {
    format!(
        "must be equal to one of the allowed values: {}",
        values(allowed, Some(value))
    )
}

/// For a union of listed values and other types.
pub fn choice(allowed: &[&Value], others: Types, value: Node) -> String {
    match among(allowed, value) {
        among if others == Types::NONE => among,
        among => format!("{among}; or be {}", others.names().join(" or ")),
    }
}

/// The keyword of a union that no branch passes, and Ajv's words for it.
pub fn unmatched(union: &Union) -> (&'static str, &'static str) {
    if union.exclusive {
        ("oneOf", "must match exactly one schema in oneOf")
    } else {
        ("anyOf", "must match a schema in anyOf")
    }
}

/// Lists values. Where they may not all fit, the one nearest to what was `sent` goes first.
pub fn values(values: &[&Value], sent: Option<Node>) -> String {
    let sent = sent
        .filter(|_| values.len() > 20)
        .and_then(|sent| sent.as_string());
    let near = sent
        .and_then(|sent| meant(&sent, values.iter().filter_map(|value| value.as_str())))
        .map(Value::from);
    list(
        near.iter()
            .chain(values.iter().copied())
            .map(|value| one_line(&value.to_string(), 120).into_owned()),
        600,
    )
}

/// Joins distinct items until `max_bytes` bytes are taken, then counts the rest.
pub fn list(items: impl Iterator<Item = String>, max_bytes: usize) -> String {
    let mut seen = HashSet::new();
    let mut items = items.filter(|item| seen.insert(item.clone()));
    let mut line = items.next().unwrap_or_default();
    while line.len() < max_bytes
        && let Some(item) = items.next()
    {
        line = line + ", " + &item;
    }
    match items.count() {
        0 => line,
        more => format!("{line} and {more} more"),
    }
}

pub fn dependency(name: &str, needs: &[Box<str>]) -> String {
    let noun = if needs.len() == 1 {
        "property"
    } else {
        "properties"
    };
    format!(
        "must have {noun} {} when property {} is present",
        one_line(&needs.join(", "), 400),
        one_line(name, 80)
    )
}

pub fn contains(graph: &Graph, schema: Id, min: u64, max: Option<u64>) -> String {
    let max = max
        .map(|max| format!(" and no more than {max}"))
        .unwrap_or_default();
    format!(
        "must contain at least {min}{max} valid item(s){}",
        outline(graph, schema, ": an item that")
    )
}

pub fn not(graph: &Graph, schema: Id) -> String {
    format!(
        "must NOT be valid{}",
        outline(graph, schema, ": not a value that")
    )
}

/// What a subschema asks for, after `lead`, if that can be said in a few words.
fn outline(graph: &Graph, schema: Id, lead: &str) -> String {
    let clause = |rule: &Rule| match rule {
        Rule::Type { names, .. } => Some(format!("is {names}")),
        Rule::Enum(_, allowed) => Some(format!(
            "is one of {}",
            values(&allowed.iter().collect::<Vec<_>>(), None)
        )),
        Rule::Required(names) => Some(format!(
            "has {}",
            list(names.iter().map(|name| quoted(name)), 200)
        )),
        Rule::Pattern(pattern) => Some(format!("matches \"{}\"", one_line(&pattern.source, 200))),
        Rule::Bound(bound, limit) => Some(format!("is {} {}", comparison(*bound).1, number(limit))),
        _ => None,
    };
    let clauses: Option<Vec<_>> = graph[schema].rules.iter().map(clause).collect();
    clauses
        .filter(|clauses| !clauses.is_empty())
        .map(|clauses| format!("{lead} {}", clauses.join(" and ")))
        .unwrap_or_default()
}

pub fn several(graph: &Graph, union: &Union, matched: [Id; 2]) -> String {
    let required = matched.map(|branch| {
        let names = graph.describing(branch).flat_map(Subschema::required);
        list(names.map(|name| quoted(name)), 100)
    });
    let [first, second] = [0, 1].map(|which| {
        if required[which].is_empty() || required[0] == required[1] {
            let before = union
                .branches
                .iter()
                .take_while(|id| **id != matched[which]);
            format!("number {}", before.count() + 1)
        } else {
            format!("the one with {}", required[which])
        }
    });
    format!("must match exactly one schema in oneOf, but matches both {first} and {second}")
}

/// Ajv names the later item first when the items have a scalar type.
pub fn repeat(graph: &Graph, array: Id, (earlier, later): (usize, usize)) -> String {
    let is_scalar = |rule: &Rule| matches!(rule, Rule::Type { types, .. } if !types.intersects(Types::ARRAY | Types::OBJECT));
    let scalars = graph[array].rules.iter().any(|rule| matches!(rule, Rule::Items(_, _, items) if graph[*items].rules.iter().any(is_scalar)));
    let (first, second) = if scalars {
        (later, earlier)
    } else {
        (earlier, later)
    };
    format!("must NOT have duplicate items (items ## {first} and {second} are identical)")
}

/// Whether two issues are duplicates. Two subschemas can find the same error, and differ only in
/// the note that they add in brackets.
pub fn says_the_same(a: &Issue, b: &Issue) -> bool {
    fn head(issue: &Issue) -> &str {
        issue
            .message
            .find("' (")
            .map_or(&issue.message, |quote| &issue.message[..=quote])
    }
    a.path == b.path && a.keyword == b.keyword && head(a) == head(b)
}
