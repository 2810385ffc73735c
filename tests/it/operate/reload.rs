//! `toolgate reload`.

use super::*;

#[tokio::test]
async fn a_reload_tells_what_changed_or_what_is_wrong() {
    let gate = Setup::new().config("# none").start().await;
    let write = |text| std::fs::write(gate.setup.path("toolgate.toml"), text).unwrap();
    write("locale = 'zh'\nkeys.alice = { role = 'agent', token = 'alice-token' }");
    let told = run(&gate, "admin", &["reload"]).await.says(0, &[]).out;
    assert_eq!(told, "changed: keys.alice\nneeds a restart: locale\n");
    assert_eq!(
        run(&gate, "admin", &["reload", "--json"])
            .await
            .json_lines(),
        [json!({"changed": [], "needs_restart": ["locale"], "warnings": []})]
    );

    write("wach = true\nrules.r.then = 'perhaps'");
    (run(&gate, "admin", &["reload"]).await).says(1, &["- wach", "- rules.r.then"]);
}
