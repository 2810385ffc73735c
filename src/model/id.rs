//! Ids: a prefix and a version 7 UUID in hex. They sort by time, so one index serves both.

use uuid::Uuid;

use super::Timestamp;

#[derive(Clone, Copy)]
pub enum IdKind {
    Call,
    Batch,
    Change,
    Grant,
    Notification,
}

impl IdKind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Call => "call_",
            Self::Batch => "batch_",
            Self::Change => "change_",
            Self::Grant => "grant_",
            Self::Notification => "notification_",
        }
    }

    /// A new id, and the time that it holds.
    pub fn generate(self) -> (String, Timestamp) {
        let uuid = Uuid::now_v7();
        let milliseconds = i64::try_from(uuid.as_u128() >> 80).unwrap_or(0);
        (
            format!("{}{}", self.prefix(), uuid.simple()),
            Timestamp(milliseconds),
        )
    }

    /// Sorts after every id made before `time`, and before all others.
    pub fn floor(self, time: Timestamp) -> String {
        format!("{}{:012x}", self.prefix(), time.0.clamp(0, (1 << 48) - 1))
    }

    /// The last id that could be made in the same millisecond as `id`.
    pub fn last_beside(self, id: &str) -> String {
        let time = id.get(..self.prefix().len() + 12).unwrap_or(id);
        format!("{time}{}", "f".repeat(20))
    }

    /// Sorts before every id that is made.
    pub fn zero(self) -> String {
        format!("{}{:032x}", self.prefix(), 0)
    }

    pub fn accepts(self, id: &str) -> bool {
        id.strip_prefix(self.prefix())
            .is_some_and(|hex| hex.len() == 32 && hex.bytes().all(|b| b.is_ascii_hexdigit()))
    }
}
