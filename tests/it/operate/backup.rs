//! `toolgate backup`.

use std::fs;
use std::path::Path;

use super::*;

fn read<T: rusqlite::types::FromSql>(path: &Path, sql: &str) -> T {
    let database = rusqlite::Connection::open(path).unwrap();
    database.query_row(sql, [], |row| row.get(0)).unwrap()
}

fn drafts(setup: &Setup) -> usize {
    let names = fs::read_dir(setup.path(""))
        .unwrap()
        .map(|it| it.unwrap().file_name());
    names
        .filter(|name| name.to_string_lossy().contains(".partial"))
        .count()
}

#[tokio::test]
async fn a_copy_made_under_load_is_whole_and_private() {
    let (gate, _executor) = office(Setup::new().on_sqlite(), "tools.look = {}").await;
    let (agent, before) = (gate.agent(), gate.agent().call("pay", json!({})).await);
    let load = async {
        for _ in 0..100_000 {
            assert_eq!(agent.call("look", json!({})).await.gist(), (200, "cleared"));
        }
    };
    let copies = async {
        run_in(&gate.setup, &["backup", "copy.db"])
            .await
            .says(0, &[]);
        run_in(&gate.setup, &["backup", "-"]).await.says(0, &[])
    };
    let streamed = tokio::select! {
        streamed = copies => streamed,
        () = load => panic!("the copies never ended"),
    };
    fs::write(gate.setup.path("streamed.db"), streamed.bytes).unwrap();
    for copy in ["copy.db", "streamed.db"].map(|name| gate.setup.path(name)) {
        assert_eq!(read::<String>(&copy, "PRAGMA integrity_check"), "ok");
        assert_eq!(
            read::<String>(&copy, "SELECT min(id) FROM calls"),
            before.id()
        );
        assert_eq!(read::<i64>(&copy, "SELECT count(*) FROM restore_mark"), 1);
        assert_eq!(read::<i64>(&copy, "PRAGMA auto_vacuum"), 2);
    }
    assert_eq!(drafts(&gate.setup), 0);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(
            gate.setup.path("copy.db").metadata().unwrap().mode() & 0o777,
            0o600
        );
    }
}

#[tokio::test]
async fn what_ran_after_the_copy_does_not_run_again() {
    let (mut gate, executor) = office(Setup::new().on_sqlite(), "").await;
    let call = gate.agent().call("refund", json!({})).await;
    gate.key("ann").approve(&call).await;
    run_in(&gate.setup, &["backup", "copy.db"])
        .await
        .says(0, &[]);
    // No gate has to run, and the original is not taken for a copy.
    gate.signal("TERM");
    gate.exit_status().await;
    (run_in(&gate.setup, &["backup", "stopped.db"]).await).says(0, &[]);
    gate.restart().await;
    gate.key("bob").approve(&call).await;
    assert_eq!(gate.agent().outcome(&call).await.gist(), (200, "succeeded"));

    gate.kill();
    (run_in(&gate.setup, &["backup", "killed.db"]).await).says(0, &[]);
    let state: String = read(&gate.setup.path("killed.db"), "SELECT state FROM calls");
    assert_eq!(state, "succeeded");
    for name in ["toolgate.db-wal", "toolgate.db-shm"] {
        fs::remove_file(gate.setup.path(name)).unwrap();
    }
    fs::rename(gate.setup.path("copy.db"), gate.setup.path("toolgate.db")).unwrap();
    gate.restart().await;
    assert_eq!(
        gate.key("bob").approve(&call).await.gist(),
        (409, "CHANGED")
    );
    (run(&gate, "bob", &["held"]).await).says(0, &[call.id(), "0/2", "restored"]);
    (run(&gate, "bob", &["show", call.id()]).await).says(0, &["may have run since"]);
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn an_earlier_format_stays_as_it_is_and_its_copy_is_still_known_as_one() {
    let setup = Setup::new().on_sqlite();
    setup.run_sql(include_str!("../faults/released/format_1.sqlite.sql"));
    let original = fs::read(setup.path("toolgate.db")).unwrap();
    run_in(&setup, &["backup", "copy.db"]).await.says(0, &[]);
    assert!(fs::read(setup.path("toolgate.db")).unwrap() == original);
    assert_eq!(
        read::<i64>(&setup.path("copy.db"), "PRAGMA user_version"),
        1
    );

    let record: Value = include_str!("../faults/released/format_1.sqlite.json")
        .parse()
        .unwrap();
    let setup = setup.env("TOOLGATE_RETENTION_MS", "3000000000000");
    let gate = setup
        .env("TOOLGATE_DATABASE_URL", "sqlite:copy.db")
        .start()
        .await;
    for (label, gist) in [("held", HELD), ("queued", HELD), ("running", UNKNOWN)] {
        let call = stored(&gate, record["ids"][label].as_str().unwrap()).await;
        assert_eq!((call.gist(), &call["restored"]), (gist, &json!(true)));
    }
}

#[tokio::test]
async fn a_backup_that_fails_leaves_nothing_and_replaces_nothing() {
    let setup = Setup::new()
        .on_sqlite()
        .file("notes", &"text".repeat(100))
        .file("empty", "");
    let mut gate = setup.start().await;
    for (words, cause) in [
        (&["notes"][..], "exists already"),
        (&["toolgate.db"], "exists already"),
        (&["nowhere/copy.db"], "cannot create"),
        (&["copy.db", "--database-url=sqlite:typo.db"], "typo.db"),
        (
            &["copy.db", "--database-url=sqlite:notes"],
            "not a database",
        ),
        (
            &["copy.db", "--database-url=sqlite:empty"],
            "not a database of toolgate",
        ),
        (
            &["copy.db", "--database-url=postgres://db.invalid/x"],
            "pg_dump",
        ),
    ] {
        (run_in(&gate.setup, &[&["backup"], words].concat()).await).says(2, &[cause]);
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut unread = command(&gate, "admin", &["backup", "-"]);
    unread.stdout(writer);
    finish(unread).await.says(2, &["not whole"]);
    if cfg!(unix) {
        gate.setup.file_size_limit = Some(64 * 1024);
        (run_in(&gate.setup, &["backup", "copy.db"]).await).says(2, &["cannot be copied"]);
    }
    assert_eq!(
        fs::read_to_string(gate.setup.path("notes")).unwrap(),
        "text".repeat(100)
    );
    assert!(!gate.setup.path("copy.db").exists() && !gate.setup.path("typo.db").exists());
    assert_eq!(drafts(&gate.setup), 0);
    (run_in(&gate.setup, &["mark-restored"]).await).says(2, &["another toolgate process"]);
}
