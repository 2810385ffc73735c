//! The closing line for issues that no repair would mend.
//!
//! A small model acts on an instruction more often than on a description. Each one here was
//! measured with `bench/second_try.py`, as any new one should be.

use super::{issues::Finding, listing::Listing};
use crate::schema::{report::to_fix, topic::Topic};

const CHOOSE: &str = "choose the allowed value that fits the user's request";
const WHOLE_NUMBER: &str = "send a whole number";
const BOOLEAN: &str = "send true or false";

pub fn advice(findings: &[Finding]) -> Option<String> {
    let with_places = |step: &str| {
        let found = findings
            .iter()
            .filter(|it| step_for(&it.topic) == Some(step));
        let places = Listing::new(found.map(|it| (it.issue.path.clone(), ())), 100).line;
        (!places.is_empty()).then(|| format!("{step} ({places})"))
    };
    let steps = [WHOLE_NUMBER, BOOLEAN, CHOOSE].into_iter();
    to_fix(&steps.filter_map(with_places).collect::<Vec<_>>())
}

fn step_for(topic: &Topic) -> Option<&'static str> {
    match topic {
        Topic::Choice => Some(CHOOSE),
        Topic::Integer => Some(WHOLE_NUMBER),
        Topic::Boolean => Some(BOOLEAN),
        Topic::Other | Topic::Missing(..) | Topic::Unexpected(..) => None,
    }
}
