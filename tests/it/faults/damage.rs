//! Rows and tables that cannot be read stop nothing else.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::*;

/// Stores the tool `future` as a newer release might.
const NEWER_TOOL: &str = r#"
    UPDATE catalog SET revision = revision + 1;
    UPDATE tools SET definition = '{"approval":{},"new_field":"hunter2"}', version = 2,
        revision = (SELECT revision FROM catalog) WHERE name = 'future'"#;

async fn with_unreadable_tool() -> Gate {
    let gate = Gate::start().await;
    gate.register("future", json!({})).await;
    gate.setup.run_sql(NEWER_TOOL);
    gate.logged("a stored tool cannot be read").await;
    gate
}

async fn assert_expires(gate: &Gate) {
    let call = gate.agent().call("hasty", json!({})).await;
    await_gist(gate, &call, (200, "APPROVAL_TIMEOUT")).await;
}

#[tokio::test]
async fn an_unreadable_tool_is_set_aside_and_reported() {
    let mut gate = with_unreadable_tool().await;
    gate.register("hasty", json!({"approval": {"timeout_ms": 1}}))
        .await;
    for _ in ["while running", "after a start"] {
        assert_expires(&gate).await;
        // Its earlier definition, which needed no approval, must not stay in force.
        assert_eq!(
            gate.agent().call("future", json!({})).await.gist(),
            (200, "UNKNOWN_TOOL")
        );
        let listing = gate.admin().get("/v1/tools").await;
        let unreadable = &listing["unreadable"][0];
        assert_eq!(
            (&unreadable["name"], &unreadable["version"]),
            (&json!("future"), &json!(2))
        );
        assert!(
            unreadable["reason"].to_string().contains("new_field"),
            "{unreadable}"
        );
        assert!(!(listing.text + &gate.log()).contains("hunter2"));
        assert!(!gate.agent().get("/v1/tools").await.text.contains("future"));
        assert_eq!(gate.metric("toolgate_unreadable_tools").await, Some(1.0));
        gate.restart().await;
    }
}

#[tokio::test]
async fn an_unreadable_tool_can_be_deleted_or_replaced() {
    for (method, status, then) in [
        (Method::DELETE, 204, "UNKNOWN_TOOL"),
        (Method::PUT, 200, "cleared"),
    ] {
        let mut gate = with_unreadable_tool().await;
        let reply = gate
            .admin()
            .try_send(method, "/v1/tools/future", "{}")
            .await;
        assert_eq!(reply.unwrap().status, status);
        gate.restart().await;
        assert_eq!(gate.metric("toolgate_unreadable_tools").await, Some(0.0));
        assert_eq!(
            gate.agent().call("future", json!({})).await.gist(),
            (200, then)
        );
    }
}

#[tokio::test]
async fn calls_expire_while_another_step_of_the_sweep_fails() {
    let gate = Gate::start().await;
    gate.register("hasty", json!({"approval": {"timeout_ms": 1}}))
        .await;
    gate.setup
        .run_sql("ALTER TABLE tools RENAME COLUMN definition TO elsewhere");
    gate.logged("refresh tools").await;
    assert_expires(&gate).await;
    gate.setup
        .run_sql("ALTER TABLE tools RENAME COLUMN elsewhere TO definition");
    gate.logged("the database is answering again").await;
}

#[tokio::test]
async fn rows_that_cannot_be_read_keep_no_other_call_from_expiring() {
    let gate = Setup::new().on_sqlite().start().await;
    gate.register("guarded", json!({"approval": {}})).await;
    let calls = json!({"calls": vec![json!({"name": "guarded"}); 40]});
    gate.agent().post("/v1/batches", calls).await;
    let sound = gate.agent().call("guarded", json!({})).await;

    let damage = "UPDATE calls SET due_at = 1, repairs = 'not JSON' WHERE batch_id IS NOT NULL;
        UPDATE calls SET due_at = 2 WHERE batch_id IS NULL";
    gate.setup.run_sql(damage);
    await_gist(&gate, &sound, (200, "APPROVAL_TIMEOUT")).await;
    gate.logged("the database is failing").await;
}

#[tokio::test]
async fn an_import_does_not_replace_an_unreadable_tool_of_what_may_be_another_namespace() {
    let gate = with_unreadable_tool().await;
    let member = json!({"type": "function", "name": "future"});
    let tools = json!({"tools": [{"type": "namespace", "name": "b", "tools": [member]}]});
    let admin = gate.admin();
    admin.post("/v1/tools?format=openai-responses", tools).await;
    assert_eq!(admin.get("/v1/tools/b.future").await.status, 200);
    assert_eq!(gate.metric("toolgate_unreadable_tools").await, Some(1.0));
}

