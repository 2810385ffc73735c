//! Issue messages. Each starts with Ajv 8's wording, and then adds details that Ajv leaves out.

use serde_json::{Value, value::RawValue};

use super::listing::{key_names, shown, values};
use crate::schema::{
    decimal::Decimal,
    graph::{Bound, Graph, Id, Rule, Subschema, Types, Union},
    params::{Message, Params},
    report::one_line,
    text::Node,
    topic::Topic,
};

/// The keyword of a rule that looks at the value alone.
pub fn keyword(rule: &Rule) -> &'static str {
    match rule {
        Rule::Type { .. } => "type",
        Rule::Enum(keyword, _) => keyword,
        Rule::Bound(bound, _) => bound.keyword(),
        Rule::MultipleOf(_) => "multipleOf",
        Rule::Size(size, _) => size.keyword,
        Rule::Pattern(_) => "pattern",
        Rule::Format(_) => "format",
        _ => "false schema",
    }
}

pub fn assertion(rule: &Rule, value: Node) -> Message {
    match rule {
        Rule::Type { names, .. } => written_types(names).between("must be ", ""),
        Rule::Enum("const", constant) => {
            let (word, whole) = constant.first().map(shown).unwrap_or_default();
            let message = Message::new(["must be equal to constant: ", &word].concat());
            match whole {
                Some(value) => message.with("allowedValue", value),
                None => message,
            }
        }
        Rule::Enum(_, allowed) => among(&allowed.iter().collect::<Vec<_>>(), value),
        Rule::Bound(bound, limit) => compared(*bound, limit).between("must be ", ""),
        Rule::MultipleOf(divisor) => {
            number("multipleOf", divisor).between("must be multiple of ", "")
        }
        Rule::Size(size, limit) => {
            let side = if size.is_upper() { "more" } else { "fewer" };
            let unit = match size.of {
                Types::STRING => "characters",
                Types::ARRAY => "items",
                _ => "properties",
            };
            Message::new(format!("must NOT have {side} than {limit} {unit}")).with("limit", limit)
        }
        Rule::Pattern(pattern) => matching(&pattern.source, 400).between("must match pattern ", ""),
        Rule::Format(format) => {
            let example = format.example().map(|example| {
                Message::new(format!(", such as {example}")).with("example", example)
            });
            Message::new(format!("must match format \"{}\"", format.name()))
                .with("format", format.name())
                .and(example.unwrap_or_default())
        }
        _ => Message::new("boolean schema is false: leave this out"),
    }
}

/// Types as a schema lists them, joined by commas. As in Ajv, several are a list.
pub fn written_types(names: &str) -> Message {
    let message = Message::new(names).about(match names {
        "integer" => Topic::Integer,
        "boolean" => Topic::Boolean,
        _ => Topic::Other,
    });
    match names.contains(',') {
        true => message.with("type", names.split(',').collect::<Vec<_>>()),
        false => message.with("type", names),
    }
}

pub fn any_of_types(types: Types) -> Message {
    match &types.names()[..] {
        [name] => written_types(name),
        names => Message::new(names.join(" or ")).with("type", names),
    }
}

fn matching(pattern: &str, max_chars: usize) -> Message {
    let pattern = one_line(pattern, max_chars);
    Message::new(format!("\"{pattern}\"")).with("pattern", pattern)
}

fn compared(bound: Bound, limit: &str) -> Message {
    let sign = match (bound.upper, bound.exclusive) {
        (false, false) => ">=",
        (false, true) => ">",
        (true, false) => "<=",
        (true, true) => "<",
    };
    Message::new([sign, " "].concat())
        .with("comparison", sign)
        .and(number("limit", limit))
}

/// A number as the parameter `name`. One that was cut is a string.
fn number(name: &str, digits: &str) -> Message {
    let text = printed(digits);
    let params = match serde_json::from_str::<&RawValue>(&text) {
        Ok(number) => Params::default().with(name, number),
        Err(_) => Params::default().with(name, &text),
    };
    Message::of(text, params)
}

