//! The files that a configuration was read from, and whether they have changed since.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{ReadError, read_text};

/// Each path as it was just before it was read; none if it was not there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files(BTreeMap<PathBuf, Option<Stamp>>);

#[derive(Clone, Debug, PartialEq)]
struct Stamp {
    /// None for a folder or a pipe.
    bytes: Option<u64>,
    is_folder: bool,
    modified: Option<SystemTime>,
    /// Tells a swapped link or a renamed copy from the file that it replaced.
    identity: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self {
            bytes: metadata.is_file().then_some(metadata.len()),
            is_folder: metadata.is_dir(),
            modified: metadata.modified().ok(),
            identity: identity(&metadata),
        })
    }
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> (u64, i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> (u64, i64, i64) {
    Default::default()
}

impl Files {
    /// Call this before reading `path`, so that a change during the read is seen.
    pub fn note(&mut self, path: &Path) {
        (self.0.entry(path.to_owned())).or_insert_with(|| Stamp::of(path));
    }

    pub fn read_text(&mut self, path: &Path) -> Result<String, ReadError> {
        self.note(path);
        read_text(path)
    }

    pub fn have_changed(&self) -> bool {
        (self.0.iter()).any(|(path, stamp)| Stamp::of(path) != *stamp)
    }

    /// Those that are empty, and were not in `earlier`.
    pub fn emptied_since(&self, earlier: &Self) -> impl Iterator<Item = &Path> {
        let bytes = |files: &Self, path: &Path| files.0.get(path)?.as_ref()?.bytes;
        (self.0.keys().map(PathBuf::as_path))
            .filter(move |path| bytes(self, path) == Some(0) && bytes(earlier, path) > Some(0))
    }

    /// Those that gave their text only once, as `<(…)` does.
    pub fn pipes(&self) -> impl Iterator<Item = &Path> {
        let is_pipe = |stamp: &Stamp| stamp.bytes.is_none() && !stamp.is_folder;
        (self.0.iter())
            .filter(move |(_, stamp)| stamp.as_ref().is_some_and(is_pipe))
            .map(|(path, _)| path.as_path())
    }
}
