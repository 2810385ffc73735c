//! The expressions of rules: CEL, parsed by the `cel` crate and evaluated here.
//!
//! The crate's own evaluator compares numbers as doubles, fails on `5 * 1.5`, and finds an unknown
//! name only when it runs. This one has a single, exact kind of number, reads the arguments' text in
//! place, and answers to the same budget of processor time as a schema does.

mod compile;
mod evaluate;
mod functions;
mod number;
#[cfg(test)]
mod tests;
mod tree;
mod value;

use std::collections::BTreeSet;
use std::time::Duration;

use bigdecimal::BigDecimal;

use crate::model::{Context, Principal};
use crate::schema::{Node, Step, budget};
use evaluate::Evaluator;
pub use number::read_number;
use tree::Term;
use value::Value;

/// What an expression can see.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub tool: &'a str,
    pub arguments: Node<'a>,
    pub context: Option<&'a Context>,
    pub agent: &'a Principal,
    /// Whether the tool's schema has a property of exactly this name.
    pub is_declared: &'a dyn Fn(&str) -> bool,
}

/// What an expression names, for warnings.
#[derive(Default)]
pub struct References {
    /// Places in the arguments that it reads.
    pub read: BTreeSet<Vec<Step>>,
    /// Places whose presence it tests.
    pub guarded: BTreeSet<Vec<Step>>,
    /// The groups that it looks for in `agent.groups`.
    pub groups: BTreeSet<String>,
}

/// Why an expression cannot be compiled or evaluated. It quotes nothing of a call.
#[derive(Debug, thiserror::Error)]
#[error("{place}{why}")]
pub struct ExpressionError {
    place: String,
    why: String,
}

impl ExpressionError {
    fn new(why: impl Into<String>) -> Self {
        Self {
            place: String::new(),
            why: why.into(),
        }
    }

    fn at(source: &str, line: usize, column: usize, why: String) -> Self {
        let place = match source.trim_end().contains('\n') {
            true => format!("line {line}, column {column}: "),
            false => format!("column {column}: "),
        };
        Self { place, why }
    }
}

/// An error at an offset in the source.
struct Fault {
    offset: u32,
    why: String,
}

impl Fault {
    fn in_source(self, source: &str) -> ExpressionError {
        let (before, _) = source.split_at(source.floor_char_boundary(self.offset as usize));
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        ExpressionError::at(source, before.split('\n').count(), column, self.why)
    }
}

pub struct Expression {
    source: String,
    root: Term,
    time: Duration,
    /// Whether it may take long even on small arguments.
    pub is_costly: bool,
}

impl Expression {
    /// Adds what it names to `references`. Each evaluation may take `time` of the processor.
    pub fn compile(
        source: &str,
        time: Duration,
        references: &mut References,
    ) -> Result<Self, ExpressionError> {
        let (root, is_costly) = compile::compile(source, references)?;
        Ok(Self {
            source: source.to_owned(),
            root,
            time,
            is_costly,
        })
    }

    pub fn test(&self, facts: Facts) -> Result<bool, ExpressionError> {
        self.evaluate(facts, |value| value.as_bool())
    }

    pub fn number(&self, facts: Facts) -> Result<BigDecimal, ExpressionError> {
        self.evaluate(facts, |value| value.as_number().cloned())
    }

    /// Text that is the same for equal values.
    pub fn key(&self, facts: Facts) -> Result<String, ExpressionError> {
        self.evaluate(facts, |value| value.to_key())
    }

    fn evaluate<T>(
        &self,
        facts: Facts,
        convert: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<T, ExpressionError> {
        let work = || {
            let value = Evaluator::new(facts).evaluate(&self.root);
            let value = value.map_err(|fault| fault.in_source(&self.source))?;
            convert(value).map_err(ExpressionError::new)
        };
        match budget::within(self.time, || budget::grow_stack(work)) {
            (result, None) => result,
            (_, Some(_)) => Err(ExpressionError::new(format!(
                "it needs more than its limit of {} ms, or than a pattern may take",
                self.time.as_millis()
            ))),
        }
    }
}
