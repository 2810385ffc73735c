//! The one issue of a value whose type cannot pass.

use std::collections::HashSet;

use jsonschema::json::Node as _;
use serde_json::Value;

use super::{Issues, Walker, listing, wording};
use crate::schema::{
    budget,
    graph::{Graph, Id, Rule, Types},
    params::{Message, Reason},
    report::Path,
    shape::Shape,
    text::{self, Node},
    topic::Topic,
};

impl Walker<'_> {
    pub(super) fn wrong_type(&self, id: Id, value: Node, path: &Path, issues: &mut Issues) {
        if !issues.has_room() {
            return issues.add(path, "type", Message::default);
        }
        let (graph, types) = (self.graph, self.graph[id].types);
        let rules = conjoined_rules(graph, id);
        if let Some(constant) = rules.iter().find(|it| matches!(it, Rule::Enum("const", _))) {
            return issues.add(path, "const", || wording::assertion(constant, value));
        }
        let written = rules.iter().find_map(|rule| match rule {
            Rule::Type {
                names, types: own, ..
            } if *own == types => Some(wording::written_types(names)),
            _ => None,
        });
        let (values, others) = choices(graph, id);
        if !values.iter().all(|value| value.is_null()) {
            return match written.filter(|_| others == Types::NONE) {
                Some(names) => issues.add(path, "type", || {
                    names
                        .between("must be ", ", one of ")
                        .and(listing::values(&values, None))
                        .about(Topic::Choice)
                }),
                None => issues.add(path, "enum", || wording::choice(&values, others, value)),
            };
        }
        let names = written.unwrap_or_else(|| wording::any_of_types(types));
        let note = sent_as_text(value, types)
            .or_else(|| types.intersects(Types::OBJECT).then(|| keys(graph, id)));
        issues.add(path, "type", || {
            names.between("must be ", "").and(note.unwrap_or_default())
        });
    }
}

fn conjoined_rules(graph: &Graph, id: Id) -> Vec<&Rule> {
    graph.conjoined(id).flat_map(|it| &it.rules).collect()
}

/// The values that a subschema lists, and the types of which it takes others too.
pub(super) fn choices(graph: &Graph, id: Id) -> (Vec<&Value>, Types) {
    let of_branches = || {
        let union = conjoined_rules(graph, id)
            .into_iter()
            .find_map(|rule| match rule {
                Rule::Union(union) if budget::spend(union.branches.len()) => Some(union),
                _ => None,
            })?;
        let (values, others): (Vec<_>, Vec<_>) = (union.branches.iter())
            .map(|branch| budget::grow_stack(|| choices(graph, *branch)))
            .unzip();
        Some((values.concat(), others.into_iter().collect()))
    };
    let listed = graph.listed(id).map(|values| (values, Types::NONE));
    let (mut values, others) = listed
        .or_else(of_branches)
        .unwrap_or((Vec::new(), Types::ANY));
    let types = graph[id].types;
    values.retain(|value| types.intersects(Types::of_value(value)));
    (values, others & types)
}

/// What to add for a string that opens like the list or object that is wanted.
fn sent_as_text(value: Node, wanted: Types) -> Option<Message> {
    let string = value.as_string()?;
    let (kind, noun) = match string.trim_start().bytes().next()? {
        b'[' => (Types::ARRAY, "list"),
        b'{' => (Types::OBJECT, "object"),
        _ => return None,
    };
    (wanted.intersects(kind) && budget::spend(string.len())).then_some(())?;
    Some(match text::repair_json(&string, text::MAX_NESTING) {
        Ok(_) => Message::because(
            Reason::Encoded,
            format!(", not a string that holds the {noun}"),
        ),
        Err(fault) => {
            let text = format!(
                ", not a string of broken JSON: send the {noun} itself ({})",
                fault.message
            );
            Message::because(Reason::BrokenJson, text).with("cause", fault.nested())
        }
    })
}

/// The closing words that name an object's keys, if the schema has any.
pub fn keys(graph: &Graph, id: Id) -> Message {
    let (shape, mut seen) = (Shape::of(graph, &[id]), HashSet::new());
    let (required, optional): (Vec<_>, Vec<_>) = (shape.names())
        .filter(|name| budget::spend(1) && seen.insert(*name))
        .partition(|name| requires(graph, id, name));
    let list = |names: &[&str], name| listing::key_names(names.iter().copied(), 200).named(name);
    match (&required[..], &optional[..]) {
        ([], []) => Message::default(),
        (names, []) => list(names, "requiredKeys").between(" (keys: ", ")"),
        ([], names) => list(names, "otherKeys").between(" (keys: ", ")"),
        _ => list(&required, "requiredKeys")
            .between(" (required keys: ", "; ")
            .and(list(&optional, "otherKeys").between("others: ", ")")),
    }
}

/// Whether every object that passes has `name`.
fn requires(graph: &Graph, id: Id, name: &str) -> bool {
    graph[id].rules.iter().any(|rule| match rule {
        Rule::Required(names) => {
            budget::spend(names.len() / 4) && names.iter().any(|it| **it == *name)
        }
        Rule::AllOf(other) => requires(graph, *other, name),
        Rule::Union(union) => (union.branches.iter())
            .filter(|branch| graph[**branch].types.intersects(Types::OBJECT))
            .all(|branch| budget::spend(1) && requires(graph, *branch, name)),
        _ => false,
    })
}
