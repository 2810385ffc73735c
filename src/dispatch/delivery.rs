//! Sending a claimed call, again if that is safe, and what its attempts add up to.

use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep};

use super::{Attempt, Attempted, Dispatcher, Exchange, Target};
use crate::model::{Call, CallError, CallbackToken, ErrorCode, Outcome};
use crate::runtime::Room;

/// Sends of one idempotent call within its deadline.
const MAX_ATTEMPTS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Delivery {
    /// None if the executor will call back.
    pub outcome: Option<Outcome>,
    /// Whether it counts against the breaker, or for it. None if the executor was never tried.
    pub is_failure: Option<bool>,
    /// Sends after the first.
    pub retries: u32,
    /// The reply's part of the budget.
    pub room: Room,
}

impl Dispatcher {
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
        let mut progress = Progress {
            may_have_run: call.attempts > 1,
            ..Progress::default()
        };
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
            let attempt = match Instant::now() < deadline {
                true => target.send(&exchange, token).await,
                // A process that was paused past its lease has lost the call.
                false => Attempt::Withheld("its deadline passed first".into()),
            };
            if let Some((record, span, started_at)) = traced {
                record(Attempted {
                    span,
                    number: call.attempts + i64::from(progress.delivery.retries),
                    started_at,
                    error: attempt.error_code(),
                });
            }

            let may_retry = idempotent && attempt.may_work_later();
            progress.add(attempt, idempotent);
            let delivery = &mut progress.delivery;
            let Some(pause) = may_retry.then(|| delivery.backoff(deadline)).flatten() else {
                return progress.delivery;
            };
            // What is kept of a failure is short.
            delivery.room = Room::default();
            sleep(pause).await;
            delivery.retries += 1;
        }
    }
}

impl Delivery {
    /// The pause before another send. None if there is to be none.
    fn backoff(&self, deadline: Instant) -> Option<Duration> {
        let asked = (self.outcome.as_ref()).and_then(|it| it.error.as_ref()?.retry_after_ms);
        let pause = (FIRST_BACKOFF * 2u32.pow(self.retries)).mul_f64(0.5 + fastrand::f64());
        let pause = pause.max(Duration::from_millis(asked.unwrap_or(0)));
        let left = deadline.saturating_duration_since(Instant::now());
        (self.retries + 1 < MAX_ATTEMPTS && pause * 2 < left).then_some(pause)
    }
}

/// What the attempts so far add up to.
#[derive(Default)]
struct Progress {
    delivery: Delivery,
    /// Whether one of them, or an earlier claim, got no result.
    may_have_run: bool,
    was_answered: bool,
}

impl Progress {
    fn add(&mut self, attempt: Attempt, idempotent: bool) {
        let unknown = |why: String| {
            CallError::because(ErrorCode::OutcomeUnknown, why)
                .retryable(idempotent)
                .into()
        };
        let delivery = &mut self.delivery;
        delivery.is_failure = attempt.is_failure().or(delivery.is_failure);
        let earlier = delivery.outcome.take();
        let outcome = match attempt {
            Attempt::Accepted => return,
            Attempt::Answered { outcome, room, .. } => {
                (self.was_answered, delivery.room) = (true, room);
                outcome
            }
            Attempt::NotSent(why) | Attempt::Withheld(why) if self.may_have_run => unknown(
                format!("one attempt got no result and the next was not sent: {why}"),
            ),
            // "Nothing ran" would be untrue after a 5xx, which may follow a side effect.
            Attempt::NotSent(why) | Attempt::Withheld(why) => {
                earlier.unwrap_or_else(|| not_sent(&why).into())
            }
            Attempt::Refused(refused) => {
                (refused.error(self.may_have_run, self.was_answered, idempotent)).into()
            }
            Attempt::Unanswered(why) => unknown(why),
        };
        self.may_have_run |=
            (outcome.error.as_ref()).is_some_and(|error| error.code == ErrorCode::OutcomeUnknown);
        delivery.outcome = Some(outcome);
    }
}

pub fn not_sent(why: &str) -> CallError {
    CallError::because(
        ErrorCode::ExecutionFailure,
        format!("the call was not sent, so nothing ran: {why}"),
    )
    .retryable(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_withheld_send_tells_the_breaker_nothing() {
        let mut progress = Progress::default();
        for (attempt, is_failure) in [
            (Attempt::Withheld("no room".into()), None),
            (Attempt::Unanswered("late".into()), Some(true)),
            (Attempt::Withheld("no room".into()), Some(true)),
            (Attempt::Accepted, Some(false)),
        ] {
            progress.add(attempt, true);
            assert_eq!(progress.delivery.is_failure, is_failure);
        }
    }
}
