//! The definitions in force for an upstream's tools are the stored ones. Whatever else its server
//! lists is a change, which waits for an admin.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{Catalog, ChangeError, Origin, Registry, Upstream};
use crate::model::McpTool;
use crate::store::StoredTool;

/// How a tool, as its server lists it, differs from the definition in force.
#[derive(Serialize, ToSchema)]
#[schema(as = UpstreamChange)]
pub struct Change {
    /// Stands for exactly this `pinned` and `offered`.
    pub id: String,
    /// The gate's name for the tool.
    pub tool: String,
    /// Null for a new tool.
    pinned: Option<McpTool>,
    /// Null for a tool that is no longer listed.
    offered: Option<McpTool>,
    /// Why the change cannot be accepted.
    problem: Option<String>,
}

impl Upstream {
    /// The definitions in force, by the gate's names.
    pub fn pinned<'c>(&self, catalog: &'c Catalog) -> impl Iterator<Item = (&'c str, &'c McpTool)> {
        catalog.all().filter_map(|tool| match &tool.origin {
            Origin::Upstream(name, pinned) if *name == self.name => Some((&*tool.name, &**pinned)),
            _ => None,
        })
    }

    pub fn changes(&self, catalog: &Catalog) -> Vec<Change> {
        let Some(offers) = self.offers.load_full() else {
            return Vec::new();
        };
        let pins: BTreeMap<_, _> = self.pinned(catalog).collect();
        let offered_names = offers.keys().map(String::as_str);
        let names: BTreeSet<_> = offered_names.chain(pins.keys().copied()).collect();
        let change = |name: &str| {
            let (pinned, offer) = (pins.get(name).copied(), offers.get(name));
            let offered = offer.map(|offer| &offer.tool);
            let is_taken = pinned.is_none() && catalog.get(name).is_some();
            (pinned != offered).then(|| Change {
                id: hex::encode(&Sha256::digest(json!([pinned, offered]).to_string())[..16]),
                tool: name.to_owned(),
                pinned: pinned.cloned(),
                offered: offered.cloned(),
                problem: is_taken
                    .then(|| "another tool has this name".to_owned())
                    .or_else(|| offer?.problem.clone()),
            })
        };
        names.into_iter().filter_map(change).collect()
    }

    fn row(&self, catalog: &Catalog, change: &Change) -> StoredTool {
        let offered = change.offered.as_ref();
        StoredTool {
            name: change.tool.clone(),
            version: catalog.stored_version(&change.tool) + i64::from(offered.is_some()),
            upstream: Some(self.name.clone()),
            definition: offered.map(|tool| json!(tool).to_string()),
        }
    }
}

impl Registry {
    /// Pins what is offered, unless the gate has tools of this upstream already.
    pub async fn import_first(&self, upstream: &Upstream) -> Result<(), ChangeError> {
        let plan = |catalog: &Catalog| {
            if upstream.pinned(catalog).next().is_some() {
                return Ok(Vec::new());
            }
            let changes = upstream.changes(catalog);
            let sound = changes.iter().filter(|change| change.problem.is_none());
            Ok(sound.map(|change| upstream.row(catalog, change)).collect())
        };
        self.change(plan).await.map(drop)
    }

    /// Puts the changes with these ids in force, all or none.
    pub async fn accept(
        &self,
        upstream: &Upstream,
        ids: &BTreeSet<String>,
    ) -> Result<(), ChangeError> {
        let plan = |catalog: &Catalog| {
            let changes = upstream.changes(catalog);
            let row = |id: &String| match changes.iter().find(|change| change.id == *id) {
                None => Err(ChangeError::Unacceptable(format!(
                    "there is no change {id:?}: it has been accepted, or the server has changed again"
                ))),
                Some(Change {
                    tool,
                    problem: Some(problem),
                    ..
                }) => Err(ChangeError::Unacceptable(format!("tool {tool}: {problem}"))),
                Some(change) => Ok(upstream.row(catalog, change)),
            };
            ids.iter().map(row).collect()
        };
        self.change(plan).await.map(drop)
    }
}
