//! Getting at compiled schemas without compiling on an async worker.

use std::sync::Arc;

use super::Validator;
use crate::model::{Json, OwnTool, ToolDefinition};
use crate::registry::{Sources, Tool, ToolError};
use crate::schema::{Failure, Options, Schema, SchemaError, Source, Warning};

impl Validator {
    pub(super) async fn compiled(&self, source: &Source) -> Result<Arc<Schema>, SchemaError> {
        match self.schemas.cached(source) {
            Some(schema) => Ok(schema),
            None => {
                self.cpu
                    .run(source.bytes(), true, || self.schemas.compile(source))
                    .await
            }
        }
    }

    /// Runs `work` on an input of `bytes`, off the async workers if it or the schema calls for that.
    pub(super) async fn with_schema<T>(
        &self,
        source: &Source,
        bytes: usize,
        work: impl FnOnce(&Schema) -> T,
    ) -> Result<T, SchemaError> {
        match self.schemas.cached(source) {
            Some(schema) => Ok(self
                .cpu
                .run(bytes, schema.is_costly(), || work(&schema))
                .await),
            None => {
                let compile_first = || Ok(work(&*self.schemas.compile(source)?));
                self.cpu
                    .run(bytes.max(source.bytes()), true, compile_first)
                    .await
            }
        }
    }

    pub(super) async fn check_instance(
        &self,
        source: &Source,
        instance: &str,
    ) -> Result<Option<Failure>, SchemaError> {
        let check = |schema: &Schema| schema.check_instance(instance);
        self.with_schema(source, instance.len(), check).await
    }

    /// Any JSON against a schema that came with it. Long work takes turns on one core, and waits
    /// in none of the queues that tools' calls use.
    pub async fn check_any(
        &self,
        schema: &Json,
        options: Options,
        instance: &Json,
    ) -> Result<Option<Failure>, SchemaError> {
        let (cpu, text, instance) = (&self.one_core, schema.as_str(), instance.as_str());
        let source = || Source::new(text, options).sent_with_request();
        let source = cpu.run(text.len(), false, source).await;
        let cached = self.schemas.cached(&source);
        let is_costly = cached.as_ref().is_none_or(|schema| schema.is_costly());
        let check = || {
            let schema = cached.map_or_else(|| self.schemas.compile(&source), Ok)?;
            Ok(schema.check_instance(instance))
        };
        cpu.run(instance.len(), is_costly, check).await
    }

    /// Hashing a large schema takes long too.
    pub async fn own_tool(&self, name: &str, own: &OwnTool) -> Tool {
        (self
            .cpu
            .run(own.bytes(), false, || Tool::of_agent(name, own)))
        .await
    }

    pub async fn verify_own_tool(&self, name: &str, own: &OwnTool) -> Result<(), ToolError> {
        let tool = self.own_tool(name, own).await;
        let compiled = self.compiled(&tool.sources.parameters).await;
        (compiled.map(drop)).map_err(|error| ToolError::in_schema("/tool/parameters", error))
    }

    /// `parameters`, compiled as they would be if `tool` had them.
    pub async fn proposed_schema(
        &self,
        tool: &Tool,
        parameters: Json,
    ) -> Result<Arc<Schema>, ToolError> {
        let definition = ToolDefinition {
            parameters: Some(parameters),
            ..tool.definition.clone()
        };
        let compile = || self.schemas.compile(&Sources::of(&definition).parameters);
        let compiled = self.cpu.run(0, true, compile).await;
        compiled.map_err(|error| ToolError::in_schema("/parameters", error))
    }

    /// The warnings about a tool's schemas. That one has ceased to compile is a warning too.
    pub async fn warnings(&self, tool: &Tool) -> Vec<Warning> {
        let verified = self.cpu.run(0, true, || tool.sources.verify(&self.schemas));
        verified.await.unwrap_or_else(|error| {
            vec![Warning {
                path: error.pointer,
                message: error.message,
            }]
        })
    }

    /// Calls `list` with `tools`' parameters and output schemas in standard JSON Schema. A tool whose
    /// schema has ceased to compile is left out, since no call to it can pass.
    pub async fn with_standard_schemas<'t, T>(
        &self,
        tools: impl Iterator<Item = &'t Tool>,
        list: impl FnOnce(Vec<(&Tool, &str, Option<&str>)>) -> T,
    ) -> T {
        let work = || {
            let compile = |source| self.schemas.compile(source);
            let compiled = |tool: &'t Tool| {
                Some((
                    tool,
                    compile(&tool.sources.parameters).ok()?,
                    tool.sources.output.as_ref().map(compile).transpose().ok()?,
                ))
            };
            let tools: Vec<_> = tools.filter_map(compiled).collect();
            list(
                tools
                    .iter()
                    .map(|(tool, input, output)| {
                        (
                            *tool,
                            input.standard(),
                            output.as_ref().map(|schema| schema.standard()),
                        )
                    })
                    .collect(),
            )
        };
        self.cpu.run(0, true, work).await
    }
}
