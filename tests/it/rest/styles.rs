use super::*;

/// A location, a style and `explode`; then how `"blue"`, a list and an object are written.
const STYLES: &str = "
path simple false | /blue | /blue,black | /R,100,G,200
path simple true | /blue | /blue,black | /R=100,G=200
path label false | /.blue | /.blue,black | /.R,100,G,200
path label true | /.blue | /.blue.black | /.R=100.G=200
path matrix false | /;c=blue | /;c=blue,black | /;c=R,100,G,200
path matrix true | /;c=blue | /;c=blue;c=black | /;R=100;G=200
query form false | ?c=blue | ?c=blue,black | ?c=R,100,G,200
query form true | ?c=blue | ?c=blue&c=black | ?R=100&G=200
query spaceDelimited false | ?c=blue | ?c=blue%20black | ?c=R%20100%20G%20200
query spaceDelimited true | ?c=blue | ?c=blue&c=black | ?R=100&G=200
query pipeDelimited false | ?c=blue | ?c=blue%7Cblack | ?c=R%7C100%7CG%7C200
query deepObject true | ?c=blue | ?c%5B0%5D=blue&c%5B1%5D=black | ?c%5BR%5D=100&c%5BG%5D=200
header simple false | blue | blue,black | R,100,G,200
header simple true | blue | blue,black | R=100,G=200
cookie form false | c=blue | c=blue,black | c=R,100,G,200
cookie form true | c=blue | c=blue; c=black | R=100; G=200";

/// An operation `t0`, `t1`… for each parameter, which is named `c`.
fn paths(parameters: &[Value]) -> Value {
    let path = |(index, parameter): (usize, &Value)| {
        let tail = if parameter["in"] == "path" {
            "/{c}"
        } else {
            ""
        };
        let operation = json!({"operationId": format!("t{index}"), "parameters": [parameter]});
        (format!("/t{index}{tail}"), json!({"get": operation}))
    };
    parameters.iter().enumerate().map(path).collect()
}

