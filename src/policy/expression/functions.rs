//! The operators and functions that take plain values.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use cel::common::ast::operators;

use super::number::{bounded, read_number};
use super::value::Value;
use crate::schema::budget;

/// Takes as many operands as its entry in [`FUNCTIONS`] says.
#[derive(Clone, Copy)]
pub enum Function {
    Unary(for<'a> fn(Value<'a>) -> Outcome<'a>),
    Binary(for<'a> fn(Value<'a>, Value<'a>) -> Outcome<'a>),
    /// These two look up keys, which only the evaluator can.
    Index,
    In,
}

type Outcome<'a> = Result<Value<'a>, String>;

/// The most parts that `split` makes.
const MAX_PARTS: usize = 65_536;

use Function::{Binary, Unary};

#[rustfmt::skip]
pub const FUNCTIONS: &[(&str, Function)] = &[
    (operators::INDEX, Function::Index),
    (operators::IN, Function::In),
    (operators::LOGICAL_NOT, Unary(|a| Ok(Value::Bool(!a.as_bool()?)))),
    (operators::NEGATE, Unary(|a| Ok(Value::Number(-a.as_number()?.clone())))),
    (operators::EQUALS, Binary(|a, b| Ok(Value::Bool(a.equals(&b)?)))),
    (operators::NOT_EQUALS, Binary(|a, b| Ok(Value::Bool(!a.equals(&b)?)))),
    (operators::LESS, Binary(|a, b| compare(&a, &b, Ordering::is_lt))),
    (operators::LESS_EQUALS, Binary(|a, b| compare(&a, &b, Ordering::is_le))),
    (operators::GREATER, Binary(|a, b| compare(&a, &b, Ordering::is_gt))),
    (operators::GREATER_EQUALS, Binary(|a, b| compare(&a, &b, Ordering::is_ge))),
    (operators::ADD, Binary(add)),
    (operators::SUBSTRACT, Binary(subtract)),
    (operators::MULTIPLY, Binary(|a, b| number(a.as_number()? * b.as_number()?))),
    (operators::DIVIDE, Binary(|a, b| number(a.as_number()? / divisor(&b)?))),
    (operators::MODULO, Binary(|a, b| number(a.as_number()? % divisor(&b)?))),
    ("size", Unary(|a| number((a.size()? as u64).into()))),
    ("contains", Binary(|a, b| Ok(Value::Bool(a.as_text()?.contains(b.as_text()?))))),
    ("startsWith", Binary(|a, b| Ok(Value::Bool(a.as_text()?.starts_with(b.as_text()?))))),
    ("endsWith", Binary(|a, b| Ok(Value::Bool(a.as_text()?.ends_with(b.as_text()?))))),
    ("lowerAscii", Unary(|a| text(a.as_text()?.to_ascii_lowercase()))),
    ("upperAscii", Unary(|a| text(a.as_text()?.to_ascii_uppercase()))),
    ("trim", Unary(|a| text(a.as_text()?.trim().to_owned()))),
    ("split", Binary(split)),
    ("int", Unary(|a| number(to_number(a)?.with_scale_round(0, RoundingMode::Down)))),
    ("double", Unary(|a| number(to_number(a)?))),
    ("string", Unary(|a| Ok(Value::Text(a.to_text()?)))),
    ("type", Unary(|a| Ok(a.type_of()))),
    ("timestamp", Unary(|a| parse(&a, "a time with its offset").map(Value::Time))),
    ("duration", Unary(|a| parse(&a, "a duration such as 1h30m").map(Value::Duration))),
];

impl Function {
    pub fn operands(self) -> usize {
        match self {
            Self::Unary(_) => 1,
            Self::Binary(_) | Self::Index | Self::In => 2,
        }
    }
}

fn number<'a>(number: BigDecimal) -> Outcome<'a> {
    bounded(number).map(Value::Number)
}

fn text<'a>(text: String) -> Outcome<'a> {
    Ok(Value::Text(text.into()))
}

fn parse<T: std::str::FromStr>(value: &Value, wanted: &str) -> Result<T, String> {
    let parsed = value.as_text()?.parse();
    parsed.map_err(|_| format!("expected {wanted}"))
}

fn to_number(value: Value) -> Result<BigDecimal, String> {
    match value {
        Value::Text(text) => read_number(&text),
        other => other.as_number().cloned(),
    }
}

fn divisor<'v>(value: &'v Value) -> Result<&'v BigDecimal, String> {
    // A quotient is worked out to a hundred digits.
    budget::spend(100);
    let divisor = Some(value.as_number()?).filter(|number| !number.is_zero());
    divisor.ok_or_else(|| "division by zero".into())
}

fn mismatch(action: &str, a: &Value, b: &Value) -> String {
    format!("cannot {action} {} and {}", a.type_name(), b.type_name())
}

fn compare<'a>(a: &Value<'a>, b: &Value<'a>, holds: fn(Ordering) -> bool) -> Outcome<'a> {
    let order = a.order(b).ok_or_else(|| mismatch("compare", a, b))?;
    Ok(Value::Bool(holds(order)))
}

fn in_range(time: Result<jiff::Timestamp, jiff::Error>) -> Result<jiff::Timestamp, String> {
    time.map_err(|_| "the time is out of range".into())
}

fn add<'a>(a: Value<'a>, b: Value<'a>) -> Outcome<'a> {
    match (&a, &b, a.items().zip(b.items())) {
        (Value::Number(a), Value::Number(b), _) => number(a + b),
        (Value::Text(_), Value::Text(_), _) => text([a.as_text()?, b.as_text()?].concat()),
        (Value::Time(a), Value::Duration(b), _) => in_range(a.checked_add(*b)).map(Value::Time),
        (_, _, Some((a, b))) => Ok(Value::List(a.chain(b).collect())),
        _ => Err(mismatch("add", &a, &b)),
    }
}

fn subtract<'a>(a: Value<'a>, b: Value<'a>) -> Outcome<'a> {
    match (&a, &b) {
        (Value::Number(a), Value::Number(b)) => number(a - b),
        (Value::Time(a), Value::Time(b)) => Ok(Value::Duration(a.duration_since(*b))),
        (Value::Time(a), Value::Duration(b)) => in_range(a.checked_sub(*b)).map(Value::Time),
        _ => Err(mismatch("subtract", &a, &b)),
    }
}

fn split<'a>(whole: Value<'a>, separator: Value<'a>) -> Outcome<'a> {
    let separator = separator.as_text()?;
    // Rust puts an empty part at each end when the separator is empty, and CEL does not.
    let parts = (whole.as_text()?.split(separator))
        .filter(|part| !(part.is_empty() && separator.is_empty()))
        .take(MAX_PARTS + 1);
    let parts: Vec<_> = parts.map(|it| Value::Text(it.to_owned().into())).collect();
    budget::spend(parts.len());
    match parts.len() <= MAX_PARTS {
        true => Ok(Value::List(parts.into())),
        false => Err(format!("it has more than {MAX_PARTS} parts")),
    }
}
