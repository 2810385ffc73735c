//! Room for JSON that has to be parsed into a tree, which for tiny values takes many times its text.

use memchr::memchr2;

use super::{Account, Budget, NoRoom, Room, SMALL_BYTES, Stage};

/// What one key or value takes, with the copies that rmcp makes.
const NODE_BYTES: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error(
        "it has more than {0} JSON keys and values, which is more than limits.budget_bytes allows"
    )]
    TooLarge(usize),
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
}

/// About what `json` takes as a tree, besides its strings.
pub fn tree_bytes(json: &[u8]) -> usize {
    let (mut nodes, mut rest) = (0, json);
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b',' | b':' | b'[' | b'{' => nodes += 1,
            b'"' => rest = after_string(rest),
            _ => {}
        }
    }
    nodes * NODE_BYTES
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

impl Budget {
    /// A small tree takes none. Unlike text, a tree has no other limit, so one that is larger than
    /// the whole budget is refused.
    pub async fn take_for_tree(&self, key: &str, json: &[u8]) -> Result<Room, TreeError> {
        match tree_bytes(json) {
            ..=SMALL_BYTES => Ok(Room::default()),
            bytes if bytes > self.bytes() => Err(TreeError::TooLarge(self.bytes() / NODE_BYTES)),
            bytes => Ok(self.take(Account::new(key, Stage::Parsed), bytes).await?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_inside_a_string_does_not_count() {
        for (json, nodes) in [
            (r#"{"a":[1,2]}"#, 4),
            (r#"["a,\",[b\\",1]"#, 2),
            (r#"["a,\"#, 1),
        ] {
            assert_eq!(tree_bytes(json.as_bytes()), nodes * NODE_BYTES, "{json}");
        }
    }
}
