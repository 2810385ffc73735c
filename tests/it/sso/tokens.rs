//! An issuer's JWT in place of a key.

use std::sync::Arc;

use futures_util::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use tokio::net::{TcpListener, TcpStream};

use super::provider::{Health, Key, encode, now};
use super::*;

#[tokio::test]
async fn only_a_current_token_of_the_issuer_for_this_audience_passes() {
    let provider = Provider::start().await;
    let gate = setup(&provider, "").start().await;
    let (key, claims) = (Key::rsa(), provider.claims(&json!({})));
    let with_hmac = |header: Value, secret: &[u8]| {
        let message = key.message(&header, &claims);
        let mac = Hmac::<sha2::Sha256>::new_from_slice(secret).unwrap();
        format!(
            "{message}.{}",
            encode(mac.chain_update(&message).finalize().into_bytes())
        )
    };
    let good = provider.token(json!({}));
    let (_, signature) = good.rsplit_once('.').unwrap();
    let another = key.message(&json!({}), &provider.claims(&json!({"sub": "other"})));
    let token = |changes| provider.token(changes);
    for (token, cause) in [
        (token(json!({"aud": "other"})), "another audience"),
        (token(json!({"aud": []})), "another audience"),
        (token(json!({"aud": null})), "`aud`"),
        (token(json!({"aud": "inbox"})), "another audience"),
        (token(json!({"aud": ["inbox", "gate"]})), "ID token"),
        (
            token(json!({"iss": format!("{}/other", provider.url)})),
            "issuer",
        ),
        (token(json!({"iss": null})), "`iss`"),
        (token(json!({"exp": now() - 2})), "expired"),
        (token(json!({"exp": null})), "`exp`"),
        (token(json!({"exp": "never"})), "`exp`"),
        (token(json!({"exp": now() as f64 - 1.5})), "expired"),
        (token(json!({"nbf": "soon"})), "`nbf`"),
        (token(json!({"nbf": now() as f64 + 300.5})), "not valid yet"),
        (token(json!({"nbf": now() + 300})), "not valid yet"),
        (token(json!({"sub": ""})), "`sub`"),
        (token(json!({"sub": "x".repeat(256)})), "`sub`"),
        (
            key.message(&json!({"alg": "none"}), &claims) + ".",
            "not a signed JWT",
        ),
        (key.message(&json!({}), &claims) + ".", "not signed by"),
        (format!("{another}.{signature}"), "not signed by"),
        (
            with_hmac(json!({"alg": "HS256"}), key.public()),
            "algorithm",
        ),
        (
            with_hmac(json!({"alg": "HS256", "kid": null}), b"shared"),
            "algorithm",
        ),
        (key.sign(&json!({"alg": "RS512"}), &claims), "not signed by"),
        (key.sign(&json!({"alg": "ES256"}), &claims), "not signed by"),
        (
            key.sign(&json!({"crit": ["new"]}), &claims),
            "not a signed JWT",
        ),
        (
            Key::generate().sign(&json!({"kid": key.jwk()["kid"]}), &claims),
            "not signed by",
        ),
        ("e..".to_owned(), "not a signed JWT"),
        ("wrong".to_owned(), "not known"),
    ] {
        let reply = bearing(&gate, &token).get("/v1/tools").await;
        assert_eq!(reply.gist(), (401, "UNAUTHORIZED"), "{cause}");
        assert!(reply.text.contains(cause), "{cause}: {}", reply.text);
    }
    let for_both = provider.claims(&json!({"aud": ["inbox", "gate"]}));
    for token in [
        token(
            json!({"aud": ["other", "gate"], "nbf": now() + 5, "groups": "Agents", "score": 1.5}),
        ),
        token(json!({"exp": now() as f64 + 600.5, "nbf": now() as f64 - 0.5})),
        key.sign(&json!({"kid": null}), &claims),
        key.sign(&json!({"typ": "at+jwt"}), &for_both),
    ] {
        assert_eq!(status_of(&gate, &token).await, 200);
    }
    assert!(!gate.log().contains(signature));
}

