//! Recording tools. Every change takes the next revision of the whole catalog, in commit order, so
//! "all changes after revision N" is never missing one.

use std::collections::HashMap;

use super::{Hint, Statement, Store, StoreError};

#[derive(Clone)]
pub struct StoredTool {
    pub name: String,
    pub version: i64,
    /// The MCP server whose own definition this is; none for a tool from the API.
    pub upstream: Option<String>,
    /// None once the tool is deleted.
    pub definition: Option<String>,
}

impl Store {
    /// The tools changed after `revision`, and the revision that they lead to.
    pub async fn tools_after(
        &self,
        mut revision: i64,
    ) -> Result<(Vec<StoredTool>, i64), StoreError> {
        let sql =
            "SELECT name, version, upstream, definition, revision FROM tools WHERE revision > ?1";
        let mut tools = Vec::new();
        for mut row in self
            .database
            .read(Statement::new(sql, [revision.into()]))
            .await?
        {
            tools.push(StoredTool {
                name: row.text()?,
                version: row.integer()?,
                upstream: row.optional_text(),
                definition: row.optional_text(),
            });
            revision = revision.max(row.integer()?);
        }
        Ok((tools, revision))
    }

    /// Stores `tools` as the revision after `revision`. False if another change has taken it.
    pub async fn change_tools(
        &self,
        revision: i64,
        tools: &[StoredTool],
    ) -> Result<bool, StoreError> {
        let bump = Statement::new(
            "UPDATE catalog SET revision = revision + 1 WHERE revision = ?1",
            [revision.into()],
        );
        let upserts = tools.iter().map(|tool| {
            Statement::new(
                "INSERT INTO tools (name, version, upstream, definition, revision) VALUES (?1, ?2, ?3, ?4, ?5) \
                 ON CONFLICT (name) DO UPDATE SET version = ?2, upstream = ?3, definition = ?4, revision = ?5",
                [
                    tool.name.as_str().into(),
                    tool.version.into(),
                    tool.upstream.as_deref().into(),
                    tool.definition.as_deref().into(),
                    (revision + 1).into(),
                ],
            )
        });
        let applied = self
            .database
            .write([bump].into_iter().chain(upserts).collect())
            .await?;
        if applied {
            self.announce(Hint::Tools);
        }
        Ok(applied)
    }

    /// The version of each of the tools from files, given as names and digests. A new digest gets
    /// the next version.
    pub async fn file_tool_versions(
        &self,
        tools: &[(&str, String)],
    ) -> Result<Vec<i64>, StoreError> {
        loop {
            let mut known = HashMap::new();
            for mut row in self
                .database
                .read(Statement::new(
                    "SELECT name, version, digest FROM file_tools",
                    [],
                ))
                .await?
            {
                known.insert(row.text()?, (row.integer()?, row.text()?));
            }
            let (mut versions, mut changes) = (Vec::new(), Vec::new());
            for (name, digest) in tools {
                let (version, stored) = known.remove(*name).unwrap_or_default();
                let changed = stored != *digest;
                versions.push(version + i64::from(changed));
                if changed {
                    changes.push(Statement::new(
                        "INSERT INTO file_tools (name, version, digest) VALUES (?1, ?2, ?3) \
                         ON CONFLICT (name) DO UPDATE SET version = ?2, digest = ?3 WHERE file_tools.version < ?2",
                        [(*name).into(), (version + 1).into(), digest.as_str().into()],
                    ));
                }
            }
            // It fails only if a replica that starts at the same moment wrote first.
            if changes.is_empty() || self.database.write(changes).await? {
                return Ok(versions);
            }
        }
    }
}