/// A limit as JavaScript prints it (`1.0` is `1`), unless that would round it.
fn printed(text: &str) -> String {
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

pub fn among(allowed: &[&Value], value: Node) -> Message {
    values(allowed, Some(value))
        .between("must be equal to one of the allowed values: ", "")
        .about(Topic::Choice)
}

/// For a union of listed values and other types.
pub fn choice(allowed: &[&Value], others: Types, value: Node) -> Message {
    match among(allowed, value) {
        among if others == Types::NONE => among,
        among => among
            .and(any_of_types(others).between("; or be ", ""))
            .about(Topic::Other),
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

pub fn dependency(name: &str, needs: &[Box<str>], missing: &str) -> Message {
    let noun = if needs.len() == 1 {
        "property"
    } else {
        "properties"
    };
    let all = needs.join(", ");
    let (deps, name) = (one_line(&all, 400), one_line(name, 80));
    Message::new(format!(
        "must have {noun} {deps} when property {name} is present"
    ))
    .with("property", name)
    .with_key("missingProperty", missing)
    .with("depsCount", needs.len())
    .with("deps", deps)
}

pub fn contains(graph: &Graph, schema: Id, min: u64, max: Option<u64>) -> Message {
    let max =
        max.map(|max| Message::new(format!(" and no more than {max}")).with("maxContains", max));
    Message::new(format!("must contain at least {min}"))
        .with("minContains", min)
        .and(max.unwrap_or_default())
        .and(outline(graph, schema, ": an item that").between(" valid item(s)", ""))
}

pub fn not(graph: &Graph, schema: Id) -> Message {
    outline(graph, schema, ": not a value that").between("must NOT be valid", "")
}

/// What a subschema asks for, after `lead`, if that can be said in a few words.
fn outline(graph: &Graph, schema: Id, lead: &str) -> Message {
    let clause = |rule: &Rule| {
        let (verb, object) = match rule {
            Rule::Type { names, .. } => ("is ", written_types(names)),
            Rule::Enum(_, allowed) => (
                "is one of ",
                values(&allowed.iter().collect::<Vec<_>>(), None),
            ),
            Rule::Required(names) => (
                "has ",
                key_names(names.iter().map(AsRef::as_ref), 200).named("requiredKeys"),
            ),
            Rule::Pattern(pattern) => ("matches ", matching(&pattern.source, 200)),
            Rule::Bound(bound, limit) => ("is ", compared(*bound, limit)),
            _ => return None,
        };
        Some(([verb, &object.text].concat(), object.params))
    };
    let clauses: Option<(Vec<_>, Vec<_>)> = graph[schema].rules.iter().map(clause).collect();
    clauses
        .filter(|(words, _)| !words.is_empty())
        .map(|(words, conditions)| {
            Message::new(format!("{lead} {}", words.join(" and "))).with("conditions", conditions)
        })
        .unwrap_or_default()
}

pub fn several(graph: &Graph, union: &Union, matched: [Id; 2]) -> Message {
    let required = matched.map(|branch| {
        let names = graph.describing(branch).flat_map(Subschema::required);
        key_names(names.map(|name| &**name), 100)
    });
    let places = matched.map(|branch| {
        union
            .branches
            .iter()
            .take_while(|id| **id != branch)
            .count()
    });
    let are_alike = required[0].line == required[1].line;
    let [first, second] = [0, 1].map(|which| match &required[which].line {
        names if names.is_empty() || are_alike => format!("number {}", places[which] + 1),
        names => format!("the one with {names}"),
    });
    Message::new(format!(
        "must match exactly one schema in oneOf, but matches both {first} and {second}"
    ))
    .with("passingSchemas", places)
    .with(
        "conditions",
        required.map(|names| names.named("requiredKeys").params),
    )
}

/// Ajv names the later item first when the items have a scalar type.
pub fn repeat(graph: &Graph, array: Id, (earlier, later): (usize, usize)) -> Message {
    let is_scalar = |rule: &Rule| matches!(rule, Rule::Type { types, .. } if !types.intersects(Types::ARRAY | Types::OBJECT));
    let scalars = graph[array].rules.iter().any(|rule| match rule {
        Rule::Items(_, _, items) => graph[*items].rules.iter().any(is_scalar),
        _ => false,
    });
    let (first, second) = if scalars {
        (later, earlier)
    } else {
        (earlier, later)
    };
    Message::new(format!(
        "must NOT have duplicate items (items ## {first} and {second} are identical)"
    ))
    .with("i", second)
    .with("j", first)
}
