//! The pairs of a query, a form or a cookie header. No value may pass for another's.

use std::collections::HashMap;

use super::style::{Field, Style};
use super::writer::{Escape, Fault, Writer};
use crate::schema::Node;

/// The keys of one list of pairs.
#[derive(Default)]
pub struct Keys {
    /// By their stems, the names that the operation and its credentials have. None for a credential,
    /// or for several names.
    declared: HashMap<String, Option<String>>,
    /// For each key that a model has chosen, the name whose value it is of.
    chosen: HashMap<String, String>,
}

/// What servers may take a key for: they variously ignore its case, brackets and punctuation.
fn stem(key: &str) -> String {
    let head = key.split(['[', ']']).find(|part| !part.is_empty());
    let letters = (head.unwrap_or_default().chars()).filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// The names in a `Cookie` header.
pub fn cookie_names(header: &str) -> impl Iterator<Item = &str> {
    (header.split(';')).filter_map(|pair| Some(pair.split_once('=')?.0.trim()))
}

impl Keys {
    pub fn new<'n>(
        names: impl IntoIterator<Item = &'n str>,
        credentials: impl IntoIterator<Item = &'n str>,
    ) -> Self {
        let mut declared = HashMap::new();
        for name in names {
            (declared.entry(stem(name)))
                .and_modify(|owner| *owner = None)
                .or_insert_with(|| Some(name.to_owned()));
        }
        declared.extend(credentials.into_iter().map(|name| (stem(name), None)));
        let chosen = HashMap::new();
        Self { declared, chosen }
    }

    /// For a key that a model has chosen, within the value of `name` or as that name.
    pub fn claim(&mut self, key: &str, name: &str) -> Result<(), Fault> {
        let is_declared =
            (self.declared.get(&stem(key))).is_some_and(|it| it.as_deref() != Some(name));
        let first = self.chosen.entry(key.into()).or_insert_with(|| name.into());
        // Rails, Laravel and Spring take `_method` for the request's method.
        match is_declared
            || first != name
            || key.replace(['.', ' '], "_").eq_ignore_ascii_case("_method")
        {
            true => Err(Fault::TakenKey(key.to_owned())),
            false => Ok(()),
        }
    }

    /// Like [`Style::fields`], for the keys that may be used.
    pub fn fields<'a>(
        &mut self,
        (name, style): (&str, Style),
        value: Node<'a>,
        mut visit: impl FnMut(Field<'_, 'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        style.fields(name, value, &mut |field| {
            if field.is_member {
                self.claim(field.key, name)?;
            }
            visit(field)
        })
    }
}

pub struct Pairs {
    pub out: Writer,
    pub keys: Keys,
    separator: &'static str,
    escape: Escape,
}

impl Pairs {
    pub fn urlencoded(keys: Keys, limit: usize) -> Self {
        Self {
            out: Writer::new(limit),
            keys,
            separator: "&",
            escape: Escape::Strict,
        }
    }

    pub fn cookies(keys: Keys, limit: usize) -> Self {
        Self {
            separator: "; ",
            escape: Escape::Cookie,
            ..Self::urlencoded(keys, limit)
        }
    }

    pub fn add(&mut self, name: &str, style: Style, value: Node) -> Result<(), Fault> {
        let escape = match self.escape {
            Escape::Strict if style.allow_reserved => Escape::Reserved,
            other => other,
        };
        self.keys.fields((name, style), value, |field| {
            self.out.separate(self.separator)?;
            self.out.escape(field.key, Escape::Strict)?;
            self.out.push("=")?;
            field.write(None, escape, &mut self.out)
        })
    }
}
