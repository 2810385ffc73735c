//! The tools in force, in memory.
//!
//! Readers take an immutable [`Catalog`] without a lock. A change is stored first, on condition
//! that the catalog it was worked out from is still the latest, and is in force before it is
//! acknowledged.

mod admission;
mod breaker;
mod catalog;
mod listing_sizes;
mod listings;
mod namespace;
mod register;
#[cfg(test)]
mod tests;
mod tool;
mod unknown;
mod url_use;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, MutexGuard, PoisonError};

use arc_swap::{ArcSwap, Guard};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::sync::broadcast::error::RecvError;

pub use admission::Permit;
pub use breaker::{BreakerReport, BreakerState};
pub use catalog::{Catalog, UnreadableTool};
pub use listing_sizes::ListingSizes;
pub use namespace::qualified;
pub use register::{ChangeError, Naming, Registered};
pub use tool::{Origin, Sources, Tool, ToolError, ToolErrorKind};
pub use unknown::{Offer, is_wrapper};

use crate::config::strict::FieldError;
use crate::dispatch::WebhookSettings;
use crate::model::{Change, ChangeAction, printable};
use crate::store::{Declaration, Hint, Store, StoreError, StoredTool, ToolWrite};

const REASON_CHARS: usize = 500;

/// Turns the definitions that an upstream has stored into tools.
pub trait ToolSource: Send + Sync {
    /// None if today's settings leave the tool out.
    fn tool(&self, name: &str, stored: &str) -> Result<Option<Tool>, ReadError>;

    /// Brings its tools in `catalog` up to date, after some of them have changed.
    fn adjust(&self, catalog: &mut Catalog);
}

/// Why a stored definition cannot be read. No message quotes a secret's text.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Field(FieldError),
    #[error("it is not one JSON value")]
    TrailingText,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub fn read_stored<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader);
    let value = value.map_err(|error| ReadError::Field(error.into()))?;
    reader.end().map_err(|_| ReadError::TrailingText)?;
    Ok(value)
}

pub struct Registry {
    catalog: ArcSwap<Catalog>,
    changing: Mutex<()>,
    listings: listings::Listings,
    listing_sizes: std::sync::Mutex<ListingSizes>,
    /// By the upstreams' names.
    sources: BTreeMap<String, Arc<dyn ToolSource>>,
    store: Arc<Store>,
    webhooks: WebhookSettings,
}

impl Registry {
    /// Loads the stored tools. One of `from_files` hides a stored tool of its name. Changes to those
    /// tools and to `settings` since the last start are recorded. `listing_sizes` has counted `from_files`.
    pub async fn open(
        store: Arc<Store>,
        webhooks: WebhookSettings,
        from_files: Vec<Tool>,
        sources: BTreeMap<String, Arc<dyn ToolSource>>,
        settings: Vec<Declaration>,
        listing_sizes: ListingSizes,
    ) -> Result<Self, StoreError> {
        let tools = (from_files.iter()).map(|tool| Declaration::tool(&tool.name, &tool.definition));
        let mut declared = tools.collect::<Result<Vec<_>, _>>()?;
        declared.extend(settings);
        let (versions, removed) = store.record_declarations(&declared).await?;
        let catalog = from_files
            .into_iter()
            .zip(versions)
            .map(|(tool, version)| Tool { version, ..tool })
            .collect();
        let registry = Self {
            catalog: ArcSwap::from_pointee(catalog),
            changing: Mutex::new(()),
            listings: Default::default(),
            listing_sizes: listing_sizes.into(),
            sources,
            store,
            webhooks,
        };
        registry.refresh().await?;
        // A stored tool that a file no longer hides has come into force.
        let catalog = registry.snapshot();
        for tool in removed.iter().filter_map(|name| catalog.get(name)) {
            let change = Change {
                definition: Some(tool.definition.redacted()?),
                ..Change::new(
                    ChangeAction::Created,
                    &tool.name,
                    tool.version,
                    tool.origin.kind(),
                )
            };
            registry.store.record_change_at_start(&change).await?;
        }
        Ok(registry)
    }

    /// For a short look; use [`Self::snapshot`] across an `await`.
    pub fn catalog(&self) -> Guard<Arc<Catalog>> {
        self.catalog.load()
    }

    pub fn snapshot(&self) -> Arc<Catalog> {
        self.catalog.load_full()
    }

    pub fn listing_sizes(&self) -> MutexGuard<'_, ListingSizes> {
        (self.listing_sizes.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// Loads what has been stored since the catalog's revision.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        let _changing = self.changing.lock().await;
        self.load_changes().await
    }

