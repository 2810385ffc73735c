//! An MCP server whose tools are imported, and how its settings turn them into the gate's own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use serde_json::{Map, Value, json};

use super::{Origin, Sources, Tool};
use crate::config::{self, NAME_RULE, is_name};
use crate::dispatch::{AllowList, Endpoint, McpServer, Target};
use crate::model::{McpTool, ToolDefinition};
use crate::schema::Schemas;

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
}

impl Upstream {
    pub fn new(name: &str, settings: &config::Upstream) -> Self {
        let timeout = Duration::from_millis(settings.timeout_ms.get().into());
        Self {
            name: name.to_owned(),
            settings: settings.clone(),
            server: Arc::new(McpServer::new(timeout)),
            offers: ArcSwapOption::empty(),
        }
    }

    /// What is wrong with the settings.
    pub fn faults(&self, schemas: &Schemas, allow_list: &AllowList) -> Vec<String> {
        let settings = &self.settings;
        let mut faults = Vec::from_iter(Endpoint::new(settings, allow_list).err());
        if !is_name(&self.name) || !is_name(&self.gate_name("x")) {
            faults.push(format!("in its name and `prefix`: {NAME_RULE}"));
        }
        let shared = [
            ("defaults".to_owned(), &settings.defaults),
            ("read_only".to_owned(), &settings.read_only),
        ];
        let own = settings.tools.iter();
        for (place, fields) in own
            .map(|(name, fields)| (format!("tools.{name}"), fields))
            .chain(shared)
        {
            let checked = read(fields.clone()).and_then(|read| verify(&read, schemas));
            faults.extend(checked.err().map(|fault| format!("{place}: {fault}")));
        }
        faults
    }

    /// Entries of `tools` that apply to nothing: a misspelt one may have been meant to ask for approval.
    pub fn unused_settings(&self) -> Vec<String> {
        let offers = self.offers.load();
        let is_unused = |name: &&String| {
            let offers = offers.as_ref();
            offers.is_some_and(|offers| !offers.contains_key(&self.gate_name(name)))
        };
        let unused = self.settings.tools.keys().filter(is_unused);
        unused
            .map(|name| format!("tools.{name} names no tool that is offered"))
            .collect()
    }

    /// Takes note of the server's listing. False if it is the same as the last.
    pub fn note_listing(&self, tools: Vec<McpTool>, schemas: &Schemas) -> bool {
        let tools: BTreeMap<_, _> = tools
            .into_iter()
            .filter(|tool| self.settings.filter.passes(&tool.name))
            .map(|tool| (self.gate_name(&tool.name), tool))
            .collect();
        if let Some(known) = &*self.offers.load()
            && known.values().map(|offer| &offer.tool).eq(tools.values())
        {
            return false;
        }
        let offers = tools.into_iter().map(|(name, tool)| {
            let problem = if is_name(&name) {
                let definition = self.definition(&tool);
                definition.and_then(|read| verify(&read, schemas)).err()
            } else {
                Some(NAME_RULE.to_owned())
            };
            (name, Offer { tool, problem })
        });
        self.offers.store(Some(Arc::new(offers.collect())));
        true
    }

    /// None if today's settings leave out what was pinned under `name`.
    pub(super) fn tool(&self, name: &str, pinned: McpTool, allow_list: &AllowList) -> Option<Tool> {
        if self.gate_name(&pinned.name) != name || !self.settings.filter.passes(&pinned.name) {
            return None;
        }
        let definition = self.definition(&pinned).ok()?;
        let target = Target::Mcp(Arc::clone(&self.server), pinned.name.clone());
        let origin = Origin::Upstream(self.name.clone(), Box::new(pinned));
        Some(Tool {
            target: Some(target),
            ..Tool::new(name.to_owned(), origin, definition, allow_list)
        })
    }

    fn gate_name(&self, own_name: &str) -> String {
        match &self.settings.prefix {
            Some(prefix) => format!("{prefix}{own_name}"),
            None => format!("{}_{own_name}", self.name),
        }
    }

    /// Each layer replaces whole fields, so that `approval = {}` asks for approval wherever it stands.
    fn definition(&self, tool: &McpTool) -> Result<ToolDefinition, String> {
        let mut fields = Map::from_iter([
            ("description".to_owned(), json!(tool.description)),
            ("parameters".to_owned(), tool.input_schema.clone()),
            ("output_schema".to_owned(), json!(tool.output_schema)),
        ]);
        let layers = [
            Some(&self.settings.defaults),
            tool.is_read_only().then_some(&self.settings.read_only),
            self.settings.tools.get(&tool.name),
        ];
        fields.extend(layers.into_iter().flatten().flat_map(Map::clone));
        read(fields)
    }
}

fn read(fields: Map<String, Value>) -> Result<ToolDefinition, String> {
    if fields.contains_key("executor") {
        return Err("executor: the MCP server is the executor".into());
    }
    ToolDefinition::read(fields.into(), &Value::Null).map_err(|fault| fault.to_string())
}

fn verify(definition: &ToolDefinition, schemas: &Schemas) -> Result<(), String> {
    let verified = Sources::of(definition).verify(schemas);
    verified.map(drop).map_err(|fault| fault.to_string())
}
