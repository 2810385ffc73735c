//! Totals, quorums and grants, when several processes share one PostgreSQL database.

use futures_util::future::join_all;

use super::*;

const PEOPLE: [(&str, &str); 5] = [
    ("finance_1", "finance"),
    ("finance_2", "finance"),
    ("finance_3", "finance"),
    ("finance_4", "finance"),
    ("risk_1", "risk"),
];

const REMEMBERED: &str = "[rules.ask]\ntools = ['pay']\nthen = 'hold'\nremember_ms = 3_600_000\n";

/// A rule that denies the calls that take a user's sum of `cents` above `above`.
fn cap(name: &str, tools: &[&str], above: u32) -> String {
    format!(
        "[rules.{name}]\ntools = {tools:?}\nthen = 'deny'\n\
         total = {{ of = 'arguments.cents', per = 'context.user', window_ms = 3_600_000, above = {above} }}\n"
    )
}

fn hold(name: &str, group: &str, quorum: u32) -> String {
    format!("[rules.{name}]\nthen = 'hold'\napprovers = ['{group}']\nquorum = {quorum}\n")
}

async fn replicas(rules: [&str; 2]) -> [Gate; 2] {
    // Hundreds of calls take turns at one total, which is slow on a busy machine.
    let setup = Setup::new().env("TOOLGATE_DATABASE_TIMEOUT_MS", "50000");
    let [one, other] = rules.map(|rules| setup.replica().config(&(approver_keys(&PEOPLE) + rules)));
    tokio::join!(one.start(), other.start()).into()
}

/// Two replicas with the tool `pay`.
async fn paying_replicas(rules: [&str; 2]) -> ([Gate; 2], Executor) {
    let (gates, executor) = (replicas(rules).await, Executor::start().await);
    let tool = json!({"executor": executor.at("/")});
    gates[0].register("pay", tool).await;
    (gates, executor)
}

fn in_session(gate: &Gate) -> Client {
    gate.agent().header("toolgate-context", "user=u&session=s")
}

/// Each need's rule and quorum, and how many approvals it has.
async fn needs(gate: &Gate, call: &Reply) -> Value {
    let call = stored(gate, call).await;
    let needs = call["needs"].as_array().unwrap().iter();
    (needs.map(|need| json!([need["rule"], need["quorum"], need["have"]]))).collect()
}

