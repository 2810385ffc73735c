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
        let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
        // Rails and Django REST framework take a suffix for the reply's format.
        let bare = decoded
            .strip_suffix(".json")
            .or(decoded.strip_suffix(".xml"));
        (bare.into_iter().chain([&*decoded])).any(|path| self.has_rival(method, own, path))
    }

    fn has_rival(&self, method: Method, own: &Template, decoded: &str) -> bool {
        // Routers commonly ignore a doubled or closing slash.
        let segments: Vec<_> = decoded
            .split('/')
            .filter(|it| !matches!(*it, "" | "."))
            .collect();
        let has_moved = segments.len() != filled(own).count();
        let mut rivals = self.0.iter().filter(|(other, _)| *other == method);
        rivals.any(|(_, rival)| {
            filled(rival).count() == segments.len()
                && (has_moved || literal_bytes(rival).gt(literal_bytes(own)))
                && filled(rival)
                    .zip(&segments)
                    .all(|(pieces, it)| matches(pieces, it))
        })
    }
}

fn filled(template: &Template) -> impl Iterator<Item = &Vec<Piece>> {
    template.segments.iter().filter(|pieces| !pieces.is_empty())
}

/// Routers prefer the path that is literal first.
fn literal_bytes(template: &Template) -> impl Iterator<Item = usize> {
    filled(template).map(|pieces| {
        let bytes = pieces.iter().map(|piece| match piece {
            Piece::Literal(text) => text.len(),
            Piece::Variable(_) => 0,
        });
        bytes.sum()
    })
}

/// `segment` is in lower case, since Express and ASP.NET ignore case.
fn matches(pieces: &[Piece], segment: &str) -> bool {
    let (mut rest, mut after_variable) = (segment, false);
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
