//! From a schema's pattern to the syntax of the Rust engines.
//!
//! What ECMA-262 defines keeps that meaning: `\d` and `\w` are ASCII, and `.` stops at any line
//! break. What it does not define is read as Python, PCRE or a browser would read it.

use super::{
    PatternError, Translation,
    escape::{Atom, Cursor, range},
};

const ANY: &str = r"[\x{0}-\x{10ffff}]";

#[derive(Clone, Copy, Default)]
struct Flags {
    dot_all: bool,
    verbose: bool,
}

struct Translator<'p> {
    source: Cursor<'p>,
    dot: &'static str,
    out: Translation,
    flags: Flags,
    /// For each open group, where it starts in the output and the flags outside it.
    open: Vec<(usize, Flags)>,
    /// The name of each capturing group so far, or "".
    groups: Vec<&'p str>,
    /// Where the last atom starts in the output.
    atom: usize,
    /// Where the flags that open the pattern end.
    flags_end: usize,
}

pub fn translate(pattern: &str) -> Result<Translation, PatternError> {
    translate_with_dot(pattern, r"[^\n\r\x{2028}\x{2029}]")
}

/// `dot` is what `.` matches without the flag `s`.
pub fn translate_with_dot(pattern: &str, dot: &'static str) -> Result<Translation, PatternError> {
    let mut translator = Translator {
        dot,
        source: Cursor { rest: pattern },
        out: Translation::default(),
        flags: Flags::default(),
        open: Vec::new(),
        groups: Vec::new(),
        atom: 0,
        flags_end: 0,
    };
    while let Some(character) = translator.source.next() {
        translator.step(character)?;
    }
    Ok(translator.out)
}

