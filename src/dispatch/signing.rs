//! The `v1` signature of Standard Webhooks.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use ring::hmac::{Context, HMAC_SHA256, Key};

use crate::config::Secret;

/// The least that Standard Webhooks allows.
const MIN_KEY_BYTES: usize = 24;

fn decode(secret: &Secret) -> Option<Vec<u8>> {
    let text = secret.expose();
    let key = STANDARD_PAD_INDIFFERENT.decode(text.strip_prefix("whsec_").unwrap_or(text));
    key.ok().filter(|key| !key.is_empty())
}

/// For a key so short that one signed message could give it away.
pub fn weak_secret_warning(secret: &Secret) -> Option<String> {
    (decode(secret)?.len() < MIN_KEY_BYTES).then(|| {
        format!(
            "its key has fewer than {MIN_KEY_BYTES} bytes, so it may be guessed; \
             make one with `echo whsec_$(openssl rand -base64 32)`"
        )
    })
}

pub struct Signer(Key);

impl Signer {
    /// None if the secret is not a key in base64.
    pub fn new(secret: &Secret) -> Option<Self> {
        decode(secret).map(|key| Self(Key::new(HMAC_SHA256, &key)))
    }

    pub fn sign(&self, id: &str, timestamp: &str, body: &str) -> String {
        let mut mac = Context::with_key(&self.0);
        for part in [id, ".", timestamp, ".", body] {
            mac.update(part.as_bytes());
        }
        format!("v1,{}", STANDARD.encode(mac.sign()))
    }
}
