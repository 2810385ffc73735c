//! Writes that share a transaction on PostgreSQL still succeed, fail and wait each by itself.

use futures_util::future::join_all;

use super::cluster::ask;
use super::*;

/// Each new call takes a moment, so that those sent together pile up into groups.
const SLOW_INSERTS: &str = "
    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.003); RETURN NEW; END';
    CREATE TRIGGER pause BEFORE INSERT ON calls FOR EACH ROW EXECUTE FUNCTION pause()";

/// A gate with the tool `pay`.
async fn start(setup: Setup) -> (Gate, Executor) {
    let setup = setup.env("TOOLGATE_DATABASE_TIMEOUT_MS", "50000");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    gate.setup.schema().run(SLOW_INSERTS).unwrap();
    gate.register("pay", json!({"executor": executor.at("/")}))
        .await;
    (gate, executor)
}

async fn assert_pays(agent: &Client, count: usize) {
    for reply in join_all((0..count).map(|_| agent.call("pay", json!({})))).await {
        assert_eq!(reply.gist(), (200, "succeeded"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn concurrent_calls_share_transactions() {
    let (gate, _executor) = start(Setup::new()).await;
    let sql = "SELECT count(DISTINCT CAST(xmin AS TEXT)) < count(*) FROM calls";
    eventually("a shared transaction", async || {
        assert_pays(&gate.agent(), 16).await;
        (ask(gate.setup.schema().url.as_str(), sql).await == "t").then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_write_that_fails_takes_no_other_with_it() {
    let (gate, executor) = start(Setup::new()).await;
    let refuse = "ALTER TABLE calls ADD CHECK (raw_arguments NOT LIKE '%true%')";
    gate.setup.run_sql(refuse);
    let (agent, fails) = (gate.agent(), |number| number % 5 == 2);
    let calls = (0..20).map(|number| agent.call("pay", json!({"fails": fails(number)})));
    for (number, reply) in (0..).zip(join_all(calls).await) {
        assert_eq!(reply.status, if fails(number) { 503 } else { 200 });
        assert!(!reply.text.contains("may yet"), "{reply:?}");
    }
    assert_eq!(executor.arguments(), vec![json!({"fails": false}); 16]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_that_loses_its_key_leaves_no_call_behind() {
    let (gate, executor) = start(Setup::new()).await;
    let clients: Vec<_> = (0..16)
        .map(|number| keyed(&gate, &(number / 4).to_string()))
        .collect();
    let batch = json!({"calls": [{"name": "pay"}]});
    let batches = join_all(clients.iter().map(|it| it.post("/v1/batches", &batch)));
    let agent = gate.agent();
    let (replies, ()) = tokio::join!(batches, assert_pays(&agent, 8));
    for repeats in replies.chunks(4) {
        assert!(repeats.iter().all(|it| it.id() == repeats[0].id()));
    }
    let counts = (audit_trail(&gate).await.len(), executor.deliveries().len());
    assert_eq!(counts, (12, 12));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_write_that_waits_for_a_lock_holds_up_no_other() {
    let (gate, executor) = start(Setup::new()).await;
    gate.register("guarded", guarded(&executor)).await;
    let (agent, approver) = (gate.agent(), gate.approver());
    let held = join_all((0..4).map(|_| agent.call("guarded", json!({})))).await;
    let url = gate.setup.schema().url.as_str();
    let (rival, connection) = (tokio_postgres::connect(url, tokio_postgres::NoTls).await).unwrap();
    tokio::spawn(connection);
    let lock = "BEGIN; SELECT FROM calls FOR UPDATE";
    rival.batch_execute(lock).await.unwrap();

    let approvals = join_all(held.iter().map(|call| approver.approve(call)));
    let (approvals, ()) = tokio::join!(approvals, async {
        for _ in 0..3 {
            assert_pays(&agent, 8).await;
        }
        assert_eq!(executor.deliveries().len(), 24);
        rival.batch_execute("ROLLBACK").await.unwrap();
    });
    for (call, approval) in held.iter().zip(approvals) {
        assert!(approval.status < 300, "{approval:?}");
        assert_eq!(agent.outcome(call).await.gist(), (200, "succeeded"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_whose_groups_lock_totals_in_opposite_orders_fail_no_call() {
    let rule = "[rules.cap]\nthen = 'deny'\n\
        total = { of = 'arguments.cents', per = 'context.user', window_ms = 3_600_000, above = 10 }";
    let (one, executor) = start(Setup::new().config(rule)).await;
    let other = one.setup.replica().config(rule).start().await;
    let agents: Vec<_> = (0..24)
        .flat_map(|number| [(&one, number % 4), (&other, 3 - number % 4)])
        .map(|(gate, user)| for_user(&gate.agent(), &user.to_string()))
        .collect();
    let replies = join_all(agents.iter().map(|it| it.call("pay", json!({"cents": 1})))).await;
    let count = |ending| (replies.iter().filter(|it| it.gist() == (200, ending))).count();
    assert_eq!((count("succeeded"), count("POLICY_DENIED")), (40, 8));
    assert_eq!(executor.deliveries().len(), 40);
}
