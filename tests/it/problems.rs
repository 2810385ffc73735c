use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn every_fault_is_a_problem_that_names_its_cause() {
    let gate = Setup::new()
        .env("TOOLGATE_LIMITS_REQUEST_BYTES", "1000")
        .start()
        .await;
    let large = format!(r#"{{"name":"{}"}}"#, "a".repeat(1000));
    type Case<'a> = (Method, &'a str, &'a [u8], u16, &'a str, &'a str);
    let cases: [Case; 16] = [
        (
            Method::POST,
            "/v1/calls",
            br#"{"name": "#,
            400,
            "MALFORMED_JSON",
            "line 1",
        ),
        (Method::POST, "/v1/calls", b"", 400, "MALFORMED_JSON", ""),
        (
            Method::POST,
            "/v1/calls",
            b"{\"name\":\"\xff\"}",
            400,
            "MALFORMED_JSON",
            "",
        ),
        (
            Method::POST,
            "/v1/calls",
            b"[]",
            400,
            "INVALID_REQUEST",
            "object",
        ),
        (
            Method::POST,
            "/v1/calls",
            br#"{"arguments":{}}"#,
            400,
            "INVALID_REQUEST",
            "name",
        ),
        (
            Method::POST,
            "/v1/validate",
            br#"{"name":"a","argumnets":{}}"#,
            400,
            "INVALID_REQUEST",
            "argumnets",
        ),
        (
            Method::POST,
            "/v1/calls?wait=301",
            br#"{"name":"a"}"#,
            400,
            "INVALID_REQUEST",
            "300",
        ),
        (
            Method::POST,
            "/v1/calls?wiat=3",
            br#"{"name":"a"}"#,
            400,
            "INVALID_REQUEST",
            "wiat",
        ),
        (
            Method::POST,
            "/v1/calls",
            large.as_bytes(),
            413,
            "TOO_LARGE",
            "1000",
        ),
        (
            Method::POST,
            "/v1/schemas/validate",
            br#"{"schema":{}}"#,
            400,
            "INVALID_REQUEST",
            "instance",
        ),
        (
            Method::POST,
            "/v1/approvals/a",
            br#"{"decision":"maybe"}"#,
            400,
            "INVALID_REQUEST",
            "maybe",
        ),
        (
            Method::PUT,
            "/v1/tools/a",
            b"[]",
            400,
            "INVALID_REQUEST",
            "object",
        ),
        (
            Method::PUT,
            "/v1/tools/a",
            br#"{"approval":{},"approval":null}"#,
            400,
            "MALFORMED_JSON",
            "approval",
        ),
        (Method::GET, "/v1/calls/%00", b"", 404, "NOT_FOUND", "call"),
        (Method::GET, "/v2/calls", b"", 404, "NOT_FOUND", "/v2/calls"),
        (
            Method::PATCH,
            "/v1/calls",
            b"",
            405,
            "METHOD_NOT_ALLOWED",
            "PATCH",
        ),
    ];
    for (method, path, body, status, code, cause) in cases {
        let reply = gate
            .admin()
            .try_send(method, path, body.to_vec())
            .await
            .unwrap();
        assert_eq!(reply.gist(), (status, code), "{path}: {}", reply.text);
        assert!(
            reply["detail"].as_str().unwrap().contains(cause),
            "{}",
            reply.text
        );
        assert!(
            reply.headers["content-type"] == "application/problem+json"
                && reply["status"] == status
        );
    }
    assert_eq!(gate.admin().get("/v1/calls").await["calls"], json!([]));
    assert_eq!(gate.admin().get("/v1/tools").await["tools"], json!([]));
}

#[tokio::test]
async fn a_body_is_json_in_any_spelling_of_that() {
    let gate = Gate::start().await;
    let put = async |content_type, body: &str| {
        gate.admin()
            .header("content-type", content_type)
            .put("/v1/tools/a", body)
            .await
    };
    let refused = put("text/plain", "{}").await;
    assert!(
        refused.gist() == (415, "UNSUPPORTED_MEDIA_TYPE") && refused.text.contains("text/plain")
    );
    assert_eq!(
        put("Application/JSON; charset=UTF-8", "\u{feff}{\r\n}\r\n")
            .await
            .status,
        201
    );
    assert_eq!(
        gate.agent()
            .post("/v1/validate", "\u{feff}{\"name\":\"a\"}")
            .await["ok"],
        true
    );
}
