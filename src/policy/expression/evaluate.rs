//! Evaluating a compiled expression. The result means nothing once the budget has run out.

use bigdecimal::ToPrimitive;
use jsonschema::json::{Node as _, Object as _};

use super::functions::Function;
use super::tree::{Body, Kind, Term, Variable};
use super::value::Value;
use super::{Facts, Fault};
use crate::schema::{budget, is_same_but_for_case, quoted};

/// The most that one evaluation may build, in strings and lists.
const MAX_BUILT_BYTES: usize = 64 * 1024 * 1024;

pub struct Evaluator<'a> {
    facts: Facts<'a>,
    /// The items of the enclosing loops.
    items: Vec<Value<'a>>,
    built_bytes: usize,
}

/// An error of a term itself, or one that was passed up from inside it.
enum Failure {
    Here(String),
    Inside(Fault),
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self::Here(why)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Inside(fault)
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(facts: Facts<'a>) -> Self {
        Self {
            facts,
            items: Vec::new(),
            built_bytes: 0,
        }
    }

    pub fn evaluate(&mut self, term: &'a Term) -> Result<Value<'a>, Fault> {
        let value = match budget::spend(2) && self.built_bytes <= MAX_BUILT_BYTES {
            true => self.evaluate_kind(&term.kind),
            false => Err(Failure::Here("it needs too much memory".into())),
        };
        self.built_bytes += match (&value, &term.kind) {
            (Ok(Value::Text(std::borrow::Cow::Owned(text))), _) => text.len(),
            (Ok(Value::List(items)), Kind::Call(..)) => size_of_val(&**items),
            _ => 0,
        };
        value.map_err(|failure| match failure {
            Failure::Here(why) => term.fault(why),
            Failure::Inside(fault) => fault,
        })
    }

    fn test(&mut self, term: &'a Term) -> Result<bool, Fault> {
        let value = self.evaluate(term)?;
        value.as_bool().map_err(|why| term.fault(why))
    }

    fn evaluate_kind(&mut self, kind: &'a Kind) -> Result<Value<'a>, Failure> {
        Ok(match kind {
            Kind::Constant(constant) => constant.value(),
            Kind::Variable(variable) => self.variable(*variable),
            Kind::Item(level) => self
                .items
                .get(*level)
                .cloned()
                .unwrap_or(Value::Null)
                .read()?,
            Kind::Field(map, name) => {
                let map = self.evaluate(map)?;
                let missing = || format!("there is no field {}", quoted(name));
                self.look_up(&map, name)?.ok_or_else(missing)?.read()?
            }
            Kind::Has(map, name) => {
                let map = self.evaluate(map)?;
                Value::Bool(self.look_up(&map, name)?.is_some())
            }
            Kind::List(terms) => {
                let items = terms.iter().map(|term| self.evaluate(term));
                Value::List(items.collect::<Result<_, _>>()?)
            }
            Kind::Map(pairs) => {
                let mut entries = Vec::new();
                for (key, value) in pairs {
                    match self.evaluate(key)? {
                        Value::Text(key) => entries.push((key, self.evaluate(value)?)),
                        other => return Err(other.expected("a string as a key").into()),
                    }
                }
                Value::Map(entries.into())
            }
            Kind::Junction(decisive, terms) => {
                junction(*decisive, terms.iter().map(|term| self.test(term)))?
            }
            Kind::Conditional(terms) => {
                let [test, then, otherwise] = &**terms;
                let chosen = if self.test(test)? { then } else { otherwise };
                self.evaluate(chosen)?
            }
            Kind::Loop(range, body) => self.run_loop(range, body)?,
            Kind::Matches(text, pattern) => {
                Value::Bool(pattern.is_match(self.evaluate(text)?.as_text()?))
            }
            Kind::Call(function, operands) => self.call(*function, operands)?,
        })
    }

    fn variable(&self, variable: Variable) -> Value<'a> {
        let Facts { agent, context, .. } = self.facts;
        match variable {
            Variable::Tool => Value::text(self.facts.tool),
            Variable::Arguments => Value::Json(self.facts.arguments),
            Variable::Context => {
                let entries = context.into_iter().flat_map(|context| context.entries());
                Value::Map(
                    entries
                        .map(|(name, text)| (name.into(), Value::text(text)))
                        .collect(),
                )
            }
            Variable::Agent => {
                let groups = Value::List(agent.groups.iter().map(|it| Value::text(it)).collect());
                let name = Value::text(&agent.name);
                Value::Map([("name".into(), name), ("groups".into(), groups)].into())
            }
        }
    }

    /// An executor may take an argument's key for one in another letter case, so such a twin is an
    /// error, unless the tool's schema tells the two apart.
    fn look_up(&self, map: &Value<'a>, name: &str) -> Result<Option<Value<'a>>, String> {
        let object = match map {
            Value::Map(entries) => {
                let found = entries.iter().find(|(key, _)| key == name);
                return Ok(found.map(|(_, value)| value.clone()));
            }
            Value::Json(node) => node.as_object(),
            _ => None,
        };
        let (mut found, is_declared) = (None, self.facts.is_declared);
        let members = object.ok_or_else(|| map.expected("a map"))?.members();
        for (key, node) in members.take_while(|(key, _)| budget::spend_on(key.len())) {
            if key == name {
                found = Some(node);
            } else if is_same_but_for_case(&key, name) && !(is_declared(&key) && is_declared(name))
            {
                return Err("the arguments have this key in another letter case".into());
            }
        }
        Ok(found.map(Value::Json))
    }

    fn call(&mut self, function: Function, operands: &'a [Term]) -> Result<Value<'a>, Failure> {
        let mut values = operands.iter().map(|term| self.evaluate(term));
        let mut next = || values.next().unwrap_or(Ok(Value::Null));
        let (a, b) = (next()?, next()?);
        Ok(match function {
            Function::Unary(apply) => apply(a)?,
            Function::Binary(apply) => apply(a, b)?,
            Function::Index => self.index(&a, &b)?,
            Function::In => match b.items() {
                Some(items) => junction(true, items.map(|item| a.equals(&item.read()?)))?,
                None => Value::Bool(self.look_up(&b, a.as_text()?)?.is_some()),
            },
        })
    }

    fn index(&self, whole: &Value<'a>, key: &Value<'a>) -> Result<Value<'a>, String> {
        let found = match whole.items() {
            Some(mut items) => {
                let position = Some(key.as_number()?).filter(|number| number.is_integer());
                position.and_then(|number| items.nth(number.to_usize()?))
            }
            None => self.look_up(whole, key.as_text()?)?,
        };
        found.ok_or("there is no such key or item")?.read()
    }

    /// A map's items are its keys.
    fn run_loop(&mut self, range: &'a Term, body: &'a Body) -> Result<Value<'a>, Failure> {
        let range = self.evaluate(range)?;
        let (items, entries) = (range.items(), range.entries());
        if items.is_none() && entries.is_none() {
            return Err(range.expected("a list or a map").into());
        }
        let keys = (entries.into_iter().flatten()).map(|(key, _)| Value::Text(key));
        let items = items.into_iter().flatten().chain(keys);
        let level = self.items.len();
        let enter = |own: &mut Self, item| {
            own.items.truncate(level);
            own.items.push(item);
        };
        let passes = |own: &mut Self, item, test: Option<&'a Term>| {
            enter(own, item);
            test.map_or(Ok(true), |test| own.test(test))
        };
        let value = match body {
            Body::Junction(decisive, test) => {
                junction(*decisive, items.map(|item| passes(self, item, Some(test))))
            }
            Body::ExistsOne(test) => {
                let counts = items.map(|item| passes(self, item, Some(test)).map(u64::from));
                (counts.sum::<Result<u64, _>>()).map(|count| Value::Bool(count == 1))
            }
            Body::Collect { test, item: made } => {
                let kept = items.filter_map(|item| {
                    self.built_bytes += size_of::<Value>();
                    let is_kept = passes(self, item, test.as_ref());
                    let make = |is_kept: bool| is_kept.then(|| self.evaluate(made)).transpose();
                    is_kept.and_then(make).transpose()
                });
                kept.collect::<Result<_, _>>().map(Value::List)
            }
        };
        self.items.truncate(level);
        Ok(value?)
    }
}

/// `decisive` if any test gives it. Otherwise the first error, or else the opposite.
fn junction<'a, E>(
    decisive: bool,
    tests: impl Iterator<Item = Result<bool, E>>,
) -> Result<Value<'a>, E> {
    let mut otherwise = Ok(!decisive);
    for test in tests {
        if test.as_ref().is_ok_and(|truth| *truth == decisive) {
            return Ok(Value::Bool(decisive));
        }
        otherwise = otherwise.and(test);
    }
    otherwise.map(Value::Bool)
}

impl Term {
    fn fault(&self, why: String) -> Fault {
        Fault {
            offset: self.offset,
            why,
        }
    }
}
