//! Reads `notifications/cancelled`, which rmcp drops when there is no session to look it up in.

use rmcp::model::RequestId;
use serde::Deserialize;

#[derive(Deserialize)]
struct Message {
    method: String,
    params: Params,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    request_id: RequestId,
}

/// The request that `body` cancels, if it is a cancellation.
pub fn request_id(body: &[u8]) -> Option<RequestId> {
    let Message { method, params } = serde_json::from_slice(body).ok()?;
    (method == "notifications/cancelled").then_some(params.request_id)
}
