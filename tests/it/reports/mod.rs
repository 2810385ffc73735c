//! Tools that the agent runs itself, and results that come in a later request.

mod callbacks;
mod own_tools;
mod results;

use crate::support::*;

/// `runner` and `other` may bring tools. Calls to `refund` are held.
const CONFIG: &str = "
    keys.runner = { role = 'agent', token = 'runner-token', own_tools = true }
    keys.other = { role = 'agent', token = 'other-token', own_tools = true }
    rules.refunds = { tools = ['refund'], then = 'hold' }
";

fn setup(more: &str) -> Setup {
    Setup::new().config(&format!("{CONFIG}\n{more}"))
}

fn own_tool() -> Value {
    json!({"description": "Writes a file", "parameters": create_file_schema()})
}

async fn call_own(client: &Client, name: &str, arguments: Value) -> Reply {
    let body = json!({"name": name, "arguments": arguments, "tool": own_tool()});
    client.post("/v1/calls", body).await
}

async fn start(client: &Client, call: &Reply, body: Value) -> Reply {
    let path = format!("/v1/calls/{}/start", call.id());
    client.post(&path, body).await
}

async fn report(client: &Client, call: &Reply, result: impl ToString) -> Reply {
    let path = format!("/v1/calls/{}/result", call.id());
    client.post(&path, result).await
}

fn success(output: impl Into<Value>) -> Value {
    json!({"status": "succeeded", "output": output.into()})
}

async fn stored(gate: &Gate, call: &Reply) -> Reply {
    gate.admin().get(&format!("/v1/calls/{}", call.id())).await
}
