//! The little that the store asks of a database.

use std::borrow::Cow;

use async_trait::async_trait;

use super::StoreError;
use super::row::{Cell, Row};

/// SQL may call `now_ms()`, the database's own clock, and writes parameters as `?1`, `?2`.
/// `exact(text)` is a decimal number, for PostgreSQL's `numeric_add`, `numeric_sub` and `numeric_le`.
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

    /// Adds a list of parameters for `IN`. It is padded to a power of two by repeating its values,
    /// so that only a few statements are ever prepared.
    pub fn bind_list(&mut self, values: &[String]) -> String {
        let padded = values.iter().cycle().take(values.len().next_power_of_two());
        let names: Vec<_> = padded.map(|value| self.bind(value.as_str())).collect();
        names.join(", ")
    }

    pub fn push(&mut self, sql: &str) {
        self.sql.to_mut().push_str(sql);
    }
}
