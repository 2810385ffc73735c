//! An executor that does nothing, so that the benchmark measures the gate in front of it.
//!
//!     cargo run --release --example null_executor -- [ADDRESS]

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let listener =
        tokio::net::TcpListener::bind(std::env::args().nth(1).unwrap_or("127.0.0.1:9000".into()))
            .await?;
    let answer = async |_: Bytes| ([(CONTENT_TYPE, "application/json")], r#"{"done":true}"#);
    axum::serve(listener, axum::Router::new().fallback(answer)).await
}
