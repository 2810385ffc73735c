//! Signing in to the inbox, as a browser does it.

use reqwest::redirect::Policy;

use super::provider::{Health, changed, now};
use super::*;
use crate::reloading::{reload, try_reload};

const PUBLIC: &str = "https://example.com/gate";

/// With one address for browsers, wherever the process listens.
fn behind_proxy(provider: &Provider, more: &str) -> Setup {
    setup(provider, more).env("TOOLGATE_PUBLIC_URL", PUBLIC)
}

fn browser(gate: &Gate, cookie: &str) -> Client {
    Client::with_redirects(&gate.address, Policy::none())
        .header("cookie", &format!("other=1; {cookie}"))
}

/// Requests that the inbox's page makes.
fn page(gate: &Gate, cookie: &str) -> Client {
    browser(gate, cookie).header("origin", "https://example.com")
}

fn cookie(reply: &Reply) -> String {
    header(reply, "set-cookie")
        .split(';')
        .next()
        .unwrap()
        .to_owned()
}

fn person(subject: &str) -> Value {
    json!({"sub": subject, "name": "Ann Lee", "groups": ["Staff", "Finance Team"]})
}

/// The gate's answer when the browser comes back.
async fn come_back(gate: &Gate, provider: &Provider, query: &str, claims: &Value) -> Reply {
    let begun = browser(gate, "").get(&format!("/ui/sign-in{query}")).await;
    let back = provider.authorize(header(&begun, "location"), claims);
    browser(gate, &cookie(&begun)).get(&back).await
}

async fn sign_in(gate: &Gate, provider: &Provider, claims: &Value) -> String {
    let reply = come_back(gate, provider, "", claims).await;
    assert_eq!(
        header(&reply, "location"),
        format!("{PUBLIC}/ui#"),
        "{}",
        gate.log()
    );
    cookie(&reply)
}

async fn inbox_status(gate: &Gate, cookie: &str) -> u16 {
    browser(gate, cookie).get("/v1/inbox").await.status
}

fn assert_refused(reply: &Reply, why: &str) {
    assert_eq!(
        header(reply, "location"),
        format!("{PUBLIC}/ui?refused={why}#")
    );
    assert_eq!(cookie(reply), "");
}

#[tokio::test]
async fn two_people_of_one_name_meet_a_quorum_and_one_in_two_browsers_does_not() {
    let (provider, hook) = (Provider::start().await, Executor::start().await);
    let more = format!(
        "[notifications.chat]\nurl = '{}'\nformat = 'slack'\ngroups = ['finance']\non = ['ended']",
        hook.url("/")
    );
    let gate = behind_proxy(&provider, &more).start().await;
    let call = gate.agent().call("refund", json!({})).await;
    let ann = changed(
        person("1"),
        &json!({"email": "ann@example.com", "email_verified": true}),
    );
    let namesake =
        json!({"name": "Ann Lee (ann@example.com)\u{202e}<!here>`", "email": "ann@example.com"});
    for (claims, expected) in [
        (ann.clone(), (202, "pending_approval")),
        (ann, (409, "ALREADY_APPROVED")),
        (changed(person("2"), &namesake), (200, "cleared")),
    ] {
        let cookie = sign_in(&gate, &provider, &claims).await;
        assert_eq!(page(&gate, &cookie).approve(&call).await.gist(), expected);
    }
    let record = gate.admin().get(&format!("/v1/calls/{}", call.id())).await;
    let shown = |at: usize| &record["names"][record["approvals"][at]["by"].as_str().unwrap()];
    assert_eq!(record["approvals"][0]["by"], format!("{}#1", provider.url));
    assert_eq!(shown(0), "Ann Lee (ann@example.com)");
    assert!(
        shown(1)
            .as_str()
            .unwrap()
            .starts_with("Ann Lee [ann@example.com]<!here>` (")
    );
    let told = hook.received(1).await[0].body()["text"].to_string();
    assert!(
        told.contains("by `Ann Lee [ann@example.com]&lt;!here&gt;' ("),
        "{told}"
    );
}

#[tokio::test]
async fn a_sign_in_returns_to_its_call_and_nowhere_else() {
    let provider = Provider::start().await;
    let gate = behind_proxy(&provider, "").start().await;
    let refusal = gate.anonymous().get("/v1/inbox").await;
    assert_eq!(refusal["sign_in_url"], format!("{PUBLIC}/ui/sign-in"));
    let call = gate.agent().call("pay", json!({})).await;
    for (asked, fragment) in [
        (call.id(), call.id()),
        ("//elsewhere.example", ""),
        ("x%0D%0Aa:b", ""),
    ] {
        let reply = come_back(&gate, &provider, &format!("?call={asked}"), &person("1")).await;
        assert_eq!(
            header(&reply, "location"),
            format!("{PUBLIC}/ui#{fragment}")
        );
        let (pair, attributes) = header(&reply, "set-cookie").split_once("; ").unwrap();
        assert!(pair.starts_with("__Secure-"));
        assert_eq!(
            attributes,
            "Path=/gate; Max-Age=28800; HttpOnly; SameSite=Strict; Secure"
        );
    }
}