/// The gate recovers from a deadlock or a failed purge, but not without logging it.
fn assert_no_errors(gates: &[Gate]) {
    for log in gates.iter().map(Gate::log) {
        assert!(!log.contains("ERROR") && !log.contains("deadlock"), "{log}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_total_raced_on_two_replicas_is_exact() {
    let rules = cap("cap", &["pay"], 1050);
    let (gates, executor) = paying_replicas([&rules, &rules]).await;
    let agents = gates.each_ref().map(|gate| for_user(&gate.agent(), "u"));
    let race = (agents.iter().cycle().take(200)).map(|it| it.call("pay", json!({"cents": 7})));
    let replies = join_all(race).await;
    let count = |ending| (replies.iter().filter(|it| it.gist() == (200, ending))).count();
    let other = replies.iter().find(|reply| reply.status != 200);
    assert_eq!(
        (count("succeeded"), count("POLICY_DENIED")),
        (150, 50),
        "{other:?}"
    );
    assert_eq!(executor.deliveries().len(), 150);
    assert_no_errors(&gates);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn batches_that_touch_totals_in_different_orders_do_not_deadlock() {
    const NAMES: [&str; 4] = ["a", "b", "c", "sent"];
    let rules = NAMES.map(|name| cap(name, &[name], 45)).concat();
    let (gates, executor) = (replicas([&rules, &rules]).await, Executor::start().await);
    // Calls without an executor are cleared, and so counted, in their batch's own transaction.
    for name in ["a", "b", "c"] {
        gates[0].register(name, json!({})).await;
    }
    let tool = json!({"executor": executor.at("/")});
    gates[0].register("sent", tool).await;

    let agents = gates.each_ref().map(|gate| for_user(&gate.agent(), "u"));
    let mut random = fastrand::Rng::with_seed(1);
    let race = agents.iter().cycle().take(60).map(|agent| {
        let mut calls = NAMES.map(|name| json!({"name": name, "arguments": {"cents": 1}}));
        random.shuffle(&mut calls);
        agent.post("/v1/batches?wait=50", json!({"calls": calls}))
    });
    for reply in join_all(race).await {
        assert_eq!(reply.status, 200, "{reply:?}");
    }
    for name in NAMES {
        let calls = listed(&gates[1], &format!("/v1/calls?name={name}")).await;
        let passed = calls.iter().filter(|call| call["ok"] == true).count();
        let denied = listed(&gates[1], &format!("/v1/calls?rule={name}")).await;
        assert_eq!((passed, denied.len()), (45, 15), "{name}");
    }
    assert_eq!(executor.deliveries().len(), 45);
    assert_no_errors(&gates);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_busy_replica_does_not_starve_anothers_batches() {
    let names: Vec<_> = (0..12).map(|number| format!("tool{number}")).collect();
    let rules = names.iter().map(|name| cap(name, &[name], u32::MAX));
    let rules: String = rules.collect();
    let gates = replicas([&rules, &rules]).await;
    for name in &names {
        gates[0].register(name, json!({})).await;
    }
    let [busy, other] = gates.each_ref().map(|gate| for_user(&gate.agent(), "u"));
    let calls: Vec<_> = (names.iter())
        .map(|name| json!({"name": name, "arguments": {"cents": 1}}))
        .collect();
    // A lone call reads one total and a batch reads them all, so the batch is always the slower.
    let keep_busy = async || {
        for _ in 0..2000 {
            let call = busy.call(&names[0], json!({"cents": 1})).await;
            assert_eq!(call.gist(), (200, "cleared"));
        }
    };
    let batches = async {
        for _ in 0..10 {
            let batch = other.post("/v1/batches", json!({"calls": calls})).await;
            assert_eq!(batch.status, 200, "{batch:?}");
        }
    };
    tokio::select! {
        () = batches => {}
        _ = join_all((0..4).map(|_| keep_busy())) => panic!("the batches are still waiting"),
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn approvals_racing_on_two_replicas_count_until_the_quorum_is_met() {
    let rules = hold("three", "finance", 3);
    let (gates, executor) = paying_replicas([&rules, &rules]).await;
    let at_both = |name| gates.each_ref().map(|gate| gate.key(name));
    let early = ["finance_1", "finance_2"].map(at_both);
    let late = ["finance_3", "finance_4"].map(at_both);
    for round in 0..10 {
        let call = gates[round % 2].agent().call("pay", json!({})).await;
        // Two people who each approve on both replicas are still two.
        for (people, accepted, have) in [(&early, 2, 2), (&late, 1, 3)] {
            assert_eq!(executor.deliveries().len(), round);
            let replies = join_all(people.iter().flatten().map(|it| it.approve(&call))).await;
            let refused = replies.iter().filter(|reply| reply.status == 409).count();
            let counted = replies.iter().filter(|reply| reply.status < 300).count();
            assert_eq!((counted, refused), (accepted, 4 - accepted), "{replies:?}");
            assert_eq!(needs(&gates[0], &call).await, json!([["three", 3, have]]));
        }
        await_gist(&gates[1], &call, (200, "succeeded")).await;
    }
    assert_eq!(executor.deliveries().len(), 10);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_with_weaker_rules_removes_no_need() {
    for weaker in [String::new(), hold("two", "finance", 1)] {
        let ([strict, lax], executor) =
            paying_replicas([&hold("two", "finance", 2), &weaker]).await;
        let call = strict.agent().call("pay", json!({"cents": 9})).await;
        assert_eq!(lax.approver().approve(&call).await.status, 404);
        let edit = json!({"decision": "approve", "arguments": {"cents": 1}});
        let edited = lax.key("finance_1").decide(&call, edit).await;
        assert_eq!(edited.gist(), (202, "pending_approval"));
        assert_eq!(needs(&lax, &call).await, json!([["two", 2, 1]]));

        let approval = json!({"decision": "approve", "revision": 1});
        lax.key("finance_2").decide(&call, approval).await;
        await_gist(&strict, &call, (200, "succeeded")).await;
        assert_eq!(executor.arguments(), [json!({"cents": 1})]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_with_more_rules_adds_its_needs() {
    let fewer = hold("money", "finance", 1);
    let more = fewer.clone() + &hold("danger", "risk", 1);
    let ([lax, strict], executor) = paying_replicas([&fewer, &more]).await;
    let call = lax.agent().call("pay", json!({})).await;
    let again = strict.key("finance_1").approve(&call).await;
    assert_eq!(again.gist(), (202, "pending_approval"));
    assert_eq!(
        needs(&lax, &call).await,
        json!([["money", 1, 1], ["danger", 1, 0]])
    );

    // The replica that lacks the rule now keeps to it too.
    let approval = json!({"decision": "approve", "revision": 1});
    let other = lax.key("finance_2").decide(&call, approval.clone()).await;
    assert_eq!(other.gist(), (202, "pending_approval"));
    let risk = lax.key("risk_1");
    assert_eq!(risk.approve(&call).await.gist(), (409, "CHANGED"));
    assert!(executor.deliveries().is_empty());
    risk.decide(&call, approval).await;
    await_gist(&strict, &call, (200, "succeeded")).await;
    assert_eq!(executor.deliveries().len(), 1);
}

/// Returns the call whose approval is remembered.
async fn make_grant(gate: &Gate, agent: &Client) -> Reply {
    let call = agent.call("pay", json!({"cents": 1})).await;
    let approval = json!({"decision": "approve", "remember": true});
    gate.approver().decide(&call, approval).await;
    await_gist(gate, &call, (200, "succeeded")).await;
    call
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_grant_made_on_one_replica_is_used_and_ended_on_the_other() {
    let (gates, executor) = paying_replicas([REMEMBERED; 2]).await;
    let agents = gates.each_ref().map(in_session);
    let first = make_grant(&gates[0], &agents[0]).await;
    let race = (agents.iter().cycle().take(20)).map(|agent| agent.call("pay", json!({})));
    for reply in join_all(race).await {
        assert_eq!(reply.gist(), (200, "succeeded"));
    }

    let approver = gates[1].approver();
    let grant = &approver.get("/v1/grants").await["grants"][0];
    assert_eq!(
        (&grant["call_id"], &grant["uses"]),
        (&first["id"], &json!(20))
    );
    let path = format!("/v1/grants/{}", grant["id"].as_str().unwrap());
    assert_eq!(approver.delete(&path).await.status, 204);
    for agent in &agents {
        let call = agent.call("pay", json!({})).await;
        assert_eq!(call.gist(), (202, "pending_approval"));
    }
    assert_eq!(gates[0].approver().delete(&path).await.status, 404);
    assert_eq!(executor.deliveries().len(), 21);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_replicas_purge_old_totals_grants_and_rules_and_keep_the_rest() {
    let rules = cap("cap", &["pay"], 2) + REMEMBERED;
    let ([mut one, mut other], _executor) = paying_replicas([&rules, &rules]).await;
    let old = one.agent().header("toolgate-context", "user=old&session=s");
    make_grant(&one, &old).await;
    // More than one round of a purge takes.
    one.setup.run_sql(
        "UPDATE totals SET entered_at = 0, due_at = 1;
         UPDATE total_entries SET entered_at = 0, due_at = 1;
         UPDATE grants SET due_at = 1;
         INSERT INTO totals SELECT id || n, generation, sequence, 0, n, running_sum FROM totals, generate_series(1, 600) AS n;
         INSERT INTO total_entries SELECT id, 0, sequence, due_at, '0' FROM totals ON CONFLICT DO NOTHING;
         INSERT INTO grants SELECT id || n, scope, n, 0, record FROM grants, generate_series(1, 600) AS n;
         INSERT INTO call_rules SELECT 'call_' || lpad('' || n, 32, '0'), 'ask' FROM generate_series(1, 600) AS n",
    );
    make_grant(&one, &in_session(&one)).await;

    // Each purges as it starts.
    tokio::join!(one.restart(), other.restart());
    let url = one.setup.schema().url.as_str();
    let (database, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls)
        .await
        .unwrap();
    tokio::spawn(connection);
    for (table, kept) in [
        ("total_entries", 1),
        ("totals", 1),
        ("grants", 1),
        ("call_rules", 2),
    ] {
        let sql = format!("SELECT count(*) FROM {table}");
        eventually(&format!("the purge of {table}"), async || {
            let count: i64 = database.query_one_scalar(&sql, &[]).await.unwrap();
            (count == kept).then_some(())
        })
        .await;
    }
    for ending in ["succeeded", "POLICY_DENIED"] {
        let call = in_session(&other).call("pay", json!({"cents": 1})).await;
        assert_eq!(call.gist(), (200, ending));
    }
    assert_no_errors(&[one, other]);
}
