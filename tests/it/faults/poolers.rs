//! Behind a pooler in transaction mode. `.ci/postgres` also runs most other tests through one.

use super::cluster::{Cluster, ask};
use super::pgbouncer::PgBouncer;
use super::*;

/// All that one client of a pooler could leave behind for the next.
const SESSION_STATE: &str = "SELECT concat_ws(' | ', pg_backend_pid(),
    (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings),
    (SELECT string_agg(statement, ' ') FROM pg_prepared_statements),
    (SELECT string_agg(channel, ' ') FROM pg_listening_channels() AS channel),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'))";

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_application_on_the_same_pool_finds_its_session_unchanged() {
    let mut cluster = Cluster::trusting();
    cluster.restart("").await;
    // The first drops `options` at login, and the second refuses them.
    for (schema, setting) in [("one", "ignore_startup_parameters = options"), ("two", "")] {
        let pooler = PgBouncer::start(&cluster, &format!("default_pool_size = 1\n{setting}")).await;
        let other_application = format!("{}?application_name=other", pooler.url);
        ask(&other_application, &format!("CREATE SCHEMA {schema}")).await;
        let before = ask(&other_application, SESSION_STATE).await;

        let setup = || pooler.setup(&format!("?options=-csearch_path%3D{schema}"));
        let (one, other, executor) =
            tokio::join!(setup().start(), setup().start(), Executor::start());
        one.register("pay", guarded(&executor)).await;
        let call = other.agent().call("pay", json!({})).await;
        let (waiting, approver) = (other.agent(), one.approver());
        let (outcome, _) = tokio::join!(waiting.outcome(&call), approver.approve(&call));
        assert_eq!(outcome.gist(), (200, "succeeded"));

        assert_eq!(ask(&other_application, SESSION_STATE).await, before);
        let copy = format!("CREATE TABLE {schema}.copy AS SELECT id FROM {schema}.calls");
        ask(&other_application, &copy).await;
        let copied = format!("SELECT id FROM {schema}.copy");
        assert_eq!(ask(&other_application, &copied).await, call.id());
    }
}
