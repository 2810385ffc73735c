//! What the API does with tools, other than calling them.

use std::sync::Arc;

use bytes::Bytes;

use crate::identity::{Caller, Scope};
use crate::model::{Change, ChangeAction, ToolDefinition};
use crate::registry::{Catalog, ChangeError, Naming, Registered, Registry, Sources, Tool};
use crate::runtime::{CpuLimiter, Tasks};
use crate::schema::{RequestError, Warning};
use crate::store::Store;
use crate::telemetry::Metrics;
use crate::validation::{ValidationResult, Validator};

pub struct Tools {
    registry: Arc<Registry>,
    store: Arc<Store>,
    validator: Arc<Validator>,
    metrics: Arc<Metrics>,
    cpu: Arc<CpuLimiter>,
    tasks: Tasks,
}

impl Tools {
    pub fn new(
        registry: Arc<Registry>,
        store: Arc<Store>,
        validator: Arc<Validator>,
        metrics: Arc<Metrics>,
        cpu: Arc<CpuLimiter>,
        tasks: Tasks,
    ) -> Self {
        Self {
            registry,
            store,
            validator,
            metrics,
            cpu,
            tasks,
        }
    }

    /// The tools in force now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.registry.snapshot()
    }

    /// See [`Registry::listing`].
    pub async fn listing<E, F: Future<Output = Result<Vec<u8>, E>>>(
        &self,
        view: String,
        build: impl FnOnce(Arc<Catalog>) -> F,
    ) -> Result<Bytes, E> {
        self.registry.listing(view, build).await
    }

    /// A tool that `caller` may not see looks like one that does not exist.
    pub fn find(&self, caller: Arc<Caller>, name: &str) -> Result<Arc<Tool>, ChangeError> {
        let found = self.registry.catalog().find(name, &caller.into()).cloned();
        found.ok_or(ChangeError::NotFound)
    }

    /// The verdict on a request of `name` and `arguments`. Nothing is stored or sent.
    pub async fn validate(
        &self,
        scope: &Scope,
        request: &[u8],
    ) -> Result<ValidationResult, RequestError> {
        let result = self
            .validator
            .validate_request(&self.registry, scope, request)
            .await?;
        self.metrics
            .count_verdict(result.error.as_ref(), &result.repairs);
        Ok(result)
    }

    /// All of `tools` or none, each with its warnings. Every schema compiles before any is stored.
    pub async fn register(
        &self,
        caller: &Caller,
        tools: Vec<(String, ToolDefinition)>,
        naming: Naming,
    ) -> Result<Vec<(Registered, Vec<Warning>)>, ChangeError> {
        let verify = |(name, definition): &(String, ToolDefinition)| {
            let verified = Sources::of(definition).verify(&self.validator.schemas);
            verified.map_err(|error| ChangeError::Invalid {
                name: name.clone(),
                error,
            })
        };
        let verify_all = || tools.iter().map(verify).collect::<Result<Vec<_>, _>>();
        let mut warnings = self.cpu.run(0, true, verify_all).await?;
        let registered = self.registry.put(&caller.principal, &tools, naming).await?;
        let names: Vec<_> = registered.iter().map(|it| it.tool.name.as_str()).collect();
        for (position, message) in self.registry.listing_sizes().warnings_about(&names) {
            let path = String::new();
            if let Some(own) = warnings.get_mut(position) {
                own.push(Warning { path, message });
            }
        }
        Ok(registered.into_iter().zip(warnings).collect())
    }

    pub async fn delete(&self, caller: &Caller, name: &str) -> Result<(), ChangeError> {
        self.registry.delete(&caller.principal, name).await
    }

    /// Closes the breaker in this process, after recording who asked for that.
    pub async fn reset_breaker(
        &self,
        caller: Arc<Caller>,
        name: &str,
    ) -> Result<Arc<Tool>, ChangeError> {
        let by = Some(Arc::clone(&caller.principal));
        let (tool, store) = (self.find(caller, name)?, Arc::clone(&self.store));
        let (action, source) = (ChangeAction::BreakerReset, tool.origin.kind());
        let change = Change {
            by,
            ..Change::new(action, &tool.name, tool.version, source)
        };
        // Detached, so that a client that hangs up leaves no record of a reset that did not happen.
        let reset = async move {
            store.record_change(&change).await?;
            tool.admission.reset_breaker();
            Ok(tool)
        };
        self.tasks.detach(reset).await
    }
}
