//! A compiled schema, and the checks that it makes.
//!
//! Only the engine decides that a value is valid, and only if it finished within its budget.
//! Explanations and repairs run after a failure, each under a budget of its own.

use std::{borrow::Cow, time::Duration};

use super::{
    Arguments, Failure, FailureKind, Issue, Omitted, Options, SchemaError, Verdict, Warning,
    budget::{self, StopReason},
    change::{self, Change},
    declared::{self, Gap, Step},
    dialect::Standard,
    engine::Engine,
    explain::{Issues, Walker, advice, keys},
    graph::{self, Graph, Id, ROOT, Rule, Types},
    miscased::miscased_key,
    params::{Message, Reason},
    pattern::MAX_BACKTRACKING_BYTES,
    repair,
    report::Path,
    text::{self, Node, Parsed, Repaired},
    unless, unsatisfiable,
};
use crate::config::Limits;

pub struct Schema {
    engine: Engine,
    graph: Graph,
    /// The root, and after it the schema that rejects unknown arguments, if there is one.
    roots: Vec<Id>,
    require_named: bool,
    standard: String,
    warnings: Vec<Warning>,
    /// How many of the first warnings are of something that nothing can satisfy.
    unsatisfiable: usize,
    nesting: usize,
    max_issues: usize,
    time: Duration,
}

/// The result of checking an object: its failure as sent, and a repaired version that passes.
struct Checked {
    failure: Option<Failure>,
    repaired: Option<Repaired>,
}

impl Schema {
    pub(super) fn compile(
        json_text: &str,
        options: Options,
        limits: &Limits,
    ) -> Result<Self, SchemaError> {
        if json_text.len() > limits.schema_bytes {
            return Err(SchemaError::new(
                "",
                format!(
                    "the schema is larger than the limit of {} bytes",
                    limits.schema_bytes
                ),
            ));
        }
        let written =
            text::read_value(json_text).map_err(|error| SchemaError::new("", error.to_string()))?;
        let given = !written.is_null();
        let standard = budget::with_stack(text::MAX_NESTING, 4096, || {
            Standard::new(written, json_text.len(), options)
        })?;
        let text = standard.schema.to_string();
        let (mut graph, patterns, origins) =
            graph::build(&standard.schema, standard.draft, options.formats)
                .map_err(|error| standard.as_written(error))?;

        let build = || {
            Engine::new(
                &standard,
                options.formats,
                patterns,
                graph.measures.matches_keys,
            )
        };
        let engine = budget::with_stack(graph.len().min(4096), 16 * 1024, build)
            .map_err(|error| standard.as_written(error))?;
        let time = Duration::from_millis(limits.validation_ms);
        let (impossible, _) =
            budget::within(time, || unsatisfiable::find(&graph, options.is_parameters));
        let impossible = impossible.into_iter().filter_map(|(id, message)| {
            let path = origins.pointer(id, &standard.schema)?;
            Some(Warning { path, message })
        });
        let impossible: Vec<_> = impossible.collect();
        let unsatisfiable = impossible.len();
        let mut warnings = standard.warnings_after(impossible.into_iter());
        if given && !options.reject_unknown && constrains_nothing(&graph) {
            warnings.push(Warning {
                path: String::new(),
                message: "this schema constrains nothing: any arguments pass".to_owned(),
            });
        }
        Ok(Self {
            engine,
            roots: [
                Some(ROOT),
                options.reject_unknown.then(|| graph.close_root()),
            ]
            .into_iter()
            .flatten()
            .collect(),
            graph,
            require_named: options.require_named,
            standard: text,
            warnings,
            unsatisfiable,
            nesting: limits.nesting.min(text::MAX_NESTING),
            max_issues: limits.issues.max(1),
            time,
        })
    }

