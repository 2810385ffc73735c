//! A person or a workload that an issuer has vouched for, and how it is named.

use std::borrow::Cow;
use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Call, Principal, printable, short_digest};

const SHOWN_CHARS: usize = 80;
const TAG_CHARS: usize = 10;

/// A name goes into JSON, index keys and markup as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':')
    .remove(b'/')
    .remove(b'@')
    .remove(b'|');

/// What an issuer has said, before any mapping.
#[derive(Debug, Deserialize, Serialize)]
pub struct Subject {
    pub issuer: String,
    /// The `sub` claim.
    pub id: String,
    pub display_name: String,
    /// The values of the groups claim.
    pub member_of: Vec<String>,
    /// Whether it came with a bearer token, and not by signing in.
    pub is_bearer: bool,
}

/// What a principal keeps of its [`Subject`], to be shown and to be mapped again.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct Claimed {
    pub display_name: String,
    /// All that the issuer sent or, if those are very many, the ones that the map named.
    pub member_of: Vec<String>,
    pub is_bearer: bool,
}

impl Subject {
    /// `ISSUER#SUBJECT`. Neither a key's name nor an issuer holds `#`.
    pub fn name(&self) -> String {
        format!("{}#{}", self.issuer, utf8_percent_encode(&self.id, ESCAPED))
    }

    /// The issuer and the subject in a principal's name; none for a key's.
    pub fn split_name(name: &str) -> Option<(&str, Cow<'_, str>)> {
        let (issuer, id) = name.split_once('#')?;
        Some((issuer, percent_decode_str(id).decode_utf8().ok()?))
    }

    pub fn of(principal: &Principal) -> Option<Self> {
        let ((issuer, id), claimed) = (
            Self::split_name(&principal.name)?,
            principal.claimed.as_ref()?,
        );
        Some(Self {
            issuer: issuer.to_owned(),
            id: id.into_owned(),
            display_name: claimed.display_name.clone(),
            member_of: claimed.member_of.clone(),
            is_bearer: claimed.is_bearer,
        })
    }

    /// People choose their own names. So what they cannot choose follows in brackets, which no
    /// key's name has: a verified address, or else a digest of issuer and subject.
    pub fn show_as(&mut self, name: Option<&str>, verified_email: Option<&str>) {
        let name = name.map(plain).filter(|name| !name.is_empty());
        let email = verified_email.filter(|email| email.contains('@') && plain(email) == *email);
        let digest = short_digest(self.name());
        self.display_name = format!(
            "{} ({})",
            name.unwrap_or_else(|| plain(&self.id)),
            email.unwrap_or(&digest[..TAG_CHARS])
        );
    }
}

/// Without round brackets, and without the characters that hide or turn what follows.
fn plain(text: &str) -> String {
    let characters = text.chars().filter_map(|character| match character {
        '(' | '（' => Some('['),
        ')' | '）' => Some(']'),
        '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' => None,
        '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => None,
        other => Some(other),
    });
    let text: String = characters.collect();
    printable(
        &Vec::from_iter(text.split_whitespace()).join(" "),
        SHOWN_CHARS,
    )
}

/// What to show for each `ISSUER#SUBJECT` that this object names. A key is shown by its name.
#[derive(Default, Serialize, ToSchema)]
pub struct Names(BTreeMap<String, String>);

impl Names {
    pub fn of<'a>(principals: impl IntoIterator<Item = &'a Principal>) -> Self {
        let mut names = Self::default();
        for principal in principals {
            names.add(&principal.name, principal.display_name());
        }
        names
    }

    /// Of all who have had a part in `call`.
    pub fn in_call(call: &Call) -> Self {
        let (review, decider) = (&call.review, call.decision.iter().map(|made| &*made.by));
        let voters = review.approvals.iter().map(|vote| &*vote.by);
        let others = review
            .cancelled_by
            .as_deref()
            .into_iter()
            .chain([&*call.agent]);
        let mut names = Self::of(decider.chain(voters).chain(others));
        let grants =
            (review.needs.iter().flat_map(|need| &need.grant)).map(|it| (&it.by, &it.by_name));
        let editor = review.edited_by.iter().map(|by| (by, &review.editor_name));
        let settler = call.resolution.iter().map(|it| (&it.by, &it.by_name));
        for (name, display_name) in grants.chain(editor).chain(settler) {
            names.add(name, display_name.as_deref());
        }
        names
    }

    pub fn add(&mut self, name: &str, display_name: Option<&str>) {
        (self.0).extend(display_name.map(|shown| (name.to_owned(), shown.to_owned())));
    }

    pub fn shown<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
