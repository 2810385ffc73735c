//! A call's reply on its way through rmcp: the room that it takes, and the time that it waits for that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, ClientRequest, JsonRpcMessage};
use rmcp::service::TxJsonRpcMessage;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::arguments::Outgoing;
use crate::dispatch::reply_account;
use crate::runtime::{Budget, NoRoom, Room};

/// Carries a call's number to its transport in `_meta`, since `call_tool_once` takes nothing but
/// the call's parameters. It is removed before the call is written.
const NUMBER_KEY: &str = "toolgate/unwritten";

/// The times during which a server is not read because a reply waits for room.
#[derive(Clone, Default)]
pub struct Pauses(watch::Sender<Tally>);

#[derive(Default)]
struct Tally {
    waiting: usize,
    since: Option<Instant>,
    /// Of the pauses that are over.
    total: Duration,
}

impl Pauses {
    async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.send_modify(|tally| {
            tally.waiting += 1;
            tally.since.get_or_insert_with(Instant::now);
        });
        scopeguard::defer!(self.0.send_modify(|tally| {
            tally.waiting -= 1;
            let over = tally.since.take_if(|_| tally.waiting == 0);
            tally.total += over.map(|since| since.elapsed()).unwrap_or_default();
        }));
        work.await
    }

    /// Waits until there is none, and returns the length of all so far.
    pub async fn over(&self) -> Duration {
        let mut tally = self.0.subscribe();
        let over = tally.wait_for(|tally| tally.waiting == 0).await;
        over.map(|tally| tally.total).unwrap_or_default()
    }

    /// Sleeps until `deadline`, and for as long again as the pauses from now on last.
    pub async fn sleep_until(&self, deadline: Instant) {
        let before = {
            let tally = self.0.borrow();
            tally.total + tally.since.map(|since| since.elapsed()).unwrap_or_default()
        };
        let mut moved = deadline;
        while Instant::now() < moved {
            sleep_until(moved).await;
            moved = deadline + self.over().await.saturating_sub(before);
        }
    }
}

pub struct Intake {
    agent: String,
    budget: Arc<Budget>,
    room: Mutex<Room>,
    pub pauses: Pauses,
    /// Cancelled if its reply is a stream with an event past the limit.
    pub too_large: CancellationToken,
}

impl Intake {
    pub fn new(agent: &str, budget: &Arc<Budget>, pauses: Pauses) -> Arc<Self> {
        Arc::new(Self {
            agent: agent.to_owned(),
            budget: Arc::clone(budget),
            room: Mutex::default(),
            pauses,
            too_large: CancellationToken::new(),
        })
    }

    /// What the reply holds.
    pub fn room(&self) -> MutexGuard<'_, Room> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn take(&self, bytes: usize) -> Result<Room, NoRoom> {
        let account = reply_account(&self.agent);
        match self.budget.try_take(account, bytes) {
            Some(room) => Ok(room),
            None => self.pauses.during(self.budget.take(account, bytes)).await,
        }
    }
}

pub type Pending = (Outgoing, Arc<Intake>);

/// The calls of which no byte has been written. Whoever takes one out decides what becomes of it.
#[derive(Clone, Default)]
pub struct Unwritten(Arc<Mutex<HashMap<u64, Pending>>>);

impl Unwritten {
    fn calls(&self) -> MutexGuard<'_, HashMap<u64, Pending>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, call: &mut CallToolRequestParams, pending: Pending) -> u64 {
        let number = fastrand::u64(..);
        self.calls().insert(number, pending);
        let meta = call.meta.get_or_insert_default();
        meta.insert(NUMBER_KEY.into(), number.into());
        number
    }

    /// Some for the first to try: the writer, or the caller that has given up.
    pub fn take(&self, number: u64) -> Option<Pending> {
        self.calls().remove(&number)
    }
}

/// None for a message that is not a call.
pub fn take_number(message: &mut TxJsonRpcMessage<RoleClient>) -> Option<u64> {
    let JsonRpcMessage::Request(message) = message else {
        return None;
    };
    let ClientRequest::CallToolRequest(call) = &mut message.request else {
        return None;
    };
    let number = call.params.meta.as_mut()?.remove(NUMBER_KEY);
    call.params.meta.take_if(|meta| meta.is_empty());
    number?.as_u64()
}
