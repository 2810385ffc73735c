//! Finds the properties and items that nothing can satisfy, so that their author can be told.
//!
//! Whatever is reported is certain. What cannot be decided cheaply, such as `not` or two patterns
//! that exclude each other, is taken to be satisfiable.

mod conflict;
mod listed;
mod range;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::{
    budget,
    graph::{Graph, Id, ROOT, Rule, Types},
};
use conflict::{Finding, examine};

const MAX_REPORTS: usize = 50;
/// `allOf` can combine subschemas in more ways than the schema has parts. This keeps the walk
/// linear.
const PLACES_PER_SUBSCHEMA: usize = 4;

/// The subschemas that all apply to one value.
#[derive(Clone, Eq, Hash, PartialEq)]
struct Place {
    ids: Vec<Id>,
    /// One alternative of several. It may be impossible by design, so only what it holds is
    /// reported.
    is_branch: bool,
}

/// Each subschema that nothing can satisfy, with a message. Stops early if the budget runs out.
pub fn find(graph: &Graph, is_parameters: bool) -> Vec<(Id, String)> {
    let mut reports = Vec::new();
    // The graph knows only one of a dynamic reference's targets.
    if graph.measures.dynamic {
        return reports;
    }
    let root = Place {
        ids: vec![ROOT],
        is_branch: false,
    };
    let mut pending = VecDeque::from([root]);
    let (mut queued, mut entered) = (HashSet::new(), HashSet::new());
    let (mut findings, mut reported) = (HashMap::new(), HashSet::new());
    while let Some(Place { ids, is_branch }) = pending.pop_front() {
        let targets: Vec<_> = ids.iter().map(|id| target(graph, *id)).collect();
        if !is_branch && let Some(&id) = ids.last() {
            let is_arguments = is_parameters && id == ROOT;
            let finding = findings
                .entry((targets.clone(), is_arguments))
                .or_insert_with(|| examine(graph, &targets, is_arguments));
            // What was found as the budget ran out may be wrong.
            if !budget::spend(1) || reports.len() == MAX_REPORTS {
                break;
            }
            if let Finding::Conflict(why) = finding
                && reported.insert(id)
            {
                let admits_null = |id: &Id| graph[*id].types.intersects(Types::NULL);
                let nothing = if !is_arguments && ids.iter().all(admits_null) {
                    "nothing but null"
                } else {
                    "nothing"
                };
                reports.push((id, format!("{nothing} can satisfy this schema: {why}")));
            }
        }
        if entered.insert(targets.clone()) {
            for place in places_in(graph, &targets) {
                if queued.len() < PLACES_PER_SUBSCHEMA * graph.len() && queued.insert(place.clone())
                {
                    pending.push_back(place);
                }
            }
        }
    }
    reports
}

/// What a bare reference leads to, so that a definition is examined once for all its uses.
fn target(graph: &Graph, mut id: Id) -> Id {
    while let [Rule::AllOf(next)] = graph[id].rules[..] {
        id = next;
    }
    id
}

/// `ids`, and every subschema that always applies with them.
fn conjoined(graph: &Graph, ids: &[Id]) -> Vec<Id> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    let mut pending: Vec<_> = ids.iter().rev().copied().collect();
    while let Some(id) = pending.pop() {
        if seen.insert(id) && budget::spend(graph[id].rules.len()) {
            all.push(id);
            pending.extend(graph[id].rules.iter().rev().filter_map(|rule| match rule {
                Rule::AllOf(other) => Some(*other),
                _ => None,
            }));
        }
    }
    all
}

/// The members, items and alternatives of a value. Under `not` and `if`, failing is no fault.
fn places_in(graph: &Graph, ids: &[Id]) -> Vec<Place> {
    let mut properties: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let (mut items, mut others, mut branches) = (Vec::new(), Vec::new(), Vec::new());
    for rule in conjoined(graph, ids)
        .iter()
        .flat_map(|id| &graph[*id].rules)
    {
        match rule {
            Rule::Properties(all) => {
                for (name, id) in all {
                    properties.entry(name).or_default().push(*id);
                }
            }
            Rule::Items(_, 0, id) => items.push(*id),
            Rule::Items(_, _, id)
            | Rule::AdditionalProperties(id)
            | Rule::UnevaluatedProperties(id)
            | Rule::UnevaluatedItems(id) => others.push(*id),
            Rule::PrefixItems(ids) => others.extend(ids),
            Rule::PatternProperties(all) => others.extend(all.iter().map(|(_, id)| id)),
            Rule::Union(union) => branches.extend(&union.branches),
            Rule::If {
                then, otherwise, ..
            } => branches.extend(then.iter().chain(otherwise)),
            Rule::DependentSchema(_, id) => branches.push(*id),
            _ => {}
        }
    }
    let place = |ids, is_branch| Place { ids, is_branch };
    let values = (properties.into_values())
        .chain((!items.is_empty()).then_some(items))
        .chain(others.into_iter().map(|id| vec![id]));
    let mut places: Vec<_> = (values.map(|ids| place(ids, false)))
        .chain(branches.into_iter().map(|id| place(vec![id], true)))
        .take_while(|place| budget::spend(place.ids.len()))
        .collect();
    // Ids follow the order in which the schema was written.
    places.sort_by_key(|place| place.ids.first().copied());
    places
}
