//! Rewrites a schema in a non-standard dialect as standard JSON Schema.
//!
//! Only keywords are rewritten, never property names or data, and each rewrite leaves a warning.
//! A schema that is valid as it stands keeps the meaning that its draft gives it, apart from
//! `nullable`, Gemini's spellings and a tool's parameters of type null.

mod definitions;
mod drafts;
mod expected;
mod keywords;
mod lint;
mod moves;
mod repeats;
mod spelling;
mod subschemas;

use std::{cell::LazyCell, collections::HashSet};

use jsonschema::Draft;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::{
    Options,
    pointer::{child, local_target},
    report::{SchemaError, Warning},
};
use definitions::Definition;
pub use expected::fault;
use keywords::Holds;
pub use keywords::applies_in;
use moves::Moves;
pub use subschemas::{Keywords, each_schema};

const MAX_WARNINGS: usize = 100;
/// A pointer is kept for every subschema, so one long name above many of them could fill the memory.
/// Together they may take this many times the schema's size, or that of a large schema.
const POINTER_BYTES_FACTOR: usize = 32;
const LARGE_SCHEMA_BYTES: usize = 1024 * 1024;
#[rustfmt::skip]
const NOT_IN_FRAGMENT: &AsciiSet = &CONTROLS
    .add(b' ').add(b'"').add(b'#').add(b'%').add(b'<').add(b'>').add(b'[').add(b'\\').add(b']')
    .add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

pub struct Standard {
    pub schema: Value,
    pub draft: Draft,
    warnings: Vec<Warning>,
    moves: Moves,
    /// The subschemas that have patterns, each before those inside it.
    with_patterns: Vec<String>,
}

impl Standard {
    /// `bytes` is the size of the schema's text.
    pub fn new(mut schema: Value, bytes: usize, options: Options) -> Result<Self, SchemaError> {
        let draft = options.draft.map(Draft::from);
        if schema.is_null() {
            schema = Value::Object(Keywords::new());
        } else if !schema.is_object() && !schema.is_boolean() {
            let found = jsonschema::JsonType::from(&schema);
            return Err(SchemaError::new(
                "",
                format!("a schema must be an object or a boolean, not {found}"),
            ));
        }
        let mut rewriter = Rewriter {
            is_parameters: options.is_parameters,
            pointer_bytes_left: POINTER_BYTES_FACTOR.saturating_mul(bytes.max(LARGE_SCHEMA_BYTES)),
            ..Rewriter::default()
        };
        let dialect = Dialect {
            draft: draft.unwrap_or_default(),
            named: draft.is_some(),
        };
        rewriter.visit(&mut schema, "", dialect)?;
        let dialect = Dialect {
            draft: dialect.draft.detect(&schema),
            named: dialect.named || schema.get("$schema").is_some(),
        };
        // A reference can lead where no keyword does, such as into OpenAPI's `components`.
        let mut next = 0;
        while let Some((_, target)) = rewriter.references.get(next).cloned() {
            if !rewriter.visited.contains(&target)
                && let Some(subschema) = schema.pointer_mut(&rewriter.moves.forward(&target))
            {
                rewriter.visit(subschema, &target, dialect)?;
            }
            next += 1;
        }
        rewriter.lift_definitions(&mut schema, dialect.draft)?;
        let Rewriter {
            warnings,
            moves,
            references,
            with_patterns,
            ..
        } = rewriter;
        for (at, target) in references {
            let moved = moves.forward(&target);
            // Percent-encode the target too: generators leave names such as `Page[Item]` unescaped,
            // which is not valid in a URI.
            if schema.pointer(&moved).is_some()
                && let Some(reference) = schema.pointer_mut(&moves.forward(&at))
            {
                *reference = format!("#{}", utf8_percent_encode(&moved, NOT_IN_FRAGMENT)).into();
            }
        }
        let mut with_patterns: Vec<_> = with_patterns.iter().map(|at| moves.forward(at)).collect();
        with_patterns.sort();
        // Equal definitions have become one.
        with_patterns.dedup();
        Ok(Self {
            schema,
            draft: dialect.draft,
            warnings,
            moves,
            with_patterns,
        })
    }

