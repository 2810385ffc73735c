//! The closing line for issues that no repair would mend.
//!
//! A small model acts on an instruction more often than on a description. Each one here was
//! measured with `bench/second_try.py`, as any new one should be.

use super::listing::Listing;
use crate::schema::report::{Issue, to_fix};

const CHOOSE: &str = "choose the allowed value that fits the user's request";
const WHOLE_NUMBER: &str = "send a whole number";
const BOOLEAN: &str = "send true or false";

pub fn advice(issues: &[Issue]) -> Option<String> {
    let with_places = |step: &str| {
        let issues = issues.iter().filter(|issue| step_for(issue) == Some(step));
        let places = Listing::new(issues.map(|issue| (issue.path.clone(), ())), 100).line;
        (!places.is_empty()).then(|| format!("{step} ({places})"))
    };
    let steps = [WHOLE_NUMBER, BOOLEAN, CHOOSE].into_iter();
    to_fix(&steps.filter_map(with_places).collect::<Vec<_>>())
}

fn step_for(issue: &Issue) -> Option<&'static str> {
    let (gist, note) = (issue.gist(), issue.note());
    match (&*issue.keyword, gist) {
        ("enum", _) if note.starts_with(": ") && !note.contains("; or be ") => Some(CHOOSE),
        ("type", _) if note.starts_with(", one of ") => Some(CHOOSE),
        ("type", "must be integer") if note.is_empty() => Some(WHOLE_NUMBER),
        ("type", "must be boolean") if note.is_empty() => Some(BOOLEAN),
        _ => None,
    }
}
