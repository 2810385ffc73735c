//! An MCP server whose tools are imported, and how its settings turn them into the gate's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use serde_json::{Map, Value, json};

use super::overrides::Overrides;
use crate::config::strict::FieldError;
use crate::config::{self, NAME_RULE, is_name};
use crate::dispatch::{AllowList, ConnectionState, Endpoint, EndpointError, McpServer, Target};
use crate::model::{McpTool, ToolDefinition, printable};
use crate::registry::{
    Catalog, Origin, ReadError, Sources, Tool, ToolError, ToolSource, read_stored,
};
use crate::schema::Schemas;

const PATH_CHARS: usize = 200;

/// An error in an upstream's settings.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    #[error("in its name and `prefix`: {NAME_RULE}")]
    Name,
    #[error("{table}: {cause}")]
    Definition {
        table: String,
        cause: DefinitionError,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum DefinitionError {
    #[error("executor: the MCP server is the executor")]
    Executor,
    #[error("{0}")]
    Field(FieldError),
    #[error(transparent)]
    Schema(#[from] ToolError),
}

/// A tool as its server lists it now.
pub struct Offer {
    pub tool: McpTool,
    /// Why it cannot be imported.
    pub problem: Option<String>,
}

pub struct Upstream {
    pub name: String,
    pub settings: config::Upstream,
    pub server: Arc<McpServer>,
    /// The latest listing, filtered, by the gate's names. None before the first.
    pub(super) offers: ArcSwapOption<BTreeMap<String, Offer>>,
    /// The server's own names in that listing, before the filter.
    listed: ArcSwap<BTreeSet<String>>,
    overrides: ArcSwap<Overrides>,
}

impl Upstream {
    pub fn new(name: &str, settings: &config::Upstream) -> Self {
        let timeout = Duration::from_millis(settings.timeout_ms.get().into());
        Self {
            name: name.to_owned(),
            settings: settings.clone(),
            server: Arc::new(McpServer::new(timeout, settings.forward_context)),
            offers: ArcSwapOption::empty(),
            listed: ArcSwap::default(),
            overrides: ArcSwap::default(),
        }
    }

    /// What is wrong with the settings.
    pub fn errors(&self, schemas: &Schemas, allow_list: &AllowList) -> Vec<SettingsError> {
        let settings = &self.settings;
        let mut errors = Vec::from_iter(Endpoint::new(settings, allow_list).err().map(Into::into));
        if !is_name(&self.name) || !is_name(&self.gate_name("x")) {
            errors.push(SettingsError::Name);
        }
        let shared = [
            ("defaults".to_owned(), &settings.defaults),
            ("read_only".to_owned(), &settings.read_only),
        ];
        let own = settings.tools.iter();
        for (table, fields) in own
            .map(|(name, fields)| (format!("tools.{name}"), fields))
            .chain(shared)
        {
            let checked = read(fields.clone()).and_then(|read| verify(&read, schemas));
            errors.extend(
                checked
                    .err()
                    .map(|cause| SettingsError::Definition { table, cause }),
            );
        }
        errors
    }

    pub fn is_connected(&self) -> bool {
        matches!(*self.server.state.borrow(), ConnectionState::Connected(_))
    }

    /// What is doubtful in `tools`, and what follows from that.
    pub fn warnings(&self) -> Vec<String> {
        self.overrides.load().warnings.clone()
    }

    /// Remembers the server's listing. False if it is the same as the last.
    pub(super) fn set_listing(&self, tools: Vec<McpTool>, schemas: &Schemas) -> bool {
        let names = Arc::new(tools.iter().map(|tool| tool.name.clone()).collect());
        let has_same_names = self.listed.swap(Arc::clone(&names)) == names;
        let tools: BTreeMap<_, _> = tools
            .into_iter()
            .filter(|tool| self.settings.filter.passes(&tool.name))
            .map(|tool| (self.gate_name(&tool.name), tool))
            .collect();
        if let Some(known) = &*self.offers.load()
            && known.values().map(|offer| &offer.tool).eq(tools.values())
        {
            return !has_same_names;
        }
        let offers = tools.into_iter().map(|(name, tool)| {
            let problem = if is_name(&name) {
                let definition = self.definition(&tool);
                let sources = definition.iter().map(Sources::of);
                for warning in sources.flat_map(|sources| sources.listing_warnings(schemas)) {
                    let path = printable(&warning.path, PATH_CHARS);
                    tracing::warn!("tool {name}: {path}: {}", warning.message);
                }
                let error = definition.and_then(|read| verify(&read, schemas)).err();
                error.map(|error| error.to_string())
            } else {
                Some(NAME_RULE.to_owned())
            };
            (name, Offer { tool, problem })
        });
        self.offers.store(Some(Arc::new(offers.collect())));
        true
    }

    /// None if today's settings leave out what was pinned under `name`.
    fn pinned_tool(&self, name: &str, pinned: McpTool) -> Option<Tool> {
        if self.gate_name(&pinned.name) != name || !self.settings.filter.passes(&pinned.name) {
            return None;
        }
        let definition = self.definition(&pinned).ok()?;
        let target = Target::Mcp(Arc::clone(&self.server), pinned.name.clone());
        let origin = Origin::Upstream(self.name.clone(), Box::new(pinned));
        Some(Tool::with_target(
            name.to_owned(),
            origin,
            definition,
            Some(target),
        ))
    }

    fn gate_name(&self, own_name: &str) -> String {
        self.settings.prefix(&self.name) + own_name
    }

    /// Each layer replaces whole fields, so that `approval = {}` asks for approval wherever it stands.
    fn definition(&self, tool: &McpTool) -> Result<ToolDefinition, DefinitionError> {
        let mut fields = Map::from_iter([
            ("description".to_owned(), json!(tool.description)),
            ("parameters".to_owned(), tool.input_schema.clone()),
            ("output_schema".to_owned(), json!(tool.output_schema)),
        ]);
        let overrides = self.overrides.load();
        let layers = [
            Some(&self.settings.defaults),
            tool.is_read_only().then_some(&self.settings.read_only),
            overrides.by_tool.get(&tool.name),
        ];
        fields.extend(layers.into_iter().flatten().flat_map(Map::clone));
        let mut definition = read(fields)?;
        if overrides.must_hold(&tool.name) {
            let approval = definition.approval.get_or_insert_default();
            (approval.required, approval.unless) = (true, None);
        }
        Ok(definition)
    }
}

impl ToolSource for Upstream {
    fn tool(&self, name: &str, stored: &str) -> Result<Option<Tool>, ReadError> {
        Ok(self.pinned_tool(name, read_stored(stored)?))
    }

    /// Matches the entries of `tools` with the tools that are pinned or listed now, and updates
    /// those in `catalog`.
    fn adjust(&self, catalog: &mut Catalog) {
        if self.settings.tools.is_empty() {
            return;
        }
        let (before, listed) = (catalog.clone(), self.listed.load());
        let pinned = self.pinned(&before).map(|(_, tool)| &tool.name);
        let names = pinned.chain(listed.iter()).map(String::as_str).collect();
        let overrides = Overrides::new(&self.settings.tools, &self.gate_name(""), &names);
        let logged = self.overrides.swap(Arc::new(overrides));
        for warning in self
            .warnings()
            .iter()
            .filter(|new| !logged.warnings.contains(new))
        {
            tracing::warn!(upstream = self.name, "{warning}");
        }
        for (name, pinned) in self.pinned(&before) {
            if let (Some(old), Some(new)) =
                (before.get(name), self.pinned_tool(name, pinned.clone()))
                && new.definition != old.definition
            {
                catalog.insert(
                    Tool {
                        version: old.version,
                        ..new
                    }
                    .replacing(Some(old)),
                );
            }
        }
    }
}

fn read(fields: Map<String, Value>) -> Result<ToolDefinition, DefinitionError> {
    if fields.contains_key("executor") {
        return Err(DefinitionError::Executor);
    }
    ToolDefinition::read(fields.into(), &Value::Null).map_err(DefinitionError::Field)
}

fn verify(definition: &ToolDefinition, schemas: &Schemas) -> Result<(), DefinitionError> {
    Sources::of(definition).verify(schemas)?;
    Ok(())
}
