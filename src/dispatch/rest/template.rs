//! A path and query with `{name}` in it.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::dispatch::addresses::UrlError;
use crate::dispatch::destination::DestinationError;

/// `%` is left, since its author may have encoded the text already.
#[rustfmt::skip]
const NOT_IN_URL: &AsciiSet = &CONTROLS
    .add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'|');

#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("each `{{` needs a name and a `}}`")]
    Braces,
    #[error(
        "`{{name}}` may stand in the path or a value of the query, so no argument chooses a host or a key"
    )]
    Misplaced,
    #[error("a path starts with `/`, and has no `.` or `..` as a segment")]
    Path,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    /// Percent-encoded.
    Literal(String),
    Variable(String),
}

#[derive(Debug)]
pub struct Template {
    /// What follows each `/`.
    pub(super) segments: Vec<Vec<Piece>>,
    pub(super) query: Vec<Piece>,
}

/// A URL's scheme and authority, and the rest.
pub fn split_url(url: &str) -> Result<(&str, &str), DestinationError> {
    let url = url.trim();
    let (scheme, rest) = url.split_once("://").ok_or(UrlError::Scheme)?;
    let authority = rest.find(['/', '?', '#', '\\']).unwrap_or(rest.len());
    let (origin, rest) = url.split_at(scheme.len() + "://".len() + authority);
    match origin.contains(['{', '}']) {
        true => Err(TemplateError::Misplaced.into()),
        false => Ok((origin, rest)),
    }
}

pub fn is_dot_segment(encoded: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    matches!(&*decoded, "." | "..")
}

impl Template {
    pub fn of_url(url: &str) -> Result<Self, DestinationError> {
        Ok(match split_url(url)? {
            (_, rest) if rest.starts_with(['/', '\\']) => Self::parse(rest)?,
            (_, rest) => Self::parse(&format!("/{rest}"))?,
        })
    }

    pub fn parse(target: &str) -> Result<Self, TemplateError> {
        let target = target.split('#').next().unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let segments = path
            .strip_prefix('/')
            .ok_or(TemplateError::Path)?
            .split('/');
        if segments.clone().any(is_dot_segment) {
            return Err(TemplateError::Path);
        }
        let mut keys = query.split('&').filter_map(|pair| pair.split('=').next());
        if keys.any(|key| key.contains('{')) {
            return Err(TemplateError::Misplaced);
        }
        Ok(Self {
            segments: segments.map(pieces).collect::<Result<_, _>>()?,
            query: pieces(query)?,
        })
    }

    /// Adds a pair that every request has.
    pub fn add_to_query(&mut self, key: &str, value: &str) {
        let separator = if self.query.is_empty() { "" } else { "&" };
        let [key, value] = [key, value].map(super::writer::percent_encoded);
        (self.query).push(Piece::Literal(format!("{separator}{key}={value}")));
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let pieces = self.segments.iter().flatten().chain(&self.query);
        pieces.filter_map(|piece| match piece {
            Piece::Variable(name) => Some(name.as_str()),
            Piece::Literal(_) => None,
        })
    }

    /// The pairs of the query, decoded, and without what arguments fill in.
    pub fn fixed_pairs(&self) -> Vec<(String, String)> {
        let literals = self.query.iter().filter_map(|piece| match piece {
            Piece::Literal(text) => Some(text.as_str()),
            Piece::Variable(_) => None,
        });
        let query: String = literals.collect();
        (form_urlencoded::parse(query.as_bytes()).into_owned()).collect()
    }
}

fn pieces(mut text: &str) -> Result<Vec<Piece>, TemplateError> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (literal, rest) = text.split_at(text.find(['{', '}']).unwrap_or(text.len()));
        if literal.is_empty() {
            let variable = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
            let variable = variable.filter(|(name, _)| !name.is_empty() && !name.contains('{'));
            let (name, rest) = variable.ok_or(TemplateError::Braces)?;
            pieces.push(Piece::Variable(name.to_owned()));
            text = rest;
        } else {
            let encoded = utf8_percent_encode(literal, NOT_IN_URL);
            pieces.push(Piece::Literal(encoded.to_string()));
            text = rest;
        }
    }
    Ok(pieces)
}
