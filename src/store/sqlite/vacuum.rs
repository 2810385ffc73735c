//! Gives the database's free pages back to the file system.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, Result};

use super::monitor::lacks_room;
use super::space::{Space, number};
use super::transaction::Transaction;

/// One step fits in the shortest log, and other writes hardly wait for it.
const STEP_BYTES: i64 = 1 << 20;
const STEP_TIME: Duration = Duration::from_millis(10);

/// Some free pages are kept, since steady traffic would only take them again.
const KEPT_BYTES: i64 = 2 << 20;
const KEPT_PART: i64 = 16;

/// A file without `auto_vacuum` gets it by being rebuilt, which stops all writes. These are the
/// most bytes in use for which that is done while serving, and at a start.
const REBUILT_LIVE: i64 = 32 << 20;
const REBUILT_AT_START: i64 = 1 << 30;

#[derive(Default)]
pub struct Vacuum {
    /// The database has become shorter, and its file not yet.
    is_under_way: bool,
}

impl Vacuum {
    /// Does a little, and tells whether there may be more to do.
    pub fn step(&mut self, connection: &Connection, space: &mut Space) -> Result<bool> {
        if !self.is_under_way {
            space.forget_ended_calls(connection)?;
        }
        let (used, free) = space.usage(connection)?;
        let excess = free - space.headroom() - KEPT_BYTES.max(used / KEPT_PART);
        let shrink = || match can_shrink(connection)? {
            true if excess >= space.page_bytes => {
                cut(connection, excess.min(STEP_BYTES) / space.page_bytes).map(|()| true)
            }
            false if used <= REBUILT_LIVE => rebuild(connection, space).map(|()| true),
            _ => Ok(false),
        };
        let has_shrunk = match shrink() {
            Err(error) if lacks_room(&error) => {
                space.compact(connection)?;
                shrink().inspect_err(|_| drop(space.compact(connection)))?
            }
            outcome => outcome?,
        };
        self.is_under_way = has_shrunk || (self.is_under_way && !space.compact(connection)?);
        Ok(has_shrunk)
    }
}

/// Rebuilds a file of an earlier release that is too large to rebuild later, if much of it is free.
/// Without room for that it fails, and leaves the file as it was.
pub fn rebuild_at_start(connection: &Connection, space: &Space, path: &Path) -> Result<()> {
    let (used, free) = space.usage(connection)?;
    let is_worthwhile = (REBUILT_LIVE..=REBUILT_AT_START).contains(&used) && free >= used / 2;
    if can_shrink(connection)? || !is_worthwhile {
        return Ok(());
    }
    tracing::info!(bytes = used, "rebuilding the database to give space back");
    // The copy is too large for memory, and a container may have no other folder to write in.
    let folder = path.parent().map(Path::to_string_lossy);
    connection.pragma_update(None, "temp_store_directory", folder.unwrap_or_default())?;
    connection.pragma_update(None, "temp_store", "FILE")?;
    let rebuilt = rebuild(connection, space);
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    rebuilt
}

fn can_shrink(connection: &Connection) -> Result<bool> {
    Ok(number(connection, "PRAGMA auto_vacuum")? != 0)
}

fn rebuild(connection: &Connection, space: &Space) -> Result<()> {
    // A file with no free page grows a little, by the map of its pages.
    space.reserve_with(connection, space.headroom())?;
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
}

/// Takes up to `pages` off the database's end. Each costs more the more of them are free.
fn cut(connection: &Connection, pages: i64) -> Result<()> {
    let (transaction, began) = (Transaction::begin(connection)?, Instant::now());
    {
        let mut statement = connection.prepare(&format!("PRAGMA incremental_vacuum({pages})"))?;
        let mut steps = statement.query([])?;
        while steps.next()?.is_some() && began.elapsed() < STEP_TIME {}
    }
    transaction.commit()
}
