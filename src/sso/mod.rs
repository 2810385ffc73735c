//! Single sign-on: who an issuer says that a caller is. What it may do is for `identity` to say, so
//! nothing here outdates when the mapping changes.

mod fetch;
mod issuer;
mod sign_in;
mod signatures;
mod token;

use std::sync::Arc;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use issuer::{Issuer, SigningKey};
pub use sign_in::{Attempt, SignIn, SignInError, new_secret};
pub use token::{TokenError, is_jwt};

use crate::config::Settings;
use crate::identity::{MappedSubject, TokenDigest};
use crate::model::{Subject, Timestamp, sha256};
use crate::runtime::Tasks;
use crate::store::{Store, StoreError};

/// For the tokens that have been verified.
const CACHE_BYTES: u64 = 16 * 1024 * 1024;
/// Counted for each, besides its groups.
const TOKEN_BYTES: usize = 1024;
const UNUSED_TOKEN_TIME: Duration = Duration::from_secs(60 * 60);

/// A bearer token that has been verified.
pub struct Bearer {
    pub subject: MappedSubject,
    key: Arc<SigningKey>,
    expires_at: Timestamp,
}

pub struct Sso {
    provider: Arc<Issuer>,
    further_issuers: Vec<Arc<Issuer>>,
    tokens: Cache<TokenDigest, Arc<Bearer>>,
    /// None if only bearer tokens are accepted.
    pub sign_in: Option<SignIn>,
    pub session_ms: u64,
    store: Arc<Store>,
}

impl Sso {
    /// None unless it is configured. It does not wait for any issuer.
    pub fn start(settings: &Settings, store: &Arc<Store>, tasks: &Tasks) -> Option<Self> {
        let oidc = settings.oidc.as_ref()?;
        signatures::install();
        let provider = Issuer::new(oidc.provider(), oidc.client_id.is_some());
        let further = oidc.further_issuers();
        let weigh = |_: &TokenDigest, bearer: &Arc<Bearer>| {
            let groups = bearer.subject.subject.member_of.iter();
            let bytes: usize = groups.map(|it| it.len() + size_of::<String>()).sum();
            u32::try_from(TOKEN_BYTES + bytes).unwrap_or(u32::MAX)
        };
        let sso = Self {
            sign_in: SignIn::new(oidc, &provider, &settings.inbox_url()),
            provider,
            further_issuers: further.map(|it| Issuer::new(it.clone(), false)).collect(),
            tokens: Cache::builder()
                .eviction_policy(EvictionPolicy::lru())
                .weigher(weigh)
                .max_capacity(CACHE_BYTES)
                .time_to_idle(UNUSED_TOKEN_TIME)
                .build(),
            session_ms: oidc.session_ms.get(),
            store: Arc::clone(store),
        };
        let period = Duration::from_millis(oidc.refresh_ms.get().into());
        for issuer in sso.issuers() {
            tasks.spawn_until_draining(Arc::clone(issuer).keep_current(period));
        }
        Some(sso)
    }

    fn issuers(&self) -> impl Iterator<Item = &Arc<Issuer>> {
        std::iter::once(&self.provider).chain(&self.further_issuers)
    }

    /// Where a client can get a bearer token: the provider, spelt as it spells itself.
    pub fn authorization_server(&self) -> Option<String> {
        let (settings, metadata) = (&self.provider.settings, self.provider.metadata.load());
        let issuer = metadata.as_ref().map_or(&settings.issuer, |it| &it.issuer);
        settings.audience.is_some().then(|| issuer.clone())
    }

    /// A token that has been verified, and is still good.
    pub fn known(&self, digest: &TokenDigest) -> Option<Arc<Bearer>> {
        let bearer = self.tokens.get(digest)?;
        (Timestamp::now() < bearer.expires_at && !bearer.key.is_withdrawn()).then_some(bearer)
    }

    pub async fn verify(&self, token: &[u8]) -> Result<Arc<Bearer>, TokenError> {
        let digest = TokenDigest::of(token);
        if let Some(bearer) = self.known(&digest) {
            return Ok(bearer);
        }
        let id = token::claimed_issuer(token)?;
        let issuer = self.issuers().find(|issuer| issuer.settings.id() == id);
        let issuer = issuer.ok_or(TokenError::Issuer)?;
        let audience = issuer.settings.audience.as_ref();
        let verified = token::verify(token, issuer, audience.ok_or(TokenError::Issuer)?).await?;
        if Arc::ptr_eq(issuer, &self.provider) && self.may_be_id_token(&verified) {
            return Err(TokenError::IdToken);
        }
        let subject = verified.claims.subject(&issuer.settings, true)?;
        tracing::debug!(subject = subject.name(), "a token was verified");
        let bearer = Arc::new(Bearer {
            subject: subject.into(),
            key: verified.key,
            expires_at: verified.expires_at,
        });
        self.tokens.insert(digest, Arc::clone(&bearer));
        Ok(bearer)
    }

    /// Some providers add an API's audience to the ID tokens of its clients.
    fn may_be_id_token(&self, token: &token::Verified) -> bool {
        let kind = token.header.typ.as_deref().unwrap_or_default();
        let audiences = token.claims.list("aud").unwrap_or_default();
        !kind.to_ascii_lowercase().ends_with("at+jwt")
            && (self.sign_in.as_ref()).is_some_and(|it| audiences.contains(&&*it.client_id))
    }

    /// Returns the cookie's value, of which only a digest is stored.
    pub async fn begin_session(&self, subject: &Subject) -> Result<String, SignInError> {
        let cookie = new_secret()?;
        (self.store)
            .insert_session(&session_id(&cookie), subject, self.session_ms)
            .await?;
        tracing::info!(person = subject.name(), "signed in");
        Ok(cookie)
    }

    pub async fn session(&self, cookie: &str) -> Result<Option<Subject>, StoreError> {
        self.store.session(&session_id(cookie)).await
    }

    /// Ends all of that person's sessions, in every browser.
    pub async fn sign_out(&self, cookie: &str) -> Result<(), StoreError> {
        if let Some(subject) = self.session(cookie).await? {
            self.store.delete_sessions_of(&subject).await?;
            tracing::info!(person = subject.name(), "signed out");
        }
        Ok(())
    }
}

fn session_id(cookie: &str) -> String {
    hex::encode(sha256(cookie))
}
