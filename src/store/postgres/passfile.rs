//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::fs;
use std::path::Path;

#[derive(Default)]
pub struct Passfile(Vec<u8>);

impl Passfile {
    /// As in libpq, a file that is missing or that others may use counts as empty.
    pub fn read(path: &Path) -> Self {
        #[cfg(unix)]
        if fs::metadata(path)
            .is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 != 0)
        {
            tracing::warn!(path = %path.display(), "the password file is ignored, since its mode is wider than 0600");
            return Self::default();
        }
        Self(fs::read(path).unwrap_or_default())
    }

    /// From the first line that matches the host, port, database and user.
    pub fn password(&self, wanted: [&str; 4]) -> Option<Vec<u8>> {
        let lines = self.0.split(|byte| matches!(byte, b'\n' | b'\r'));
        lines.into_iter().find_map(|mut line| {
            for wanted in wanted {
                if let Some(rest) = line.strip_prefix(b"*:") {
                    line = rest;
                } else if take_field(&mut line) != wanted.as_bytes() {
                    return None;
                }
            }
            Some(take_field(&mut line)).filter(|password| !password.is_empty())
        })
    }
}

/// A backslash escapes the next character.
fn take_field(line: &mut &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    while let Some(&byte) = line.split_off_first() {
        field.push(match byte {
            b':' => break,
            b'\\' => line.split_off_first().copied().unwrap_or(byte),
            _ => byte,
        });
    }
    field
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let text = "#db:*:*:*:no\ndb:1:app\n\\:\\:1:*:*:me:a\\:b\\\\:rest\r\ndb:1:*:me:one\n*:*:app:me:any";
        let file = Passfile(text.into());
        for (wanted, password) in [
            (["::1", "1", "app", "me"], Some(r"a:b\")),
            (["db", "1", "app", "me"], Some("one")),
            (["db", "2", "app", "me"], Some("any")),
            (["db", "1", "app", "you"], None),
        ] {
            assert_eq!(file.password(wanted), password.map(Vec::from));
        }
    }
}
