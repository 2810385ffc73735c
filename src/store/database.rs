//! The little that the store asks of a database.

use std::borrow::Cow;

use async_trait::async_trait;

use super::row::{Cell, Row};
use super::{Health, StoreError};

/// SQL may call `now_ms()`, the database's own clock, and writes parameters as `?1`, `?2`.
/// `exact(text)` is a decimal number, for PostgreSQL's `numeric_add`, `numeric_sub` and `numeric_le`.
#[async_trait]
pub trait Database: Send + Sync {
    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StoreError>;

    /// Like `read`, for a few rows that an index finds at once. Such reads may wait for each other.
    async fn look_up(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        self.read(statement).await
    }

    /// Applies all of `statements` durably and returns true, or, if any of them changes no row,
    /// applies none and returns false.
    async fn write(&self, statements: Vec<Statement>) -> Result<bool, StoreError>;

    /// Like `write`, for what a start records. On a full disk it may instead keep `statements`, to
    /// store them before any call is stored or changed.
    async fn write_or_defer(&self, statements: Vec<Statement>) -> Result<bool, StoreError> {
        self.write(statements).await
    }

    /// Gives some free space back to the file system, and tells whether there may be more.
    async fn shrink(&self) -> Result<bool, StoreError> {
        Ok(false)
    }

    /// None for a database server, which looks after its own storage.
    fn health(&self) -> Option<Health> {
        None
    }

    /// Fails while writes are known to fail, though reads may work.
    fn check_writes(&self) -> Result<(), StoreError> {
        Ok(())
    }

    fn is_shared(&self) -> bool;

    fn announce(&self, hint: Hint);

    /// If only one process can use the database: stops writing, and lets the next one in. Reads go on.
    async fn hand_over(&self) {}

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
    pub effect: Effect,
}

/// What a write does to calls, which tells how much time and room it needs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    #[default]
    Other,
    /// It changes a call, whose row has about this many bytes besides the parameters.
    Rewrites(usize),
    AddsCall,
}

impl Statement {
    pub fn new(sql: impl Into<Cow<'static, str>>, parameters: impl Into<Vec<Cell>>) -> Self {
        Self {
            sql: sql.into(),
            parameters: parameters.into(),
            effect: Effect::Other,
        }
    }

    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    /// About how much it writes.
    pub fn bytes(&self) -> usize {
        let texts = self.parameters.iter().map(|cell| match cell {
            Cell::Text(Some(text)) => text.len(),
            _ => 0,
        });
        match self.effect {
            Effect::Rewrites(bytes) => bytes + texts.sum::<usize>(),
            Effect::Other | Effect::AddsCall => texts.sum(),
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
