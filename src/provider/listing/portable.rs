//! Which regular expressions OpenAI takes.
//!
//! It compiles each with Python's `re`, which has no `\p{L}` or `(?<name>…)`, and then with an
//! engine that has no lookarounds. A pattern that is wrongly kept fails the whole request, so this
//! lists the syntax that is known to be safe, rather than the syntax that is known to fail.

use std::str::Chars;

/// `pattern` is one that the gate has compiled, so its brackets are balanced.
pub fn is_portable(pattern: &str) -> bool {
    scan(&mut without_flags(pattern).chars()).is_some()
}

/// Python takes flags for the whole pattern only at its start.
fn without_flags(pattern: &str) -> &str {
    let after_flags = (pattern.strip_prefix("(?"))
        .and_then(|rest| rest.trim_start_matches(['i', 'm', 's']).strip_prefix(')'));
    after_flags.unwrap_or(pattern)
}

fn scan(rest: &mut Chars) -> Option<()> {
    // An anchor cannot be repeated. Nor can a quantifier, which rules out the possessive `a++`.
    let mut is_repeatable = false;
    while let Some(character) = rest.next() {
        is_repeatable = match character {
            '\\' if eat(rest, &["A", "b", "B"]) => false,
            '\\' => escape(rest).map(|_| true)?,
            '[' => class(rest).map(|()| true)?,
            '(' if eat(rest, &["?:", "?P<"]) => false,
            // So any other group that opens with `(?` is rejected as a quantifier.
            '(' | '|' | '^' | '$' => false,
            '{' if !eat_count(rest) => true,
            '*' | '+' | '?' | '{' => {
                is_repeatable.then_some(())?;
                eat(rest, &["?"]);
                false
            }
            _ => true,
        };
    }
    Some(())
}

/// Skips what follows the brace of a count such as `{2,5}`, and says whether it is one.
fn eat_count(rest: &mut Chars) -> bool {
    let text = rest.as_str();
    let after = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    let after = after.strip_prefix('}').filter(|_| after.len() < text.len());
    *rest = after.unwrap_or(text).chars();
    after.is_some()
}

#[derive(PartialEq)]
enum Member {
    Character,
    /// Such as `\d`.
    Set,
}

fn class(rest: &mut Chars) -> Option<()> {
    eat(rest, &["^"]);
    // JavaScript's `[]` and `[^]` are unclosed classes elsewhere.
    if eat(rest, &["]"]) {
        return None;
    }
    while !eat(rest, &["]"]) {
        let from = member(rest)?;
        let is_range = !rest.as_str().starts_with("-]") && eat(rest, &["-"]);
        // Only JavaScript reads the hyphen of `[\w-.]` as itself.
        if is_range && (from == Member::Set || member(rest)? == Member::Set) {
            return None;
        }
    }
    Some(())
}

fn member(rest: &mut Chars) -> Option<Member> {
    match rest.next()? {
        '\\' => escape(rest),
        _ => Some(Member::Character),
    }
}

/// What follows a backslash.
fn escape(rest: &mut Chars) -> Option<Member> {
    let hex_digits = match rest.next()? {
        'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Some(Member::Set),
        'f' | 'n' | 'r' | 't' | 'v' => 0,
        'x' => 2,
        'u' => 4,
        other if other.is_ascii_alphanumeric() => return None,
        _ => 0,
    };
    (0..hex_digits)
        .all(|_| rest.next().is_some_and(|digit| digit.is_ascii_hexdigit()))
        .then_some(Member::Character)
}

/// Skips the first of `prefixes` that comes next, and says whether one did.
fn eat(rest: &mut Chars, prefixes: &[&str]) -> bool {
    let text = rest.as_str();
    let after = prefixes.iter().find_map(|prefix| text.strip_prefix(prefix));
    *rest = after.unwrap_or(text).chars();
    after.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_syntax_is_portable_and_so_is_text_that_only_looks_like_more() {
        let patterns = r"^[a-z0-9_-]{1,64}$ ^\d+(?:\.\d*?)?$ (?i)^ok\b (?P<year>\d{4}) ^[\w.-]+$ [\w-] [-\s]
            [^\x00-\x1f\u007f] [+*?]+ \++ ^é+\/$ \\p{L} \(?=a\) [(?=] [\](?!] [^(?<!] \\1 a+? a{2,}? ^{a}+";
        for pattern in patterns.split_whitespace() {
            assert!(is_portable(pattern), "{pattern}");
        }
    }

    #[test]
    fn what_needs_backtracking_or_one_engines_syntax_is_not() {
        let patterns = r"^\p{L}+$ [^\P{Cc}] \pL \\\p{L} ^(?!\.) a(?=b) (?<=a)b (?<!a)b \\(?=a) [a](?=b) [\\](?=a)
            (a)\1 (?<n>a) (?P<n>a)(?P=n) (?>a) a++ a{2}+ a(?i)b \u{1F600} \x{41} \cA a\z \h [^] [\w-.] [a-\d] [^\0]
            ^* \b+ a** ^{2}";
        for pattern in patterns.split_whitespace() {
            assert!(!is_portable(pattern), "{pattern}");
        }
    }
}
