//! Searching the inbox and the audit trail.

use super::*;

const RULES: &str = "
retention_ms = 3000000000000
rules.money = { tools = ['credit'], then = 'hold', approvers = ['finance'] }
rules.anyone = { tools = ['mail'], then = 'hold' }
";

async fn found(client: &Client, path: &str) -> Vec<String> {
    let page = client.get(path).await;
    assert_eq!(page.status, 200, "{page:?}");
    let mut ids: Vec<_> = (column(&page["calls"], "id").into_iter().map(String::from)).collect();
    ids.sort();
    ids
}

#[tokio::test]
async fn each_list_finds_the_same_calls_and_an_approver_only_its_own() {
    let office = Office::open(RULES).await;
    let escaped = r#"{"name":"mail","arguments":{"text":"\u9000\u6B3E a\u0000b"}}"#;
    let calls = [
        (office
            .agent_for("user=ann")
            .call("credit", json!({"note": "Order 50%_off!"})))
        .await,
        (office.key("other").call(
            "mail",
            json!({"text": "order 5000 off, 退款 C:\\tmp \"x\""}),
        ))
        .await,
        office
            .agent_for("user=bob")
            .post("/v1/calls", escaped)
            .await,
    ];
    let by_id = format!("q={}", calls[1].id());
    let most_words = format!("q={}", "a+".repeat(50));
    let cases: &[(&str, &[usize])] = &[
        ("q=+", &[0, 1, 2]),
        ("name=mail", &[1, 2]),
        ("name=mai", &[]),
        ("agent=other", &[1]),
        ("user=ann", &[0]),
        ("rule=anyone", &[1, 2]),
        ("rule=anyone&user=bob&agent=agent&name=mail&q=text", &[2]),
        ("q=ORDER", &[0, 1]),
        ("q=off+credit", &[0]),
        ("q=bob", &[2]),
        (&most_words, &[0, 1, 2]),
        (&by_id, &[1]),
        ("q=50%25", &[0]),
        ("q=50_0", &[]),
        ("q=%25_off!", &[0]),
        ("q=%E9%80%80%E6%AC%BE", &[1, 2]),
        ("q=c:%5Ctmp+%22x%22", &[1]),
        ("q=a%00b", &[2]),
        ("q='--+%3F1", &[]),
        ("name=%00&agent=%00&user=%00&rule=%00", &[]),
    ];
    for list in ["/v1/inbox?", "/v1/inbox?history=true&"] {
        for (query, expected) in cases {
            let mut ids: Vec<_> = expected.iter().map(|at| calls[*at].id()).collect();
            let (path, trail) = (format!("{list}{query}"), format!("/v1/calls?{query}"));
            assert_eq!(found(&office.key("fin1"), &path).await, ids, "{path}");
            assert_eq!(found(&office.admin(), &trail).await, ids, "{trail}");
            ids.retain(|id| *id != calls[0].id());
            for key in ["approver", "narrow"] {
                assert_eq!(found(&office.key(key), &path).await, ids, "{key} {path}");
            }
        }
        for call in &calls {
            office
                .admin()
                .decide(call, json!({"decision": "deny"}))
                .await;
        }
    }
    let path = format!("/v1/inbox?q={}", "x".repeat(101));
    assert_eq!(
        office.approver().get(&path).await.gist(),
        (400, "INVALID_REQUEST")
    );
}

#[tokio::test]
async fn words_are_found_in_json_text_as_python_php_and_go_write_it() {
    let gate = Gate::start().await;
    let text = r#"{"python":"\u53d1\u7968","php":"https:\/\/ex.com\/a","go":"a\u0026b"}"#;
    let call = gate.agent().call("no_such_tool", text.into()).await;
    for word in ["%E5%8F%91%E7%A5%A8", "ex.com/a", "a%26b"] {
        let path = format!("/v1/calls?q={word}");
        assert_eq!(found(&gate.admin(), &path).await, [call.id()], "{word}");
    }
}

/// Stores expired calls, numbered from 1 and three to a millisecond. The arguments are SQL about `n`.
fn store(office: &Office, count: usize, name: &str, arguments: &str) {
    let digits = "substr(CAST(1000000000000 + n / 3 AS TEXT), 2) || '0000000000' || substr(CAST(10000000000 + n AS TEXT), 2)";
    office.setup.run_sql(&format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}) \
         INSERT INTO calls (id, agent, name, state, row_version, attempts, created_at, expires_at, ended_at, decided_at, raw_arguments, arguments) \
         SELECT 'call_' || {digits}, 'agent', {name}, 'rejected', 1, 0, 1, 1, 1600000000000 + n / 3, 1600000000000 + n / 3, {arguments}, '' FROM numbers"
    ));
}

/// The numbers of the calls on all the pages, and how many of those stopped early.
async fn follow(client: &Client, path: &str) -> (Vec<usize>, usize) {
    let (mut numbers, mut stops, mut cursor) = (Vec::new(), 0, Some(String::new()));
    while let Some(after) = cursor {
        let page = client.get(&format!("{path}&cursor={after}")).await;
        assert_eq!(page.status, 200, "{page:?}");
        let ids = column(&page["calls"], "id");
        numbers.extend(ids.iter().map(|id| id[27..].parse::<usize>().unwrap()));
        stops += usize::from(page["stopped_early"] == true);
        cursor = page["next_cursor"].as_str().map(String::from);
    }
    (numbers, stops)
}

#[tokio::test]
async fn the_pages_of_a_search_hold_each_match_once() {
    let office = Office::open(RULES).await;
    let name = "CASE WHEN n % 2 = 0 THEN 'mail' ELSE 'credit' END";
    store(
        &office,
        1500,
        name,
        "'{\"n\":\"' || CAST(n AS TEXT) || '#\"}'",
    );
    let ending_in = |digit| {
        (1..=1500)
            .rev()
            .filter(|n| n % 10 == digit)
            .collect::<Vec<_>>()
    };
    for (key, path, expected) in [
        ("approver", "/v1/inbox?history=true&q=7%23", ending_in(7)),
        ("admin", "/v1/calls?limit=40&q=7%23", ending_in(7)),
        ("admin", "/v1/calls?name=mail&q=4%23", ending_in(4)),
        ("narrow", "/v1/inbox?history=true&q=4%23", ending_in(4)),
        ("narrow", "/v1/inbox?history=true&q=7%23", Vec::new()),
    ] {
        assert_eq!(follow(&office.key(key), path).await.0, expected, "{path}");
    }
}

#[tokio::test]
async fn a_long_search_stops_early_and_can_be_continued() {
    let office = Office::open(RULES).await;
    let grow = |text| format!("replace({text}, 'x', '{}')", "x".repeat(100));
    let megabyte = grow(grow(grow("'x'".into())));
    let arguments = format!("CASE WHEN n IN (1, 40) THEN '{{\"needle\":1}}' ELSE {megabyte} END");
    store(
        &office,
        40,
        "CASE WHEN n IN (1, 40) THEN 'mail' ELSE 'credit' END",
        &arguments,
    );
    for path in ["/v1/inbox?history=true&q=needle", "/v1/calls?q=needle"] {
        let (numbers, stops) = follow(&office.admin(), path).await;
        assert_eq!(numbers, [40, 1], "{path}");
        assert!(stops > 0, "{path}");
    }
    // The calls that it does not see use up nothing of its search.
    let path = "/v1/inbox?history=true&q=needle";
    assert_eq!(follow(&office.key("narrow"), path).await, (vec![40, 1], 0));
}
