//! A translated pattern, and the forms of it that each engine runs.

use std::ops::Range;

use super::compile::LOOKAROUNDS;

#[derive(Default)]
pub struct Translation {
    pub syntax: String,
    /// Constructs that only a backtracking engine runs.
    pub(super) backtracking_constructs: usize,
    /// Those of them that are lookarounds.
    pub(super) lookarounds: usize,
    /// What each count such as `{2,5}` repeats.
    pub(super) counts: Vec<Range<usize>>,
    /// Where the flags and `^` end, if the pattern opens with them.
    pub(super) anchor_end: Option<usize>,
    /// The lookaheads that directly follow.
    pub(super) lookaheads: Vec<Range<usize>>,
    /// Whether a match could start elsewhere than at the anchor.
    pub(super) is_unanchored: bool,
}

impl Translation {
    /// The pattern with plain groups and digits in place of whatever needs backtracking.
    pub fn skeleton(&self) -> String {
        let groups = ["(?=", "(?!", "(?<=", "(?<!", "(?>"]
            .iter()
            .fold(self.syntax.replace("(?(", "(("), |syntax, kind| {
                syntax.replace(kind, "(")
            });
        (1..=9).fold(groups, |syntax, digit| {
            syntax.replace(&format!("\\{digit}"), "0")
        })
    }

    pub fn has_counts(&self) -> bool {
        !self.counts.is_empty()
    }

    /// The pattern with a named group for each lookaround, if nothing else in it backtracks.
    pub fn with_named_lookarounds(&self) -> Option<String> {
        if self.backtracking_constructs > self.lookarounds {
            return None;
        }
        let mut pieces = self.syntax.split("(?").enumerate();
        let mut syntax = pieces.next()?.1.to_owned();
        for (index, piece) in pieces {
            let named = LOOKAROUNDS.iter().find_map(|(mark, name)| {
                Some(format!("<{name}{index}>{}", piece.strip_prefix(mark)?))
            });
            syntax.extend(["(?", named.as_deref().unwrap_or(piece)]);
        }
        Some(with_ascii_boundaries(syntax))
    }

    /// The pattern with an empty lookahead in all that is counted. The backtracking engine then
    /// counts for itself, instead of having the linear one write out every copy.
    pub fn with_counts_backtracking(&self) -> String {
        let mut insertions: Vec<_> = (self.counts.iter())
            .flat_map(|atom| [(atom.start, "(?:"), (atom.end, "(?=))")])
            .collect();
        insertions.sort_by_key(|(at, _)| *at);
        let (mut syntax, mut done) = (String::new(), 0);
        for (at, text) in insertions {
            syntax.extend([self.syntax.get(done..at).unwrap_or_default(), text]);
            done = at;
        }
        syntax + self.syntax.get(done..).unwrap_or_default()
    }

    /// Linear patterns, each with the answer that it must give, that together decide a match.
    pub fn linear_parts(&self) -> Option<Vec<(String, bool)>> {
        let syntax = with_ascii_boundaries;
        if self.backtracking_constructs == 0 {
            return Some(vec![(syntax(self.syntax.clone()), true)]);
        }
        let anchor = self.syntax.get(..self.anchor_end?)?;
        let rest = self.syntax.get(self.lookaheads.last()?.end..)?;
        if self.is_unanchored || self.backtracking_constructs > self.lookaheads.len() {
            return None;
        }
        let part = |span: &Range<usize>| {
            let (opening, body) = self.syntax.get(span.clone())?.split_at_checked(3)?;
            Some((syntax(format!("{anchor}(?:{body}")), opening == "(?="))
        };
        self.lookaheads
            .iter()
            .map(part)
            .chain([Some((syntax(format!("{anchor}{rest}")), true))])
            .collect()
    }
}

fn with_ascii_boundaries(syntax: String) -> String {
    syntax
        .replace(r"(?:\b)", r"(?-u:\b)")
        .replace(r"(?:\B)", r"(?-u:\B)")
}
