//! Where each of a tool's arguments goes.

use std::sync::Arc;

use hyper::header::{HeaderName, HeaderValue};

use super::{Body, Layout, Routes, Style, Template};
use crate::model::Method;

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Path,
    Query,
    Header(HeaderName),
    Cookie,
}

impl Location {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header(_) => "header",
            Self::Cookie => "cookie",
        }
    }
}

#[derive(Debug)]
pub struct Parameter {
    /// What the model calls it.
    pub argument: String,
    /// What the API calls it.
    pub name: String,
    pub location: Location,
    pub style: Style,
    pub is_required: bool,
}

#[derive(Debug)]
pub struct Operation {
    pub method: Method,
    pub target: Template,
    /// With one in the path for each variable of `target`.
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// Whether arguments that are no parameter are sent as the query or the body, or are refused.
    pub takes_others: bool,
    /// Keys of the query and the cookies that stand for credentials, besides those of `target`.
    pub credential_keys: Vec<String>,
    pub accept: Option<HeaderValue>,
    /// The paths of the whole API.
    pub routes: Arc<Routes>,
}

impl Operation {
    pub(super) fn by_hand(method: Method, target: Template) -> Self {
        let parameter = |name: &str| Parameter {
            argument: name.to_owned(),
            name: name.to_owned(),
            location: Location::Path,
            style: Style::new(Layout::Plain, false),
            is_required: true,
        };
        Self {
            method,
            parameters: target.variables().map(parameter).collect(),
            target,
            body: None,
            takes_others: true,
            credential_keys: Vec::new(),
            accept: None,
            routes: Arc::default(),
        }
    }
}