    /// Maps an error's pointer from the standard schema back to the schema as written.
    pub fn as_written(&self, error: SchemaError) -> SchemaError {
        SchemaError {
            pointer: self.moves.backward()(&error.pointer),
            ..error
        }
    }

    /// The warnings, after some graver ones whose paths are into the standard schema.
    pub fn warnings_after(&self, graver: impl Iterator<Item = Warning>) -> Vec<Warning> {
        let as_written = LazyCell::new(|| self.moves.backward());
        let graver = graver.map(|warning| Warning {
            path: as_written(&warning.path),
            ..warning
        });
        let mut warnings: Vec<_> = graver.chain(self.warnings.iter().cloned()).collect();
        if warnings.len() > MAX_WARNINGS {
            warnings.truncate(MAX_WARNINGS);
            warnings.push(Warning {
                path: String::new(),
                message: "further warnings are left out".to_owned(),
            });
        }
        warnings
    }

    /// A copy with each of `pattern` and the keys of `patternProperties` replaced as the two
    /// functions say. `None` if they replace nothing.
    pub fn with_patterns(
        &self,
        value: impl Fn(&str) -> Option<String>,
        key: impl Fn(&str) -> Option<String>,
    ) -> Option<Value> {
        let mut copy = None;
        // Rewrite inner schemas first, because renaming an outer `patternProperties` key would
        // invalidate the pointers to them.
        for at in self.with_patterns.iter().rev() {
            let Some(schema) = self.schema.pointer(at) else {
                continue;
            };
            if let Some(pattern) = schema["pattern"].as_str().and_then(&value) {
                copy.get_or_insert_with(|| self.schema.clone())
                    .pointer_mut(at)?["pattern"] = pattern.into();
            }
            for source in schema["patternProperties"]
                .as_object()
                .into_iter()
                .flat_map(Keywords::keys)
            {
                let Some(mut new) = key(source) else { continue };
                let patterns = copy
                    .get_or_insert_with(|| self.schema.clone())
                    .pointer_mut(at)?["patternProperties"]
                    .as_object_mut()?;
                while patterns.contains_key(&new) {
                    new = format!("(?:{new})");
                }
                let subschema = patterns.swap_remove(source)?;
                patterns.insert(new, subschema);
            }
        }
        copy
    }
}

#[derive(Clone, Copy)]
struct Dialect {
    draft: Draft,
    /// Whether someone chose the draft, or it is only the default.
    named: bool,
}

/// All pointers here are into the schema as it was written.
#[derive(Default)]
struct Rewriter {
    is_parameters: bool,
    pointer_bytes_left: usize,
    definitions: Vec<Definition>,
    warnings: Vec<Warning>,
    moves: Moves,
    visited: HashSet<String>,
    /// Each reference by pointer: where it is, and where it leads.
    references: Vec<(String, String)>,
    with_patterns: Vec<String>,
}

/// One schema object, while its own keywords are rewritten.
struct SchemaObject<'s> {
    schema: &'s mut Keywords,
    at: &'s str,
    dialect: Dialect,
    rewriter: &'s mut Rewriter,
    /// For each keyword that has moved: its key now, and as it was written.
    renamed: Vec<(String, String)>,
}

impl Rewriter {
    /// Keeps one warning more than is shown, which tells that some were left out.
    fn warn(&mut self, path: String, message: String) {
        if self.warnings.len() <= MAX_WARNINGS {
            self.warnings.push(Warning { path, message });
        }
    }

