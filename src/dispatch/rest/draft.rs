//! What one call's arguments make of an operation. Validation and sending both use it, so what has
//! passed can be sent.

use std::collections::HashMap;

use hyper::header::{COOKIE, HeaderName};
use jsonschema::json::Node as _;
use percent_encoding::percent_decode_str;

use super::body::Content;
use super::pairs::{Keys, Pairs, cookie_names};
use super::style::{given, is_container, is_null};
use super::template::{Piece, is_dot_segment};
use super::writer::{Escape, Fault, Writer};
use super::{BODY, Layout, Location, Operation, Parameter, Style};
use crate::model::Json;
use crate::schema::{Issue, Message, Node, child, elements, members, quoted, raw};

/// For the path, the query and each header. The first two together fit the 64 KiB of hyper's URIs.
const PART_BYTES: usize = 30 * 1024;

pub struct Draft<'a> {
    /// The path and the query.
    pub target: String,
    pub headers: Vec<(HeaderName, String)>,
    pub content: Option<Content<'a>>,
}

struct Drafter<'a> {
    operation: &'a Operation,
    arguments: Node<'a>,
    /// Of the arguments that the operation names.
    values: HashMap<&'a str, Option<Node<'a>>>,
    issues: Vec<Issue>,
}

impl Operation {
    /// `cookies` are those that the config sends.
    pub(super) fn draft<'a>(
        &'a self,
        arguments: Node<'a>,
        cookies: &str,
    ) -> Result<Draft<'a>, Vec<Issue>> {
        let names = self.parameters.iter().map(|it| it.argument.as_str());
        let names = names.chain(self.body.as_ref().map(|_| BODY));
        let mut values: HashMap<_, _> = names.map(|name| (name, None)).collect();
        for (name, value) in members(arguments) {
            if let Some(slot) = values.get_mut(&*name) {
                *slot = Some(value);
            }
        }
        let mut drafter = Drafter {
            operation: self,
            arguments,
            values,
            issues: Vec::new(),
        };
        let fixed = self.target.fixed_pairs();
        let credentials = (fixed.iter().map(|(key, _)| key)).chain(&self.credential_keys);
        let credentials: Vec<_> = credentials.map(String::as_str).collect();
        let draft = Draft {
            target: drafter.path() + &drafter.query(&credentials),
            headers: drafter.headers(cookies),
            content: drafter.content(&credentials),
        };
        match drafter.issues.is_empty() {
            true => Ok(draft),
            false => Err(drafter.issues),
        }
    }
}

impl<'a> Drafter<'a> {
    fn note(&mut self, argument: &str, result: Result<(), Fault>) {
        if let Err(fault) = result {
            self.issues.push(fault.below("", argument));
        }
    }

