//! The rules of the run, and what must hold of the calls under them. It is worked out from what the
//! executor received and the approvers sent, and not from the needs and sums that the gate shows.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::super::{approver_keys, for_user};
use super::clients::Told;
use super::reckoning::Breaches;
use crate::support::{Gate, Value, json};

/// The second is idempotent, so a crash has it sent again.
pub const TOOLS: [&str; 2] = ["refund", "credit"];
/// Each approver's key, and its group.
pub const PEOPLE: [(&str, &str); 4] = [
    ("finance_1", "finance"),
    ("finance_2", "finance"),
    ("finance_3", "finance"),
    ("risk_1", "risk"),
];
pub const MAX_CENTS: u64 = 100;
/// A larger call needs two people in finance.
const LARGE: u64 = 60;
/// Beyond this sum, a user's calls need one person in risk.
const WATCHED: u64 = 120;
/// Beyond this sum, they are denied.
const CAP: u64 = 240;

pub fn config() -> String {
    let total = "of = 'arguments.cents', per = 'context.user', window_ms = 86_400_000";
    format!(
        "{keys}
        [rules.large]
        tools = {TOOLS:?}
        when = 'arguments.cents > {LARGE}'
        then = 'hold'
        approvers = ['finance']
        quorum = 2
        timeout_ms = 86_400_000

        [rules.watched]
        tools = {TOOLS:?}
        total = {{ {total}, above = {WATCHED} }}
        then = 'hold'
        approvers = ['risk']
        timeout_ms = 86_400_000

        [rules.cap]
        tools = {TOOLS:?}
        total = {{ {total}, above = {CAP} }}
        then = 'deny'
        ",
        keys = approver_keys(&PEOPLE),
    )
}

fn is_ruled(call: &Value) -> bool {
    TOOLS.iter().any(|name| call["name"] == *name)
}

fn cents(arguments: &Value) -> u64 {
    arguments["cents"].as_u64().unwrap()
}

fn user(call: &Value) -> &str {
    call["context"]["user"].as_str().unwrap()
}

/// A call under the rules that the executor received, once or more.
struct Run<'a> {
    sent: &'a Value,
    cents: u64,
    /// Needs only grow, so an edit does not free a large call of its quorum.
    is_large: bool,
    is_edited: bool,
    /// The different people who approved the very arguments that were sent.
    in_finance: usize,
    in_risk: usize,
}

fn runs<'a>(told: &Told, deliveries: &'a [Value]) -> Vec<Run<'a>> {
    let (approvers, mut ids) = (told.approvers(), HashSet::new());
    let run = |sent: &'a Value| {
        let arguments = &sent["arguments"];
        let people = approvers.get(&(&sent["id"], arguments));
        let approved = |name| people.is_some_and(|people| people.contains(name));
        let count = |group| {
            let members = PEOPLE.iter().filter(|(_, own)| *own == group);
            members.filter(|(name, _)| approved(name)).count()
        };
        let asked = told.asked[&arguments["ticket"]];
        Run {
            sent,
            cents: cents(arguments),
            is_large: asked.max(cents(arguments)) > LARGE,
            is_edited: asked != cents(arguments),
            in_finance: count("finance"),
            in_risk: count("risk"),
        }
    };
    (deliveries.iter())
        .filter(|sent| is_ruled(sent) && ids.insert(&sent["id"]))
        .map(run)
        .collect()
}

/// How often the work has met each case. A run that lacks one proves too little.
pub fn cases(told: &Told, deliveries: &[Value]) -> [(&'static str, usize); 4] {
    let runs = runs(told, deliveries);
    let count = |is_case: fn(&Run) -> bool| runs.iter().filter(|run| is_case(run)).count();
    let denied: HashSet<_> = (told.calls.iter())
        .filter(|answer| answer["error"]["code"] == "POLICY_DENIED")
        .map(|answer| &answer["id"])
        .collect();
    [
        ("quorums met", count(|it| it.is_large && it.in_finance > 1)),
        ("edits sent", count(|it| it.is_edited)),
        (
            "holds by a total approved",
            count(|it| !it.is_large && it.in_risk > 0),
        ),
        ("denials by a total", denied.len()),
    ]
}

pub fn check_runs(told: &Told, deliveries: &[Value], breaches: &mut Breaches) {
    let mut sums: HashMap<_, (u64, u64)> = HashMap::new();
    for run in runs(told, deliveries) {
        let (sum, unwatched) = sums.entry(user(run.sent)).or_default();
        *sum += run.cents;
        // The order of release is not known, but whatever it was, these alone must fit.
        *unwatched += if run.in_risk == 0 { run.cents } else { 0 };
        let has_quorum = !run.is_large || run.in_finance >= 2;
        breaches.unless(has_quorum, "run without its quorum", run.sent);
        breaches.unless(
            !run.is_edited || run.in_finance + run.in_risk > 0,
            "run with arguments that nobody approved",
            run.sent,
        );
        breaches.unless(
            *unwatched <= WATCHED,
            "run past a holding total unapproved",
            run.sent,
        );
        breaches.unless(*sum <= CAP, "run past a denying total", run.sent);
    }
}

/// Finds each user's total to the cent: what it has left must pass, and one cent more must not.
/// This makes calls, so it comes after the records are taken.
pub async fn check_totals(
    gate: &Gate,
    deliveries: &[Value],
    calls: &[Value],
    breaches: &mut Breaches,
) {
    // A call counts from its claim, and only the store knows of one that a kill kept from being sent.
    let claimed = calls.iter().filter(|it| it["attempts"].as_u64() > Some(0));
    let (mut sums, mut ids) = (BTreeMap::new(), HashSet::new());
    for call in deliveries.iter().chain(claimed) {
        if is_ruled(call) && ids.insert(&call["id"]) {
            *sums.entry(user(call)).or_insert(0) += cents(&call["arguments"]);
        }
    }
    let agent = gate.agent();
    for (user, sum) in sums {
        let is_denied = async |cents| {
            let client = for_user(&agent, user);
            let reply = client.call(TOOLS[0], json!({"cents": cents})).await;
            assert!(matches!(reply.status, 200 | 202), "{reply:?}");
            reply.gist().1 == "POLICY_DENIED"
        };
        let (left, evidence) = (CAP.saturating_sub(sum), json!({"user": user, "sum": sum}));
        breaches.unless(is_denied(left + 1).await, "not counted", &evidence);
        let fits = left == 0 || !is_denied(left).await;
        breaches.unless(fits, "counted twice", &evidence);
    }
}
