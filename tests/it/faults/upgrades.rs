//! What a released version stored opens whole. Its binary wrote the databases in `released/`, and
//! gave the answers beside them; `released/record.py` makes both, and names the calls.

use super::*;
use crate::mcp_server::{about, call, text};
use crate::namespaces::found;
use crate::support::SIGNING_KEY;

struct Sample {
    name: &'static str,
    dump: &'static str,
    record: &'static str,
}

struct Release {
    sqlite: Sample,
    postgres: Sample,
}

macro_rules! release {
    ($format:literal) => {
        Release {
            sqlite: release!($format, "sqlite"),
            postgres: release!($format, "postgres"),
        }
    };
    ($format:literal, $store:literal) => {
        Sample {
            name: concat!("format ", $format, " on ", $store),
            dump: include_str!(concat!("released/format_", $format, ".", $store, ".sql")),
            record: include_str!(concat!("released/format_", $format, ".", $store, ".json")),
        }
    };
}

const RELEASES: &[Release] = &[release!(1), release!(2)];

/// The held calls of `pay`, each with its `cents`.
const HELD: [(&str, u32); 4] = [
    ("held", 401),
    ("held_filtered", 402),
    ("held_mcp", 403),
    ("held_mcp_filtered", 404),
];

/// Today's gate on a release's database.
struct Upgraded {
    gate: Gate,
    executor: Executor,
    record: Value,
}

impl Upgraded {
    async fn start(release: &Release) -> Self {
        Self::with_config(release, str::to_owned).await
    }

    async fn with_config(release: &Release, edit: impl Fn(&str) -> String) -> Self {
        Self::with_changes(release, edit, |_| String::new()).await
    }

    /// Returns once the calls that the release left running and queued have ended. `sql` is given
    /// the calls' ids, and changes the database before its upgrade.
    async fn with_changes(
        release: &Release,
        edit: impl Fn(&str) -> String,
        sql: impl Fn(&Value) -> String,
    ) -> Self {
        let (setup, executor) = (Setup::new(), Executor::start().await);
        let sample = match setup.is_on_sqlite() {
            true => &release.sqlite,
            false => &release.postgres,
        };
        // Shown if the test fails.
        println!("{}", sample.name);
        let here = |text: &str| text.replace("http://executor.invalid", &executor.url(""));
        let record: Value = serde_json::from_str(&here(sample.record)).unwrap();
        setup.run_sql(&here(sample.dump));
        // The sample's age must not matter. No approval can wait for 50 days, so held calls get until
        // 2100; the killed gate's lease is over; and nothing is too old to keep or to collect.
        setup.run_sql(
            "UPDATE calls SET due_at = 4102444800000 WHERE state = 'pending_approval';
             UPDATE calls SET due_at = 0 WHERE state = 'running'",
        );
        setup.run_sql(&sql(&record["ids"]));
        let setup = setup
            .env("TOOLGATE_RETENTION_MS", "3000000000000")
            .env("TOOLGATE_MCP_COLLECT_MS", "3000000000000")
            .env("TOOLGATE_MCP_WAIT_MS", "50")
            .config(&edit(record["config"].as_str().unwrap()));
        let upgraded = Self {
            gate: setup.start().await,
            executor,
            record,
        };
        for (label, ending) in [("running", "OUTCOME_UNKNOWN"), ("queued", "succeeded")] {
            let path = format!("/v1/calls/{}?wait=50", upgraded.id(label));
            assert_eq!(upgraded.gate.agent().get(&path).await.gist(), (200, ending));
        }
        upgraded
    }

    fn id(&self, label: &str) -> &str {
        self.record["ids"][label].as_str().unwrap()
    }

    async fn show(&self, label: &str) -> Reply {
        let path = format!("/v1/approvals/{}", self.id(label));
        self.gate.admin().get(&path).await
    }

    /// Waits for the call to end.
    async fn approve_as(&self, key: &str, label: &str) -> Reply {
        let path = format!("/v1/approvals/{}?wait=50", self.id(label));
        let decision = json!({"decision": "approve"});
        self.gate.key(key).post(&path, decision).await
    }

