//! Regular expressions, in the dialects that schemas use.
//!
//! A pattern runs in linear time wherever it can, and that includes the usual lookaheads after `^`.
//! Large counts are counted rather than written out, so they take little memory.
//! The rest backtrack, under limits that stop the whole check rather than give a wrong answer.

mod compile;
mod counting;
mod error;
mod escape;
mod translate;
mod translation;

use std::sync::OnceLock;

use regex_automata::{Input, hybrid::dfa::DFA, meta};

use super::{
    budget::{self, StopReason},
    report::one_line,
};
use counting::Counting;
pub use error::PatternError;
pub use translate::translate;
use translate::translate_with_dot;
use translation::Translation;

/// The longest text that a backtracking pattern is run on. A match cannot be interrupted, and may
/// cost this many steps for each of its `MAX_BACKTRACKS`.
pub const MAX_BACKTRACKING_BYTES: usize = 16 * 1024;
pub const MAX_BACKTRACKS: usize = 20_000;

/// The memory limit for one compiled pattern.
pub const MAX_COMPILED_BYTES: usize = 16 * 1024 * 1024;
/// What any pattern takes besides its states.
const SCRATCH_BYTES: usize = 8 * 1024;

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
    Counting(Counting),
    Backtracking {
        regex: fancy_regex::Regex,
        /// Whether it backtracks over counts too, because they are too large to write out.
        has_large_counts: bool,
    },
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

    /// For a key of `patternProperties`. The validator runs those itself, and has no counting
    /// matcher, so this one is built and weighed as the validator's will be.
    pub fn for_key(source: &str) -> Result<Self, PatternError> {
        Self::written_out(source, &translate(source)?)
    }

    fn of(source: &str, translation: Translation) -> Result<Self, PatternError> {
        let counting = (translation.has_counts())
            .then(|| compile::counting(&translation.with_named_lookarounds()?))
            .flatten();
        match counting {
            Some(counting) => Ok(Self {
                source: source.into(),
                weight: SCRATCH_BYTES + counting.weight(),
                matcher: Matcher::Counting(counting),
            }),
            None => Self::written_out(source, &translation),
        }
    }

    fn written_out(source: &str, translation: &Translation) -> Result<Self, PatternError> {
        let built = match translation.linear_parts() {
            Some(parts) => Matcher::linear(parts),
            // fancy-regex does not report its memory use, so estimate it from a linear pattern
            // of the same shape.
            None => Part::new((translation.skeleton(), true)).and_then(|skeleton| {
                let matcher = Matcher::backtracking(&translation.syntax, false)?;
                Ok((matcher, skeleton.weight() * 4))
            }),
        };
        let is_countable = || compile::counting(&translation.skeleton()).is_some();
        let (matcher, weight) = match built {
            // The attempt that failed is charged for, so that one schema cannot cause many.
            Err(PatternError::TooLarge) if is_countable() => (
                Matcher::backtracking(&translation.with_counts_backtracking(), true)?,
                MAX_COMPILED_BYTES,
            ),
            built => built?,
        };
        Ok(Self {
            source: source.into(),
            weight,
            matcher,
        })
    }

    pub fn backtracks(&self) -> bool {
        matches!(self.matcher, Matcher::Backtracking { .. })
    }

    /// What the validator must be given for a key that it could not compile as written.
    pub fn syntax_for_large_counts(&self) -> Option<&str> {
        match &self.matcher {
            Matcher::Backtracking {
                regex,
                has_large_counts: true,
            } => Some(regex.as_str()),
            _ => None,
        }
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.is_match_at(text, 0)
    }

    /// `address` locates the string in its document, should the match have to stop the check.
    pub fn is_match_at(&self, text: &str, address: usize) -> bool {
        match &self.matcher {
            Matcher::Linear(parts) => parts
                .iter()
                .all(|part| part.is_match(text) == part.expected),
            Matcher::Counting(counting) => counting.is_match(text),
            Matcher::Backtracking { .. } if text.len() > MAX_BACKTRACKING_BYTES => {
                budget::stop(StopReason::TooLong(address))
            }
            Matcher::Backtracking { regex, .. } => {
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

impl Matcher {
    /// With its weight.
    fn linear(parts: Vec<(String, bool)>) -> Result<(Self, usize), PatternError> {
        let parts: Vec<_> = parts.into_iter().map(Part::new).collect::<Result<_, _>>()?;
        let weight = parts.iter().map(Part::weight).sum();
        Ok((Self::Linear(parts), weight))
    }

    fn backtracking(syntax: &str, has_large_counts: bool) -> Result<Self, PatternError> {
        let regex = fancy_regex::RegexBuilder::new(syntax)
            .backtrack_limit(MAX_BACKTRACKS)
            .delegate_size_limit(MAX_COMPILED_BYTES)
            .build()?;
        Ok(Self::Backtracking {
            regex,
            has_large_counts,
        })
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
        SCRATCH_BYTES + 2 * self.regex.memory_usage()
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
