//! A definition's schemas, not yet compiled, and what its author is told about them.

use super::ToolError;
use super::url_use::UrlUse;
use crate::dispatch::weak_secret_warning;
use crate::model::{Json, ToolDefinition, UnknownArguments};
use crate::provider;
use crate::schema::{Options, Schemas, Source, Warning};

pub struct Sources {
    pub parameters: Source,
    pub output: Option<Source>,
    pub unless: Option<Source>,
    url: Option<UrlUse>,
    /// Of settings other than the schemas and the URL.
    warnings: Vec<Warning>,
}

impl Sources {
    pub fn of(definition: &ToolDefinition) -> Self {
        Self::new(definition, definition.formats)
    }

    pub(super) fn new(definition: &ToolDefinition, output_formats: bool) -> Self {
        let plain = Options {
            formats: definition.formats,
            ..Options::default()
        };
        let reject_unknown = definition.unknown_arguments == UnknownArguments::Reject;
        let unless = definition
            .approval
            .as_ref()
            .and_then(|approval| approval.unless.as_ref());
        Self {
            url: definition.executor.as_ref().and_then(UrlUse::of),
            warnings: setting_warnings(definition),
            parameters: Source::new(
                definition.parameters.as_ref().map_or("null", Json::as_str),
                Options {
                    is_parameters: true,
                    reject_unknown,
                    ..plain
                },
            ),
            output: (definition.output_schema.as_ref()).map(|schema| {
                let formats = output_formats;
                Source::new(schema.as_str(), Options { formats, ..plain })
            }),
            // A `format` that went unchecked here would let more calls pass without a person.
            unless: unless.map(|schema| {
                Source::new(
                    schema.as_str(),
                    Options {
                        require_named: true,
                        formats: true,
                        ..plain
                    },
                )
            }),
        }
    }

    /// Compiles each schema. Places are given from the root of the definition.
    pub fn verify(&self, schemas: &Schemas) -> Result<Vec<Warning>, ToolError> {
        let sources = [
            ("/parameters", Some(&self.parameters)),
            ("/output_schema", self.output.as_ref()),
            ("/approval/unless", self.unless.as_ref()),
        ];
        let mut warnings = Vec::new();
        for (place, source) in sources {
            let Some(source) = source else { continue };
            let schema = schemas
                .compile(source)
                .map_err(|error| ToolError::in_schema(place, error))?;
            let placed = |warning: &Warning| Warning {
                path: format!("{place}{}", warning.path),
                message: warning.message.clone(),
            };
            warnings.extend(schema.warnings().iter().map(placed));
        }
        warnings.extend(self.listing_warnings(schemas));
        if let (Some(url), Ok(schema)) = (&self.url, schemas.compile(&self.parameters)) {
            warnings.extend(url.warnings(&schema));
        }
        warnings.extend(self.warnings.iter().cloned());
        Ok(warnings)
    }

    /// For a schema that its user did not write: what a provider would reject in the tool's listing,
    /// and what no call could satisfy.
    pub fn grave_warnings(&self, schemas: &Schemas) -> Result<Vec<Warning>, ToolError> {
        let schema = schemas.compile(&self.parameters);
        let schema = schema.map_err(|error| ToolError::in_schema("/parameters", error))?;
        let rejected = provider::rejected_names(schema.standard());
        Ok(in_parameters(
            schema.unsatisfiable().cloned().chain(rejected),
        ))
    }

    /// What a provider would reject in the tool's listing.
    pub fn listing_warnings(&self, schemas: &Schemas) -> Vec<Warning> {
        let compiled = schemas.compile(&self.parameters).into_iter();
        in_parameters(compiled.flat_map(|schema| provider::rejected_names(schema.standard())))
    }
}

fn setting_warnings(definition: &ToolDefinition) -> Vec<Warning> {
    let secret = (definition.executor.as_ref()).and_then(|it| it.secret.as_ref());
    let is_idle = definition.record_once && !definition.idempotent;
    let found = [
        ("/executor/secret", secret.and_then(weak_secret_warning)),
        (
            "/record_once",
            is_idle.then(|| "this has no effect, since the tool is not `idempotent`".to_owned()),
        ),
    ];
    let warning = |(path, message): (&str, Option<String>)| {
        let (path, message) = (path.to_owned(), message?);
        Some(Warning { path, message })
    };
    found.into_iter().filter_map(warning).collect()
}

fn in_parameters(warnings: impl Iterator<Item = Warning>) -> Vec<Warning> {
    let placed = |warning: Warning| Warning {
        path: format!("/parameters{}", warning.path),
        ..warning
    };
    warnings.map(placed).collect()
}
