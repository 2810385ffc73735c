//! The closing line for issues that no repair would mend.
//!
//! A small model acts on an instruction more often than on a description. Each one here was
//! measured with `bench/second_try.py`, as any new one should be.

use super::wording;
use crate::schema::report::{Issue, to_fix};

const CHOOSE: &str = "choose the allowed value that fits the user's request";
const WHOLE_NUMBER: &str = "send a whole number";
const BOOLEAN: &str = "send true or false";
const COMPLETE: &str = "call the tool again with all required arguments";

pub fn advice(issues: &[Issue]) -> Option<String> {
    let mut steps = Vec::new();
    for step in [WHOLE_NUMBER, BOOLEAN, CHOOSE, COMPLETE] {
        let issues = issues.iter().filter(|issue| step_for(issue) == Some(step));
        let mut paths = issues.map(|issue| issue.path.clone()).peekable();
        if paths.peek().is_some() {
            steps.push(
                match wording::list(paths.filter(|it| !it.is_empty()), 100) {
                    places if places.is_empty() => step.to_owned(),
                    places => format!("{step} ({places})"),
                },
            );
        }
    }
    to_fix(&steps)
}

fn step_for(issue: &Issue) -> Option<&'static str> {
    let (gist, note) = (issue.gist(), issue.note());
    match (&*issue.keyword, gist) {
        // A note on where the argument went already says what to do.
        ("required", _) if note.is_empty() || note.starts_with(" (one of ") => Some(COMPLETE),
        ("enum", _) if note.starts_with(": ") && !note.contains("; or be ") => Some(CHOOSE),
        ("type", _) if note.starts_with(", one of ") => Some(CHOOSE),
        ("type", "must be integer") if note.is_empty() => Some(WHOLE_NUMBER),
        ("type", "must be boolean") if note.is_empty() => Some(BOOLEAN),
        _ => None,
    }
}
