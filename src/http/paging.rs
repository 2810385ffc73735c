//! The `cursor` and `limit` of a listing.

use super::problem::{Problem, ProblemCode};
use crate::model::IdKind;
use crate::store::{Cursor, InvalidCursor};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

pub fn read_cursor(text: Option<&str>) -> Result<Option<Cursor>, Problem> {
    Ok(text.map(str::parse).transpose()?)
}

/// The cursor of a listing that is in the order of its ids.
pub fn read_id_cursor(kind: IdKind, text: Option<&str>) -> Result<Option<&str>, Problem> {
    match text {
        Some(id) if !kind.accepts(id) => Err(InvalidCursor.into()),
        _ => Ok(text),
    }
}

pub fn read_limit(limit: Option<u32>) -> Result<u32, Problem> {
    check_limit(limit.unwrap_or(DEFAULT_LIMIT), MAX_LIMIT)
}

pub fn check_limit(limit: u32, max: u32) -> Result<u32, Problem> {
    if (1..=max).contains(&limit) {
        Ok(limit)
    } else {
        Err(ProblemCode::InvalidRequest.because(format!("`limit` must be from 1 to {max}")))
    }
}
