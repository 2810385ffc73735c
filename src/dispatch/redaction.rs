//! Keeps a tool's credentials out of what its API answers, which a model will read.

use std::borrow::Cow;

use crate::config::Secret;

/// Shorter values would be found in any text.
const MIN_BYTES: usize = 8;
/// Parts of the names that credentials go by.
const TELLING_NAMES: [&str; 9] = [
    "auth",
    "cookie",
    "credential",
    "key",
    "pass",
    "secret",
    "session",
    "sig",
    "token",
];

/// Any configured value is cut out of an error. A result is data, in which a version or a tenant
/// may rightly stand, so it loses only values whose name marks a credential.
#[derive(Default)]
pub struct Redaction {
    /// Each text, and whether it is cut out of results too.
    texts: Vec<(Secret, bool)>,
}

impl Redaction {
    pub const NONE: &Self = &Self { texts: Vec::new() };

    /// For a header or a pair of the query.
    pub fn add(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        let is_credential = TELLING_NAMES.iter().any(|part| name.contains(part));
        // The token of `Bearer TOKEN`, or the value of a cookie, is often quoted alone.
        let words = value.split(';').filter_map(|part| match name == "cookie" {
            true => Some(part.split_once('=')?.1),
            false => part.split_whitespace().next_back(),
        });
        for word in [value]
            .into_iter()
            .chain(words)
            .filter(|it| it.len() >= MIN_BYTES)
        {
            let in_link = form_urlencoded::byte_serialize(word.as_bytes()).collect::<String>();
            for text in [
                word,
                &word.replace('/', "\\/"),
                &in_link,
                &in_link.replace('+', "%20"),
            ] {
                let entry = (Secret::from(text), is_credential);
                if !self.texts.contains(&entry) {
                    self.texts.push(entry);
                }
            }
        }
    }

    pub fn apply(&self, text: &mut Cow<str>, is_result: bool) {
        for (secret, is_credential) in &self.texts {
            if (*is_credential || !is_result) && text.contains(secret.expose()) {
                *text = text.replace(secret.expose(), Secret::PLACEHOLDER).into();
            }
        }
    }
}
