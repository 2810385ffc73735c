//! What can go wrong in the store. No message quotes a row, which may hold arguments or secrets.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::postgres::{UrlError, describe};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Sqlite(Arc<rusqlite::Error>),
    #[error("{}", describe(.0))]
    Postgres(Arc<tokio_postgres::Error>),
    #[error("{0}")]
    Pool(Arc<deadpool_postgres::PoolError>),
    #[error("PostgreSQL did not answer within {} ms", .0.as_millis())]
    Timeout(Duration),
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
    InDoubt(Box<StoreError>),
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
    #[error("the database's encoding is {0}; create it with ENCODING 'UTF8'")]
    Encoding(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Url(#[from] UrlError),
    #[error(transparent)]
    Pool(#[from] deadpool_postgres::BuildError),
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
