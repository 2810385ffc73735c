//! Getting a call to its executor: who may be reached, and what came of it.

mod addresses;
mod client;
mod destination;
mod exchange;
mod headers;
mod mcp;
mod receiver;
mod redaction;
pub mod rest;
mod retry_after;
mod signing;
mod webhook;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep};

pub use addresses::AllowList;
pub use client::{Clients, OWN_NAME, cause};
pub use destination::DestinationError;
pub use headers::{is_open_header, is_same_header};
pub use mcp::{
    Connection, ConnectionState, Endpoint, EndpointError, Listing, McpError, McpServer, Opening,
    Unusable,
};
pub use receiver::{DeliveryError, Receiver};
pub use signing::weak_secret_warning;
pub use webhook::{Webhook, WebhookSettings};

use exchange::Exchange;
use rest::Rest;

use crate::config::Settings;
use crate::model::{Call, CallError, CallbackToken, ErrorCode, Outcome, SpanRef, Wording};
use crate::runtime::{Account, Budget, Room, Stage};

/// Sends of one idempotent call within its deadline.
const MAX_ATTEMPTS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// Where a tool's calls go.
pub enum Target {
    Webhook(Box<Webhook>),
    Rest(Box<Rest>),
    /// A server, and its own name for the tool.
    Mcp(Arc<McpServer>, String),
    /// A stored executor that today's settings do not allow, and why.
    Refused(String),
}

impl Target {
    pub fn timeout(&self) -> Duration {
        match self {
            Self::Webhook(webhook) => webhook.timeout,
            Self::Rest(rest) => rest.timeout,
            Self::Mcp(server, _) => server.timeout,
            Self::Refused(_) => Duration::from_secs(1),
        }
    }

    pub fn calls_back(&self) -> bool {
        matches!(self, Self::Webhook(webhook) if webhook.callback_base.is_some())
    }
}

/// What is known after one send.
enum Attempt {
    /// The executor answered. `is_failure` if it blamed itself rather than the call.
    Answered {
        outcome: Outcome,
        is_failure: bool,
        room: Room,
    },
    /// The executor will call back with the result.
    Accepted,
    /// No byte of the request left this process.
    NotSent(String),
    /// The same, through no fault of the executor.
    Withheld(String),
    /// The executor turned it away without running it.
    Refused(mcp::Refused),
    /// It may have run.
    Unanswered(String),
}

/// One send of a call that has a span.
pub struct Attempted {
    /// What the executor was given as its parent.
    pub span: SpanRef,
    /// From 1, over all claims.
    pub number: i64,
    pub started_at: SystemTime,
    pub error: Option<ErrorCode>,
}

impl Attempt {
    fn error_code(&self) -> Option<ErrorCode> {
        match self {
            Self::Answered { outcome, .. } => outcome.error.as_ref().map(|error| error.code),
            Self::Accepted => None,
            Self::NotSent(_) | Self::Withheld(_) | Self::Refused(_) => {
                Some(ErrorCode::ExecutionFailure)
            }
            Self::Unanswered(_) => Some(ErrorCode::OutcomeUnknown),
        }
    }
}

pub struct Delivery {
    /// None if the executor will call back.
    pub outcome: Option<Outcome>,
    /// Whether it counts against the breaker.
    pub is_failure: bool,
    /// Sends after the first.
    pub retries: u32,
    /// The reply's part of the budget.
    pub room: Room,
}

pub struct Dispatcher {
    pub clients: Clients,
    budget: Arc<Budget>,
    reply_bytes: usize,
    wording: Wording,
}

impl Dispatcher {
    pub fn new(settings: &Settings, budget: Arc<Budget>) -> Self {
        Self {
            budget,
            clients: Clients::new(AllowList::new(&settings.executors)),
            reply_bytes: settings.limits.reply_bytes,
            wording: Wording::new(settings),
        }
    }

    fn reply_too_large(&self) -> CallError {
        let message = format!(
            "the reply is larger than the limit of {} bytes",
            self.reply_bytes
        );
        CallError::because(ErrorCode::OutputInvalid, message)
    }