#[tokio::test]
async fn an_answer_counts_once_and_only_in_the_browser_that_asked() {
    let provider = Provider::start().await;
    let gate = behind_proxy(&provider, "").start().await;
    let first = browser(&gate, "").get("/ui/sign-in").await;
    let own = browser(&gate, &cookie(&first));
    let (second_tab, elsewhere) = (
        own.get("/ui/sign-in").await,
        browser(&gate, "").get("/ui/sign-in").await,
    );
    assert_eq!(cookie(&second_tab), cookie(&first));
    let back = |begun: &Reply| provider.authorize(header(begun, "location"), &person("1"));
    let answer = back(&first);
    for stranger in [String::new(), cookie(&elsewhere)] {
        assert_refused(&browser(&gate, &stranger).get(&answer).await, "stale");
    }
    assert_refused(
        &own.get(&answer.replace("state=", "state=0")).await,
        "stale",
    );
    assert_refused(
        &own.get(&format!("{answer}&error=access_denied")).await,
        "denied",
    );

    // A code that was given to another browser, under this one's state.
    let stolen = back(&elsewhere);
    let mixed = format!(
        "{}&{}",
        stolen.split_once('&').unwrap().0,
        answer.split_once('&').unwrap().1
    );
    assert_refused(&own.get(&mixed).await, "failed");

    for answer in [&answer, &back(&second_tab)] {
        assert_eq!(
            inbox_status(&gate, &cookie(&own.get(answer).await)).await,
            200
        );
    }
    assert_refused(&own.get(&answer).await, "failed");
    assert!(!gate.log().contains("s3cret"));
}

#[tokio::test]
async fn a_wrong_id_token_or_an_unmapped_person_gets_no_session() {
    let provider = Provider::start().await;
    let gate = behind_proxy(&provider, "").start().await;
    provider.state().user_info = json!({"sub": "2", "groups": ["Finance Team"]});
    for (changes, why) in [
        (json!({"nonce": "other"}), "failed"),
        (json!({"nonce": null}), "failed"),
        (json!({"aud": "gate"}), "failed"),
        (json!({"azp": "other"}), "failed"),
        (json!({"iss": "https://other.example"}), "failed"),
        (json!({"exp": now() - 2}), "failed"),
        (json!({"groups": ["Agents", "finance"]}), "unmapped"),
        (json!({"groups": null}), "unmapped"),
    ] {
        let mut claims = person("1");
        claims
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        assert_refused(&come_back(&gate, &provider, "", &claims).await, why);
    }
    let cookie = sign_in(&gate, &provider, &json!({"sub": "2", "groups": null})).await;
    assert_eq!(
        page(&gate, &cookie).get("/v1/inbox").await["groups"],
        json!(["finance"])
    );
}

#[tokio::test]
async fn no_other_site_can_use_a_session() {
    let (provider, neighbour) = (Provider::start().await, "https://wiki.example.com");
    let setup = behind_proxy(&provider, "").env("TOOLGATE_HTTP_ALLOWED_ORIGINS", neighbour);
    let gate = setup.start().await;
    let cookie = sign_in(&gate, &provider, &person("1")).await;
    let call = gate.agent().call("pay", json!({})).await;
    let with = |name, value| browser(&gate, &cookie).header(name, value);
    for client in [
        with("origin", "https://elsewhere.example"),
        with("origin", neighbour),
        with("origin", "null"),
        with("sec-fetch-site", "same-site"),
        browser(&gate, &cookie),
    ] {
        assert_eq!(
            client.approve(&call).await.gist(),
            (403, "ORIGIN_NOT_ALLOWED")
        );
        assert_eq!(client.post("/ui/sign-out", "").await.status, 403);
    }
    assert_eq!(
        with("sec-fetch-site", "cross-site")
            .get("/v1/inbox")
            .await
            .status,
        403
    );
    assert_eq!(
        with("authorization", "Bearer wrong")
            .get("/v1/inbox")
            .await
            .status,
        401
    );
    assert_eq!(
        with("sec-fetch-site", "same-origin")
            .approve(&call)
            .await
            .status,
        200
    );
}

