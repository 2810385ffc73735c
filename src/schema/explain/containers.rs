//! The rules that look inside objects and arrays.

use jsonschema::json::{Json, JsonText, Node as _, Object};

use super::{Issues, Walker, issues::Finding, wording};
use crate::schema::{
    budget,
    engine::first_repeat,
    graph::{Id, Rule, Subschema},
    params::Message,
    report::{Path, quoted},
    text::{self, Node},
    topic::Topic,
};

/// A member or an item, for the question of whether some keyword has evaluated it.
#[derive(Clone, Copy)]
enum Part<'a> {
    Key(&'a str),
    Item(usize, Node<'a>),
}

pub(super) fn member<'a>(object: Node<'a>, name: &str) -> Option<Node<'a>> {
    budget::spend(object.as_object()?.len() / 4).then(|| text::member(object, name))?
}

impl Walker<'_> {
    pub(super) fn object(
        &self,
        id: Id,
        rule: &Rule,
        object: Node,
        path: &Path,
        issues: &mut Issues,
    ) {
        let subschema = &self.graph[id];
        match rule {
            Rule::Required(names) => {
                for name in names.iter().filter(|name| member(object, name).is_none()) {
                    self.missing(id, name, object, path, issues);
                }
            }
            Rule::DependentRequired(keyword, name, needs) if member(object, name).is_some() => {
                if let Some(missing) = needs.iter().find(|need| member(object, need).is_none()) {
                    issues.add(path, keyword, || wording::dependency(name, needs, missing));
                }
            }
            Rule::Properties(properties) => {
                let noted = issues.missing.len();
                for (name, schema) in properties {
                    if issues.wants_more()
                        && let Some(value) = member(object, name)
                    {
                        self.walk(*schema, value, &Path::Key(path, name), issues);
                    }
                }
                self.find_above(noted, object, path, issues);
            }
            Rule::PatternProperties(_)
            | Rule::AdditionalProperties(_)
            | Rule::UnevaluatedProperties(_)
            | Rule::PropertyNames(_) => {
                for (key, value) in text::members(object) {
                    if !issues.wants_more() {
                        break;
                    }
                    let (keyword, adjective, schema) = match rule {
                        Rule::AdditionalProperties(schema) if !subschema.declares(&key) => {
                            ("additionalProperties", "additional", *schema)
                        }
                        Rule::UnevaluatedProperties(schema)
                            if !self.evaluated(subschema, object, Part::Key(&key)) =>
                        {
                            ("unevaluatedProperties", "unevaluated", *schema)
                        }
                        _ => {
                            self.key(rule, &key, value, path, issues);
                            continue;
                        }
                    };
                    if self.graph[schema].is_false() {
                        let place = issues.place;
                        // Among tied branches, the keys of any of them may be the right ones.
                        let id = if issues.is_alternative { place } else { id };
                        issues.add(path, keyword, || {
                            let (name, (note, clue)) =
                                (quoted(&key), self.unexpected(id, place, &key, object));
                            Message::new(format!("must NOT have {adjective} properties: {name}"))
                                .with_key(&[adjective, "Property"].concat(), &key)
                                .and(note)
                                .about(Topic::Unexpected(key.to_string(), clue))
                        });
                    } else {
                        self.walk(schema, value, &Path::Key(path, &key), issues);
                    }
                }
            }
            _ => {}
        }
    }

    /// The rules that go by the text of a key.
    fn key(&self, rule: &Rule, key: &str, value: Node, path: &Path, issues: &mut Issues) {
        match rule {
            Rule::PatternProperties(patterns) => {
                for (_, schema) in patterns.iter().filter(|(pattern, _)| pattern.is_match(key)) {
                    self.walk(*schema, value, &Path::Key(path, key), issues);
                }
            }
            Rule::PropertyNames(schema) => {
                JsonText::with_string_node(&mut Default::default(), key, |name| {
                    if !self.passes(*schema, name) {
                        issues.add(path, "propertyNames", || {
                            let mut why = Issues::listing(1);
                            self.walk(*schema, name, &Path::Root, &mut why);
                            let why = why.listed.pop().map(|Finding { issue, .. }| {
                                Message::new(&issue.message).with("cause", issue.nested())
                            });
                            Message::new(format!("property name must be valid: {} ", quoted(key)))
                                .with_key("propertyName", key)
                                .and(why.unwrap_or_default())
                        });
                    }
                })
            }
            _ => {}
        }
    }

    pub(super) fn array(&self, id: Id, rule: &Rule, array: Node, path: &Path, issues: &mut Issues) {
        let items = text::elements(array)
            .take_while(|_| budget::spend(1))
            .enumerate();
        match rule {
            Rule::PrefixItems(schemas) => {
                for ((index, item), schema) in items.zip(schemas) {
                    self.walk(*schema, item, &Path::Index(path, index), issues);
                }
            }
            Rule::Items(keyword, start, schema) => {
                self.rest(keyword, *schema, items.skip(*start), path, issues)
            }
            Rule::UnevaluatedItems(schema) => {
                let left = items.filter(|(index, item)| {
                    !self.evaluated(&self.graph[id], array, Part::Item(*index, *item))
                });
                self.rest("unevaluatedItems", *schema, left, path, issues);
            }
            Rule::Contains {
                schema, min, max, ..
            } => {
                let found = items
                    .filter(|(_, item)| self.passes(*schema, *item))
                    .count() as u64;
                if found < *min || max.is_some_and(|max| found > max) {
                    issues.add(path, "contains", || {
                        wording::contains(self.graph, *schema, *min, *max)
                    });
                }
            }
            Rule::UniqueItems => {
                if let Some(pair) = first_repeat(text::elements(array)) {
                    issues.add(path, "uniqueItems", || {
                        wording::repeat(self.graph, id, pair)
                    });
                }
            }
            _ => {}
        }
    }

    fn rest<'a>(
        &self,
        keyword: &'static str,
        schema: Id,
        items: impl Iterator<Item = (usize, Node<'a>)>,
        path: &Path,
        issues: &mut Issues,
    ) {
        for (index, item) in items {
            if self.graph[schema].is_false() {
                return issues.add(path, keyword, || {
                    Message::new(format!("must NOT have more than {index} items"))
                        .with("limit", index)
                });
            }
            self.walk(schema, item, &Path::Index(path, index), issues);
            if !issues.wants_more() {
                return;
            }
        }
    }

    /// Whether a keyword beside `unevaluated*` in `subschema` has evaluated this part. A subschema
    /// that fails counts too, because its own issues are more useful than an "unevaluated" one.
    fn evaluated(&self, subschema: &Subschema, value: Node, part: Part) -> bool {
        let through = |id: Id| {
            let takes_the_rest = |rule: &Rule| {
                matches!(
                    (rule, part),
                    (Rule::UnevaluatedProperties(_), Part::Key(_))
                        | (Rule::UnevaluatedItems(_), Part::Item(..))
                )
            };
            budget::spend(1)
                && (self.graph[id].rules.iter().any(takes_the_rest)
                    || self.evaluated(&self.graph[id], value, part))
        };
        subschema.rules.iter().any(|rule| match (rule, part) {
            (Rule::Properties(_) | Rule::PatternProperties(_), Part::Key(key)) => {
                subschema.declares(key)
            }
            (Rule::AdditionalProperties(_), Part::Key(_)) | (Rule::Items(..), Part::Item(..)) => {
                true
            }
            (Rule::PrefixItems(schemas), Part::Item(index, _)) => index < schemas.len(),
            (
                Rule::Contains {
                    schema, evaluates, ..
                },
                Part::Item(_, item),
            ) => *evaluates && self.passes(*schema, item),
            (Rule::AllOf(id), _) => through(*id),
            (Rule::Union(union), _) => {
                let none_passes = !union.branches.iter().any(|id| self.passes(*id, value));
                union
                    .branches
                    .iter()
                    .any(|id| (none_passes || self.passes(*id, value)) && through(*id))
            }
            (Rule::If { test, .. }, _) if self.passes(*test, value) && through(*test) => true,
            _ => self.consequence(rule, value).is_some_and(through),
        })
    }
}
