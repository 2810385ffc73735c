//! Promise 6 on random rules, tools and calls: adding a rule never lets a call through.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::*;
use crate::config::Settings;
use crate::dispatch::WebhookSettings;
use crate::identity::Access;
use crate::model::{Context, Principal, Timestamp, ToolDefinition, Total, Vote, admits};
use crate::policy::Policy;
use crate::registry::Origin;
use crate::schema::Schemas;

const SEED: u64 = 6;
const POLICIES: usize = 150;
const CALLS: usize = 20;

const CONDITIONS: &[&str] = &[
    "arguments.amount > 100",
    "arguments.amount * 1.5 <= 30",
    "has(arguments.to) && arguments.to.endsWith('.org')",
    "!arguments.to.matches('^a')",
    "context.user == 'a' || 'trainees' in agent.groups",
    "arguments.amount",
    "false",
];
const ARGUMENTS: &[&str] = &[
    "{}",
    r#"{"amount":5,"to":"a.com"}"#,
    r#"{"amount":50.5,"to":"a.org"}"#,
    r#"{"amount":900,"to":"b.com"}"#,
    r#"{"amount":-1}"#,
    r#"{"amount":"5"}"#,
    r#"{"amount":[]}"#,
    r#"{"amount":1e400}"#,
    r#"{"amount":5,"Amount":900}"#,
];
const GROUPS: &[&[&str]] = &[&[], &["finance"], &["legal"], &["finance", "legal"]];

fn pick<T: Clone>(random: &mut Rng, options: &[T]) -> T {
    random.choice(options).unwrap().clone()
}

fn rule(random: &mut Rng) -> Value {
    let total =
        json!({"of": "arguments.amount", "per": "context.user", "window_ms": 1, "above": 60});
    let mut rule = json!({
        "tools": pick(random, &[json!(null), json!(["pay"]), json!(["p*"]), json!(["other"])]),
        "when": (random.u8(..5) > 0).then(|| pick(random, CONDITIONS)),
        "total": (random.u8(..4) == 0).then_some(total),
        "mode": (random.u8(..5) == 0).then_some("observe"),
        "then": pick(random, &["hold", "hold", "hold", "deny"]),
    });
    let groups = pick(random, GROUPS);
    // A quorum without groups is the promise's stated limit.
    if rule["then"] == "hold" && !groups.is_empty() {
        rule["approvers"] = json!(groups);
        rule["quorum"] = json!(random.u8(1..3));
        rule["timeout_ms"] = pick(random, &[json!(null), json!(60_000), json!(86_400_000)]);
    }
    rule
}

fn tool(random: &mut Rng, settings: &Settings) -> Catalog {
    let unless = json!({"properties": {"amount": {"type": "number", "maximum": 10}}});
    let fields = json!({
        "parameters": {"properties": {"amount": {"type": "number"}, "to": {"type": "string"}}},
        "approval": pick(random, &[json!(null), json!(null), json!({}), json!({"unless": unless})]),
        "repair": random.bool(),
    });
    let definition = ToolDefinition::read(fields, &Value::Null).unwrap();
    let webhooks = WebhookSettings::new(settings);
    Catalog::from_iter([Tool::new("pay".into(), Origin::Api, definition, &webhooks)])
}

/// The call at first, and whether it is cleared once each of `people` who may has approved it.
async fn outcome(
    assessor: &Assessor,
    catalog: &Catalog,
    call: Call,
    people: &[Arc<Principal>],
    spent: u32,
) -> (Call, bool) {
    let step = async |call: Call| {
        let (assessment, mut snapshot) =
            (assessor.assess(&call, catalog).await, Snapshot::default());
        for charge in assessment.charges() {
            let mut total = Total::default();
            total.add(&spent.into());
            snapshot.totals.insert(charge.total_id.clone(), total);
        }
        let assessed = assessment.apply(Transition::create(call), &mut snapshot);
        Call::clone(&assessed.call)
    };
    let first = step(call).await;
    let mut call = first.clone();
    for person in people {
        if call.state == State::Held && admits(&call.audience, &person.groups) {
            call.review.approve(Vote {
                by: Arc::clone(person),
                at: Timestamp::now(),
                reason: None,
                revision: call.review.revision,
                remember: None,
            });
            if call.review.is_met() {
                call = step(call).await;
            }
        }
    }
    (first, call.state == State::Cleared)
}

