//! A schema with its references resolved, in one form for all drafts.
//!
//! Explanations, repairs and `approval.unless` read this; the validator does not. Rules keep the
//! order in which they were written. Cycles that stay on the same value are rejected when the graph
//! is built, so a walk over one value always ends.

mod build;
mod keywords;
mod locate;
mod measure;
mod types;

use std::sync::Arc;

use serde_json::Value;

use super::{budget, engine::Format, pattern::Pattern};
pub use build::build;
pub use locate::find;
pub use measure::Measures;
pub use types::Types;

pub type Id = usize;
pub const ROOT: Id = 0;

pub struct Graph {
    subschemas: Vec<Subschema>,
    pub measures: Measures,
}

#[derive(Default)]
pub struct Subschema {
    pub rules: Vec<Rule>,
    /// The types that can pass, counting every subschema that applies to the same value.
    pub types: Types,
    /// Whether its annotations say that a string holds JSON; none if they do not tell.
    pub holds_json: Option<bool>,
}

pub enum Rule {
    False,
    /// The types as written, and whether `1.0` is no integer (draft 4).
    Type {
        names: Box<str>,
        types: Types,
        by_spelling: bool,
    },
    /// `enum` or `const`.
    Enum(&'static str, Vec<Value>),
    Bound(Bound, Box<str>),
    MultipleOf(Box<str>),
    Size(Size, u64),
    Pattern(Arc<Pattern>),
    Format(Format),
    Required(Vec<Box<str>>),
    Properties(Vec<(Box<str>, Id)>),
    PatternProperties(Vec<(Arc<Pattern>, Id)>),
    AdditionalProperties(Id),
    UnevaluatedProperties(Id),
    PropertyNames(Id),
    /// The keyword, a property, and the properties that are required when it is present.
    DependentRequired(&'static str, Box<str>, Vec<Box<str>>),
    DependentSchema(Box<str>, Id),
    PrefixItems(Vec<Id>),
    /// The keyword, the index that it starts at, and the schema.
    Items(&'static str, usize, Id),
    UnevaluatedItems(Id),
    Contains {
        schema: Id,
        min: u64,
        max: Option<u64>,
        evaluates: bool,
    },
    UniqueItems,
    /// A reference, or one entry of `allOf`.
    AllOf(Id),
    Union(Box<Union>),
    Not(Id),
    If {
        test: Id,
        then: Option<Id>,
        otherwise: Option<Id>,
    },
}

pub struct Union {
    /// `oneOf` rather than `anyOf`.
    pub exclusive: bool,
    pub branches: Vec<Id>,
    pub mapping: Mapping,
}

/// From OpenAPI's `discriminator`: a property, a value of it, and the branch that it names.
pub type Mapping = Vec<(Box<str>, Box<str>, Id)>;

#[derive(Clone, Copy)]
pub struct Bound {
    pub upper: bool,
    pub exclusive: bool,
}

impl Bound {
    pub fn keyword(self) -> &'static str {
        match (self.upper, self.exclusive) {
            (false, false) => "minimum",
            (false, true) => "exclusiveMinimum",
            (true, false) => "maximum",
            (true, true) => "exclusiveMaximum",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Size {
    pub keyword: &'static str,
    pub of: Types,
}

impl Size {
    pub fn is_upper(self) -> bool {
        self.keyword.starts_with("max")
    }
}

impl Rule {
    /// The subschemas that apply to the same value as this rule.
    pub fn in_place(&self) -> Vec<Id> {
        match self {
            Self::AllOf(id) | Self::Not(id) | Self::DependentSchema(_, id) => vec![*id],
            Self::Union(union) => union.branches.clone(),
            Self::If {
                test,
                then,
                otherwise,
            } => [Some(*test), *then, *otherwise]
                .into_iter()
                .flatten()
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The subschema that this rule gives the item at `index`.
    pub fn item(&self, index: usize) -> Option<Id> {
        match self {
            Self::PrefixItems(ids) => ids.get(index).copied(),
            Self::Items(_, start, id) => (index >= *start).then_some(*id),
            _ => None,
        }
    }

    /// The subschemas that apply to members, keys or items.
    fn below(&self) -> Vec<Id> {
        match self {
            Self::Properties(properties) => properties.iter().map(|(_, id)| *id).collect(),
            Self::PatternProperties(patterns) => patterns.iter().map(|(_, id)| *id).collect(),
            Self::PrefixItems(ids) => ids.clone(),
            Self::AdditionalProperties(id)
            | Self::UnevaluatedProperties(id)
            | Self::PropertyNames(id)
            | Self::Items(_, _, id)
            | Self::UnevaluatedItems(id)
            | Self::Contains { schema: id, .. } => vec![*id],
            _ => Vec::new(),
        }
    }
}

impl Subschema {
    pub fn properties(&self) -> &[(Box<str>, Id)] {
        let found = self.rules.iter().find_map(|rule| match rule {
            Rule::Properties(all) => Some(&all[..]),
            _ => None,
        });
        found.unwrap_or_default()
    }

    pub fn required(&self) -> &[Box<str>] {
        let found = self.rules.iter().find_map(|rule| match rule {
            Rule::Required(all) => Some(&all[..]),
            _ => None,
        });
        found.unwrap_or_default()
    }

    pub fn patterns(&self) -> &[(Arc<Pattern>, Id)] {
        let found = self.rules.iter().find_map(|rule| match rule {
            Rule::PatternProperties(all) => Some(&all[..]),
            _ => None,
        });
        found.unwrap_or_default()
    }

    /// The subschema of `additionalProperties`.
    pub fn additional(&self) -> Option<Id> {
        self.rules.iter().find_map(|rule| match rule {
            Rule::AdditionalProperties(id) => Some(*id),
            _ => None,
        })
    }

    /// The names in `properties` and in `required`, some perhaps twice.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let declared = self.properties().iter().map(|(name, _)| name);
        declared.chain(self.required()).map(|name| &**name)
    }

    pub fn property(&self, name: &str) -> Option<Id> {
        let properties = self.properties();
        budget::spend(properties.len() / 4);
        properties
            .iter()
            .find_map(|(known, id)| (**known == *name).then_some(*id))
    }

    /// The subschemas that `properties` and `patternProperties` give this key.
    pub fn declared(&self, key: &str) -> impl Iterator<Item = Id> {
        let by_pattern = self
            .patterns()
            .iter()
            .filter(|(pattern, _)| pattern.is_match(key));
        self.property(key)
            .into_iter()
            .chain(by_pattern.map(|(_, id)| *id))
    }

    pub fn declares(&self, key: &str) -> bool {
        self.declared(key).next().is_some()
    }

    pub fn requires(&self, key: &str) -> bool {
        self.required().iter().any(|name| **name == *key)
    }

    pub fn knows(&self, key: &str) -> bool {
        self.declares(key) || self.requires(key)
    }

    pub fn is_false(&self) -> bool {
        matches!(self.rules[..], [Rule::False])
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Subschema;

    fn index(&self, id: Id) -> &Subschema {
        &self.subschemas[id]
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.subschemas.len()
    }

    /// Adds `id` to `found`, and every subschema that `follow` leads to from there.
    fn gather(&self, id: Id, found: &mut Vec<Id>, follow: fn(&Rule) -> bool) {
        if budget::spend(found.len() / 16) && !found.contains(&id) {
            found.push(id);
            for next in self[id]
                .rules
                .iter()
                .filter(|rule| follow(rule))
                .flat_map(Rule::in_place)
            {
                self.gather(next, found, follow);
            }
        }
    }

    /// Adds `id` to `found`, with the subschemas that always apply together with it.
    pub fn conjoin(&self, id: Id, found: &mut Vec<Id>) {
        self.gather(id, found, |rule| matches!(rule, Rule::AllOf(_)));
    }

    /// `id` and the subschemas that always apply together with it.
    pub fn conjoined(&self, id: Id) -> impl Iterator<Item = &Subschema> {
        let mut found = Vec::new();
        self.conjoin(id, &mut found);
        found.into_iter().map(|id| &self[id])
    }

    /// `id` and the subschemas that may describe the same value.
    pub fn describing(&self, id: Id) -> impl Iterator<Item = &Subschema> + Clone {
        let mut found = Vec::new();
        self.gather(id, &mut found, |rule| !matches!(rule, Rule::Not(_)));
        found.into_iter().map(|id| &self[id])
    }

    /// `ids` and every subschema that may be applied to the same value, even under `not`.
    pub fn applying(&self, ids: impl IntoIterator<Item = Id>) -> impl Iterator<Item = &Subschema> {
        let mut found = Vec::new();
        for id in ids {
            self.gather(id, &mut found, |_| true);
        }
        found.into_iter().map(|id| &self[id])
    }

    /// The values that `id` lists, if it accepts no others.
    pub fn listed(&self, id: Id) -> Option<Vec<&Value>> {
        budget::spend(1).then_some(())?;
        self[id].rules.iter().find_map(|rule| match rule {
            Rule::Enum(_, values) => Some(values.iter().collect()),
            Rule::Type {
                types: Types::NULL, ..
            } => Some(vec![&Value::Null]),
            Rule::AllOf(other) => self.listed(*other),
            Rule::Union(union) => self.listed_by_all(union.branches.iter().copied()),
            _ => None,
        })
    }

    pub fn listed_by_all(&self, ids: impl Iterator<Item = Id>) -> Option<Vec<&Value>> {
        Some(
            ids.map(|id| self.listed(id))
                .collect::<Option<Vec<_>>>()?
                .concat(),
        )
    }

    /// Adds a schema that accepts only the top-level keys that the root names.
    pub fn close_root(&mut self) -> Id {
        let (any, none, closed) = (self.len(), self.len() + 1, self.len() + 2);
        let mut seen = std::collections::HashSet::new();
        let subschemas = self.describing(ROOT);
        let names = (subschemas.clone().flat_map(Subschema::names))
            .filter(|name| seen.insert(*name))
            .map(|name| (name.into(), any))
            .collect();
        let patterns = subschemas
            .flat_map(Subschema::patterns)
            .map(|(pattern, _)| (Arc::clone(pattern), any))
            .collect();
        let rules = vec![
            Rule::Properties(names),
            Rule::PatternProperties(patterns),
            Rule::AdditionalProperties(none),
        ];
        self.subschemas.extend(
            [Vec::new(), vec![Rule::False], rules].map(|rules| Subschema {
                rules,
                types: Types::ANY,
                holds_json: None,
            }),
        );
        closed
    }
}
