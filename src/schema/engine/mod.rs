//! Decides whether a value is valid, by running the `jsonschema` validator on scanned text under a
//! budget.
//!
//! Keywords whose cost the validator does not bound are replaced by the ones that explanations use.

mod digits;
mod format;
mod metered;
mod refusal;

use std::{collections::HashMap, sync::Arc};

use jsonschema::{
    Keyword, PatternOptions, PatternSyntax, ValidationError, ValidationOptions, Validator,
    json::Node as _,
};
use referencing::SPECIFICATIONS;
use serde_json::Value;

use super::{
    decimal::Decimal,
    dialect::Standard,
    pattern::{self, Pattern, is_non_ecma, translate},
    report::SchemaError,
    text::{self, Node},
};
pub use format::Format;
pub use metered::first_repeat;
use metered::{Metered, MeteredText};
use refusal::to_schema_error;

const WRAPPED_SCHEMA_URI: &str = "json-schema:///hidden";

/// A schema's compiled patterns, by their source.
#[derive(Default)]
pub struct Patterns {
    pub of_values: HashMap<Box<str>, Arc<Pattern>>,
    pub of_keys: HashMap<Box<str>, Arc<Pattern>>,
}

pub struct Engine {
    validator: Validator<MeteredText>,
    matches_keys: bool,
}

impl Engine {
    /// `matches_keys` says that the schema has `patternProperties`.
    pub fn new(
        standard: &Standard,
        formats: bool,
        patterns: Patterns,
        matches_keys: bool,
    ) -> Result<Self, SchemaError> {
        let Patterns { of_values, of_keys } = patterns;
        let limits = || {
            PatternOptions::fancy_regex()
                .backtrack_limit(pattern::MAX_BACKTRACKS)
                .size_limit(pattern::MAX_COMPILED_BYTES)
        };
        let mut options = jsonschema::options_for::<MeteredText>()
            .offline()
            .with_draft(standard.draft)
            .with_registry(&SPECIFICATIONS)
            .with_pattern_options(limits())
            .with_keyword("pattern", move |_, source, _| {
                let source = source.as_str().unwrap_or_default();
                let pattern = of_values
                    .get(source)
                    .cloned()
                    .map_or_else(|| Pattern::new(source).map(Arc::new), Ok);
                let pattern =
                    pattern.map_err(|error| ValidationError::custom(error.to_string()))?;
                keyword(move |value| matches_pattern(&pattern, value))
            })
            .with_keyword("format", move |_, name, _| {
                let format = name.as_str().filter(|_| formats).and_then(Format::named);
                keyword(move |value| format.is_none_or(|format| format.is_valid(value)))
            })
            .with_keyword("multipleOf", |_, divisor, _| {
                let divisor = divisor.to_string();
                keyword(move |value| is_multiple(&divisor, value))
            });
        // Draft 7 leaves these to the implementation, and later drafts make them annotations.
        for annotation in ["contentEncoding", "contentMediaType"] {
            options = options.with_keyword(annotation, |_, _, _| keyword(|_| true));
        }
        let build = |options: &ValidationOptions<'_, _, MeteredText>, schema: &Value| {
            options
                .build(schema)
                .map_err(|error| to_schema_error(&error, &standard.schema))
        };
        // The older meta-schemas accept only ECMA-262 patterns, and the validator compiles the keys
        // of `patternProperties` itself. If a pattern would fail either, check a copy with
        // placeholder patterns against the meta-schema. Then compile the real schema behind a
        // `$ref`, whose target the validator does not check.
        let plain = |source: &str| {
            (is_non_ecma(source) || jsonschema_regex::to_rust_regex(source).is_err())
                .then(|| hex::encode(source))
        };
        let counted = |source: &str| of_keys.get(source)?.syntax_for_large_counts();
        let plain_key =
            |source: &str| plain(source).or_else(|| counted(source).map(|_| hex::encode(source)));
        let validator = match standard.with_patterns(plain, plain_key) {
            None => build(&options, &standard.schema)?,
            Some(placeholder) => {
                build(&options, &placeholder)?;
                let translated = standard.with_patterns(
                    |_| None,
                    |source| match counted(source) {
                        Some(syntax) => Some(syntax.to_owned()),
                        None => translate(source).ok().map(|new| new.syntax),
                    },
                );
                let resource = standard
                    .draft
                    .create_resource_ref(translated.as_ref().unwrap_or(&standard.schema));
                let registry = SPECIFICATIONS
                    .add(WRAPPED_SCHEMA_URI, resource)
                    .and_then(|builder| builder.draft(standard.draft).prepare());
                let registry = registry.map_err(|error| SchemaError::new("", error.to_string()))?;
                let options = options
                    .with_registry(&registry)
                    .with_pattern_options(limits().syntax(PatternSyntax::Engine));
                build(&options, &serde_json::json!({ "$ref": WRAPPED_SCHEMA_URI }))?
            }
        };
        Ok(Self {
            validator,
            matches_keys,
        })
    }

    /// The result is meaningful only if the budget did not run out.
    pub fn is_valid(&self, value: Node) -> bool {
        self.validator
            .is_valid(Metered::new(value, self.matches_keys))
    }
}

pub fn matches_pattern(pattern: &Pattern, value: Node) -> bool {
    Metered::new(value, false)
        .as_string()
        .is_none_or(|string| pattern.is_match_at(&string, text::bytes(value).as_ptr().addr()))
}

pub fn is_multiple(divisor: &str, value: Node) -> bool {
    Metered::new(value, false)
        .as_number()
        .is_none_or(|number| Decimal::new(number.text()).is_multiple_of(Decimal::new(divisor)))
}

type AnyKeyword = Box<dyn for<'i> Keyword<'i, MeteredText>>;

fn keyword<'a>(
    check: impl Fn(Node) -> bool + Send + Sync + 'static,
) -> Result<AnyKeyword, ValidationError<'a>> {
    Ok(Box::new(Check(check)))
}

struct Check<F>(F);

impl<'i, F: Fn(Node) -> bool + Send + Sync> Keyword<'i, MeteredText> for Check<F> {
    fn validate(&self, instance: Metered<'i>) -> Result<(), ValidationError<'i>> {
        self.is_valid(instance)
            .then_some(())
            .ok_or_else(|| ValidationError::custom("is not valid"))
    }

    fn is_valid(&self, instance: Metered<'i>) -> bool {
        self.0(instance.node)
    }
}