#[tokio::test]
async fn a_session_outlasts_the_process_and_the_provider_but_not_its_mapping() {
    let provider = Provider::start().await;
    let mut gate = behind_proxy(&provider, "").start().await;
    let call = gate.agent().call("refund", json!({})).await;
    let ann = sign_in(&gate, &provider, &person("1")).await;
    let bob = sign_in(
        &gate,
        &provider,
        &json!({"sub": "2", "groups": ["Finance Team", "Leads"]}),
    )
    .await;
    provider.state().health = Health::Down;
    gate.restart().await;
    assert_eq!(page(&gate, &ann).approve(&call).await.status, 202);
    assert_refused(&browser(&gate, "").get("/ui/sign-in").await, "failed");

    let narrower = config(&provider, "").replace("Finance Team", "Leads");
    assert_eq!(reload(&gate, &narrower).await, json!(["oidc.map"]));
    assert_eq!(inbox_status(&gate, &ann).await, 403);
    // Nor does her approval count any longer.
    let approved = page(&gate, &bob).approve(&call).await;
    assert_eq!(
        (approved.status, &approved["needs"][0]["have"]),
        (202, &json!(1))
    );
}

#[tokio::test]
async fn a_reload_keeps_the_issuers_and_takes_no_map_that_is_meant_for_others() {
    let provider = Provider::start().await;
    let gate = behind_proxy(&provider, "").start().await;
    let ann = sign_in(&gate, &provider, &person("1")).await;
    let everyone = "[[oidc.map]]\nsubjects = ['*']\nrole = 'admin'";
    let elsewhere = config(&provider, everyone).replace(&provider.url, "http://127.0.0.1:9");
    for config in [&elsewhere, "# none"] {
        let reply = try_reload(&gate, config).await;
        assert!(
            reply["faults"].to_string().contains("takes a restart"),
            "{reply:?}"
        );
        assert_eq!(inbox_status(&gate, &ann).await, 200);
        assert_eq!(page(&gate, &ann).get("/v1/status").await.status, 403);
    }
    let reply = try_reload(&gate, &config(&provider, "session_ms = 5")).await;
    assert_eq!(reply["needs_restart"], json!(["oidc"]), "{reply:?}");
}

#[tokio::test]
async fn a_restore_ends_every_session() {
    let provider = Provider::start().await;
    let mut gate = behind_proxy(&provider, "").start().await;
    let ann = sign_in(&gate, &provider, &person("1")).await;
    gate.kill();
    let marked = gate.setup.command().arg("mark-restored").output().unwrap();
    assert!(marked.status.success(), "{marked:?}");
    gate.restart().await;
    assert_eq!(inbox_status(&gate, &ann).await, 401);
}

#[tokio::test]
async fn a_session_expires() {
    let provider = Provider::start().await;
    let gate = behind_proxy(&provider, "session_ms = 200").start().await;
    let cookie = sign_in(&gate, &provider, &person("1")).await;
    let has_ended = async || (inbox_status(&gate, &cookie).await == 401).then_some(());
    eventually("the session to end", has_ended).await;
}

async fn assert_signs_out_everywhere(provider: &Provider, one: &Gate, other: &Gate) {
    let begun = browser(one, "").get("/ui/sign-in").await;
    let back = provider.authorize(header(&begun, "location"), &person("1"));
    let laptop = cookie(&browser(other, &cookie(&begun)).get(&back).await);
    let phone = sign_in(one, provider, &person("1")).await;
    let colleague = sign_in(one, provider, &person("2")).await;
    assert_eq!(inbox_status(one, &laptop).await, 200);
    assert_eq!(inbox_status(other, &phone).await, 200);

    let reply = page(one, &laptop).post("/ui/sign-out", "").await;
    assert!(
        header(&reply, "set-cookie").contains("Max-Age=0"),
        "{reply:?}"
    );
    for (cookie, status) in [(laptop, 401), (phone, 401), (colleague, 200)] {
        assert_eq!(inbox_status(other, &cookie).await, status);
    }
}

#[tokio::test]
async fn signing_out_ends_all_of_a_persons_sessions() {
    let provider = Provider::start().await;
    let gate = behind_proxy(&provider, "").start().await;
    assert_signs_out_everywhere(&provider, &gate, &gate).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_share_sign_ins_sessions_and_agents() {
    let (provider, executor) = (Provider::start().await, Executor::start().await);
    let setup = behind_proxy(&provider, "");
    let replica = setup.replica().config(&config(&provider, ""));
    let (one, other) = tokio::join!(setup.start(), replica.start());
    assert_signs_out_everywhere(&provider, &one, &other).await;

    one.register("run", json!({"executor": executor.at("/"), "approval": {}}))
        .await;
    let agent = bearing(&one, &provider.token(json!({})));
    let call = agent.call("run", json!({})).await;
    other.approver().approve(&call).await;
    assert_eq!(agent.outcome(&call).await.gist(), (200, "succeeded"));
}
