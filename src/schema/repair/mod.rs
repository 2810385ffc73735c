//! Repairs of values, guided by the schema.
//!
//! Repairs work on JSON text, so numbers that are not repaired keep their exact digits. A value
//! that passes is left alone (except `3.0` for an integer), and one with two possible repairs is
//! not repaired. The caller validates the result again.

mod convert;
mod flattened;
mod list;
mod listed;
mod object;

use std::borrow::Cow;

use jsonschema::json::Node as _;

use super::{
    budget,
    change::{Change, Kind, MAX_CHANGES},
    explain::Walker,
    graph::{Graph, Id, Rule, Subschema, Types, Union},
    markup,
    report::Path,
    text::{self, Node, Repaired},
};

/// The repaired text of `value`, if anything was changed and nothing was beyond repair.
pub fn repair(graph: &Graph, roots: &[Id], value: Node, nesting: usize) -> Option<Repaired> {
    let mut changes = Vec::new();
    let mut round = |value: Node, conditions: bool| {
        let repairer = Repairer {
            walker: Walker::new(graph),
            conditions,
            nesting,
        };
        repairer
            .repair_value(roots, value, &Path::Root, &mut changes)
            .map(Cow::into_owned)
    };
    let mut text = round(value, false)?;
    // Which of `then` and `else` applies is known only once the values that `if` reads are right.
    if graph.measures.has_conditions {
        for _ in 0..2 {
            text = round(text::scan(text.as_bytes()).ok()?.root(), true)?;
        }
    }
    (!changes.is_empty()).then_some(Repaired { text, changes })
}

/// Repairs the values of one document.
struct Repairer<'g> {
    walker: Walker<'g>,
    /// Whether `then`, `else` and dependent schemas are applied in this round.
    conditions: bool,
    /// Levels of nesting still allowed in JSON that a string holds.
    nesting: usize,
}

/// The text of a value after repair: borrowed if it is unchanged, `None` if it cannot pass.
type RepairedText<'a> = Option<Cow<'a, str>>;

impl<'g> Repairer<'g> {
    fn subschemas<'s>(
        &self,
        ids: &'s [Id],
    ) -> impl Iterator<Item = &'g Subschema> + Clone + use<'g, 's> {
        let graph = self.walker.graph;
        ids.iter().map(move |id| &graph[*id])
    }

    fn rules<'s>(&self, ids: &'s [Id]) -> impl Iterator<Item = &'g Rule> + use<'g, 's> {
        self.subschemas(ids).flat_map(|subschema| &subschema.rules)
    }

    fn types(&self, ids: &[Id]) -> Types {
        self.subschemas(ids)
            .fold(Types::ANY, |types, subschema| types & subschema.types)
    }

    fn passes(&self, ids: &[Id], value: Node) -> bool {
        ids.iter().all(|id| self.walker.passes(*id, value))
    }

    /// Calls `f` on new text, with a repairer of its own.
    fn on_text<R>(&self, text: &str, f: impl FnOnce(&Self, Node) -> Option<R>) -> Option<R> {
        budget::spend_on(text.len()).then_some(())?;
        let repairer = Self {
            walker: Walker::new(self.walker.graph),
            ..*self
        };
        f(&repairer, text::scan(text.as_bytes()).ok()?.root())
    }

    fn text_passes(&self, ids: &[Id], text: &str) -> bool {
        self.on_text(text, |repairer, value| {
            repairer.passes(ids, value).then_some(())
        })
        .is_some()
    }

    /// Repairs the value that a reading has put in place of the one at `path`.
    fn repair_text(
        &self,
        ids: &[Id],
        text: &str,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> Option<String> {
        self.on_text(text, |repairer, value| {
            (repairer.repair_value(ids, value, path, changes)).map(Cow::into_owned)
        })
    }

    /// Repairs `value` for all of `schemas`. If this returns `None`, `changes` may hold entries
    /// that the caller must discard.
    fn repair_value<'a>(
        &self,
        schemas: &[Id],
        value: Node<'a>,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> RepairedText<'a> {
        (budget::spend(4) && changes.len() <= MAX_CHANGES).then_some(())?;
        let valid = self.passes(schemas, value);
        if valid && (schemas.is_empty() || !may_hold_whole_fraction(text::bytes(value))) {
            return Some(Cow::Borrowed(text::raw(value)));
        }
        let mut ids = Vec::new();
        schemas
            .iter()
            .for_each(|id| self.walker.graph.conjoin(*id, &mut ids));
        let before = changes.len();
        let repaired = budget::grow_stack(|| self.repair_under(ids, 0, value, path, changes));
        if repaired.is_none() && valid {
            changes.truncate(before);
            return Some(Cow::Borrowed(text::raw(value)));
        }
        repaired
    }

    /// Chooses a branch for each union of `ids` after the first `settled`, then repairs the value.
    fn repair_under<'a>(
        &self,
        mut ids: Vec<Id>,
        settled: usize,
        value: Node<'a>,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> RepairedText<'a> {
        let mut index = 0;
        while self.conditions
            && let Some(id) = ids.get(index)
        {
            for consequence in self.walker.graph[*id]
                .rules
                .iter()
                .filter_map(|rule| self.walker.consequence(rule, value))
            {
                self.walker.graph.conjoin(consequence, &mut ids);
            }
            index += 1;
        }
        let union = self
            .rules(&ids)
            .filter_map(|rule| match rule {
                Rule::Union(union) => Some(union),
                _ => None,
            })
            .nth(settled);
        match union {
            Some(union) => self.repair_union(union, &ids, settled + 1, value, path, changes),
            None => self.repair_plain(&ids, value, path, changes),
        }
    }

    fn repair_union<'a>(
        &self,
        union: &Union,
        ids: &[Id],
        settled: usize,
        value: Node<'a>,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> RepairedText<'a> {
        let valid = self.passes(ids, value);
        let mut candidates = Candidates::default();
        for branch in union
            .branches
            .iter()
            .filter(|branch| !valid || self.walker.passes(**branch, value))
        {
            budget::spend(ids.len()).then_some(())?;
            let mut with_branch = ids.to_vec();
            self.walker.graph.conjoin(*branch, &mut with_branch);
            candidates.consider(|changes| {
                let text = budget::grow_stack(|| {
                    self.repair_under(with_branch, settled, value, path, changes)
                })?;
                self.text_passes(&[*branch], &text).then_some(text)
            });
        }
        candidates.only(changes)
    }

    fn repair_plain<'a>(
        &self,
        ids: &[Id],
        value: Node<'a>,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> RepairedText<'a> {
        let (kind, wanted) = (Types::of(value), self.types(ids));
        match kind {
            Types::OBJECT if wanted.intersects(kind) => {
                self.repair_object(ids, value, path, changes)
            }
            Types::ARRAY if wanted.intersects(kind) => self.repair_array(ids, value, path, changes),
            Types::INTEGER
                if wanted & Types::NUMBER == kind
                    && let Some(whole) = without_fraction(text::raw(value)) =>
            {
                changes.push(Change::new(Kind::WholeNumber, path));
                self.text_passes(ids, whole)
                    .then(|| Cow::Owned(whole.to_owned()))
            }
            _ if self.passes(ids, value) => Some(Cow::Borrowed(text::raw(value))),
            _ => self.convert(ids, value, path, changes),
        }
    }

    fn item_schemas(&self, ids: &[Id], index: usize) -> Vec<Id> {
        (self.rules(ids).filter_map(|rule| rule.item(index))).collect()
    }

    fn repair_array<'a>(
        &self,
        ids: &[Id],
        array: Node<'a>,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> RepairedText<'a> {
        let before = changes.len();
        let mut out = String::from("[");
        for (index, item) in text::elements(array).enumerate() {
            out.push_str(if index == 0 { "" } else { "," });
            out.push_str(&self.repair_value(
                &self.item_schemas(ids, index),
                item,
                &Path::Index(path, index),
                changes,
            )?);
        }
        Some(if changes.len() == before {
            Cow::Borrowed(text::raw(array))
        } else {
            Cow::Owned(out + "]")
        })
    }
}

