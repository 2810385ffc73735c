//! Where the gate connects, and what it takes along. Every address here is a mock's.

use std::sync::Arc;

use rcgen::{CertifiedKey, KeyPair, generate_simple_self_signed};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::support::*;

async fn call_at(gate: &Gate, url: &str) -> Reply {
    gate.register("run", json!({"executor": {"url": url}}))
        .await;
    gate.agent().call("run", json!({})).await
}

fn assert_not_sent(reply: &Reply, cause: &str) {
    assert_eq!(reply.gist(), (200, "EXECUTION_FAILURE"));
    let content = reply.content();
    assert!(
        content.contains("nothing ran") && content.contains(cause),
        "{content}"
    );
}

#[tokio::test]
async fn the_allow_list_holds_for_literals_names_and_tools_stored_before() {
    let setup = Setup::new().config("executors.allow = ['127.0.0.1']");
    let (mut gate, executor) = (setup.start().await, Executor::start().await);
    let (literal, named) = (
        executor.url("/run"),
        executor.url("/run").replace("127.0.0.1", "localhost"),
    );
    for url in [&named, &literal] {
        assert_eq!(call_at(&gate, url).await["ok"], true);
    }

    let narrower = "executors.allow = ['private', 'public']";
    std::fs::write(gate.setup.path("toolgate.toml"), narrower).unwrap();
    gate.restart().await;
    let stored = gate.agent().call("run", json!({})).await;
    assert_not_sent(&stored, "executors.allow");
    assert_not_sent(&call_at(&gate, &named).await, "executors.allow");
    let tool = json!({"executor": {"url": literal}});
    let refused = gate.admin().put("/v1/tools/new", tool).await;
    assert!(refused.status == 422 && refused.text.contains("executors.allow"));
    assert_eq!(executor.deliveries().len(), 2);
}

#[tokio::test]
async fn redirects_are_not_followed() {
    let (gate, first, second) = (
        Gate::start().await,
        Executor::start().await,
        Executor::start().await,
    );
    for status in [301, 302, 303, 307, 308] {
        first.answer_raw(format!(
            "HTTP/1.1 {status} X\r\nlocation: {}\r\ncontent-length: 0\r\n\r\n",
            second.url("/run")
        ));
        let reply = call_at(&gate, &first.url("/raw")).await;
        assert_eq!(reply.gist(), (200, "EXECUTION_FAILURE"));
        assert!(reply.content().contains(&format!("HTTP {status}")));
    }
    assert!(second.deliveries().is_empty());
}

#[tokio::test]
async fn a_proxy_in_the_environment_is_not_used() {
    let (proxy, executor) = (Executor::start().await, Executor::start().await);
    let mut setup = Setup::new().env("NO_PROXY", "").env("no_proxy", "");
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        setup = setup
            .env(name, &proxy.url(""))
            .env(&name.to_lowercase(), &proxy.url(""));
    }
    let gate = setup.start().await;
    assert_eq!(call_at(&gate, &executor.url("/run")).await["ok"], true);
    assert_eq!(
        (executor.deliveries().len(), proxy.deliveries().len()),
        (1, 0)
    );
}

/// Serves `executor` over TLS, and returns its URL.
async fn behind_tls(executor: &Executor, identity: &CertifiedKey<KeyPair>) -> String {
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    #[expect(
        deprecated,
        reason = "ring is the provider that the gate is built with"
    )]
    let config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/run", listener.local_addr().unwrap());
    let plain = executor.url("").replace("http://", "");
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(mut outer) = acceptor.accept(stream).await {
                let mut inner = TcpStream::connect(&plain).await.unwrap();
                let _ = tokio::io::copy_bidirectional(&mut outer, &mut inner).await;
            }
        }
    });
    url
}

#[tokio::test]
async fn https_needs_a_trusted_certificate_for_the_executors_name() {
    let [trusted, misnamed, unknown] = ["127.0.0.1", "other.example", "127.0.0.1"]
        .map(|name| generate_simple_self_signed([name.to_owned()]).unwrap());
    let setup = Setup::new()
        .file("roots.pem", &(trusted.cert.pem() + &misnamed.cert.pem()))
        .env("SSL_CERT_FILE", "roots.pem");
    let (gate, executor) = (setup.start().await, Executor::start().await);
    for (identity, cause) in [(misnamed, "not valid for name"), (unknown, "certificate")] {
        let url = behind_tls(&executor, &identity).await;
        assert_not_sent(&call_at(&gate, &url).await, cause);
    }
    assert!(executor.deliveries().is_empty());
    let reply = call_at(&gate, &behind_tls(&executor, &trusted).await).await;
    assert_eq!(reply.content(), Executor::ANSWER);
}

#[tokio::test]
async fn secrets_come_from_the_environment_or_a_file_and_reach_the_executor_alone() {
    let executor = Executor::start().await;
    let config = format!(
        r#"
        keys.one = {{ role = "agent", token = {{ env = "ONE" }} }}
        keys.two = {{ role = "agent", token = {{ file = "two" }} }}
        [tools.run.executor]
        url = "{}"
        secret = {{ file = "signing" }}
        headers = {{ x-one = {{ env = "HEADER" }}, x-two = {{ file = "header" }} }}
        "#,
        executor.url("/run")
    );
    let setup = Setup::without_keys()
        .config(&config)
        .env("TOOLGATE_LOG", "trace")
        .env("TOOLGATE_ADMIN_TOKEN_FILE", "admin")
        .file("admin", "admin-token\n")
        .env("ONE", "one-token")
        .file("two", "\u{feff}two-token\r\n")
        .file("signing", "whsec_hunter2A\n")
        .env("HEADER", "hunter2B")
        .file("header", "hunter2C\n");
    let gate = setup.start().await;
    let mut shown = gate.admin().get("/v1/tools/run").await.text;
    assert!(shown.contains("[redacted]"), "{shown}");
    for key in ["one", "two"] {
        let reply = gate.key(key).call("run", json!({})).await;
        assert_eq!(reply["ok"], true);
        shown += &reply.text;
    }
    let headers = &executor.deliveries()[0].headers;
    assert!(headers["x-one"] == "hunter2B" && headers["x-two"] == "hunter2C");
    assert!(headers.contains_key("webhook-signature") && !headers.contains_key("authorization"));
    shown += &gate.log();
    assert!(
        !shown.contains("hunter2") && !shown.contains("-token"),
        "{shown}"
    );

    for reference in [json!({"env": "HEADER"}), json!({"file": "header"})] {
        let tool = json!({"executor": {"url": executor.url("/run"), "headers": {"x": reference}}});
        let refused = gate.admin().put("/v1/tools/new", tool).await;
        assert_eq!(refused.status, 400, "only files may refer to secrets");
    }
}
