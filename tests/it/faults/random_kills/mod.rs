//! Kills servers at random under load, then compares four accounts: what the clients were told,
//! what the executor received, what the receiver of notifications got, and what the store holds.
//!
//! `FAULT_KILLS`, `FAULT_FAILOVERS` and `FAULT_SEED` set the counts and the seed. The seed fixes
//! each client's work and the faults' order, but not the system's scheduling.

mod approvers;
mod clients;
mod policy;
mod reckoning;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::standby::Replicated;
use super::*;
use crate::notifications::receiver;
use crate::support::Delivery;
use clients::Crowd;
use reckoning::Records;

const CLIENTS: u64 = 8;
const KILLS_PER_DATABASE_CRASH: u64 = 8;
const KILLS_PER_FAILOVER: u64 = 100;
/// The kills go on, up to this many more, while the work lacks one of the cases of the rules.
const SPARE_KILLS: u64 = 50;

#[tokio::test(flavor = "multi_thread")]
async fn no_promise_breaks_on_sqlite() {
    run(vec![Setup::new().on_sqlite()], None).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn no_promise_breaks_on_two_replicas_whose_database_crashes_and_fails_over() {
    let database = Replicated::start().await;
    let setup = || {
        (database.setup("?target_session_attrs=read-write"))
            .env("TOOLGATE_LEASE_MARGIN_MS", "100")
            .env("TOOLGATE_DATABASE_TIMEOUT_MS", "2000")
            // Starting the server's processes anew is most of what a kill costs.
            .env("TOOLGATE_DATABASE_CONNECTIONS", "4")
    };
    run(vec![setup(), setup()], Some(database)).await;
}

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Promotes the standby. Each gate must find it by itself, while the old primary stays as it is.
async fn fail_over(database: &mut Replicated, is_frozen: bool, gates: &[Gate]) {
    database.await_standby().await;
    if is_frozen {
        database.primary.freeze();
    } else {
        database.primary.crash();
    }
    database.promote().await;
    for gate in gates {
        await_ready(gate).await;
    }
    database.rebuild_standby().await;
}

/// Waits until `count` is zero, for as long as it keeps falling.
async fn await_none(what: &str, count: impl AsyncFn() -> usize) {
    let mut left = usize::MAX;
    while left > 0 {
        left = eventually(what, async || Some(count().await).filter(|now| *now < left)).await;
    }
}

async fn run(setups: Vec<Setup>, mut database: Option<Replicated>) {
    let (kills, seed) = (variable("FAULT_KILLS", 25), variable("FAULT_SEED", 1));
    let planned_failovers = variable("FAULT_FAILOVERS", (kills / KILLS_PER_FAILOVER).max(2));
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
        .map(|number| tokio::spawn(Arc::clone(&crowd).work(number, random.fork())))
        .collect();
    let lacks_a_case = || {
        let deliveries: Vec<_> = executor.deliveries().iter().map(Delivery::body).collect();
        let cases = policy::cases(&crowd.told(), &deliveries);
        cases.iter().any(|(_, count)| *count == 0)
    };
    let (mut kill, mut crashes, mut failovers, started) = (0, 0, 0, Instant::now());
    while kill < kills || (kill < kills + SPARE_KILLS && lacks_a_case()) {
        kill += 1;
        // Among replicas, the work also goes on during each restart.
        crowd.progress(random.usize(1..40 / gates.len())).await;
        tokio::time::sleep(Duration::from_millis(random.u64(..10))).await;
        let index = random.usize(..gates.len());
        crowd.route(index, None);
        gates[index].restart().await;
        crowd.route(index, Some(&gates[index]));
        let Some(database) = &mut database else {
            continue;
        };
        // Spread evenly, with kills before the first and after the last.
        if failovers < planned_failovers && kill * (planned_failovers + 1) > kills * (failovers + 1)
        {
            crowd.progress(random.usize(1..40)).await;
            fail_over(database, failovers % 2 == 0, &gates).await;
            failovers += 1;
        } else if kill % KILLS_PER_DATABASE_CRASH == 0 {
            crowd.progress(random.usize(1..40)).await;
            database.restart_primary().await;
            crashes += 1;
        }
    }
    println!(
        "{kill} kills, {crashes} database crashes, {failovers} failovers ({} from a frozen primary) in {:.0?}",
        failovers.div_ceil(2),
        started.elapsed(),
    );
    crowd.stop();
    for client in clients {
        client.await.unwrap();
    }
    let running = async || (listed(&gates[0], "/v1/calls?status=running").await).len();
    await_none("all calls to settle", running).await;
    let outbox = r#"toolgate_notifications_pending{receiver="hook"}"#;
    let unsent = async || (gates[0].metric(outbox).await).map_or(usize::MAX, |it| it as usize);
    await_none("the outbox", unsent).await;

    let tools = gates[0].admin().get("/v1/tools").await;
    let changes = listed(&gates[0], "/v1/changes?limit=1000").await;
    let calls = audit_trail(&gates[0]).await;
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
