//! What a model is told of a tool that it has made up.

use crate::mcp_server::rpc;
use crate::support::*;

const CONFIG: &str = "
    keys.reader = { role = 'agent', token = 'reader-token', filter = 'reading', own_tools = true }
    filters.reading = { pattern = '*read*' }
    filters.none = { allow = [] }
    [tools]
    'fs.read' = {}
    list_functions = {}
    pay = { executor.url = 'http://127.0.0.1:1/' }
";
const ALL: &str = "Available tools: 'fs.read', 'list_functions', 'pay'.";
const DIRECTLY: &str = "Call each tool directly, by its own name.";

async fn start() -> Gate {
    Setup::new().config(CONFIG).start().await
}

fn hint(call: &Value) -> &str {
    assert_eq!(call["error"]["code"], "UNKNOWN_TOOL", "{call}");
    call["error"]["hint"].as_str().unwrap_or_default()
}

#[tokio::test]
async fn an_invented_name_is_told_the_real_ones() {
    let gate = start().await;
    let (agent, wrapped) = (gate.agent(), format!("{DIRECTLY} {ALL}"));
    let near_first = format!("{DIRECTLY} Available tools: 'list_functions', 'fs.read', 'pay'.");
    let cases = [
        ("multi_tool_use.parallel", wrapped.as_str()),
        ("parallel", &wrapped),
        ("tool_call", &wrapped),
        ("batchToolCalls", &wrapped),
        ("", &wrapped),
        ("functions", &near_first),
        ("python", ALL),
        ("user", ALL),
        ("functions.pay", "Did you mean 'pay'?"),
    ];
    for (name, expected) in cases {
        let call = agent.call(name, json!({})).await;
        assert_eq!(hint(&call.body), expected, "{name}");
        assert!(call.content().ends_with(expected), "{call:?}");
        assert_eq!(hint(&agent.validate(name, json!({})).await.body), expected);
    }
}

#[tokio::test]
async fn only_the_tools_that_the_request_sees_are_listed() {
    let gate = start().await;
    let (reader, call) = (gate.key("reader"), json!({"name": "python"}));
    let filtered = reader.post("/v1/calls", &call).await;
    assert_eq!(hint(&filtered.body), "Available tools: 'fs.read'.");
    let without = gate.agent().post("/v1/calls?filter=none", &call).await;
    assert_eq!(hint(&without.body), "No tools are available.");
    let over_mcp = rpc(&gate.agent(), "tools/call", json!({"name": "bash"})).await;
    let message = over_mcp["error"]["message"].as_str().unwrap();
    assert!(message.ends_with("\nAvailable tools: 'pay'."), "{message}");

    // The gate does not know what other tools this agent has.
    let own = json!({"name": "python", "tool": {}});
    assert_eq!(hint(&reader.post("/v1/calls", own).await.body), "");
}

#[tokio::test]
async fn a_held_call_whose_tool_is_gone_shows_its_approver_no_list() {
    let gate = start().await;
    gate.register("refund", json!({"approval": {}})).await;
    let held = gate.agent().call("refund", json!({})).await;
    gate.admin().delete("/v1/tools/refund").await;
    assert_eq!(hint(&gate.approver().approve(&held).await.body), "");
}

#[tokio::test]
async fn a_turn_is_told_the_names_that_its_format_lists() {
    let gate = start().await;
    let reader = gate.key("reader");
    let first_hint = async |format: &str, turn: Value| {
        let path = format!("/v1/batches?format={format}");
        hint(&reader.post(&path, turn).await["calls"][0]).to_owned()
    };
    let wrapper = json!([{"type": "function_call", "call_id": "c", "namespace": "multi_tool_use", "name": "parallel", "arguments": "{}"}]);
    assert_eq!(
        first_hint("openai-responses", wrapper).await,
        format!("{DIRECTLY} Available tools: 'fs_read_4074bc02'.")
    );
    let misspelt = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "fs.raed", "input": {}}]});
    assert_eq!(
        first_hint("anthropic", misspelt).await,
        "Did you mean 'fs_read_4074bc02'?"
    );
    assert_eq!(
        first_hint("native", json!({"calls": [{"name": "python"}]})).await,
        "Available tools: 'fs.read'."
    );
}

#[tokio::test]
async fn a_long_list_ends_with_a_count_of_the_rest() {
    let tools: String = (0..1000).map(|n| format!("tools.t{n} = {{}}\n")).collect();
    let gate = Setup::new().config(&tools).start().await;
    let call = gate.agent().call("python", json!({})).await;
    let hint = hint(&call.body);
    let rest = 1000 - hint.matches("'t").count();
    assert!(hint.len() < 1000, "{hint}");
    assert!(hint.ends_with(&format!("' and {rest} more.")), "{hint}");
}
