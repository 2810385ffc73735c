//! A small OpenID provider on loopback, which signs whatever a test asks for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode, Uri};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, KeyPair, RsaKeyPair, RsaPublicKeyComponents};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use crate::support::*;

pub const CLIENT_SECRET: &str = "s3cret/+ of the client";

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn now() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    since.unwrap().as_secs()
}

/// `changes` replace members, and a null removes one.
pub fn changed(mut object: Value, changes: &Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

pub enum Key {
    Rsa(RsaKeyPair),
    Curve(EcdsaKeyPair),
}

impl Key {
    /// ring cannot make one, so this was made for these tests.
    pub fn rsa() -> Self {
        Self::Rsa(RsaKeyPair::from_pkcs8(include_bytes!("test_key.pk8")).unwrap())
    }

    pub fn generate() -> Self {
        let (kind, random) = (
            &signature::ECDSA_P256_SHA256_FIXED_SIGNING,
            SystemRandom::new(),
        );
        let document = EcdsaKeyPair::generate_pkcs8(kind, &random).unwrap();
        Self::Curve(EcdsaKeyPair::from_pkcs8(kind, document.as_ref(), &random).unwrap())
    }

    pub fn public(&self) -> &[u8] {
        match self {
            Self::Rsa(pair) => pair.public_key().as_ref(),
            Self::Curve(pair) => pair.public_key().as_ref(),
        }
    }

    pub fn jwk(&self) -> Value {
        let kid = encode(Sha256::digest(self.public()));
        match self {
            Self::Rsa(pair) => {
                let RsaPublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
                json!({"kid": kid, "kty": "RSA", "alg": "RS256", "n": encode(n), "e": encode(e)})
            }
            Self::Curve(_) => {
                let (x, y) = self.public()[1..].split_at(32);
                json!({"kid": kid, "kty": "EC", "alg": "ES256", "crv": "P-256", "x": encode(x), "y": encode(y)})
            }
        }
    }

    /// A token's first two parts. `header` holds changes to the usual one.
    pub fn message(&self, header: &Value, claims: &Value) -> String {
        let jwk = self.jwk();
        let header = changed(json!({"alg": jwk["alg"], "kid": jwk["kid"]}), header);
        format!(
            "{}.{}",
            encode(header.to_string()),
            encode(claims.to_string())
        )
    }

    pub fn sign(&self, header: &Value, claims: &Value) -> String {
        let (message, random) = (self.message(header, claims), SystemRandom::new());
        let signature = match self {
            Self::Curve(pair) => encode(pair.sign(&random, message.as_bytes()).unwrap()),
            Self::Rsa(pair) => {
                let padding = match header["alg"].as_str() {
                    Some("RS512") => &signature::RSA_PKCS1_SHA512,
                    _ => &signature::RSA_PKCS1_SHA256,
                };
                let mut bytes = [0; 256];
                (pair.sign(padding, &random, message.as_bytes(), &mut bytes)).unwrap();
                encode(bytes)
            }
        };
        format!("{message}.{signature}")
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Health {
    #[default]
    Up,
    Down,
    Hanging,
}

#[derive(Default)]
pub struct State {
    url: String,
    /// The last one signs.
    pub keys: Vec<Key>,
    pub health: Health,
    /// What discovery and the keys ask for, as a cluster does.
    pub required_token: Option<&'static str>,
    pub key_readings: usize,
    pub user_info: Value,
    /// By code: the authorization request, and the claims of its ID token.
    codes: HashMap<String, (HashMap<String, String>, Value)>,
}

fn pairs(text: &str) -> HashMap<String, String> {
    form_urlencoded::parse(text.as_bytes())
        .into_owned()
        .collect()
}

impl State {
    fn answer(&mut self, path: &str, authorization: &str, body: &str) -> Option<Value> {
        let url = &self.url;
        let is_let_in =
            (self.required_token).is_none_or(|it| authorization == format!("Bearer {it}"));
        match path {
            "/.well-known/openid-configuration" if is_let_in => Some(json!({
                "issuer": url, "jwks_uri": format!("{url}/keys"), "authorization_endpoint": format!("{url}/auth?tenant=1"),
                "token_endpoint": format!("{url}/token"), "userinfo_endpoint": format!("{url}/me"),
            })),
            "/keys" if is_let_in => {
                self.key_readings += 1;
                let odd = [
                    json!({"kty": "AKP", "size": 1.5}),
                    json!({"kty": "oct", "k": encode("shared")}),
                ];
                Some(
                    json!({"keys": Vec::from_iter(odd.into_iter().chain(self.keys.iter().map(Key::jwk)))}),
                )
            }
            "/token" => self.redeem(authorization, &pairs(body)),
            "/me" if authorization == "Bearer opaque" => Some(self.user_info.clone()),
            _ => None,
        }
    }

    fn redeem(&mut self, authorization: &str, form: &HashMap<String, String>) -> Option<Value> {
        let (asked, claims) = self.codes.remove(&form["code"])?;
        let credentials = BASE64_STANDARD.encode("inbox:s3cret%2F%2B+of+the+client");
        let is_right = authorization == format!("Basic {credentials}")
            && form["redirect_uri"] == asked["redirect_uri"]
            && encode(Sha256::digest(&form["code_verifier"])) == asked["code_challenge"];
        let id_token = self.keys.last()?.sign(&json!({}), &claims);
        is_right.then(|| json!({"id_token": id_token, "access_token": "opaque", "expires_in": 60}))
    }
}

pub struct Provider {
    pub url: String,
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Provider {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let state = Arc::new(Mutex::new(State {
            keys: vec![Key::rsa()],
            ..State::default()
        }));
        let own = Arc::clone(&state);
        let serve = async move |uri: Uri, headers: HeaderMap, body: String| {
            let health = own.lock().unwrap().health;
            match health {
                Health::Hanging => return std::future::pending().await,
                Health::Down => return Err(StatusCode::BAD_GATEWAY),
                Health::Up => {}
            }
            let authorization = headers
                .get("authorization")
                .map_or("", |it| it.to_str().unwrap());
            let answer = own.lock().unwrap().answer(uri.path(), authorization, &body);
            answer
                .map(|it| it.to_string())
                .ok_or(StatusCode::BAD_REQUEST)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        let mut provider = Self {
            url: String::new(),
            address,
            state,
        };
        provider.move_to(format!("http://{}", provider.address));
        provider
    }

    pub fn move_to(&mut self, url: String) {
        self.state().url.clone_from(&url);
        self.url = url;
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Those of an agent's access token, with `changes`.
    pub fn claims(&self, changes: &Value) -> Value {
        let usual = json!({"iss": self.url, "sub": "bot", "aud": "gate", "exp": now() + 600, "groups": ["Agents"]});
        changed(usual, changes)
    }

    pub fn token(&self, changes: Value) -> String {
        let claims = self.claims(&changes);
        self.state().keys.last().unwrap().sign(&json!({}), &claims)
    }

    /// Signs someone in at `url`, and returns the path and query that their browser is sent to.
    pub fn authorize(&self, url: &str, claims: &Value) -> String {
        let query = url.strip_prefix(&format!("{}/auth?tenant=1&", self.url));
        let asked = pairs(query.unwrap_or_else(|| panic!("sent to {url}")));
        assert_eq!(asked["code_challenge_method"], "S256");
        let usual = self.claims(&json!({"aud": asked["client_id"], "nonce": asked["nonce"]}));
        let code = fastrand::u64(..).to_string();
        let back = format!(
            "/ui/callback?code={code}&state={}&session_state=x",
            asked["state"]
        );
        self.state()
            .codes
            .insert(code, (asked, changed(usual, claims)));
        back
    }
}
