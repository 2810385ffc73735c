//! A change of a call's state, ready to be stored. Every change of a call is one of these.

use std::sync::Arc;
use std::time::Duration;

use super::{
    AppliedRule, Call, CallError, ErrorCode, Grant, Outcome, Reporter, State, Timestamp, TotalEntry,
};

/// An idempotency key, and a digest of the request that used it.
#[derive(Clone, Debug)]
pub struct IdempotencyKey {
    pub text: String,
    pub fingerprint: String,
}

/// What must hold in the store for a transition to apply.
#[derive(Clone, Debug)]
pub enum Precondition {
    /// The call is new, and nobody has used its idempotency key, if it has one.
    New(Option<IdempotencyKey>),
    /// Nobody has changed the call since it was read.
    Unchanged,
    /// Nobody has changed the call, and its hold has not expired.
    InTime,
    /// Nobody has changed the call, and its agent has been away for its `withdraw_after_ms`.
    Abandoned,
}

/// What is stored with the transition that first claims or clears a call.
#[derive(Clone, Debug, Default)]
pub struct Release {
    pub entries: Vec<TotalEntry>,
    /// The ids of the grants that it relies on, which must still be in force.
    pub used_grants: Vec<String>,
    pub new_grants: Vec<Grant>,
}

impl Release {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.used_grants.is_empty() && self.new_grants.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct Transition {
    /// The call as it will be stored. Whoever goes on with it shares it, since it is large.
    pub call: Arc<Call>,
    /// The state that it leaves; none for a new call.
    pub from: Option<State>,
    pub precondition: Precondition,
    /// How long until a hold expires, or a claim's lease runs out.
    pub due_in: Option<Duration>,
    /// The catalog that it was worked out from. It does not apply if the call's tool is newer.
    pub catalog_revision: Option<i64>,
    /// Whether the call stays held, so that `due_in` can only bring its deadline forward.
    pub keeps_deadline: bool,
    /// Prepared by the assessment, and stored only if the call is then claimed or cleared.
    pub on_release: Option<Box<Release>>,
    /// Whether it shortens the call's arguments as they arrived, which no other transition writes.
    pub abridges: bool,
    /// It does not apply if its agent would then have more calls held or queued than this.
    pub max_pending: Option<i64>,
    from_revision: u32,
    known_rules: usize,
}

impl Transition {
    /// Begins the first transition of a new call.
    pub fn create(call: impl Into<Arc<Call>>) -> Self {
        let call = call.into();
        Self {
            from_revision: call.review.revision,
            known_rules: call.review.rules.len(),
            keeps_deadline: false,
            on_release: None,
            abridges: false,
            max_pending: None,
            call,
            from: None,
            precondition: Precondition::New(None),
            due_in: None,
            catalog_revision: None,
        }
    }

    /// Begins a transition of a call that was read from the store.
    pub fn update(call: impl Into<Arc<Call>>) -> Self {
        let mut call = call.into();
        Arc::make_mut(&mut call).row_version += 1;
        Self {
            from: Some(call.state),
            precondition: Precondition::Unchanged,
            ..Self::create(call)
        }
    }

    pub fn call_mut(&mut self) -> &mut Call {
        Arc::make_mut(&mut self.call)
    }

    pub fn provided(self, precondition: Precondition) -> Self {
        Self {
            precondition,
            ..self
        }
    }

    pub fn at_revision(self, catalog_revision: i64) -> Self {
        Self {
            catalog_revision: Some(catalog_revision),
            ..self
        }
    }

    pub fn hold(mut self, timeout_ms: u64) -> Self {
        self.call_mut().decision = None;
        if self.from != Some(State::Held) {
            self.call_mut().held_at = Some(Timestamp::now());
        }
        self.call_mut().expires_at = Some(Timestamp::now().plus(timeout_ms));
        self.enter(State::Held, Some(Duration::from_millis(timeout_ms)))
    }

    /// Leaves a held call held, until its deadline or for `timeout_ms`, whichever ends first.
    pub fn stay_held(mut self, timeout_ms: Option<u64>) -> Self {
        let sooner = timeout_ms.map(|ms| Timestamp::now().plus(ms));
        if sooner.is_some() && sooner < self.call.expires_at {
            self.call_mut().expires_at = sooner;
        }
        self.call_mut().decision = None;
        self.keeps_deadline = true;
        self.enter(State::Held, timeout_ms.map(Duration::from_millis))
    }

