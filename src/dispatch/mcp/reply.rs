//! What an MCP server's answer, or the lack of one, says about a call.

use rmcp::ServiceError;
use rmcp::model::{self as mcp, CallToolResponse, CallToolResult};
use serde_json::json;

use super::McpError;
use super::http::{HttpError, refusal_in};
use super::refusal::Refusal;
use crate::dispatch::{Attempt, Dispatcher};
use crate::model::{CallError, ErrorCode, Json, Outcome, result_text};

/// rmcp makes up an error with this message, as if from the server, for a call whose reply broke
/// off and could not be resumed.
const LOST_WITH_ITS_SESSION: &str = "Session expired (HTTP 404)";

pub(super) fn read(
    answer: Result<CallToolResponse, ServiceError>,
    dispatcher: &Dispatcher,
    idempotent: bool,
) -> Attempt {
    let failure = |message: &str, retryable| {
        CallError::because(ErrorCode::ExecutionFailure, dispatcher.wording.cut(message))
            .retryable(retryable)
    };
    let (outcome, is_failure) = match answer {
        Ok(CallToolResponse::Complete(result)) => {
            (outcome(result, |text| failure(text, idempotent)), false)
        }
        Ok(_) => {
            let message =
                "the MCP server asked for input or began a task, which the gate does not pass on";
            (failure(message, false).into(), false)
        }
        Err(ServiceError::McpError(error)) if error.message != LOST_WITH_ITS_SESSION => {
            let is_failure = error.code == mcp::ErrorCode::INTERNAL_ERROR;
            let message = format!("MCP error {}: {}", error.code.0, error.message);
            let retryable = idempotent || error.code == mcp::ErrorCode::INVALID_PARAMS;
            (failure(&message, retryable).into(), is_failure)
        }
        Err(error) if is_too_large(&error) => (dispatcher.reply_too_large().into(), false),
        Err(ServiceError::UnexpectedResponse) => {
            let message = "the MCP server answered with a result that is not well formed";
            (
                CallError::because(ErrorCode::OutputInvalid, message).into(),
                false,
            )
        }
        Err(error) if could_not_connect(&error) => {
            return Attempt::NotSent(McpError::from(error).to_string());
        }
        Err(error) => {
            let why = McpError::from(error);
            return Attempt::Unanswered(format!("no result came back: {why}"));
        }
    };
    Attempt::Answered {
        outcome,
        is_failure,
        room: Default::default(),
    }
}

/// The output is the structured content, or else the text.
fn outcome(result: CallToolResult, failure: impl FnOnce(&str) -> CallError) -> Outcome {
    let is_error = result.is_error == Some(true);
    let mut kept =
        json!({"resultType": "complete", "content": result.content, "isError": is_error});
    let text = result_text(&kept);
    let output = match result.structured_content {
        Some(structured) => {
            let output = Json::from(&structured);
            kept["structuredContent"] = structured;
            output
        }
        None => Json::string(&text),
    };
    Outcome {
        error: is_error.then(|| failure(&text)),
        output: (!is_error).then_some(output),
        mcp_result: Some(Json::from(&kept)),
    }
}

fn http_error(error: &ServiceError) -> Option<&HttpError> {
    match error {
        ServiceError::TransportSend(error) => error.error.downcast_ref(),
        _ => None,
    }
}

fn is_too_large(error: &ServiceError) -> bool {
    matches!(error, ServiceError::ResponseTooLarge { .. })
        || matches!(
            http_error(error),
            Some(HttpError::ResponseBodyTooLarge { .. })
        )
}

fn could_not_connect(error: &ServiceError) -> bool {
    matches!(http_error(error), Some(HttpError::Client(error)) if error.is_connect() || error.is_builder())
}

pub(super) fn refusal(error: &ServiceError) -> Option<&Refusal> {
    refusal_in(http_error(error)?)
}