#[tokio::test]
async fn a_token_is_verified_once_and_ends_when_it_expires() {
    let provider = Provider::start().await;
    let gate = setup(&provider, "").start().await;
    let token = provider.token(json!({}));
    for _ in 0..5 {
        assert_eq!(status_of(&gate, &token).await, 200);
    }
    assert_eq!(gate.log().matches("a token was verified").count(), 1);

    let brief = eventually("a brief token to pass", async || {
        let token = provider.token(json!({"exp": now() + 1}));
        (status_of(&gate, &token).await == 200).then_some(token)
    })
    .await;
    let has_ended = async || (status_of(&gate, &brief).await == 401).then_some(());
    eventually("it to expire", has_ended).await;
}

#[tokio::test]
async fn a_new_key_is_read_at_once_but_made_up_ones_cause_no_flood() {
    let provider = Provider::start().await;
    let gate = setup(&provider, "").start().await;
    let old = provider.token(json!({}));
    assert_eq!(status_of(&gate, &old).await, 200);

    provider.state().keys = vec![Key::generate()];
    // Only a busy machine has used up the first reading, at the start.
    let new = provider.token(json!({}));
    eventually("the new key", async || {
        (status_of(&gate, &new).await == 200).then_some(())
    })
    .await;
    assert_eq!(status_of(&gate, &old).await, 401);

    let (before, began) = (provider.state().key_readings, std::time::Instant::now());
    let claims = provider.claims(&json!({}));
    let made_up: Vec<_> = (0..20)
        .map(|_| Key::generate().sign(&json!({}), &claims))
        .collect();
    let statuses = join_all(made_up.iter().map(|token| status_of(&gate, token))).await;
    assert_eq!(statuses, [401; 20]);
    assert!((provider.state().key_readings - before) as u64 <= 1 + began.elapsed().as_secs() / 5);
}

#[tokio::test]
async fn known_keys_outlast_an_outage_and_a_withdrawn_one_stops_by_itself() {
    let provider = Provider::start().await;
    provider.state().health = Health::Down;
    let gate = setup(&provider, "refresh_ms = 50").start().await;
    let token = provider.token(json!({}));
    assert_eq!(status_of(&gate, &token).await, 503);
    assert_eq!(status_of(&gate, "agent-token").await, 200);

    provider.state().health = Health::Up;
    gate.logged("an issuer is answering again").await;
    assert_eq!(status_of(&gate, &token).await, 200);

    provider.state().health = Health::Down;
    let has_noticed = async || (gate.log().matches("cannot be read").count() == 2).then_some(());
    eventually("the outage", has_noticed).await;
    assert_eq!(
        status_of(&gate, &provider.token(json!({"sub": "new"}))).await,
        200
    );

    provider.state().keys = vec![Key::generate()];
    provider.state().health = Health::Up;
    let is_refused = async || (status_of(&gate, &token).await == 401).then_some(());
    eventually("the withdrawal", is_refused).await;
}

#[tokio::test]
async fn a_provider_that_hangs_holds_up_only_the_tokens_that_need_it() {
    let provider = Provider::start().await;
    provider.state().health = Health::Hanging;
    let gate = setup(&provider, "").start().await;
    let token = provider.token(json!({}));
    let mut waiting = std::pin::pin!(status_of(&gate, &token));
    tokio::select! {
        biased;
        status = status_of(&gate, "agent-token") => assert_eq!(status, 200),
        status = &mut waiting => assert_eq!(status, 503),
    }
    assert_eq!(waiting.await, 503);
}

#[tokio::test]
async fn the_status_shows_the_agent_of_an_unknown_call_by_its_name() {
    let (provider, executor) = (Provider::start().await, Executor::start().await);
    let gate = setup(&provider, "").start().await;
    gate.register("lose", json!({"executor": executor.at("/drop")}))
        .await;
    let token = provider.token(json!({"name": "Billing bot"}));
    bearing(&gate, &token).call("lose", json!({})).await;
    let status = crate::operate::run(&gate, "admin", &["status"]).await;
    status.says(1, &["lose  Billing bot"]);
}

