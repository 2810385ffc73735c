//! Compares what the clients were told with what was sent and stored.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::clients::Told;
use super::policy;
use crate::support::{Delivery, Gate, Value};

#[derive(Default)]
pub struct Breaches(BTreeMap<&'static str, Vec<String>>);

impl Breaches {
    pub fn unless(&mut self, holds: bool, breach: &'static str, evidence: &Value) {
        if !holds {
            self.0.entry(breach).or_default().push(evidence.to_string());
        }
    }
}

pub struct Records {
    /// What the executor received.
    pub deliveries: Vec<Delivery>,
    pub notifications: Vec<Delivery>,
    pub calls: Vec<Value>,
    pub tools: Vec<Value>,
    pub changes: Vec<Value>,
}

fn revision(call: &Value) -> u64 {
    call["revision"].as_u64().unwrap_or(0)
}

fn approvers(call: &Value) -> HashSet<&Value> {
    let approvals = call["approvals"].as_array().into_iter().flatten();
    approvals.map(|approval| &approval["by"]).collect()
}

/// Every hold and every call's last status was announced, and nothing that the store does not hold.
/// Returns how many notifications were repeats.
fn check_notifications(records: &Records, breaches: &mut Breaches) -> usize {
    let (mut by_id, mut announced) = (HashMap::new(), HashSet::new());
    for sent in &records.notifications {
        let data = &sent.body()["data"];
        match by_id.insert(&sent.headers["webhook-id"], &sent.text) {
            Some(earlier) => {
                breaches.unless(*earlier == sent.text, "notification's id reused", data)
            }
            None => {
                let news = (data["id"].clone(), data["status"].clone(), revision(data));
                let is_new = announced.insert(news);
                breaches.unless(is_new, "notification repeated under a new id", data);
            }
        }
    }
    for call in &records.calls {
        let mut was_announced = |status: &Value, revision| {
            announced.remove(&(call["id"].clone(), status.clone(), revision))
        };
        let (held, is_held) = (
            "pending_approval".into(),
            call["status"] == "pending_approval",
        );
        let was_held = !call["needs"].is_null() || !call["decision"].is_null();
        for number in (0..=revision(call)).filter(|_| was_held) {
            // An edit that met all needs began a revision in which the call was not held.
            let is_due = number == 0 || (is_held && number == revision(call));
            breaches.unless(
                was_announced(&held, number) || !is_due,
                "notification lost",
                call,
            );
        }
        if !(was_held && is_held) {
            breaches.unless(was_announced(&call["status"], 0), "notification lost", call);
        }
        // A late result may have replaced this.
        was_announced(&"unknown".into(), 0);
    }
    for (id, ..) in announced {
        breaches.unless(false, "notification without its record", &id);
    }
    records.notifications.len() - by_id.len()
}

fn check_tools(told: &Told, records: &Records, breaches: &mut Breaches) {
    for (name, descriptions) in &told.tools {
        let is_own = |item: &&Value| item["name"] == *name;
        let tool = records.tools.iter().find(is_own);
        let stored = tool.and_then(|tool| tool["description"].as_str());
        let evidence = name.as_str().into();
        let is_latest = stored == descriptions.last().map(String::as_str);
        breaches.unless(is_latest, "tool lost", &evidence);
        let changes = records.changes.iter().filter(is_own).count();
        breaches.unless(changes >= descriptions.len(), "change lost", &evidence);
    }
}

pub async fn check(gate: &Gate, told: &Told, records: &Records) {
    let Records {
        deliveries, calls, ..
    } = records;
    let stored: HashMap<_, _> = calls.iter().map(|call| (&call["id"], call)).collect();
    let stored = |id: &Value| stored.get(id).copied().unwrap_or(&Value::Null);
    let approved = told.approvers();
    let deliveries: Vec<_> = deliveries.iter().map(Delivery::body).collect();
    let mut breaches = Breaches::default();

    let (mut runs, mut resent) = (HashMap::new(), 0);
    for sent in &deliveries {
        let (call, arguments) = (stored(&sent["id"]), &sent["arguments"]);
        if let Some(earlier) = runs.insert(&arguments["ticket"], &sent["id"]) {
            breaches.unless(
                (sent["name"] == "read" || sent["name"] == "credit") && *earlier == sent["id"],
                "run twice",
                sent,
            );
            resent += 1;
        }
        breaches.unless(
            arguments["cents"].as_u64() > Some(0),
            "run though invalid",
            sent,
        );
        breaches.unless(
            call["arguments"] == *arguments,
            "run without its record",
            sent,
        );
        let is_approved = call["decision"]["decision"] == "approve"
            && approved.contains_key(&(&sent["id"], arguments));
        breaches.unless(
            sent["name"] != "guarded" || is_approved,
            "run unapproved",
            sent,
        );
    }

    let (mut statuses, mut tickets, mut unknown_but_run) = (BTreeMap::new(), HashSet::new(), 0);
    for call in calls {
        let (status, ticket) = (
            call["status"].as_str().unwrap(),
            &call["arguments"]["ticket"],
        );
        *statuses.entry(status).or_insert(0) += 1;
        breaches.unless(tickets.insert(ticket), "recorded twice", call);
        // This executor never fails, so `failed` can only mean "not sent".
        match (status, runs.contains_key(ticket)) {
            ("unknown", ran) => unknown_but_run += usize::from(ran),
            (_, ran) => breaches.unless(ran == (status == "succeeded"), "recorded wrongly", call),
        }
    }

    for answer in &told.calls {
        let call = stored(&answer["id"]);
        let may_move = ["pending_approval", "running", "unknown"]
            .iter()
            .any(|status| answer["status"] == *status);
        let has_result = may_move
            || ["status", "content"]
                .iter()
                .all(|field| call[field] == answer[field]);
        breaches.unless(!call.is_null(), "call lost", answer);
        breaches.unless(has_result, "result lost", answer);
        // An edit or a new need sets aside what was decided before it.
        let is_revised = answer["revision"].is_u64() && revision(call) > revision(answer);
        breaches.unless(
            answer["decision"].is_null() || call["decision"] == answer["decision"] || is_revised,
            "decision lost",
            answer,
        );
        let has_approvals =
            revision(call) == revision(answer) && approvers(answer).is_subset(&approvers(call));
        breaches.unless(
            answer["approvals"].is_null() || has_approvals || is_revised,
            "approval or edit lost",
            answer,
        );
    }
    check_tools(told, records, &mut breaches);
    let renotified = check_notifications(records, &mut breaches);
    policy::check_runs(told, &deliveries, &mut breaches);
    policy::check_totals(gate, &deliveries, calls, &mut breaches).await;

    println!(
        "{} calls {statuses:?}, of the unknown {unknown_but_run} ran; {} deliveries, {resent} of them repeats; \
         {} notifications, {renotified} of them repeats; \
         {} answers about calls and {} tools acknowledged; {} requests repeated",
        calls.len(),
        deliveries.len(),
        records.notifications.len(),
        told.calls.len(),
        told.tools.values().map(Vec::len).sum::<usize>(),
        told.repeated_requests,
    );
    let cases = policy::cases(told, &deliveries);
    let counts = cases.map(|(case, count)| format!("{count} {case}"));
    println!("{}", counts.join(", "));
    let report = breaches
        .0
        .iter()
        .map(|(breach, cases)| format!("{breach}: {}, such as {}\n", cases.len(), cases[0]));
    assert!(breaches.0.is_empty(), "{}", report.collect::<String>());
    assert!(
        unknown_but_run > 0,
        "no kill met a call in flight, so the run proves nothing"
    );
    for (case, count) in cases {
        assert!(count > 0, "no {case}, so the run proves too little");
    }
}
