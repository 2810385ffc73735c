//! Estimates a schema's cost from the schema alone, and rejects references that would make it too
//! costly.

use super::{Id, ROOT, Rule, Subschema, Types};
use crate::schema::{budget, text::MAX_NESTING};

/// Subschemas that may apply to one value, with references expanded.
const MAX_WIDTH: usize = 100_000;
/// Subschemas that may apply to one value in a chain, each reached through the one before.
const MAX_CHAIN_LENGTH: usize = 128;

/// Subschemas on one path of references. The validator compiles such a path in quadratic time.
const MAX_PATH_LENGTH: usize = 4096;

/// Why a schema's references cannot be followed. Each message follows "$ref '…' ".
#[derive(Debug, thiserror::Error)]
pub enum ReferenceError {
    #[error("is circular: it comes back to itself without going into a property or an item")]
    Circular,
    #[error("expands to more than {MAX_WIDTH} subschemas for one value")]
    TooWide,
    #[error("leads through more than {MAX_CHAIN_LENGTH} subschemas for one value")]
    ChainTooLong,
    #[error("leads through more than {MAX_PATH_LENGTH} subschemas")]
    PathTooLong,
}

#[derive(Default)]
pub struct Measures {
    /// The most subschemas that apply to one value.
    pub width: usize,
    /// The most subschemas that are ever being applied at once.
    pub depth: usize,
    /// Subschemas with every reference expanded; `None` if the schema is recursive.
    pub expanded: Option<usize>,
    /// Whether there is a `$dynamicRef` or `$recursiveRef`, whose target depends on the path to it.
    pub dynamic: bool,
    pub backtracks: bool,
    pub matches_keys: bool,
    pub has_conditions: bool,
    pub pattern_bytes: usize,
}

#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    Open,
    /// A count of subschemas, and the length of the longest path among them.
    Done((usize, usize)),
}

/// Also narrows each subschema's `types`. An error comes with the subschema that has it.
pub fn measure(subschemas: &mut [Subschema]) -> Result<Measures, (Id, ReferenceError)> {
    let mut measures = Measures::default();
    let mut spreads = vec![Visit::Unseen; subschemas.len()];
    let mut chain = 0;
    for id in 0..subschemas.len() {
        let (width, length) = spread(subschemas, id, &mut spreads)?;
        if width > MAX_WIDTH {
            return Err((id, ReferenceError::TooWide));
        }
        if length > MAX_CHAIN_LENGTH {
            return Err((id, ReferenceError::ChainTooLong));
        }
        measures.width = measures.width.max(width);
        chain = chain.max(length);
    }
    for rule in subschemas.iter().flat_map(|subschema| &subschema.rules) {
        match rule {
            Rule::Pattern(pattern) => measures.backtracks |= pattern.backtracks(),
            Rule::PatternProperties(patterns) => {
                measures.matches_keys = true;
                measures.backtracks |= patterns.iter().any(|(pattern, _)| pattern.backtracks());
            }
            Rule::If { .. } | Rule::DependentSchema(..) => measures.has_conditions = true,
            _ => {}
        }
    }
    let (count, length) = extent(subschemas, ROOT, &mut vec![Visit::Unseen; subschemas.len()]);
    if length > MAX_PATH_LENGTH {
        return Err((ROOT, ReferenceError::PathTooLong));
    }
    measures.expanded = (count < usize::MAX).then_some(count);
    measures.depth = measures
        .expanded
        .map_or(chain * (MAX_NESTING + 1), |_| length);
    Ok(measures)
}

/// How many subschemas apply to a value through this one, and the longest chain of them.
fn spread(
    subschemas: &mut [Subschema],
    id: Id,
    visits: &mut [Visit],
) -> Result<(usize, usize), (Id, ReferenceError)> {
    if let Visit::Done(spread) = visits[id] {
        return Ok(spread);
    }
    visits[id] = Visit::Open;
    let mut found = (1, 1);
    for next in subschemas[id]
        .rules
        .iter()
        .flat_map(Rule::in_place)
        .collect::<Vec<_>>()
    {
        // Blame the reference that closes the circle, not the union that it comes back to.
        if matches!(visits[next], Visit::Open) {
            return Err((id, ReferenceError::Circular));
        }
        found = with_branch(
            found,
            budget::grow_stack(|| spread(subschemas, next, visits))?,
        );
    }
    subschemas[id].types = subschemas[id].rules.iter().fold(Types::ANY, |types, rule| {
        types & allowed_types(subschemas, rule)
    });
    visits[id] = Visit::Done(found);
    Ok(found)
}

fn allowed_types(subschemas: &[Subschema], rule: &Rule) -> Types {
    match rule {
        Rule::False => Types::NONE,
        // Zod 3 writes "undefined" as `{"not": {}}`.
        Rule::Not(id) if subschemas[*id].rules.is_empty() => Types::NONE,
        Rule::Type { types, .. } => *types,
        Rule::Enum(_, values) => values.iter().map(Types::of_value).collect(),
        Rule::AllOf(id) => subschemas[*id].types,
        Rule::Union(union) => union
            .branches
            .iter()
            .map(|id| subschemas[*id].types)
            .collect(),
        _ => Types::ANY,
    }
}

/// How many subschemas lie below this one, and the longest path. A cycle saturates the count.
fn extent(subschemas: &[Subschema], id: Id, visits: &mut [Visit]) -> (usize, usize) {
    match visits[id] {
        Visit::Done(extent) => return extent,
        Visit::Open => return (usize::MAX, 0),
        Visit::Unseen => visits[id] = Visit::Open,
    }
    let mut found = (1, 1);
    for next in subschemas[id]
        .rules
        .iter()
        .flat_map(|rule| [rule.in_place(), rule.below()])
        .flatten()
    {
        found = with_branch(
            found,
            budget::grow_stack(|| extent(subschemas, next, visits)),
        );
    }
    visits[id] = Visit::Done(found);
    found
}

fn with_branch((count, length): (usize, usize), branch: (usize, usize)) -> (usize, usize) {
    (count.saturating_add(branch.0), length.max(branch.1 + 1))
}