    async fn approve(&self, label: &str) -> Reply {
        self.approve_as("approver", label).await
    }

    /// Checks all that the executor has received: the queued call, and then those of `labels`.
    fn assert_sent(&self, labels: &[&str]) {
        let deliveries = self.executor.deliveries();
        let sent = deliveries.iter().map(|sent| &sent.headers["webhook-id"]);
        let expected = ["queued"].iter().chain(labels).map(|label| self.id(label));
        assert_eq!(sent.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
}

/// Checks that `now` has all of `then`. The gate may add fields, but not within what others wrote.
fn assert_kept(then: &Value, now: &Value, place: &str) {
    const VERBATIM: [&str; 7] = [
        "/arguments",
        "/sent_arguments",
        "/output",
        "/parameters",
        "/output_schema",
        "/unless",
        "/headers",
    ];
    let is_verbatim = VERBATIM.iter().any(|field| place.ends_with(field));
    match (then, now) {
        (Value::Object(then), Value::Object(now)) if !is_verbatim => {
            for (field, value) in then {
                let place = format!("{place}/{field}");
                let kept = now.get(field).unwrap_or_else(|| panic!("{place} is gone"));
                assert_kept(value, kept, &place);
            }
        }
        (Value::Array(then), Value::Array(now)) if !is_verbatim => {
            assert_eq!(now.len(), then.len(), "the length of {place}");
            for (index, (then, now)) in then.iter().zip(now).enumerate() {
                assert_kept(then, now, &format!("{place}/{index}"));
            }
        }
        // As text, so that the order of keys counts.
        _ => assert_eq!(now.to_string(), then.to_string(), "{place}"),
    }
}

#[tokio::test]
async fn every_answer_stays_as_it_was() {
    for release in RELEASES {
        let old = Upgraded::start(release).await;
        let mut answers = old.record["answers"].clone();
        for call in answers["/v1/calls"]["calls"].as_array_mut().unwrap() {
            if call["id"] == old.id("running") {
                call["status"] = json!("unknown");
            } else if call["id"] == old.id("queued") {
                call["status"] = json!("succeeded");
                (call["ok"], call["attempts"]) = (json!(true), json!(1));
            } else {
                continue;
            }
            // It said that the call was still running.
            call.as_object_mut().unwrap().remove("content");
        }
        for (path, then) in answers.as_object().unwrap() {
            assert_kept(then, &old.gate.admin().get(path).await.body, path);
        }
        old.assert_sent(&[]);
    }
}

#[tokio::test]
async fn listings_find_the_old_calls() {
    for release in RELEASES {
        let old = Upgraded::start(release).await;
        let trail = audit_trail(&old.gate).await;
        for (field, value) in [
            ("name", "pay"),
            ("name", "note"),
            ("agent", "admin"),
            ("status", "cleared"),
            ("status", "pending_approval"),
        ] {
            let mut expected = trail.clone();
            expected.retain(|call| call[field] == value);
            let path = format!("/v1/calls?{field}={value}&limit=2");
            assert!(expected.len() > 1, "{path}");
            assert_eq!(listed(&old.gate, &path).await, expected, "{path}");
        }
    }
}

#[tokio::test]
async fn idempotency_keys_still_join() {
    for release in RELEASES {
        let old = Upgraded::start(release).await;
        let (gate, before) = (&old.gate, audit_trail(&old.gate).await);
        for (key, name, arguments) in [
            ("cleared", "note", json!({"cents": 1})),
            ("succeeded", "pay", json!({"cents": 4})),
            ("held", "pay", json!({"cents": 401})),
            ("unknown", "drop", json!({})),
            ("running", "stall", json!({})),
        ] {
            let agent = keyed(gate, key);
            assert_eq!(agent.call(name, arguments).await.id(), old.id(key));
            let other = agent.call(name, json!({"cents": 0})).await;
            assert_eq!(other.gist(), (422, "IDEMPOTENCY_KEY_REUSED"));
        }
        let admin = gate.admin().header("idempotency-key", "cleared");
        let repeat = admin.call("note", json!({"cents": 2})).await;
        assert_eq!(repeat.id(), old.id("cleared_for_admin"));

        let turn = json!([
            {"type": "function_call", "call_id": "c", "namespace": "crm", "name": "search", "arguments": "{}"},
            {"type": "function_call", "call_id": "d", "name": "pay", "arguments": r#"{"cents": 5}"#},
        ]);
        let path = "/v1/batches?format=openai-responses";
        let repeat = keyed(gate, "turn").post(path, turn).await;
        assert_eq!(repeat.id(), old.id("batch"));
        assert_eq!(repeat["calls"][0]["id"], old.id("first_of_batch"));
        assert_eq!(repeat["calls"][1]["id"], old.id("second_of_batch"));

        // The repeat of the held call is a sign of its agent, and changes nothing else.
        let (mut after, mut before) = (audit_trail(gate).await, before);
        let seen = [&mut before, &mut after].map(|trail| {
            let held = trail.iter_mut().find(|call| call["id"] == old.id("held"));
            held.unwrap()["last_seen_at"].take()
        });
        assert!(seen[0].as_str().unwrap() < seen[1].as_str().unwrap());
        assert_eq!(after, before);
        old.assert_sent(&[]);
    }
}

#[tokio::test]
async fn held_calls_run_once_with_the_stored_secrets() {
    for release in RELEASES {
        let mut old = Upgraded::start(release).await;
        for (label, cents) in HELD {
            assert_eq!(old.approve(label).await.gist(), (200, "succeeded"));
            let sent = old.executor.deliveries().pop().unwrap();
            assert_eq!(sent.body()["arguments"], json!({"cents": cents}));
            assert_eq!(sent.body()["agent"], "agent");
            assert_eq!(sent.headers["x-api-key"], "it's stored");
            assert!(sent.is_signed_with(SIGNING_KEY));
        }
        // The admin made this one.
        let own = old.approve_as("admin", "held_without_executor").await;
        assert_eq!(own.gist(), (403, "FORBIDDEN"));
        let approved = old.approve("held_without_executor").await;
        assert_eq!(approved.gist(), (200, "cleared"));
        assert_eq!(approved["arguments"], json!({"cents": 900}));

        let before = audit_trail(&old.gate).await;
        old.gate.restart().await;
        for (label, _) in HELD {
            assert_eq!(old.approve(label).await.gist(), (409, "ALREADY_DECIDED"));
        }
        assert_eq!(audit_trail(&old.gate).await, before);
        old.assert_sent(&HELD.map(|(label, _)| label));
    }
}

#[tokio::test]
async fn an_mcp_repeat_joins_its_held_call_and_collects_its_result() {
    for release in RELEASES {
        let old = Upgraded::start(release).await;
        let (agent, before) = (old.gate.agent(), audit_trail(&old.gate).await);
        let collected = call(&agent, "pay", json!({"cents": 900})).await;
        assert_eq!(about(&collected, "id"), old.id("uncollected"));
        assert!(text(&collected).contains("Too much"), "{collected}");
        assert_eq!(audit_trail(&old.gate).await, before);

        for (label, path, cents) in [
            ("held_mcp", "/mcp", 403),
            ("held_mcp_filtered", "/mcp?filter=billing", 404),
        ] {
            let params = json!({"name": "pay", "arguments": {"cents": cents}});
            let message =
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            let assert_repeat_finds = async |status| {
                let result = &agent.post(path, &message).await["result"];
                let found = (about(result, "id"), about(result, "status"));
                assert_eq!(found, (old.id(label), status));
            };
            assert_repeat_finds("pending_approval").await;
            old.approve(label).await;
            assert_repeat_finds("succeeded").await;
        }
        assert_eq!(audit_trail(&old.gate).await.len(), before.len());
        old.assert_sent(&["held_mcp", "held_mcp_filtered"]);
    }
}

#[tokio::test]
async fn a_held_mcp_call_still_sees_only_tools_with_executors() {
    for release in RELEASES {
        let old = Upgraded::start(release).await;
        old.gate.register("pay", json!({"approval": {}})).await;
        for (label, ending) in [
            ("held", "cleared"),
            ("held_filtered", "cleared"),
            ("held_mcp", "UNKNOWN_TOOL"),
            ("held_mcp_filtered", "UNKNOWN_TOOL"),
        ] {
            assert_eq!(old.approve(label).await.gist(), (200, ending), "{label}");
        }
    }
}

#[tokio::test]
async fn a_held_calls_filter_still_applies() {
    for release in RELEASES {
        let hide_pay = |config: &str| config.replace(r#"allow = ["pay"]"#, r#"allow = ["note"]"#);
        let old = Upgraded::with_config(release, hide_pay).await;
        for (label, ending) in [
            ("held", "succeeded"),
            ("held_filtered", "UNKNOWN_TOOL"),
            ("held_mcp", "succeeded"),
            ("held_mcp_filtered", "UNKNOWN_TOOL"),
        ] {
            assert_eq!(old.approve(label).await.gist(), (200, ending), "{label}");
        }
        old.assert_sent(&["held", "held_mcp"]);
    }
}

#[tokio::test]
async fn a_deleted_tools_versions_go_on() {
    for release in RELEASES {
        let old = Upgraded::start(release).await;
        let again = old.gate.admin().put("/v1/tools/gone", json!({})).await;
        assert_eq!((again.status, &again["version"]), (201, &json!(2)));
    }
}

#[tokio::test]
async fn a_tool_from_before_namespaces_is_in_any_until_it_is_imported_again() {
    // Format 3 began to record them.
    for release in &RELEASES[..2] {
        let old = Upgraded::start(release).await;
        let gate = &old.gate;
        let listing = gate.admin().get("/v1/tools").await;
        for tool in listing["tools"].as_array().unwrap() {
            let expected = (tool["source"] == "api").then_some("*");
            assert_eq!(tool["namespace"].as_str(), expected, "{tool}");
        }
        for namespace in ["crm", "billing"] {
            assert_eq!(found(gate, namespace, "search").await.unwrap(), "search");
        }
        let tools = json!([{"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "search"}]}]);
        let import = gate
            .admin()
            .post("/v1/tools?format=openai-responses", json!({"tools": tools}))
            .await;
        assert_eq!(import["tools"][0]["name"], "search");
        assert_eq!(found(gate, "billing", "search").await, None);
    }
}

/// A rule that the releases did not have, and a key that can meet it.
fn with_new_rule(config: &str) -> String {
    let rule = "[rules.new]\ntools = ['pay']\nthen = 'hold'\napprovers = ['finance']\n";
    format!(
        "{config}{}{rule}",
        approver_keys(&[("finance_1", "finance")])
    )
}

/// Leaves the call `held` as a release did that was killed just after its approval, which is
/// copied from the call `edited`, with that one's arguments.
fn approved_and_queued(ids: &Value) -> String {
    let [held, edited] = ["held", "edited"].map(|label| ids[label].as_str().unwrap());
    format!(
        "UPDATE calls SET state = 'queued', due_at = NULL, (decision, decided_at, arguments) = \
         (SELECT decision, decided_at, arguments FROM calls WHERE id = '{edited}') WHERE id = '{held}'"
    )
}

fn tools_own_need(have: u32) -> Value {
    json!({"rule": null, "message": null, "approvers": [], "quorum": 1, "have": have})
}

#[tokio::test]
async fn a_call_held_before_rules_needs_one_person() {
    // Format 5 began to store needs.
    for release in &RELEASES[..2] {
        let old = Upgraded::start(release).await;
        for (label, _) in HELD {
            let held = old.show(label).await;
            assert_eq!(held["needs"], json!([tools_own_need(0)]));
            assert_eq!(
                (&held["approvals"], &held["revision"]),
                (&json!([]), &json!(0))
            );
            let approved = old.approve(label).await;
            assert_eq!(approved.gist(), (200, "succeeded"));
            assert_eq!(approved["needs"], json!([tools_own_need(1)]));
        }
        assert_eq!(old.show("succeeded").await["needs"], Value::Null);
    }
}

#[tokio::test]
async fn a_call_approved_and_queued_runs_with_no_new_approval() {
    for release in RELEASES {
        let old = Upgraded::with_changes(release, str::to_owned, approved_and_queued).await;
        let call = old.gate.agent().outcome(&old.show("held").await).await;
        assert_eq!(call.gist(), (200, "succeeded"));
        let decision = &old.show("held").await["decision"];
        assert_eq!(*decision, old.show("edited").await["decision"]);
        let sent = old.executor.arguments();
        assert!(
            sent.len() == 2 && sent.contains(&json!({"cents": 10})),
            "{sent:?}"
        );
    }
}

#[tokio::test]
async fn an_old_edit_still_shows() {
    for release in RELEASES {
        let call = Upgraded::start(release).await.show("edited").await;
        assert_eq!(call["sent_arguments"], json!({"cents": 100}));
        assert_eq!(call["arguments"], json!({"cents": 10}));
        assert_eq!(call["decision"]["edited"], true);
        assert_eq!(call["edited_by"], "approver");
        let approval = json!({"by": "approver", "at": call["decision"]["at"], "reason": "Less"});
        assert_eq!(call["approvals"], json!([approval]));
    }
}

#[tokio::test]
async fn old_calls_are_found_by_their_code() {
    for release in RELEASES {
        let old = Upgraded::start(release).await;
        let trail = audit_trail(&old.gate).await;
        for code in [
            "APPROVAL_DENIED",
            "APPROVAL_TIMEOUT",
            "ARGUMENTS_PARSE_ERROR",
            "CANCELLED",
            "EXECUTION_FAILURE",
            "OUTCOME_UNKNOWN",
            "UNKNOWN_TOOL",
            "VALIDATION_ERROR",
        ] {
            let mut expected = trail.clone();
            expected.retain(|call| call["error"]["code"] == code);
            assert!(!expected.is_empty(), "{code}");
            let path = format!("/v1/calls?code={code}&limit=1");
            assert_eq!(listed(&old.gate, &path).await, expected, "{code}");
        }
    }
}

#[tokio::test]
async fn an_old_key_joins_under_a_new_rule_but_not_with_a_context() {
    for release in RELEASES {
        let old = Upgraded::with_config(release, with_new_rule).await;
        for (key, cents) in [("succeeded", 4), ("held", 401)] {
            let (agent, arguments) = (keyed(&old.gate, key), json!({"cents": cents}));
            assert_eq!(agent.call("pay", arguments.clone()).await.id(), old.id(key));
            let other = for_user(&agent, "u").call("pay", arguments).await;
            assert_eq!(other.gist(), (422, "IDEMPOTENCY_KEY_REUSED"));
        }
        old.assert_sent(&[]);
    }
}

#[tokio::test]
async fn a_rule_added_since_holds_an_old_call_again() {
    for release in RELEASES {
        let old = Upgraded::with_changes(release, with_new_rule, approved_and_queued).await;
        let (finance, held) = (old.gate.key("finance_1"), old.show("held_mcp").await);
        old.gate.approver().approve(&held).await;
        for (label, sent) in [("held_mcp", &[][..]), ("held", &["held_mcp"])] {
            let call = old.show(label).await;
            await_gist(&old.gate, &call, (202, "pending_approval")).await;
            let new = json!({"rule": "new", "message": null, "approvers": ["finance"], "quorum": 1, "have": 0});
            assert_eq!(
                old.show(label).await["needs"],
                json!([tools_own_need(1), new])
            );
            assert_eq!(finance.approve(&call).await.gist(), (409, "CHANGED"));
            old.assert_sent(sent);

            let approval = json!({"decision": "approve", "revision": 1});
            finance.decide(&call, approval).await;
            await_gist(&old.gate, &call, (200, "succeeded")).await;
        }
        old.assert_sent(&["held_mcp", "held"]);
    }
}
