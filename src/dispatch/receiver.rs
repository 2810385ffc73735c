//! One signed POST of a notification, through the same clients and allow-list as a call.

use std::convert::identity;
use std::time::Duration;

use hyper::StatusCode;
use hyper::header::HeaderMap;
use tokio::time::timeout;

use super::client::cause;
use super::destination::{Destination, DestinationError};
use super::retry_after::retry_after;
use super::{AllowList, Clients};
use crate::config::Notification;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Receiver(Destination);

/// No message holds the URL or the receiver's words.
#[derive(Debug, thiserror::Error)]
pub enum DeliveryError {
    #[error("{}", cause(.0))]
    Tls(#[from] rustls::Error),
    #[error("{}", cause(.0))]
    Request(#[from] hyper::http::Error),
    #[error("{}", cause(.0))]
    Connection(#[from] hyper_util::client::legacy::Error),
    #[error("no answer in time")]
    Timeout,
    #[error("HTTP {}", status.as_u16())]
    Status {
        status: StatusCode,
        retry_after: Duration,
    },
}

impl DeliveryError {
    /// The least time to wait before a retry; none if a retry cannot help.
    pub fn retry_after(&self) -> Option<Duration> {
        let Self::Status {
            status,
            retry_after,
        } = *self
        else {
            return Some(Duration::ZERO);
        };
        let is_temporary = status.is_server_error()
            || matches!(
                status,
                StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
            );
        is_temporary.then_some(retry_after)
    }
}

impl Receiver {
    pub fn new(settings: &Notification, allow_list: &AllowList) -> Result<Self, DestinationError> {
        let (url, secret) = (settings.url.expose(), settings.secret.as_ref());
        Destination::new(url, secret, HeaderMap::new(), allow_list).map(Self)
    }

    pub async fn post(&self, clients: &Clients, id: &str, body: &str) -> Result<(), DeliveryError> {
        let request = self.0.request(id, body.to_owned(), identity)?;
        let response = timeout(TIMEOUT, clients.pooled()?.request(request))
            .await
            .map_err(|_| DeliveryError::Timeout)??;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        Err(DeliveryError::Status {
            status,
            retry_after: retry_after(response.headers()).unwrap_or_default(),
        })
    }
}
