//! Bearer tokens, which are kept and compared only as digests.

use std::hash::{Hash, Hasher};

use ring::rand::{self, SystemRandom};
use subtle::ConstantTimeEq;

use crate::model::sha256;

/// Lets an executor report the result of one call.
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

/// Compared in constant time.
#[derive(Eq)]
pub struct TokenDigest([u64; 4]);

impl TokenDigest {
    pub fn of(token: &[u8]) -> Self {
        let digest = sha256(token);
        let mut words = [0; 4];
        words
            .iter_mut()
            .zip(digest.as_ref().as_chunks().0)
            .for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
        Self(words)
    }
}

impl PartialEq for TokenDigest {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Hash for TokenDigest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0[0].hash(state);
    }
}
