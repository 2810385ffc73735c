use super::*;
use crate::schema::{self, MAX_NESTING};

const ARGUMENTS: &str = r#"{
    "five": 5.0, "price": 19.99, "odd": 9007199254740993, "top": 18446744073709551615, "huge": 1e300,
    "long": 5000.0000000000000001, "endless": 1e400, "zero": -0.0, "nothing": null,
    "to": "Ann@example.com", "escaped": "a\u0040b", "tags": ["a", "b"], "when": "2027-01-01T09:00:00+01:00",
    "items": [{"price": 0.1, "n": 3}, {"price": 0.2, "n": 1}], "Twin": 1, "id": 1, "ID": 2
}"#;

fn evaluate<T>(
    source: &str,
    arguments: &str,
    read: fn(&Expression, Facts) -> Result<T, ExpressionError>,
) -> Result<T, String> {
    let time = Duration::from_millis(200);
    let compiled = Expression::compile(source, time, &mut References::default());
    let compiled = compiled.map_err(|error| format!("refused: {error}"))?;
    let agent = Principal {
        name: "support".into(),
        groups: vec!["trainees".into()],
        ..Principal::default()
    };
    let context = Context::from_form(b"user=u_17").unwrap();
    let run = |arguments: Node| {
        let facts = Facts {
            tool: "refund",
            arguments,
            context: context.as_ref(),
            agent: &agent,
            is_declared: &|name| matches!(name, "id" | "ID"),
        };
        read(&compiled, facts).map_err(|error| error.to_string())
    };
    schema::with_value(arguments, MAX_NESTING, run).unwrap()
}

fn test(source: &str) -> Result<bool, String> {
    evaluate(source, ARGUMENTS, Expression::test)
}

#[test]
fn what_is_true() {
    for source in [
        "tool == 'refund' && agent.name == 'support' && 'trainees' in agent.groups",
        "context.user == 'u_17' && !has(context.session) && 'user' in context && context['user'] != ''",
        "arguments.five == 5 && arguments.five == 5e0 && arguments.five == 5u && arguments.five in [4, 5]",
        "arguments.five * 1.5 == 7.5 && arguments.five / 2 == 2.5 && arguments.five % 2 == 1",
        "arguments.price + 0.01 == 20 && 0.1 + 0.2 == 0.3 && -arguments.price < 0 && arguments.zero == 0",
        "arguments.odd > 9007199254740992 && arguments.odd > 9007199254740992.0",
        "arguments.top == 18446744073709551615u && arguments.huge > arguments.top",
        "int(arguments.price) == 19 && int('-7') == -7 && double('2.50') == 2.5 && string(arguments.five) == '5'",
        "type(arguments.five) == int && type(arguments.price) == double && type(arguments.tags) == list",
        "type(arguments.five) == double && type(arguments.price) != int && type(arguments.five) != string",
        r"'a\rb\u2028c'.matches('a.b.c') && !'a\nb'.matches('a.b') && 'a\nb'.matches('(?s)a.b')",
        "arguments.nothing == null && has(arguments.nothing) && arguments.five != '5' && has(arguments.endless)",
        "arguments.to.endsWith('@example.com') && arguments.to.lowerAscii().startsWith('ann')",
        "arguments.escaped == 'a@b' && arguments.escaped.split('@') == ['a', 'b'] && 'ab'.split('') == arguments.tags",
        "size('é😀') == 2 && arguments.tags.size() == 2 && ' a '.trim() + 'b' == 'ab' && 'a' < 'b'",
        r"arguments.to.matches('(?i)^ann@') && !'٣'.matches(r'\d') && !'a\n'.matches('^a$') && matches('ab', 'b')",
        r"'é'.matches(r'^\p{L}\z') && 'a'.matches('^[[:alpha:]]$') && !'1'.matches('[[:alpha:]]')",
        "arguments.items.all(i, i.price < 1) && arguments.items.exists(i, i.price * i.n == 0.3)",
        "arguments.items.exists_one(i, i.n == 1) && !arguments.items.exists_one(i, i.n > 0)",
        "arguments.items.map(i, i.n) == [3, 1] && arguments.items.map(i, i.n > 1, i.n * 2) == [6]",
        "arguments.items.filter(i, i.n == 1) == [{'n': 1.0, 'price': 0.2}] && arguments.tags + ['c'] == ['a', 'b', 'c']",
        "arguments.tags.all(a, arguments.tags.exists(b, a != b) && a in ['a', 'b']) && [[1]].all(a, a.all(a, a == 1))",
        "arguments.exists(key, key == 'to') && arguments.tags[1] == 'b' && {'a': 1}['a'] == 1 && [1] != [1, 2]",
        "timestamp(arguments.when) - duration('1h') == timestamp('2027-01-01T07:00:00Z')",
        "(arguments.five > 1 ? 'a' : arguments.missing) == 'a' && arguments.id + arguments.ID == 3",
        // An error beside the deciding value does not count, on either side.
        "arguments.missing > 1 || true",
        "!(has(arguments.missing) && arguments.missing > 1) && !(arguments.missing > 1 && false)",
        "[1, 'a', 2].exists(x, x > 1)",
    ] {
        assert_eq!(test(source), Ok(true), "{source}");
        assert_eq!(test(&format!("!({source})")), Ok(false), "{source}");
    }
}

