//! What in a provider's turn must not run, and must not pass for a final answer.

use crate::batches::outcomes;
use crate::support::*;

async fn start() -> (Gate, Executor) {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("ping", json!({"executor": executor.at("/")}))
        .await;
    (gate, executor)
}

async fn post(gate: &Gate, format: &str, turn: &Value) -> Reply {
    gate.agent()
        .post(&format!("/v1/batches?format={format}"), turn)
        .await
}

#[tokio::test]
async fn the_calls_of_an_unfinished_turn_are_rejected_and_answered_with_the_reason() {
    let (gate, executor) = start().await;
    gate.register("pay", json!({"approval": {}})).await;
    let block = |name| json!({"type": "tool_use", "id": name, "name": name, "input": {}});
    let turn = json!({"stop_reason": "refusal", "content": [block("ping"), block("pay")]});
    let batch = post(&gate, "anthropic", &turn).await;
    assert_eq!(outcomes(&batch), ["UNFINISHED_TURN"; 2]);
    assert_eq!(batch["calls"][0]["status"], "rejected");
    let answer = &batch["messages"][0]["content"][1];
    assert_eq!(answer["tool_use_id"], "pay");
    assert!(
        answer["content"]
            .as_str()
            .unwrap()
            .contains("stop_reason 'refusal'")
    );
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_call_that_stands_twice_runs_once_and_is_answered_as_its_provider_counts() {
    let (gate, executor) = start().await;
    let block = json!({"type": "tool_use", "id": "t", "name": "ping", "input": {}});
    let part = json!({"functionCall": {"id": "t", "name": "ping", "args": {}}});
    for (format, key, call, answers) in [
        ("anthropic", "content", block, 1),
        ("gemini", "parts", part, 2),
    ] {
        let batch = post(&gate, format, &json!({key: [call, call]})).await;
        assert_eq!(outcomes(&batch), ["succeeded"]);
        assert_eq!(batch["messages"][0][key].as_array().unwrap().len(), answers);
    }
    assert_eq!(executor.deliveries().len(), 2);
}

#[tokio::test]
async fn what_the_program_must_answer_itself_is_named_in_the_batch() {
    let (gate, executor) = start().await;
    let ping = json!({"type": "function_call", "call_id": "p", "name": "ping", "arguments": "{}"});
    let shell =
        json!({"type": "shell_call", "id": "item", "call_id": "s", "action": {"commands": ["ls"]}});
    let batch = post(&gate, "openai-responses", &json!([shell, ping])).await;
    assert_eq!(outcomes(&batch), ["succeeded"]);
    let named = &batch["unhandled"][0];
    assert_eq!([&named["type"], &named["id"]], ["shell_call", "s"]);
    assert_eq!(batch["messages"].as_array().unwrap().len(), 1);
    let read = gate
        .agent()
        .get(&format!("/v1/batches/{}", batch.id()))
        .await;
    assert_eq!(read.body, batch.body);

    let malformed = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]});
    let batch = post(&gate, "gemini", &malformed).await;
    assert_eq!(batch["unhandled"][0]["type"], "MALFORMED_FUNCTION_CALL");

    let bedrock =
        json!({"role": "assistant", "content": [{"toolUse": {"name": "ping", "input": {}}}]});
    assert_eq!(
        post(&gate, "anthropic", &bedrock).await.gist(),
        (400, "WRONG_FORMAT")
    );
    assert_eq!(executor.deliveries().len(), 1);
}
