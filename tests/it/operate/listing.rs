//! `held` and `audit`, and what a model's text can do to a terminal.

use unicode_width::UnicodeWidthStr;

use super::*;

#[tokio::test]
async fn listings_follow_pages_and_stop_where_they_are_told() {
    let (gate, _executor) = office(Setup::new(), "").await;
    let empty = run(&gate, "ann", &["held"]).await;
    assert_eq!(empty.says(0, &["no such calls"]).out, "");
    for turn in 0..3 {
        let call = |n| json!({"name": "pay", "arguments": {"amount": turn * 70 + n}});
        let calls = json!({"calls": (0..70).map(call).collect::<Vec<_>>()});
        assert_eq!(gate.agent().post("/v1/batches", calls).await.status, 202);
    }
    let amounts = |ran: Ran| -> Vec<_> {
        let calls = ran.json_lines().into_iter();
        calls
            .map(|it| it["arguments"]["amount"].as_i64().unwrap())
            .collect()
    };
    let held = run(&gate, "ann", &["held", "--json"]).await;
    assert_eq!(amounts(held), Vec::from_iter(0..210));
    let all = run(&gate, "admin", &["audit", "--all", "--json"]).await;
    assert_eq!(amounts(all), Vec::from_iter((0..210).rev()));
    let some = run(&gate, "admin", &["audit", "--limit=205"]).await;
    assert_eq!(
        some.says(0, &["more than these 205"]).out.lines().count(),
        206
    );

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut unread = command(&gate, "ann", &["held"]);
    unread.stdout(writer);
    assert_eq!(finish(unread).await.says(0, &[]).err, "");
}

#[tokio::test]
async fn each_filter_reaches_the_trail() {
    let (gate, _executor) = office(Setup::new(), "").await;
    let agent = (gate.agent()).header("toolgate-context", "user=a%26b+c&session=s");
    let refund = agent.call("refund", json!({})).await;
    let missing = gate.admin().call("missing", json!({})).await;
    for (filter, expected) in [
        ("--tool=refund", &[&refund][..]),
        ("--agent=admin", &[&missing]),
        ("--status=Rejected", &[&missing]),
        ("--code=unknown_tool", &[&missing]),
        ("--user=a&b c", &[&refund]),
        ("--session=s", &[&refund]),
        ("--rule=two", &[&refund]),
        ("--since=7d", &[&missing, &refund]),
        ("--since=2020-01-31T09:00:00+02:00", &[&missing, &refund]),
        ("--until=90m", &[]),
        ("--until=2020-01-31", &[]),
    ] {
        let found = run(&gate, "admin", &["audit", "--json", filter]).await;
        let found = found.says(0, &[]).json_lines();
        let ids: Vec<_> = found.iter().map(|call| &call["id"]).collect();
        let expected: Vec<_> = expected.iter().map(|call| &call["id"]).collect();
        assert_eq!(ids, expected, "{filter}");
    }
    for (filter, words) in [
        ("--status=lost", "`unknown`"),
        ("--since=soon", "7d"),
        ("--user=", "--user"),
    ] {
        run(&gate, "admin", &["audit", filter])
            .await
            .says(2, &[words]);
    }
}

#[tokio::test]
async fn a_models_text_cannot_steer_the_terminal() {
    const STEERING: [char; 9] = [
        '\u{1b}',
        '\r',
        '\u{8}',
        '\u{7f}',
        '\u{9b}',
        '\u{202e}',
        '\u{2066}',
        '\u{2028}',
        '\u{e0041}',
    ];
    let config = "keys.agent.own_tools = true\nrules.all.then = 'hold'";
    let (gate, _executor) = office(Setup::new(), config).await;
    let text = format!("x{}\n[2J", String::from_iter(STEERING));
    let quoted = json!(text);
    let body = format!(
        "{{\"name\": \"转账\u{202e}\", \"tool\": {{\"description\": {quoted}}}, \"context\": {{\"note\": {quoted}}},
        \"arguments\": {{\r\n{quoted}:\t[{quoted}, 1.50, 123456789012345678901234567890]}}}}"
    );
    let call = gate.agent().post("/v1/calls", body).await;
    assert_eq!(call.gist(), HELD);
    gate.agent().call("pay", json!({})).await;

    let table = run(&gate, "admin", &["held"]).await.out;
    let columns = table.lines().map(|line| {
        let at = line.find("AGENT").or(line.find("agent")).unwrap();
        line[..at].width()
    });
    let columns: Vec<_> = columns.collect();
    assert_eq!(columns, [columns[0]; 3], "{table}");

    let id = call.id();
    let shown = run(&gate, "admin", &["show", id]).await;
    let shown = shown.says(0, &["agent's description", r"x\u001b", "1.50"]);
    let denied = run(&gate, "admin", &["deny", id, "--reason", &text]).await;
    let mut outputs = vec![table, shown.out, denied.says(0, &[]).out];
    for words in [
        &["show", id][..],
        &["audit"],
        &["audit", "--json"],
        &["show", id, "--json"],
    ] {
        outputs.push(run(&gate, "admin", words).await.says(0, &[]).out);
    }
    for output in &outputs {
        assert!(
            !output.contains(STEERING) && !output.contains("\n[2J"),
            "{output:?}"
        );
    }
    let json = outputs.last().unwrap();
    assert!(json.contains(",1.50,123456789012345678901234567890]"));
    let original = gate.admin().get(&format!("/v1/approvals/{id}")).await;
    assert_eq!(json.parse::<Value>().unwrap(), original.body);
}
