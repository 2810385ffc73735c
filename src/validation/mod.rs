//! Verdicts on arguments and outputs. Nothing here stores or sends.

mod request;
mod schemas;

use std::sync::Arc;

use crate::dispatch::Target;
use crate::identity::Scope;
use crate::model::{CallError, ErrorCode, Json, printable_name};
use crate::registry::{Catalog, Offer, Registry, Tool};
use crate::runtime::CpuLimiter;
use crate::schema::{
    self, Arguments, Failure, Repair, RequestError, Schema, SchemaError, Schemas, Verdict,
};

/// Searching more tools than this for a similar name takes too long for an async worker.
const QUICKLY_SEARCHED_TOOLS: usize = 500;

/// The verdict on one call's arguments.
#[derive(Debug)]
pub struct ValidationResult {
    pub name: String,
    /// The object that was validated. A bare validation leaves it out unless it was repaired.
    pub arguments: Option<Json>,
    pub repairs: Vec<Repair>,
    pub error: Option<CallError>,
    /// Whether a value would leave its place in the tool's request. Nobody is asked about such a call.
    pub is_unsendable: bool,
}

impl ValidationResult {
    /// What [`Validator::validate_request`] answers, for a caller that may block and has no server.
    pub fn of_call(
        name: &str,
        arguments: Arguments<'_>,
        catalog: &Catalog,
        scope: &Scope,
        schemas: &Schemas,
    ) -> Self {
        let Some(tool) = catalog.find(name, scope) else {
            let error = catalog.unknown_tool(name, scope, Offer::AS_REGISTERED);
            return Self::failed(name, error);
        };
        match schemas.compile(&tool.sources.parameters) {
            Ok(schema) => Self::bare(tool, &schema, arguments),
            Err(error) => Self::failed(name, unusable_schema(ErrorCode::ValidationError, &error)),
        }
    }

    fn bare(tool: &Tool, schema: &Schema, arguments: Arguments<'_>) -> Self {
        Self::of(tool, schema.check(arguments, tool.definition.repair), false)
    }

    pub fn failed(name: &str, error: CallError) -> Self {
        Self {
            name: printable_name(name),
            arguments: None,
            repairs: Vec::new(),
            error: Some(error),
            is_unsendable: false,
        }
    }

    fn of(tool: &Tool, mut verdict: Verdict<'_>, keep_arguments: bool) -> Self {
        Self {
            is_unsendable: match &tool.target {
                Some(Target::Rest(rest)) => request::check(rest, &mut verdict),
                _ => false,
            },
            name: tool.name.clone(),
            arguments: verdict
                .arguments
                .filter(|_| keep_arguments || !verdict.repairs.is_empty())
                .map(Json::from_text),
            repairs: verdict.repairs,
            error: verdict.failure.map(CallError::from),
        }
    }
}

/// How far the one scan of a request got.
enum Scanned {
    Done(Box<ValidationResult>),
    /// The tool's validator is not in the cache, or may take long.
    Slow(Arc<Tool>, Json),
    Unknown(String),
}

/// The cache of compiled schemas. Long work runs off the async workers.
pub struct Validator {
    pub schemas: Schemas,
    cpu: Arc<CpuLimiter>,
    one_core: CpuLimiter,
}

impl Validator {
    pub fn new(schemas: Schemas, cpu: Arc<CpuLimiter>) -> Self {
        Self {
            schemas,
            cpu,
            one_core: CpuLimiter::one_core(),
        }
    }

