//! Clients that repeat every request until it is answered, and note what they were told.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use fastrand::Rng;
use reqwest::Method;

use super::super::for_user;
use super::policy::{MAX_CENTS, TOOLS};
use crate::support::{Client, Gate, Reply, TIME_LIMIT, Value, eventually, json};

/// Each client replaces its own tools, or a long run would spend its time loading them at each start.
const TOOLS_PER_CLIENT: u8 = 8;

/// Everything that was acknowledged, and what was asked for.
#[derive(Default)]
pub struct Told {
    pub calls: Vec<Value>,
    /// By a tool's name, the descriptions that it was registered with, in order.
    pub tools: HashMap<String, Vec<String>>,
    /// By ticket, the `cents` that an agent asked for under the rules.
    pub asked: HashMap<Value, u64>,
    pub ballots: Vec<Ballot>,
    pub repeated_requests: usize,
}

/// An approval that may have counted: it was accepted, or an answer to it was lost.
pub struct Ballot {
    pub call: Value,
    pub by: &'static str,
    /// Those that its approver was shown, or wrote.
    pub arguments: Value,
}

impl Told {
    /// By a call's id and arguments, who approved them.
    pub fn approvers(&self) -> HashMap<(&Value, &Value), HashSet<&'static str>> {
        let mut approvers: HashMap<_, HashSet<_>> = HashMap::new();
        for ballot in &self.ballots {
            let people = approvers.entry((&ballot.call, &ballot.arguments));
            people.or_default().insert(ballot.by);
        }
        approvers
    }
}

/// The headers of a request, which its repeats keep.
pub struct Sender {
    name: &'static str,
    idempotency_key: String,
    user: Option<String>,
}

impl Sender {
    pub fn named(name: &'static str) -> Self {
        Self {
            name,
            idempotency_key: "-".into(),
            user: None,
        }
    }

    fn client(&self, route: Client) -> Client {
        let client = route
            .header("authorization", &format!("Bearer {}-token", self.name))
            .header("idempotency-key", &self.idempotency_key);
        match &self.user {
            Some(user) => for_user(&client, user),
            None => client,
        }
    }
}

pub struct Crowd {
    /// None while a gate is down, since its port may become someone else's.
    routes: Mutex<Vec<Option<Client>>>,
    told: Mutex<Told>,
    answers: AtomicUsize,
    is_stopped: AtomicBool,
}

impl Crowd {
    pub fn new(gates: &[Gate]) -> Self {
        Self {
            routes: Mutex::new(gates.iter().map(|gate| Some(gate.anonymous())).collect()),
            told: Mutex::default(),
            answers: AtomicUsize::new(0),
            is_stopped: AtomicBool::new(false),
        }
    }

    pub fn route(&self, index: usize, gate: Option<&Gate>) {
        self.routes.lock().unwrap()[index] = gate.map(Gate::anonymous);
    }

