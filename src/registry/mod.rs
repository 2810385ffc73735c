//! The tools in force, in memory.
//!
//! Readers take an immutable [`Catalog`] without a lock. A change is stored first, on condition
//! that the catalog it was worked out from is still the latest, and is in force before it is
//! acknowledged.

mod admission;
mod breaker;
mod catalog;
mod configure;
mod listing_sizes;
mod listings;
mod namespace;
mod register;
mod sources;
#[cfg(test)]
mod tests;
mod tool;
mod unknown;
mod url_use;

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::{Arc, MutexGuard, PoisonError};

use arc_swap::{ArcSwap, Guard};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::sync::broadcast::error::RecvError;

pub use admission::Permit;
pub use breaker::{BreakerReport, BreakerState};
pub use catalog::{Catalog, UnreadableTool};
pub use configure::Configuration;
pub use listing_sizes::ListingSizes;
pub use namespace::qualified;
pub use register::{ChangeError, Naming, Registered};
pub use sources::Sources;
pub use tool::{Origin, Tool, ToolError, ToolErrorKind};
pub use unknown::{Offer, is_wrapper};

use crate::config::strict::FieldError;
use crate::dispatch::WebhookSettings;
use crate::model::printable;
use crate::store::{Hint, Store, StoreError, StoredTool, ToolWrite};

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
    store: Arc<Store>,
    webhooks: WebhookSettings,
}

impl Registry {
    /// It has no tools until it is [configured](Self::configure).
    pub fn new(store: Arc<Store>, webhooks: WebhookSettings) -> Self {
        Self {
            catalog: ArcSwap::default(),
            changing: Mutex::new(()),
            listings: Default::default(),
            listing_sizes: Default::default(),
            store,
            webhooks,
        }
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
        let mut refused_at = None;
        loop {
            self.load_changes().await?;
            let before = self.snapshot();
            // Only a rival's change is a reason to try again.
            if refused_at.replace(before.revision) == Some(before.revision) {
                return Err(StoreError::Revision.into());
            }
            let writes = plan(&before)?;
            if writes.is_empty() {
                return Ok((Arc::clone(&before), before));
            }
            if self.store.change_tools(before.revision, &writes).await? {
                let rows = writes.into_iter().map(StoredTool::from).collect();
                self.apply(rows, before.revision + 1);
                return Ok((before, self.snapshot()));
            }
        }
    }

    async fn load_changes(&self) -> Result<(), StoreError> {
        let known = self.catalog().revision;
        let (rows, revision) = self.store.tools_after(known).await?;
        match revision.cmp(&known) {
            Ordering::Greater => self.apply(rows, revision),
            Ordering::Equal => {}
            Ordering::Less => {
                tracing::warn!(
                    known,
                    revision,
                    "the database has lost changes of tools, so all are read again"
                );
                self.load_all().await?;
            }
        }
        Ok(())
    }

    /// Reads every stored tool, and drops those that no longer have a row.
    async fn load_all(&self) -> Result<(), StoreError> {
        let (mut rows, revision) = self.store.tools_after(0).await?;
        let catalog = self.snapshot();
        let kept: HashSet<_> = rows.iter().map(|row| row.name.clone()).collect();
        let lost = catalog.stored_names().filter(|name| !kept.contains(*name));
        rows.extend(lost.map(|name| StoredTool {
            name: name.clone(),
            version: 0,
            upstream: match catalog.get(name).map(|tool| &tool.origin) {
                Some(Origin::Upstream(upstream, _)) => Some(upstream.clone()),
                _ => None,
            },
            definition: Ok(None),
        }));
        self.apply(rows, revision);
        Ok(())
    }

    fn apply(&self, rows: Vec<StoredTool>, revision: i64) {
        let mut catalog = Catalog::clone(&self.catalog());
        let changes = self.apply_rows(&mut catalog, rows, revision);
        let warnings = self.listing_sizes().update(&changes);
        (warnings.iter()).for_each(|warning| tracing::warn!("{warning}"));
        self.catalog.store(Arc::new(catalog));
    }

    /// Tells for each row whether a tool has come (1) or gone (-1).
    fn apply_rows(
        &self,
        catalog: &mut Catalog,
        rows: Vec<StoredTool>,
        revision: i64,
    ) -> Vec<(String, isize)> {
        catalog.revision = revision;
        let changed: HashSet<_> = rows.iter().filter_map(|row| row.upstream.clone()).collect();
        let mut changes = Vec::with_capacity(rows.len());
        for row in rows {
            let name = row.name.clone();
            let count = |catalog: &Catalog| isize::from(catalog.get(&name).is_some());
            let before = count(catalog);
            self.apply_row(catalog, row);
            let change = count(catalog) - before;
            changes.push((name, change));
        }
        let upstreams = Arc::clone(&catalog.upstreams);
        for source in changed.iter().filter_map(|name| upstreams.get(name)) {
            source.adjust(catalog);
        }
        changes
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
        match self.read(&row, catalog) {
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
    fn read(&self, row: &StoredTool, catalog: &Catalog) -> Result<Option<Tool>, ReadError> {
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
            Some(upstream) => match catalog.upstreams.get(upstream) {
                Some(source) => source.tool(&row.name, text),
                None => Ok(None),
            },
        }
    }
}
