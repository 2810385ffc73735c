//! A request's body, from the argument `body`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jsonschema::json::Node as _;

use super::pairs::{Keys, Pairs};
use super::style::{Field, Layout, Style, given, text};
use super::writer::{Escape, Fault, Writer};
use crate::model::short_digest;
use crate::schema::{Issue, Message, Node, child, raw};

/// The argument that holds the body.
pub const BODY: &str = "body";

/// A form may take this much, and [`FORM_GROWTH`] times the size of its JSON.
const FORM_BYTES: usize = 64 * 1024;
const FORM_GROWTH: usize = 4;

#[derive(Debug)]
pub struct Body {
    pub media_type: String,
    pub encoding: Encoding,
    pub is_required: bool,
}

/// A form has the fields that its schema names, each with its style.
#[derive(Debug)]
pub enum Encoding {
    Json,
    Text,
    Form(BTreeMap<String, Style>),
    Multipart(BTreeMap<String, Style>),
}

pub struct Content<'a> {
    pub media_type: Cow<'a, str>,
    pub text: Cow<'a, str>,
}

impl Body {
    /// No field may have the name of one of `credentials`: servers often merge a form with the query.
    pub(super) fn content<'a>(
        &'a self,
        value: Node<'a>,
        credentials: &[&str],
    ) -> Result<Content<'a>, Issue> {
        let mut media_type = Cow::from(&self.media_type);
        let limit = FORM_BYTES + FORM_GROWTH * raw(value).len();
        let keys = |fields: &BTreeMap<String, _>| {
            Keys::new(
                fields.keys().map(String::as_str),
                credentials.iter().copied(),
            )
        };
        let text = match &self.encoding {
            Encoding::Json => raw(value).into(),
            Encoding::Text => text(value),
            Encoding::Form(fields) => {
                let mut pairs = Pairs::urlencoded(keys(fields), limit);
                each_member(value, |name, value| {
                    let style = style_of(name, fields, &mut pairs.keys)?;
                    pairs.add(name, style, value)
                })?;
                pairs.out.text.into()
            }
            Encoding::Multipart(fields) => {
                // No value can hold the digest of itself.
                let boundary = short_digest(raw(value));
                let (mut keys, mut out) = (keys(fields), Writer::new(limit));
                each_member(value, |name, value| {
                    let style = style_of(name, fields, &mut keys)?;
                    keys.fields((name, style), value, |it| part(it, &boundary, &mut out))
                })?;
                media_type = format!("{media_type}; boundary={boundary}").into();
                (out.text + &format!("--{boundary}--\r\n")).into()
            }
        };
        Ok(Content { media_type, text })
    }
}

fn each_member<'a>(
    body: Node<'a>,
    mut add: impl FnMut(&str, Node<'a>) -> Result<(), Fault>,
) -> Result<(), Issue> {
    let path = child("", BODY);
    if body.as_object().is_none() {
        let message = Message::new("must be object").with("type", "object");
        return Err(Issue::new(path, "type", message));
    }
    given(body)
        .try_for_each(|(name, value)| add(&name, value).map_err(|fault| fault.below(&path, &name)))
}

fn style_of(name: &str, fields: &BTreeMap<String, Style>, keys: &mut Keys) -> Result<Style, Fault> {
    match fields.get(name) {
        Some(style) => Ok(*style),
        None => (keys.claim(name, name)).map(|()| Style::new(Layout::Fields, true)),
    }
}

fn part(field: Field, boundary: &str, out: &mut Writer) -> Result<(), Fault> {
    let key = field.key;
    if key.contains(|c: char| c.is_control() || matches!(c, '"' | '\\')) {
        return Err(Fault::Key(key.to_owned()));
    }
    out.push(&format!(
        "--{boundary}\r\nContent-Disposition: form-data; name=\"{key}\"\r\n"
    ))?;
    if field.is_json {
        out.push("Content-Type: application/json\r\n")?;
    }
    out.push("\r\n")?;
    field.write(None, Escape::None, out)?;
    out.push("\r\n")
}