    pub fn told(&self) -> MutexGuard<'_, Told> {
        self.told.lock().unwrap()
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
    }

    /// Waits for this many more answers.
    pub async fn progress(&self, answers: usize) {
        let goal = self.answers.load(SeqCst) + answers;
        eventually("answers", async || {
            (self.answers.load(SeqCst) >= goal).then_some(())
        })
        .await;
    }

    /// Also tells whether it was repeated, in which case an earlier try may have taken effect.
    pub async fn send(
        &self,
        sender: &Sender,
        method: Method,
        path: &str,
        body: impl ToString,
    ) -> (Reply, bool) {
        let (deadline, body) = (Instant::now() + TIME_LIMIT, body.to_string());
        let mut was_repeated = false;
        loop {
            let route = fastrand::choice(self.routes.lock().unwrap().clone()).flatten();
            if let Some(client) = route.map(|route| sender.client(route)) {
                match client.try_send(method.clone(), path, body.clone()).await {
                    Ok(reply) if reply.status != 503 => {
                        self.answers.fetch_add(1, SeqCst);
                        return (reply, was_repeated);
                    }
                    _ => self.told().repeated_requests += 1,
                }
                was_repeated = true;
            }
            assert!(Instant::now() < deadline, "no answer to {path}");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Each call's arguments hold a `ticket` of their own, which tells a second run of it even
    /// under another id.
    pub async fn work(self: Arc<Self>, client: u64, mut random: Rng) {
        // All clients go through the same users in the same order, so they race for their totals.
        let mut users = (0..).map(|number| format!("user{number}"));
        while !self.is_stopped.load(SeqCst) {
            let (key, kind) = (format!("{:x}", random.u64(..)), random.u8(..14));
            let mut agent = Sender {
                idempotency_key: key.clone(),
                ..Sender::named("agent")
            };
            let mut call = |name: &str| {
                let cents = if random.u8(..6) == 0 {
                    0
                } else {
                    random.u16(1..)
                };
                json!({"name": name, "arguments": {"ticket": random.u64(..), "cents": cents}})
            };
            match kind {
                0..=2 => drop(self.call(&agent, call("pay")).await),
                3 => drop(self.call(&agent, call("read")).await),
                4 => drop(self.batch(&agent, ["pay", "read", "pay"].map(call)).await),
                5 => drop(self.batch(&agent, ["step", "step", "pay"].map(call)).await),
                6 => {
                    let name = format!("tool_{client}_{}", random.u8(..TOOLS_PER_CLIENT));
                    self.register(name, key).await;
                }
                7..=9 => {
                    let request = call("guarded");
                    let held = self.call(&agent, request.clone()).await;
                    self.decide(&as_asked(&held, &request), random.u8(..6))
                        .await;
                }
                _ => {
                    agent.user = users.next();
                    self.spend(&agent, random.fork()).await;
                }
            }
        }
    }

    /// Makes a call or a batch under the rules, and has people review what is held.
    async fn spend(&self, agent: &Sender, mut random: Rng) {
        let requests = [(); 3].map(|()| {
            let (ticket, cents) = (random.u64(..), random.u64(1..=MAX_CENTS));
            self.told().asked.insert(ticket.into(), cents);
            let name = TOOLS[random.usize(..TOOLS.len())];
            json!({"name": name, "arguments": {"ticket": ticket, "cents": cents}})
        });
        let answers = match random.u8(..4) {
            0 => self.batch(agent, requests.clone()).await,
            _ => vec![self.call(agent, requests[0].clone()).await],
        };
        for (answer, request) in answers.iter().zip(&requests) {
            self.review(as_asked(answer, request), random.fork()).await;
        }
    }

    /// Mostly waits for the end, but not for as long as a lost claim's lease.
    async fn call(&self, agent: &Sender, request: Value) -> Value {
        let path = "/v1/calls?wait=0.05";
        let (reply, _) = self.send(agent, Method::POST, path, request).await;
        assert!(matches!(reply.status, 200 | 202), "{reply:?}");
        self.told().calls.push(reply.body.clone());
        reply.body
    }

    async fn batch(&self, agent: &Sender, calls: [Value; 3]) -> Vec<Value> {
        let (path, body) = ("/v1/batches?wait=0.05", json!({"calls": calls}));
        let (reply, _) = self.send(agent, Method::POST, path, body).await;
        assert!(matches!(reply.status, 200 | 202), "{reply:?}");
        let answers = reply["calls"].as_array().unwrap();
        self.told().calls.extend(answers.clone());
        answers.clone()
    }

    async fn register(&self, name: String, description: String) {
        let body = json!({"tools": [{"name": name, "description": description}]});
        let admin = Sender::named("admin");
        let (reply, _) = self.send(&admin, Method::POST, "/v1/tools", body).await;
        assert!(reply.status < 300, "{reply:?}");
        self.told().tools.entry(name).or_default().push(description);
    }
}

/// A new call as its first approver sees it.
fn as_asked(answer: &Value, request: &Value) -> Value {
    json!({"id": answer["id"], "status": answer["status"], "arguments": request["arguments"]})
}
