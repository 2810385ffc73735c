//! Verifies a JWT, and reads its claims.

use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::issuer::{Issuer, SigningKey};
use super::signatures;
use crate::config;
use crate::model::{Subject, Timestamp};

/// How far an issuer's clock may be ahead. An expiry gets no such grace.
const SKEW_MS: u64 = 60_000;
/// OpenID Connect's own limit.
const MAX_SUBJECT_BYTES: usize = 255;

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("the token is not a signed JWT")]
    Malformed,
    #[error("the token's algorithm is not accepted")]
    Algorithm,
    #[error("the token's issuer is not one whose tokens are accepted")]
    Issuer,
    #[error("the token is meant for another audience")]
    Audience,
    #[error("the token is meant for the inbox's client, as an ID token is; send an access token")]
    IdToken,
    #[error("the token is not signed by a key of its issuer")]
    Signature,
    #[error("the token has expired")]
    Expired,
    #[error("the token is not valid yet")]
    Early,
    #[error("the token has no valid `{0}` claim")]
    Claim(String),
    #[error("the keys of the token's issuer cannot be read at the moment")]
    IssuerDown,
}

impl From<jsonwebtoken::errors::Error> for TokenError {
    fn from(error: jsonwebtoken::errors::Error) -> Self {
        match error.into_kind() {
            ErrorKind::InvalidSignature => Self::Signature,
            ErrorKind::InvalidAlgorithm => Self::Algorithm,
            ErrorKind::InvalidIssuer => Self::Issuer,
            ErrorKind::InvalidAudience => Self::Audience,
            ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name) => {
                Self::Claim(name)
            }
            _ => Self::Malformed,
        }
    }
}

/// Whether `token` has the shape of one: a JSON object in base64, and two more parts.
pub fn is_jwt(token: &[u8]) -> bool {
    token.starts_with(b"e") && memchr::memchr_iter(b'.', token).count() == 2
}

#[derive(Deserialize)]
pub struct Claims(pub Map<String, Value>);

impl Claims {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// A claim that is text or a list of texts. Unless it is a claim's own name, `path` leads into
    /// objects by its dots.
    pub fn list(&self, path: &str) -> Option<Vec<&str>> {
        let nested = || {
            let mut steps = path.split('.');
            let first = self.0.get(steps.next()?)?;
            steps.try_fold(first, |value, step| value.get(step))
        };
        match self.0.get(path).or_else(nested)? {
            Value::String(text) => Some(vec![text]),
            Value::Array(items) => Some(items.iter().filter_map(Value::as_str).collect()),
            _ => None,
        }
    }

    /// The token's expiry, if it is valid now.
    fn valid_until(&self) -> Result<Timestamp, TokenError> {
        let time = |name: &str| {
            let seconds = self.0.get(name).and_then(Value::as_f64);
            let seconds = seconds.ok_or_else(|| TokenError::Claim(name.into()));
            seconds.map(|seconds| Timestamp((seconds * 1000.0) as i64))
        };
        let (now, expires_at) = (Timestamp::now(), time("exp")?);
        if expires_at <= now {
            return Err(TokenError::Expired);
        }
        if self.0.contains_key("nbf") && time("nbf")? > now.plus(SKEW_MS) {
            return Err(TokenError::Early);
        }
        Ok(expires_at)
    }

    pub fn subject(&self, issuer: &config::Issuer, is_bearer: bool) -> Result<Subject, TokenError> {
        let id = self.text("sub").filter(|id| id.len() <= MAX_SUBJECT_BYTES);
        let groups = self.list(&issuer.groups_claim).unwrap_or_default();
        let mut subject = Subject {
            issuer: issuer.id().to_owned(),
            id: id.ok_or_else(|| TokenError::Claim("sub".into()))?.into(),
            display_name: String::new(),
            member_of: groups.into_iter().map(String::from).collect(),
            is_bearer,
        };
        let mut names = ["name", "preferred_username", "email"].into_iter();
        let is_verified = self.0.get("email_verified") == Some(&Value::Bool(true));
        subject.show_as(
            names.find_map(|claim| self.text(claim)),
            self.text("email").filter(|_| is_verified),
        );
        Ok(subject)
    }
}

pub struct Verified {
    pub header: Header,
    pub claims: Claims,
    pub key: Arc<SigningKey>,
    pub expires_at: Timestamp,
}

/// Whom a token says it is from. That only chooses the keys to try.
pub fn claimed_issuer(token: &[u8]) -> Result<String, TokenError> {
    let claims: Claims = jsonwebtoken::dangerous::insecure_decode_claims(token)?;
    let issuer = claims.text("iss");
    let issuer = issuer.ok_or_else(|| TokenError::Claim("iss".into()))?;
    Ok(issuer.trim_end_matches('/').to_owned())
}

pub async fn verify(
    token: &[u8],
    issuer: &Arc<Issuer>,
    audience: &str,
) -> Result<Verified, TokenError> {
    let header = jsonwebtoken::decode_header(token)?;
    if !signatures::is_supported(header.alg) {
        return Err(TokenError::Algorithm);
    }
    let id = issuer.settings.id();
    let mut rules = Validation::new(header.alg);
    rules.set_required_spec_claims(&["iss", "sub", "aud"]);
    rules.set_issuer(&[id, &format!("{id}/")]);
    rules.set_audience(&[audience]);
    // Left to `Claims`: with serde_json's exact numbers, the crate cannot read a time with a fraction.
    (rules.validate_exp, rules.validate_nbf) = (false, false);

    let tried = issuer.keys.load_full();
    match decode(token, &header, &tried, &rules) {
        Err(TokenError::Signature) => {}
        settled => return settled,
    }
    // The issuer may have a new key.
    let has_changed = || !Arc::ptr_eq(&tried, &issuer.keys.load());
    let is_current = issuer.look_again(has_changed).await;
    let keys = issuer.keys.load_full();
    if !is_current && !keys.iter().any(|key| key.is_named_by(&header)) {
        return Err(TokenError::IssuerDown);
    }
    decode(token, &header, &keys, &rules)
}

fn decode(
    token: &[u8],
    header: &Header,
    keys: &[Arc<SigningKey>],
    rules: &Validation,
) -> Result<Verified, TokenError> {
    for key in (keys.iter()).filter(|key| key.is_named_by(header) && key.allows(header)) {
        let data = match jsonwebtoken::decode::<Claims>(token, &key.key, rules) {
            Err(error) if *error.kind() == ErrorKind::InvalidSignature => continue,
            other => other?,
        };
        let expires_at = data.claims.valid_until()?;
        return Ok(Verified {
            header: data.header,
            claims: data.claims,
            key: Arc::clone(key),
            expires_at,
        });
    }
    Err(TokenError::Signature)
}
