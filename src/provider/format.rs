//! The providers' formats and their names.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::FormatError;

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
    Bedrock,
}

impl Format {
    pub(super) const ALL: [Self; 8] = [
        Self::Native,
        Self::Openai,
        Self::OpenaiResponses,
        Self::Anthropic,
        Self::Gemini,
        Self::Ollama,
        Self::Mcp,
        Self::Bedrock,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Openai => "openai",
            Self::OpenaiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Mcp => "mcp",
            Self::Bedrock => "bedrock",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        let name = text.trim().replace('_', "-");
        Self::ALL
            .into_iter()
            .find(|format| format.name().eq_ignore_ascii_case(&name))
            .ok_or_else(|| FormatError::UnknownFormat(text.to_owned()))
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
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
            assert_eq!(serde_json::json!(format), format.name());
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
