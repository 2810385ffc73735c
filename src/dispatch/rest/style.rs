//! OpenAPI's styles. Each turns a value into fields: a key, and the items that follow it.
//!
//! Numbers are written as they were sent. What a style has no way to nest is written as JSON.

use std::borrow::Cow;
use std::iter::once;

use jsonschema::JsonType;
use jsonschema::json::Node as _;

use super::writer::{Escape, Fault, Writer};
use crate::schema::{Node, elements, members, raw};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `simple` and `form`, and with other delimiters `spaceDelimited` and `pipeDelimited`.
    Plain,
    Label,
    Matrix,
    /// `deepObject`, to any depth: `a[b][0]=1`.
    Deep,
    /// Any value is one item, as JSON.
    Json,
    /// A field for each item of a list, and an object as JSON: the default in a form.
    Fields,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub layout: Layout,
    pub explode: bool,
    pub delimiter: char,
    pub allow_reserved: bool,
}

type Text<'a> = Cow<'a, str>;
type Items<'i, 'a> = &'i mut dyn Iterator<Item = Result<Text<'a>, Fault>>;
type Visit<'v, 'a> = &'v mut dyn FnMut(Field<'_, 'a>) -> Result<(), Fault>;

pub struct Field<'f, 'a> {
    pub key: &'f str,
    /// Whether the key is that of a member, and so the model's choice.
    pub is_member: bool,
    /// Whether its one item is JSON.
    pub is_json: bool,
    /// What stands between its items, if it may have several.
    delimiter: Option<char>,
    items: Items<'f, 'a>,
}

pub fn is_null(value: Node) -> bool {
    value.json_type() == JsonType::Null
}

pub fn is_container(value: Node) -> bool {
    matches!(value.json_type(), JsonType::Array | JsonType::Object)
}

/// A string's own text; any other value as it was sent.
pub fn text(value: Node<'_>) -> Text<'_> {
    value.as_string().unwrap_or_else(|| raw(value).into())
}

fn item(value: Node<'_>) -> Result<Text<'_>, Fault> {
    (!is_null(value)).then(|| text(value)).ok_or(Fault::Null)
}

/// Null stands for "not given".
pub fn given(object: Node<'_>) -> impl Iterator<Item = (Text<'_>, Node<'_>)> {
    members(object).filter(|(_, value)| !is_null(*value))
}

impl Style {
    pub const fn new(layout: Layout, explode: bool) -> Self {
        Self {
            layout,
            explode,
            delimiter: ',',
            allow_reserved: false,
        }
    }

    /// An empty list or object has no field.
    pub fn fields<'a>(
        self,
        name: &str,
        value: Node<'a>,
        visit: Visit<'_, 'a>,
    ) -> Result<(), Fault> {
        let explode = self.explode || self.layout == Layout::Fields;
        match (self.layout, value.json_type()) {
            (Layout::Json, _) => visit(Field {
                is_json: true,
                ..Field::new(name, &mut once(Ok(raw(value).into())))
            }),
            (Layout::Deep, _) => deep(name, value, visit),
            (_, JsonType::Array) if explode => {
                elements(value).try_for_each(|item| single(name, false, item, visit))
            }
            (Layout::Fields, _) => single(name, false, value, visit),
            (_, JsonType::Object) if explode => given(value).try_for_each(|(key, member)| {
                let itself = Some(member).filter(|it| it.json_type() != JsonType::Array);
                (elements(member).chain(itself)).try_for_each(|it| single(&key, true, it, visit))
            }),
            (_, JsonType::Array | JsonType::Object) => {
                let pairs = given(value).flat_map(|(key, value)| [Ok(key), item(value)]);
                let mut items = elements(value).map(item).chain(pairs).peekable();
                if items.peek().is_none() {
                    return Ok(());
                }
                visit(Field {
                    delimiter: Some(self.delimiter),
                    ..Field::new(name, &mut items)
                })
            }
            _ => single(name, false, value, visit),
        }
    }

    /// Writes a value of a path or a header, where a key is left out unless the style needs it.
    pub fn expand(
        self,
        name: &str,
        value: Node,
        escape: Escape,
        out: &mut Writer,
    ) -> Result<(), Fault> {
        let (mut before, separator) = match self.layout {
            Layout::Label => (".", "."),
            Layout::Matrix => (";", ";"),
            _ => ("", ","),
        };
        let has_several = self.explode && is_container(value);
        let ends_field = separator.chars().next().filter(|_| has_several);
        self.fields(name, value, &mut |field| {
            out.push(std::mem::replace(&mut before, separator))?;
            let has_key = field.is_member || self.layout == Layout::Matrix;
            if has_key {
                write_item(field.key, [ends_field, Some('=')], escape, out)?;
                out.push("=")?;
            }
            let start = out.text.len();
            field.write(ends_field, escape, out)?;
            if self.layout == Layout::Matrix && out.text.len() == start {
                out.text.pop();
            }
            Ok(())
        })
    }
}

fn single<'a>(
    key: &str,
    is_member: bool,
    value: Node<'a>,
    visit: Visit<'_, 'a>,
) -> Result<(), Fault> {
    visit(Field {
        is_member,
        is_json: is_container(value),
        ..Field::new(key, &mut once(item(value)))
    })
}

fn deep<'a>(key: &str, value: Node<'a>, visit: Visit<'_, 'a>) -> Result<(), Fault> {
    /// Each level copies the key.
    const MAX_KEY_BYTES: usize = 1024;
    if key.len() > MAX_KEY_BYTES {
        return Err(Fault::TooLong(MAX_KEY_BYTES));
    }
    if !is_container(value) {
        return single(key, false, value, visit);
    }
    for (index, item) in elements(value).enumerate() {
        deep(&format!("{key}[{index}]"), item, visit)?;
    }
    for (name, member) in given(value) {
        if name.is_empty() || name.contains(['[', ']']) {
            return Err(Fault::Key(name.into_owned()));
        }
        deep(&format!("{key}[{name}]"), member, visit)?;
    }
    Ok(())
}

impl<'f, 'a> Field<'f, 'a> {
    fn new(key: &'f str, items: Items<'f, 'a>) -> Self {
        Self {
            key,
            is_member: false,
            is_json: false,
            delimiter: None,
            items,
        }
    }

    /// Writes the items. `ends_field` is what the server takes for the end of them.
    pub fn write(
        self,
        ends_field: Option<char>,
        escape: Escape,
        out: &mut Writer,
    ) -> Result<(), Fault> {
        for (index, item) in self.items.enumerate() {
            match self.delimiter.filter(|_| index > 0) {
                Some(',') => out.push(",")?,
                Some(other) => out.escape(other.encode_utf8(&mut [0; 4]), escape)?,
                None => {}
            }
            write_item(&item?, [self.delimiter, ends_field], escape, out)?;
        }
        Ok(())
    }
}

/// One item must not arrive as two, which nothing has validated.
fn write_item(
    item: &str,
    separators: [Option<char>; 2],
    escape: Escape,
    out: &mut Writer,
) -> Result<(), Fault> {
    let mut separators = separators.into_iter().flatten();
    match separators.find(|it| !escape.tells_apart(*it) && item.contains(*it)) {
        Some(separator) => Err(Fault::Separator(separator)),
        None => out.escape(item, escape),
    }
}