#[test]
fn what_cannot_be_evaluated() {
    for (source, why) in [
        (
            "arguments.missing > 1",
            "column 10: there is no field 'missing'",
        ),
        (
            "'é' == 'é' &&\n context.session == 'a'",
            "line 2, column 9: there is no field 'session'",
        ),
        ("arguments.to > 1", "cannot compare string and int"),
        ("arguments.nothing > 1", "cannot compare null_type and int"),
        ("arguments.five", "expected true or false, not int"),
        ("arguments.five || false", "expected true or false"),
        ("arguments.long > 5000", "more digits"),
        ("arguments.endless != 1", "not a number that can be read"),
        ("double('NaN') > 1", "not a number"),
        ("1 / arguments.zero > 1", "division by zero"),
        ("1 % 0 > 1", "division by zero"),
        (
            "arguments.huge * arguments.huge * arguments.huge * arguments.huge > 1",
            "1000 digits",
        ),
        ("arguments.tags[2] == 'a'", "no such key or item"),
        ("arguments.tags[-1] == 'a'", "no such key or item"),
        ("arguments.tags[0.5] == 'a'", "no such key or item"),
        ("arguments.five.endsWith('a')", "expected a string, not int"),
        ("arguments.to.all(x, true)", "expected a list or a map"),
        ("'a' in arguments.to", "expected a map"),
        ("[1, 'a'].all(x, x > 0)", "cannot compare"),
        (
            "timestamp(arguments.to) > timestamp(arguments.when)",
            "a time with its offset",
        ),
        ("has(arguments.twin)", "another letter case"),
        ("'twin' in arguments", "another letter case"),
    ] {
        let error = test(source).unwrap_err();
        assert!(
            error.contains(why) && !error.starts_with("refused"),
            "{source}: {error}"
        );
        assert!(!error.contains("Ann"), "{error}");
    }
}

