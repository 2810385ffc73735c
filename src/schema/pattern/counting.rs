//! A matcher for patterns with large counts, such as `^[\p{L} ]{1,500}$`.
//!
//! The usual engines copy what is repeated, byte by byte, once for each count. This one follows
//! every path at once as they do, but it reads characters, and a repeated class is one state that
//! remembers when each path entered it. A match takes time linear in the text.

use std::collections::VecDeque;

use regex_automata::util::look::{Look, LookMatcher};
use regex_syntax::hir::ClassUnicode;

use crate::schema::budget;

pub type StateId = usize;

/// The last field of each is the state that follows.
#[derive(Clone, Copy)]
pub enum State {
    Match,
    Char(char, StateId),
    /// An index into `counters`.
    Count(usize, StateId),
    Look(Look, StateId),
    /// An index into `lookarounds`.
    Around(usize, StateId),
    Either(StateId, StateId),
}

/// From `min` to `max` characters of one of the `classes`.
pub struct Counter {
    pub class: usize,
    pub min: usize,
    pub max: usize,
}

pub struct Lookaround {
    pub start: StateId,
    /// A lookahead is compiled back to front, so one pass from the text's end finds every place
    /// where it holds.
    pub is_ahead: bool,
    pub is_negated: bool,
}

#[derive(Default)]
pub struct Counting {
    pub start: StateId,
    pub states: Vec<State>,
    pub classes: Vec<ClassUnicode>,
    pub counters: Vec<Counter>,
    /// Each comes after those that it contains.
    pub lookarounds: Vec<Lookaround>,
}

impl Counting {
    /// Estimated memory use in bytes, with that of a match.
    pub fn weight(&self) -> usize {
        let ranges = self.classes.iter().map(|class| class.ranges().len());
        64 * (self.states.len() + self.counters.len()) + 16 * ranges.sum::<usize>()
    }

    /// Meaningful only if the budget did not run out.
    pub fn is_match(&self, text: &str) -> bool {
        let mut holds = Vec::new();
        for lookaround in &self.lookarounds {
            if !budget::spend_on(text.len()) {
                return false;
            }
            let mut ends = vec![false; text.len() + 1];
            self.search(text, lookaround.start, lookaround.is_ahead, &holds, |at| {
                ends[at] = true;
                false
            });
            holds.push(ends);
        }
        self.search(text, self.start, false, &holds, |_| true)
    }

    /// Tells `is_enough` each offset at which a match ends, until it answers true. `holds` says
    /// at which offsets each lookaround's body matches.
    fn search(
        &self,
        text: &str,
        start: StateId,
        backward: bool,
        holds: &[Vec<bool>],
        mut is_enough: impl FnMut(usize) -> bool,
    ) -> bool {
        if !budget::spend(self.states.len() / 4) {
            return false;
        }
        let edge = if backward { Look::End } else { Look::Start };
        let is_anchored = matches!(self.states[start], State::Look(look, _) if look == edge);
        let looks = LookMatcher::new();
        let mut entries = vec![Entries::default(); self.counters.len()];
        let mut last_reached = vec![0; self.states.len()];
        let (mut reached, mut reading) = (Vec::new(), Vec::new());
        let mut rest = text.chars();
        for step in 1.. {
            let left = rest.as_str().len();
            let at = if backward { left } else { text.len() - left };
            if step == 1 || !is_anchored {
                reached.push(start);
            }
            let mut work = 0;
            while let Some(id) = reached.pop() {
                work += 1;
                if std::mem::replace(&mut last_reached[id], step) == step {
                    continue;
                }
                match self.states[id] {
                    State::Match if is_enough(at) => return true,
                    State::Match => {}
                    State::Char(..) => reading.push(id),
                    State::Count(counter, next) => {
                        if entries[counter].0.is_empty() {
                            reading.push(id);
                        }
                        entries[counter].0.push_back(step);
                        reached.extend((self.counters[counter].min == 0).then_some(next));
                    }
                    State::Look(look, next) => {
                        reached.extend(looks.matches(look, text.as_bytes(), at).then_some(next))
                    }
                    State::Around(index, next) => {
                        let passes = holds[index][at] != self.lookarounds[index].is_negated;
                        reached.extend(passes.then_some(next));
                    }
                    State::Either(first, second) => reached.extend([first, second]),
                }
            }
            let character = if backward {
                rest.next_back()
            } else {
                rest.next()
            };
            let Some(character) = character else { break };
            if is_anchored && reading.is_empty() || !budget::spend(work + reading.len()) {
                break;
            }
            reading.retain(|id| match self.states[*id] {
                State::Count(index, next) => {
                    let (counter, entries) = (&self.counters[index], &mut entries[index]);
                    if !contains(&self.classes[counter.class], character) {
                        entries.0.clear();
                    }
                    reached.extend(entries.may_leave(counter, step + 1).then_some(next));
                    !entries.0.is_empty()
                }
                State::Char(expected, next) => {
                    reached.extend((expected == character).then_some(next));
                    false
                }
                _ => false,
            });
        }
        false
    }
}

/// The steps at which the paths inside a counter entered it, oldest first.
#[derive(Clone, Default)]
struct Entries(VecDeque<usize>);

impl Entries {
    /// Whether some path has read an allowed number of characters by step `now`.
    fn may_leave(&mut self, counter: &Counter, now: usize) -> bool {
        let has_enough = |entry: Option<&usize>| entry.is_some_and(|at| now - at >= counter.min);
        // Of the paths that have read enough, the youngest can do all that the others can.
        while has_enough(self.0.get(1)) || self.0.front().is_some_and(|at| now - at > counter.max) {
            self.0.pop_front();
        }
        has_enough(self.0.front())
    }
}

fn contains(class: &ClassUnicode, character: char) -> bool {
    let ranges = class.ranges();
    ranges
        .get(ranges.partition_point(|range| range.end() < character))
        .is_some_and(|range| range.start() <= character)
}
