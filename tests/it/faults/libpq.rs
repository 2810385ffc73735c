//! The URL's parameters and libpq's variables, compared with what psql makes of them.

use std::process::Command;

use super::cluster::Cluster;
use super::*;

const PREPARATION: &str = r#"
    for name in own other; do
        openssl req -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -x509 -subj /CN=$name \
            -addext subjectAltName=DNS:localhost -keyout $name.key -out $name.crt
    done
    printf '%s\n' 'local all all trust' 'host all gate all trust' 'host all app all md5' \
        'hostssl all own all cert' >data/pg_hba.conf
    printf '%s\n' 'SET password_encryption = md5' "CREATE USER app SUPERUSER PASSWORD 'hunter:2'" \
        'CREATE USER own SUPERUSER' 'CREATE DATABASE app' | postgres --single -D data postgres
    printf '%s\n' 'db:*:*:*:wrong' 'localhost:*:app:app:hunter\:2' >private
    mkdir home && cp private home/.pgpass && cp private public
    chmod 600 private home/.pgpass && chmod 644 public"#;

/// Where and how each session is connected.
const SESSIONS: &str = "SELECT string_agg(DISTINCT concat_ws(' ', usename, datname, host(client_addr), ssl,
    replace(application_name, 'psql', 'toolgate')), ', ') FROM pg_stat_activity JOIN pg_stat_ssl USING (pid)
    WHERE backend_type = 'client backend'";

/// Each line has what follows `postgres://`, and then variables. psql connects with these.
const ACCEPTED: &str = "
    / PGHOST=localhost PGPORT=$port PGUSER=gate PGDATABASE=app PGAPPNAME=mine PGTZ=UTC
    gate@127.0.0.1:$port/app?application_name=url PGHOST=/absent PGPORT=0 PGUSER=app PGDATABASE=absent PGAPPNAME=mine
    gate@127.0.0.1/postgres?port=$port&target_session_attrs=primary&client_encoding=LATIN1
    app@%2Fabsent:0/absent?host=localhost&port=$port&user=gate&dbname=app
    gate@/app PGHOST=/absent,127.0.0.1 PGPORT=0,$port PGCONNECT_TIMEOUT=20 PGTARGETSESSIONATTRS=read-write
    gate@/app PGHOST=$folder PGPORT=$port PGSSLMODE=require
    gate@/app PGHOSTADDR=127.0.0.1 PGPORT=$port PGSSLMODE=require
    gate@localhost:$port/app PGSSLMODE=disable
    gate@localhost:$port/app?sslmode=disable PGSSLMODE=verify-full
    gate@localhost:$port/app PGSSLMODE=verify-full PGSSLROOTCERT=$folder/own.crt
    gate@localhost:$port/app?keepalives_count=3&sslcompression=0&sslsni=1&gssencmode=disable&krbsrvname=x&ssl_min_protocol_version=TLSv1.2
    own@localhost:$port/app PGSSLCERT=$folder/own.crt PGSSLKEY=$folder/own.key
    app@localhost:$port PGPASSWORD=hunter:2
    app@localhost:$port PGPASSFILE=$folder/private
    app@localhost:$port HOME=$folder/home";

/// The same, after a word of the gate's refusal. psql does not connect with these either.
const REFUSED: &str = "
    certificate gate@localhost:$port/app PGSSLMODE=verify-full
    certificate gate@localhost:$port/app PGSSLMODE=require PGSSLROOTCERT=$folder/other.crt
    certificate gate@127.0.0.1:$port/app PGSSLMODE=verify-full PGSSLROOTCERT=$folder/own.crt
    binding gate@localhost:$port/app PGCHANNELBINDING=require
    writes gate@localhost:$port/app PGTARGETSESSIONATTRS=read-write PGOPTIONS=-cdefault_transaction_read_only=on
    0600 app@localhost:$port PGPASSFILE=$folder/public
    authentication app:hunter3@localhost:$port PGPASSWORD=hunter:2 PGPASSFILE=$folder/private
    PGTARGETSESSIONATTRS gate@localhost:$port/app PGTARGETSESSIONATTRS=standby
    PGSERVICE gate@localhost:$port/app PGSERVICE=absent
    PGREQUIREPEER gate@/app PGHOST=$folder PGPORT=$port PGREQUIREPEER=absent
    PGGSSENCMODE gate@localhost:$port/app PGGSSENCMODE=require
    require_auth gate@localhost:$port/app?require_auth=scram-sha-256";

/// A gate for the case, and psql's session if it connects.
fn prepare(cluster: &Cluster, case: &str) -> (Setup, Option<String>) {
    let folder = cluster.path("");
    let case = format!("{case} TOOLGATE_LOG=trace")
        .replace("$port", &cluster.port.to_string())
        .replace("$folder", folder.to_str().unwrap());
    let mut words = case.split_whitespace();
    let url = format!("postgres://{}", words.next().unwrap());
    let variables = words.map(|word| word.split_once('=').unwrap());
    let home = ("HOME", folder.to_str().unwrap());
    let variables: Vec<_> = std::iter::once(home).chain(variables).collect();
    let own_session = format!("{SESSIONS} AND pid = pg_backend_pid()");
    let psql = Command::new("psql")
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs(variables.iter().copied())
        .args(["-XAtw", "--command", &own_session, &url])
        .output()
        .unwrap();
    let session = String::from_utf8(psql.stdout).unwrap().trim().to_owned();
    let setup = Setup::new().on_sqlite().env("TOOLGATE_DATABASE_URL", &url);
    let setup = (variables.iter()).fold(setup, |setup, (name, value)| setup.env(name, value));
    (setup, psql.status.success().then_some(session))
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_gate_connects_where_and_as_psql_does() {
    let mut cluster = Cluster::new();
    cluster.run(PREPARATION);
    let options =
        "-k $PWD -l --ssl-cert-file=../own.crt --ssl-key-file=../own.key --ssl-ca-file=../own.crt";
    cluster.restart(options).await;

    let others = format!("{SESSIONS} AND pid <> pg_backend_pid()");
    let await_sessions = async |expected: &str| {
        let agree = async || (cluster.ask(&others).await == expected).then_some(());
        eventually(&format!("the sessions `{expected}`"), agree).await;
    };
    for case in ACCEPTED.lines().skip(1) {
        let (setup, session) = prepare(&cluster, case);
        await_sessions("").await;
        let gate = setup.start().await;
        await_sessions(&session.expect(case)).await;
        assert!(!gate.log().contains("hunter"), "{case}");
    }
    for line in REFUSED.lines().skip(1) {
        let (reason, case) = line.trim().split_once(' ').unwrap();
        let (setup, session) = prepare(&cluster, case);
        assert_eq!(session, None, "{case}");
        let log = setup.refusal().await;
        assert!(
            log.contains(reason) && !log.contains("hunter"),
            "{case}: {log}"
        );
    }
}
