//! One connection to an MCP server: over HTTP, or to a child process.

use std::sync::Arc;

use hyper::Uri;
use hyper::header::HeaderMap;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, NotificationContext, serve_client_with_lifecycle};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::process::Command;
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::command::command;
use super::error::{EndpointError, McpError};
use super::http::Http;
use super::intake::{Pauses, Unwritten};
use super::stdio::Child;
use super::task_tools::TaskTools;
use crate::config::Upstream;
use crate::dispatch::headers::header_map;
use crate::dispatch::{AllowList, Dispatcher};
use crate::runtime::Tasks;

/// rmcp's default of 16 would queue calls that `max_in_flight` has let through.
const MAX_REQUESTS: usize = 4096;

/// How a connection is opened.
pub enum Opening {
    /// Asks for the stateless version, and shakes hands if the server declines.
    Discovery,
    /// For older servers that exit at a method which they do not know.
    Handshake,
}

pub enum Endpoint {
    Url(Uri, HeaderMap),
    Command(Command),
}

impl Endpoint {
    pub fn new(upstream: &Upstream, allow_list: &AllowList) -> Result<Self, EndpointError> {
        match (&upstream.url, upstream.command.split_first()) {
            (Some(url), None) if upstream.env.is_empty() => Ok(Self::Url(
                allow_list
                    .parse(url.expose())
                    .map_err(|error| EndpointError::Destination(error.into()))?,
                header_map(&upstream.headers)
                    .map_err(|error| EndpointError::Destination(error.into()))?,
            )),
            (None, Some((program, arguments))) if upstream.headers.is_empty() => {
                Ok(Self::Command(command(upstream, program, arguments)))
            }
            _ => Err(EndpointError::Transport),
        }
    }

    /// `tasks` gets the work that lasts until the connection is closed and its process is gone.
    pub async fn connect(
        self,
        opening: Opening,
        dispatcher: &Dispatcher,
        tools_changed: Arc<Notify>,
        tasks: &Tasks,
    ) -> Result<Connection, McpError> {
        let client = Client { tools_changed };
        let lifecycle = match opening {
            Opening::Discovery => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::LATEST],
                legacy_version: None,
            },
            Opening::Handshake => ClientLifecycleMode::Initialize,
        };
        let (unwritten, mut pauses) = (Unwritten::default(), None);
        let task_tools = TaskTools::default();
        let service = match self {
            Self::Url(url, headers) => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.to_string());
                // The supervisor renews a session. rmcp would also send its calls again.
                config.reinit_on_expired_session = false;
                config.max_concurrent_requests = MAX_REQUESTS;
                config.custom_headers = headers
                    .iter()
                    .map(|(name, value)| (name.clone(), value.clone()))
                    .collect();
                let http = Http {
                    client: dispatcher.clients.for_mcp()?,
                    unwritten: unwritten.clone(),
                    task_tools: task_tools.clone(),
                    reply_bytes: dispatcher.reply_bytes,
                };
                let transport = StreamableHttpClientTransport::with_client(http, config);
                serve_client_with_lifecycle(client, transport, lifecycle).await
            }
            Self::Command(command) => {
                let transport = Child::spawn(
                    command,
                    dispatcher.reply_bytes,
                    unwritten.clone(),
                    &task_tools,
                )
                .map_err(McpError::Spawn)?;
                pauses = Some(transport.pauses.clone());
                serve_client_with_lifecycle(client, transport, lifecycle).await
            }
        }?;
        let (close, closed) = (CancellationToken::new(), CancellationToken::new());
        let connection = Connection {
            peer: service.peer().clone(),
            unwritten,
            task_tools,
            pauses,
            closed: closed.clone(),
            _close: close.clone().drop_guard(),
        };
        tasks.spawn(async move {
            let (stop, _closed) = (service.cancellation_token(), closed.drop_guard());
            let mut ended = std::pin::pin!(service.waiting());
            if close.run_until_cancelled(&mut ended).await.is_none() {
                stop.cancel();
                drop(ended.await);
            }
        });
        Ok(connection)
    }
}

/// Closes when it is dropped, so a call in flight keeps it open.
pub struct Connection {
    pub(super) peer: Peer<RoleClient>,
    pub(super) unwritten: Unwritten,
    pub(super) task_tools: TaskTools,
    /// None over HTTP, where no reply waits behind another.
    pub(super) pauses: Option<Pauses>,
    pub closed: CancellationToken,
    _close: DropGuard,
}

impl Connection {
    pub(super) fn is_open(&self) -> bool {
        !self.closed.is_cancelled() && !self.peer.is_transport_closed()
    }
}

/// Offers the server nothing: no roots, sampling or elicitation.
struct Client {
    tools_changed: Arc<Notify>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let gate = Implementation::new("toolgate", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), gate)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}
