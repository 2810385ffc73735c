//! Where an API's requests go.

use url::{Position, Url};

use crate::config::Api;
use crate::dispatch::rest::Rest;
use crate::dispatch::{AllowList, DestinationError};
use crate::model::{Completion, Executor, Method, WebhookBody};

#[derive(Debug, thiserror::Error)]
pub enum BaseError {
    #[error("base_url is required, since a document never chooses where credentials go")]
    Missing,
    #[error(
        "base_url: expected no query, fragment or braces; a key for the query goes into `query`"
    )]
    NotPlain,
    #[error("{}: {}", .0.field().replace("url", "base_url").replace('/', "."), .0)]
    Destination(#[from] DestinationError),
}

pub struct BaseUrl<'a> {
    api: &'a Api,
    origin: String,
    /// Without a closing slash.
    pub path: String,
    /// Whether it was written with no path at all, not even `/`.
    pub is_bare: bool,
}

impl<'a> BaseUrl<'a> {
    /// Checks the API's headers too.
    pub fn new(api: &'a Api, allow_list: &AllowList) -> Result<Self, BaseError> {
        let text = api.base_url.as_deref().ok_or(BaseError::Missing)?.trim();
        if text.contains(['?', '#', '{', '}']) {
            return Err(BaseError::NotPlain);
        }
        let executor = executor(api, Method::Get, text.to_owned());
        Rest::by_hand(&executor, Method::Get, allow_list)?;
        let url = Url::parse(text).map_err(|error| DestinationError::Url(error.into()))?;
        Ok(Self {
            api,
            origin: url[..Position::BeforePath].to_owned(),
            path: url.path().trim_end_matches('/').to_owned(),
            is_bare: url.path() == "/" && !text.ends_with('/'),
        })
    }

    pub fn executor(&self, method: Method, path: &str) -> Executor {
        executor(
            self.api,
            method,
            format!("{}{}{path}", self.origin, self.path),
        )
    }
}

fn executor(api: &Api, method: Method, url: String) -> Executor {
    Executor {
        url,
        method: Some(method),
        timeout_ms: api.timeout_ms,
        secret: None,
        headers: api.headers.clone(),
        body: WebhookBody::default(),
        forward_context: api.forward_context,
        completion: Completion::Reply,
    }
}