#[test]
fn what_is_refused() {
    for (source, why) in [
        ("arguments.amount >", "column 19: syntax error"),
        ("arguments.amount = 5", "column 18: syntax error"),
        ("", "syntax error"),
        (
            "true &&\n  argument.amount > 1",
            "line 2, column 3: unknown variable 'argument' (did you mean 'arguments'?)",
        ),
        ("True", "(did you mean 'true'?)"),
        (
            "[1].all(x, x > 0) && x > 0",
            "column 22: unknown variable 'x'",
        ),
        (
            "agent.group == 'a'",
            "unknown field 'group' (did you mean 'groups'?)",
        ),
        ("agent.groups == 'a'", "write 'name' in agent.groups"),
        ("has(context.User)", "(did you mean 'user'?)"),
        ("'SESSION' in context", "(did you mean 'session'?)"),
        ("has(agent.role)", "unknown field 'role'"),
        ("agent['role'] == 'a'", "unknown field 'role'"),
        ("tool.name == 'a'", "unknown field 'name'"),
        ("context.user.id == 'a'", "unknown field 'id'"),
        (
            "tool.endswith('a')",
            "unknown function 'endswith' (did you mean 'endsWith'?)",
        ),
        ("tool.endsWith()", "takes 1 in its brackets, not 0"),
        ("arguments.a.all(x)", "list.all(x, x > 0)"),
        ("tool.matches(arguments.a)", "written in quotes"),
        ("tool.matches('(')", "column 13"),
        ("tool == b'a'", "no bytes"),
        ("Message{a: 1} == 1", "no message types"),
        (
            &format!("{}1{}", "(".repeat(2000), ")".repeat(2000)),
            "deep",
        ),
        (&format!("1{}", "+1".repeat(2000)), "deep"),
        (&format!("tool{}", ".a".repeat(2000)), "deep"),
        (&" ".repeat(4097), "4096 bytes"),
    ] {
        let error = test(source).unwrap_err();
        assert!(
            error.starts_with("refused") && error.contains(why),
            "{source:.40}: {error}"
        );
    }
    let alternatives = vec!["tool == 'a'"; 250].join(" || ");
    assert_eq!(test(&alternatives), Ok(false));
}

#[test]
fn work_past_a_limit_is_an_error_whatever_it_had_come_to() {
    let list = format!(
        r#"{{"a":{:?},"text":"{}"}}"#,
        vec![1; 5000],
        "a".repeat(1 << 20)
    );
    let endless = "arguments.a.all(x, arguments.a.all(y, arguments.a.all(z, x == z)))";
    for source in [
        endless,
        &format!("!{endless}"),
        &format!("{endless} || true"),
    ] {
        let error = evaluate(source, &list, Expression::test).unwrap_err();
        assert!(error.contains("200 ms"), "{error}");
    }
    let greedy = "arguments.a.map(x, arguments.text + 'a').size() == 0";
    let error = evaluate(greedy, &list, Expression::test).unwrap_err();
    assert!(
        error.contains("memory") || error.contains("200 ms"),
        "{error}"
    );
}

#[test]
fn what_may_take_long_on_small_arguments_says_so() {
    for (source, is_costly) in [
        ("arguments.a.exists(x, x.n > 1 && x.tool == tool)", false),
        ("arguments.a.exists(x, x in arguments.b)", true),
        ("arguments.a.exists(x, x.all(y, y in x))", true),
        (r"arguments.a.matches(r'(a+)\1')", true),
    ] {
        let compiled = Expression::compile(source, Duration::ZERO, &mut References::default());
        assert_eq!(compiled.unwrap().is_costly, is_costly, "{source}");
    }
}

#[test]
fn equal_values_share_a_key() {
    let key = |source| evaluate(source, ARGUMENTS, Expression::key);
    assert_eq!(key("arguments.five"), key("5"));
    assert_eq!(key("arguments.five"), key("'5'"));
    assert_eq!(key("arguments.tags"), key("['a', 'b']"));
    assert_ne!(key("['ab', 'c']"), key("['a', 'bc']"));
    assert!(key("arguments.nothing").is_err() && key("arguments").is_err());
    // Stored with each total.
    assert_eq!(key("'abc'").unwrap(), "ba7816bf8f01cfea414140de5dae2223");
}

#[test]
fn no_text_makes_the_parser_or_the_evaluator_panic() {
    let tokens: Vec<_> = r#"arguments agent context tool .five .tags .items .to .long . , ( ) [ ] { } : ? ! - + * / % == < && || in
        1 0 1e308 9223372036854775808 0x 1u 'a' ' " """ r' b' \ '\u12' '\xff' é ` has( .all(x, .map(x, x size( int( .split( .matches( null // .?"#
        .split_whitespace()
        .collect();
    let mut random = fastrand::Rng::with_seed(13);
    let mut compiled = 0;
    for _ in 0..1500 {
        let source: String = (0..random.usize(1..7))
            .map(|_| *random.choice(&tokens).unwrap())
            .collect();
        compiled += usize::from(!test(&source).is_err_and(|error| error.starts_with("refused")));
    }
    assert!(compiled > 20, "{compiled}");
}
