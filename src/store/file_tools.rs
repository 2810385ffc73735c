//! What files declare stays in those files. The store counts its versions and records its changes.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::sync::Mutex;

use super::{Statement, Store, StoreError, changes};
use crate::model::{Change, ChangeAction, Json, SourceKind, ToolDefinition, sha256};

/// A tool, or settings that decide what becomes of calls.
pub struct Declaration {
    name: String,
    digest: String,
    /// Without secrets.
    shown: Json,
}

impl Declaration {
    pub fn tool(name: &str, definition: &ToolDefinition) -> Result<Self, StoreError> {
        Ok(Self {
            name: name.to_owned(),
            digest: hex::encode(sha256(definition.to_stored()?)),
            shown: definition.redacted()?,
        })
    }

    /// `settings` hold no secret. No tool can have the name, since it has a slash.
    pub fn settings(section: &str, name: &str, settings: &Value) -> Self {
        let text = settings.to_string();
        Self {
            name: format!("{section}/{name}"),
            digest: hex::encode(sha256(&text)),
            shown: Json::from_text(text),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct FileTool {
    version: i64,
    digest: String,
    in_force: bool,
}

/// What a start has declared, while its records wait for room and the table is outdated.
pub(super) type Deferred = Mutex<Option<BTreeMap<String, FileTool>>>;

fn in_force((declared, version): (&Declaration, &i64)) -> (String, FileTool) {
    let row = FileTool {
        version: *version,
        digest: declared.digest.clone(),
        in_force: true,
    };
    (declared.name.clone(), row)
}

impl Store {
    /// Records how `declared` differs from the previous start's or reload's, and `reload` with it.
    /// Returns the version of each, and the names that are no longer declared.
    ///
    /// On a full disk a start goes on, and its records wait for room. So does a reload that changes no
    /// declaration, such as one that revokes a key. Any other fails.
    pub async fn record_declarations(
        &self,
        declared: &[Declaration],
        reload: Option<&Change>,
    ) -> Result<(Vec<i64>, Vec<String>), StoreError> {
        let has_deferred = || self.health().is_some_and(|health| health.has_deferred);
        let mut deferred = self.deferred_declarations.lock().await;
        deferred.take_if(|_| !has_deferred());
        let change = |action, name: &str, version| Change {
            by: reload.and_then(|reload| reload.by.clone()),
            ..Change::new(action, name, version, SourceKind::File)
        };
        loop {
            let mut known = match &*deferred {
                Some(known) => known.clone(),
                None => self.file_tools().await?,
            };
            let (mut versions, mut changed) = (Vec::new(), BTreeMap::new());
            for Declaration {
                name,
                digest,
                shown,
            } in declared
            {
                let old = known.remove(name).unwrap_or_default();
                let version = old.version + i64::from(old.digest != *digest);
                versions.push(version);
                let action = match (old.in_force, version == old.version) {
                    (true, true) => continue,
                    (true, false) => ChangeAction::Replaced,
                    (false, _) => ChangeAction::Created,
                };
                let change = Change {
                    definition: Some(shown.clone()),
                    ..change(action, name, version)
                };
                changed.insert(name, statements(&old, digest, &change)?);
            }
            known.retain(|_, old| old.in_force);
            for (name, old) in &known {
                let change = change(ChangeAction::Deleted, name, old.version);
                changed.insert(name, statements(old, &old.digest, &change)?);
            }
            // In the order of their names, so that replicas that start together cannot deadlock.
            let mut statements: Vec<_> = changed.into_values().flatten().collect();
            let may_wait = reload.is_none() || statements.is_empty();
            statements.extend(reload.map(changes::insert).transpose()?);
            let is_recorded = match may_wait {
                true => statements.is_empty() || self.database.write_or_defer(statements).await?,
                false if deferred.is_some() => return Err(StoreError::Deferred),
                false => self.database.write(statements).await?,
            };
            if reload.is_none() && has_deferred() {
                *deferred = Some(declared.iter().zip(&versions).map(in_force).collect());
            }
            // It fails only if such a replica wrote first.
            if is_recorded {
                return Ok((versions, known.into_keys().collect()));
            }
        }
    }

    /// For a change that follows from declarations that are recorded, and so cannot be refused.
    pub async fn record_change_or_defer(&self, change: &Change) -> Result<(), StoreError> {
        let insert = changes::insert(change)?;
        self.database.write_or_defer(vec![insert]).await.map(drop)
    }

    async fn file_tools(&self) -> Result<BTreeMap<String, FileTool>, StoreError> {
        let statement =
            Statement::new("SELECT name, version, digest, in_force FROM file_tools", []);
        let mut tools = BTreeMap::new();
        for row in self.database.read(statement).await? {
            let tool = FileTool {
                version: row.get("version")?,
                digest: row.get("digest")?,
                in_force: row.get("in_force")?,
            };
            tools.insert(row.get("name")?, tool);
        }
        Ok(tools)
    }
}

/// Applies `change` provided that the row is still `old`.
fn statements(old: &FileTool, digest: &str, change: &Change) -> Result<[Statement; 2], StoreError> {
    let upsert = Statement::new(
        "INSERT INTO file_tools (name, version, digest, in_force) VALUES (?1, ?2, ?3, ?4) \
         ON CONFLICT (name) DO UPDATE SET version = ?2, digest = ?3, in_force = ?4 \
         WHERE file_tools.version = ?5 AND file_tools.in_force = ?6",
        [
            change.tool.as_str().into(),
            change.version.into(),
            digest.into(),
            i64::from(change.action != ChangeAction::Deleted).into(),
            old.version.into(),
            i64::from(old.in_force).into(),
        ],
    );
    Ok([upsert, changes::insert(change)?])
}
