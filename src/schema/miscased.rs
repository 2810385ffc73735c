//! Keys that differ from a schema's names only in letter case.
//!
//! No keyword for `amount` applies to `Amount`, but an executor whose decoder ignores case, as Go's
//! does, may read it in place of the value that was checked.

use jsonschema::json::Node as _;

use super::{
    budget,
    graph::{Graph, Id, ROOT, Rule, Subschema},
    params::{Message, Reason},
    report::{Issue, Path, quoted},
    text::{self, Node},
};

/// The first such key in `value`, at any depth. The first of `graphs` that knows a name says how it
/// is spelt. The answer means nothing if the budget has run out.
pub fn miscased_key(graphs: &[&Graph], value: Node) -> Option<Issue> {
    let roots = graphs.iter().map(|graph| Applicable::of(graph, [ROOT]));
    find_below(&roots.collect::<Vec<_>>(), value, &Path::Root)
}

/// Every subschema of one graph that may apply to one value.
struct Applicable<'g> {
    graph: &'g Graph,
    subschemas: Vec<&'g Subschema>,
}

impl<'g> Applicable<'g> {
    fn of(graph: &'g Graph, ids: impl IntoIterator<Item = Id>) -> Self {
        let subschemas = graph.applying(ids).collect();
        Self { graph, subschemas }
    }

    fn rules(&self) -> impl Iterator<Item = &'g Rule> {
        self.subschemas
            .iter()
            .flat_map(|subschema| &subschema.rules)
    }

    fn names(&self) -> Vec<&'g str> {
        let mut names = Vec::new();
        for rule in self.rules() {
            match rule {
                Rule::Properties(all) => names.extend(all.iter().map(|(name, _)| name)),
                Rule::Required(all) => names.extend(all),
                Rule::DependentRequired(_, name, needs) => names.extend(needs.iter().chain([name])),
                Rule::DependentSchema(name, _) => names.push(name),
                _ => {}
            }
        }
        names.into_iter().map(|name| &**name).collect()
    }

    fn member(&self, key: &str) -> Self {
        let mut ids = Vec::new();
        for subschema in &self.subschemas {
            let before = ids.len();
            ids.extend(subschema.declared(key));
            if ids.len() == before {
                ids.extend(subschema.rules.iter().filter_map(|rule| match rule {
                    Rule::AdditionalProperties(id) | Rule::UnevaluatedProperties(id) => Some(id),
                    _ => None,
                }));
            }
        }
        Self::of(self.graph, ids)
    }

    fn item(&self, index: usize) -> Self {
        let ids = self.rules().filter_map(|rule| match rule {
            Rule::UnevaluatedItems(id) | Rule::Contains { schema: id, .. } => Some(*id),
            other => other.item(index),
        });
        Self::of(self.graph, ids)
    }
}

fn find_below(places: &[Applicable], value: Node, path: &Path) -> Option<Issue> {
    if places.iter().all(|place| place.subschemas.is_empty()) {
        return None;
    }
    let names: Vec<_> = places.iter().map(Applicable::names).collect();
    let cost = names.iter().map(Vec::len).sum();
    let miscased = |key: &str| {
        let spelling = |names: &Vec<&str>| match names.contains(&key) {
            true => Some(None),
            false => (names.iter().find(|name| is_same_but_for_case(name, key)))
                .map(|name| Some((*name).to_owned())),
        };
        let name = names.iter().find_map(spelling)??;
        let message = format!(
            "must NOT have property {}: it differs from {} only in letter case",
            quoted(key),
            quoted(&name)
        );
        let message = Message::because(Reason::LetterCase, message)
            .with_key("propertyName", key)
            .with_key("meant", &name);
        Some(Issue::new(path.pointer(), "propertyNames", message))
    };
    let within =
        |inner: Node, path: Path, step: &dyn for<'g> Fn(&Applicable<'g>) -> Applicable<'g>| {
            (inner.as_object().is_some() || inner.as_array().is_some()).then_some(())?;
            let places: Vec<_> = places.iter().map(step).collect();
            budget::grow_stack(|| find_below(&places, inner, &path))
        };
    for (key, member) in text::members(value).take_while(|_| budget::spend(cost)) {
        let below = || within(member, Path::Key(path, &key), &|place| place.member(&key));
        if let found @ Some(_) = miscased(&key).or_else(below) {
            return found;
        }
    }
    let items = text::elements(value).take_while(|_| budget::spend(cost));
    (items.enumerate())
        .find_map(|(at, item)| within(item, Path::Index(path, at), &|place| place.item(at)))
}

pub fn is_same_but_for_case(one: &str, other: &str) -> bool {
    match one.is_ascii() && other.is_ascii() {
        true => one.eq_ignore_ascii_case(other),
        false => caseless(one).eq(caseless(other)),
    }
}

/// Folds case through upper and then lower case, because decoders also match `ſ` to `s`, the Kelvin
/// sign to `k`, and `İ` to `i`.
fn caseless(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .flat_map(char::to_uppercase)
        .filter_map(|letter| letter.to_lowercase().next())
}