    fn value(&self, argument: &str) -> Option<Node<'a>> {
        (*self.values.get(argument)?).filter(|value| !is_null(*value))
    }

    /// The parameters at some locations that are given.
    fn given_at(&mut self, is_here: fn(&Location) -> bool) -> Vec<(&'a Parameter, Node<'a>)> {
        let mut given = Vec::new();
        for parameter in self
            .operation
            .parameters
            .iter()
            .filter(|it| is_here(&it.location))
        {
            let Some(&Some(value)) = self.values.get(&*parameter.argument) else {
                continue;
            };
            let is_json = parameter.style.layout == Layout::Json;
            let is_empty = value.as_array().is_some() && elements(value).next().is_none();
            if !is_null(value) && (is_json || !is_empty) {
                given.push((parameter, value));
            } else if parameter.is_required {
                // A server could take its absence for "all".
                self.note(&parameter.argument, Err(Fault::Nothing));
            }
        }
        given
    }

    fn keys(&self, location: &Location, credentials: &[&str]) -> Keys {
        let here = (self.operation.parameters.iter()).filter(|it| it.location == *location);
        Keys::new(here.map(|it| &*it.name), credentials.iter().copied())
    }

    /// The parameter for `{name}`, and its value.
    fn variable(&mut self, name: &str) -> Option<(&'a Parameter, Node<'a>)> {
        let mut parameters = self.operation.parameters.iter();
        let parameter = parameters.find(|it| it.location == Location::Path && it.name == name)?;
        let value = self.value(&parameter.argument);
        if value.is_none() {
            let message = format!(
                "must have required property {}",
                quoted(&parameter.argument)
            );
            let message = Message::new(message).with_key("missingProperty", &parameter.argument);
            (self.issues).push(Issue::new(String::new(), "required", message));
        }
        Some((parameter, value?))
    }

    /// Writes `pieces`, and returns the last argument among them.
    fn fill(&mut self, pieces: &[Piece], is_path: bool, out: &mut Writer) -> Option<&'a str> {
        let mut last = None;
        for piece in pieces {
            match piece {
                Piece::Literal(text) => out.text.push_str(text),
                Piece::Variable(name) => {
                    let Some((parameter, value)) = self.variable(name) else {
                        continue;
                    };
                    let start = out.text.len();
                    let mut result = (parameter.style).expand(name, value, Escape::Strict, out);
                    if is_path && result.is_ok() {
                        result = stays_in_segment(value, out.text.get(start..).unwrap_or_default());
                    }
                    last = result.is_ok().then_some(&*parameter.argument);
                    self.note(&parameter.argument, result);
                }
            }
        }
        last
    }

    fn path(&mut self) -> String {
        let (operation, mut out, mut filled) = (self.operation, Writer::new(PART_BYTES), None);
        for pieces in &operation.target.segments {
            out.text.push('/');
            let start = out.text.len();
            if let Some(argument) = self.fill(pieces, true, &mut out) {
                if is_dot_segment(out.text.get(start..).unwrap_or_default()) {
                    self.note(argument, Err(Fault::Dots));
                }
                filled = Some(argument);
            }
        }
        if let Some(argument) = filled.filter(|_| self.issues.is_empty())
            && (operation.routes).divert(operation.method, &operation.target, &out.text)
        {
            // With several variables, any of them may be the cause.
            let is_only = operation.target.variables().nth(1).is_none();
            let path = if is_only {
                child("", argument)
            } else {
                String::new()
            };
            self.issues.push(Fault::OtherRoute.at(path));
        }
        out.text
    }

    fn others(&self) -> impl Iterator<Item = (std::borrow::Cow<'a, str>, Node<'a>)> {
        members(self.arguments).filter(|(name, _)| !self.values.contains_key(&**name))
    }

    /// With its `?`, if there is one.
    fn query(&mut self, credentials: &[&str]) -> String {
        let operation = self.operation;
        let mut pairs = Pairs::urlencoded(self.keys(&Location::Query, credentials), PART_BYTES);
        self.fill(&operation.target.query, false, &mut pairs.out);
        for (parameter, value) in self.given_at(|it| *it == Location::Query) {
            let result = pairs.add(&parameter.name, parameter.style, value);
            self.note(&parameter.argument, result);
        }
        if operation.takes_others && !operation.method.expects_body() {
            let mut others = self.others().filter(|(_, value)| !is_null(*value));
            let failed = others.find_map(|(name, value)| {
                let is_flat = value.as_object().is_none() && !elements(value).any(is_container);
                let layout = if is_flat { Layout::Plain } else { Layout::Deep };
                let claimed = pairs.keys.claim(&name, &name);
                let added =
                    claimed.and_then(|()| pairs.add(&name, Style::new(layout, true), value));
                Some((name, added.err()?))
            });
            drop(others);
            if let Some((name, fault)) = failed {
                self.note(&name, Err(fault));
            }
        }
        match pairs.out.text.is_empty() {
            true => String::new(),
            false => format!("?{}", pairs.out.text),
        }
    }

    fn headers(&mut self, cookies: &str) -> Vec<(HeaderName, String)> {
        let mut headers = Vec::new();
        for (parameter, value) in self.given_at(|it| matches!(it, Location::Header(_))) {
            let mut out = Writer::new(PART_BYTES);
            let written = (parameter.style).expand(&parameter.name, value, Escape::None, &mut out);
            self.note(
                &parameter.argument,
                written.and_then(|()| fits_header(&out.text)),
            );
            if let Location::Header(name) = &parameter.location {
                headers.push((name.clone(), out.text));
            }
        }
        let given = self.given_at(|it| *it == Location::Cookie);
        if !given.is_empty() {
            let sent = cookie_names(cookies);
            let known = self.operation.credential_keys.iter().map(String::as_str);
            let keys = self.keys(&Location::Cookie, &sent.chain(known).collect::<Vec<_>>());
            let mut pairs = Pairs::cookies(keys, PART_BYTES);
            pairs.out.text.push_str(cookies);
            for (parameter, value) in given {
                let result = pairs.add(&parameter.name, parameter.style, value);
                self.note(&parameter.argument, result);
            }
            headers.extend(Some((COOKIE, pairs.out.text)).filter(|(_, text)| !text.is_empty()));
        }
        headers
    }

    fn content(&mut self, credentials: &[&str]) -> Option<Content<'a>> {
        let operation = self.operation;
        if operation.takes_others {
            return operation
                .method
                .expects_body()
                .then(|| self.others_as_json());
        }
        // Left out, it would have been approved and never sent.
        let surplus = self.others().next().map(|(name, _)| name);
        self.issues.extend(surplus.map(|name| {
            let message = format!("must NOT have additional properties: {}", quoted(&name));
            let message = Message::new(message).with_key("additionalProperty", &name);
            Issue::new(String::new(), "additionalProperties", message)
        }));
        let body = operation.body.as_ref()?;
        let value = (*self.values.get(BODY)?).filter(|it| body.is_required || !is_null(*it))?;
        let content = body.content(value, credentials);
        content.map_err(|issue| self.issues.push(issue)).ok()
    }

    fn others_as_json(&self) -> Content<'a> {
        let mut text = String::from("{");
        for (name, value) in self.others() {
            let separator = if text.len() > 1 { "," } else { "" };
            text.extend([separator, Json::string(&name).as_str(), ":", raw(value)]);
        }
        Content {
            media_type: "application/json".into(),
            text: (text + "}").into(),
        }
    }
}

/// Proxies decode `%2F` and then resolve `..`, so encoding alone would not keep it in its segment.
fn stays_in_segment(value: Node, written: &str) -> Result<(), Fault> {
    let string = value.as_string();
    let is_empty = match &string {
        Some(text) => text.is_empty(),
        None => {
            is_container(value) && elements(value).next().is_none() && given(value).next().is_none()
        }
    };
    let decoded = percent_decode_str(written).decode_utf8_lossy();
    if is_empty || written.is_empty() {
        Err(Fault::Empty)
    } else if matches!(string.as_deref(), Some("." | ".."))
        || decoded.split(['/', '\\']).any(|piece| piece == "..")
    {
        Err(Fault::Dots)
    } else {
        Ok(())
    }
}

/// Servers drop outer spaces and read other bytes as they please, and so would not get what was validated.
fn fits_header(text: &str) -> Result<(), Fault> {
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'));
    (is_printable && text.trim() == text)
        .then_some(())
        .ok_or(Fault::Header)
}
