//! One key that asks for too much, and what that leaves for the others.

mod backlogs;
mod budget;
mod pages;
mod refusals;

use crate::support::*;

const KIB: usize = 1024;
const USED: &str = "toolgate_budget_used_bytes";

/// With a second agent, `other`. `greedy` is what the key of that name has besides its role.
fn two_agents(greedy: &str) -> Setup {
    Setup::new().config(&format!(
        "[keys.other]\nrole = 'agent'\ntoken = 'other-token'\n\
         [keys.greedy]\nrole = 'agent'\ntoken = 'greedy-token'\nown_tools = true\n{greedy}"
    ))
}

fn sized(bytes: usize) -> Value {
    json!({"text": "a".repeat(bytes)})
}

fn turn(name: &str, count: usize) -> Value {
    json!({"calls": vec![json!({"name": name}); count]})
}

async fn await_metric(gate: &Gate, series: &str, holds: impl Fn(f64) -> bool) {
    let probe = async || gate.metric(series).await.filter(|value| holds(*value));
    eventually(series, probe).await;
}

async fn trail(gate: &Gate, query: &str) -> Vec<Value> {
    let page = gate
        .admin()
        .get(&format!("/v1/calls?limit=1000&{query}"))
        .await;
    page["calls"].as_array().unwrap().clone()
}
