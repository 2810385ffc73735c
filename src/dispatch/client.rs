//! The outgoing HTTP clients: no redirects, no proxy, and nothing sent twice.
//!
//! Webhooks use hyper's client directly, which costs less per request than reqwest around it.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tower::BoxError;
use tower::timeout::Timeout;
use tower::util::BoxCloneSyncService;

use super::{AllowList, McpError};
use crate::config::tls;

/// Below the time after which common servers close an idle connection (uvicorn and Node: 5 s,
/// gunicorn: 2 s). A request that races such a close cannot be told from one that ran.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// So that a NAT does not forget a long, silent call.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// A pooled connection copies each request into a buffer that it keeps, so larger ones go apart.
pub const POOLED_BODY_BYTES: usize = 256 * 1024;

pub const OWN_NAME: HeaderValue =
    HeaderValue::from_static(concat!("toolgate/", env!("CARGO_PKG_VERSION")));

type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;
type Client = hyper_util::client::legacy::Client<Connector, Full<Bytes>>;

/// Built on first use, since reading the CA certificates would delay the start.
pub struct Clients {
    pub allow_list: AllowList,
    pooled: OnceLock<Result<Client, rustls::Error>>,
    fresh: OnceLock<Result<Client, rustls::Error>>,
}

impl Clients {
    pub fn new(allow_list: AllowList) -> Self {
        Self {
            allow_list,
            pooled: OnceLock::new(),
            fresh: OnceLock::new(),
        }
    }

    pub fn pooled(&self) -> Result<&Client, rustls::Error> {
        self.pooled
            .get_or_init(|| self.build(usize::MAX))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Opens a connection for each request.
    pub fn fresh(&self) -> Result<&Client, rustls::Error> {
        self.fresh
            .get_or_init(|| self.build(0))
            .as_ref()
            .map_err(Clone::clone)
    }

    fn build(&self, idle_per_host: usize) -> Result<Client, rustls::Error> {
        let mut tcp = HttpConnector::new_with_resolver(self.allow_list.clone());
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE));
        // The inner limit is shared out among a name's addresses; the outer one covers TLS.
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = Timeout::new(
            HttpsConnector::from((tcp, tls::client_config()?)),
            CONNECT_TIMEOUT,
        );
        Ok(
            hyper_util::client::legacy::Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_TIMEOUT)
                .pool_max_idle_per_host(idle_per_host)
                // A plain write costs less than a vectored one, but see `POOLED_BODY_BYTES`.
                .http1_writev(idle_per_host == 0)
                .build(Connector::new(connector)),
        )
    }

    /// Like [`Self::fresh`], in the type that rmcp takes.
    pub fn for_mcp(&self) -> Result<reqwest::Client, McpError> {
        reqwest::Client::builder()
            .tls_backend_preconfigured(tls::client_config()?)
            .dns_resolver(self.allow_list.clone())
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            // A stale pooled connection would turn a call into `unknown`.
            .pool_max_idle_per_host(0)
            .user_agent(OWN_NAME)
            .build()
            .map_err(McpError::Client)
    }
}

/// The root cause of `error`.
pub fn cause(error: impl Error) -> String {
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| {
        (*error).source().map(|source| source as _)
    });
    chain.last().map(ToString::to_string).unwrap_or_default()
}
