//! Whether the rules that apply to one value contradict each other.

use std::collections::HashSet;

use serde_json::Value;

use super::{conjoined, listed, range::Ranges, target};
use crate::schema::{
    budget,
    graph::{Graph, Id, Rule, Subschema, Types},
    nearest::meant,
    report::{did_you_mean, quoted},
};

/// Null is left out of account: an optional property that can only be null is as broken as any.
pub enum Finding {
    Satisfiable,
    /// The schema says outright that nothing passes, or only null.
    Intended,
    /// Why no value passes, and the likely fix.
    Conflict(String),
}

/// `is_arguments` says that the value is a call's arguments, and so an object.
pub fn examine(graph: &Graph, ids: &[Id], is_arguments: bool) -> Finding {
    examine_within(graph, &[], ids, is_arguments)
}

/// `outer` applies too, but its unions are not opened again, since their combinations multiply.
fn examine_within(graph: &Graph, outer: &[Id], ids: &[Id], is_arguments: bool) -> Finding {
    let own = conjoined(graph, ids);
    let all = [outer, &own].concat();
    let rules: Vec<_> = all.iter().flat_map(|id| &graph[*id].rules).collect();
    if !budget::spend(rules.len()) {
        return Finding::Satisfiable;
    }
    if is_intended(graph, &all, &rules) {
        return Finding::Intended;
    }
    if let Err(why) = check(graph, &all, &rules, is_arguments) {
        return Finding::Conflict(why);
    }
    'unions: for rule in own.iter().flat_map(|id| &graph[*id].rules) {
        let Rule::Union(union) = rule else { continue };
        let mut finding = Finding::Intended;
        for branch in &union.branches {
            match budget::grow_stack(|| examine_within(graph, &all, &[*branch], is_arguments)) {
                Finding::Satisfiable => continue 'unions,
                conflict if matches!(finding, Finding::Intended) => finding = conflict,
                _ => {}
            }
        }
        return finding;
    }
    Finding::Satisfiable
}

fn is_intended(graph: &Graph, all: &[Id], rules: &[&Rule]) -> bool {
    let admits_null = (all.iter()).all(|id| graph[*id].types.intersects(Types::NULL));
    rules.iter().any(|rule| match rule {
        Rule::False => true,
        Rule::Not(id) => graph[*id].rules.is_empty(),
        Rule::Type { types, .. } => admits_null && *types == Types::NULL,
        Rule::Enum(_, values) => admits_null && values.iter().all(Value::is_null),
        _ => false,
    })
}

fn check(graph: &Graph, all: &[Id], rules: &[&Rule], is_arguments: bool) -> Result<(), String> {
    let mut types = common_types(rules)?;
    if is_arguments {
        if !types.intersects(Types::OBJECT) {
            return Err(format!(
                "its type is {}, but a call's arguments are always an object; make it a property of one",
                types.names().join(" or ")
            ));
        }
        types = Types::OBJECT;
    }
    let ranges = Ranges::of(graph, rules);
    listed::check(rules, types, &ranges)?;
    let mut first = None;
    for (_, kind) in Types::NAMED {
        // `number` comes before `integer`, and stands for it.
        let kind = kind & types;
        if kind == Types::NONE || kind == Types::NULL {
            continue;
        }
        let why = match ranges.conflict(kind) {
            None if kind == Types::OBJECT => forbidden_property(graph, all),
            why => why,
        };
        if why.is_none() {
            return Ok(());
        }
        first = first.or(why);
    }
    first.map_or(Ok(()), Err)
}

/// The types that every `type` allows, unless that is none, or null by accident.
fn common_types(rules: &[&Rule]) -> Result<Types, String> {
    let mut common = Types::ANY;
    for rule in rules {
        let Rule::Type { types, .. } = rule else {
            continue;
        };
        let both = common & *types;
        if both == Types::NONE || both == Types::NULL && ![common, *types].contains(&both) {
            return Err(format!(
                "its type must be both {} and {}; keep one, or list alternatives in 'anyOf'",
                common.names().join(" or "),
                types.names().join(" or ")
            ));
        }
        common = both;
    }
    Ok(common)
}

/// A required property that some `additionalProperties: false` does not know.
fn forbidden_property(graph: &Graph, all: &[Id]) -> Option<String> {
    let is_closed =
        |it: &&Subschema| (it.additional()).is_some_and(|id| graph[target(graph, id)].is_false());
    let subschemas = all.iter().map(|id| &graph[*id]);
    let required: Vec<_> = (subschemas.clone().flat_map(Subschema::required))
        .map(|name| &**name)
        .collect();
    budget::spend(required.len());
    let mut closed = subschemas.filter(|it| !required.is_empty() && is_closed(it));
    closed.find_map(|closed| {
        let names = closed.properties().iter().map(|(name, _)| &**name);
        budget::spend(names.len() + required.len()).then_some(())?;
        let known: HashSet<_> = names.clone().collect();
        let matches = |name| (closed.patterns().iter()).any(|(it, _)| it.is_match(name));
        let name = (required.iter().copied()).find(|&name| !known.contains(name) && !matches(name))?;
        let wanted: HashSet<_> = required.iter().copied().collect();
        Some(format!(
            "{}{} is required, but 'additionalProperties': false forbids it; add it to the 'properties' beside that, or take it out of 'required'",
            quoted(name),
            did_you_mean(meant(name, names.filter(|name| !wanted.contains(name))))
        ))
    })
}
