//! What a schema may expect at one place, whichever branch of its unions applies.
//!
//! This guides messages and repairs. It never decides that a value is valid.

use super::graph::{Graph, Id, Rule, Subschema, Types};

pub struct Shape<'g> {
    graph: &'g Graph,
    parts: Vec<&'g Subschema>,
    pub types: Types,
}

impl<'g> Shape<'g> {
    pub fn of(graph: &'g Graph, ids: &[Id]) -> Self {
        // A subschema that says nothing of the type usually stands beside one that does.
        let typed = ids.iter().map(|id| graph[*id].types);
        let typed = typed.filter(|types| *types != Types::ANY);
        Self {
            graph,
            parts: ids.iter().flat_map(|id| graph.describing(*id)).collect(),
            types: typed.reduce(|a, b| a | b).unwrap_or(Types::ANY),
        }
    }

    /// The names of the properties, some perhaps more than once.
    pub fn names(&self) -> impl Iterator<Item = &'g str> + Clone {
        self.parts.iter().flat_map(|part| part.names())
    }

    pub fn knows(&self, key: &str) -> bool {
        self.parts.iter().any(|part| part.knows(key))
    }

    pub fn member(&self, key: &str) -> Self {
        let mut ids: Vec<_> = (self.parts.iter())
            .flat_map(|part| part.declared(key))
            .collect();
        if ids.is_empty() {
            ids.extend(self.parts.iter().filter_map(|part| part.additional()));
        }
        Self::of(self.graph, &ids)
    }

    pub fn item(&self, index: usize) -> Self {
        let ids: Vec<_> = self.rules().filter_map(|rule| rule.item(index)).collect();
        Self::of(self.graph, &ids)
    }

    fn rules(&self) -> impl Iterator<Item = &'g Rule> {
        self.parts.iter().flat_map(|part| &part.rules)
    }
}
