//! The tools that a key, and a request's `filter=`, can see.

use crate::support::*;

const CONFIG: &str = r#"
    keys.reader = { role = "agent", token = "reader-token", filter = "reading" }
    [filters]
    everything = {}
    reading = { pattern = "read*", deny = ["read.secret"] }
    listed = { allow = ["pay", "read_mail"] }
    both = { all = [{ pattern = "*_file" }, { deny = ["write_*"] }] }
    either = { any = [{ allow = ["pay"] }, { pattern = "*_file" }] }
"#;
const TOOLS: [&str; 5] = ["pay", "read.secret", "read_file", "read_mail", "write_file"];

async fn start() -> (Gate, Executor) {
    // These tests compare the answers to one call that is sent several times.
    let setup = Setup::new().env("TOOLGATE_IDENTICAL_TRIES", "0");
    let (gate, executor) = (setup.config(CONFIG).start().await, Executor::start().await);
    for name in TOOLS {
        gate.register(name, json!({"executor": executor.at(&format!("/{name}"))}))
            .await;
    }
    (gate, executor)
}

fn names(list: &Reply) -> Vec<&str> {
    let tools = list["tools"].as_array().unwrap().iter();
    tools.map(|tool| tool["name"].as_str().unwrap()).collect()
}

/// What validating, calling and a batch each make of the tool `name`.
async fn attempts(client: &Client, name: &str, filter: &str) -> [Value; 3] {
    let post = async |route, body| {
        let path = format!("/v1/{route}?filter={filter}");
        client.post(&path, body).await.body
    };
    let call = json!({"name": name});
    [
        post("validate", call.clone()).await,
        post("calls", call.clone()).await,
        post("batches", json!({"calls": [call]})).await["calls"][0].take(),
    ]
}

#[tokio::test]
async fn a_filter_holds_for_listing_validating_and_calling_and_only_narrows() {
    let (gate, executor) = start().await;
    let cases: [(&str, &str, &[&str]); 8] = [
        ("agent", "", &TOOLS),
        ("agent", "listed", &["pay", "read_mail"]),
        ("agent", "both", &["read_file"]),
        ("agent", "either", &["pay", "read_file", "write_file"]),
        ("reader", "", &["read_file", "read_mail"]),
        ("reader", "everything", &["read_file", "read_mail"]),
        ("reader", "listed", &["read_mail"]),
        ("reader", "either", &["read_file"]),
    ];
    for (key, filter, visible) in cases {
        let (client, list) = (gate.key(key), format!("/v1/tools?filter={filter}"));
        assert_eq!(names(&client.get(&list).await), visible, "{key} {filter}");
        let for_a_provider = client.get(&format!("{list}&format=anthropic")).await;
        assert_eq!(names(&for_a_provider).len(), visible.len());
        let sent_before = executor.deliveries().len();
        for name in TOOLS {
            let error = json!((!visible.contains(&name)).then_some("UNKNOWN_TOOL"));
            for answer in attempts(&client, name, filter).await {
                assert_eq!(answer["name"], name, "{answer}");
                assert_eq!(answer["error"]["code"], error, "{key} {filter} {answer}");
            }
        }
        assert_eq!(executor.deliveries().len() - sent_before, 2 * visible.len());
    }
}

#[tokio::test]
async fn a_hidden_tool_looks_like_none_under_its_name_its_alias_and_a_misspelling() {
    let (gate, _executor) = start().await;
    let listed = gate.agent().get("/v1/tools?format=anthropic").await;
    let alias = names(&listed)[1];
    assert_eq!(gate.agent().validate(alias, json!({})).await["ok"], true);
    let misspelt = gate.agent().validate("read.secrte", json!({})).await;
    assert!(misspelt.content().contains("'read.secret'"));

    let reader = gate.key("reader");
    let view = async || {
        let mut seen = Vec::new();
        for name in ["read.secret", alias, "read.secrte"] {
            seen.push(reader.get(&format!("/v1/tools/{name}")).await.body);
            for mut answer in attempts(&reader, name, "").await {
                let fields = answer.as_object_mut().unwrap();
                fields.retain(|field, _| field != "id" && !field.ends_with("_at"));
                seen.push(answer);
            }
        }
        seen
    };
    let hidden = view().await;
    let deleted = gate.admin().delete("/v1/tools/read.secret").await;
    assert_eq!(deleted.status, 204);
    assert_eq!(hidden, view().await);
}

#[tokio::test]
async fn a_misspelt_filter_is_refused_rather_than_ignored() {
    let (gate, executor) = start().await;
    let listed = gate.agent().get("/v1/tools?filter=raeding").await;
    assert!(listed.status == 400 && listed.text.contains("raeding"));
    let call = json!({"name": "pay"});
    for route in ["validate", "calls"] {
        let path = format!("/v1/{route}?filter=raeding");
        assert_eq!(gate.agent().post(&path, &call).await.status, 400);
    }
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_held_call_whose_tool_has_since_been_hidden_is_not_sent() {
    let (mut gate, executor) = start().await;
    let tool = json!({"approval": {}, "executor": executor.at("/run")});
    gate.register("read_mail", tool).await;
    let call = json!({"name": "read_mail"});
    let held = [
        gate.key("reader").post("/v1/calls", &call).await,
        gate.agent().post("/v1/calls?filter=reading", &call).await,
    ];
    let narrower = CONFIG.replace("read.secret", "read_mail");
    std::fs::write(gate.setup.path("toolgate.toml"), narrower).unwrap();
    gate.restart().await;
    for call in &held {
        assert_eq!(call.gist(), (202, "pending_approval"));
        gate.approver().approve(call).await;
        let ended = gate.admin().outcome(call).await;
        assert_eq!(ended.gist(), (200, "UNKNOWN_TOOL"));
    }
    assert!(executor.deliveries().is_empty());
}