#[tokio::test]
async fn a_subject_owns_its_calls_and_takes_no_keys_name() {
    let (provider, executor) = (Provider::start().await, Executor::start().await);
    let gate = setup(&provider, "").start().await;
    gate.register("run", json!({"executor": executor.at("/")}))
        .await;
    let namesake = bearing(
        &gate,
        &provider.token(json!({"sub": "agent", "name": "agent"})),
    );
    let of_key = gate.agent().call("pay", json!({})).await;
    let own = namesake.call("pay", json!({})).await;
    let path = |call: &Reply| format!("/v1/calls/{}", call.id());
    assert_eq!(namesake.get(&path(&of_key)).await.status, 404);
    assert_eq!(gate.agent().get(&path(&own)).await.status, 404);

    let (name, shown) = (
        format!("{}#agent", provider.url),
        gate.admin().get(&path(&own)).await,
    );
    assert_eq!(shown["agent"], name);
    assert!(
        shown["names"][&name]
            .as_str()
            .unwrap()
            .starts_with("agent (")
    );
    assert_eq!(
        gate.approver().get("/v1/inbox").await["calls"][1]["names"],
        shown["names"]
    );

    // With its next token, it is the same agent.
    let later = bearing(&gate, &provider.token(json!({"sub": "agent"})));
    gate.approver().approve(&own).await;
    assert_eq!(later.outcome(&own).await.gist(), (200, "cleared"));
    later.post(&(path(&own) + "/start"), json!({})).await;
    let result = json!({"status": "succeeded", "output": 1});
    assert_eq!(
        later.post(&(path(&own) + "/result"), result).await.gist(),
        (200, "succeeded")
    );

    let token = provider.token(json!({"sub": format!("\"\\ \n{}", "é".repeat(100))}));
    let call = bearing(&gate, &token).call("run", json!({})).await;
    let delivery = &executor.deliveries()[0];
    let name = delivery.body()["agent"].as_str().unwrap().to_owned();
    assert!(name.contains("#%22%5C%20%0A%C3%A9") && !format!("{delivery:?}").contains(&token));
    let query = serde_urlencoded::to_string([("agent", name)]).unwrap();
    assert_eq!(
        gate.admin().get(&format!("/v1/calls?{query}")).await["calls"][0]["id"],
        call.id()
    );
}

#[tokio::test]
async fn a_token_has_the_role_filter_and_limits_of_its_entry_and_approves_only_if_that_says_so() {
    let provider = Provider::start().await;
    let more = "groups_claim = 'realm.roles'\n\
        [[oidc.map]]\nsubjects = ['reader-*']\nrole = 'agent'\nfilter = 'looking'\nrate_limit = { calls = 1, per_ms = 3600000 }\n\
        [[oidc.map]]\nsubjects = ['script']\nrole = 'approver'\nbearer = true\n\
        [filters.looking]\nallow = ['look']";
    let gate = setup(&provider, more).start().await;
    let client = |claims| bearing(&gate, &provider.token(claims));
    let reader = client(json!({"sub": "reader-1"}));
    assert_eq!(
        reader.validate("pay", json!({})).await.gist(),
        (200, "UNKNOWN_TOOL")
    );
    assert_eq!(
        reader.call("look", json!({})).await.gist(),
        (200, "cleared")
    );
    for (subject, expected) in [("reader-1", "RATE_LIMITED"), ("reader-2", "cleared")] {
        let next = client(json!({"sub": subject, "jti": "next"}));
        assert_eq!(next.call("look", json!({})).await.gist(), (200, expected));
    }

    assert_eq!(
        client(json!({})).get("/v1/tools").await.gist(),
        (403, "FORBIDDEN")
    );
    let of_approver = client(json!({"realm": {"roles": ["Finance Team", "Agents"]}}));
    let call = of_approver.call("pay", json!({})).await;
    assert_eq!(of_approver.get("/v1/inbox").await.status, 403);
    assert_eq!(
        client(json!({"sub": "script"})).approve(&call).await.gist(),
        (200, "cleared")
    );
}

