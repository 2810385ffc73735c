//! A tool ready for calls. It holds its schemas' cache keys, not their validators.

use std::sync::Arc;
use std::time::Duration;

use super::admission::Admission;
use super::url_use::UrlUse;
use crate::dispatch::rest::Rest;
use crate::dispatch::{Target, Webhook, WebhookSettings, weak_secret_warning};
use crate::identity::Scope;
use crate::model::{Json, McpTool, OwnTool, SourceKind, ToolDefinition, UnknownArguments};
use crate::provider;
use crate::schema::{Options, SchemaError, Schemas, Source, Warning};

pub enum Origin {
    Api,
    /// The file's name, or the table of the API whose document it is in.
    File(String),
    /// The upstream's name, and the pinned definition.
    Upstream(String, Box<McpTool>),
}

impl Origin {
    pub fn kind(&self) -> SourceKind {
        match self {
            Self::Api => SourceKind::Api,
            Self::File(_) => SourceKind::File,
            Self::Upstream(..) => SourceKind::Upstream,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ToolErrorKind {
    Schema,
    Executor,
}

#[derive(Debug, thiserror::Error)]
#[error("{pointer}: {message}")]
pub struct ToolError {
    pub kind: ToolErrorKind,
    /// A JSON Pointer into the definition.
    pub pointer: String,
    pub message: String,
}

impl ToolError {
    pub fn in_schema(place: &str, error: SchemaError) -> Self {
        Self {
            kind: ToolErrorKind::Schema,
            pointer: format!("{place}{}", error.pointer),
            message: error.message,
        }
    }
}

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

    fn new(definition: &ToolDefinition, output_formats: bool) -> Self {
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

pub struct Tool {
    pub name: String,
    pub version: i64,
    pub origin: Origin,
    pub definition: ToolDefinition,
    pub sources: Sources,
    /// None if the agent runs the tool itself.
    pub target: Option<Target>,
    pub admission: Arc<Admission>,
}

impl Tool {
    /// An executor that the settings have come to refuse leaves a tool whose calls fail unsent.
    pub fn new(
        name: String,
        origin: Origin,
        definition: ToolDefinition,
        webhooks: &WebhookSettings,
    ) -> Self {
        let target = target(&definition, webhooks)
            .unwrap_or_else(|error| Some(Target::Refused(error.message)));
        Self::with_target(name, origin, definition, target)
    }

    pub fn with_target(
        name: String,
        origin: Origin,
        definition: ToolDefinition,
        target: Option<Target>,
    ) -> Self {
        // Servers break their own formats, as with a `date-time` without an offset, and the tool has run.
        let output_formats = definition.formats && !matches!(origin, Origin::Upstream(..));
        Self {
            name,
            version: 1,
            origin,
            sources: Sources::new(&definition, output_formats),
            target,
            admission: Arc::new(Admission::new(&definition)),
            definition,
        }
    }

    /// A tool that one call brought with it. It is in no catalog.
    pub fn of_agent(name: &str, own: &OwnTool) -> Self {
        let mut tool = Self::with_target(name.to_owned(), Origin::Api, own.definition(), None);
        tool.version = OwnTool::VERSION;
        tool.sources.parameters = tool.sources.parameters.sent_with_request();
        tool
    }

    /// For a call that its agent runs itself.
    pub fn without_executor(&self) -> Self {
        Self {
            version: self.version,
            ..Self::with_target(
                self.name.clone(),
                Origin::Api,
                self.definition.clone(),
                None,
            )
        }
    }

    pub fn is_visible_to(&self, scope: &Scope) -> bool {
        scope.includes(&self.name, self.target.is_some())
    }

    /// For a tool that is not stored: checks what registration would.
    pub fn verify(
        &self,
        schemas: &Schemas,
        webhooks: &WebhookSettings,
    ) -> Result<Vec<Warning>, ToolError> {
        target(&self.definition, webhooks)?;
        self.sources.verify(schemas)
    }

    /// The deadline of one call.
    pub fn timeout(&self) -> Duration {
        self.target
            .as_ref()
            .map(Target::timeout)
            .unwrap_or_default()
    }

    pub fn pinned(&self) -> Option<&McpTool> {
        match &self.origin {
            Origin::Upstream(_, pinned) => Some(pinned),
            Origin::Api | Origin::File(_) => None,
        }
    }

    pub fn is_from_file(&self) -> bool {
        matches!(self.origin, Origin::File(_))
    }

    pub fn replacing(mut self, previous: Option<&Tool>) -> Self {
        if let Some(previous) = previous {
            self.keep_admission(previous);
        }
        self
    }

    /// Carries over the breaker and limits of `previous`, unless they or the executor have changed.
    pub(super) fn keep_admission(&mut self, previous: &Tool) {
        let (old, new) = (&previous.definition, &self.definition);
        let limits = |it: &ToolDefinition| (it.breaker, it.rate_limit, it.max_in_flight);
        if limits(old) == limits(new) && old.executor == new.executor {
            self.admission = Arc::clone(&previous.admission);
        }
    }
}

pub(super) fn target(
    definition: &ToolDefinition,
    webhooks: &WebhookSettings,
) -> Result<Option<Target>, ToolError> {
    let Some(executor) = &definition.executor else {
        return Ok(None);
    };
    let target = match executor.method {
        Some(method) => (Rest::by_hand(executor, method, &webhooks.allow_list))
            .map(|rest| Target::Rest(rest.into())),
        None => Webhook::new(executor, webhooks).map(|webhook| Target::Webhook(webhook.into())),
    };
    target.map(Some).map_err(|error| ToolError {
        kind: ToolErrorKind::Executor,
        pointer: format!("/executor/{}", error.field()),
        message: error.to_string(),
    })
}