/// What stands for the parameter of the operation `index`, when it is `value`.
async fn written(api: &Api, index: usize, value: &str) -> String {
    let tool = format!("t{index}");
    let sent = api.sent(&tool, format!(r#"{{"c":{value}}}"#)).await;
    let header = sent.headers.get("c").or(sent.headers.get("cookie"));
    let in_url = sent.path.strip_prefix(&format!("/{tool}")).unwrap();
    header.map_or(in_url, String::as_str).to_owned()
}

#[tokio::test]
async fn each_style_is_written_as_the_specification_shows() {
    let rows: Vec<Vec<_>> = (STYLES.trim().lines().map(|it| it.split(" | ").collect())).collect();
    let parameters = rows.iter().map(|row| {
        let words: Vec<_> = row[0].split(' ').collect();
        json!({"name": "c", "in": words[0], "style": words[1], "explode": words[2] == "true"})
    });
    let api = Api::start(&document(paths(&parameters.collect::<Vec<_>>())), "").await;
    let values = [r#""blue""#, r#"["blue","black"]"#, r#"{"R":100,"G":200}"#];
    for (index, row) in rows.iter().enumerate() {
        for (value, expected) in values.iter().zip(&row[1..]) {
            assert_eq!(written(&api, index, value).await, *expected, "{}", row[0]);
        }
    }
}

#[tokio::test]
async fn values_keep_their_text_and_their_digits() {
    let mut parameters = ["path", "query", "header", "cookie"]
        .map(|it| parameter("c", it))
        .to_vec();
    parameters.extend([
        json!({"name": "c", "in": "query", "allowReserved": true}),
        json!({"name": "c", "in": "query", "content": {"application/json": {}}}),
        json!({"name": "c", "in": "query", "explode": false}),
        json!({"name": "c", "in": "query", "style": "deepObject"}),
    ]);
    let api = Api::start(&document(paths(&parameters)), "").await;
    let awkward = r#""a/b?c=d&e#f+g%2F;h é""#;
    for (index, value, expected) in [
        (0, awkward, "/a%2Fb%3Fc%3Dd%26e%23f%2Bg%252F%3Bh%20%C3%A9"),
        (0, "12345678901234567890123", "/12345678901234567890123"),
        (0, r#""%2e%2e""#, "/%252e%252e"),
        (0, r#"["a,b","c"]"#, "/a%2Cb,c"),
        (1, awkward, "?c=a%2Fb%3Fc%3Dd%26e%23f%2Bg%252F%3Bh%20%C3%A9"),
        (1, "19.990", "?c=19.990"),
        (1, "1e+5", "?c=1e%2B5"),
        (1, "[true,0.10]", "?c=true&c=0.10"),
        (1, r#"[{"a":1}]"#, "?c=%7B%22a%22%3A1%7D"),
        (1, r#"{"sort":["a","b"]}"#, "?sort=a&sort=b"),
        (1, r#""""#, "?c="),
        (1, "null", ""),
        (1, "[]", ""),
        (2, r#""W/\"a, b\"""#, r#"W/"a, b""#),
        (3, r#""a=b+/; admin=1\r\n""#, "c=a=b+/%3B%20admin=1%0D%0A"),
        (3, "[]", ""),
        (4, awkward, "?c=a/b?c=d%26e%23f%2Bg%252F%3Bh%20%C3%A9"),
        (5, r#"{"a":[1.0]}"#, "?c=%7B%22a%22%3A%5B1.0%5D%7D"),
        (5, r#""a""#, "?c=%22a%22"),
        (6, r#"["a,b","c"]"#, "?c=a%2Cb,c"),
        (6, r#"{"a":null}"#, ""),
        (
            7,
            r#"{"a":[{"b":1}],"d":null}"#,
            "?c%5Ba%5D%5B0%5D%5Bb%5D=1",
        ),
    ] {
        assert_eq!(
            written(&api, index, value).await,
            expected,
            "{index} {value}"
        );
    }
}

#[tokio::test]
async fn swagger_joins_a_list_by_its_collection_format() {
    let cases = [
        ("query", None, "?c=1,2"),
        ("query", Some("multi"), "?c=1&c=2"),
        ("query", Some("ssv"), "?c=1%202"),
        ("query", Some("tsv"), "?c=1%092"),
        ("path", Some("pipes"), "/1%7C2"),
        ("header", Some("pipes"), "1|2"),
        ("header", Some("tsv"), "1\t2"),
    ];
    let parameters = cases.map(|(location, format, _)| {
        json!({"name": "c", "in": location, "collectionFormat": format, "type": "array", "items": {"type": "integer"}})
    });
    let api = Api::start(&swagger(paths(&parameters)), "").await;
    for (index, (.., expected)) in cases.iter().enumerate() {
        assert_eq!(written(&api, index, "[1,2]").await, *expected);
    }
    (api.refuses("t0", json!({"c": ["x"]}), "/c/0: must be integer")).await;
}

#[tokio::test]
async fn an_item_that_would_arrive_as_two_is_refused() {
    let parameters = [
        json!({"name": "c", "in": "query", "style": "pipeDelimited"}),
        json!({"name": "c", "in": "query", "style": "spaceDelimited"}),
        json!({"name": "c", "in": "header"}),
        json!({"name": "c", "in": "path", "style": "label", "explode": true}),
    ];
    let api = Api::start(&document(paths(&parameters)), "").await;
    for (index, separator) in "| ,.".chars().enumerate() {
        let (tool, value) = (format!("t{index}"), format!("a{separator}b"));
        let words = format!("must NOT have {separator:?} inside an item");
        api.refuses(&tool, json!({"c": [value]}), &words).await;
        (api.refuses(&tool, json!({"c": [null]}), "null as an item")).await;
        api.sent(&tool, json!({"c": value})).await;
    }
}

#[tokio::test]
async fn a_required_parameter_is_never_left_out() {
    let parameters =
        ["query", "header", "cookie"].map(|it| json!({"name": "c", "in": it, "required": true}));
    let api = Api::start(&document(paths(&parameters)), "").await;
    for tool in ["t0", "t1", "t2"] {
        for value in [Value::Null, json!([])] {
            api.refuses(
                tool,
                json!({"c": value}),
                "/c: must NOT be null or an empty list",
            )
            .await;
        }
    }
}
