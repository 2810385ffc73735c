//! An MCP server whose tools are imported, and how its settings turn them into the gate's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use serde_json::{Map, json};
use tokio::time::Instant;

use super::layers::{DefinitionError, LayerError, Layers, verify};
use super::names::{NameError, Naming};
use super::overrides::Overrides;
use crate::config;
use crate::dispatch::{
    AllowList, ConnectionState, Endpoint, EndpointError, Listing, McpServer, Target, Unusable,
};
use crate::model::{McpTool, ToolDefinition, printable, printable_name};
use crate::registry::{Catalog, Origin, ReadError, Sources, Tool, ToolSource, read_stored};
use crate::schema::Schemas;

const PATH_CHARS: usize = 200;

/// An error in an upstream's settings.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Layer(#[from] LayerError),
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
    /// When these settings were read.
    pub(super) since: Instant,
    /// The latest listing, filtered, by the gate's names. None before the first.
    pub(super) offers: ArcSwapOption<BTreeMap<String, Offer>>,
    /// The server's own names in that listing, before the filter.
    listed: ArcSwap<BTreeSet<String>>,
    /// Those that pass the filter and cannot be offered, by the same names.
    left_out: ArcSwap<BTreeMap<String, Unusable>>,
    overrides: ArcSwap<Overrides>,
}

impl Upstream {
    pub fn new(name: &str, settings: &config::Upstream) -> Self {
        let timeout = Duration::from_millis(settings.timeout_ms.get().into());
        let server = McpServer::new(timeout, settings.forward_context);
        Self::on_server(name, settings, server.into())
    }

    pub(super) fn on_server(
        name: &str,
        settings: &config::Upstream,
        server: Arc<McpServer>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            settings: settings.clone(),
            server,
            since: Instant::now(),
            offers: ArcSwapOption::empty(),
            listed: ArcSwap::default(),
            left_out: ArcSwap::default(),
            overrides: ArcSwap::default(),
        }
    }

    /// What is wrong with the settings.
    pub fn errors(&self, schemas: &Schemas, allow_list: &AllowList) -> Vec<SettingsError> {
        let settings = &self.settings;
        let mut errors = Vec::from_iter(Endpoint::new(settings, allow_list).err().map(Into::into));
        errors.extend(self.naming().check(&self.name).err().map(Into::into));
        errors.extend(self.layers().errors(schemas).map(Into::into));
        errors
    }

    pub fn is_connected(&self) -> bool {
        matches!(*self.server.state.borrow(), ConnectionState::Connected(_))
    }

    /// What is doubtful in `tools` and what follows from that, and the tools that are left out.
    pub fn warnings(&self) -> Vec<String> {
        let overrides = self.overrides.load();
        let unmatched = overrides.unmatched.iter().map(|(entry, asks)| match asks {
            true => format!(
                "tools.{entry} asks for approval but names no tool that is offered, so every tool of this upstream needs approval"
            ),
            false => format!("tools.{entry} names no tool that is offered"),
        });
        let left_out = self.left_out.load();
        let left_out = (left_out.iter())
            .map(|(own, why)| format!("the tool {} is left out: {why}", printable_name(own)));
        unmatched
            .chain(overrides.warnings.clone())
            .chain(left_out)
            .collect()
    }

    /// Remembers the server's listing. False if it is the same as the last.
    pub(super) fn set_listing(&self, listing: Listing, schemas: &Schemas) -> bool {
        let listed = Arc::new(listing.tools.keys().cloned().collect());
        let has_same_names = self.listed.swap(Arc::clone(&listed)) == listed;
        let naming = self.naming();
        let names = naming.names(listed.iter().map(String::as_str));
        let (mut tools, mut left_out) = (BTreeMap::new(), BTreeMap::new());
        for (own, tool) in listing.tools {
            let name = names.get(own.as_str());
            match (name.filter(|name| naming.selects(&own, name)), tool) {
                (Some(name), Ok(tool)) => drop(tools.insert(name.clone(), tool)),
                (Some(_), Err(why)) => drop(left_out.insert(own, why)),
                (None, _) => {}
            }
        }
        self.set_left_out(left_out);
        if let Some(known) = &*self.offers.load()
            && (known.iter().map(|(name, offer)| (name, &offer.tool))).eq(&tools)
        {
            return !has_same_names;
        }
        let offers = tools.into_iter().map(|(name, tool)| {
            let definition = self.definition(&tool);
            let sources = definition.iter().map(Sources::of);
            for warning in sources.flat_map(|sources| sources.listing_warnings(schemas)) {
                let path = printable(&warning.path, PATH_CHARS);
                tracing::warn!("tool {name}: {path}: {}", warning.message);
            }
            let error = definition.and_then(|read| verify(&read, schemas)).err();
            let problem = error.map(|error| error.to_string());
            (name, Offer { tool, problem })
        });
        self.offers.store(Some(Arc::new(offers.collect())));
        true
    }

    fn set_left_out(&self, left_out: BTreeMap<String, Unusable>) {
        let logged = self.left_out.load();
        for (own, why) in (left_out.iter()).filter(|(own, why)| logged.get(*own) != Some(why)) {
            let tool = printable_name(own);
            tracing::warn!(tool, "a tool is left out: {why}");
        }
        self.left_out.store(Arc::new(left_out));
    }

    /// None if today's settings leave out what was pinned under `name`.
    fn pinned_tool(&self, name: &str, pinned: McpTool) -> Option<Tool> {
        let naming = self.naming();
        if !naming.may_give(&pinned.name, name) || !naming.selects(&pinned.name, name) {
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

    fn naming(&self) -> Naming<'_> {
        Naming {
            prefix: self.settings.prefix(&self.name),
            filter: &self.settings.filter,
        }
    }

    fn layers(&self) -> Layers<'_> {
        Layers {
            defaults: &self.settings.defaults,
            read_only: &self.settings.read_only,
            tools: &self.settings.tools,
        }
    }

    fn definition(&self, tool: &McpTool) -> Result<ToolDefinition, DefinitionError> {
        let fields = Map::from_iter([
            ("description".to_owned(), json!(tool.description)),
            ("parameters".to_owned(), tool.input_schema.clone()),
            ("output_schema".to_owned(), json!(tool.output_schema)),
        ]);
        let overrides = self.overrides.load();
        (self.layers()).definition(&tool.name, fields, tool.is_read_only(), &overrides)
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
        let (naming, logged) = (self.naming(), self.warnings());
        let mut names = naming.names(listed.iter().map(String::as_str));
        let pinned = self.pinned(&before);
        names.extend(pinned.map(|(name, tool)| (tool.name.as_str(), name.to_owned())));
        let overrides = Overrides::new(&self.settings.tools, &naming, &names);
        self.overrides.store(Arc::new(overrides));
        for warning in self.warnings().iter().filter(|new| !logged.contains(new)) {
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
