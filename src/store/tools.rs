//! Recording tools. Every change takes the next revision of the whole catalog, in commit order, so
//! "all changes after revision N" is never missing one.

use super::{Hint, Statement, Store, StoreError, changes};
use crate::model::Change;

pub struct StoredTool {
    pub name: String,
    pub version: i64,
    /// The MCP server whose own definition this is; none for a tool from the API.
    pub upstream: Option<String>,
    /// None once the tool is deleted. An error here concerns this tool alone.
    pub definition: Result<Option<String>, StoreError>,
}

/// A change of a stored tool, which cannot be written without its record in the trail.
pub struct ToolWrite {
    pub change: Change,
    pub upstream: Option<String>,
    /// With its secrets. None deletes the tool.
    pub definition: Option<String>,
}

impl From<ToolWrite> for StoredTool {
    fn from(write: ToolWrite) -> Self {
        Self {
            name: write.change.tool,
            version: write.change.version,
            upstream: write.upstream,
            definition: Ok(write.definition),
        }
    }
}

impl Store {
    /// The tools changed after `revision`, and the latest revision. That is the lower one if the
    /// database has lost changes, as it can in a failover.
    pub async fn tools_after(&self, revision: i64) -> Result<(Vec<StoredTool>, i64), StoreError> {
        // `max` tells the planner that there is one row.
        let statement = Statement::new(
            "SELECT latest, name, version, upstream, definition \
             FROM (SELECT max(revision) AS latest FROM catalog) AS head LEFT JOIN tools ON revision > ?1",
            [revision.into()],
        );
        let (mut tools, mut latest) = (Vec::new(), revision);
        for row in self.database.read(statement).await? {
            latest = row.get("latest")?;
            let Some(name) = row.get("name")? else {
                continue;
            };
            let (version, upstream) = (row.get::<i64>("version"), row.get("upstream"));
            tools.push(StoredTool {
                name,
                version: version.clone().unwrap_or(0),
                upstream: upstream.clone().unwrap_or(None),
                definition: version.and(upstream).and(row.get("definition")),
            });
        }
        Ok((tools, latest))
    }

    /// Stores `writes` as the revision after `revision`. False if another change has taken it.
    pub async fn change_tools(
        &self,
        revision: i64,
        writes: &[ToolWrite],
    ) -> Result<bool, StoreError> {
        let mut statements = vec![Statement::new(
            "UPDATE catalog SET revision = revision + 1 WHERE revision = ?1",
            [revision.into()],
        )];
        for write in writes {
            statements.push(Statement::new(
                "INSERT INTO tools (name, version, upstream, definition, revision) VALUES (?1, ?2, ?3, ?4, ?5) \
                 ON CONFLICT (name) DO UPDATE SET version = ?2, upstream = ?3, definition = ?4, revision = ?5",
                [
                    write.change.tool.as_str().into(),
                    write.change.version.into(),
                    write.upstream.as_deref().into(),
                    write.definition.as_deref().into(),
                    (revision + 1).into(),
                ],
            ));
            statements.push(changes::insert(&write.change)?);
        }
        let applied = self.database.write(statements).await?;
        if applied {
            self.announce(Hint::Tools);
        }
        Ok(applied)
    }
}
