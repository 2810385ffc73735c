//! What a provider would refuse in a listing is told to whoever adds the tools.

use std::ops::Range;

use crate::support::*;

const KEYS: &str = r#"
    keys.admin = { role = "admin", token = "admin-token" }
    keys.a = { role = "agent", token = "a-token", filter = "a" }
    keys.b = { role = "agent", token = "b-token", filter = "b" }
    filters = { a.pattern = "a*", b.pattern = "b*", unused = {} }
"#;

fn tools(prefix: &str, numbers: Range<usize>) -> Value {
    let tools = numbers.map(|number| json!({"name": format!("{prefix}{number}")}));
    json!({"tools": Vec::from_iter(tools)})
}

/// The messages of all the warnings in the answer.
async fn import(gate: &Gate, tools: Value) -> Vec<String> {
    let reply = gate.admin().post("/v1/tools", tools).await;
    let tools = reply["tools"].as_array().unwrap().iter();
    let warnings = tools.flat_map(|tool| tool["warnings"].as_array().unwrap());
    warnings
        .map(|it| it["message"].as_str().unwrap().into())
        .collect()
}

/// Whether `check --strict` passes, and what it says.
fn check(setup: &Setup) -> (bool, String) {
    let output = setup
        .command()
        .args(["check", "--strict"])
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

#[tokio::test]
async fn a_property_name_that_anthropic_refuses_is_named_in_answers_check_and_log() {
    let config = "tools.filed.parameters.properties = { 'ids[]' = {}, fine = {} }";
    let setup = Setup::new().config(config);
    let warning = "tool filed: /parameters/properties/ids[]: Anthropic refuses";
    let (has_passed, said) = check(&setup);
    assert!(
        !has_passed && said.contains(warning) && said.contains("warnings: 1"),
        "{said}"
    );
    let gate = setup.start().await;
    gate.logged(warning).await;

    let schema = json!({"properties": {"$skip": {}}});
    let tool = json!({"parameters": schema, "output_schema": schema});
    let reply = gate.admin().put("/v1/tools/page", tool).await;
    assert_eq!(
        (reply.status, reply["warnings"].as_array().unwrap().len()),
        (201, 1)
    );
    assert_eq!(reply["warnings"][0]["path"], "/parameters/properties/$skip");
    assert_eq!(
        gate.admin().get("/v1/tools/page").await["warnings"],
        reply["warnings"]
    );
}

#[tokio::test]
async fn the_registration_that_leaves_an_agent_over_128_tools_is_warned() {
    let mut gate = Setup::without_keys().config(KEYS).start().await;
    for prefix in ["a", "b", "unlisted"] {
        assert_eq!(import(&gate, tools(prefix, 0..128)).await, [""; 0]);
    }
    assert_eq!(import(&gate, tools("a", 0..1)).await, [""; 0]);

    let warning = "a listing with the filter a has 130 tools";
    let warnings = import(&gate, tools("a", 128..130)).await;
    assert!(
        warnings.len() == 1 && warnings[0].starts_with(warning),
        "{warnings:?}"
    );
    gate.logged(warning).await;
    assert_eq!(import(&gate, tools("b", 0..1)).await, [""; 0]);

    gate.restart().await;
    assert_eq!(import(&gate, tools("a", 0..1)).await, warnings);
    for name in ["a1", "a2"] {
        gate.admin().delete(&format!("/v1/tools/{name}")).await;
    }
    assert_eq!(import(&gate, tools("a", 0..1)).await, [""; 0]);
}

#[tokio::test]
async fn check_and_the_log_count_the_tools_of_files() {
    let with = |count, config: &str| {
        let file = tools("unlisted", 0..count).to_string();
        let config = format!("tool_files = ['tools.json']\n{config}");
        Setup::without_keys()
            .file("tools.json", &file)
            .config(&config)
    };
    assert!(check(&with(128, "")).0 && check(&with(129, KEYS)).0);
    let (setup, warning) = (with(129, ""), "a listing without a filter has 129 tools");
    let (has_passed, said) = check(&setup);
    assert!(!has_passed && said.contains(warning), "{said}");
    assert_eq!(setup.start().await.log().matches(warning).count(), 1);
}
