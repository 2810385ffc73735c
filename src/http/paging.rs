//! The `cursor` and `limit` of a listing, and a page of calls.

use axum::response::Response;
use serde::Serialize;
use serde_json::json;

use super::problem::{Problem, ProblemCode};
use super::response::{in_room, json_text};
use crate::model::{Call, IdKind};
use crate::store::{Cursor, InvalidCursor, PAGE_BYTES, Page};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;
const OPENING: &[u8] = br#"{"calls":["#;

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
    check_count("limit", limit.unwrap_or(DEFAULT_LIMIT), MAX_LIMIT)
}

/// `count` is the value of the parameter `name`.
pub fn check_count(name: &str, count: u32, max: u32) -> Result<u32, Problem> {
    if (1..=max).contains(&count) {
        Ok(count)
    } else {
        Err(ProblemCode::InvalidRequest.because(format!("`{name}` must be from 1 to {max}")))
    }
}

/// A page of calls as it is answered. Its size is that of its text, since a call shows more than its
/// row holds: its arguments twice, a verdict, a message.
#[derive(Default)]
pub struct PageText {
    text: Vec<u8>,
    last: Option<Cursor>,
    is_cut: bool,
}

impl PageText {
    /// False, with nothing added, if the page is full. The first call always fits.
    pub fn add(&mut self, call: &Call, view: &impl Serialize) -> Result<bool, Problem> {
        let before = self.text.len();
        self.text.extend(if before == 0 { OPENING } else { b"," });
        serde_json::to_writer(&mut self.text, view)
            .map_err(|error| ProblemCode::InternalError.because(error))?;
        self.is_cut = before > 0 && self.text.len() > PAGE_BYTES;
        match self.is_cut {
            true => self.text.truncate(before),
            false => self.last = Some(Cursor::after(call)),
        }
        Ok(!self.is_cut)
    }

    pub fn finish(mut self, page: &Page<Call>) -> Response {
        if self.text.is_empty() {
            self.text.extend(OPENING);
        }
        let next = if self.is_cut { &self.last } else { &page.next };
        let next = json!(next.as_ref().map(Cursor::to_string));
        let stop = match page.stopped_early && !self.is_cut {
            true => r#","stopped_early":true"#,
            false => "",
        };
        self.text
            .extend(format!(r#"],"next_cursor":{next}{stop}}}"#).bytes());
        in_room(json_text(self.text), &page.room)
    }
}
