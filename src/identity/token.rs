//! Bearer tokens, which are kept and compared only as digests.

use std::hash::{Hash, Hasher};

use subtle::ConstantTimeEq;

use crate::model::sha256;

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
