//! From a parsed pattern to the states of a [`Counting`] matcher.

use std::collections::HashMap;

use regex_automata::util::look::Look;
use regex_syntax::hir::{
    Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition,
};

use super::{
    MAX_COMPILED_BYTES,
    counting::{Counter, Counting, Lookaround, State, StateId},
};
use crate::schema::budget;

/// States, and characters that counters may have to keep track of. Counts that are nested
/// multiply, and soon pass this.
const MAX_SIZE: usize = 500_000;
/// Copies that take fewer bytes than this are left to the usual engine, which is faster.
const SMALL_BYTES: usize = 1024 * 1024;
/// A counted group is copied here too, and each copy may be visited for each character. Past this
/// many states the usual engine is the better one, up to `LARGE_BYTES`.
const FEW_STATES: usize = 64;
const LARGE_BYTES: usize = MAX_COMPILED_BYTES / 2;

/// The parser knows no lookarounds, so each is given to it as a group whose name starts thus.
pub const LOOKAROUNDS: [(&str, &str); 4] = [
    ("=", "ahead_is"),
    ("!", "ahead_not"),
    ("<=", "behind_is"),
    ("<!", "behind_not"),
];

/// None if the pattern is better written out, or is too large even to be counted.
pub fn counting(syntax: &str) -> Option<Counting> {
    let pattern = regex_automata::util::syntax::parse(syntax).ok()?;
    let (once, copied) = estimate_bytes(&pattern);
    if copied <= SMALL_BYTES.max(once.saturating_mul(4)) {
        return None;
    }
    let mut compiler = Compiler::default();
    let end = compiler.add(State::Match);
    compiler.out.start = compiler.before(&pattern, end, Context::default())?;
    compiler.out.states.shrink_to_fit();
    (compiler.out.states.len() <= FEW_STATES || copied > LARGE_BYTES).then_some(compiler.out)
}

/// The size in the usual engine: with each count taken as one, and as it is.
fn estimate_bytes(pattern: &Hir) -> (usize, usize) {
    let own = match pattern.kind() {
        HirKind::Literal(literal) => 32 * literal.0.len(),
        HirKind::Class(Class::Unicode(class)) if !class.is_ascii() => {
            512 + 64 * class.ranges().len()
        }
        HirKind::Repetition(repetition) => {
            let (once, copied) = estimate_bytes(&repetition.sub);
            let copies = repetition.max.unwrap_or(repetition.min).max(1);
            return (once, copied.saturating_mul(copies as usize));
        }
        _ => 64,
    };
    let parts = pattern.kind().subs().iter().map(estimate_bytes);
    parts.fold((own, own), |sum, part| {
        (sum.0 + part.0, sum.1.saturating_add(part.1))
    })
}

#[derive(Clone, Copy, Default)]
struct Context {
    backward: bool,
    /// Inside a group that is written out more than once.
    is_copied: bool,
}

#[derive(Default)]
struct Compiler {
    out: Counting,
    size: usize,
    /// The copies of a group share its classes and its lookarounds.
    classes: HashMap<*const Hir, Option<usize>>,
    lookarounds: HashMap<u32, usize>,
}

impl Compiler {
    fn add(&mut self, state: State) -> StateId {
        self.out.states.push(state);
        self.out.states.len() - 1
    }

    fn grow(&mut self, size: usize) -> Option<()> {
        self.size = self.size.saturating_add(size);
        (self.size <= MAX_SIZE).then_some(())
    }

    /// The state that matches `pattern` and goes on to `next`.
    fn before(&mut self, pattern: &Hir, next: StateId, context: Context) -> Option<StateId> {
        self.grow(1)?;
        budget::grow_stack(|| match pattern.kind() {
            HirKind::Empty => Some(next),
            HirKind::Literal(literal) => {
                self.grow(literal.0.len())?;
                let characters = str::from_utf8(&literal.0).ok()?.chars();
                chain(characters, next, context, |character, next| {
                    Some(self.add(State::Char(character, next)))
                })
            }
            HirKind::Class(_) => {
                let class = self.class(pattern)?;
                Some(self.count(class, 1, 1, next))
            }
            HirKind::Look(look) => {
                Some(self.add(State::Look(Look::from_repr(look.as_repr())?, next)))
            }
            HirKind::Repetition(repetition) => self.repeat(repetition, next, context),
            HirKind::Capture(group) => match &group.name {
                Some(name) => self.lookaround(group, name, next, context),
                None => self.before(&group.sub, next, context),
            },
            HirKind::Concat(parts) => chain(parts.iter(), next, context, |part, next| {
                self.before(part, next, context)
            }),
            HirKind::Alternation(branches) => {
                let (first, others) = branches.split_first()?;
                let first = self.before(first, next, context)?;
                others.iter().try_fold(first, |rest, branch| {
                    let branch = self.before(branch, next, context)?;
                    Some(self.add(State::Either(branch, rest)))
                })
            }
        })
    }

