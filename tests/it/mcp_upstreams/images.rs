//! An upstream's images in a provider's messages.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::server::{Server, tool};
use super::{connected, setup};
use crate::support::*;

fn gif(width: u16) -> String {
    STANDARD.encode([&b"GIF89a"[..], &width.to_le_bytes(), b"\x01\0\0\0\0"].concat())
}

/// The arguments that make the server answer with images of these widths.
fn showing(widths: &[u16]) -> Value {
    let block =
        |width: &u16| json!({"type": "image", "mimeType": "image/gif", "data": gif(*width)});
    json!({"result": {"content": Vec::from_iter(widths.iter().map(block))}})
}

#[tokio::test]
async fn an_image_past_8000_pixels_is_described_to_anthropic() {
    let server = Server::start([tool("run")]).await;
    let gate = connected(setup(&server, "")).await;
    let call =
        json!({"type": "tool_use", "id": "1", "name": "up_run", "input": showing(&[8001, 8000])});
    let turn = json!({"content": [call]});
    let batch = gate
        .agent()
        .post("/v1/batches?format=anthropic", turn)
        .await;
    assert_eq!(
        batch["messages"][0]["content"][0]["content"],
        json!([
            {"type": "text", "text": batch["calls"][0]["content"]},
            {"type": "text", "text": "[image/gif not shown: it is 8001x1 pixels, and the limit is 8000 a side]"},
            {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": gif(8000)}},
        ])
    );
}

#[tokio::test]
async fn bedrock_gets_twenty_images_in_a_whole_turn() {
    let server = Server::start([tool("run")]).await;
    let gate = connected(setup(&server, "")).await;
    let call = |id, widths| json!({"toolUse": {"toolUseId": id, "name": "up_run", "input": showing(widths)}});
    let turn = json!([call("1", &[1; 19]), call("2", &[8001, 2, 3])]);
    let batch = gate.agent().post("/v1/batches?format=bedrock", turn).await;
    assert_eq!(
        batch["messages"][0]["content"][1]["toolResult"]["content"],
        json!([
            {"text": batch["calls"][1]["content"]},
            {"text": "[image/gif not shown: it is 8001x1 pixels, and the limit is 8000 a side]"},
            {"image": {"format": "gif", "source": {"bytes": gif(2)}}},
            {"text": "[image/gif not shown: a message holds at most 20 images]"},
        ])
    );
}
