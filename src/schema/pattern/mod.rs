//! Regular expressions, in the dialects that schemas use.
//!
//! A pattern runs in linear time wherever it can, and that includes the usual lookaheads after `^`.
//! The rest backtrack, under limits that stop the whole check rather than give a wrong answer.

mod error;
mod escape;
mod translate;

use std::sync::OnceLock;

use regex_automata::{Input, hybrid::dfa::DFA, meta};

use super::{
    budget::{self, StopReason},
    report::one_line,
};
pub use error::PatternError;
pub use translate::translate;
use translate::{Translation, translate_with_dot};

/// The longest text that a backtracking pattern is run on. A match cannot be interrupted, and may
/// cost this many steps for each of its `MAX_BACKTRACKS`.
pub const MAX_BACKTRACKING_BYTES: usize = 16 * 1024;
pub const MAX_BACKTRACKS: usize = 20_000;

/// The memory limit for one compiled pattern.
pub const MAX_COMPILED_BYTES: usize = 16 * 1024 * 1024;

/// Whether a pattern is outside strict ECMA-262.
pub fn is_non_ecma(source: &str) -> bool {
    !jsonschema_regex::is_valid_ecma_regex(source)
}

pub struct Pattern {
    pub source: Box<str>,
    /// Estimated memory use, in bytes.
    pub weight: usize,
    matcher: Matcher,
}

enum Matcher {
    /// Matches when every part gives its expected answer.
    Linear(Vec<Part>),
    Backtracking(fancy_regex::Regex),
}

struct Part {
    syntax: String,
    expected: bool,
    regex: meta::Regex,
    stepwise: OnceLock<Option<Box<DFA>>>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, PatternError> {
        Self::of(source, translate(source)?)
    }

    /// For a rule. As in CEL, `.` matches all but a line feed, so a lone CR cannot hide a match.
    pub fn for_rule(source: &str) -> Result<Self, PatternError> {
        Self::of(source, translate_with_dot(source, r"[^\n]")?)
    }

    fn of(source: &str, translation: Translation) -> Result<Self, PatternError> {
        let (matcher, weight) = match translation.linear_parts() {
            Some(parts) => {
                let parts: Vec<_> = parts.into_iter().map(Part::new).collect::<Result<_, _>>()?;
                let weight = parts.iter().map(Part::weight).sum();
                (Matcher::Linear(parts), weight)
            }
            None => {
                // fancy-regex does not report its memory use, so estimate it from a linear pattern
                // of the same shape.
                let weight = Part::new((translation.skeleton(), true))?.weight() * 4;
                let mut builder = fancy_regex::RegexBuilder::new(&translation.syntax);
                let regex = builder
                    .backtrack_limit(MAX_BACKTRACKS)
                    .delegate_size_limit(MAX_COMPILED_BYTES)
                    .build();
                (Matcher::Backtracking(regex?), weight)
            }
        };
        Ok(Self {
            source: source.into(),
            weight,
            matcher,
        })
    }

    pub fn backtracks(&self) -> bool {
        matches!(self.matcher, Matcher::Backtracking(_))
    }

    /// `address` locates the string in its document, should the match have to stop the check.
    pub fn is_match(&self, text: &str, address: usize) -> bool {
        match &self.matcher {
            Matcher::Linear(parts) => parts
                .iter()
                .all(|part| part.is_match(text) == part.expected),
            Matcher::Backtracking(_) if text.len() > MAX_BACKTRACKING_BYTES => {
                budget::stop(StopReason::TooLong(address))
            }
            Matcher::Backtracking(regex) => {
                budget::has_time()
                    && regex.is_match(text).unwrap_or_else(|_| {
                        budget::stop(StopReason::Backtracked(
                            address,
                            one_line(&self.source, 400).into_owned(),
                        ))
                    })
            }
        }
    }
}

impl Part {
    fn new((syntax, expected): (String, bool)) -> Result<Self, PatternError> {
        let config = meta::Config::new()
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(256 * 1024)
            .dfa(false);
        let regex = meta::Builder::new().configure(config).build(&syntax)?;
        Ok(Self {
            syntax,
            expected,
            regex,
            stepwise: OnceLock::new(),
        })
    }

    fn weight(&self) -> usize {
        const SCRATCH: usize = 8 * 1024;
        SCRATCH + 2 * self.regex.memory_usage()
    }

    fn is_match(&self, text: &str) -> bool {
        // Even a linear match costs the text's length times the pattern's size, so run a large one
        // in steps that the budget can stop.
        let worst_steps = text
            .len()
            .saturating_mul(1 + self.regex.memory_usage() / 512);
        if worst_steps < 1 << 20 {
            return budget::spend(worst_steps) && self.regex.is_match(text);
        }
        self.match_stepwise(text)
            .unwrap_or_else(|| budget::stop(StopReason::OutOfTime))
    }

    /// The same match, a few bytes at a time, so that the budget can end it.
    fn match_stepwise(&self, text: &str) -> Option<bool> {
        let config = DFA::config().skip_cache_capacity_check(true);
        let dfa = self
            .stepwise
            .get_or_init(|| {
                DFA::builder()
                    .configure(config)
                    .build(&self.syntax)
                    .ok()
                    .map(Box::new)
            })
            .as_ref()?;
        let mut cache = dfa.create_cache();
        let mut state = dfa
            .start_state_forward(&mut cache, &Input::new(text))
            .ok()?;
        for chunk in text.as_bytes().chunks(256) {
            budget::has_time().then_some(())?;
            for byte in chunk {
                state = dfa.next_state(&mut cache, state, *byte).ok()?;
                if state.is_match() || state.is_dead() {
                    return Some(state.is_match());
                }
            }
        }
        Some(dfa.next_eoi_state(&mut cache, state).ok()?.is_match())
    }
}
