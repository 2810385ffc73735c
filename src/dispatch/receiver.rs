//! One signed POST of a notification, through the same clients and allow-list as a call.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use url::Url;

use super::client::cause;
use super::signing::{Signer, seal};
use super::{AllowList, Clients};
use crate::config::Notification;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Receiver {
    url: Url,
    signer: Option<Signer>,
}

pub struct Undelivered {
    /// Holds neither the URL nor the receiver's words.
    pub why: String,
    /// The least time to wait; none if trying again cannot help.
    pub retry_after: Option<Duration>,
}

impl Receiver {
    /// An error opens with the name of the faulty field.
    pub fn new(settings: &Notification, allow_list: &AllowList) -> Result<Self, String> {
        let signer = settings.secret.as_ref().map(Signer::new).transpose();
        Ok(Self {
            url: allow_list
                .parse(settings.url.expose())
                .map_err(|fault| format!("url: {fault}"))?,
            signer: signer.map_err(|fault| format!("secret: {fault}"))?,
        })
    }

    pub async fn post(&self, clients: &Clients, id: &str, body: &str) -> Result<(), Undelivered> {
        let passing = |why| Undelivered {
            why,
            retry_after: Some(Duration::ZERO),
        };
        let request = clients.pooled().map_err(passing)?.post(self.url.clone());
        let response = seal(
            request.timeout(TIMEOUT),
            self.signer.as_ref(),
            id,
            body.to_owned(),
        )
        .send()
        .await
        .map_err(|error| passing(cause(error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let may_pass = status.is_server_error()
            || matches!(
                status,
                StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
            );
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Undelivered {
            why: format!("HTTP {}", status.as_u16()),
            retry_after: may_pass.then(|| Duration::from_secs(seconds.unwrap_or(0))),
        })
    }
}