    /// Checks a call's arguments. Without `repair`, repairs are only suggested.
    pub fn check<'a>(&self, arguments: Arguments<'a>, repair: bool) -> Verdict<'a> {
        match arguments.read(self.nesting, |object| self.check_object(object, repair)) {
            Parsed::Unambiguous(
                text,
                Checked {
                    failure: None,
                    repaired: None,
                },
            ) => Verdict {
                arguments: Some(text),
                repairs: Vec::new(),
                failure: None,
            },
            Parsed::Unambiguous(text, checked) => to_verdict(text, Vec::new(), checked, repair),
            Parsed::Repairable(Repaired { text, mut changes }, issue) => {
                match text::with_value(&text, self.nesting, |object| {
                    self.check_object(object, true)
                }) {
                    Ok(checked) if repair => to_verdict(Cow::Owned(text), changes, checked, true),
                    Ok(Checked { failure, repaired }) => {
                        let suggested = match repaired {
                            Some(repaired) => {
                                changes.extend(repaired.changes);
                                Some(repaired.text)
                            }
                            None => failure.is_none().then_some(text),
                        };
                        unparsed_verdict(Failure {
                            suggested,
                            hint: change::hint(&changes),
                            ..self.unreadable(issue)
                        })
                    }
                    Err(issue) => unparsed_verdict(parse_failure(issue)),
                }
            }
            Parsed::Unreadable(issue) => unparsed_verdict(self.unreadable(issue)),
        }
    }

    /// Checks any JSON value, without repairs.
    pub fn check_instance(&self, json_text: &str) -> Option<Failure> {
        let failure = |value: Node| match self.is_valid(value) {
            Ok(true) => None,
            // Advice is for a model, about its arguments.
            Ok(false) => Some(Failure {
                hint: None,
                ..self.explain(value)
            }),
            Err(stop) => Some(self.stopped(stop, value)),
        };
        text::with_value(json_text, self.nesting, failure)
            .unwrap_or_else(|issue| Some(parse_failure(issue)))
    }

    /// Whether the value is valid. False also if it cannot be parsed or the check runs out of
    /// budget.
    pub fn matches(&self, json_text: &str) -> bool {
        matches!(
            text::with_value(json_text, self.nesting, |value| self.is_valid(value)),
            Ok(Ok(true))
        )
    }

    /// Whether this schema, as a tool's `unless`, lets the arguments skip approval. False also if
    /// the check cannot be completed.
    pub fn exempts(&self, json_text: &str, parameters: &Self) -> bool {
        let is_exempt = |value: Node| {
            let search = || miscased_key(&[&parameters.graph, &self.graph], value);
            matches!(self.is_valid(value), Ok(true))
                && matches!(budget::within(self.time, search), (None, None))
        };
        text::with_value(json_text, self.nesting, is_exempt).unwrap_or(false)
    }

    /// Lets `read` look at arguments that have passed.
    pub fn read<R>(
        &self,
        json_text: &str,
        read: impl FnOnce(Node) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        text::with_value(json_text, self.nesting, read).map_err(parse_failure)?
    }

    /// Fails if an executor could take one of the value's keys for another.
    pub fn check_letter_case(&self, value: Node) -> Result<(), Failure> {
        match budget::within(self.time, || miscased_key(&[&self.graph], value)) {
            (None, None) => Ok(()),
            (Some(issue), None) => Err(Failure::new(FailureKind::Invalid, vec![issue])),
            (_, Some(stop)) => Err(self.stopped(stop, value)),
        }
    }

    pub fn gaps(&self, path: &[Step]) -> Vec<(usize, Gap)> {
        declared::gaps(&self.graph, path)
    }

    pub fn has_property(&self, name: &str) -> bool {
        declared::has_property(&self.graph, name)
    }

    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub fn unsatisfiable(&self) -> impl Iterator<Item = &Warning> {
        self.warnings.iter().take(self.unsatisfiable)
    }

    /// The schema's JSON text after dialect rewrites. Patterns stay as they were written.
    pub fn standard(&self) -> &str {
        &self.standard
    }

    /// Whether even a small value may take long.
    pub fn is_costly(&self) -> bool {
        let measures = &self.graph.measures;
        measures.backtracks
            || measures.width > 256
            || measures.pattern_bytes > 1024 * 1024
            || measures
                .expanded
                .map_or(measures.width > 2, |count| count > 10_000)
    }

    /// Estimated memory use, in bytes.
    pub(super) fn weight(&self) -> usize {
        4 * self.standard.len() + 768 * self.graph.len() + self.graph.measures.pattern_bytes
    }

    fn is_valid(&self, value: Node) -> Result<bool, StopReason> {
        let (valid, stop) = budget::within(self.time, || {
            budget::with_stack(self.graph.measures.depth, 1024, || {
                self.engine.is_valid(value)
            }) && self
                .roots
                .iter()
                .skip(1)
                .all(|closed| Walker::new(&self.graph).passes(*closed, value))
                && (!self.require_named || unless::has_all_named(&Walker::new(&self.graph), value))
        });
        stop.map_or(Ok(valid), Err)
    }

    /// With `whole_numbers`, a valid object is repaired too, by writing `3.0` as `3` for an
    /// integer.
    fn check_object(&self, object: Node, whole_numbers: bool) -> Checked {
        match self.is_valid(object) {
            Ok(true) if whole_numbers && repair::may_hold_whole_fraction(text::bytes(object)) => {
                Checked {
                    failure: None,
                    repaired: self.repaired(object),
                }
            }
            Ok(true) => Checked {
                failure: None,
                repaired: None,
            },
            Ok(false) => Checked {
                failure: Some(self.explain(object)),
                repaired: self.repaired(object),
            },
            Err(stop) => Checked {
                failure: Some(self.stopped(stop, object)),
                repaired: None,
            },
        }
    }

    fn repaired(&self, object: Node) -> Option<Repaired> {
        let (repaired, stop) = budget::within(self.time / 3, || {
            repair::repair(&self.graph, &self.roots, object, self.nesting)
        });
        repaired.filter(|repaired| {
            stop.is_none() && repaired.text.starts_with('{') && self.matches(&repaired.text)
        })
    }

    fn explain(&self, value: Node) -> Failure {
        let mut issues = Issues::listing(self.max_issues);
        let walker = Walker::new(&self.graph);
        let ((), stop) = budget::within(self.time / 3, || {
            self.roots
                .iter()
                .for_each(|root| walker.apply(*root, value, &Path::Root, &mut issues))
        });
        issues.drop_explained();
        let count = issues.count - issues.listed.len();
        match stop {
            Some(stop) if issues.listed.is_empty() => self.stopped(stop, value),
            None if issues.listed.is_empty() => Failure::new(
                FailureKind::Invalid,
                vec![Issue::new(
                    String::new(),
                    "schema",
                    Message::new("must match the schema"),
                )],
            ),
            _ => Failure {
                omitted: (count > 0).then_some(Omitted {
                    count,
                    exact: stop.is_none(),
                }),
                hint: advice(&issues.listed),
                ..Failure::new(
                    FailureKind::Invalid,
                    issues.listed.into_iter().map(|it| it.issue).collect(),
                )
            },
        }
    }

    /// Where the arguments are no object at all, this names the keys that one should have.
    fn unreadable(&self, mut issue: Issue) -> Failure {
        if issue.message.ends_with(text::ONE_OBJECT) {
            issue.append(budget::within(self.time / 3, || keys(&self.graph, ROOT)).0);
        }
        parse_failure(issue)
    }

    fn stopped(&self, stop: StopReason, value: Node) -> Failure {
        let at = |address| text::pointer_to(value, address, &Path::Root);
        let issue = match stop {
            StopReason::OutOfTime => Issue::new(
                String::new(),
                "limit",
                Message::because(
                    Reason::OutOfTime,
                    "is too large or complex to be checked in time; send less at once",
                ),
            ),
            StopReason::TooLong(address) => {
                let message = format!(
                    "is too long to be checked against its pattern or format: the limit is {MAX_BACKTRACKING_BYTES} bytes"
                );
                let message = Message::because(Reason::TooLongToCheck, message)
                    .with("limit", MAX_BACKTRACKING_BYTES);
                Issue::new(at(address), "limit", message)
            }
            StopReason::Backtracked(address, pattern) => {
                let message = format!(
                    "must match pattern \"{pattern}\" (the check gave up at its backtracking limit; send a shorter or simpler value)"
                );
                let message =
                    Message::because(Reason::Backtracked, message).with("pattern", pattern);
                Issue::new(at(address), "pattern", message)
            }
        };
        Failure::new(FailureKind::Invalid, vec![issue])
    }
}

