//! Rows, whose columns are read by name, and the Rust types that a column can hold.

use std::sync::Arc;
use std::time::Duration;

use bigdecimal::BigDecimal;
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::StoreError;
use crate::model::{
    CallError, ChangeAction, Context, Decision, Grant, Json, OwnTool, Principal, Reporting,
    Resolution, Review, SourceKind, State, Subject, Timestamp,
};

/// A value. NULL has a type too, since PostgreSQL wants to know each parameter's.
#[derive(Clone, Debug)]
pub enum Cell {
    Integer(Option<i64>),
    Text(Option<Arc<str>>),
}

impl From<i64> for Cell {
    fn from(value: i64) -> Self {
        Self::Integer(Some(value))
    }
}

impl From<Option<i64>> for Cell {
    fn from(value: Option<i64>) -> Self {
        Self::Integer(value)
    }
}

impl From<&str> for Cell {
    fn from(value: &str) -> Self {
        Self::Text(Some(value.into()))
    }
}

impl From<Option<&str>> for Cell {
    fn from(value: Option<&str>) -> Self {
        Self::Text(value.map(Into::into))
    }
}

/// In milliseconds.
impl From<Duration> for Cell {
    fn from(value: Duration) -> Self {
        i64::try_from(value.as_millis()).unwrap_or(i64::MAX).into()
    }
}

impl Cell {
    fn is_null(&self) -> bool {
        matches!(self, Self::Integer(None) | Self::Text(None))
    }

    fn text(&self) -> Option<&Arc<str>> {
        match self {
            Self::Text(text) => text.as_ref(),
            Self::Integer(_) => None,
        }
    }
}

pub struct Row {
    names: Arc<[Box<str>]>,
    /// None for a value that is neither an integer nor text, such as a blob.
    cells: Vec<Option<Cell>>,
}

impl Row {
    pub fn new(names: Arc<[Box<str>]>, cells: Vec<Option<Cell>>) -> Self {
        Self { names, cells }
    }

    /// The size of its text.
    pub fn bytes(&self) -> usize {
        let texts = self.cells.iter().flatten().filter_map(Cell::text);
        texts.map(|text| text.len()).sum()
    }

    /// Fails if the column is missing, or holds anything but a `T`.
    pub fn get<T: Stored>(&self, column: &'static str) -> Result<T, StoreError> {
        let mut columns = self.names.iter().zip(&self.cells);
        columns
            .find(|(name, _)| ***name == *column)
            .and_then(|(_, cell)| T::from_cell(cell.as_ref()?))
            .ok_or(StoreError::Column(column))
    }
}

/// The rows of a listing that can be read. One that cannot is logged, and hides no other.
pub fn readable<'r, T>(
    rows: impl IntoIterator<Item = &'r Row>,
    read: impl Fn(&Row) -> Result<T, StoreError>,
) -> Vec<T> {
    let read_or_log = |row: &Row| {
        let log = |error: &StoreError| {
            let id = row.get::<String>("id").ok();
            tracing::error!(id, %error, "a stored row cannot be read, and is left out");
        };
        read(row).inspect_err(log).ok()
    };
    rows.into_iter().filter_map(read_or_log).collect()
}

/// A type that a column can hold.
pub trait Stored: Sized {
    const NULL: Cell = Cell::Text(None);

    fn to_cell(&self) -> Result<Cell, StoreError>;

    /// None if the cell holds something else.
    fn from_cell(cell: &Cell) -> Option<Self>;
}

impl<T: Stored> Stored for Option<T> {
    fn to_cell(&self) -> Result<Cell, StoreError> {
        self.as_ref().map_or(Ok(T::NULL), T::to_cell)
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        if cell.is_null() {
            Some(None)
        } else {
            T::from_cell(cell).map(Some)
        }
    }
}

impl Stored for i64 {
    const NULL: Cell = Cell::Integer(None);

    fn to_cell(&self) -> Result<Cell, StoreError> {
        Ok((*self).into())
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        match cell {
            Cell::Integer(integer) => *integer,
            Cell::Text(_) => None,
        }
    }
}

