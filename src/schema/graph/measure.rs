//! What can be known of a schema's cost before any value meets it.

use super::{Id, Rule, Sub, Types};
use crate::schema::{budget, text::DEEPEST};

/// Subschemas that may apply to one value, with references expanded.
const WIDEST: usize = 100_000;
/// Subschemas that may apply to one value, each through the last.
const LONGEST_CHAIN: usize = 128;

#[derive(Default)]
pub struct Measures {
    /// The most subschemas that apply to one value.
    pub width: usize,
    /// The most subschemas that are ever being applied at once.
    pub depth: usize,
    pub recursive: bool,
    /// Some reference depends on the way that led to it.
    pub dynamic: bool,
    pub backtracks: bool,
    pub matches_keys: bool,
    pub has_conditions: bool,
    pub has_unions: bool,
    pub pattern_bytes: usize,
}

#[derive(Clone, Copy)]
enum Visit<T> {
    Unseen,
    Open,
    Done(T),
}

/// Also narrows each subschema's `types`. An error names a subschema and what its reference does.
pub fn measure(subs: &mut [Sub]) -> Result<Measures, (Id, String)> {
    let mut measures = Measures::default();
    let mut spreads = vec![Visit::Unseen; subs.len()];
    let mut chain = 0;
    for id in 0..subs.len() {
        let (width, length) = spread(subs, id, &mut spreads)?;
        if width > WIDEST {
            return Err((
                id,
                format!("expands to more than {WIDEST} subschemas for one value"),
            ));
        }
        if length > LONGEST_CHAIN {
            return Err((
                id,
                format!("leads through more than {LONGEST_CHAIN} subschemas for one value"),
            ));
        }
        measures.width = measures.width.max(width);
        chain = chain.max(length);
    }
    for rule in subs.iter().flat_map(|sub| &sub.rules) {
        match rule {
            Rule::Pattern(pattern) => measures.backtracks |= pattern.backtracks(),
            Rule::PatternProperties(patterns) => {
                measures.matches_keys = true;
                measures.backtracks |= patterns.iter().any(|(pattern, _)| pattern.backtracks());
            }
            Rule::If { .. } | Rule::DependentSchema(..) => measures.has_conditions = true,
            Rule::Union(_) => measures.has_unions = true,
            _ => {}
        }
    }
    let longest = longest_path(subs, super::ROOT, &mut vec![Visit::Unseen; subs.len()]);
    measures.recursive = longest.is_none();
    measures.depth = longest.unwrap_or(usize::MAX).min(chain * (DEEPEST + 1));
    Ok(measures)
}

/// How many subschemas apply to a value through this one, and the longest chain of them.
fn spread(
    subs: &mut [Sub],
    id: Id,
    visits: &mut [Visit<(usize, usize)>],
) -> Result<(usize, usize), (Id, String)> {
    match visits[id] {
        Visit::Done(spread) => return Ok(spread),
        Visit::Open => {
            return Err((
                id,
                "is circular: it comes back to itself without going into a property or an item"
                    .to_owned(),
            ));
        }
        Visit::Unseen => visits[id] = Visit::Open,
    }
    let (mut width, mut length) = (1_usize, 0);
    for next in subs[id]
        .rules
        .iter()
        .flat_map(Rule::in_place)
        .collect::<Vec<_>>()
    {
        let below = budget::deeper(|| spread(subs, next, visits))?;
        width = width.saturating_add(below.0);
        length = length.max(below.1);
    }
    subs[id].types = subs[id]
        .rules
        .iter()
        .fold(Types::ANY, |types, rule| types & admitted(subs, rule));
    visits[id] = Visit::Done((width, length + 1));
    Ok((width, length + 1))
}

fn admitted(subs: &[Sub], rule: &Rule) -> Types {
    match rule {
        Rule::False => Types::NONE,
        // Zod 3 writes "undefined" as `{"not": {}}`.
        Rule::Not(id) if subs[*id].rules.is_empty() => Types::NONE,
        Rule::Type { types, .. } => *types,
        Rule::Among(_, values) => values.iter().map(Types::of_value).collect(),
        Rule::Also(id) => subs[*id].types,
        Rule::Union(union) => union.branches.iter().map(|id| subs[*id].types).collect(),
        _ => Types::ANY,
    }
}

/// None if the schema is recursive.
fn longest_path(subs: &[Sub], id: Id, visits: &mut [Visit<usize>]) -> Option<usize> {
    match visits[id] {
        Visit::Done(length) => return Some(length),
        Visit::Open => return None,
        Visit::Unseen => visits[id] = Visit::Open,
    }
    let mut length = 0;
    for next in subs[id]
        .rules
        .iter()
        .flat_map(|rule| [rule.in_place(), rule.below()])
        .flatten()
    {
        length = length.max(budget::deeper(|| longest_path(subs, next, visits))?);
    }
    visits[id] = Visit::Done(length + 1);
    Some(length + 1)
}
