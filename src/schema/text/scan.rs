//! One scan of JSON text, and what the scanner itself does not check.

use std::borrow::Cow;

use jsonschema::{
    JsonType,
    json::{Array, JsonText, JsonTextDocument, JsonTextNode, Node as _, NodeIdentity, Object},
};
use jsonschema_value::LazyInstance;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::schema::report::Path;

pub type Node<'a> = JsonTextNode<'a>;

/// `serde_json` reads an object with such a key as a number or as raw text.
pub const RESERVED_PREFIX: &str = "$serde_json::private::";

pub fn scan(text: &[u8]) -> Result<JsonTextDocument<'_>, serde_json::Error> {
    // To describe a syntax error the scanner builds a tree, which can take seventy times the text's
    // size. So check large text with serde first.
    if text.len() > 512 * 1024 {
        serde_json::from_slice::<Skipped>(text)?;
    }
    JsonText::parse(text)
}

/// The text of a node, as it was sent.
#[inline]
pub fn bytes(node: Node<'_>) -> &[u8] {
    match node.lazy_value() {
        LazyInstance::Deferred { bytes, .. } => bytes,
        LazyInstance::Ready(_) => &[],
    }
}

pub fn raw(node: Node<'_>) -> &str {
    simdutf8::basic::from_utf8(bytes(node)).unwrap_or_default()
}

/// The members of an object; none for any other value.
pub fn members(node: Node<'_>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> {
    node.as_object()
        .into_iter()
        .flat_map(|object| object.members())
}

pub fn member<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
    members(node).find_map(|(key, value)| (key == name).then_some(value))
}

/// The elements of an array; none for any other value.
pub fn elements(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.as_array()
        .into_iter()
        .flat_map(|array| array.elements())
}

/// Whether the value has no repeated or reserved key, and at most `nesting` levels.
pub fn is_unambiguous(node: Node, nesting: usize) -> bool {
    let below = |child: Node| {
        !matches!(child.json_type(), JsonType::Object | JsonType::Array)
            || is_unambiguous(child, nesting - 1)
    };
    if let Some(array) = node.as_array() {
        nesting > 0 && array.elements().all(below)
    } else if node.as_object().is_some() {
        nesting > 0
            && all_members(node, |key, value| {
                !key.starts_with(RESERVED_PREFIX) && below(value)
            })
    } else {
        true
    }
}

/// Whether no key of this object is repeated, and `accept` holds for each member.
///
/// The scanner shows a repeated key in its first place with its last value, so the text between
/// that value and the one before it holds more than a key.
#[inline]
pub fn all_members<'a>(node: Node<'a>, mut accept: impl FnMut(&str, Node<'a>) -> bool) -> bool {
    let Some(object) = node.as_object() else {
        return false;
    };
    let mut previous = None;
    object.members().all(|(key, value)| {
        let before = previous.replace(value);
        let is_once = matches!(key, Cow::Borrowed(key) if is_next_to(key, value))
            || gap(node, before, value).is_some_and(holds_one_key);
        is_once && accept(&key, value)
    })
}

/// Whether only `":` or `": ` separates `key` from `value` in the text. This compares the node's
/// identity, which is its start address and is cheaper to get than its text.
#[inline]
fn is_next_to(key: &str, value: Node) -> bool {
    let end = key.as_bytes().as_ptr_range().end.addr();
    let start = value.identity();
    start == Some(NodeIdentity::new(end + 2)) || start == Some(NodeIdentity::new(end + 3))
}

/// The text of `object` from the end of the value `before`, or from its own start, up to `value`.
fn gap<'a>(object: Node<'a>, before: Option<Node>, value: Node) -> Option<&'a [u8]> {
    let text = bytes(object);
    let offset = |node: Node| {
        bytes(node)
            .as_ptr()
            .addr()
            .wrapping_sub(text.as_ptr().addr())
    };
    text.get(before.map_or(0, |before| offset(before) + bytes(before).len())..offset(value))
}

fn holds_one_key(gap: &[u8]) -> bool {
    let mut quotes = 0;
    let mut bytes = gap.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quotes += 1,
            _ => {}
        }
    }
    quotes == 2
}

/// The pointer of the innermost value whose text holds `address`.
pub fn pointer_to(node: Node, address: usize, path: &Path) -> String {
    let holds = |node: Node| address.wrapping_sub(bytes(node).as_ptr().addr()) < bytes(node).len();
    if let Some((key, value)) = members(node).find(|(_, value)| holds(*value)) {
        pointer_to(value, address, &Path::Key(path, &key))
    } else if let Some((index, value)) = elements(node).enumerate().find(|(_, value)| holds(*value))
    {
        pointer_to(value, address, &Path::Index(path, index))
    } else {
        path.pointer()
    }
}

/// Any value, checked as strictly as the scanner would (`IgnoredAny` is laxer) and then forgotten.
struct Skipped;

impl<'de> Deserialize<'de> for Skipped {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! skip {
    ($($method:ident($($scalar:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $scalar)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Skipped {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a JSON value")
    }

    skip!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        while members.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}
