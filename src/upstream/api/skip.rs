//! Why an operation cannot be a tool.

use crate::dispatch::DestinationError;
use crate::dispatch::rest::TemplateError;
use crate::schema::quoted;
use crate::upstream::layers::DefinitionError;

#[derive(Debug, Clone, thiserror::Error)]
pub enum ReferenceError {
    #[error("it refers to {}, outside the document; bundle the files into one", quoted(.0))]
    Outside(String),
    #[error("it refers to {}, which is not in the document", quoted(.0))]
    Dangling(String),
    #[error("its reference {} never ends", quoted(.0))]
    Endless(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Skip {
    #[error(transparent)]
    Reference(#[from] ReferenceError),
    #[error("its method is not supported")]
    Method,
    #[error("its path cannot be used: {0}")]
    Path(#[from] TemplateError),
    #[error("one of its parameters lacks `name` or `in`")]
    MalformedParameter,
    #[error("its parameter {} {why}", quoted(name))]
    Parameter { name: String, why: String },
    #[error("two of its arguments would be named {}", quoted(.0))]
    Clash(String),
    #[error("its body is {0}, and only JSON, forms and text can be sent")]
    MediaType(String),
    #[error("it uploads a file, in the field {}", quoted(.0))]
    File(String),
    #[error("its schema would be larger than limits.schema_bytes")]
    TooLarge,
    #[error(transparent)]
    Definition(#[from] DefinitionError),
    #[error(transparent)]
    Destination(#[from] DestinationError),
}

impl Skip {
    pub fn parameter(name: &str, why: impl Into<String>) -> Self {
        Self::Parameter {
            name: name.to_owned(),
            why: why.into(),
        }
    }
}
