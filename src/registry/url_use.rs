//! Braces in an executor's URL that will not do what their author meant.

use crate::dispatch::rest::Template;
use crate::model::Executor;
use crate::schema::{Schema, Warning, quoted};

pub enum UrlUse {
    /// It has braces, but no `method` that would fill them.
    Unfilled,
    Filled(Vec<String>),
}

impl UrlUse {
    /// None for a URL without braces.
    pub fn of(executor: &Executor) -> Option<Self> {
        executor.url.contains(['{', '}']).then_some(())?;
        if executor.method.is_none() {
            return Some(Self::Unfilled);
        }
        let template = Template::of_url(&executor.url).ok()?;
        Some(Self::Filled(
            template.variables().map(String::from).collect(),
        ))
    }

    pub fn warnings(&self, parameters: &Schema) -> Vec<Warning> {
        let messages = match self {
            Self::Unfilled => vec![
                "its braces are sent as they are; to fill them from arguments, set executor.method"
                    .to_owned(),
            ],
            Self::Filled(names) => (names.iter().filter(|name| !parameters.has_property(name)))
                .map(|name| {
                    format!(
                        "it needs the argument {}, which `parameters` does not name",
                        quoted(name)
                    )
                })
                .collect(),
        };
        let path = || "/executor/url".to_owned();
        (messages.into_iter().map(|message| Warning {
            path: path(),
            message,
        }))
        .collect()
    }
}
