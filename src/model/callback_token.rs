//! The secret with which an executor reports the result of one call.

use ring::rand::{self, SystemRandom};
use subtle::ConstantTimeEq;

use super::sha256;

pub struct CallbackToken(String);

impl CallbackToken {
    /// None if the system gives no random bytes.
    pub fn generate() -> Option<Self> {
        let bytes: [u8; 32] = rand::generate(&SystemRandom::new()).ok()?.expose();
        Some(Self(hex::encode(bytes)))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// What is stored in its place.
    pub fn digest(&self) -> String {
        hex::encode(sha256(&self.0))
    }

    pub fn is_among(&self, digests: &[String]) -> bool {
        let own = self.digest();
        (digests.iter()).any(|digest| digest.as_bytes().ct_eq(own.as_bytes()).into())
    }
}

impl From<&[u8]> for CallbackToken {
    fn from(presented: &[u8]) -> Self {
        Self(String::from_utf8_lossy(presented).into_owned())
    }
}