    /// Refreshes as soon as another replica announces a change, which is sooner than the sweep.
    pub async fn follow_hints(self: Arc<Self>) {
        let mut hints = self.store.hints();
        loop {
            match hints.recv().await {
                // If this fails, the sweep tries again and reports it.
                Ok(Hint::Tools) => drop(self.refresh().await),
                Ok(Hint::Call(_)) | Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return,
            }
        }
    }

    /// Lets `source` update its tools, for a cause that is not a stored change.
    pub async fn adjust(&self, source: &dyn ToolSource) {
        let _changing = self.changing.lock().await;
        let mut catalog = Catalog::clone(&self.catalog());
        source.adjust(&mut catalog);
        self.catalog.store(Arc::new(catalog));
    }

    /// Stores what `plan` works out from the latest catalog, and returns the catalogs before and after.
    pub async fn change<E: From<StoreError>>(
        &self,
        plan: impl Fn(&Catalog) -> Result<Vec<ToolWrite>, E>,
    ) -> Result<(Arc<Catalog>, Arc<Catalog>), E> {
        let _changing = self.changing.lock().await;
        loop {
            self.load_changes().await?;
            let before = self.snapshot();
            let writes = plan(&before)?;
            if writes.is_empty() || self.store.change_tools(before.revision, &writes).await? {
                let rows = writes.into_iter().map(StoredTool::from).collect();
                self.apply(rows, before.revision + 1);
                return Ok((before, self.snapshot()));
            }
        }
    }

    async fn load_changes(&self) -> Result<(), StoreError> {
        let (rows, revision) = self.store.tools_after(self.snapshot().revision).await?;
        self.apply(rows, revision);
        Ok(())
    }

    fn apply(&self, rows: Vec<StoredTool>, revision: i64) {
        if rows.is_empty() {
            return;
        }
        let mut catalog = Catalog::clone(&self.catalog());
        catalog.revision = revision;
        let upstreams: HashSet<_> = rows.iter().filter_map(|row| row.upstream.clone()).collect();
        let mut changes = Vec::with_capacity(rows.len());
        for row in rows {
            let name = row.name.clone();
            let count = |catalog: &Catalog| isize::from(catalog.get(&name).is_some());
            let before = count(&catalog);
            self.apply_row(&mut catalog, row);
            let change = count(&catalog) - before;
            changes.push((name, change));
        }
        let warnings = self.listing_sizes().update(&changes);
        (warnings.iter()).for_each(|warning| tracing::warn!("{warning}"));
        for source in upstreams.iter().filter_map(|name| self.sources.get(name)) {
            source.adjust(&mut catalog);
        }
        self.catalog.store(Arc::new(catalog));
    }

    fn apply_row(&self, catalog: &mut Catalog, row: StoredTool) {
        let (name, version) = (&row.name, row.version);
        catalog.note_stored_version(name, version, matches!(row.definition, Ok(None)));
        let previous = catalog.get(name).cloned();
        if previous.as_deref().is_some_and(Tool::is_from_file) {
            if !matches!(row.definition, Ok(None)) {
                tracing::warn!(tool = name, "a tool from a file hides a stored one");
            }
            return;
        }
        match self.read(&row) {
            Ok(Some(tool)) => {
                catalog.insert(Tool { version, ..tool }.replacing(previous.as_deref()))
            }
            Ok(None) => catalog.remove(name),
            Err(error) => {
                let reason = printable(&error.to_string(), REASON_CHARS);
                tracing::error!(
                    tool = name,
                    reason,
                    "a stored tool cannot be read, and is set aside"
                );
                catalog.set_aside(UnreadableTool {
                    name: row.name,
                    version,
                    upstream: row.upstream,
                    reason,
                });
            }
        }
    }

    /// None for a deleted tool, and for an upstream's that today's settings leave out.
    fn read(&self, row: &StoredTool) -> Result<Option<Tool>, ReadError> {
        let Some(text) = row.definition.as_ref().map_err(Clone::clone)? else {
            return Ok(None);
        };
        match &row.upstream {
            None => {
                let (name, definition) = (row.name.clone(), read_stored(text)?);
                Ok(Some(Tool::new(
                    name,
                    Origin::Api,
                    definition,
                    &self.webhooks,
                )))
            }
            Some(upstream) => match self.sources.get(upstream) {
                Some(source) => source.tool(&row.name, text),
                None => Ok(None),
            },
        }
    }
}
