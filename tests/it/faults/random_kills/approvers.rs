//! People who decide held calls: alone and at once, entitled or not, and some from an old view.

use fastrand::Rng;
use futures_util::future::join_all;
use reqwest::Method;

use super::clients::{Ballot, Crowd, Sender};
use super::policy::{MAX_CENTS, PEOPLE};
use crate::support::{Reply, Value, json};

/// Most calls get all that they need within this many, and the rest must stay held.
const ROUNDS: usize = 4;

impl Crowd {
    /// Decides a call that its tool's own `approval` holds.
    pub async fn decide(&self, held: &Value, choice: u8) {
        let (mut approval, denial) = (json!({"decision": "approve"}), json!({"decision": "deny"}));
        if choice == 0 {
            approval["arguments"] = edit(held, 100_000);
        }
        let decisions = match choice {
            0..=2 => vec![approval],
            3 => vec![approval, denial],
            4 => vec![denial],
            _ => Vec::new(),
        };
        let race = (decisions.into_iter()).map(|decision| self.vote("approver", held, decision));
        for reply in join_all(race).await {
            // A rival won, or this request did before its answer was lost.
            assert!(matches!(reply.status, 200 | 202 | 409), "{reply:?}");
        }
    }

    /// Approves and edits a call that rules may have held. In each round two people, who may be the
    /// same, act on one view of it, so that an edit by one outdates the approval of the other.
    pub async fn review(&self, mut shown: Value, mut random: Rng) {
        for _ in 0..ROUNDS {
            if shown["status"] != "pending_approval" {
                return;
            }
            let race = [(); 2].map(|()| {
                let mut approval = json!({"decision": "approve", "revision": shown["revision"]});
                if random.u8(..6) == 0 {
                    approval["arguments"] = edit(&shown, random.u64(1..=MAX_CENTS));
                }
                self.vote(PEOPLE[random.usize(..PEOPLE.len())].0, &shown, approval)
            });
            for reply in join_all(race).await {
                let is_expected = matches!(
                    reply.gist(),
                    (200 | 202 | 404, _)
                        | (409, "ALREADY_DECIDED" | "ALREADY_APPROVED" | "CHANGED")
                        | (422, "INVALID_EDIT")
                );
                assert!(is_expected, "{reply:?}");
            }
            let path = format!("/v1/approvals/{}", shown["id"].as_str().unwrap());
            let admin = Sender::named("admin");
            let (reply, _) = self.send(&admin, Method::GET, &path, "").await;
            assert_eq!(reply.status, 200, "{reply:?}");
            shown = reply.body;
        }
    }

    async fn vote(&self, by: &'static str, shown: &Value, decision: Value) -> Reply {
        let path = format!("/v1/approvals/{}?wait=0.05", shown["id"].as_str().unwrap());
        let (reply, was_repeated) =
            (self.send(&Sender::named(by), Method::POST, &path, &decision)).await;
        let (is_accepted, mut told) = (reply.status < 300, self.told());
        if decision["decision"] == "approve" && (is_accepted || was_repeated) {
            let arguments = decision.get("arguments").unwrap_or(&shown["arguments"]);
            told.ballots.push(Ballot {
                call: shown["id"].clone(),
                by,
                arguments: arguments.clone(),
            });
        }
        told.calls.extend(is_accepted.then(|| reply.body.clone()));
        reply
    }
}

fn edit(shown: &Value, cents: u64) -> Value {
    json!({"ticket": shown["arguments"]["ticket"], "cents": cents})
}