#[tokio::test]
async fn a_damaged_row_hides_no_other_from_a_listing() {
    let mut gate = Setup::new().on_sqlite().start().await;
    for name in ["damaged", "sound"] {
        gate.register(name, json!({"approval": {}})).await;
        gate.agent().call(name, json!({})).await;
    }
    gate.setup.run_sql(
        "UPDATE calls SET decision = 'x' WHERE name = 'damaged';
         UPDATE changes SET action = 'x' WHERE tool = 'damaged';
         UPDATE tools SET version = 'x' WHERE name = 'damaged'",
    );
    gate.restart().await;
    for (path, field) in [
        ("/v1/approvals", "calls"),
        ("/v1/inbox", "calls"),
        ("/v1/calls", "calls"),
        ("/v1/changes", "changes"),
        ("/v1/tools", "tools"),
    ] {
        let page = gate.admin().get(path).await;
        let names = page[field].as_array().unwrap().iter().map(|it| &it["name"]);
        assert_eq!(names.collect::<Vec<_>>(), ["sound"], "{path}");
    }
    assert_eq!(gate.admin().delete("/v1/tools/damaged").await.status, 204);
    assert_eq!(gate.anonymous().get("/readyz").await.status, 200);
    assert_eq!(gate.metric(CORRUPT).await, Some(0.0));
}

const CORRUPT: &str = r#"toolgate_database_fault{kind="corrupt"}"#;

/// Restarts a gate that has one call, with garbage in the first page of a table or index.
async fn with_corrupt(tree: &str) -> Gate {
    let mut gate = Setup::new().on_sqlite().start().await;
    gate.register("note", json!({})).await;
    gate.agent().call("note", json!({})).await;
    gate.kill();
    let path = gate.setup.path("toolgate.db");
    let sql = "SELECT rootpage FROM sqlite_schema WHERE name = ?1";
    let page: u32 = rusqlite::Connection::open(&path)
        .and_then(|database| database.query_row(sql, [tree], |row| row.get(0)))
        .unwrap();
    let file = File::options().write(true).open(&path).unwrap();
    file.write_all_at(&[0xff; 4096], u64::from(page - 1) * 4096)
        .unwrap();
    gate.restart().await;
    gate
}

async fn assert_shows_corruption(gate: &Gate) {
    assert_fault(gate, "corrupt", "corrupt").await;
}

#[tokio::test]
async fn a_corrupt_table_shows_from_the_start() {
    for table in ["calls", "changes"] {
        assert_shows_corruption(&with_corrupt(table).await).await;
    }
}

#[tokio::test]
async fn corruption_that_a_request_meets_shows_from_then_on() {
    let gate = with_corrupt("changes_by_tool").await;
    assert_eq!(gate.anonymous().get("/readyz").await.status, 200);
    assert_eq!(gate.admin().get("/v1/changes?name=note").await.status, 503);
    assert_eq!(audit_trail(&gate).await.len(), 1);
    assert_shows_corruption(&gate).await;
}

#[tokio::test]
async fn an_empty_file_draws_a_warning_unless_a_first_start_left_it() {
    let warns = |gate: &Gate| gate.log().contains("exists but is empty");
    let mut gate = Setup::new().on_sqlite().start().await;
    assert!(!warns(&gate));
    gate.restart().await;
    assert!(!warns(&gate));
    gate.kill();
    File::create(gate.setup.path("toolgate.db")).unwrap();
    gate.restart().await;
    assert!(warns(&gate), "{}", gate.log());

    // It gets as far as creating the file.
    let mut setup = Setup::new().on_sqlite();
    setup.file_size_limit = Some(0);
    let first = setup.command().arg("serve").output().unwrap();
    assert_eq!(first.status.code(), Some(2));
    assert_eq!(setup.path("toolgate.db").metadata().unwrap().len(), 0);
    setup.file_size_limit = None;
    assert!(!warns(&setup.start().await));
}

/// As after a failover to a standby that was behind.
#[tokio::test]
async fn tools_follow_a_database_that_has_lost_changes() {
    let gate = Gate::start().await;
    gate.register("kept", json!({"approval": {}})).await;
    gate.setup
        .run_sql("CREATE TABLE standby AS SELECT * FROM tools");
    gate.register("kept", json!({})).await;
    gate.register("lost", json!({})).await;
    gate.setup.run_sql(
        "BEGIN; UPDATE catalog SET revision = 1; DELETE FROM tools; \
         INSERT INTO tools SELECT * FROM standby; COMMIT",
    );

    gate.register("new", json!({})).await;
    for (name, gist) in [
        ("kept", (202, "pending_approval")),
        ("lost", (200, "UNKNOWN_TOOL")),
        ("new", (200, "cleared")),
    ] {
        assert_eq!(gate.agent().call(name, json!({})).await.gist(), gist);
    }
}
