//! What a schema declares about a place in the arguments.

use super::{
    graph::{Graph, Id, ROOT, Rule},
    nearest::meant,
};

/// One step from a value to a part of it.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Step {
    Key(String),
    /// Any item of an array.
    Item,
}

/// Why valid arguments may have nothing at a place.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Gap {
    /// With the name that was probably meant.
    Unnamed(Option<String>),
    Optional,
}

/// The gaps along `path`, each with the number of steps that lead to it.
pub fn gaps(graph: &Graph, path: &[Step]) -> Vec<(usize, Gap)> {
    let (mut gaps, mut ids) = (Vec::new(), vec![ROOT]);
    for (steps, step) in (1..).zip(path) {
        let describing = || ids.iter().flat_map(|id| graph.describing(*id));
        ids = match step {
            Step::Item => (describing().flat_map(|subschema| &subschema.rules))
                .flat_map(|rule| match rule {
                    Rule::PrefixItems(ids) => ids.clone(),
                    Rule::Items(_, _, id) => vec![*id],
                    _ => Vec::new(),
                })
                .collect(),
            Step::Key(key) => {
                let below: Vec<_> = describing().flat_map(|it| it.declared(key)).collect();
                match (ids.iter().any(|id| requires(graph, *id, key)), &below[..]) {
                    (true, _) => {}
                    (false, [_, ..]) => gaps.push((steps, Gap::Optional)),
                    (false, []) => {
                        let names = describing().flat_map(|subschema| subschema.properties());
                        let near = meant(key, names.map(|(name, _)| &**name));
                        gaps.push((steps, Gap::Unnamed(near.map(String::from))));
                        break;
                    }
                }
                below
            }
        };
    }
    gaps
}

/// Whether every valid object has `key`. What only some branches of a union require does not count.
fn requires(graph: &Graph, id: Id, key: &str) -> bool {
    graph.conjoined(id).any(|it| it.requires(key))
}

/// Whether `name` is a property anywhere in the schema.
pub fn has_property(graph: &Graph, name: &str) -> bool {
    (0..graph.len()).any(|id| graph[id].property(name).is_some())
}
