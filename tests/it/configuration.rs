use crate::support::*;

const EXAMPLE: &str = include_str!("../../config/toolgate.toml");

fn example(config: &str) -> Setup {
    let tools = include_str!("../../config/tools/create_file.yaml");
    Setup::new()
        .config(config)
        .file("tools/create_file.yaml", tools)
        .env("WEBHOOK_SECRET", &secret(SIGNING_KEY))
}

#[tokio::test]
async fn the_shipped_example_loads() {
    let gate = example(EXAMPLE).start().await;
    assert_eq!(
        gate.agent().call("create_file", bad()).await.gist(),
        (200, "VALIDATION_ERROR")
    );
    assert_eq!(
        gate.agent().call("create_file", good()).await.gist(),
        (202, "pending_approval")
    );
}

#[tokio::test]
async fn every_bad_setting_is_named_in_one_run_and_no_secret_is() {
    let config = r#"
        lisen = "127.0.0.1:1"
        locale = "fr"
        keys.ci = { role = "agnet", token = "hunter2" }
        keys.bot = { role = "agent", token = { env = "NO_SUCH_VARIABLE" }, filter = "nope" }
        keys.flat = "hunter2"
        keys.listed = ["agent", "hunter2"]
        limits = { issues = "many", nesting = 500 }
        tools.pay = { aproval = {}, repair = "yes" }
        tools.sum = { parameters = { type = "wibble" } }
    "#;
    let setup = Setup::new()
        .config(config)
        .env("TOOLGATE_HTTP_MAX_CONNECTIONS", "lots")
        .env("TOOLGATE_ADMIN_TOKN", "hunter2");
    let refusal = setup.refusal().await;
    let names = [
        "lisen",
        "locale",
        "keys.ci.role",
        "NO_SUCH_VARIABLE",
        "keys.bot.filter",
        "keys.flat",
        "keys.listed: expected a table",
        "limits.issues",
        "limits.nesting",
        "aproval",
        "tool pay: repair",
        "tool sum: /parameters/type",
        "TOOLGATE_HTTP_MAX_CONNECTIONS",
        "TOOLGATE_ADMIN_TOKN",
    ];
    for name in names {
        assert!(refusal.contains(name), "{name} is missing from {refusal}");
    }
    assert_eq!(refusal.lines().count(), 1 + names.len(), "{refusal}");
    assert!(!refusal.contains("hunter2"), "{refusal}");
}

#[tokio::test]
async fn the_environment_overrides_the_file() {
    let setup = Setup::new()
        .config("\u{feff}locale = 'zh'\r\n[limits]\r\nissues = 5\r\n")
        .env("TOOLGATE_LIMITS_ISSUES", "1");
    let gate = setup
        .env("TOOLGATE_SERVICE_HOST", "set by an orchestrator")
        .start()
        .await;
    gate.register("create_file", json!({"parameters": create_file_schema()}))
        .await;
    let reply = gate.agent().validate("create_file", bad()).await;
    assert!(
        reply.content().ends_with("characters\n… 另有 1 个问题"),
        "{}",
        reply.content()
    );
}

#[test]
fn a_flag_overrides_the_environment() {
    let setup = Setup::new().env("TOOLGATE_LOCALE", "en");
    let output = setup
        .command()
        .args(["serve", "--locale", "fr"])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("- locale: expected"),
        "{output:?}"
    );
}

#[tokio::test]
async fn tools_from_files_are_the_files_to_change() {
    let setup = Setup::new()
        .config("tool_files = ['a.json', 'more']\n[tools.inline]\ndescription = 'one'")
        .file("a.json", "\u{feff}[{\"name\": \"from_json\"}]\r\n")
        .file(
            "more/b.YML",
            "tools:\r\n  from_yaml:\r\n    parameters: {properties: {y: {enum: [yes, no]}}}\r\n",
        )
        .file(
            "more/c.toml",
            "defaults = { approval = {} }\n[tools.from_toml]",
        )
        .file("more/notes.txt", "not a tool file");
    let mut gate = setup.start().await;
    for name in ["inline", "from_json", "from_yaml", "from_toml"] {
        let path = format!("/v1/tools/{name}");
        assert_eq!(
            gate.admin().put(&path, json!({})).await.gist(),
            (409, "TOOL_READ_ONLY")
        );
        assert_eq!(gate.admin().delete(&path).await.status, 409);
    }
    assert_eq!(
        gate.agent().validate("from_yaml", json!({"y": "no"})).await["ok"],
        true
    );
    assert_eq!(
        gate.agent()
            .validate("from_yaml", json!({"y": false}))
            .await["ok"],
        false
    );
    assert_eq!(gate.agent().call("from_toml", json!({})).await.status, 202);

    std::fs::write(
        gate.setup.path("a.json"),
        r#"{"name": "from_json", "description": "changed"}"#,
    )
    .unwrap();
    gate.restart().await;
    assert_eq!(gate.agent().get("/v1/tools/from_json").await["version"], 2);
    assert_eq!(gate.agent().get("/v1/tools/inline").await["version"], 1);
}

#[tokio::test]
async fn a_short_signing_secret_draws_a_warning() {
    let executor = Executor::start().await;
    let (url, short, enough) = (executor.url("/"), secret(&[1; 23]), secret(&[1; 24]));
    let config = format!(
        "tools.weak.executor = {{ url = '{url}', secret = '{short}' }}
        tools.sound.executor = {{ url = '{url}', secret = '{enough}' }}
        notifications.weak = {{ url = '{url}', secret = 'whsec_YQ==' }}
        notifications.sound = {{ url = '{url}', secret = '{enough}' }}"
    );
    let gate = Setup::new().config(&config).start().await;
    let log = gate.log();
    assert_eq!(log.matches("fewer than 24 bytes").count(), 2, "{log}");
    assert!(log.contains("notifications.weak.secret") && !log.contains("sound"));
    assert!(!log.contains(&short));

    let tool = json!({"executor": {"url": url, "secret": short}});
    let registered = gate.admin().put("/v1/tools/new", tool).await;
    assert_eq!(registered["warnings"][0]["path"], "/executor/secret");
}
