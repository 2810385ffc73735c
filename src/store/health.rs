//! What can be wrong with a database that still answers.

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Fault {
    #[error("the database's disk is full, or refuses writes")]
    Full,
    #[error("the database is corrupt; repair it or restore a backup")]
    Corrupt,
}

/// The present faults, and the errors since the start.
#[derive(Clone, Copy)]
pub struct Health {
    pub is_full: bool,
    /// Whether some writes still wait for room, which reads do not show.
    pub has_deferred: bool,
    pub is_corrupt: bool,
    pub full_errors: u64,
    pub corrupt_errors: u64,
    pub other_errors: u64,
}

impl Health {
    /// Corruption comes first, since it needs a person.
    pub fn fault(self) -> Option<Fault> {
        (self.is_corrupt.then_some(Fault::Corrupt)).or(self.is_full.then_some(Fault::Full))
    }
}
