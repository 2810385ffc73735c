//! Splits a stream into calls: one per line, or a single call that spans all lines.

use std::io::{self, BufRead, BufReader, Read};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A call's text, unless it is too large. The lines after such a call can still be read.
type Line<'a> = Result<&'a [u8], CallTooLarge>;

#[derive(Debug, thiserror::Error)]
#[error("the call is larger than the limit of {max_bytes} bytes")]
pub struct CallTooLarge {
    max_bytes: usize,
}

/// Why the input as a whole cannot be read as calls.
#[derive(Debug, thiserror::Error)]
enum InputError {
    #[error("there are no calls: the input is empty")]
    Empty,
    #[error("the calls are not UTF-8 text; save them as UTF-8")]
    NotUtf8,
    #[error("expected one call a line, not a JSON array; `jq -c '.[]'` converts it")]
    JsonArray,
}

pub struct CallLines<R> {
    input: BufReader<R>,
    text: Vec<u8>,
    number: u64,
    max_bytes: usize,
    is_first: bool,
    is_one_call: bool,
}

impl<R: Read> CallLines<R> {
    pub fn new(input: R, max_bytes: usize, is_one_call: bool) -> Self {
        Self {
            input: BufReader::with_capacity(64 * 1024, input),
            text: Vec::new(),
            number: 0,
            max_bytes,
            is_first: true,
            is_one_call,
        }
    }

    /// Whether the next read may have to wait.
    pub fn is_drained(&self) -> bool {
        self.input.buffer().is_empty()
    }

    /// The next line that is not blank, with its number.
    pub fn next_call(&mut self) -> io::Result<Option<(u64, Line<'_>)>> {
        // Read a little past the limit, so that a byte order mark and a line ending do not count
        // towards it.
        let read_limit = (self.max_bytes as u64).saturating_add(8);
        loop {
            self.text.clear();
            self.number += 1;
            let mut limited = self.input.by_ref().take(read_limit);
            if limited.read_until(b'\n', &mut self.text)? == 0 {
                return match self.is_first {
                    true => Err(io::Error::other(InputError::Empty)),
                    false => Ok(None),
                };
            }
            if self.is_first && self.text.contains(&0) {
                return Err(io::Error::other(InputError::NotUtf8));
            }
            if self.is_first && !self.is_one_call && content(&self.text).starts_with(b"[") {
                return Err(io::Error::other(InputError::JsonArray));
            }
            // A lone `{` is never a line of JSON Lines, so it starts one pretty-printed call.
            if self.is_first && (self.is_one_call || content(&self.text) == b"{") {
                limited.read_to_end(&mut self.text)?;
            }
            let is_truncated = limited.limit() == 0;
            if is_truncated && !self.text.ends_with(b"\n") {
                self.input.skip_until(b'\n')?;
            }
            let bytes = content(&self.text).len();
            if !is_truncated && bytes == 0 {
                continue;
            }
            self.is_first = false;
            let call = if is_truncated || bytes > self.max_bytes {
                Err(CallTooLarge {
                    max_bytes: self.max_bytes,
                })
            } else {
                Ok(content(&self.text))
            };
            return Ok(Some((self.number, call)));
        }
    }
}

/// The line without white space or a byte order mark. Concatenated files have a mark on later lines
/// too.
fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(line)
        .trim_ascii()
}
