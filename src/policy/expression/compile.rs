//! From the parser's tree to ours, refusing whatever could never be evaluated.

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, SourceInfo, operators,
};
use cel::parser::Parser;

use super::functions::{FUNCTIONS, Function};
use super::number::read_number;
use super::tree::{Body, Constant, Kind, Term, Variable};
use super::value::TYPES;
use super::{ExpressionError, Fault, References};
use crate::model::Context;
use crate::schema::{Pattern, Step, budget, did_you_mean, meant, quoted};

const MAX_BYTES: usize = 4096;
/// Of brackets and of chained operators.
const MAX_DEPTH: u16 = 64;
/// The parser recurses once for each operator of a chain, with large frames.
const PARSER_STACK_BYTES: usize = 16 * 1024;

const VARIABLES: [(&str, Variable); 4] = [
    ("tool", Variable::Tool),
    ("arguments", Variable::Arguments),
    ("context", Variable::Context),
    ("agent", Variable::Agent),
];
const AGENT_FIELDS: [&str; 2] = ["name", "groups"];
const MATCHES: &str = "matches";
/// The parser expands these when they are well formed.
const MACROS: [&str; 6] = ["has", "all", "exists", "exists_one", "map", "filter"];

/// The term, and whether it may take long even on small arguments.
pub fn compile(source: &str, references: &mut References) -> Result<(Term, bool), ExpressionError> {
    if source.len() > MAX_BYTES {
        let why = format!("it is longer than the limit of {MAX_BYTES} bytes");
        return Err(ExpressionError::new(why));
    }
    budget::with_stack(source.len() + 1024, PARSER_STACK_BYTES, || {
        let (parsed, positions) = parse(source)?;
        let mut compiler = Compiler {
            positions,
            references,
            loops: Vec::new(),
            depth: 0,
            is_costly: false,
        };
        let (term, _) = compiler.lower(&parsed).map_err(|it| it.in_source(source))?;
        Ok((term, compiler.is_costly))
    })
}

fn parse(source: &str) -> Result<(IdedExpr, SourceInfo), ExpressionError> {
    let parser = Parser::new().max_recursion_depth(MAX_DEPTH);
    parser.parse_with_source_info(source).map_err(|all| {
        let Some(first) = all.errors.first() else {
            return ExpressionError::new("syntax error");
        };
        // The rest lists every token that could have come, in the grammar's own words.
        let gist = first.msg.split(" expecting ").next().unwrap_or_default();
        let why = match gist.contains("Recursion limit") {
            true => too_deep(),
            false => (gist.replacen("Syntax", "syntax", 1)).replace("input '<EOF>'", "end"),
        };
        let (line, column) = (first.pos.0.unsigned_abs(), first.pos.1.unsigned_abs());
        ExpressionError::at(source, line, column, why)
    })
}

fn too_deep() -> String {
    format!("it is nested or chained more than {MAX_DEPTH} deep")
}

/// What is known of a term's value without a call.
#[derive(Clone)]
enum Shape {
    Unknown,
    /// A place in the arguments.
    Argument(Vec<Step>),
    Context,
    Agent,
    Groups,
    Text,
}

type Lowered = Result<(Term, Shape), Fault>;

struct Compiler<'r> {
    positions: SourceInfo,
    references: &'r mut References,
    /// The item of each enclosing loop.
    loops: Vec<(String, Shape)>,
    depth: u16,
    is_costly: bool,
}