    fn class(&mut self, pattern: &Hir) -> Option<usize> {
        *self.classes.entry(pattern).or_insert_with(|| {
            self.out.classes.push(as_class(pattern)?);
            Some(self.out.classes.len() - 1)
        })
    }

    fn count(&mut self, class: usize, min: usize, max: usize, next: StateId) -> StateId {
        self.out.counters.push(Counter { class, min, max });
        self.add(State::Count(self.out.counters.len() - 1, next))
    }

    fn repeat(&mut self, repeat: &Repetition, next: StateId, context: Context) -> Option<StateId> {
        let (min, max) = (repeat.min as usize, repeat.max.map(|max| max as usize));
        if let Some(class) = self.class(&repeat.sub) {
            self.grow(max.filter(|_| context.is_copied).unwrap_or(min))?;
            return Some(self.count(class, min, max.unwrap_or(usize::MAX), next));
        }
        let context = Context {
            is_copied: context.is_copied || max.unwrap_or(min) > 1,
            ..context
        };
        let optional = match max {
            Some(max) => (min..max).try_fold(next, |rest, _| {
                let copy = self.before(&repeat.sub, rest, context)?;
                Some(self.add(State::Either(copy, next)))
            })?,
            None => {
                let again = self.add(State::Match);
                let copy = self.before(&repeat.sub, again, context)?;
                self.out.states[again] = State::Either(copy, next);
                again
            }
        };
        (0..min).try_fold(optional, |rest, _| self.before(&repeat.sub, rest, context))
    }

    fn lookaround(
        &mut self,
        group: &Capture,
        name: &str,
        next: StateId,
        context: Context,
    ) -> Option<StateId> {
        let index = match self.lookarounds.get(&group.index) {
            Some(index) => *index,
            None => {
                let backward = name.starts_with("ahead");
                let end = self.add(State::Match);
                let start = self.before(
                    &group.sub,
                    end,
                    Context {
                        backward,
                        ..context
                    },
                )?;
                let index = self.out.lookarounds.len();
                self.out.lookarounds.push(Lookaround {
                    start,
                    is_ahead: backward,
                    is_negated: name.contains("not"),
                });
                self.lookarounds.insert(group.index, index);
                index
            }
        };
        Some(self.add(State::Around(index, next)))
    }
}

/// Links a sequence of parts, starting from the one that is read last.
fn chain<T>(
    mut parts: impl DoubleEndedIterator<Item = T>,
    next: StateId,
    context: Context,
    mut link: impl FnMut(T, StateId) -> Option<StateId>,
) -> Option<StateId> {
    if context.backward {
        parts.try_fold(next, |next, part| link(part, next))
    } else {
        parts.try_rfold(next, |next, part| link(part, next))
    }
}

/// The characters that `pattern` matches, if it always matches just one, as `(.|\n)` does.
fn as_class(pattern: &Hir) -> Option<ClassUnicode> {
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class.clone()),
        HirKind::Class(Class::Bytes(class)) => class.to_unicode_class(),
        HirKind::Literal(literal) => {
            let only = str::from_utf8(&literal.0).ok()?.parse().ok()?;
            Some(ClassUnicode::new([ClassUnicodeRange::new(only, only)]))
        }
        HirKind::Capture(group) if group.name.is_none() => as_class(&group.sub),
        HirKind::Alternation(branches) => {
            let classes: Vec<_> = branches.iter().map(as_class).collect::<Option<_>>()?;
            let ranges = classes.iter().flat_map(ClassUnicode::ranges);
            Some(ClassUnicode::new(ranges.copied()))
        }
        _ => None,
    }
}
