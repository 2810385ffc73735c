//! What an issuer publishes, kept current. What was last read stays in force while it is down.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::fetch::{self, FetchError, endpoint, quoted};
use crate::config::{self, read_text};

/// Between two readings that requests ask for, since anyone can make up a key's id. Also between
/// two tries while the issuer is down.
const PAUSE: Duration = Duration::from_secs(5);
/// How long a request waits for a reading.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_KEYS: usize = 100;

/// The discovery document.
#[derive(Deserialize)]
pub struct Metadata {
    pub issuer: String,
    jwks_uri: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub userinfo_endpoint: Option<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct KeySet {
    /// Each is read apart, so that one of an unknown kind spoils no other.
    keys: Vec<Value>,
}

pub struct SigningKey {
    jwk: Jwk,
    pub key: DecodingKey,
    is_withdrawn: AtomicBool,
}

impl SigningKey {
    fn read(value: Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(value).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok()?;
        let signs =
            (jwk.common.public_key_use.as_ref()).is_none_or(|it| *it == PublicKeyUse::Signature);
        (signs && key.family() != AlgorithmFamily::Hmac).then(|| Self {
            jwk,
            key,
            is_withdrawn: AtomicBool::new(false),
        })
    }

    /// Whether a token with that header names this key, or names none.
    pub fn is_named_by(&self, header: &Header) -> bool {
        header.kid.is_none() || header.kid == self.jwk.common.key_id
    }

    pub fn allows(&self, header: &Header) -> bool {
        self.key.family() == header.alg.family()
            && (self.jwk.common.key_algorithm).is_none_or(|own| own == header.alg.into())
    }

    /// Whether the issuer has stopped publishing it.
    pub fn is_withdrawn(&self) -> bool {
        self.is_withdrawn.load(Ordering::Relaxed)
    }
}

pub struct Issuer {
    pub settings: config::Issuer,
    /// Whether people sign in here, which takes discovery even if the keys are elsewhere.
    has_sign_in: bool,
    pub metadata: ArcSwapOption<Metadata>,
    pub keys: ArcSwap<Vec<Arc<SigningKey>>>,
    is_failing: AtomicBool,
    /// Held during a reading. It has the end of the last one that a request asked for.
    turn: Arc<Mutex<Option<Instant>>>,
}

impl Issuer {
    pub fn new(settings: config::Issuer, has_sign_in: bool) -> Arc<Self> {
        Arc::new(Self {
            settings,
            has_sign_in,
            metadata: ArcSwapOption::empty(),
            keys: ArcSwap::default(),
            is_failing: AtomicBool::new(false),
            turn: Arc::default(),
        })
    }

    pub async fn keep_current(self: Arc<Self>, period: Duration) {
        loop {
            let turn = self.turn.lock().await;
            self.refresh().await;
            drop(turn);
            let is_failing = self.is_failing.load(Ordering::Relaxed);
            sleep(if is_failing {
                period.min(PAUSE)
            } else {
                period
            })
            .await;
        }
    }

    /// Reads again for a request, unless `is_there` holds by its turn, or another has just asked.
    /// False if what is known may be out of date.
    pub async fn look_again(self: &Arc<Self>, is_there: impl Fn() -> bool) -> bool {
        let look = async {
            let mut turn = Arc::clone(&self.turn).lock_owned().await;
            if !is_there() && turn.is_none_or(|at| at.elapsed() >= PAUSE) {
                let issuer = Arc::clone(self);
                // A task of its own, or a client that hangs up would get around the pause.
                let reading = tokio::spawn(async move {
                    issuer.refresh().await;
                    *turn = Some(Instant::now());
                });
                let _ = reading.await;
            }
        };
        timeout(PATIENCE, look).await.is_ok() && !self.is_failing.load(Ordering::Relaxed)
    }

    /// Only a change of its health is logged.
    async fn refresh(&self) {
        let (result, issuer) = (self.read().await, self.settings.id());
        let was_failing = self.is_failing.swap(result.is_err(), Ordering::Relaxed);
        match (result, was_failing) {
            (Err(error), false) => tracing::warn!(issuer, %error, "an issuer cannot be read"),
            (Ok(()), true) => tracing::info!(issuer, "an issuer is answering again"),
            _ => {}
        }
    }

    async fn read(&self) -> Result<(), FetchError> {
        let settings = &self.settings;
        let client = fetch::client(settings.ca_file.as_deref())?;
        let address = match (&settings.jwks_file, &settings.jwks_url) {
            (None, None) => self.discover(&client).await?.jwks_uri.clone(),
            (_, given) => given.clone(),
        };
        let set = match &settings.jwks_file {
            Some(path) => serde_json::from_str(&read_text(path)?)
                .map_err(|_| FetchError::Unusable("jwks_file holds no JSON key set".into()))?,
            None => {
                fetch::json(self.get(&client, endpoint("jwks_uri", address.as_deref())?)?).await?
            }
        };
        self.replace_keys(set)?;
        if self.has_sign_in && (settings.jwks_file.is_some() || settings.jwks_url.is_some()) {
            self.discover(&client).await?;
        }
        Ok(())
    }

    fn get(&self, client: &Client, url: Url) -> Result<RequestBuilder, FetchError> {
        Ok(match &self.settings.token_file {
            Some(path) => client.get(url).bearer_auth(read_text(path)?.trim()),
            None => client.get(url),
        })
    }

    async fn discover(&self, client: &Client) -> Result<Arc<Metadata>, FetchError> {
        let address = format!("{}/.well-known/openid-configuration", self.settings.id());
        let request = self.get(client, endpoint("issuer", Some(&address))?)?;
        let metadata: Arc<Metadata> = fetch::json(request).await?;
        if metadata.issuer.trim_end_matches('/') != self.settings.id() {
            let other = quoted(&metadata.issuer);
            return Err(FetchError::Unusable(format!("it calls itself {other}")));
        }
        self.metadata.store(Some(Arc::clone(&metadata)));
        Ok(metadata)
    }

    fn replace_keys(&self, set: KeySet) -> Result<(), FetchError> {
        let old = self.keys.load_full();
        let kept = |key: SigningKey| {
            let same = old.iter().find(|known| known.jwk == key.jwk);
            same.cloned().unwrap_or_else(|| Arc::new(key))
        };
        let usable = set.keys.into_iter().filter_map(SigningKey::read);
        let new: Arc<Vec<_>> = Arc::new(usable.take(MAX_KEYS).map(kept).collect());
        self.keys.store(Arc::clone(&new));
        for key in old.iter() {
            let is_kept = new.iter().any(|other| Arc::ptr_eq(key, other));
            key.is_withdrawn.store(!is_kept, Ordering::Relaxed);
        }
        match new.is_empty() {
            true => Err(FetchError::Unusable("it has no public signing key".into())),
            false => Ok(()),
        }
    }
}
