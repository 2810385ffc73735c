//! Explains a failed `anyOf` or `oneOf` by the branch that the value was most likely meant for.

use std::cmp::Reverse;

use jsonschema::json::Node as _;

use super::{Issues, Walker, containers::member, listing, wording, wrong_type::choices};
use crate::schema::{
    budget,
    graph::{Id, Subschema, Types, Union},
    params::Message,
    report::{Path, quoted},
    shape::Shape,
    text::{self, Node},
    topic::{Clue, Topic},
};

/// A property for which every branch lists its own values, and each branch's schema for it.
type Tag<'g> = (&'g str, Vec<Id>);

impl<'g> Walker<'g> {
    pub(super) fn union(
        &self,
        id: Id,
        union: &Union,
        value: Node,
        path: &Path,
        issues: &mut Issues,
    ) {
        let kind = Types::of(value);
        let fitting = union
            .branches
            .iter()
            .copied()
            .filter(|id| self.graph[*id].types.intersects(kind));
        let mut passing = fitting.clone().filter(|id| self.passes(*id, value));
        match passing.next() {
            Some(first) => {
                if union.exclusive
                    && let Some(second) = passing.next()
                {
                    issues.add(path, "oneOf", || {
                        wording::several(self.graph, union, [first, second])
                    });
                }
            }
            None if issues.wants_only_one_more() => issues.count += 1,
            None => {
                let before = issues.count;
                self.explain(id, union, fitting.collect(), value, path, issues);
                // A count of zero would say that the value passes.
                if issues.count == before && issues.listed.is_empty() {
                    issues.count += 1;
                }
            }
        }
    }

    fn explain(
        &self,
        id: Id,
        union: &Union,
        mut branches: Vec<Id>,
        value: Node,
        path: &Path,
        issues: &mut Issues,
    ) {
        let graph = self.graph;
        if branches.is_empty() {
            let (keyword, words) = wording::unmatched(union);
            return issues.add(path, keyword, || Message::new(words));
        }
        let listing = graph.listed_by_all(branches.iter().copied());
        if listing.is_some_and(|values| !values.iter().any(|allowed| value.equals_value(allowed))) {
            return issues.add(path, "enum", || {
                let (values, others) = choices(graph, id);
                wording::choice(&values, others, value)
            });
        }
        if branches.len() > 1
            && value.as_object().is_some()
            && !self.discriminate(union, &mut branches, value, path, issues)
        {
            return;
        }
        if branches.len() > 1 {
            branches = self.nearest(&branches, value);
        }
        match branches[..] {
            [_, _, ..] if issues.has_room() && !issues.is_alternative => {
                self.tie(union, &branches, value, path, issues);
            }
            [closest, ..] => self.apply(closest, value, path, issues),
            [] => {}
        }
    }

    /// Keeps the branches that the object's tags allow. False if a tag itself is the issue.
    fn discriminate(
        &self,
        union: &Union,
        branches: &mut Vec<Id>,
        object: Node,
        path: &Path,
        issues: &mut Issues,
    ) -> bool {
        let tags = self.tags(branches);
        let mut allowed = branches.clone();
        for (name, schemas) in &tags {
            let Some(tag) = text::member(object, name) else {
                continue;
            };
            let agreeing = branches
                .iter()
                .zip(schemas)
                .filter(|(id, schema)| self.passes(**schema, tag) && allowed.contains(id));
            let agreeing: Vec<Id> = agreeing.map(|(id, _)| *id).collect();
            if !agreeing.is_empty() {
                allowed = agreeing;
            }
        }
        let mapped = || {
            let is_named = |name: &str, tag: &str| {
                text::member(object, name)
                    .and_then(|value| value.as_string())
                    .is_some_and(|value| value == tag)
            };
            union
                .mapping
                .iter()
                .find(|(name, tag, _)| is_named(name, tag))
                .map(|(.., id)| vec![*id])
        };
        if let Some(narrowed) = (allowed.len() < branches.len())
            .then_some(allowed)
            .or_else(mapped)
        {
            *branches = narrowed;
            return true;
        }
        for (name, schemas) in &tags {
            let values = || {
                self.graph
                    .listed_by_all(schemas.iter().copied())
                    .unwrap_or_default()
            };
            let is_required = |id: &Id| self.graph.describing(*id).any(|it| it.requires(name));
            match text::member(object, name) {
                Some(tag) if !schemas.iter().any(|schema| self.passes(*schema, tag)) => {
                    issues.add(&Path::Key(path, name), "enum", || {
                        wording::among(&values(), tag)
                    });
                }
                None if branches.iter().all(is_required) => {
                    issues.add(path, "required", || {
                        Message::new(format!("must have required property {}", quoted(name)))
                            .with_key("missingProperty", name)
                            .and(listing::values(&values(), None).between(" (one of ", ")"))
                            .about(Topic::Missing((*name).to_owned(), Clue::default()))
                    });
                }
                _ => continue,
            }
            return false;
        }
        true
    }

    /// The properties that tell the branches apart. Those with the fewest values come first,
    /// because a `const` is more selective than an `enum`.
    fn tags(&self, branches: &[Id]) -> Vec<Tag<'g>> {
        let graph = self.graph;
        let listing = |branch: Id, name: &str| {
            graph
                .describing(branch)
                .filter_map(|subschema| subschema.property(name))
                .find(|id| graph.listed(*id).is_some())
        };
        let names = branches
            .iter()
            .take(1)
            .flat_map(|first| graph.describing(*first))
            .flat_map(Subschema::properties);
        let mut tags: Vec<Tag> = names
            .take_while(|_| budget::spend(branches.len()))
            .filter_map(|(name, _)| {
                Some((
                    &**name,
                    branches
                        .iter()
                        .map(|branch| listing(*branch, name))
                        .collect::<Option<Vec<_>>>()?,
                ))
            })
            .filter(|(_, schemas)| {
                schemas
                    .windows(2)
                    .any(|pair| graph.listed(pair[0]) != graph.listed(pair[1]))
            })
            .collect();
        tags.sort_by_cached_key(|(_, schemas)| {
            graph
                .listed_by_all(schemas.iter().copied())
                .map_or(0, |values| values.len())
        });
        tags
    }

    /// The branches of the best rank, those with the fewest issues first.
    fn nearest(&self, branches: &[Id], value: Node) -> Vec<Id> {
        let ranked = branches.iter().map(|id| {
            let distance = self.distance(*id, value);
            (self.rank(*id, value, distance), distance, *id)
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|(rank, distance, _)| (*rank, *distance));
        let best = ranked
            .chunk_by(|a, b| a.0 == b.0)
            .next()
            .unwrap_or_default();
        best.iter().map(|(.., id)| *id).collect()
    }

    /// The branch that knows most of the keys sent comes first, then the one that finds the least
    /// wrong with them. That a branch needs fewer keys is no sign that it was meant.
    fn rank(&self, branch: Id, value: Node, distance: usize) -> (Reverse<usize>, usize) {
        let shape = Shape::of(self.graph, &[branch]);
        let keys = text::members(value).take(100);
        let known = keys.filter(|(key, _)| shape.knows(key)).count();
        let required = self.graph.conjoined(branch).flat_map(Subschema::required);
        let absent =
            required.filter(|name| value.as_object().is_some() && member(value, name).is_none());
        (Reverse(known), distance.saturating_sub(absent.count()))
    }

    fn distance(&self, branch: Id, value: Node) -> usize {
        self.memoized(&self.distances, branch, value, || {
            self.count(branch, value, 32)
        })
    }
}