impl Translator<'_> {
    fn step(&mut self, character: char) -> Result<(), PatternError> {
        match character {
            c if self.flags.verbose && c.is_ascii_whitespace() => {}
            '#' if self.flags.verbose => {
                self.source.rest = self.source.rest.split_once('\n').unwrap_or_default().1
            }
            '\\' => self.escape()?,
            '[' => self.class()?,
            '(' => self.open_group()?,
            ')' => self.close_group()?,
            '.' => self.push_atom(if self.flags.dot_all { ANY } else { self.dot }),
            '^' => self.anchor("^"),
            '$' => self.push_atom("$"),
            '|' => {
                self.out.is_unanchored |= self.open.is_empty();
                self.out.syntax.push('|');
            }
            '*' | '+' | '?' => self.repeat(&character.to_string()),
            '{' if let Some(count) = self.count() => {
                self.out.counts.push(self.atom..self.out.syntax.len());
                self.repeat(&count)
            }
            other => self.literal(other.into()),
        }
        Ok(())
    }

    fn push_atom(&mut self, syntax: &str) {
        self.atom = self.out.syntax.len();
        self.out.syntax.push_str(syntax);
    }

    fn literal(&mut self, code: u32) {
        self.push_atom(&match char::from_u32(code) {
            Some(c) if c.is_alphanumeric() => c.to_string(),
            Some(_) => format!("\\x{{{code:x}}}"),
            None => range(code, code),
        });
    }

    fn anchor(&mut self, syntax: &str) {
        let opens = self.out.syntax.len() == self.flags_end;
        self.push_atom(syntax);
        if opens {
            self.out.anchor_end = Some(self.out.syntax.len());
        }
    }

    /// `{2,5}`, if that is what the brace opens.
    fn count(&mut self) -> Option<String> {
        let length = self
            .source
            .rest
            .bytes()
            .take_while(|byte| byte.is_ascii_digit() || *byte == b',')
            .count();
        let (count, rest) = self.source.rest.split_at(length);
        self.source.rest = rest
            .strip_prefix('}')
            .filter(|_| !matches!(count, "" | ","))?;
        Some(format!(
            "{{{}{count}}}",
            if count.starts_with(',') { "0" } else { "" }
        ))
    }

    fn repeat(&mut self, quantifier: &str) {
        self.out.syntax.push_str(quantifier);
        self.out.is_unanchored |= self.out.anchor_end.is_some_and(|end| self.atom < end);
        if self.source.eat("?") {
            self.out.syntax.push('?');
        } else if self.source.eat("+") {
            self.out.backtracking_constructs += 1;
            self.out.syntax.push('+');
        }
    }

    fn escape(&mut self) -> Result<(), PatternError> {
        let source = &mut self.source;
        if source.eat("A") {
            self.anchor(r"\A");
        } else if source.eat("Z") || source.eat("z") {
            self.push_atom(r"\z");
        } else if source.eat("b") {
            self.push_atom(r"(?:\b)");
        } else if source.eat("B") {
            self.push_atom(r"(?:\B)");
        } else if source.eat("R") {
            self.push_atom(r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])");
        } else if source.eat("Q") {
            let (quoted, rest) = source.rest.split_once(r"\E").unwrap_or((source.rest, ""));
            source.rest = rest;
            quoted.chars().for_each(|c| self.literal(c.into()));
        } else if source.eat("k<") {
            self.named_reference(">")?;
        } else if !source.rest.starts_with('0')
            && let Some(number) = source.number(10, 1, 2)
        {
            self.reference(number as usize);
        } else {
            match source.escape()? {
                Atom::Code(code) => self.literal(code),
                Atom::Set(set) => self.push_atom(&set),
            }
        }
        Ok(())
    }

    fn named_reference(&mut self, end: &'static str) -> Result<(), PatternError> {
        let name = self.source.until(end)?;
        let index = self
            .groups
            .iter()
            .position(|group| *group == name)
            .ok_or_else(|| PatternError::UnknownGroupName(name.to_owned()))?;
        self.reference(index + 1);
        Ok(())
    }

    /// A group that took no part in the match stands for the empty string.
    fn reference(&mut self, number: usize) {
        self.out.backtracking_constructs += 1;
        self.push_atom(&format!(r"(?:(?({number})\{number}))"));
    }

    fn open_group(&mut self) -> Result<(), PatternError> {
        if self.source.eat("?#") {
            return self.source.until(")").map(|_| ());
        }
        if self.source.eat("?P=") {
            return self.named_reference(")");
        }
        self.open.push((self.out.syntax.len(), self.flags));
        self.out.syntax.push('(');
        if let Some(kind) = ["?:", "?=", "?!", "?<=", "?<!", "?>"]
            .into_iter()
            .find(|kind| self.source.eat(kind))
        {
            self.out.backtracking_constructs += usize::from(kind != "?:");
            self.out.lookarounds += usize::from(kind.ends_with(['=', '!']));
            self.out.syntax.push_str(kind);
        } else if self.source.eat("?<") || self.source.eat("?P<") {
            self.groups.push(self.source.until(">")?);
        } else if self.source.eat("?'") {
            self.groups.push(self.source.until("'")?);
        } else if self.source.eat("?(") {
            let group = self.source.until(")")?;
            let named = self
                .groups
                .iter()
                .position(|name| *name == group)
                .map(|index| (index + 1).to_string());
            self.out.backtracking_constructs += 1;
            self.out
                .syntax
                .push_str(&format!("?({})", named.as_deref().unwrap_or(group)));
        } else if self.source.eat("?") {
            self.set_flags()?;
        } else {
            self.groups.push("");
        }
        Ok(())
    }

    /// Reads `i)` or `i:` after `(?`.
    fn set_flags(&mut self) -> Result<(), PatternError> {
        let (mut on, mut kept) = (true, String::new());
        let end = loop {
            match self.source.next() {
                Some('-') => on = false,
                Some('s') => self.flags.dot_all = on,
                Some('x') => self.flags.verbose = on,
                Some(flag @ ('i' | 'm')) => {
                    self.out.is_unanchored |= flag == 'm';
                    kept.push_str(&format!("(?{}{flag})", if on { "" } else { "-" }));
                }
                Some('a' | 'u' | 'L' | 'U') => {}
                Some(end @ (':' | ')')) => break end,
                _ => return Err(PatternError::UnsupportedGroup),
            }
        };
        if end == ':' {
            self.out.syntax.push_str(&format!("?:{kept}"));
        } else if let Some((start, _)) = self.open.pop() {
            self.out.syntax.replace_range(start.., &kept);
            if start == self.flags_end {
                self.flags_end = self.out.syntax.len();
            }
        }
        Ok(())
    }

    fn close_group(&mut self) -> Result<(), PatternError> {
        (self.atom, self.flags) = self.open.pop().ok_or(PatternError::UnopenedGroup)?;
        let out = &mut self.out;
        out.syntax.push(')');
        let follows_anchor = out
            .lookaheads
            .last()
            .map(|last| last.end)
            .or(out.anchor_end)
            == Some(self.atom);
        if follows_anchor
            && matches!(
                out.syntax.get(self.atom..self.atom + 3),
                Some("(?=" | "(?!")
            )
        {
            out.lookaheads.push(self.atom..out.syntax.len());
        }
        Ok(())
    }

    fn class(&mut self) -> Result<(), PatternError> {
        let negated = self.source.eat("^");
        let mut members = String::new();
        // `[]` is an empty class to ECMA-262, but where another `]` closes it, Python's reading holds.
        let next_bracket = self
            .source
            .rest
            .get(1..)
            .and_then(|rest| rest.matches(['[', ']']).next());
        if next_bracket == Some("]") && self.source.eat("]") {
            members.push_str(r"\]");
        }
        while !self.source.eat("]") {
            let first = self.class_atom()?;
            let spans = !self.source.rest.starts_with("-]") && self.source.eat("-");
            match (first, spans.then(|| self.class_atom()).transpose()?) {
                (Atom::Code(low), Some(Atom::Code(high))) if low > high => {
                    return Err(PatternError::ReversedRange);
                }
                (Atom::Code(low), Some(Atom::Code(high))) => members.push_str(&range(low, high)),
                // Next to a set, as in `[\w-.]`, the hyphen stands for itself.
                (first, second) => {
                    for atom in [Some(first), spans.then_some(Atom::Code('-'.into())), second]
                        .into_iter()
                        .flatten()
                    {
                        members.push_str(&match atom {
                            Atom::Code(code) => range(code, code),
                            Atom::Set(set) => set,
                        });
                    }
                }
            }
        }
        let members = if members.is_empty() {
            format!("[^{ANY}]")
        } else {
            members
        };
        self.push_atom(&format!("[{}{members}]", if negated { "^" } else { "" }));
        Ok(())
    }

    fn class_atom(&mut self) -> Result<Atom, PatternError> {
        const POSIX: &str =
            "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        if self.source.rest.starts_with("[:")
            && let Some(name) = POSIX
                .split(' ')
                .find(|name| self.source.eat(&format!("[:{name}:]")))
        {
            return Ok(Atom::Set(format!("[:{name}:]")));
        }
        match self.source.next().ok_or(PatternError::Unclosed("]"))? {
            '\\' => self.source.escape(),
            other => Ok(Atom::Code(other.into())),
        }
    }
}
