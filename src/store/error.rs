//! What can go wrong in the store. No message quotes a row, which may hold arguments or secrets.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::postgres::{UrlError, describe};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Sqlite(Arc<rusqlite::Error>),
    #[error("{}", describe(.0))]
    Postgres(Arc<tokio_postgres::Error>),
    /// Why each of PostgreSQL's hosts could not be used.
    #[error("{0}")]
    Connect(String),
    #[error("a commit is overdue; PostgreSQL may be waiting for a synchronous standby")]
    Stalled,
    #[error("PostgreSQL committed with a warning, so its standby may lack the write")]
    Unreplicated,
    #[error("PostgreSQL did not answer within {} ms", .0.as_millis())]
    Timeout(Duration),
    #[error("the database's disk has had no room to record earlier changes")]
    Deferred,
    #[error("the database takes no change at the revision of the tools that it reports")]
    Revision,
    #[error("the database has been closed")]
    Closed,
    #[error("the column `{0}` of a stored row does not have the expected form")]
    Column(&'static str),
    #[error(transparent)]
    NoRoom(#[from] crate::runtime::NoRoom),
    #[error("a value could not be written as JSON")]
    Json,
    /// A commit was not confirmed, and may have happened. After any other error, nothing was written.
    #[error("{0}")]
    InDoubt(Doubt),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Doubt {
    cause: Box<StoreError>,
    ended: Option<CancellationToken>,
}

impl Doubt {
    /// For a commit that may be under way until `ended` is cancelled.
    pub(super) fn until(ended: CancellationToken, cause: StoreError) -> Self {
        Self {
            ended: Some(ended),
            ..cause.into()
        }
    }

    /// Waits until a read can tell whether the commit happened.
    pub async fn ended(&self) {
        if let Some(ended) = &self.ended {
            ended.cancelled().await;
        }
    }
}

impl From<StoreError> for Doubt {
    fn from(cause: StoreError) -> Self {
        Self {
            cause: cause.into(),
            ended: None,
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(_: serde_json::Error) -> Self {
        Self::Json
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{}: {cause}", path.display())]
    File {
        path: PathBuf,
        cause: Box<OpenError>,
    },
    #[error("expected the plain path of a file: toolgate keeps its promises on disk")]
    NotAFile,
    #[error(
        "another toolgate process is using this database; stop it, use another file, or use PostgreSQL for replicas"
    )]
    Locked,
    #[error(
        "the database has format {format}, but this toolgate knows formats up to {known}; upgrade toolgate"
    )]
    NewerFormat { format: i64, known: usize },
    #[error("this is not a database of toolgate")]
    Foreign,
    #[error("the database's encoding is {0}; create it with ENCODING 'UTF8'")]
    Encoding(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Url(#[from] UrlError),
    #[error(transparent)]
    Pool(#[from] deadpool::managed::BuildError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<tokio_postgres::Error> for OpenError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Store(error.into())
    }
}
