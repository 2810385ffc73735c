//! Why a value fails, in the schema's own order.
//!
//! The validator builds all its errors before it returns any. This walk formats only the issues
//! that will be listed and counts the rest. It can also stop at the first issue, which repairs use
//! to test a candidate. It never decides that arguments are valid.

mod advice;
mod containers;
mod issues;
mod listing;
mod misplaced;
mod tie;
mod union;
mod wording;
mod wrong_type;

use std::{cell::RefCell, collections::HashMap};

use jsonschema::json::{Array, Node as _, Object};

use super::{
    budget,
    decimal::Decimal,
    engine::{is_multiple, matches_pattern},
    graph::{Graph, Id, Rule, Types},
    report::Path,
    text::{self, Node},
};

pub use advice::advice;
pub use issues::Issues;
pub use wrong_type::keys;

/// A subschema, and the address of a container's text.
type MemoKey = (Id, usize);

/// Walks the values of one document.
pub struct Walker<'g> {
    pub graph: &'g Graph,
    /// Memoized results. Without them, nested unions would take time exponential in the value's
    /// depth.
    passed: RefCell<HashMap<MemoKey, bool>>,
    distances: RefCell<HashMap<MemoKey, usize>>,
}

impl<'g> Walker<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self {
            graph,
            passed: RefCell::default(),
            distances: RefCell::default(),
        }
    }

    pub fn passes(&self, id: Id, value: Node) -> bool {
        self.memoized(&self.passed, id, value, || self.count(id, value, 1) == 0)
    }

    /// Counts the value's issues, up to `max_count`.
    fn count(&self, id: Id, value: Node, max_count: usize) -> usize {
        let mut issues = Issues::counting(max_count);
        self.walk(id, value, &Path::Root, &mut issues);
        issues.count
    }

    fn memoized<T: Copy>(
        &self,
        memo: &RefCell<HashMap<MemoKey, T>>,
        id: Id,
        value: Node,
        compute: impl FnOnce() -> T,
    ) -> T {
        let text = text::bytes(value);
        if text.len() < 32 || !matches!(text.first(), Some(b'{' | b'[')) {
            return compute();
        }
        let key = (id, text.as_ptr().addr());
        let known = memo.borrow().get(&key).copied();
        known.unwrap_or_else(|| {
            let result = compute();
            let mut memo = memo.borrow_mut();
            if memo.len() >= 100_000 {
                memo.clear();
            }
            memo.insert(key, result);
            result
        })
    }

    /// Walks a value from the outermost subschema that describes it.
    fn walk(&self, id: Id, value: Node, path: &Path, issues: &mut Issues) {
        let outer = std::mem::replace(&mut issues.place, id);
        self.apply(id, value, path, issues);
        issues.place = outer;
    }

    /// Applies one more subschema to the value that is being walked.
    pub fn apply(&self, id: Id, value: Node, path: &Path, issues: &mut Issues) {
        let types = self.graph[id].types;
        // Whatever else such a value fails follows from its type.
        if types != Types::NONE && types != Types::ANY && !types.intersects(Types::of(value)) {
            return self.wrong_type(id, value, path, issues);
        }
        let before = issues.listed.len();
        budget::grow_stack(|| {
            for rule in &self.graph[id].rules {
                if !issues.wants_more() {
                    break;
                }
                match rule {
                    Rule::AllOf(other) => self.apply(*other, value, path, issues),
                    Rule::Union(union) => self.union(id, union, value, path, issues),
                    Rule::Not(other) if self.passes(*other, value) => {
                        issues.add(path, "not", || wording::not(self.graph, *other))
                    }
                    Rule::If { .. } | Rule::DependentSchema(..) => {
                        if let Some(branch) = self.consequence(rule, value) {
                            self.apply(branch, value, path, issues);
                        }
                    }
                    _ if !holds(rule, value) => issues.add(path, wording::keyword(rule), || {
                        wording::assertion(rule, value)
                    }),
                    _ if value.as_object().is_some() => self.object(id, rule, value, path, issues),
                    _ if value.as_array().is_some() => self.array(id, rule, value, path, issues),
                    _ => {}
                }
            }
        });
        // Such as an `enum` of strings on an array. Its values would send the model in circles.
        let lists_values = |rule: &Rule| matches!(rule, Rule::Enum(..));
        if types == Types::NONE && self.graph[id].rules.iter().any(lists_values) {
            issues.give_up_after(before);
        }
    }

    /// The subschema that a conditional rule puts on this value.
    pub fn consequence(&self, rule: &Rule, value: Node) -> Option<Id> {
        match rule {
            Rule::If {
                test,
                then,
                otherwise,
            } => {
                *if self.passes(*test, value) {
                    then
                } else {
                    otherwise
                }
            }
            Rule::DependentSchema(name, id) => text::member(value, name).map(|_| *id),
            _ => None,
        }
    }
}

/// Whether the value satisfies a rule that needs no subschema or member. True for every other rule.
fn holds(rule: &Rule, value: Node) -> bool {
    let is_container = value.as_object().is_some() || value.as_array().is_some();
    let read = |times: usize| {
        budget::spend(times.saturating_mul(
            1 + if is_container {
                0
            } else {
                text::bytes(value).len() / 16
            },
        ))
    };
    match rule {
        Rule::False => false,
        Rule::Type {
            types, by_spelling, ..
        } => {
            let has_fraction =
                *by_spelling && value.is_number() && text::raw(value).contains(['.', 'e', 'E']);
            types.intersects(if has_fraction {
                Types::FRACTION
            } else {
                Types::of(value)
            })
        }
        Rule::Enum(_, values) => values
            .iter()
            .take_while(|_| read(1))
            .any(|allowed| value.equals_value(allowed)),
        Rule::Bound(bound, limit) if value.is_number() && read(1) => {
            let order = Decimal::new(text::raw(value)).compare(Decimal::new(limit));
            if order.is_eq() {
                !bound.exclusive
            } else {
                order.is_lt() == bound.upper
            }
        }
        Rule::MultipleOf(divisor) => is_multiple(divisor, value),
        Rule::Size(size, limit) if Types::of(value) == size.of && read(1) => {
            let members = value
                .as_object()
                .map(|object| object.len())
                .or_else(|| value.as_array().map(|array| array.len()));
            let found = members
                .map(|count| count as u64)
                .or_else(|| value.string_length())
                .unwrap_or(0);
            if size.is_upper() {
                found <= *limit
            } else {
                found >= *limit
            }
        }
        Rule::Pattern(pattern) => matches_pattern(pattern, value),
        Rule::Format(format) => format.is_valid(value),
        _ => true,
    }
}