#[tokio::test(flavor = "multi_thread")]
async fn adding_a_rule_never_lets_a_call_through() {
    let keys = json!({"keys": {
        "agent": {"role": "agent", "token": "a"},
        "trainee": {"role": "agent", "token": "b", "groups": ["trainees"]},
    }});
    let settings: Settings = serde_json::from_value(keys).unwrap();
    let access = Arc::new(Access::new(&settings));
    let validator = Arc::new(Validator::new(
        Schemas::new(&settings.limits),
        Arc::default(),
    ));
    let assessor = Assessor::new(validator);
    let under = |catalog: &Catalog, rules: &Map<String, Value>| {
        let (policy, errors) = Policy::compile(
            &serde_json::from_value(json!(rules)).unwrap(),
            &settings.limits,
        );
        assert!(errors.is_empty(), "{errors:?}");
        catalog.clone().under(access.clone(), policy.into())
    };
    let random = &mut Rng::with_seed(SEED);
    let (mut stopped, mut approved) = (0, 0);
    for _ in 0..POLICIES {
        let mut rules: Map<_, _> = (0..random.usize(..4))
            .map(|at| (format!("m{at}"), rule(random)))
            .collect();
        let (added, catalog) = (rule(random), tool(random, &settings));
        let before = under(&catalog, &rules);
        rules.insert(pick(random, &["a", "z"]).into(), added.clone());
        let after = under(&catalog, &rules);
        for _ in 0..CALLS {
            let agent = Principal::named(pick(random, &["agent", "trainee"]).into());
            let call = Call {
                context: Context::from_form(pick(random, &["", "user=a", "user=b"]).as_bytes())
                    .unwrap(),
                ..Call::new(agent, "pay", Json::from_text(pick(random, ARGUMENTS)))
            };
            let person = |at| Principal {
                name: format!("approver_{at}"),
                groups: pick(random, GROUPS)
                    .iter()
                    .map(|it| it.to_string())
                    .collect(),
                ..Principal::default()
            };
            let mut people: Vec<_> = (0..4).map(person).map(Arc::new).collect();
            people.truncate(random.usize(..=4));
            let spent = pick(random, &[0, 30, 100]);
            let (old, ran) = outcome(&assessor, &before, call.clone(), &people, spent).await;
            let (new, runs) = outcome(&assessor, &after, call, &people, spent).await;

            let case = || format!("{rules:?}\nadded {added}\n{old:?}\n{new:?}\n{people:?}");
            assert!(ran || !runs, "{}", case());
            assert!(
                old.state == State::Cleared || new.state != State::Cleared,
                "{}",
                case()
            );
            if new.state == State::Held {
                let is_kept = |need| new.review.needs.contains(need);
                assert!(old.review.needs.iter().all(is_kept), "{}", case());
                // The timeouts are further apart than this margin for the time between the two.
                let latest = old.expires_at.map(|at| at.plus(50_000));
                assert!(latest.is_none() || new.expires_at <= latest, "{}", case());
            }
            if added["mode"] == "observe" {
                let visible =
                    |call: &Call| (call.state, call.review.needs.clone(), call.audience.clone());
                assert!(visible(&old) == visible(&new) && ran == runs, "{}", case());
            }
            stopped += usize::from(ran && !runs);
            approved += usize::from(new.state == State::Held && runs);
        }
    }
    assert!(stopped > 100 && approved > 100, "{stopped} and {approved}");
}