/// Puts `provider` behind TLS, and returns the certificate.
async fn secure(provider: &mut Provider) -> String {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    #[expect(deprecated, reason = "any provider will do for a test")]
    let config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    provider.move_to(format!("https://{}", listener.local_addr().unwrap()));
    let plain = provider.address.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(mut outer) = acceptor.accept(stream).await {
                let mut inner = TcpStream::connect(&plain).await.unwrap();
                let _ = tokio::io::copy_bidirectional(&mut outer, &mut inner).await;
            }
        }
    });
    identity.cert.pem()
}

#[tokio::test]
async fn further_issuers_vouch_only_for_their_own_subjects() {
    let (provider, mut cluster) = (Provider::start().await, Provider::start().await);
    let (certificate, offline) = (secure(&mut cluster).await, Key::generate());
    cluster.state().keys = vec![Key::generate()];
    cluster.state().required_token = Some("of-the-pod");
    let more = format!(
        "issuers.cluster = {{ issuer = '{}', audience = 'gate', ca_file = 'ca.crt', token_file = 'token' }}\n\
         issuers.offline = {{ issuer = 'https://offline.invalid', audience = 'gate', jwks_file = 'keys.json' }}\n\
         [[oidc.map]]\nfrom = 'cluster'\nsubjects = ['system:serviceaccount:agents:*']\nrole = 'agent'\n\
         [[oidc.map]]\nfrom = 'offline'\nsubjects = ['*']\nrole = 'agent'",
        cluster.url
    );
    let setup = setup(&provider, &more)
        .file("ca.crt", &certificate.replace('\n', "\r\n"))
        .file("token", "of-the-pod\n")
        .file("keys.json", &json!({"keys": [offline.jwk()]}).to_string());
    let gate = setup.start().await;
    let account = json!({"sub": "system:serviceaccount:agents:billing", "groups": null});
    let from_file = provider.claims(&json!({"iss": "https://offline.invalid"}));
    for (token, status) in [
        (cluster.token(account.clone()), 200),
        (offline.sign(&json!({}), &from_file), 200),
        (provider.token(account), 403),
        (
            cluster.token(json!({"groups": ["Agents", "Finance Team"]})),
            403,
        ),
        (cluster.token(json!({"iss": provider.url})), 401),
    ] {
        assert_eq!(status_of(&gate, &token).await, status);
    }
}

#[tokio::test]
async fn mcp_tells_where_to_sign_in_only_when_that_is_configured() {
    const METADATA: &str = "/.well-known/oauth-protected-resource/mcp";
    let (provider, public) = (Provider::start().await, "https://example.com/gate");
    let setup = setup(&provider, "mcp_scopes = ['tools']");
    let gate = setup
        .env("TOOLGATE_PUBLIC_URL", &format!("{public}/"))
        .start()
        .await;
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let listed = bearing(&gate, &provider.token(json!({})))
        .post("/mcp", &list)
        .await;
    assert!(listed["result"]["tools"].is_array(), "{listed:?}");

    let refusal = gate.anonymous().post("/mcp", &list).await;
    let challenge = format!(r#"Bearer resource_metadata="{public}{METADATA}""#);
    assert_eq!(
        (refusal.status, header(&refusal, "www-authenticate")),
        (401, &*challenge)
    );
    let expected = json!({
        "resource": format!("{public}/mcp"), "authorization_servers": [provider.url],
        "bearer_methods_supported": ["header"], "scopes_supported": ["tools"],
    });
    assert_eq!(gate.anonymous().get(METADATA).await.body, expected);

    let plain = Gate::start().await;
    let refusal = plain.anonymous().post("/mcp", &list).await;
    assert_eq!(header(&refusal, "www-authenticate"), "Bearer");
    for path in [METADATA, "/ui/sign-in"] {
        assert_eq!(plain.anonymous().get(path).await.status, 404);
    }
}
