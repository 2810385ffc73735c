//! The languages that a tool file may be written in.

use std::path::Path;

use serde_json::Value;

use super::locate;
use crate::config::{ParseError, parse_json, parse_toml, parse_yaml};
use crate::schema::{JsonError, read_value};

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error(transparent)]
    Parse(#[from] ParseError),
    #[error(transparent)]
    StrictJson(#[from] JsonError),
}

#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    Yaml,
    Toml,
}

impl Syntax {
    pub fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "yaml" | "yml" => Some(Self::Yaml),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    pub fn parse(self, text: &str) -> Result<Value, SyntaxError> {
        Ok(match self {
            Self::Json => {
                // The strict reader finds repeated keys, but its syntax errors quote the text,
                // which may hold a secret.
                parse_json(text)?;
                read_value(text)?
            }
            Self::Yaml => parse_yaml(text)?,
            Self::Toml => parse_toml(text)?,
        })
    }

    /// The line of the value at `path`.
    pub fn line_of(self, text: &str, path: &[String]) -> Option<usize> {
        match self {
            Self::Json => locate::in_json(text, path),
            Self::Yaml => locate::in_yaml(text, path),
            Self::Toml => locate::in_toml(text, path),
        }
    }
}
