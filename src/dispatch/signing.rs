//! Standard Webhooks: the `webhook-*` headers, with a `v1` signature.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use sha2::Sha256;

use crate::config::Secret;
use crate::model::Timestamp;

const ID: HeaderName = HeaderName::from_static("webhook-id");
const TIMESTAMP: HeaderName = HeaderName::from_static("webhook-timestamp");
const SIGNATURE: HeaderName = HeaderName::from_static("webhook-signature");

pub struct Signer(Hmac<Sha256>);

impl Signer {
    pub fn new(secret: &Secret) -> Result<Self, &'static str> {
        let encoded = secret
            .expose()
            .strip_prefix("whsec_")
            .unwrap_or(secret.expose());
        let key = STANDARD_PAD_INDIFFERENT
            .decode(encoded)
            .ok()
            .filter(|key| !key.is_empty());
        key.and_then(|key| Hmac::new_from_slice(&key).ok())
            .map(Self)
            .ok_or("expected `whsec_` and a key in base64")
    }

    fn sign(&self, id: &str, timestamp: &str, body: &str) -> String {
        let mut mac = self.0.clone();
        for part in [id, ".", timestamp, ".", body] {
            mac.update(part.as_bytes());
        }
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}

/// Gives `request` a JSON `body` and the headers of the message `id`.
pub fn seal(
    mut request: RequestBuilder,
    signer: Option<&Signer>,
    id: &str,
    body: String,
) -> RequestBuilder {
    let timestamp = (Timestamp::now().0 / 1000).to_string();
    if let Some(signer) = signer {
        request = request.header(SIGNATURE, signer.sign(id, &timestamp, &body));
    }
    request
        .header(ID, id)
        .header(TIMESTAMP, timestamp)
        .header(CONTENT_TYPE, HeaderValue::from_static("application/json"))
        .body(body)
}
