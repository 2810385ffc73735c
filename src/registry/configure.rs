//! Putting a configuration in force, at start and on a reload: all of it, or none.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::MutexGuard;

use super::{Catalog, ListingSizes, Registry, Tool, ToolSource};
use crate::identity::Access;
use crate::model::{Change, ChangeAction};
use crate::policy::Policy;
use crate::store::{Declaration, StoreError};

/// What the config file and the files that it names give to a catalog.
#[derive(Default)]
pub struct Configuration {
    /// Each hides a stored tool of its name.
    pub tools: Vec<Tool>,
    pub access: Access,
    pub policy: Policy,
    pub upstreams: BTreeMap<String, Arc<dyn ToolSource>>,
    /// Other settings whose changes belong in the trail.
    pub settings: Vec<Declaration>,
    /// It has counted `tools`.
    pub listing_sizes: ListingSizes,
}

/// A catalog that is recorded and not yet in force. No tool changes while this exists.
#[must_use]
pub struct Recorded<'a> {
    registry: &'a Registry,
    catalog: Catalog,
    listing_sizes: ListingSizes,
    _changing: MutexGuard<'a, ()>,
}

impl Registry {
    /// Joins `configuration` with the stored tools, and records how it differs from the last one,
    /// together with the `reload` that brings it. This is all that can fail.
    pub async fn configure(
        &self,
        configuration: Configuration,
        reload: Option<&Change>,
    ) -> Result<Recorded<'_>, StoreError> {
        let Configuration {
            tools,
            access,
            policy,
            upstreams,
            settings,
            mut listing_sizes,
        } = configuration;
        let declared = (tools.iter()).map(|tool| Declaration::tool(&tool.name, &tool.definition));
        let mut declared = declared.collect::<Result<Vec<_>, _>>()?;
        declared.extend(settings);

        let changing = self.changing.lock().await;
        let (rows, revision) = self.store.tools_after(0).await?;
        let (versions, removed) = self.store.record_declarations(&declared, reload).await?;
        let tools =
            (tools.into_iter().zip(versions)).map(|(tool, version)| Tool { version, ..tool });
        let mut catalog = Catalog::from_iter(tools).under(access.into(), policy.into());
        catalog.upstreams = upstreams.into();
        let changes = self.apply_rows(&mut catalog, rows, revision);
        (listing_sizes.update(&changes).iter()).for_each(|warning| tracing::warn!("{warning}"));

        // A stored tool that a file no longer hides has come into force.
        for tool in removed.iter().filter_map(|name| catalog.get(name)) {
            let (action, source) = (ChangeAction::Created, tool.origin.kind());
            let change = Change {
                by: reload.and_then(|reload| reload.by.clone()),
                definition: Some(tool.definition.redacted()?),
                ..Change::new(action, &tool.name, tool.version, source)
            };
            self.store.record_change_or_defer(&change).await?;
        }
        catalog.keep_admissions(&self.catalog());
        Ok(Recorded {
            registry: self,
            catalog,
            listing_sizes,
            _changing: changing,
        })
    }
}

impl Recorded<'_> {
    pub fn put_in_force(self) {
        *self.registry.listing_sizes() = self.listing_sizes;
        self.registry.catalog.store(self.catalog.into());
    }
}
