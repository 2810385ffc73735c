//! An executor that records what it receives. The path chooses its behaviour:
//!
//! | path | answer |
//! |---|---|
//! | `/status/N` | that status |
//! | `/echo/N` | that status, with the request's body |
//! | `/blocked` | 200, once [`Executor::release`] is called |
//! | `/slow` | 200, after some milliseconds |
//! | `/drop` | none: it hangs up |
//! | `/raw` | the bytes given to [`Executor::answer_raw`], then it waits for the gate to hang up |
//! | any other | 200 |

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::{Value, eventually, json};

pub const SIGNING_KEY: &[u8] = b"0123456789abcdef0123456789abcdef";

pub fn secret(key: &[u8]) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub method: String,
    /// With the query.
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub text: String,
}

impl Delivery {
    pub fn body(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    pub fn is_signed_with(&self, key: &[u8]) -> bool {
        let (id, time) = (
            &self.headers["webhook-id"],
            &self.headers["webhook-timestamp"],
        );
        let mac = Hmac::<Sha256>::new_from_slice(key).unwrap();
        let mac = mac.chain_update(format!("{id}.{time}.{}", self.text));
        let signature = BASE64_STANDARD.encode(mac.finalize().into_bytes());
        self.headers["webhook-signature"] == format!("v1,{signature}")
    }
}

#[derive(Default)]
struct State {
    deliveries: Mutex<Vec<Delivery>>,
    raw: Mutex<Vec<u8>>,
    refusals: AtomicUsize,
    released: watch::Sender<bool>,
}

pub struct Executor {
    port: u16,
    state: Arc<State>,
}

impl Executor {
    pub const ANSWER: &str = r#"{"answer":"from the executor"}"#;

    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let executor = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        let state = Arc::clone(&executor.state);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(BufReader::new(stream), Arc::clone(&state)));
            }
        });
        executor
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// A tool's `executor` field.
    pub fn at(&self, path: &str) -> Value {
        json!({"url": self.url(path)})
    }

    pub fn release(&self) {
        self.state.released.send_replace(true);
    }

    /// Answers the next `count` requests with 503.
    pub fn refuse_next(&self, count: usize) {
        self.state.refusals.store(count, Ordering::SeqCst);
    }

    pub fn answer_raw(&self, response: impl Into<Vec<u8>>) {
        *self.state.raw.lock().unwrap() = response.into();
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        self.state.deliveries.lock().unwrap().clone()
    }

    /// The `arguments` of each delivery.
    pub fn arguments(&self) -> Vec<Value> {
        self.deliveries()
            .iter()
            .map(|delivery| delivery.body()["arguments"].clone())
            .collect()
    }

    /// Waits until at least `count` requests have arrived.
    pub async fn received(&self, count: usize) -> Vec<Delivery> {
        eventually("deliveries", async || {
            Some(self.deliveries()).filter(|all| all.len() >= count)
        })
        .await
    }
}

async fn serve(mut stream: BufReader<TcpStream>, state: Arc<State>) -> Option<()> {
    loop {
        let delivery = read_request(&mut stream).await?;
        let one_less = |count: usize| count.checked_sub(1);
        let path = match (state.refusals).try_update(Ordering::SeqCst, Ordering::SeqCst, one_less) {
            Ok(_) => "/status/503".to_owned(),
            Err(_) => delivery.path.clone(),
        };
        let text = delivery.text.clone();
        state.deliveries.lock().unwrap().push(delivery);
        match path.as_str() {
            "/drop" => return None,
            "/slow" => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
            "/blocked" => drop(
                state
                    .released
                    .subscribe()
                    .wait_for(|released| *released)
                    .await,
            ),
            "/raw" => {
                let raw = state.raw.lock().unwrap().clone();
                stream.write_all(&raw).await.ok()?;
                continue;
            }
            _ => {}
        }
        let (status, body) = match path.strip_prefix("/echo/") {
            Some(status) => (status, text.as_str()),
            None => (
                path.strip_prefix("/status/").unwrap_or("200"),
                Executor::ANSWER,
            ),
        };
        let response = format!(
            "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(response.as_bytes()).await.ok()?;
    }
}

async fn read_request(stream: &mut BufReader<TcpStream>) -> Option<Delivery> {
    let mut lines = stream.lines();
    let line = lines.next_line().await.ok()??;
    let mut words = line.split(' ').map(String::from);
    let (method, path) = (words.next()?, words.next()?);
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(':') {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    stream.read_exact(&mut body).await.ok()?;
    Some(Delivery {
        method,
        path,
        headers,
        text: String::from_utf8(body).unwrap(),
    })
}
