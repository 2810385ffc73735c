//! Why a pattern cannot be compiled.

use regex_automata::meta::BuildError;

/// Each message follows "invalid pattern '…': ".
#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("a closing {0} is missing")]
    Unclosed(&'static str),
    #[error("a ) closes no group")]
    UnopenedGroup,
    #[error("a group of this kind is not supported")]
    UnsupportedGroup,
    #[error("no group is named {0}")]
    UnknownGroupName(String),
    #[error("it ends in a backslash")]
    TrailingBackslash,
    #[error("\\{0} is incomplete or not supported")]
    InvalidEscape(char),
    #[error("a range in a class is out of order")]
    ReversedRange,
    #[error("it is too large; counts inside counts multiply, so use maxLength for the whole")]
    TooLarge,
    /// The linear engine rejected the translated pattern.
    #[error("{}", syntax_reason(.0))]
    Syntax(Box<BuildError>),
    /// The backtracking engine rejected the translated pattern.
    #[error(transparent)]
    Backtracking(Box<fancy_regex::Error>),
}

impl From<BuildError> for PatternError {
    fn from(error: BuildError) -> Self {
        match error.syntax_error() {
            Some(_) => Self::Syntax(Box::new(error)),
            None => Self::TooLarge,
        }
    }
}

impl From<fancy_regex::Error> for PatternError {
    fn from(error: fancy_regex::Error) -> Self {
        Self::Backtracking(Box::new(error))
    }
}

/// The last line of the engine's message. The lines before it quote the translated pattern, which
/// the schema's author never wrote.
fn syntax_reason(error: &BuildError) -> String {
    let message = error
        .syntax_error()
        .map(ToString::to_string)
        .unwrap_or_default();
    message
        .rsplit("error: ")
        .next()
        .unwrap_or_default()
        .to_owned()
}
