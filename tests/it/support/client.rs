//! A client of the HTTP API.

use std::ops::Index;

use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName};
use reqwest::redirect::Policy;

use super::{TIME_LIMIT, Value, json};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    address: String,
    headers: HeaderMap,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the text is not JSON.
    pub body: Value,
}

impl Client {
    pub fn new(address: &str) -> Self {
        Self::with_redirects(address, Policy::default())
    }

    pub fn with_redirects(address: &str, policy: Policy) -> Self {
        #[expect(
            deprecated,
            reason = "any provider will do for a client that speaks plain HTTP"
        )]
        let tls = rustls::ClientConfig::builder()
            .with_root_certificates(rustls::RootCertStore::empty())
            .with_no_client_auth();
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .no_proxy()
            .redirect(policy)
            .timeout(TIME_LIMIT)
            .build()
            .unwrap();
        Self {
            http,
            address: address.into(),
            headers: HeaderMap::new(),
        }
        .header("content-type", "application/json")
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers
            .insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }

    pub async fn try_send(
        &self,
        method: Method,
        path: &str,
        body: impl Into<reqwest::Body>,
    ) -> reqwest::Result<Reply> {
        let request = self
            .http
            .request(method, format!("http://{}{path}", self.address));
        let response = request
            .headers(self.headers.clone())
            .body(body)
            .send()
            .await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await?;
        Ok(Reply {
            status,
            headers,
            body: serde_json::from_str(&text).unwrap_or_default(),
            text,
        })
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.try_send(Method::GET, path, "").await.unwrap()
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.try_send(Method::DELETE, path, "").await.unwrap()
    }

    /// `body` is a JSON value, or text that is sent as it is.
    pub async fn post(&self, path: &str, body: impl ToString) -> Reply {
        self.try_send(Method::POST, path, body.to_string())
            .await
            .unwrap()
    }

    pub async fn put(&self, path: &str, body: impl ToString) -> Reply {
        self.try_send(Method::PUT, path, body.to_string())
            .await
            .unwrap()
    }

    pub async fn validate(&self, name: &str, arguments: Value) -> Reply {
        self.post(
            "/v1/validate",
            json!({"name": name, "arguments": arguments}),
        )
        .await
    }

    pub async fn call(&self, name: &str, arguments: Value) -> Reply {
        self.post("/v1/calls", json!({"name": name, "arguments": arguments}))
            .await
    }

    pub async fn decide(&self, call: &Reply, decision: Value) -> Reply {
        self.post(&format!("/v1/approvals/{}", call.id()), decision)
            .await
    }

    pub async fn approve(&self, call: &Reply) -> Reply {
        self.decide(call, json!({"decision": "approve"})).await
    }

    /// Waits for the call to end.
    pub async fn outcome(&self, call: &Reply) -> Reply {
        let reply = self.get(&format!("/v1/calls/{}?wait=50", call.id())).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        reply
    }
}

impl Reply {
    pub fn id(&self) -> &str {
        self.body["id"]
            .as_str()
            .unwrap_or_else(|| panic!("no id in {self:?}"))
    }

    pub fn content(&self) -> &str {
        self.body["content"]
            .as_str()
            .unwrap_or_else(|| panic!("no content in {self:?}"))
    }

    /// The HTTP status and the most telling word: a problem's or error's code, else the call's status.
    pub fn gist(&self) -> (u16, &str) {
        let words = [
            &self.body["code"],
            &self.body["error"]["code"],
            &self.body["status"],
        ];
        (
            self.status,
            words
                .into_iter()
                .find_map(Value::as_str)
                .unwrap_or_default(),
        )
    }
}

impl Index<&str> for Reply {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.body[key]
    }
}
