//! The little that the store asks of a database.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

/// SQL may call `now_ms()`, the database's own clock, and writes parameters as `?1`, `?2`.
#[async_trait]
pub trait Database: Send + Sync {
    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StoreError>;

    /// Applies all of `statements` durably and returns true, or, if any of them changes no row,
    /// applies none and returns false.
    async fn write(&self, statements: Vec<Statement>) -> Result<bool, StoreError>;

    fn is_shared(&self) -> bool;

    fn announce(&self, hint: Hint);

    async fn close(&self);
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hint {
    Tools,
    Call(String),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Nothing was written.
    #[error("{0}")]
    Failed(String),
    /// A commit was not confirmed, and may have happened.
    #[error("{0}")]
    InDoubt(String),
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        // Not the error's own text, which may quote stored arguments or secrets.
        Self::Failed(format!(
            "stored JSON could not be converted ({:?} error)",
            error.classify()
        ))
    }
}

pub struct Statement {
    pub sql: Cow<'static, str>,
    pub parameters: Vec<Cell>,
}

impl Statement {
    pub fn new(sql: impl Into<Cow<'static, str>>, parameters: impl Into<Vec<Cell>>) -> Self {
        Self {
            sql: sql.into(),
            parameters: parameters.into(),
        }
    }

    /// Adds a parameter, and returns how SQL refers to it.
    pub fn bind(&mut self, value: impl Into<Cell>) -> String {
        self.parameters.push(value.into());
        format!("?{}", self.parameters.len())
    }

    pub fn push(&mut self, sql: &str) {
        self.sql.to_mut().push_str(sql);
    }
}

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

/// A result row, read column by column.
#[derive(Clone)]
pub struct Row(std::vec::IntoIter<Cell>);

impl From<Vec<Cell>> for Row {
    fn from(cells: Vec<Cell>) -> Self {
        Self(cells.into_iter())
    }
}

impl Row {
    /// The next column, without passing it.
    pub fn peek_text(&self) -> Option<&str> {
        match self.0.as_slice().first()? {
            Cell::Text(value) => value.as_deref(),
            Cell::Integer(_) => None,
        }
    }

    pub fn optional_integer(&mut self) -> Option<i64> {
        match self.0.next()? {
            Cell::Integer(value) => value,
            Cell::Text(_) => None,
        }
    }

    pub fn optional_shared(&mut self) -> Option<Arc<str>> {
        match self.0.next()? {
            Cell::Text(value) => value,
            Cell::Integer(_) => None,
        }
    }

    pub fn optional_text(&mut self) -> Option<String> {
        self.optional_shared().map(|text| text.to_string())
    }

    pub fn optional_json<T: DeserializeOwned>(&mut self) -> Result<Option<T>, StoreError> {
        Ok(self
            .optional_shared()
            .map(|text| serde_json::from_str(&text))
            .transpose()?)
    }

    pub fn integer(&mut self) -> Result<i64, StoreError> {
        self.optional_integer().ok_or_else(damaged)
    }

    pub fn text(&mut self) -> Result<String, StoreError> {
        self.optional_text().ok_or_else(damaged)
    }
}

pub fn damaged() -> StoreError {
    StoreError::Failed("a stored row does not have the expected form".into())
}
