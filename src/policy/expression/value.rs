//! Values. Objects and arrays of the arguments stay in their text until a part is read.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use bigdecimal::BigDecimal;
use jiff::{SignedDuration, Timestamp};
use jsonschema::JsonType;
use jsonschema::json::{Array as _, Node as _, Object as _};

use super::number::read_number;
use crate::model::short_digest;
use crate::schema::{self, Node, budget};

pub const TYPES: [&str; 7] = [
    "null_type",
    "bool",
    "int",
    "double",
    "string",
    "list",
    "map",
];

/// The type of `5` and of `5.0`, which is both `int` and `double`.
const WHOLE_NUMBER: &str = "whole number";

type Entry<'a> = (Cow<'a, str>, Value<'a>);

#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(BigDecimal),
    Text(Cow<'a, str>),
    Time(Timestamp),
    Duration(SignedDuration),
    Type(&'static str),
    List(Rc<[Value<'a>]>),
    Map(Rc<[Entry<'a>]>),
    /// A part of the arguments that has not been read. Only an array or an object stays so after
    /// [`Self::read`].
    Json(Node<'a>),
}

impl<'a> Value<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::Text(text.into())
    }

    /// Makes an item or a member ready for use. Until then, a number that cannot be read is no error.
    pub fn read(self) -> Result<Self, String> {
        let Self::Json(node) = self else {
            return Ok(self);
        };
        Ok(match node.json_type() {
            JsonType::Object | JsonType::Array => self,
            JsonType::Null => Self::Null,
            JsonType::Boolean => Self::Bool(node.as_boolean() == Some(true)),
            JsonType::Integer | JsonType::Number => Self::Number(read_number(schema::raw(node))?),
            JsonType::String => {
                let text = node.as_string().unwrap_or_default();
                budget::spend_on(text.len());
                Self::Text(text)
            }
        })
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Number(number) if number.is_integer() => "int",
            Self::Number(_) => "double",
            Self::Text(_) => "string",
            Self::Time(_) => "timestamp",
            Self::Duration(_) => "duration",
            Self::Type(_) => "type",
            Self::List(_) => "list",
            Self::Json(node) if node.as_array().is_some() => "list",
            Self::Map(_) | Self::Json(_) => "map",
        }
    }

    pub fn type_of(&self) -> Self {
        Self::Type(match self.type_name() {
            "int" => WHOLE_NUMBER,
            other => other,
        })
    }

    pub fn expected(&self, wanted: &str) -> String {
        format!("expected {wanted}, not {}", self.type_name())
    }

    pub fn as_bool(&self) -> Result<bool, String> {
        match self {
            Self::Bool(truth) => Ok(*truth),
            other => Err(other.expected("true or false")),
        }
    }

    pub fn as_number(&self) -> Result<&BigDecimal, String> {
        match self {
            Self::Number(number) => Ok(number),
            other => Err(other.expected("a number")),
        }
    }

    /// Charges for one pass over it.
    pub fn as_text(&self) -> Result<&str, String> {
        match self {
            Self::Text(text) => {
                budget::spend_on(text.len());
                Ok(text)
            }
            other => Err(other.expected("a string")),
        }
    }

    /// A list's items, unread. They end early when the budget does.
    pub fn items(&self) -> Option<impl Iterator<Item = Self> + use<'a>> {
        let (own, json) = match self {
            Self::List(items) => (Some(Rc::clone(items)), None),
            Self::Json(node) => (None, Some(node.as_array()?.elements())),
            _ => return None,
        };
        let json = json.into_iter().flatten().map(Self::Json);
        Some(each(own).chain(json).take_while(|_| budget::spend(1)))
    }

    /// A map's entries, unread. They end early when the budget does.
    pub fn entries(&self) -> Option<impl Iterator<Item = Entry<'a>> + use<'a>> {
        let (own, json) = match self {
            Self::Map(entries) => (Some(Rc::clone(entries)), None),
            Self::Json(node) => (None, Some(node.as_object()?.members())),
            _ => return None,
        };
        let json = (json.into_iter().flatten()).map(|(key, node)| (key, Self::Json(node)));
        Some(
            each(own)
                .chain(json)
                .take_while(|(key, _)| budget::spend_on(key.len())),
        )
    }

    pub fn size(&self) -> Result<usize, String> {
        if let Self::Text(_) = self {
            return Ok(self.as_text()?.chars().count());
        }
        (self.items().map(Iterator::count))
            .or_else(|| self.entries().map(Iterator::count))
            .ok_or_else(|| self.expected("a string, a list or a map"))
    }

    /// Values of different types are not equal.
    pub fn equals(&self, other: &Self) -> Result<bool, String> {
        let both_equal =
            |one: Self, other: Self| budget::grow_stack(|| one.read()?.equals(&other.read()?));
        let mut pairs: Box<dyn Iterator<Item = Result<bool, String>>> = match (self, other) {
            (Self::Null, Self::Null) => return Ok(true),
            (Self::Type(WHOLE_NUMBER), Self::Type("int" | "double"))
            | (Self::Type("int" | "double"), Self::Type(WHOLE_NUMBER)) => return Ok(true),
            (Self::Type(one), Self::Type(other)) => return Ok(one == other),
            _ => match (
                self.items().zip(other.items()),
                self.entries().zip(other.entries()),
            ) {
                (Some((own, others)), _) => {
                    Box::new(own.zip(others).map(|(one, other)| both_equal(one, other)))
                }
                (_, Some((own, others))) => {
                    let mut others: BTreeMap<_, _> = others.collect();
                    Box::new(own.map(move |(key, one)| {
                        (others.remove(&key)).map_or(Ok(false), |other| both_equal(one, other))
                    }))
                }
                (None, None) => return Ok(self.order(other).is_some_and(Ordering::is_eq)),
            },
        };
        match self.size()? == other.size()? {
            true => pairs.find(|equal| *equal != Ok(true)).unwrap_or(Ok(true)),
            false => Ok(false),
        }
    }

    /// None for values that have no order between them.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Bool(one), Self::Bool(other)) => one.cmp(other),
            (Self::Number(one), Self::Number(other)) => one.cmp(other),
            (Self::Text(one), Self::Text(other)) => {
                budget::spend_on(one.len().min(other.len()));
                one.cmp(other)
            }
            (Self::Time(one), Self::Time(other)) => one.cmp(other),
            (Self::Duration(one), Self::Duration(other)) => one.cmp(other),
            _ => return None,
        })
    }

    pub fn to_text(&self) -> Result<Cow<'a, str>, String> {
        Ok(match self {
            Self::Text(text) => text.clone(),
            Self::Bool(truth) => truth.to_string().into(),
            Self::Number(number) => number.normalized().to_plain_string().into(),
            Self::Time(time) => time.to_string().into(),
            other => return Err(other.expected("a string, a number, a bool or a timestamp")),
        })
    }

    /// Totals are stored under these, so the way that they are made must never change. `7` and `"7"`
    /// have one key, since an executor may take them for one account.
    pub fn to_key(&self) -> Result<String, String> {
        let Some(items) = self.items() else {
            return Ok(short_digest(&*self.to_text()?));
        };
        let keys = items.map(|item| budget::grow_stack(|| item.read()?.to_key()));
        Ok(short_digest(keys.collect::<Result<String, _>>()?) + "+")
    }
}

fn each<T: Clone>(all: Option<Rc<[T]>>) -> impl Iterator<Item = T> {
    (0..).map_while(move |at| all.as_ref()?.get(at).cloned())
}
