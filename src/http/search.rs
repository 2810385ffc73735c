//! The parameters by which the inbox and the audit trail are searched.

use super::problem::{Problem, ProblemCode};
use crate::model::{printable, printable_name};

/// An issuer, and a subject with every byte escaped.
const AGENT_CHARS: usize = 1024;
const SEARCH_CHARS: usize = 100;

/// The name of a tool or a rule, as it is stored.
pub fn read_name(name: Option<String>) -> Option<String> {
    name.map(|name| printable_name(&name))
}

pub fn read_agent(name: Option<String>) -> Option<String> {
    name.map(|name| printable(&name, AGENT_CHARS))
}

pub fn read_words(q: Option<String>) -> Result<Vec<String>, Problem> {
    let q = q.unwrap_or_default();
    if q.chars().count() > SEARCH_CHARS {
        return Err(ProblemCode::InvalidRequest
            .because(format!("`q` takes at most {SEARCH_CHARS} characters")));
    }
    Ok(q.split_whitespace().map(String::from).collect())
}
