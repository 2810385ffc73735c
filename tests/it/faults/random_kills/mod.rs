//! Kills servers at random under load, then compares four accounts: what the clients were told,
//! what the executor received, what the receiver of notifications got, and what the store holds.
//!
//! `FAULT_KILLS` and `FAULT_SEED` set the count and the seed. The seed fixes each client's work
//! and the faults' order, but not the system's scheduling.

mod approvers;
mod clients;
mod policy;
mod reckoning;

use std::sync::Arc;
use std::time::Duration;

use super::cluster::Cluster;
use super::*;
use crate::notifications::receiver;
use crate::support::Delivery;
use clients::Crowd;
use reckoning::Records;

const CLIENTS: u64 = 8;
const KILLS_PER_DATABASE_CRASH: u64 = 8;
/// The kills go on, up to this many more, while the work lacks one of the cases of the rules.
const SPARE_KILLS: u64 = 50;

/// A crash then loses every recent commit, unless the gate asks for a flush itself.
const CARELESS: &str = "--synchronous-commit=off";

#[tokio::test(flavor = "multi_thread")]
async fn no_promise_breaks_on_sqlite() {
    run(vec![Setup::new().on_sqlite()], None).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn no_promise_breaks_on_two_replicas_whose_database_crashes_too() {
    let mut cluster = Cluster::new();
    // Hashing a password for each new connection would take most of a debug build's time.
    cluster.run("echo 'host all all 127.0.0.1/32 trust' >data/pg_hba.conf");
    cluster.restart(CARELESS).await;
    let setup = || {
        cluster
            .setup("127.0.0.1", "postgres")
            .env("TOOLGATE_LEASE_MARGIN_MS", "100")
    };
    run(vec![setup(), setup()], Some(cluster)).await;
}

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

async fn run(setups: Vec<Setup>, mut cluster: Option<Cluster>) {
    let (kills, seed) = (variable("FAULT_KILLS", 25), variable("FAULT_SEED", 1));
    println!("FAULT_KILLS={kills} FAULT_SEED={seed}");
    let (mut random, executor) = (fastrand::Rng::with_seed(seed), Executor::start().await);
    let (hook, mut gates) = (Executor::start().await, Vec::new());
    let hears = "on = ['held', 'ended']\ngroups = ['finance', 'risk']";
    let config = receiver("hook", &hook.url("/"), hears) + &policy::config();
    for setup in setups {
        gates.push(setup.config(&config).start().await);
    }
    let tool = json!({
        "parameters": {"properties": {"cents": {"type": "integer", "minimum": 1}}, "required": ["cents"]},
        "executor": {"url": executor.url("/slow"), "timeout_ms": 2000},
        "breaker": {"failures": 1_000_000},
    });
    for (name, field, value) in [
        ("pay", "idempotent", json!(false)),
        ("read", "idempotent", json!(true)),
        ("refund", "idempotent", json!(false)),
        ("credit", "idempotent", json!(true)),
        ("step", "sequential", json!(true)),
        ("guarded", "approval", json!({"timeout_ms": 86_400_000})),
    ] {
        gates[0]
            .register(name, with(tool.clone(), field, value))
            .await;
    }

    let crowd = Arc::new(Crowd::new(&gates));
    let clients: Vec<_> = (0..CLIENTS)
        .map(|_| tokio::spawn(Arc::clone(&crowd).work(random.fork())))
        .collect();
    let lacks_a_case = || {
        let deliveries: Vec<_> = executor.deliveries().iter().map(Delivery::body).collect();
        let cases = policy::cases(&crowd.told(), &deliveries);
        cases.iter().any(|(_, count)| *count == 0)
    };
    let (mut kill, mut crashes) = (0, 0);
    while kill < kills || (kill < kills + SPARE_KILLS && lacks_a_case()) {
        kill += 1;
        crowd.progress(random.usize(1..40)).await;
        tokio::time::sleep(Duration::from_millis(random.u64(..10))).await;
        let index = random.usize(..gates.len());
        crowd.route(index, None);
        gates[index].restart().await;
        crowd.route(index, Some(&gates[index]));
        if let Some(cluster) = cluster
            .as_mut()
            .filter(|_| kill % KILLS_PER_DATABASE_CRASH == 0)
        {
            crowd.progress(random.usize(1..40)).await;
            cluster.restart(CARELESS).await;
            crashes += 1;
        }
    }
    crowd.stop();
    for client in clients {
        client.await.unwrap();
    }
    let is_quiet = async || {
        listed(&gates[0], "/v1/calls?status=running")
            .await
            .is_empty()
    };
    eventually("all calls to settle", async || {
        is_quiet().await.then_some(())
    })
    .await;

    super::outbox::await_empty_outbox(&gates[0]).await;

    let tools = gates[0].admin().get("/v1/tools").await;
    let changes = listed(&gates[0], "/v1/changes?limit=1000").await;
    let calls = audit_trail(&gates[0]).await;
    println!("{kill} kills, {crashes} database crashes");
    let told = std::mem::take(&mut *crowd.told());
    reckoning::check(
        &gates[0],
        &told,
        &Records {
            deliveries: executor.deliveries(),
            notifications: hook.deliveries(),
            calls,
            tools: tools["tools"].as_array().unwrap().clone(),
            changes,
        },
    )
    .await;
}