    /// Takes back a hold that was never stored, so that nobody has been asked.
    pub fn unhold(mut self) -> Self {
        let call = self.call_mut();
        call.held_at = None;
        call.expires_at = None;
        call.review.needs.clear();
        self
    }

    pub fn queue(self) -> Self {
        self.enter(State::Queued, None)
    }

    /// Takes the sole right to send the call, for the length of `lease`.
    pub fn claim(mut self, lease: Duration) -> Self {
        let call = self.call_mut();
        call.claim = Some(fastrand::i64(..));
        call.attempts += 1;
        call.started_at.get_or_insert_with(Timestamp::now);
        self.enter(State::Running, Some(lease))
    }

    /// Undoes a claim under which nothing was sent.
    pub fn unclaim(mut self) -> Self {
        let call = self.call_mut();
        call.claim = None;
        call.attempts -= 1;
        call.started_at.take_if(|_| call.attempts == 0);
        self.queue()
    }

    pub fn clear(self) -> Self {
        self.enter(State::Cleared, None)
    }

    /// Lets the holder of one more callback token report the result.
    pub fn with_token(mut self, digest: String) -> Self {
        let token_digests = [self.call.token_digests(), &[digest]].concat();
        self.call_mut().reporting = Some(Reporter::Callback { token_digests }.into());
        self
    }

    /// Records that its agent runs a cleared call.
    pub fn start(mut self, start_key: Option<String>, timeout: Duration) -> Self {
        let reporter = Reporter::Agent {
            cleared_at: self.call.ended_at,
            start_key,
        };
        self.call_mut().reporting = Some(reporter.into());
        self.call_mut().started_at = Some(Timestamp::now());
        self.await_report(timeout)
    }

    /// Leaves the call running, with no claim, until its result is reported or `timeout` has passed.
    pub fn await_report(mut self, timeout: Duration) -> Self {
        self.call_mut().claim = None;
        self.enter(State::Running, Some(timeout))
    }

    /// Ends the call without sending it. One that was sent before a crash ends as `unknown`
    /// instead, since `rejected` promises that a call never ran.
    pub fn reject(mut self, error: CallError) -> Self {
        if self.call.attempts > 0 {
            return self.end(CallError::interrupted());
        }
        // Nor can that be promised of a restored one, unless a person has looked into it.
        if self.call.is_restored() && error.code != ErrorCode::ApprovalDenied {
            return self.end(CallError::restored());
        }
        // What an approver has seen stays whole.
        if error.code == ErrorCode::RateLimited && self.call.expires_at.is_none() {
            self.abridges = self.call_mut().abridge();
        }
        self.end(error)
    }

    pub fn end(mut self, outcome: impl Into<Outcome>) -> Self {
        self.call_mut().outcome = outcome.into();
        let state = self.call.outcome.state();
        self.enter(state, None)
    }

    /// Whether it gives a call that had ended as `unknown` its real outcome.
    pub fn settles_unknown(&self) -> bool {
        self.from == Some(State::Unknown)
    }

    pub fn begins_hold(&self) -> bool {
        self.call.state == State::Held && self.from != Some(State::Held)
    }

    /// Whether it raises the call's revision.
    pub fn revises(&self) -> bool {
        self.call.review.revision != self.from_revision
    }

    /// Whether it puts something before approvers that they have not seen.
    pub fn asks_approvers(&self) -> bool {
        self.begins_hold() || (self.call.state == State::Held && self.revises())
    }

    /// The rules that apply to the call for the first time.
    pub fn new_rules(&self) -> &[AppliedRule] {
        (self.call.review.rules.get(self.known_rules..)).unwrap_or_default()
    }

    pub fn release(&self) -> Option<&Release> {
        let releases = matches!(self.call.state, State::Running | State::Cleared);
        self.on_release.as_deref().filter(|_| releases)
    }

    fn enter(mut self, state: State, due_in: Option<Duration>) -> Self {
        self.call_mut().state = state;
        self.call_mut().review.is_counted |= self.release().is_some();
        self.call_mut().ended_at = state.has_ended().then(Timestamp::now);
        Self { due_in, ..self }
    }
}
