use serde_json::{Value, json};

use super::*;
use crate::config::Settings;
use crate::dispatch::WebhookSettings;
use crate::identity::Access;
use crate::model::{Choice, Decision, Principal, Review, Timestamp, ToolDefinition};
use crate::registry::Origin;
use crate::schema::Schemas;

const VALID: &str = r#"{"cents":500}"#;
const SMALL: &str = r#"{"cents":5}"#;
const REPAIRABLE: &str = r#"{"cents":"5"}"#;
const INVALID: &str = r#"{"cents":[]}"#;
const UNREADABLE: &str = r#""{""#;

fn settings() -> Settings {
    let settings = json!({
        "keys": {
            "agent": {"role": "agent", "token": "a"},
            "reader": {"role": "agent", "token": "b", "filter": "reading"},
        },
        "filters": {"reading": {"allow": ["read"]}, "paying": {"allow": ["pay"]}},
    });
    serde_json::from_value(settings).unwrap()
}

/// Assesses `call` against one tool, `pay`, which has an executor unless `fields` says otherwise.
async fn assess(fields: Value, call: Call) -> Transition {
    let defaults = json!({
        "parameters": {"properties": {"cents": {"type": "integer"}}},
        "executor": {"url": "http://127.0.0.1/"},
    });
    let mut definition = ToolDefinition::read(fields.clone(), &defaults).unwrap();
    (definition.executor).take_if(|_| fields.get("executor") == Some(&Value::Null));
    let settings = settings();
    let webhooks = WebhookSettings::new(&settings);
    let tool = Tool::new("pay".into(), Origin::Api, definition, &webhooks);
    let mut catalog = Catalog::from_iter([Tool { version: 3, ..tool }]);
    catalog.revision = 7;
    catalog.access = Access::new(&settings).into();
    let validator = Validator::new(Schemas::new(&settings.limits), Arc::default());
    let assessor = Assessor::new(validator.into());
    let assessment = assessor.assess(&call, &catalog).await;
    assessment.apply(Transition::create(call), &mut Snapshot::default())
}

/// The error's code, or else the state.
async fn next_step(fields: &Value, call: Call) -> &'static str {
    let call = assess(fields.clone(), call).await.call;
    (call.outcome.error.as_ref()).map_or(call.state.name(), |error| error.code.name())
}

fn new_call(arguments: &str) -> Call {
    let agent = Principal::named("agent".into());
    Call::new(agent, "pay", Json::from_text(arguments))
}

/// A call whose arguments were read earlier.
fn stored_call(arguments: &str) -> Call {
    Call {
        arguments: Some(Json::from_text(arguments)),
        ..new_call(arguments)
    }
}

