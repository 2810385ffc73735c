//! Answers an ordinary `tools/call` without rmcp's service, which costs as much as the call itself.
//! Only a request that rmcp would accept is taken here. Every refusal is left to rmcp.

use axum::http::HeaderMap;
use axum::response::Response;
use rmcp::model::{
    CallToolRequestMethod, CallToolRequestParams, ConstString, JsonRpcVersion2_0, ProtocolVersion,
    RequestId, RequestMetaObject, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::common::http_header::{
    HEADER_MCP_METHOD, HEADER_MCP_NAME, HEADER_MCP_PROTOCOL_VERSION, HEADER_SESSION_ID,
};
use serde::Deserialize;

use super::handler::Handler;
use crate::http::response::json;

const STATELESS: ProtocolVersion = ProtocolVersion::V_2026_07_28;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _jsonrpc: JsonRpcVersion2_0,
    id: RequestId,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    params: CallToolRequestParams,
}

pub struct DirectCall {
    id: RequestId,
    name: String,
    meta: RequestMetaObject,
    is_stateless: bool,
}

impl DirectCall {
    pub fn read(message: &[u8], headers: &HeaderMap) -> Option<Self> {
        let Message { id, params, .. } = serde_json::from_slice(message).ok()?;
        let (name, meta) = (params.name.into_owned(), params.meta.unwrap_or_default());
        let is_only = |header: &str, value: &str| headers.get_all(header).iter().eq([value]);
        let is_version =
            |version: &ProtocolVersion| is_only(HEADER_MCP_PROTOCOL_VERSION, version.as_str());
        let version = meta.protocol_version();
        let is_sound = match &version {
            Some(version) => {
                *version == STATELESS
                    && is_version(version)
                    && meta.missing_required_keys(version).is_empty()
                    && is_only(HEADER_MCP_METHOD, CallToolRequestMethod::VALUE)
                    && is_only(HEADER_MCP_NAME, &name)
            }
            None => {
                let mut earlier = (ProtocolVersion::KNOWN_VERSIONS.iter().rev())
                    .filter(|known| known.as_str() < STATELESS.as_str());
                earlier.any(is_version) || !headers.contains_key(HEADER_MCP_PROTOCOL_VERSION)
            }
        };
        (is_sound && !headers.contains_key(HEADER_SESSION_ID)).then_some(Self {
            id,
            name,
            meta,
            is_stateless: version.is_some(),
        })
    }

    pub async fn answer(self, handler: &Handler) -> Response {
        let message = match handler.call(&self.id, self.name, &self.meta).await {
            Ok(result) => {
                let mut result = ServerResult::CallToolResult(result);
                if self.is_stateless {
                    result.fill_missing_result_type();
                } else {
                    result.strip_result_type_for_legacy_peer();
                    result.strip_non_object_output_for_legacy_peer();
                }
                ServerJsonRpcMessage::response(result, self.id)
            }
            Err(error) => ServerJsonRpcMessage::error(error, Some(self.id)),
        };
        json(&message)
    }
}
