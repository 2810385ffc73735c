//! How a source's settings are laid over the tools that it offers.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::overrides::Overrides;
use crate::config::strict::FieldError;
use crate::model::ToolDefinition;
use crate::registry::{Sources, ToolError};
use crate::schema::Schemas;

type Fields = Map<String, Value>;

#[derive(Debug, thiserror::Error)]
pub enum DefinitionError {
    #[error("executor: the server or API that has the tool is its executor")]
    Executor,
    #[error("{0}")]
    Field(FieldError),
    #[error(transparent)]
    Schema(#[from] ToolError),
}

#[derive(Debug, thiserror::Error)]
#[error("{table}: {cause}")]
pub struct LayerError {
    table: String,
    cause: DefinitionError,
}

pub struct Layers<'a> {
    pub defaults: &'a Fields,
    pub read_only: &'a Fields,
    pub tools: &'a BTreeMap<String, Fields>,
}

impl Layers<'_> {
    pub fn errors(&self, schemas: &Schemas) -> impl Iterator<Item = LayerError> {
        let shared = [("defaults", self.defaults), ("read_only", self.read_only)];
        let own = (self.tools.iter()).map(|(name, fields)| (format!("tools.{name}"), fields));
        let tables = own.chain(shared.map(|(table, fields)| (table.to_owned(), fields)));
        tables.filter_map(|(table, fields)| {
            let checked = read(fields.clone()).and_then(|read| verify(&read, schemas));
            checked.err().map(|cause| LayerError { table, cause })
        })
    }

    /// `fields` are what the source says of the tool `own`. Each layer replaces whole fields, so that
    /// `approval = {}` asks for approval wherever it stands.
    pub fn definition(
        &self,
        own: &str,
        mut fields: Fields,
        is_read_only: bool,
        overrides: &Overrides,
    ) -> Result<ToolDefinition, DefinitionError> {
        let layers = [
            Some(self.defaults),
            is_read_only.then_some(self.read_only),
            overrides.by_tool.get(own),
        ];
        fields.extend(layers.into_iter().flatten().flat_map(Map::clone));
        let mut definition = read(fields)?;
        if overrides.must_hold(own) {
            let approval = definition.approval.get_or_insert_default();
            (approval.required, approval.unless) = (true, None);
        }
        Ok(definition)
    }
}

fn read(fields: Fields) -> Result<ToolDefinition, DefinitionError> {
    if fields.contains_key("executor") {
        return Err(DefinitionError::Executor);
    }
    ToolDefinition::read(fields.into(), &Value::Null).map_err(DefinitionError::Field)
}

pub fn verify(definition: &ToolDefinition, schemas: &Schemas) -> Result<(), DefinitionError> {
    Sources::of(definition).verify(schemas)?;
    Ok(())
}
