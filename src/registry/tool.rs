//! A tool ready for calls. It holds its schemas' cache keys, not their validators.

use std::sync::Arc;
use std::time::Duration;

use super::admission::Admission;
use super::sources::Sources;
use crate::dispatch::rest::Rest;
use crate::dispatch::{Target, Webhook, WebhookSettings};
use crate::identity::Scope;
use crate::model::{McpTool, OwnTool, SourceKind, ToolDefinition};
use crate::schema::{SchemaError, Schemas, Warning};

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
        let has_same_executor = match (&previous.target, &self.target) {
            // An upstream's tool has none in its definition. A reload keeps an unchanged server.
            (Some(Target::Mcp(old, _)), Some(Target::Mcp(new, _))) => Arc::ptr_eq(old, new),
            (Some(Target::Mcp(..)), _) | (_, Some(Target::Mcp(..))) => false,
            _ => old.executor == new.executor,
        };
        if limits(old) == limits(new) && has_same_executor {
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
