//! JSON kept as its text, so that digits and order never change on the way through.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::openapi::schema::{ObjectBuilder, SchemaType};
use utoipa::openapi::{RefOr, Schema};

#[derive(Clone, Debug, PartialEq)]
pub struct Json(Arc<str>);

impl Json {
    /// `text` is JSON already.
    pub fn from_text(text: impl Into<Arc<str>>) -> Self {
        Self(text.into())
    }

    /// The JSON string that holds `text`.
    pub fn string(text: &str) -> Self {
        Self::from(&Value::from(text))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the two share their text, so that it is in memory once.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn shared(&self) -> Arc<str> {
        Arc::clone(&self.0)
    }

    pub fn raw(&self) -> serde_json::Result<&RawValue> {
        serde_json::from_str(&self.0)
    }

    /// A string's own text; any other value as JSON.
    pub fn plain(&self) -> Cow<'_, str> {
        let string = self
            .0
            .starts_with('"')
            .then(|| serde_json::from_str(&self.0).ok())
            .flatten();
        string.map_or(Cow::Borrowed(&*self.0), Cow::Owned)
    }
}

impl Default for Json {
    fn default() -> Self {
        Self::from_text("null")
    }
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Self {
        Self(value.to_string().into())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.raw()
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(
            Box::<RawValue>::deserialize(deserializer)?.get().into(),
        ))
    }
}

impl utoipa::PartialSchema for Json {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(SchemaType::AnyValue)
            .description(Some("Any JSON value."))
            .into()
    }
}

impl utoipa::ToSchema for Json {}
