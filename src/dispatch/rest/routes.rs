//! The paths of an API, to keep a value from reaching an operation other than its own.
//!
//! `/users/{id}` with `me` is `/users/me`, which may have another approval or be filtered out. So is
//! `1/secrets`, to the many servers that decode `%2F` before they route.

use percent_encoding::percent_decode_str;

use super::Template;
use super::template::Piece;
use crate::model::Method;

#[derive(Debug, Default)]
pub struct Routes(Vec<(Method, Template)>);

impl FromIterator<(Method, Template)> for Routes {
    fn from_iter<I: IntoIterator<Item = (Method, Template)>>(routes: I) -> Self {
        Self(routes.into_iter().collect())
    }
}

impl Routes {
    /// Whether a server could take `path`, which was made from `own`, for another operation's.
    pub(super) fn divert(&self, method: Method, own: &Template, path: &str) -> bool {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let whole = decode(path);
        let segments: Vec<_> = whole.split('/').skip(1).collect();
        let is_longer = segments.len() != own.segments.len();
        let mut rivals = self.0.iter().filter(|(other, _)| *other == method);
        rivals.any(|(_, rival)| {
            rival.segments.len() == segments.len()
                && (is_longer || literal_bytes(rival).gt(literal_bytes(own)))
                && (rival.segments.iter().zip(&segments)).all(|(pieces, it)| matches(pieces, it))
        })
    }
}

/// Routers prefer the path that is literal first.
fn literal_bytes(template: &Template) -> impl Iterator<Item = usize> {
    template.segments.iter().map(|pieces| {
        let bytes = pieces.iter().map(|piece| match piece {
            Piece::Literal(text) => text.len(),
            Piece::Variable(_) => 0,
        });
        bytes.sum()
    })
}

/// Letter case is ignored, as Express and ASP.NET ignore it.
fn matches(pieces: &[Piece], segment: &str) -> bool {
    let segment = segment.to_lowercase();
    let (mut rest, mut after_variable) = (segment.as_str(), false);
    for (index, piece) in pieces.iter().enumerate() {
        let Piece::Literal(literal) = piece else {
            let mut characters = rest.chars();
            if characters.next().is_none() {
                return false;
            }
            (rest, after_variable) = (characters.as_str(), true);
            continue;
        };
        let literal = percent_decode_str(literal)
            .decode_utf8_lossy()
            .to_lowercase();
        let after = match after_variable {
            true if index + 1 == pieces.len() => rest.ends_with(&literal).then_some(""),
            true => rest.split_once(&literal).map(|(_, after)| after),
            false => rest.strip_prefix(&literal),
        };
        let Some(after) = after else { return false };
        (rest, after_variable) = (after, false);
    }
    after_variable || rest.is_empty()
}
