//! The authorization code flow, with PKCE.
//!
//! Nothing is stored until someone has signed in. The state, the nonce and the verifier all follow
//! from a secret in the browser's cookie, so any replica can finish what another began, and only
//! for that browser.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use ring::hmac;
use ring::rand::{self, SystemRandom};
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;
use url::Url;

use super::fetch::{self, FetchError, endpoint};
use super::issuer::{Issuer, Metadata};
use super::token::{self, Claims, TokenError};
use crate::config::{Oidc, Secret};
use crate::model::{IdKind, Subject, sha256};
use crate::store::StoreError;

/// Anyone can make the gate try a code, so only this many are tried at once.
const EXCHANGES: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("the provider cannot be read")]
    ProviderDown,
    #[error("too many are signing in at once")]
    Busy,
    #[error("the system gives no random bytes")]
    NoRandomness,
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("in the provider's answer, {0}")]
    Token(#[from] TokenError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A random value for a cookie.
pub fn new_secret() -> Result<String, SignInError> {
    let bytes = rand::generate::<[u8; 32]>(&SystemRandom::new());
    Ok(hex::encode(
        bytes.map_err(|_| SignInError::NoRandomness)?.expose(),
    ))
}

/// One try at signing in, by one browser.
pub struct Attempt {
    key: hmac::Key,
    salt: String,
    /// The id of the call to open afterwards, or nothing. No other address can be returned to.
    pub call: String,
}

impl Attempt {
    pub fn begin(browser_secret: &str, call: &str) -> Result<Self, SignInError> {
        Ok(Self::new(browser_secret, &new_secret()?[..32], call))
    }

    /// None unless this browser began it.
    pub fn resume(browser_secret: &str, state: &str) -> Option<Self> {
        let mut parts = state.split('.');
        let attempt = Self::new(browser_secret, parts.next()?, parts.next()?);
        bool::from(attempt.state().as_bytes().ct_eq(state.as_bytes())).then_some(attempt)
    }

    fn new(browser_secret: &str, salt: &str, call: &str) -> Self {
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, browser_secret.as_bytes()),
            salt: salt.to_owned(),
            call: if IdKind::Call.accepts(call) { call } else { "" }.to_owned(),
        }
    }

    fn derive(&self, purpose: &str) -> String {
        let input = format!("{purpose}.{}.{}", self.salt, self.call);
        URL_SAFE_NO_PAD.encode(hmac::sign(&self.key, input.as_bytes()))
    }

    fn state(&self) -> String {
        format!("{}.{}.{}", self.salt, self.call, self.derive("state"))
    }
}

#[derive(Deserialize)]
struct Tokens {
    id_token: Secret,
    access_token: Option<Secret>,
}

/// The gate as the provider's client.
pub struct SignIn {
    provider: Arc<Issuer>,
    pub client_id: String,
    client_secret: Option<Secret>,
    scope: String,
    redirect_uri: String,
    exchanges: Semaphore,
}

impl SignIn {
    pub(super) fn new(oidc: &Oidc, provider: &Arc<Issuer>, inbox_url: &str) -> Option<Self> {
        let further = oidc.scopes.iter().filter(|scope| *scope != "openid");
        Some(Self {
            provider: Arc::clone(provider),
            client_id: oidc.client_id.clone()?,
            client_secret: oidc.client_secret.clone(),
            scope: further.fold("openid".into(), |all, scope| format!("{all} {scope}")),
            redirect_uri: format!("{inbox_url}/callback"),
            exchanges: Semaphore::new(EXCHANGES),
        })
    }

    async fn metadata(&self) -> Result<Arc<Metadata>, SignInError> {
        let is_there = || self.provider.metadata.load().is_some();
        if !is_there() {
            self.provider.look_again(is_there).await;
        }
        (self.provider.metadata.load_full()).ok_or(SignInError::ProviderDown)
    }

    /// Where to send the browser.
    pub async fn authorization_url(&self, attempt: &Attempt) -> Result<Url, SignInError> {
        let address = &self.metadata().await?.authorization_endpoint;
        let mut url = endpoint("authorization_endpoint", address.as_deref())?;
        let challenge = URL_SAFE_NO_PAD.encode(sha256(attempt.derive("verifier")));
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", &self.scope),
            ("state", &attempt.state()),
            ("nonce", &attempt.derive("nonce")),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// Who the provider says has come back with `code`.
    pub async fn redeem(&self, attempt: &Attempt, code: &str) -> Result<Subject, SignInError> {
        let _turn = (self.exchanges.try_acquire()).map_err(|_| SignInError::Busy)?;
        let (metadata, settings) = (self.metadata().await?, &self.provider.settings);
        let client = fetch::client(settings.ca_file.as_deref())?;
        let request = self.token_request(&client, &metadata, attempt, code)?;
        let tokens: Tokens = fetch::json(request).await?;
        let id_token = tokens.id_token.expose().as_bytes();
        let verified = token::verify(id_token, &self.provider, &self.client_id).await?;
        let mut claims = verified.claims;
        if claims.text("nonce") != Some(&attempt.derive("nonce")) {
            return Err(TokenError::Claim("nonce".into()).into());
        }
        if claims.text("azp").is_some_and(|it| it != self.client_id) {
            return Err(TokenError::Claim("azp".into()).into());
        }
        // Many providers keep the ID token small, and tell the rest when asked.
        if (claims.list(&settings.groups_claim).is_none() || claims.text("name").is_none())
            && let (Some(address), Some(token)) = (&metadata.userinfo_endpoint, tokens.access_token)
            && let Err(error) = add_user_info(&mut claims, &client, address, &token).await
        {
            tracing::warn!(%error, "only the ID token's claims count for a sign-in");
        }
        Ok(claims.subject(settings, false)?)
    }

    fn token_request(
        &self,
        client: &Client,
        metadata: &Metadata,
        attempt: &Attempt,
        code: &str,
    ) -> Result<RequestBuilder, FetchError> {
        let url = endpoint("token_endpoint", metadata.token_endpoint.as_deref())?;
        let mut request = client.post(url);
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect_uri),
            ("code_verifier", &attempt.derive("verifier")),
        ]);
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        match self.client_secret.as_ref().map(Secret::expose) {
            Some(secret) if takes_basic => {
                let encoded = |text: &str| {
                    String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()))
                };
                request = request.basic_auth(encoded(&self.client_id), Some(encoded(secret)));
            }
            secret => {
                form.append_pair("client_id", &self.client_id);
                form.extend_pairs(secret.map(|secret| ("client_secret", secret)));
            }
        }
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        Ok(request.body(form.finish()))
    }
}

async fn add_user_info(
    claims: &mut Claims,
    client: &Client,
    address: &str,
    access_token: &Secret,
) -> Result<(), FetchError> {
    let request = client.get(endpoint("userinfo_endpoint", Some(address))?);
    let mut more: Claims = fetch::json(request.bearer_auth(access_token.expose())).await?;
    if more.text("sub") != claims.text("sub") {
        return Err(FetchError::Unusable(
            "userinfo is of another subject".into(),
        ));
    }
    // That holds only for the address beside it.
    if (claims.text("email")).is_some_and(|own| more.text("email") != Some(own)) {
        more.0.shift_remove("email_verified");
    }
    for (name, value) in more.0 {
        claims.0.entry(name).or_insert(value);
    }
    Ok(())
}
