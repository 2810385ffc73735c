//! The stricter reading of a schema that lets a call skip approval.
//!
//! JSON Schema passes whatever a keyword does not apply to: a missing property, or a string where
//! there is a `maximum`. Here a value must also have everything that the schema talks about.

use jsonschema::json::{Array, Node as _};

use super::{
    budget,
    explain::Walker,
    graph::{Id, ROOT, Rule, Subschema, Types, Union},
    text::{self, Node},
};

/// Whether a value that is valid has all that the schema names.
pub fn has_all_named(walker: &Walker, value: Node) -> bool {
    !walker.graph.measures.dynamic
        && Named {
            walker,
            everywhere: false,
        }
        .has(ROOT, value)
}

#[derive(Clone, Copy)]
struct Named<'w> {
    walker: &'w Walker<'w>,
    /// Set under `not`, `if` and `maxContains`, where a failure can lead to a match. Every branch
    /// of a union is then checked.
    everywhere: bool,
}

impl Named<'_> {
    fn strictly(self) -> Self {
        Self {
            everywhere: true,
            ..self
        }
    }

    fn has(self, id: Id, value: Node) -> bool {
        let subschema = &self.walker.graph[id];
        budget::spend(1)
            && budget::grow_stack(|| {
                subschema
                    .rules
                    .iter()
                    .all(|rule| self.has_for(subschema, rule, value))
            })
    }

    fn has_for(self, subschema: &Subschema, rule: &Rule, value: Node) -> bool {
        let present = |name: &str| {
            budget::spend_on(text::bytes(value).len()) && text::member(value, name).is_some()
        };
        // A keyword for one type ignores values of other types. Accept another type only if the
        // schema's `type` lists both.
        let is = |wanted: Types| {
            let lists_both = |rule: &Rule| matches!(rule, Rule::Type { types, .. } if types.intersects(wanted) && types.intersects(Types::of(value)));
            wanted.intersects(Types::of(value)) || subschema.rules.iter().any(lists_both)
        };
        match rule {
            Rule::False | Rule::Type { .. } => true,
            // `"5"` is not `5` and `["rm"]` is not `"rm"`, but an executor may read them so.
            Rule::Enum(_, values) => {
                !self.everywhere
                    || values.iter().all(|other| other.is_null())
                    || values
                        .iter()
                        .any(|other| same_kind(Types::of_value(other), Types::of(value)))
            }
            Rule::Bound(..) | Rule::MultipleOf(_) => is(Types::NUMBER),
            Rule::Pattern(_) | Rule::Format(_) => is(Types::STRING),
            Rule::Size(size, _) => is(size.of),
            Rule::UniqueItems => is(Types::ARRAY),
            Rule::Required(names) => names.iter().all(|name| present(name)),
            Rule::DependentRequired(_, name, needs) => {
                present(name) && needs.iter().all(|need| present(need))
            }
            Rule::DependentSchema(name, id) => present(name) && self.has(*id, value),
            Rule::Properties(properties) => properties.iter().all(|(name, id)| {
                text::member(value, name).is_some_and(|member| self.has(*id, member))
            }),
            Rule::PatternProperties(patterns) => {
                let has = |key: &str, member| {
                    patterns
                        .iter()
                        .all(|(pattern, id)| !pattern.is_match(key) || self.has(*id, member))
                };
                is(Types::OBJECT) && text::members(value).all(|(key, member)| has(&key, member))
            }
            Rule::AdditionalProperties(id) | Rule::UnevaluatedProperties(id) => {
                is(Types::OBJECT)
                    && text::members(value)
                        .all(|(key, member)| subschema.declares(&key) || self.has(*id, member))
            }
            Rule::PropertyNames(_) => is(Types::OBJECT),
            Rule::PrefixItems(ids) => value.as_array().is_some_and(|array| {
                array.len() >= ids.len()
                    && array
                        .elements()
                        .zip(ids)
                        .all(|(item, id)| self.has(*id, item))
            }),
            Rule::Items(_, start, id) => {
                is(Types::ARRAY)
                    && text::elements(value)
                        .skip(*start)
                        .all(|item| self.has(*id, item))
            }
            Rule::Contains {
                schema,
                max: Some(_),
                ..
            } => {
                is(Types::ARRAY)
                    && text::elements(value).all(|item| self.strictly().has(*schema, item))
            }
            Rule::UnevaluatedItems(id) | Rule::Contains { schema: id, .. } => {
                is(Types::ARRAY) && text::elements(value).all(|item| self.has(*id, item))
            }
            Rule::AllOf(id) => self.has(*id, value),
            Rule::Not(id) => self.strictly().has(*id, value),
            Rule::If { test, .. } => {
                self.strictly().has(*test, value)
                    && self
                        .walker
                        .consequence(rule, value)
                        .is_none_or(|id| self.has(id, value))
            }
            Rule::Union(union) => self.has_for_union(union, value),
        }
    }

    fn has_for_union(self, union: &Union, value: Node) -> bool {
        let mut branches = union.branches.iter().copied();
        if self.everywhere {
            return branches.all(|id| self.has(id, value));
        }
        let passes = |id: Id| self.walker.passes(id, value);
        // A `oneOf` matches only if the other branches fail. They must not fail merely because a
        // property is missing, or leaving it out would skip approval.
        let fails_conclusively =
            |id: Id| self.contradicts(id, value) || self.strictly().has(id, value);
        branches.clone().any(|id| passes(id) && self.has(id, value))
            && (!union.exclusive || branches.all(|id| passes(id) || fails_conclusively(id)))
    }

    /// Whether the value's type, or a scalar member such as a tag, rules the branch out.
    fn contradicts(self, branch: Id, value: Node) -> bool {
        let graph = self.walker.graph;
        let rejects = |(name, id): &(Box<str>, Id)| {
            text::member(value, name).is_some_and(|member| {
                !Types::of(member).intersects(Types::OBJECT | Types::ARRAY)
                    && !self.walker.passes(*id, member)
            })
        };
        !graph[branch].types.intersects(Types::of(value))
            || (graph.conjoined(branch).flat_map(Subschema::properties)).any(rejects)
    }
}

fn same_kind(a: Types, b: Types) -> bool {
    a == b || a.intersects(Types::NUMBER) && b.intersects(Types::NUMBER)
}
