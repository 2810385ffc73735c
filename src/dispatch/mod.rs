//! Getting a call to its executor: who may be reached, and what came of it.

mod addresses;
mod attempt;
mod client;
mod delivery;
mod destination;
mod exchange;
mod headers;
mod mcp;
mod receiver;
mod redaction;
pub mod rest;
mod retry_after;
mod signing;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

pub use addresses::AllowList;
pub use attempt::Attempted;
pub use client::{Clients, OWN_NAME, cause};
pub use delivery::not_sent;
pub use destination::DestinationError;
pub use headers::{is_open_header, is_same_header};
pub use mcp::{
    Connection, ConnectionState, Endpoint, EndpointError, Listing, McpError, McpServer, Opening,
    Unusable, lacks_program,
};
pub use receiver::{DeliveryError, Receiver};
pub use signing::weak_secret_warning;
pub use webhook::{Webhook, WebhookSettings};

use attempt::Attempt;
use exchange::Exchange;
use rest::Rest;

use crate::config::Settings;
use crate::model::{CallError, CallbackToken, ErrorCode, Wording};
use crate::runtime::{Account, Budget, Stage};

/// Where a tool's calls go.
pub enum Target {
    Webhook(Box<Webhook>),
    Rest(Box<Rest>),
    /// A server, and its own name for the tool.
    Mcp(Arc<McpServer>, String),
    /// A stored executor that today's settings do not allow, and why.
    Refused(String),
}

impl Target {
    pub fn timeout(&self) -> Duration {
        match self {
            Self::Webhook(webhook) => webhook.timeout,
            Self::Rest(rest) => rest.timeout,
            Self::Mcp(server, _) => server.timeout,
            Self::Refused(_) => Duration::from_secs(1),
        }
    }

    pub fn calls_back(&self) -> bool {
        matches!(self, Self::Webhook(webhook) if webhook.callback_base.is_some())
    }

    async fn send(&self, exchange: &Exchange<'_>, token: Option<&CallbackToken>) -> Attempt {
        match self {
            Self::Webhook(webhook) => webhook.send(exchange, token).await,
            Self::Rest(rest) => Box::pin(rest.send(exchange)).await,
            Self::Mcp(server, tool) => Box::pin(server.send(exchange, tool)).await,
            Self::Refused(why) => Attempt::NotSent(why.clone()),
        }
    }
}

pub struct Dispatcher {
    pub clients: Clients,
    budget: Arc<Budget>,
    reply_bytes: usize,
    wording: Wording,
}

impl Dispatcher {
    pub fn new(settings: &Settings, budget: Arc<Budget>) -> Self {
        Self {
            budget,
            clients: Clients::new(AllowList::new(&settings.executors)),
            reply_bytes: settings.limits.reply_bytes,
            wording: Wording::new(settings),
        }
    }

    fn reply_too_large(&self) -> CallError {
        let message = format!(
            "the reply is larger than the limit of {} bytes",
            self.reply_bytes
        );
        CallError::because(ErrorCode::OutputInvalid, message)
    }
}

/// A call that has been sent never loses its result to the budget.
fn reply_account(agent: &str) -> Account<'_> {
    Account::new(agent, Stage::Reply).patient()
}
