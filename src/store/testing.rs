//! A store for unit tests.

use tempfile::TempDir;

use crate::config::Settings;

/// Settings that name a new SQLite database, which lasts as long as the folder.
pub fn settings() -> (Settings, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite:{}/toolgate.db", folder.path().display());
    let settings = Settings {
        database_url: url.as_str().into(),
        ..Settings::default()
    };
    (settings, folder)
}

pub async fn open(settings: &Settings) -> super::Store {
    let budget = crate::runtime::Budget::new(&settings.limits);
    super::Store::open(settings, budget.into()).await.unwrap()
}
