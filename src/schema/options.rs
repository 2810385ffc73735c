//! How a schema is to be read.

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

/// The draft of a schema that has no `$schema`.
#[derive(Clone, Copy, Debug, Hash, Eq, PartialEq, utoipa::ToSchema)]
pub enum Draft {
    #[schema(rename = "4")]
    Four,
    #[schema(rename = "6")]
    Six,
    #[schema(rename = "7")]
    Seven,
    #[schema(rename = "2019-09")]
    Y2019,
    #[schema(rename = "2020-12")]
    Y2020,
}

impl<'de> Deserialize<'de> for Draft {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)?
            .to_string()
            .trim_matches('"')
        {
            "4" => Ok(Self::Four),
            "6" => Ok(Self::Six),
            "7" => Ok(Self::Seven),
            "2019-09" => Ok(Self::Y2019),
            "2020-12" => Ok(Self::Y2020),
            _ => Err(D::Error::custom(
                r#"expected "4", "6", "7", "2019-09" or "2020-12""#,
            )),
        }
    }
}

impl From<Draft> for jsonschema::Draft {
    fn from(draft: Draft) -> Self {
        match draft {
            Draft::Four => Self::Draft4,
            Draft::Six => Self::Draft6,
            Draft::Seven => Self::Draft7,
            Draft::Y2019 => Self::Draft201909,
            Draft::Y2020 => Self::Draft202012,
        }
    }
}

#[derive(Clone, Copy, Debug, Hash, Eq, PartialEq, Default)]
pub struct Options {
    pub draft: Option<Draft>,
    /// Assert `format`.
    pub formats: bool,
    /// The schema describes a call's arguments, which are always an object.
    pub is_parameters: bool,
    /// Reject top-level keys that the schema does not name.
    pub reject_unknown: bool,
    /// Match only a value that has every property that the schema names.
    pub require_named: bool,
}
