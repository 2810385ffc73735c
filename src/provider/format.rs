//! The formats' names, and the error for input that is not in the one named.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

/// Whose wire shapes a request and its answer use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Native,
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Ollama,
    Mcp,
}

impl Format {
    pub(super) const ALL: [Self; 7] = [
        Self::Native,
        Self::Openai,
        Self::OpenaiResponses,
        Self::Anthropic,
        Self::Gemini,
        Self::Ollama,
        Self::Mcp,
    ];
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        let name = text.trim().replace('_', "-");
        Self::ALL
            .into_iter()
            .find(|format| format.to_string().eq_ignore_ascii_case(&name))
            .ok_or_else(|| {
                let known = Self::ALL.map(|format| format.to_string()).join(", ");
                FormatError::new(format!("unknown format {text:?}: use one of {known}"))
            })
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

/// A fault of the calling program, worded for its author.
#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct FormatError {
    detail: String,
}

impl FormatError {
    pub(super) fn new(detail: impl Into<String>) -> Self {
        Self {
            detail: detail.into(),
        }
    }

    pub(super) fn looks_like(found: Format, asked: Format) -> Self {
        Self::new(format!(
            "this looks like the {found} format, not {asked}: send it with ?format={found}"
        ))
    }

    /// Says where in the body the fault is.
    pub(super) fn at(self, place: impl fmt::Display) -> Self {
        Self::new(format!("{place}: {self}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip_in_any_letter_case() {
        for format in Format::ALL {
            assert_eq!(
                format.to_string().to_uppercase().parse::<Format>().unwrap(),
                format
            );
        }
        assert_eq!(Format::OpenaiResponses.to_string(), "openai-responses");
    }

    #[test]
    fn an_unknown_name_is_answered_with_the_known_ones() {
        let error = serde_json::from_str::<Format>("\"claude\"")
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("\"claude\"") && error.contains("anthropic, gemini"),
            "{error}"
        );
    }
}
