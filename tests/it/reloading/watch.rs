//! `watch = true`.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use super::{HOLD_PAY, reloads, status_of};
use crate::support::*;

async fn until_reloads(gate: &Gate, outcome: &str, count: f64) {
    eventually(outcome, async || {
        (reloads(gate, outcome).await >= count).then_some(())
    })
    .await;
}

/// As the kubelet does: a new folder, and one rename of the link that all files go through.
fn mount(setup: &Setup, version: &str, token: &str, tool: &str) {
    let path = |name: &str| setup.path(&format!("mount/{name}"));
    fs::create_dir_all(path(version)).unwrap();
    for (name, text) in [("token", token), ("tools.yaml", tool)] {
        fs::write(path(version).join(name), text).unwrap();
        drop(symlink(format!("..data/{name}"), path(name)));
    }
    symlink(version, path("..data_tmp")).unwrap();
    fs::rename(path("..data_tmp"), path("..data")).unwrap();
}

#[tokio::test]
async fn a_swapped_link_is_followed_time_after_time() {
    let setup = Setup::new().config(
        "watch = true\ntool_files = ['mount/tools.yaml']\n\
         keys.b = { role = 'agent', token.file = 'mount/token' }",
    );
    mount(&setup, "..1", "k1-token", "name: t1");
    let gate = setup.start().await;
    for round in [2, 3] {
        let (key, tool) = (format!("k{round}"), format!("t{round}"));
        let (version, token) = (format!("..{round}"), format!("{key}-token"));
        mount(&gate.setup, &version, &token, &format!("name: {tool}"));
        until_reloads(&gate, "applied", f64::from(round - 1)).await;
        assert_eq!(
            gate.key(&key).call(&tool, json!({})).await["status"],
            "cleared"
        );
    }
    assert_eq!(reloads(&gate, "applied").await, 2.0);
}

#[tokio::test]
async fn a_file_that_is_written_slowly_is_applied_only_when_it_is_whole() {
    let head = "watch = true\ntools.pay = {}\n";
    // A writer that a busy machine stops for two seconds counts as having finished.
    let gate = eventually("a writing without a long pause", async || {
        let setup = Setup::new().config(&format!("{head}{HOLD_PAY}"));
        let gate = setup.start().await;
        let mut file = fs::File::create(gate.setup.path("toolgate.toml")).unwrap();
        until_reloads(&gate, "refused", 1.0).await;

        // Valid from its first part on, and without its rule until the last.
        let rest = format!("{HOLD_PAY}tools.new = {{}}");
        let mut began = Instant::now();
        for part in [head].into_iter().chain(["# more\n"; 30]).chain([&*rest]) {
            let earlier = std::mem::replace(&mut began, Instant::now());
            file.write_all(part.as_bytes()).unwrap();
            if earlier.elapsed() > Duration::from_millis(1500) {
                return None;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Some(gate)
    })
    .await;
    until_reloads(&gate, "applied", 1.0).await;
    assert_eq!(status_of(&gate, "new").await, "cleared");
    assert_eq!(reloads(&gate, "applied").await, 1.0);
    let rule = gate.admin().get("/v1/changes?name=rules/held").await;
    assert_eq!(rule["changes"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_file_that_was_missing_and_one_that_joins_a_folder_are_noticed() {
    let head = "watch = true\ntool_files = ['tools']\n";
    let setup = Setup::new().config(head).file("tools/a.yaml", "name: a");
    let gate = setup.start().await;
    let key = "keys.b = { role = 'agent', token.file = 'token' }";
    fs::write(gate.setup.path("toolgate.toml"), format!("{head}{key}")).unwrap();
    until_reloads(&gate, "refused", 1.0).await;
    fs::write(gate.setup.path("token"), "b-token").unwrap();
    until_reloads(&gate, "applied", 1.0).await;
    fs::write(gate.setup.path("tools/b.yaml"), "name: b").unwrap();
    until_reloads(&gate, "applied", 2.0).await;
    assert_eq!(
        gate.key("b").call("b", json!({})).await["status"],
        "cleared"
    );
    assert_eq!(reloads(&gate, "refused").await, 1.0);
}
