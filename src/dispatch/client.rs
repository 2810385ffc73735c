//! The outgoing HTTP clients: no redirects, no proxy, no retries of their own.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, redirect, retry};

use super::AllowList;
use crate::config::tls;

/// Below the time after which common servers close an idle connection (uvicorn and Node: 5 s,
/// gunicorn: 2 s). A request that races such a close cannot be told from one that ran.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Built on first use, since reading the CA certificates would delay the start.
pub struct Clients {
    pub allow_list: AllowList,
    pooled: OnceLock<Result<Client, String>>,
    fresh: OnceLock<Result<Client, String>>,
}

impl Clients {
    pub fn new(allow_list: AllowList) -> Self {
        Self {
            allow_list,
            pooled: OnceLock::new(),
            fresh: OnceLock::new(),
        }
    }

    pub fn pooled(&self) -> Result<&Client, String> {
        self.pooled
            .get_or_init(|| self.build(usize::MAX))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Opens a connection for each request.
    pub fn fresh(&self) -> Result<&Client, String> {
        self.fresh
            .get_or_init(|| self.build(0))
            .as_ref()
            .map_err(Clone::clone)
    }

    fn build(&self, idle_per_host: usize) -> Result<Client, String> {
        Client::builder()
            .tls_backend_preconfigured(tls::client_config().map_err(|error| error.to_string())?)
            .dns_resolver(self.allow_list.clone())
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(idle_per_host)
            .user_agent(concat!("toolgate/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(cause)
    }
}

/// The root cause of `error`, without the URL, whose path or query may be a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