/// The ways in which one value could be made to pass.
#[derive(Default)]
struct Candidates<'a>(Vec<(Cow<'a, str>, Vec<Change>)>);

impl<'a> Candidates<'a> {
    fn consider(&mut self, read: impl FnOnce(&mut Vec<Change>) -> RepairedText<'a>) {
        let mut changes = Vec::new();
        self.0
            .extend(read(&mut changes).map(|text| (text, changes)));
    }

    /// The candidate with the fewest changes, if every other one gives the same text or only adds
    /// changes to it: `"5"` becomes `5` rather than `[5]`. Otherwise the repair is ambiguous.
    fn only(mut self, changes: &mut Vec<Change>) -> RepairedText<'a> {
        self.0.sort_by_key(|(_, changes)| changes.len());
        let mut candidates = self.0.into_iter();
        let (text, fewest) = candidates.next()?;
        let adds_to_fewest = |more: &[Change]| {
            let is_made = |change: &Change| {
                budget::spend(more.len() / 4)
                    && more.iter().any(|other| {
                        let below = other.path.strip_prefix(&change.path);
                        other.kind == change.kind
                            && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                    })
            };
            more.len() > fewest.len() && fewest.iter().all(is_made)
        };
        candidates
            .all(|(other, more)| other == text || adds_to_fewest(&more))
            .then_some(())?;
        changes.extend(fewest);
        Some(text)
    }
}

/// `3` for `3.0`. An exponent stays, as writing it out would make up digits.
fn without_fraction(number: &str) -> Option<&str> {
    let (whole, _) = number
        .split_once('.')
        .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'))?;
    Some(if whole == "-0" { "0" } else { whole })
}

/// A cheap test for a number such as `3.0`, the only thing that is repaired in a valid call.
pub fn may_hold_whole_fraction(text: &[u8]) -> bool {
    budget::spend(text.len() / 256);
    memchr::memmem::find_iter(text, b".0").any(|at| {
        text[at + 1..]
            .iter()
            .find(|byte| **byte != b'0')
            .is_none_or(|byte| matches!(byte, b',' | b'}' | b']') || byte.is_ascii_whitespace())
    })
}

/// Null or `""`.
fn is_empty(value: Node) -> bool {
    value.is_null() || text::bytes(value) == b"\"\""
}

/// How a programming language writes null. `none` is left out, since it is a common setting.
fn is_null_word(string: &str) -> bool {
    let word = markup::bare(string);
    word.eq_ignore_ascii_case("null") || ["None", "nil", "undefined"].contains(&word)
}