impl Compiler<'_> {
    fn lower(&mut self, parsed: &IdedExpr) -> Lowered {
        let offset = self.positions.offset_for(parsed.id).map_or(0, |at| at.0);
        let fault = |why: String| Fault { offset, why };
        if self.depth == MAX_DEPTH {
            return Err(fault(too_deep()));
        }
        self.depth += 1;
        let (kind, shape) = match &parsed.expr {
            Expr::Literal(literal) => (
                Kind::Constant(constant(literal).map_err(fault)?),
                Shape::Unknown,
            ),
            Expr::Ident(name) => self.resolve(name).map_err(fault)?,
            Expr::Select(select) => {
                let (map, shape) = self.lower(&select.operand)?;
                let shape = self
                    .field(shape, &select.field, select.test)
                    .map_err(fault)?;
                let kind = if select.test { Kind::Has } else { Kind::Field };
                (kind(map.into(), select.field.clone()), shape)
            }
            Expr::List(list) => (Kind::List(self.terms(&list.elements)?), Shape::Unknown),
            Expr::Map(map) => {
                let mut pairs = Vec::new();
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        pairs.push((self.term(&entry.key)?, self.term(&entry.value)?));
                    }
                }
                (Kind::Map(pairs), Shape::Unknown)
            }
            Expr::Call(call) => self.call(call, offset)?,
            Expr::Comprehension(each) => (self.comprehension(each, offset)?, Shape::Unknown),
            Expr::Struct(_) | Expr::Unspecified => {
                return Err(fault("there are no message types".into()));
            }
        };
        self.depth -= 1;
        Ok((Term { kind, offset }, shape))
    }

    fn term(&mut self, parsed: &IdedExpr) -> Result<Term, Fault> {
        Ok(self.lower(parsed)?.0)
    }

    fn terms(&mut self, parsed: &[IdedExpr]) -> Result<Vec<Term>, Fault> {
        parsed.iter().map(|each| self.term(each)).collect()
    }

    fn resolve(&mut self, name: &str) -> Result<(Kind, Shape), String> {
        if let Some(level) = self.loops.iter().rposition(|(item, _)| item == name) {
            return Ok((Kind::Item(level), self.loops[level].1.clone()));
        }
        if let Some(name) = TYPES.into_iter().find(|known| *known == name) {
            return Ok((Kind::Constant(Constant::Type(name)), Shape::Unknown));
        }
        let variable = find("variable", name, &VARIABLES, &["true", "false", "null"])?;
        let shape = match variable {
            Variable::Tool => Shape::Text,
            Variable::Arguments => {
                // Each item may then cost a pass over all of them.
                self.is_costly |= !self.loops.is_empty();
                Shape::Argument(Vec::new())
            }
            Variable::Context => Shape::Context,
            Variable::Agent => Shape::Agent,
        };
        Ok((Kind::Variable(variable), shape))
    }

    /// The shape of a field. `is_test` if only its presence is asked.
    fn field(&mut self, map: Shape, name: &str, is_test: bool) -> Result<Shape, String> {
        Ok(match map {
            Shape::Unknown => Shape::Unknown,
            Shape::Argument(mut path) => {
                path.push(Step::Key(name.to_owned()));
                self.references.read.insert(path.clone());
                self.references
                    .guarded
                    .extend(is_test.then(|| path.clone()));
                Shape::Argument(path)
            }
            Shape::Context => match Context::misspelt(name) {
                Some(known) => {
                    return Err(format!(
                        "unknown field {}{}",
                        quoted(name),
                        did_you_mean(Some(known))
                    ));
                }
                None => Shape::Text,
            },
            Shape::Agent => {
                let shapes = [Shape::Text, Shape::Groups];
                let fields: Vec<_> = AGENT_FIELDS.into_iter().zip(shapes).collect();
                find("field", name, &fields, &[])
                    .map_err(|why| format!("{why}; an agent has 'name' and 'groups'"))?
            }
            Shape::Groups | Shape::Text => {
                return Err(format!(
                    "unknown field {}; this value has none",
                    quoted(name)
                ));
            }
        })
    }

    fn call(&mut self, call: &CallExpr, offset: u32) -> Result<(Kind, Shape), Fault> {
        let (name, fault) = (call.func_name.as_str(), |why| Fault { offset, why });
        if MACROS.contains(&name) {
            return Err(fault(format!(
                "'{name}' is written as in has(a.b) or list.all(x, x > 0)"
            )));
        }
        let parsed: Vec<_> = call
            .target
            .as_deref()
            .into_iter()
            .chain(&call.args)
            .collect();
        let lowered = parsed.iter().map(|each| self.lower(each));
        let (mut terms, shapes): (Vec<_>, Vec<_>) = lowered.collect::<Result<_, _>>()?;
        let texts: Vec<_> = parsed.iter().map(|each| literal_text(each)).collect();
        let kind = match (name, &texts[..]) {
            (operators::EQUALS | operators::NOT_EQUALS, [Some(_), _] | [_, Some(_)])
                if shapes.iter().any(|shape| matches!(shape, Shape::Groups)) =>
            {
                return Err(fault(
                    "agent.groups is a list; write 'name' in agent.groups".into(),
                ));
            }
            (operators::LOGICAL_OR, _) => Kind::Junction(true, terms),
            (operators::LOGICAL_AND, _) => Kind::Junction(false, terms),
            (operators::CONDITIONAL, _) => Kind::Conditional(
                terms
                    .try_into()
                    .map_err(|_| fault("incomplete `?:`".into()))?,
            ),
            (MATCHES, [_, Some(source)]) => {
                let pattern = Pattern::for_rule(source).map_err(|why| fault(why.to_string()))?;
                self.is_costly |= pattern.backtracks();
                Kind::Matches(terms.swap_remove(0).into(), pattern.into())
            }
            (MATCHES, _) => {
                return Err(fault(
                    "'matches' takes one pattern, written in quotes".into(),
                ));
            }
            _ => {
                let others: Vec<_> = MACROS.into_iter().chain([MATCHES]).collect();
                let function = find("function", name, FUNCTIONS, &others).map_err(fault)?;
                let wanted = function.operands() - usize::from(call.target.is_some());
                if call.args.len() != wanted {
                    return Err(fault(format!(
                        "'{name}' takes {wanted} in its brackets, not {}",
                        call.args.len()
                    )));
                }
                let shape = self
                    .shape_of_call(function, &shapes, &texts)
                    .map_err(fault)?;
                return Ok((Kind::Call(function, terms), shape));
            }
        };
        Ok((kind, Shape::Unknown))
    }

    fn shape_of_call(
        &mut self,
        function: Function,
        shapes: &[Shape],
        texts: &[Option<&str>],
    ) -> Result<Shape, String> {
        match (function, shapes, texts) {
            (Function::Index, [map, _], [_, Some(key)]) => {
                return self.field(map.clone(), key, false);
            }
            (Function::In, [_, Shape::Groups], [Some(group), _]) => {
                self.references.groups.insert((*group).to_owned());
            }
            (Function::In, [_, map @ (Shape::Context | Shape::Agent)], [Some(key), _]) => {
                self.field(map.clone(), key, true)?;
            }
            (Function::In, [_, map @ Shape::Argument(path)], [Some(key), _]) if path.is_empty() => {
                self.field(map.clone(), key, true)?;
            }
            // A part of the arguments may be a list, so this is no reason for a warning.
            (Function::In, [_, Shape::Argument(path)], [Some(key), _]) => {
                let path = path.iter().cloned().chain([Step::Key((*key).to_owned())]);
                self.references.guarded.insert(path.collect());
            }
            _ => {}
        }
        Ok(Shape::Unknown)
    }

    /// The parser has expanded a macro into a fold. This takes it back, so that a list is built once.
    fn comprehension(&mut self, fold: &ComprehensionExpr, offset: u32) -> Result<Kind, Fault> {
        let (range, shape) = self.lower(&fold.iter_range)?;
        let item = match shape {
            Shape::Argument(path) => Shape::Argument([path, vec![Step::Item]].concat()),
            Shape::Groups | Shape::Context => Shape::Text,
            _ => Shape::Unknown,
        };
        self.is_costly |= !self.loops.is_empty();
        self.loops.push((fold.iter_var.clone(), item));
        let (test, step) = match as_call(&fold.loop_step) {
            Some((operators::CONDITIONAL, [test, step, _])) => (Some(test), step),
            _ => (None, &fold.loop_step),
        };
        let body = match (test, as_call(step)) {
            (None, Some((operators::LOGICAL_OR, [_, test]))) => {
                Body::Junction(true, self.term(test)?)
            }
            (None, Some((operators::LOGICAL_AND, [_, test]))) => {
                Body::Junction(false, self.term(test)?)
            }
            (
                test,
                Some((
                    operators::ADD,
                    [
                        _,
                        IdedExpr {
                            expr: Expr::List(one),
                            ..
                        },
                    ],
                )),
            ) if let [item] = &one.elements[..] => Body::Collect {
                test: test.map(|test| self.term(test)).transpose()?,
                item: self.term(item)?,
            },
            (Some(test), Some((operators::ADD, _))) => Body::ExistsOne(self.term(test)?),
            _ => {
                return Err(Fault {
                    offset,
                    why: "unknown macro".into(),
                });
            }
        };
        self.loops.pop();
        Ok(Kind::Loop(range.into(), body.into()))
    }
}