impl Stored for bool {
    const NULL: Cell = Cell::Integer(None);

    fn to_cell(&self) -> Result<Cell, StoreError> {
        Ok(i64::from(*self).into())
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        let integer = i64::from_cell(cell).filter(|integer| matches!(integer, 0 | 1))?;
        Some(integer == 1)
    }
}

impl Stored for Timestamp {
    const NULL: Cell = Cell::Integer(None);

    fn to_cell(&self) -> Result<Cell, StoreError> {
        Ok(self.0.into())
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        i64::from_cell(cell).map(Self)
    }
}

impl Stored for String {
    fn to_cell(&self) -> Result<Cell, StoreError> {
        Ok(self.as_str().into())
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        cell.text().map(|text| (**text).to_owned())
    }
}

impl Stored for Json {
    fn to_cell(&self) -> Result<Cell, StoreError> {
        Ok(Cell::Text(Some(self.shared())))
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        cell.text().cloned().map(Self::from_text)
    }
}

impl Stored for BigDecimal {
    fn to_cell(&self) -> Result<Cell, StoreError> {
        self.to_string().to_cell()
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        cell.text()?.parse().ok()
    }
}

impl Stored for State {
    fn to_cell(&self) -> Result<Cell, StoreError> {
        Ok(self.name().into())
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        let name = cell.text()?;
        Self::ALL.into_iter().find(|state| state.name() == &**name)
    }
}

/// A JSON array, or NULL for an empty one.
impl<T: Serialize + DeserializeOwned> Stored for Vec<T> {
    fn to_cell(&self) -> Result<Cell, StoreError> {
        if self.is_empty() {
            return Ok(Self::NULL);
        }
        Ok(serde_json::to_string(self)?.as_str().into())
    }

    fn from_cell(cell: &Cell) -> Option<Self> {
        if cell.is_null() {
            return Some(Vec::new());
        }
        serde_json::from_str(cell.text()?).ok()
    }
}

macro_rules! stored_as_json {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn to_cell(&self) -> Result<Cell, StoreError> {
                Ok(serde_json::to_string(self)?.as_str().into())
            }

            fn from_cell(cell: &Cell) -> Option<Self> {
                serde_json::from_str(cell.text()?).ok()
            }
        }
    )*};
}

stored_as_json!(
    Arc<OwnTool>,
    Arc<Principal>,
    CallError,
    Context,
    Decision,
    Grant,
    Reporting,
    Resolution,
    Review,
    Subject
);

macro_rules! stored_as_variant_name {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn to_cell(&self) -> Result<Cell, StoreError> {
                Ok(serde_json::to_value(self)?.as_str().into())
            }

            fn from_cell(cell: &Cell) -> Option<Self> {
                let name: value::StrDeserializer<value::Error> = (**cell.text()?).into_deserializer();
                serde::Deserialize::deserialize(name).ok()
            }
        }
    )*};
}

stored_as_variant_name!(ChangeAction, SourceKind);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_found_by_name_and_a_wrong_type_is_an_error() {
        let row = Row::new(
            ["count", "word", "nothing", "blob"].map(Box::from).into(),
            vec![
                Some(7.into()),
                Some("7".into()),
                Some(Cell::Text(None)),
                None,
            ],
        );
        assert_eq!(row.get::<String>("word").unwrap(), "7");
        assert_eq!(row.get::<Option<i64>>("count").unwrap(), Some(7));
        assert_eq!(row.get::<Option<i64>>("nothing").unwrap(), None);
        for (column, error) in [
            ("word", row.get::<Option<i64>>("word").err()),
            ("count", row.get::<Option<String>>("count").err()),
            ("count", row.get::<bool>("count").err()),
            ("word", row.get::<State>("word").err()),
            ("word", row.get::<Option<Decision>>("word").err()),
            ("nothing", row.get::<i64>("nothing").err()),
            ("blob", row.get::<Option<String>>("blob").err()),
            ("absent", row.get::<Option<String>>("absent").err()),
        ] {
            assert!(
                matches!(error, Some(StoreError::Column(named)) if named == column),
                "{column}"
            );
        }
    }
}
