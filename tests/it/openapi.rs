use crate::support::*;

#[tokio::test]
async fn the_committed_document_is_the_generated_one() {
    let served = Gate::start()
        .await
        .anonymous()
        .get("/openapi.yaml")
        .await
        .text;
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &served).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(
        committed == served,
        "openapi.yaml has drifted; run `UPDATE_OPENAPI=1 cargo test openapi`"
    );
}