    /// The verdict on a request of `name` and `arguments`. The usual one is scanned once, in place.
    pub async fn validate_request(
        &self,
        registry: &Registry,
        scope: &Scope,
        request: &[u8],
    ) -> Result<ValidationResult, RequestError> {
        let scan = |name: &str, arguments: Arguments<'_>| {
            let catalog = registry.catalog();
            let Some(tool) = catalog.find(name, scope) else {
                return Scanned::Unknown(name.to_owned());
            };
            let cached = self.schemas.cached(&tool.sources.parameters);
            match cached.filter(|schema| !schema.is_costly()) {
                Some(schema) => {
                    Scanned::Done(ValidationResult::bare(tool, &schema, arguments).into())
                }
                None => Scanned::Slow(Arc::clone(tool), Json::from_text(arguments.as_sent())),
            }
        };
        let read = || schema::read_call(request, scan);
        Ok(match self.cpu.run(request.len(), false, read).await? {
            Scanned::Done(result) => *result,
            Scanned::Slow(tool, arguments) => {
                let repair = tool.definition.repair;
                let result = Box::pin(self.check_arguments(&tool, &arguments, repair)).await;
                ValidationResult {
                    arguments: result.arguments.filter(|_| !result.repairs.is_empty()),
                    ..result
                }
            }
            Scanned::Unknown(name) => {
                let catalog = registry.snapshot();
                let error = self.unknown_tool(&catalog, &name, scope, Offer::AS_REGISTERED);
                ValidationResult::failed(&name, Box::pin(error).await)
            }
        })
    }

    /// The error for a name that finds no tool, with names of tools that `scope` sees.
    pub async fn unknown_tool(
        &self,
        catalog: &Catalog,
        name: &str,
        scope: &Scope,
        offer: Offer<'_>,
    ) -> CallError {
        let is_costly = catalog.len() > QUICKLY_SEARCHED_TOOLS;
        self.cpu
            .run(0, is_costly, || catalog.unknown_tool(name, scope, offer))
            .await
    }

    pub async fn check_arguments(
        &self,
        tool: &Tool,
        arguments: &Json,
        repair: bool,
    ) -> ValidationResult {
        let text = arguments.as_str();
        let check = |schema: &Schema| {
            let verdict = schema.check(Arguments::from_json(text), repair);
            // Most arguments are read as they were sent, and need no copy.
            let is_as_sent =
                verdict.repairs.is_empty() && verdict.arguments.as_deref() == Some(text);
            let mut result = ValidationResult::of(tool, verdict, !is_as_sent);
            if is_as_sent {
                result.arguments = Some(arguments.clone());
            }
            result
        };
        let result = self.with_schema(&tool.sources.parameters, text.len(), check);
        result.await.unwrap_or_else(|error| {
            ValidationResult::failed(
                &tool.name,
                unusable_schema(ErrorCode::ValidationError, &error),
            )
        })
    }

    /// What is wrong with an executor's output, if its tool has a schema for that.
    pub async fn check_output(&self, tool: &Tool, output: &Json) -> Option<CallError> {
        match self
            .check_instance(tool.sources.output.as_ref()?, output.as_str())
            .await
        {
            Ok(failure) => failure.map(|failure| CallError {
                issues: failure.issues,
                omitted_issues: failure.omitted,
                ..CallError::new(ErrorCode::OutputInvalid)
            }),
            Err(error) => Some(unusable_schema(ErrorCode::OutputInvalid, &error)),
        }
    }

    /// Runs `work` on the tool's schema and arguments that have passed it.
    pub async fn with_parameters<T>(
        &self,
        tool: &Tool,
        arguments: &Json,
        is_costly: bool,
        work: impl FnOnce(&Schema) -> Result<T, Failure>,
    ) -> Result<T, Box<CallError>> {
        let schema = self.compiled(&tool.sources.parameters).await;
        let schema = schema.map_err(|it| unusable_schema(ErrorCode::ValidationError, &it))?;
        let (bytes, is_costly) = (arguments.as_str().len(), is_costly || schema.is_costly());
        let done = self.cpu.run(bytes, is_costly, || work(&schema)).await;
        done.map_err(|failure| CallError::from(failure).into())
    }

    /// Whether the tool's `approval.unless` lets these arguments pass without a person.
    pub async fn is_exempt(&self, tool: &Tool, arguments: &Json) -> bool {
        let (Some(unless), text) = (&tool.sources.unless, arguments.as_str()) else {
            return false;
        };
        let (Ok(unless), Ok(parameters)) = (
            self.compiled(unless).await,
            self.compiled(&tool.sources.parameters).await,
        ) else {
            return false;
        };
        let is_costly = unless.is_costly() || parameters.is_costly();
        let exempts = || unless.exempts(text, &parameters);
        self.cpu.run(text.len(), is_costly, exempts).await
    }
}

/// A stored schema stops compiling if the limits are lowered. Its calls then fail; none skips it.
fn unusable_schema(code: ErrorCode, error: &SchemaError) -> CallError {
    CallError::because(
        code,
        format!("the tool's own schema cannot be used: {}", error.message),
    )
    .retryable(false)
}
