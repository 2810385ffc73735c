//! The server's settings that the store relies on, for a session or for one transaction.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

pub struct SessionSettings {
    /// For a session of the gate's own, which took libpq's `options` at login.
    pub for_session: String,
    /// For behind a pooler. Its last row is the id of the server's process.
    pub for_transaction: Arc<str>,
    covers_options: bool,
}

impl SessionSettings {
    pub fn new(options: Option<&str>, time_limit: Duration) -> Self {
        let (mut for_transaction, mut covers_options) = (String::new(), true);
        for option in read_options(options.unwrap_or_default()) {
            let Some(pair) = option else {
                covers_options = false;
                continue;
            };
            let [name, value] = pair.map(|text| text.replace('\\', r"\\").replace('\'', "''"));
            let _ = write!(
                for_transaction,
                "SELECT set_config(E'{name}', E'{value}', true);"
            );
        }
        for_transaction.push_str(&script(true, time_limit));
        Self {
            // Should a `BEGIN` fail, the statement that was sent along with it writes nothing.
            for_session: script(false, time_limit) + "SET default_transaction_read_only = on",
            for_transaction: for_transaction.into(),
            covers_options,
        }
    }

    /// Whether [`Self::for_transaction`] does all that libpq's `options` ask for.
    pub fn covers_options(&self) -> bool {
        self.covers_options
    }
}

/// - Each statement is written for an index, while its plan may date from when the table was empty.
/// - The limit on idling frees the rows that a frozen replica has locked.
/// - Only a warning tells that a commit has stopped waiting for its standby.
/// - A claim that is lost with the power would allow a second execution, so commits are flushed.
fn script(is_local: bool, time_limit: Duration) -> String {
    let set = if is_local { "SET LOCAL" } else { "SET" };
    let limit = time_limit.as_millis();
    format!(
        "{set} enable_seqscan = off; {set} enable_bitmapscan = off; {set} enable_hashjoin = off; \
         {set} enable_mergejoin = off; {set} jit = off; {set} statement_timeout = {limit}; \
         {set} idle_in_transaction_session_timeout = {limit}; {set} client_min_messages = warning; \
         SELECT pg_backend_pid(), CASE WHEN current_setting('synchronous_commit') <> 'remote_apply' \
         THEN set_config('synchronous_commit', 'on', {is_local}) END;"
    )
}

/// The name and value of each `-c name=value` or `--name=value`, and None for anything else.
fn read_options(options: &str) -> Vec<Option<[String; 2]>> {
    let (mut words, mut found) = (words(options).into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let setting = match word.split_at_checked(2) {
            Some(("-c", "")) => words.next(),
            Some(("-c" | "--", setting)) => Some(setting.to_owned()),
            _ => None,
        };
        let pair = setting.as_ref().and_then(|it| it.split_once('='));
        found.push(pair.map(|(name, value)| [name.replace('-', "_"), value.to_owned()]));
    }
    found
}

/// A backslash escapes the next character.
fn words(text: &str) -> Vec<String> {
    let (mut characters, mut words, mut word) = (text.chars(), Vec::new(), String::new());
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_as_the_server_reads_them() {
        let pair = |name: &str, value: &str| Some([name.to_owned(), value.to_owned()]);
        assert_eq!(
            read_options(r" -c search_path=a,\ b  -cx.y=\\= --work-mem=1MB endpoint=e -c"),
            [
                pair("search_path", "a, b"),
                pair("x.y", r"\="),
                pair("work_mem", "1MB"),
                None,
                None
            ]
        );
    }
}