    fn visit(&mut self, value: &mut Value, at: &str, dialect: Dialect) -> Result<(), SchemaError> {
        self.pointer_bytes_left =
            (self.pointer_bytes_left.checked_sub(at.len())).ok_or_else(|| {
                SchemaError::new(
                    "",
                    "the schema has too many subschemas below very long names",
                )
            })?;
        self.visited.insert(at.to_owned());
        let Value::Object(schema) = value else {
            return Ok(());
        };
        let mut object = SchemaObject {
            schema,
            at,
            dialect,
            rewriter: self,
            renamed: Vec::new(),
        };
        object.normalize_keywords();
        object.read_draft()?;
        object.normalize_values();
        object.normalize_types()?;
        object.read_null_parameters();
        object.remove_repeats();
        object.normalize_required();
        object.reconcile_drafts();
        object.lint();
        object.note_definitions();
        object.note_references_and_patterns();
        object.visit_subschemas()?;
        object.rewrite_nullable();
        Ok(())
    }
}

impl SchemaObject<'_> {
    fn written<'k>(&'k self, keyword: &'k str) -> &'k str {
        self.renamed
            .iter()
            .rev()
            .find(|(now, _)| now == keyword)
            .map_or(keyword, |(_, written)| written)
    }

    fn pointer(&self, keyword: &str) -> String {
        child(self.at, self.written(keyword))
    }

    fn warn(&mut self, keyword: &str, message: impl Into<String>) {
        self.rewriter.warn(self.pointer(keyword), message.into());
    }

    /// Gives a keyword another name, in the same place.
    fn rename(&mut self, from: &str, to: &str) {
        let index = self.schema.keys().position(|key| key == from);
        if let Some((index, value)) = index.zip(self.schema.shift_remove(from)) {
            self.warn(from, format!("read '{}' as '{to}'", self.written(from)));
            self.rewriter.moves.add(self.pointer(from), child("", to));
            self.renamed
                .push((to.to_owned(), self.written(from).to_owned()));
            self.schema.shift_remove(to);
            self.schema
                .shift_insert(index.min(self.schema.len()), to.to_owned(), value);
        }
    }

    fn drop(&mut self, keyword: &str, why: &str) {
        self.warn(
            keyword,
            format!("ignored '{}': {why}", self.written(keyword)),
        );
        self.schema.shift_remove(keyword);
    }

    /// Notes what is looked at again once the whole schema has been rewritten.
    fn note_references_and_patterns(&mut self) {
        let reference = self.schema.get("$ref").and_then(Value::as_str);
        if let Some(target) = reference
            .and_then(local_target)
            .filter(|it| it.starts_with('/'))
        {
            let at = self.pointer("$ref");
            self.rewriter.references.push((at, target));
        }
        if self.schema.contains_key("pattern") || self.schema.contains_key("patternProperties") {
            self.rewriter.with_patterns.push(self.at.to_owned());
        }
    }

    fn visit_subschemas(&mut self) -> Result<(), SchemaError> {
        let holders = self
            .schema
            .keys()
            .filter_map(|keyword| match keywords::holds(keyword)? {
                holds @ (Holds::Schemas | Holds::NamedSchemas) => {
                    Some((keyword.clone(), holds, self.pointer(keyword)))
                }
                _ => None,
            });
        for (keyword, holds, at) in holders.collect::<Vec<_>>() {
            match (holds, self.schema.get_mut(&keyword)) {
                (Holds::NamedSchemas, Some(Value::Object(named))) => {
                    for (name, subschema) in named {
                        self.rewriter
                            .visit(subschema, &child(&at, name), self.dialect)?;
                    }
                }
                (Holds::Schemas, Some(Value::Array(list))) => {
                    for (index, subschema) in list.iter_mut().enumerate() {
                        self.rewriter
                            .visit(subschema, &format!("{at}/{index}"), self.dialect)?;
                    }
                }
                (Holds::Schemas, Some(subschema)) => {
                    self.rewriter.visit(subschema, &at, self.dialect)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}
