//! Context, rules, and who may decide what.

mod cli;
mod context;
mod deciding;
mod example;
mod grants;
mod history;
mod impact;
mod needs;
mod notifications;
mod related;
mod rules;
mod search;
mod totals;
mod visibility;

use std::ops::Deref;

use crate::support::*;

const HELD: (u16, &str) = (202, "pending_approval");
const RAN: (u16, &str) = (200, "succeeded");
const CLEARED: (u16, &str) = (200, "cleared");
const DENIED: (u16, &str) = (200, "POLICY_DENIED");

/// Besides `admin`, `agent` and `approver`, which are in no group.
const KEYS: &str = "
filters.mail.allow = ['mail']
keys.other = { role = 'agent', token = 'other-token' }
keys.trainee = { role = 'agent', groups = ['trainees'], token = 'trainee-token' }
keys.fin1 = { role = 'approver', groups = ['finance'], token = 'fin1-token' }
keys.fin2 = { role = 'approver', groups = ['finance'], token = 'fin2-token' }
keys.fin3 = { role = 'approver', groups = ['finance'], token = 'fin3-token' }
keys.legal = { role = 'approver', groups = ['legal'], token = 'legal-token' }
keys.both = { role = 'approver', groups = ['finance', 'legal'], token = 'both-token' }
keys.narrow = { role = 'approver', groups = ['finance'], filter = 'mail', token = 'narrow-token' }
keys.chief = { role = 'admin', groups = ['finance'], token = 'chief-token' }
";

/// Only `refund` has an executor. `step` holds up the calls that follow it in a batch.
const TOOLS: &str = "
tools.refund = { parameters = SCHEMA, executor.url = 'EXECUTOR/' }
tools.credit = { parameters = SCHEMA }
tools.guarded = { parameters = SCHEMA, approval = {} }
tools.mail = {}
tools.step = { sequential = true, approval = {} }
";
const SCHEMA: &str = "{ type = 'object', properties.amount.type = 'number' }";

/// A gate with [`KEYS`] and [`TOOLS`], and the executor behind it.
struct Office {
    gate: Gate,
    executor: Executor,
}

impl Deref for Office {
    type Target = Gate;

    fn deref(&self) -> &Gate {
        &self.gate
    }
}

fn config(executor: &Executor, more: &str) -> String {
    let text = format!("{KEYS}{TOOLS}{more}").replace("SCHEMA", SCHEMA);
    text.replace("EXECUTOR", &executor.url(""))
}

impl Office {
    /// `more` is TOML, in which `SCHEMA` and `EXECUTOR` are filled in.
    async fn open(more: &str) -> Self {
        let executor = Executor::start().await;
        let gate = Setup::new().config(&config(&executor, more)).start().await;
        Self { gate, executor }
    }

    /// Restarts with `from` replaced by `to` in the config file.
    async fn amend(&mut self, from: &str, to: &str) {
        let path = self.setup.path("toolgate.toml");
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.contains(from), "{from} is not in {text}");
        std::fs::write(path, text.replace(from, to)).unwrap();
        self.gate.restart_past_leases().await;
    }

    fn agent_for(&self, context: &str) -> Client {
        self.agent().header("toolgate-context", context)
    }

    async fn ask(&self, tool: &str, sum: impl ToString) -> Reply {
        self.agent().call(tool, amount(sum)).await
    }

    /// The call as an admin sees it.
    async fn record(&self, id: &str) -> Reply {
        self.admin().get(&format!("/v1/calls/{id}")).await
    }

    /// The call's record, once it is held or has ended.
    async fn at_rest(&self, id: &str) -> Reply {
        eventually("the call to come to rest", async || {
            Some(self.record(id).await).filter(|call| call["status"] != "running")
        })
        .await
    }

    /// An approval with `fields` that must be accepted. Gives the call [`Self::at_rest`].
    async fn approve(&self, key: &str, call: &Reply, fields: Value) -> Reply {
        let reply = self.key(key).decide(call, approval(fields)).await;
        assert!(reply.status < 300, "{key}: {reply:?}");
        self.at_rest(call.id()).await
    }

    /// Queues a call behind a held `step`. Gives that step, and the call's id.
    async fn queue(&self, agent: &Client, tool: &str, sum: u32) -> (Reply, String) {
        let batch = agent.post("/v1/batches", turn(&[("step", 0), (tool, sum)]));
        let batch = batch.await;
        let ids = column(&batch["calls"], "id");
        assert_eq!(batch["calls"][1]["status"], "running", "{batch:?}");
        (self.record(ids[0]).await, ids[1].to_owned())
    }

    /// Lets a call of [`Self::queue`] reach its release.
    async fn release(&self, (step, id): &(Reply, String)) -> Reply {
        self.approve("approver", step, json!({})).await;
        self.at_rest(id).await
    }
}

/// The digits stay as they are written.
fn amount(sum: impl ToString) -> Value {
    let text = format!(r#"{{"amount":{}}}"#, sum.to_string());
    text.parse().unwrap()
}

fn approval(mut fields: Value) -> Value {
    fields["decision"] = "approve".into();
    fields
}

fn denial() -> Value {
    json!({"decision": "deny"})
}

fn turn(calls: &[(&str, u32)]) -> Value {
    let call = |(name, sum): &(&str, u32)| json!({"name": name, "arguments": amount(sum)});
    json!({"calls": calls.iter().map(call).collect::<Value>()})
}

/// The text of `field` in each item of `list`, which may be absent.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    let items = list.as_array().into_iter().flatten();
    items
        .map(|item| item[field].as_str().unwrap_or("-"))
        .collect()
}

/// Each need as `rule have/quorum`, in alphabetical order. The tool's own is `-`.
fn needs_of(call: &Reply) -> Vec<String> {
    let describe = |need: &Value| {
        let rule = need["rule"].as_str().unwrap_or("-");
        format!("{rule} {}/{}", need["have"], need["quorum"])
    };
    let needs = call["needs"].as_array().into_iter().flatten();
    let mut needs: Vec<_> = needs.map(describe).collect();
    needs.sort();
    needs
}
