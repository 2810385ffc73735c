//! What a message is about. Issues are merged and advised on by this, and never by their words,
//! which can be changed and can hold a model's text.

use super::report::one_line;

#[derive(Clone, Default)]
pub enum Topic {
    #[default]
    Other,
    /// It lists the values that pass, and no others do.
    Choice,
    /// It asks for this type alone.
    Integer,
    Boolean,
    /// A key, and what the message's note says of it.
    Missing(String, Clue),
    Unexpected(String, Clue),
}

/// What a note has found among the keys that were sent.
#[derive(Clone, Default)]
pub struct Clue {
    /// Those that it says what to do with.
    pub keys: Vec<String>,
    pub is_whole_call: bool,
}

impl Clue {
    pub fn of(key: &str) -> Self {
        Self {
            keys: vec![key.to_owned()],
            is_whole_call: false,
        }
    }

    pub fn names(&self, key: &str) -> bool {
        // A list has its keys as they are shown, which may be cut.
        let shown = one_line(key, 80);
        self.keys.iter().any(|it| it == key || *it == shown)
    }
}
