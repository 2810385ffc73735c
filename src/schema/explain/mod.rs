//! Why a value fails, in the schema's own order.
//!
//! The validator builds every error before it shows one. This walk words only the issues that will
//! be listed and counts the rest, and can stop at the first, which is how repairs try their ideas.
//! It never decides that arguments are valid.

mod containers;
mod union;
mod wording;

use std::{cell::RefCell, collections::HashMap};

use jsonschema::json::{Array, Node as _, Object};

use super::{
    budget,
    decimal::Decimal,
    engine::{is_multiple, matches_pattern},
    graph::{Graph, Id, Rule, Types},
    report::{Issue, Path},
    text::{self, Node},
};

/// Where issues go.
pub struct Findings {
    pub listed: Vec<Issue>,
    /// Listed or not.
    pub count: usize,
    room: usize,
    enough: usize,
}

impl Findings {
    pub fn listing(room: usize) -> Self {
        Self {
            listed: Vec::new(),
            count: 0,
            room,
            enough: usize::MAX,
        }
    }

    fn counting(enough: usize) -> Self {
        Self {
            listed: Vec::new(),
            count: 0,
            room: 0,
            enough,
        }
    }

    fn wants_more(&self) -> bool {
        self.count < self.enough && budget::spend(1)
    }

    fn add(&mut self, path: &Path, keyword: &'static str, message: impl FnOnce() -> String) {
        // Once the budget is spent, checks fail for no fault of the value.
        if !budget::spend(1) {
            return;
        }
        if self.listed.len() < self.room {
            let issue = Issue::new(path.pointer(), keyword, message());
            if self
                .listed
                .iter()
                .any(|listed| wording::says_the_same(listed, &issue))
            {
                return;
            }
            self.listed.push(issue);
        }
        self.count += 1;
    }
}

/// A subschema, and the address of a container's text.
type Visit = (Id, usize);

/// Walks the values of one document.
pub struct Walker<'g> {
    pub graph: &'g Graph,
    /// Without these, nested unions would take time exponential in the value's depth.
    passed: RefCell<HashMap<Visit, bool>>,
    distances: RefCell<HashMap<Visit, usize>>,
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
        self.remembered(&self.passed, id, value, || self.count(id, value, 1) == 0)
    }

    /// Issues, up to `enough`.
    fn count(&self, id: Id, value: Node, enough: usize) -> usize {
        let mut findings = Findings::counting(enough);
        self.walk(id, value, &Path::Root, &mut findings);
        findings.count
    }

    fn remembered<T: Copy>(
        &self,
        memory: &RefCell<HashMap<Visit, T>>,
        id: Id,
        value: Node,
        compute: impl FnOnce() -> T,
    ) -> T {
        let text = text::bytes(value);
        if text.len() < 32 || !matches!(text.first(), Some(b'{' | b'[')) {
            return compute();
        }
        let visit = (id, text.as_ptr().addr());
        let known = memory.borrow().get(&visit).copied();
        known.unwrap_or_else(|| {
            let result = compute();
            let mut memory = memory.borrow_mut();
            if memory.len() >= 100_000 {
                memory.clear();
            }
            memory.insert(visit, result);
            result
        })
    }

    pub fn walk(&self, id: Id, value: Node, path: &Path, findings: &mut Findings) {
        budget::deeper(|| {
            for rule in &self.graph[id].rules {
                if !findings.wants_more() {
                    break;
                }
                match rule {
                    Rule::Also(other) => self.walk(*other, value, path, findings),
                    Rule::Union(union) => self.union(union, value, path, findings),
                    Rule::Not(other) if self.passes(*other, value) => {
                        findings.add(path, "not", || wording::not(self.graph, *other))
                    }
                    Rule::If { .. } | Rule::DependentSchema(..) => {
                        if let Some(branch) = self.consequence(rule, value) {
                            self.walk(branch, value, path, findings);
                        }
                    }
                    _ if !holds(rule, value) => findings.add(path, wording::keyword(rule), || {
                        wording::assertion(rule, value)
                    }),
                    _ if value.as_object().is_some() => {
                        self.object(id, rule, value, path, findings)
                    }
                    _ if value.as_array().is_some() => self.array(id, rule, value, path, findings),
                    _ => {}
                }
            }
        });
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

/// Whether a rule that looks at the value alone holds. Any other rule does.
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
            types.meets(if has_fraction {
                Types::FRACTION
            } else {
                Types::of(value)
            })
        }
        Rule::Among(_, values) => values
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
            if size.keyword.starts_with("max") {
                found <= *limit
            } else {
                found >= *limit
            }
        }
        Rule::Pattern(pattern) => matches_pattern(pattern, value),
        Rule::Format(format) => format.admits(value),
        _ => true,
    }
}
