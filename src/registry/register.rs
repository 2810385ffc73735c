//! Registering and deleting the tools of the API.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Catalog, Origin, Registry, Tool, ToolError, ToolErrorKind, tool};
use crate::config::{NAME_RULE, is_name};
use crate::model::{Change, ChangeAction, Principal, SourceKind, ToolDefinition};
use crate::runtime::Unavailable;
use crate::store::{StoreError, ToolWrite};

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("tool {name}: {error}")]
    Invalid { name: String, error: ToolError },
    #[error("tool {name} is declared in {origin}; change it there")]
    ReadOnly { name: String, origin: String },
    #[error("there is no such tool")]
    NotFound,
    #[error(
        "a tool whose own name is taken would be {0:?}, which is taken too, or is no name: {NAME_RULE}"
    )]
    NameTaken(String),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// How the tools of one registration get their names.
#[derive(Clone, Copy)]
pub enum Naming {
    /// A tool that gives no namespace keeps the one that it has.
    Exact,
    /// See [`Catalog::names_for`].
    ByNamespace,
}

pub struct Registered {
    pub tool: Arc<Tool>,
    pub is_new: bool,
}

impl Registry {
    /// Registers all of `tools` or none. Their schemas have been verified.
    pub async fn put(
        &self,
        by: &Arc<Principal>,
        tools: &[(String, ToolDefinition)],
        naming: Naming,
    ) -> Result<Vec<Registered>, ChangeError> {
        let given: Vec<_> = (tools.iter())
            .map(|(name, tool)| (name.as_str(), tool.namespace.as_deref()))
            .collect();
        let names = |catalog: &Catalog| match naming {
            Naming::Exact => tools.iter().map(|(name, _)| name.clone()).collect(),
            Naming::ByNamespace => catalog.names_for(&given),
        };
        let plan = |catalog: &Catalog| {
            let (names, mut seen) = (names(catalog), HashSet::new());
            if let Some(name) = names
                .iter()
                .find(|name| !is_name(name) || !seen.insert(*name))
            {
                return Err(ChangeError::NameTaken(name.clone()));
            }
            let writes = names.iter().zip(tools).map(|(name, (_, definition))| {
                let mut definition = definition.clone();
                // Otherwise the namespace's next import would make a second tool, without these settings.
                if let (Naming::Exact, None) = (naming, &definition.namespace) {
                    definition.namespace = catalog.namespace_of(name).map(String::from);
                }
                self.write_for(by, catalog, name, definition)
            });
            writes.filter_map(Result::transpose).collect()
        };
        let (before, after) = self.change(plan).await?;
        let registered = |name: &String| {
            Some(Registered {
                tool: after.get(name)?.clone(),
                is_new: !before.has(name),
            })
        };
        Ok(names(&before).iter().filter_map(registered).collect())
    }

    /// None if the tool is registered like this already.
    fn write_for(
        &self,
        by: &Arc<Principal>,
        catalog: &Catalog,
        name: &str,
        mut definition: ToolDefinition,
    ) -> Result<Option<ToolWrite>, ChangeError> {
        let invalid = |error| ChangeError::Invalid {
            name: name.to_owned(),
            error,
        };
        ensure_changeable(catalog, name)?;
        let previous = catalog.get(name).map(|tool| &tool.definition);
        definition.keep_secrets(previous).map_err(|error| {
            invalid(ToolError {
                kind: ToolErrorKind::Executor,
                message: error.to_string(),
                pointer: error.pointer,
            })
        })?;
        tool::target(&definition, &self.webhooks).map_err(invalid)?;
        if previous == Some(&definition) {
            return Ok(None);
        }
        Ok(Some(ToolWrite {
            change: Change {
                by: Some(Arc::clone(by)),
                definition: Some(definition.redacted().map_err(StoreError::from)?),
                ..catalog.next_version(name, SourceKind::Api)
            },
            upstream: None,
            definition: Some(definition.to_stored().map_err(StoreError::from)?),
        }))
    }

    pub async fn delete(&self, by: &Arc<Principal>, name: &str) -> Result<(), ChangeError> {
        let plan = |catalog: &Catalog| {
            ensure_changeable(catalog, name)?;
            if !catalog.has(name) {
                return Err(ChangeError::NotFound);
            }
            Ok(vec![ToolWrite {
                change: Change {
                    by: Some(Arc::clone(by)),
                    ..catalog.deletion(name, SourceKind::Api)
                },
                upstream: None,
                definition: None,
            }])
        };
        self.change(plan).await.map(drop)
    }
}

impl Catalog {
    /// Whether the name is taken, by a tool in force or by an unreadable one.
    fn has(&self, name: &str) -> bool {
        self.get(name).is_some() || self.is_unreadable(name)
    }

    /// The upstream of the unreadable tool `name`, if none of that upstream's tools is in force.
    fn upstream_with_only_unreadable_pins(&self, name: &str) -> Option<&str> {
        let upstream = self
            .unreadable()
            .find(|tool| tool.name == name)?
            .upstream
            .as_deref()?;
        let is_own =
            |tool: &Arc<Tool>| matches!(&tool.origin, Origin::Upstream(own, _) if own == upstream);
        (!self.all().any(is_own)).then_some(upstream)
    }

    /// The record of storing a new definition under `name`.
    pub fn next_version(&self, name: &str, source: SourceKind) -> Change {
        let action = match self.has(name) {
            true => ChangeAction::Replaced,
            false => ChangeAction::Created,
        };
        Change::new(action, name, self.stored_version(name) + 1, source)
    }

    pub fn deletion(&self, name: &str, source: SourceKind) -> Change {
        Change::new(
            ChangeAction::Deleted,
            name,
            self.stored_version(name),
            source,
        )
    }
}

/// Fails if a tool of that name is declared elsewhere than through the API.
fn ensure_changeable(catalog: &Catalog, name: &str) -> Result<(), ChangeError> {
    let origin = match catalog.get(name).map(|tool| &tool.origin) {
        Some(Origin::File(file)) => file.clone(),
        Some(Origin::Upstream(upstream, _)) => format!("upstreams.{upstream}"),
        Some(Origin::Api) => return Ok(()),
        // Without its last pin, whatever the server lists would be accepted as a first listing.
        None => match catalog.upstream_with_only_unreadable_pins(name) {
            Some(upstream) => format!("upstreams.{upstream}"),
            None => return Ok(()),
        },
    };
    Err(ChangeError::ReadOnly {
        name: name.to_owned(),
        origin,
    })
}
