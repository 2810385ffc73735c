//! A backup while it is written. It gets its name only once it is whole and on disk.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// Its file is removed when it is dropped.
pub struct Draft {
    path: PathBuf,
    file: File,
}

impl Draft {
    /// An empty file in the folder of `beside`, for its owner alone, since a copy holds secrets.
    pub fn create(beside: &Path) -> Result<Self, String> {
        let mut path = beside.as_os_str().to_owned();
        path.push(format!(".{:08x}.partial", fastrand::u32(..)));
        let path = PathBuf::from(path);
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        match options.write(true).create_new(true).open(&path) {
            Ok(file) => Ok(Self { path, file }),
            Err(error) => Err(format!("cannot create {}: {error}", path.display())),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails if `target` exists.
    pub fn publish(&self, target: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        // Unlike a rename, a link replaces nothing. But some file systems have no links.
        match fs::hard_link(&self.path, target) {
            Err(_) if target.symlink_metadata().is_err() => fs::rename(&self.path, target)?,
            linked => linked?,
        }
        // Not every system can flush a folder.
        let folder = std::path::absolute(target)?.with_file_name("");
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// With the journal that an interrupted SQLite leaves. Whoever has the file open can read on.
    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_file(self.path.with_extension("partial-journal"));
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.remove();
    }
}