/// The entry `name` of `known`. `others` are further names that may have been meant.
fn find<T: Clone>(
    what: &str,
    name: &str,
    known: &[(&str, T)],
    others: &[&str],
) -> Result<T, String> {
    let found = known.iter().find(|(known, _)| *known == name);
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names = known.iter().map(|(name, _)| name).chain(others).copied();
        let words = names.filter(|name| name.starts_with(char::is_alphabetic));
        format!(
            "unknown {what} {}{}",
            quoted(name),
            did_you_mean(meant(name, words))
        )
    })
}

fn as_call(parsed: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    match &parsed.expr {
        Expr::Call(call) => Some((&call.func_name, &call.args)),
        _ => None,
    }
}

fn literal_text(parsed: &IdedExpr) -> Option<&str> {
    match &parsed.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

fn constant(literal: &LiteralValue) -> Result<Constant, String> {
    Ok(match literal {
        LiteralValue::Null => Constant::Null,
        LiteralValue::Boolean(truth) => Constant::Bool(**truth),
        LiteralValue::Int(whole) => Constant::Number((**whole).into()),
        LiteralValue::UInt(whole) => Constant::Number((**whole).into()),
        LiteralValue::Double(double) => Constant::Number(read_number(&format!("{:e}", **double))?),
        LiteralValue::String(text) => Constant::Text(text.inner().to_owned()),
        LiteralValue::Bytes(_) => return Err("there are no bytes in JSON; write a string".into()),
    })
}
