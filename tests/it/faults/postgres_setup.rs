//! Connecting to PostgreSQL: TLS, credentials, and databases that cannot be used.

use super::cluster::{Cluster, PASSWORD};
use super::*;

/// The server's certificate names `localhost` alone. `old.crt` has no extensions at all.
const CERTIFICATES: &str = "
    new='openssl req -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'
    sign='openssl x509 -req -CA ca.crt -CAkey ca.key -CAcreateserial'
    $new -x509 -subj /CN=ca -keyout ca.key -out ca.crt
    $new -x509 -subj /CN=own -addext subjectAltName=DNS:localhost -keyout own.key -out own.crt
    echo subjectAltName=DNS:localhost >names
    $new -subj /CN=server -keyout server.key | $sign -extfile names -out server.crt
    $new -subj /CN=gate -keyout client.key | $sign -extfile names -out client.crt
    $new -subj /CN=old -keyout old.key | $sign -out old.crt
    printf 'hostssl postgres all all scram-sha-256\nhostssl template1 all all cert\n' >data/pg_hba.conf";

/// `refusal` is part of the message with which the gate must refuse to start, or empty.
async fn assert_connects(cluster: &Cluster, host: &str, rest: &str, refusal: &str) {
    let rest = rest.replace("./", cluster.path("").to_str().unwrap());
    let setup = cluster.setup(host, &rest).env("TOOLGATE_LOG", "trace");
    let log = if refusal.is_empty() {
        let gate = setup.start().await;
        assert_eq!(
            gate.agent().call("absent", json!({})).await.gist(),
            (200, "UNKNOWN_TOOL")
        );
        gate.log()
    } else {
        setup.refusal().await
    };
    assert!(
        log.contains(refusal) && !log.contains("hunter"),
        "{host}/{rest}: {log}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sslmode_and_sslrootcert_mean_what_they_do_in_libpq() {
    let mut cluster = Cluster::new();
    cluster.restart("").await;
    assert_connects(&cluster, "localhost", "postgres", "").await;
    assert_connects(
        &cluster,
        "localhost",
        "postgres?sslmode=require",
        "does not support TLS",
    )
    .await;

    cluster.run(CERTIFICATES);
    let serving = |name| {
        format!(
            "-l --ssl-ca-file=../ca.crt --ssl-cert-file=../{name}.crt --ssl-key-file=../{name}.key"
        )
    };
    cluster.restart(&serving("server")).await;
    for (host, rest, refusal) in [
        ("localhost", "postgres?sslmode=disable", "no encryption"),
        ("127.0.0.1", "postgres", ""),
        (
            "127.0.0.1",
            "postgres?sslmode=require&channel_binding=require",
            "",
        ),
        (
            "localhost",
            "postgres?sslmode=require&sslrootcert=./own.crt",
            "UnknownIssuer",
        ),
        (
            "127.0.0.1",
            "postgres?sslmode=verify-ca&sslrootcert=./ca.crt",
            "",
        ),
        (
            "localhost",
            "postgres?sslmode=verify-ca&sslrootcert=./own.crt",
            "UnknownIssuer",
        ),
        (
            "localhost",
            "postgres?sslmode=verify-full&sslrootcert=./ca.crt",
            "",
        ),
        (
            "127.0.0.1",
            "postgres?sslmode=verify-full&sslrootcert=./ca.crt",
            "not valid for name",
        ),
        ("localhost", "postgres?sslmode=verify-full", "UnknownIssuer"),
        ("localhost", "postgres?sslrootcert=system", "UnknownIssuer"),
        ("localhost", "template1", "client certificate"),
        (
            "localhost",
            "template1?sslcert=./client.crt&sslkey=./client.key",
            "",
        ),
    ] {
        assert_connects(&cluster, host, rest, refusal).await;
    }
    let trusting = cluster.setup("localhost", "postgres?sslrootcert=system");
    await_ready(
        &trusting
            .env("SSL_CERT_FILE", cluster.path("ca.crt").to_str().unwrap())
            .start()
            .await,
    )
    .await;

    cluster.restart(&serving("own")).await;
    assert_connects(
        &cluster,
        "localhost",
        "postgres?sslmode=verify-full&sslrootcert=./own.crt",
        "",
    )
    .await;
    assert_connects(
        &cluster,
        "localhost",
        "postgres?sslmode=verify-ca&sslrootcert=./ca.crt",
        "certificate",
    )
    .await;
    cluster.restart(&serving("old")).await;
    assert_connects(&cluster, "localhost", "postgres?sslmode=require", "").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_cannot_be_used_is_refused_with_the_reason() {
    let mut cluster = Cluster::new();
    cluster.run("echo 'CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0' | postgres --single -D data postgres");
    cluster.restart("").await;
    assert_connects(
        &cluster,
        "127.0.0.1",
        "absent",
        r#"database "absent" does not exist"#,
    )
    .await;
    assert_connects(&cluster, "127.0.0.1", "latin", "encoding is LATIN1").await;
    let wrong = format!("postgres?password={PASSWORD}2");
    assert_connects(
        &cluster,
        "127.0.0.1",
        &wrong,
        "password authentication failed",
    )
    .await;

    let gate = Gate::start().await;
    gate.setup
        .schema()
        .run("UPDATE toolgate_format SET number = 99")
        .unwrap();
    assert!(gate.setup.replica().refusal().await.contains("format 99"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_drivers_log_shows_no_stored_value() {
    let setup = Setup::new().replica().env("TOOLGATE_LOG", "trace");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    let target = json!({"url": executor.url("/"), "headers": {"authorization": "hunter"}});
    gate.register("pay", json!({"executor": target})).await;
    assert_eq!(
        gate.agent().call("pay", json!({"pin": "hunter"})).await["ok"],
        true
    );
    assert!(!gate.log().contains("hunter"));
}
