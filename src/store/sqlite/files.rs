//! Creating the database's file, and making it this process's alone.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::store::OpenError;

pub struct Files {
    /// Resolved, so that two spellings of one file meet at one lock.
    pub path: PathBuf,
    lock: File,
    /// Exists from before the database is created until it has its tables.
    marker: PathBuf,
}

impl Files {
    pub fn lock(path: &Path) -> Result<Self, OpenError> {
        if path
            .to_str()
            .is_some_and(|text| text == ":memory:" || text.contains('?'))
        {
            return Err(OpenError::NotAFile);
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        let marker = path.with_added_extension("new");
        if !path.exists() {
            open_private(&marker)?;
        }
        let is_empty = open_private(path)?.metadata()?.len() == 0;
        let path = path.canonicalize()?;
        let lock = open_private(&path.with_added_extension("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Locked,
            TryLockError::Error(error) => error.into(),
        })?;
        if is_empty && !marker.exists() {
            tracing::warn!(
                path = %path.display(),
                "the database file exists but is empty; if it held calls, they are lost, and a repeat would run again"
            );
        }
        Ok(Self { path, lock, marker })
    }

    pub fn mark_created(&self) {
        // Mostly there is none. One that stays only hides a warning.
        let _ = fs::remove_file(&self.marker);
    }

    pub fn unlock(&self) -> io::Result<()> {
        self.lock.unlock()
    }
}

/// For its owner alone, since the database holds executors' secrets.
pub fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}
