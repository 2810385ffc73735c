//! An executor for `create_file`. It checks toolgate's signature, and writes inside one folder only.
//!
//!     WEBHOOK_SECRET=whsec_… cargo run --release --example file_executor -- [FOLDER] [ADDRESS]

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use base64::prelude::{BASE64_STANDARD, Engine};
use cap_std::fs::{Dir, OpenOptions};
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde_json::json;
use sha2::Sha256;

/// How old a signature may be, so that a recorded request cannot be replayed later.
const TOLERANCE_SECONDS: u64 = 300;

struct Executor {
    key: Hmac<Sha256>,
    /// Refuses every path that leads outside, through `..`, `/` or a link.
    folder: Dir,
}

#[derive(Deserialize)]
struct Envelope {
    arguments: CreateFile,
}

#[derive(Deserialize)]
struct CreateFile {
    path: PathBuf,
    content: String,
    #[serde(default)]
    overwrite: bool,
}

impl Executor {
    fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Option<()> {
        let header = |name| headers.get(name)?.to_str().ok();
        let (id, timestamp) = (header("webhook-id")?, header("webhook-timestamp")?);
        let age = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .ok()?
            .as_secs()
            .abs_diff(timestamp.parse().ok()?);
        let mac = self
            .key
            .clone()
            .chain_update(format!("{id}.{timestamp}."))
            .chain_update(body);
        let mut signatures = header("webhook-signature")?
            .split(' ')
            .filter_map(|one| BASE64_STANDARD.decode(one.strip_prefix("v1,")?).ok());
        (age <= TOLERANCE_SECONDS
            && signatures.any(|signature| mac.clone().verify_slice(&signature).is_ok()))
        .then_some(())
    }

    fn create(&self, file: &CreateFile) -> io::Result<()> {
        if let Some(parent) = file.path.parent() {
            self.folder.create_dir_all(parent)?;
        }
        let mut options = OpenOptions::new();
        options
            .write(true)
            .create(true)
            .truncate(true)
            .create_new(!file.overwrite);
        self.folder
            .open_with(&file.path, &options)?
            .write_all(file.content.as_bytes())
    }
}

/// The model reads the text of a 4xx, and it does not count against the tool's breaker.
async fn create_file(
    State(executor): State<Arc<Executor>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<String, (StatusCode, String)> {
    executor.verify(&headers, &body).ok_or((
        StatusCode::UNAUTHORIZED,
        "the signature is not valid".to_owned(),
    ))?;
    let Envelope { arguments: file } = serde_json::from_slice(&body)
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    tokio::task::block_in_place(|| executor.create(&file))
        .map_err(|error| (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()))?;
    Ok(json!({ "created": file.path, "bytes": file.content.len() }).to_string())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let secret = std::env::var("WEBHOOK_SECRET")
        .map_err(|_| "set WEBHOOK_SECRET to the tool's executor.secret")?;
    let key = Hmac::new_from_slice(&BASE64_STANDARD.decode(secret.trim_start_matches("whsec_"))?)?;
    let folder = std::env::args().nth(1).unwrap_or("agent-files".into());
    let listener =
        tokio::net::TcpListener::bind(std::env::args().nth(2).unwrap_or("127.0.0.1:9000".into()))
            .await?;
    std::fs::create_dir_all(&folder)?;
    let executor = Executor {
        key,
        folder: Dir::open_ambient_dir(&folder, cap_std::ambient_authority())?,
    };

    println!(
        "creating files in {folder} at http://{}/create_file",
        listener.local_addr()?
    );
    let routes = axum::Router::new()
        .route("/create_file", post(create_file))
        .layer(DefaultBodyLimit::max(16 << 20));
    Ok(axum::serve(listener, routes.with_state(Arc::new(executor))).await?)
}
