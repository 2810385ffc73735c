//! A consistent copy of a database that a gate may be using.

use std::io;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::space::number;
use crate::store::{OpenError, migrations, restore};

/// Fills the empty file `copy`, and marks it as a copy. Its format stays that of `source`, so that
/// the release that wrote the one can open the other.
pub fn write_backup(source: &Path, copy: &Path) -> Result<(), OpenError> {
    // Absolute, so that SQLite takes neither for a URI.
    let (source, copy) = (source.canonicalize()?, copy.canonicalize()?);
    // A reader needs no part in the gate's lock, blocks no write, and leaves the log as it is.
    let original = Connection::open_with_flags(source, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let format = number(&original, "PRAGMA user_version")?;
    if format < 1 || !original.table_exists(None, "calls")? {
        return Err(OpenError::Foreign);
    }
    // A newer format may keep its mark in another way.
    migrations::after(format, "TEXT")?;
    let not_text = || io::Error::other("the copy's path is not UTF-8");
    original.execute("VACUUM INTO ?1", [copy.to_str().ok_or_else(not_text)?])?;
    drop(original);

    let copy = Connection::open(copy)?;
    // A copy that fails here is thrown away, so it needs no journal.
    copy.pragma_update(None, "journal_mode", "OFF")?;
    copy.execute(restore::MARK_TABLE, [])?;
    copy.execute(&restore::marking(), [])?;
    copy.close().map_err(|(_, error)| error.into())
}
