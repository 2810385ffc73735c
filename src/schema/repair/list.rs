//! Repairs that read a value as a list: the list in another shape, or its only item.

use std::borrow::Cow;

use jsonschema::json::Node as _;

use super::{Repairer, is_empty, is_null_word};
use crate::schema::{
    change::{Change, Kind},
    graph::{Id, Types},
    report::Path,
    shape::Shape,
    text::{self, Node},
    words::{folded, is_among},
};

/// What XML calls each item of a list, and the list as a whole.
const ITEM_KEYS: &str = "item element entry li";
const LIST_KEYS: &str = "items elements entries list array";

impl Repairer<'_> {
    pub(super) fn as_list(
        &self,
        ids: &[Id],
        value: Node,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> Option<String> {
        let read = |kind: Kind, list: &dyn Fn(&mut Vec<Change>) -> Option<String>| {
            let mut made = vec![Change::new(kind, path)];
            let text = list(&mut made).filter(|text| self.text_passes(ids, text))?;
            Some((text, made))
        };
        let reshaped = read(Kind::ObjectToList, &|changes| {
            self.repair_text(ids, &self.list_in(ids, value, path)?, path, changes)
        });
        let (text, made) = reshaped.or_else(|| {
            read(Kind::ValueToList, &|changes| {
                self.list_of_one(ids, value, path, changes)
            })
        })?;
        changes.extend(made);
        Some(text)
    }

    pub(super) fn list_in(&self, ids: &[Id], value: Node, path: &Path) -> Option<String> {
        let item = Shape::of(self.walker.graph, &self.item_schemas(ids, 0));
        list_in(value, &item, path)
    }

    fn list_of_one(
        &self,
        ids: &[Id],
        value: Node,
        path: &Path,
        changes: &mut Vec<Change>,
    ) -> Option<String> {
        // For a list of lists, `[1, 2]` could be one row or two.
        (!matches!(path, Path::Index(..)) && is_one_value(value)).then_some(())?;
        let schemas = self.item_schemas(ids, 0);
        let item = self.repair_value(&schemas, value, &Path::Index(path, 0), changes)?;
        // An object where strings are listed is more likely a wrapper than a document.
        let stringified = value.as_object().is_some() && item.starts_with('"');
        // If the items may be objects, a string that holds an object is ambiguous: it could mean
        // the object or the string.
        let is_ambiguous =
            self.types(&schemas).intersects(Types::OBJECT) && item.starts_with("\"{");
        let is_misread = is_wrapper(value, &Shape::of(self.walker.graph, &schemas))
            && self.passes(&schemas, value);
        (!stringified && !is_ambiguous && !is_misread).then(|| format!("[{item}]"))
    }
}

/// The text of the list that an object stands for, if it has none of an item's own keys.
fn list_in(object: Node, item: &Shape, path: &Path) -> Option<String> {
    object.as_object()?;
    let members: Vec<_> = text::members(object).collect();
    if members.iter().any(|(key, _)| item.knows(key)) {
        return None;
    }
    let indexed = members.iter().map(|(key, it)| (&**key, text::raw(*it)));
    if let Some(list) = by_index(indexed) {
        return Some(list);
    }
    let [(key, inner)] = &members[..] else {
        return None;
    };
    let own: String = match path {
        Path::Key(_, own) => folded(own).collect(),
        _ => String::new(),
    };
    let ending = own.strip_prefix(&folded(key).collect::<String>());
    let names_item = is_among(key, ITEM_KEYS) || matches!(ending, Some("s" | "es"));
    let names_list = is_among(key, LIST_KEYS) || ending == Some("");
    let holds_no_item = || {
        let string = inner.as_string();
        is_empty(*inner) || string.is_some_and(|it| is_null_word(&it) || it.starts_with('['))
    };
    // Where any object is an item, `{"order": "asc"}` may well be one.
    let may_be_item =
        item.types.intersects(Types::OBJECT) && item.names().next().is_none() && key != "item";
    match Types::of(*inner) {
        Types::ARRAY if names_item || names_list => Some(text::raw(*inner).to_owned()),
        _ if names_item && !may_be_item && !holds_no_item() => {
            Some(format!("[{}]", text::raw(*inner)))
        }
        Types::OBJECT if names_list => list_in(*inner, item, path),
        _ => None,
    }
}

/// The list of these texts, if their keys are 0, 1 and so on, in any order and with no gap.
pub(super) fn by_index<'a>(members: impl Iterator<Item = (&'a str, &'a str)>) -> Option<String> {
    let indexed = members.map(|(key, text)| Some((index(key)?, text)));
    let mut items: Vec<_> = indexed.collect::<Option<_>>()?;
    items.sort_unstable();
    let in_place = |(place, (index, text))| (place == index).then_some(text);
    let items: Option<Vec<&str>> = items.into_iter().enumerate().map(in_place).collect();
    Some(format!("[{}]", items?.join(",")))
}

/// `07` and `+7` are names.
pub(super) fn index(key: &str) -> Option<usize> {
    (key.parse().ok()).filter(|_| key == "0" || !key.starts_with(['0', '+']))
}

/// `{"rows": [...]}` for a list of open objects would pass as one item, and mean something else.
fn is_wrapper(value: Node, item: &Shape) -> bool {
    let names_any = item.names().next().is_some() || text::member(value, "0").is_some();
    let is_stray = |(key, member): (Cow<str>, Node)| {
        (names_any || member.as_array().is_some()) && !item.knows(&key)
    };
    value.as_object().is_some() && text::members(value).all(is_stray)
}

/// Whether the value can be wrapped in a list: it is not empty, and is not text that may be several
/// values or a truncated list.
fn is_one_value(value: Node) -> bool {
    let is_several = |string: &str| match string.trim() {
        text if text.is_empty() || is_null_word(text) => true,
        text if text.starts_with('{') => !text.ends_with('}'),
        text => text.starts_with('[') || text.contains([',', ';', '|', '\n', '，', '；', '、']),
    };
    !is_empty(value)
        && value.as_array().is_none()
        && !value.as_string().is_some_and(|string| is_several(&string))
}
