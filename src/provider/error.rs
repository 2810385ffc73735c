//! The error for input that is not in the format that the caller named.

use super::Format;

/// An error of the calling program rather than of the model, worded for that program's author.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("unknown format {0:?}: use one of {known}", known = join(&Format::ALL, ", "))]
    UnknownFormat(String),
    #[error("this looks like the {found} format, not {asked}: send it with ?format={found}")]
    WrongFormat { found: Format, asked: Format },
    #[error("this looks like the {} format, not {asked}: set ?format=", join(.candidates, " or "))]
    AmbiguousFormat {
        candidates: Vec<Format>,
        asked: Format,
    },
    /// Another error, with its place in the body.
    #[error("{place}: {cause}")]
    At { place: String, cause: Box<Self> },

    // In any JSON.
    #[error("must be an object")]
    NotAnObject,
    #[error("`{0}` is given twice")]
    DuplicateMember(String),
    #[error("`{key}` must be {expected}")]
    WrongType { key: String, expected: &'static str },
    #[error("`{key}` is an array or object of more than {limit} bytes")]
    LongMember { key: &'static str, limit: usize },
    #[error("`{key}`: {cause}")]
    InvalidMember {
        key: &'static str,
        cause: serde_json::Error,
    },

    // In a tool's definition.
    #[error("is not a function with a `name`")]
    MissingName,
    /// Holds the JSON text of the tool's `type`.
    #[error("a tool of type {0} has no JSON Schema to check: leave it out")]
    UnsupportedToolType(String),
    #[error("has a schema under {key:?}, where the {format} format has none")]
    MisplacedSchema { key: String, format: Format },
    #[error("has both `{}`", .0.join("` and `"))]
    ConflictingSchemas(&'static [&'static str]),
    #[error("`{0}` belongs in `defaults`, or in a tool of the native format")]
    MisplacedSetting(String),

    // In a model's turn.
    #[error("the {0} format takes {shape}", shape = turn_shape(*.0))]
    NotATurn(Format),
    #[error("this is a fragment of a stream: send the finished message")]
    StreamFragment,
    #[error("`{0}` must hold an object")]
    AlternativeNotAnObject(&'static str),
    #[error("`{key}` holds {count} alternatives: send the one that you chose")]
    SeveralAlternatives { key: &'static str, count: usize },
    #[error(
        "the turn holds a call as `{word}`, a shape that is not read: the {format} format takes {}",
        turn_shape(*.format)
    )]
    UnsupportedCall { word: String, format: Format },
    #[error("has `{found}` where the {format} format has `{expected}` beside `name`")]
    MisplacedArguments {
        found: String,
        expected: &'static str,
        format: Format,
    },
    #[error("has no `{0}`, which its answer needs")]
    MissingId(&'static str),
}

impl FormatError {
    /// Adds the place in the body where the error is.
    pub(super) fn at(self, place: String) -> Self {
        Self::At {
            place,
            cause: Box::new(self),
        }
    }
}

fn join(formats: &[Format], separator: &str) -> String {
    let names: Vec<_> = formats.iter().map(Format::to_string).collect();
    names.join(separator)
}

fn turn_shape(format: Format) -> &'static str {
    match format {
        Format::Native => r#"{"calls": [{"name", "arguments"}]}"#,
        Format::Openai => "an assistant message, or a chat completion with `choices`",
        Format::OpenaiResponses => "a response with `output`, or that array",
        Format::Anthropic => "an assistant message with `content`",
        Format::Gemini => "the model's content with `parts`, or a response with `candidates`",
        Format::Ollama => "an assistant message, or a chat response with `message`",
        Format::Mcp => "a `tools/call` request or its params, or an array of them",
        Format::Bedrock => "a Converse response with `output`, its message, or that `content`",
    }
}