/// `changes` have already been applied to `text`.
fn to_verdict(
    text: Cow<'_, str>,
    mut changes: Vec<Change>,
    checked: Checked,
    apply: bool,
) -> Verdict<'_> {
    let (text, failure) = match checked.repaired {
        Some(repaired) if apply => {
            changes.extend(repaired.changes);
            (Cow::Owned(repaired.text), None)
        }
        Some(Repaired {
            text: suggested,
            changes,
        }) => (
            text,
            checked.failure.map(|failure| Failure {
                suggested: Some(suggested),
                hint: change::hint(&changes).or(failure.hint),
                ..failure
            }),
        ),
        None => (text, checked.failure),
    };
    Verdict {
        arguments: Some(text),
        repairs: changes.into_iter().map(Into::into).collect(),
        failure,
    }
}

fn parse_failure(issue: Issue) -> Failure {
    Failure::new(FailureKind::Parse, vec![issue])
}

fn unparsed_verdict<'a>(failure: Failure) -> Verdict<'a> {
    Verdict {
        arguments: None,
        repairs: Vec::new(),
        failure: Some(failure),
    }
}

/// Whether the schema accepts any arguments. An empty `properties` does not count, because that is
/// how a tool declares that it takes none.
fn constrains_nothing(graph: &Graph) -> bool {
    graph[ROOT].rules.iter().all(|rule| match rule {
        Rule::Type { types, .. } => types.intersects(Types::OBJECT),
        Rule::Required(names) => names.is_empty(),
        Rule::AdditionalProperties(id) => graph[*id].rules.is_empty(),
        _ => false,
    })
}
