//! The database's format. Its number is the count of the migrations applied.
//! A released migration never changes: add the next one.

use super::OpenError;

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/0001_initial.sql"),
    include_str!("migrations/0002_fewer_indexes.sql"),
    include_str!("migrations/0003_waits_and_namespaces.sql"),
    include_str!("migrations/0004_events_and_principals.sql"),
    include_str!("migrations/0005_policy.sql"),
    include_str!("migrations/0006_reports_and_presence.sql"),
    include_str!("migrations/0007_backlogs.sql"),
    include_str!("migrations/0008_traces_restores_and_sessions.sql"),
    include_str!("migrations/0009_console.sql"),
];

/// The scripts that bring `format` up to date, each with the format that it leads to.
/// `key_text` is the database's type for text that sorts by its bytes.
pub fn after(format: i64, key_text: &str) -> Result<Vec<(i64, String)>, OpenError> {
    let known = MIGRATIONS.len();
    if usize::try_from(format).is_ok_and(|format| format > known) {
        return Err(OpenError::NewerFormat { format, known });
    }
    let pending = (1..).zip(MIGRATIONS).filter(|(number, _)| *number > format);
    Ok(pending
        .map(|(number, script)| (number, script.replace("KEY_TEXT", key_text)))
        .collect())
}
