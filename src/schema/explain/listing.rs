//! Lists of a bounded size. A message and its parameters name the same items.

use std::{borrow::Cow, collections::HashSet};

use jsonschema::json::Node as _;
use serde::Serialize;
use serde_json::Value;

use crate::schema::{
    nearest::meant,
    params::{Message, Params},
    report::{one_line, quoted},
    text::Node,
};

pub struct Listing<T> {
    pub line: String,
    pub items: Vec<T>,
    pub omitted: usize,
}

impl<T> Listing<T> {
    /// Joins the distinct words until `max_bytes` bytes are taken, then counts the rest.
    pub fn new(entries: impl Iterator<Item = (String, T)>, max_bytes: usize) -> Self {
        let mut seen = HashSet::new();
        let mut entries = entries.filter(|(word, _)| seen.insert(word.clone()));
        let (mut line, mut items) = (String::new(), Vec::new());
        while line.len() < max_bytes
            && let Some((word, item)) = entries.next()
        {
            line.extend([if items.is_empty() { "" } else { ", " }, &word]);
            items.push(item);
        }
        let omitted = entries.count();
        if omitted > 0 {
            line = format!("{line} and {omitted} more");
        }
        Self {
            line,
            items,
            omitted,
        }
    }

    /// With the items as the parameter `name`.
    pub fn named(self, name: &str) -> Message
    where
        T: Serialize,
    {
        let params = Params::default().with_list(name, &self.items, self.omitted);
        Message::of(self.line, params)
    }
}

pub fn key_names<'n>(
    names: impl Iterator<Item = &'n str>,
    max_bytes: usize,
) -> Listing<Cow<'n, str>> {
    Listing::new(
        names.map(|name| (quoted(name), one_line(name, 80))),
        max_bytes,
    )
}

/// A value's JSON text, and the value if that shows the whole of it. A cut one would be another value.
pub fn shown(value: &Value) -> (String, Option<&Value>) {
    let word = one_line(&value.to_string(), 120).into_owned();
    let whole = (!word.ends_with('…')).then_some(value);
    (word, whole)
}

/// Lists values. Where they may not all fit, the one nearest to what was `sent` goes first.
pub fn values(values: &[&Value], sent: Option<Node>) -> Message {
    let sent = sent
        .filter(|_| values.len() > 20)
        .and_then(|sent| sent.as_string());
    let near = sent
        .and_then(|sent| meant(&sent, values.iter().filter_map(|value| value.as_str())))
        .map(Value::from);
    let Listing {
        line,
        mut items,
        omitted,
    } = Listing::new(near.iter().chain(values.iter().copied()).map(shown), 600);
    let total = items.len() + omitted;
    items.retain(Option::is_some);
    let omitted = total - items.len();
    Listing {
        line,
        items,
        omitted,
    }
    .named("allowedValues")
}