fn approved_call(arguments: &str) -> Call {
    let decision = Decision {
        decision: Choice::Approve,
        by: Principal::named("approver".into()),
        at: Timestamp::now(),
        reason: None,
        edited: false,
    };
    Call {
        review: Review::of_earlier_format(Some(&decision)),
        decision: Some(decision),
        ..stored_call(arguments)
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_call() {
    let unless = json!({"properties": {"cents": {"type": "integer", "maximum": 5}}});
    let plain = json!({});
    let local = json!({"executor": null});
    let repairing = json!({"repair": true});
    let guarded = json!({"approval": {}});
    let prechecked = json!({"approval": {"precheck": true}});
    let optional = json!({"approval": {"required": false}});
    let exempting = json!({"approval": {"unless": unless}});
    for (tool, arguments, expected) in [
        (&plain, VALID, "queued"),
        (&plain, INVALID, "VALIDATION_ERROR"),
        (&plain, REPAIRABLE, "VALIDATION_ERROR"),
        (&plain, UNREADABLE, "ARGUMENTS_PARSE_ERROR"),
        (&local, VALID, "cleared"),
        (&local, INVALID, "VALIDATION_ERROR"),
        (&repairing, REPAIRABLE, "queued"),
        (&guarded, VALID, "pending_approval"),
        (&guarded, INVALID, "pending_approval"),
        (&guarded, UNREADABLE, "ARGUMENTS_PARSE_ERROR"),
        (&prechecked, VALID, "pending_approval"),
        (&prechecked, INVALID, "VALIDATION_ERROR"),
        (&optional, VALID, "queued"),
        (&exempting, SMALL, "queued"),
        (&exempting, VALID, "pending_approval"),
        (&exempting, "{}", "pending_approval"),
    ] {
        let step = next_step(tool, new_call(arguments)).await;
        assert_eq!(step, expected, "{tool} with {arguments}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stored_call() {
    let guarded = json!({"approval": {}, "repair": true});
    let local = json!({"approval": {}, "executor": null});
    for (tool, call, expected) in [
        (&guarded, approved_call(VALID), "queued"),
        (&guarded, approved_call(INVALID), "VALIDATION_ERROR"),
        (&guarded, approved_call(REPAIRABLE), "VALIDATION_ERROR"),
        (&guarded, stored_call(VALID), "pending_approval"),
        (&local, approved_call(VALID), "cleared"),
    ] {
        let step = next_step(tool, call.clone()).await;
        assert_eq!(step, expected, "{tool} with {call:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_was_sent_before_a_crash() {
    for (tool, arguments, expected) in [
        (json!({"idempotent": true}), VALID, "queued"),
        (json!({}), VALID, "OUTCOME_UNKNOWN"),
        (json!({"idempotent": true}), INVALID, "OUTCOME_UNKNOWN"),
        (
            json!({"idempotent": true, "approval": {}}),
            VALID,
            "OUTCOME_UNKNOWN",
        ),
        (
            json!({"idempotent": true, "executor": null}),
            VALID,
            "OUTCOME_UNKNOWN",
        ),
    ] {
        let call = Call {
            attempts: 1,
            ..stored_call(arguments)
        };
        assert_eq!(next_step(&tool, call).await, expected, "{tool}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_finds_only_the_tools_that_its_principal_sees_today() {
    let issuer = Some("https://id.example.com");
    for (name, issuer, own_filter, filter, expected) in [
        ("agent", None, None, Some("paying"), "queued"),
        ("agent", None, None, Some("reading"), "UNKNOWN_TOOL"),
        ("agent", None, None, Some("removed"), "UNKNOWN_TOOL"),
        // A key counts as it is configured now.
        ("agent", None, Some("reading"), None, "queued"),
        ("reader", None, None, None, "UNKNOWN_TOOL"),
        ("removed", None, None, None, "UNKNOWN_TOOL"),
        // Another issuer's principal needs a mapping, even if a key has its name.
        ("stranger", issuer, None, None, "UNKNOWN_TOOL"),
        ("agent", issuer, None, None, "UNKNOWN_TOOL"),
    ] {
        let call = Call {
            agent: Arc::new(Principal {
                name: name.into(),
                issuer: issuer.map(String::from),
                filter: own_filter.map(String::from),
                ..Principal::default()
            }),
            filter: filter.map(String::from),
            ..new_call(VALID)
        };
        let step = next_step(&json!({}), call.clone()).await;
        assert_eq!(step, expected, "{call:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_cannot_run_a_tool_finds_none_without_an_executor() {
    for (tool, expected) in [
        (json!({}), "queued"),
        (json!({"executor": null}), "UNKNOWN_TOOL"),
    ] {
        let call = Call {
            executors_only: true,
            ..new_call(VALID)
        };
        assert_eq!(next_step(&tool, call).await, expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_transition_records_what_was_read() {
    let tool = json!({"repair": true, "approval": {"timeout_ms": 9}});
    let held = assess(tool, new_call(REPAIRABLE)).await;
    assert_eq!(held.due_in, Some(std::time::Duration::from_millis(9)));
    assert_eq!(held.catalog_revision, Some(7));
    let call = held.call;
    assert_eq!((call.state, call.tool_version), (State::Held, Some(3)));
    assert_eq!(call.raw_arguments.as_str(), REPAIRABLE);
    assert_eq!(call.arguments.as_ref().unwrap().as_str(), SMALL);
    assert_eq!(call.repairs.len(), 1);
}