    /// Sends a claimed call: once, or, if it is `idempotent`, until it works or `deadline` is near.
    /// With `on_attempt`, each send has a span of its own; without, the caller's is passed on.
    pub async fn deliver(
        &self,
        target: &Target,
        call: &Call,
        token: Option<&CallbackToken>,
        idempotent: bool,
        deadline: Instant,
        on_attempt: Option<impl Fn(Attempted)>,
    ) -> Delivery {
        let (mut retries, mut may_have_run) = (0, call.attempts > 1);
        let (mut earlier, mut was_answered) = (None, false);
        loop {
            let traced = (on_attempt.as_ref().zip(call.span))
                .map(|(record, own)| (record, own.child(), SystemTime::now()));
            let trace = traced.map(|(_, span, _)| call.trace.under(span));
            let exchange = Exchange {
                dispatcher: self,
                call,
                trace: trace.as_ref().unwrap_or(&call.trace),
                idempotent,
                deadline,
                timeout: target.timeout(),
            };
            let attempt = match target {
                // A process that was paused past its lease has lost the call.
                _ if Instant::now() >= deadline => {
                    Attempt::NotSent("its deadline passed first".into())
                }
                Target::Webhook(webhook) => webhook.send(&exchange, token).await,
                Target::Rest(rest) => Box::pin(rest.send(&exchange)).await,
                Target::Mcp(server, tool) => Box::pin(server.send(&exchange, tool)).await,
                Target::Refused(why) => Attempt::NotSent(why.clone()),
            };
            if let Some((record, span, started_at)) = traced {
                record(Attempted {
                    span,
                    number: call.attempts + i64::from(retries),
                    started_at,
                    error: attempt.error_code(),
                });
            }
            let unknown = |why| {
                CallError::because(ErrorCode::OutcomeUnknown, why)
                    .retryable(idempotent)
                    .into()
            };
            let (mut room, is_blamed) = (Room::default(), !matches!(attempt, Attempt::Withheld(_)));
            let is_passing = matches!(&attempt, Attempt::Refused(refused) if refused.is_passing);
            was_answered |= matches!(attempt, Attempt::Answered { .. });
            let (outcome, is_failure) = match attempt {
                Attempt::Answered {
                    outcome,
                    is_failure,
                    room: taken,
                } => {
                    room = taken;
                    (outcome, is_failure)
                }
                Attempt::Accepted => {
                    return Delivery {
                        outcome: None,
                        is_failure: false,
                        retries,
                        room,
                    };
                }
                Attempt::NotSent(why) | Attempt::Withheld(why) if may_have_run => (
                    unknown(format!(
                        "one attempt got no result and the next was not sent: {why}"
                    )),
                    is_blamed,
                ),
                // "Nothing ran" would be untrue after a 5xx, which may follow a side effect.
                Attempt::NotSent(why) | Attempt::Withheld(why) => {
                    (earlier.unwrap_or_else(|| not_sent(&why).into()), is_blamed)
                }
                Attempt::Refused(refused) => {
                    let error = refused.error(may_have_run, was_answered, idempotent);
                    (error.into(), refused.is_failure)
                }
                Attempt::Unanswered(why) => (unknown(why), true),
            };
            may_have_run |= outcome
                .error
                .as_ref()
                .is_some_and(|error| error.code == ErrorCode::OutcomeUnknown);
            let asked = (outcome.error.as_ref()).and_then(|error| error.retry_after_ms);
            let backoff = (FIRST_BACKOFF * 2u32.pow(retries)).mul_f64(0.5 + fastrand::f64());
            let backoff = backoff.max(Duration::from_millis(asked.unwrap_or(0)));
            if !(idempotent
                && (is_failure || is_passing)
                && retries + 1 < MAX_ATTEMPTS
                && backoff * 2 < deadline.saturating_duration_since(Instant::now()))
            {
                return Delivery {
                    outcome: Some(outcome),
                    is_failure,
                    retries,
                    room,
                };
            }
            // What is kept of a failure is short.
            drop(room);
            earlier = Some(outcome);
            sleep(backoff).await;
            retries += 1;
        }
    }
}

pub fn not_sent(why: &str) -> CallError {
    CallError::because(
        ErrorCode::ExecutionFailure,
        format!("the call was not sent, so nothing ran: {why}"),
    )
    .retryable(true)
}

/// A call that has been sent never loses its result to the budget.
fn reply_account(agent: &str) -> Account<'_> {
    Account::new(agent, Stage::Reply).patient()
}
