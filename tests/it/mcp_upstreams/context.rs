//! An upstream is told who a call is for only if it asks.

use super::server::{Server, tool};
use super::{connected, setup};
use crate::support::*;

const FORM: &str = "user=u+17&session=s9";

#[track_caller]
fn assert_told(request: &str, is_told: bool) {
    let message: Value = request.parse().unwrap();
    let told = message["params"]["_meta"].get("toolgate/context");
    let context = json!({"user": "u 17", "session": "s9"});
    assert_eq!(told, is_told.then_some(&context), "{request}");
    assert_eq!(request.contains("u 17"), is_told, "{request}");
}

#[tokio::test]
async fn over_http() {
    for forwards in [true, false] {
        let server = Server::start([tool("run")]).await;
        let gate = connected(setup(&server, &format!("forward_context = {forwards}"))).await;
        for form in [FORM, ""] {
            let agent = gate.agent().header("toolgate-context", form);
            assert_eq!(agent.call("up_run", json!({})).await["ok"], true);
            let (_, request) = server.script().calls.pop().unwrap();
            assert_told(&request, forwards && form == FORM);
        }
    }
}

#[tokio::test]
async fn over_stdio() {
    for (more, is_told) in [("forward_context = true", true), ("", false)] {
        let config = format!("[upstreams.up]\ncommand = ['sh', 'server.sh']\n{more}");
        let setup = Setup::new().file("server.sh", include_str!("server.sh"));
        let gate = connected(setup.config(&config)).await;
        let agent = gate.agent().header("toolgate-context", FORM);
        agent
            .post("/v1/calls?wait=0", json!({"name": "up_note"}))
            .await;
        let read = || std::fs::read_to_string(gate.setup.path("notes")).ok();
        let note = eventually("a note", async || read().filter(|it| it.ends_with('\n'))).await;
        assert_told(&note, is_told);
    }
}
