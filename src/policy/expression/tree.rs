//! A compiled expression. Every name in it is resolved.

use super::functions::Function;
use super::value::Value;
use crate::schema::Pattern;
use bigdecimal::BigDecimal;

pub struct Term {
    pub kind: Kind,
    /// Where it stands in the source.
    pub offset: u32,
}

pub enum Kind {
    Constant(Constant),
    Variable(Variable),
    /// The item of an enclosing loop, counted from the outermost.
    Item(usize),
    Field(Box<Term>, String),
    Has(Box<Term>, String),
    List(Vec<Term>),
    Map(Vec<(Term, Term)>),
    /// `||` if true, and `&&` if false: the value that decides it, whatever errors stand beside it.
    Junction(bool, Vec<Term>),
    Conditional(Box<[Term; 3]>),
    Loop(Box<Term>, Box<Body>),
    Matches(Box<Term>, Box<Pattern>),
    /// An operator or a function. A method's receiver is the first operand.
    Call(Function, Vec<Term>),
}

pub enum Constant {
    Null,
    Bool(bool),
    Number(BigDecimal),
    Text(String),
    Type(&'static str),
}

impl Constant {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Number(number) => Value::Number(number.clone()),
            Self::Text(text) => Value::text(text),
            Self::Type(name) => Value::Type(name),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Variable {
    Tool,
    Arguments,
    Context,
    Agent,
}

/// What a loop does with each item.
pub enum Body {
    /// `exists` if true, and `all` if false, like a [`Kind::Junction`].
    Junction(bool, Term),
    ExistsOne(Term),
    /// `map` and `filter`.
    Collect {
        test: Option<Term>,
        item: Term,
    },
}
